"""A predictor's raw outputs on the way from a background row to a row, one column at a time.

A step changes only a small part of a sum of terms, of trees or of nearnesses. So a whole walk costs
about as much as two or three predictions, however many steps it has.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable

import numpy as np

from heldout.compiled import kernel_without_allocation
from heldout.model.model import Predictor
from heldout.model.predictors.basis import Additive, Radial, nearness
from heldout.model.predictors.ensemble import Ensemble
from heldout.model.predictors.linear import Linear
from heldout.model.predictors.symmetric import SymmetricTrees
from heldout.tasks.losses import Link

Walk = Callable[[np.ndarray, np.ndarray], np.ndarray]
"""From the step at which each source changes, counted from 1, and the rows to start from; to the
raw outputs as steps by starts by rows by outputs. Step 0 is the start itself."""


class Walker(ABC):
    """``X`` has prepared rows, and ``sources`` the one of ``n_sources`` that each column is of."""

    link: Link
    cost: float
    """The nanoseconds that one row's walk takes, roughly."""

    @abstractmethod
    def towards(self, rows: np.ndarray) -> Walk:
        """Return the walk to these rows."""


def walker_of(
    predictor: Predictor, X: np.ndarray, sources: np.ndarray, n_sources: int
) -> Walker | None:
    """Return None for a predictor that has no such short cut."""
    match predictor:
        case Linear() | Additive():
            return _OfTerms(predictor, X, sources, n_sources)
        case Radial():
            return _OfNearness(predictor, X, sources, n_sources)
        case SymmetricTrees():
            return _OfSymmetricTrees(predictor, X, sources, n_sources)
        case Ensemble():
            return _OfEnsemble(predictor, X, sources, n_sources)
    return None


class _OfTerms(Walker):
    def __init__(
        self, predictor: Linear | Additive, X: np.ndarray, sources: np.ndarray, n_sources: int
    ) -> None:
        linear = predictor.linear if isinstance(predictor, Additive) else predictor
        values = predictor.scaling.transform(X) if isinstance(predictor, Additive) else X
        self.link, self.intercepts = linear.link, linear.intercepts
        self.terms = np.stack(
            [
                values[:, sources == j] @ linear.coefficients.T[sources == j]
                for j in range(n_sources)
            ]
        )
        if isinstance(predictor, Additive):
            for spline, curve in zip(predictor.splines, predictor.curves, strict=True):
                self.terms[sources[spline.column]] += spline.transform(values, curve)
        self.cost = 5 * n_sources * len(self.intercepts)

    def towards(self, rows: np.ndarray) -> Walk:
        def walk(steps: np.ndarray, starts: np.ndarray) -> np.ndarray:
            terms = self.terms[np.argsort(steps)]
            own, others = terms[:, None, rows], terms[:, starts, None]
            changes = np.insert(own - others, 0, others.sum(axis=0) + self.intercepts, axis=0)
            return changes.cumsum(axis=0)

        return walk


class _OfNearness(Walker):
    """A row's nearness to a centre is a product over the columns."""

    def __init__(
        self, predictor: Radial, X: np.ndarray, sources: np.ndarray, n_sources: int
    ) -> None:
        self.predictor, self.link = predictor, predictor.linear.link
        self.values = predictor.scaling.transform(X) * predictor.stretch
        self.columns = [np.flatnonzero(sources == j) for j in range(n_sources)]
        self.cost = n_sources * len(predictor.centres) * (3 + len(predictor.linear.intercepts)) / 16
        self._of_starts: dict[bytes, np.ndarray] = {}

    def _factors(self, rows: np.ndarray) -> np.ndarray:
        values, centres, gamma = self.values[rows], self.predictor.centres, self.predictor.gamma
        return np.stack([nearness(values[:, own], centres[:, own], gamma) for own in self.columns])

    def towards(self, rows: np.ndarray) -> Walk:
        of_rows, linear = self._factors(rows), self.predictor.linear

        def walk(steps: np.ndarray, starts: np.ndarray) -> np.ndarray:
            if (key := starts.tobytes()) not in self._of_starts:
                self._of_starts[key] = self._factors(starts)
            order, near = np.argsort(steps), np.ones(of_rows.shape[1:])
            backward = np.insert(self._of_starts[key][order[::-1]], 0, 1.0, axis=0)
            raw = np.empty((len(order) + 1, len(rows), len(starts), len(linear.intercepts)))
            for step, of_start in enumerate(backward.cumprod(axis=0)[::-1]):
                if step:
                    near *= of_rows[order[step - 1]]
                weights = (of_start[:, None] * linear.coefficients).reshape(-1, near.shape[1])
                raw[step] = (near @ weights.T).reshape(raw.shape[1:])
            return raw.swapaxes(1, 2) + linear.intercepts

        return walk


class _OfSymmetricTrees(Walker):
    def __init__(
        self, predictor: SymmetricTrees, X: np.ndarray, sources: np.ndarray, n_sources: int
    ) -> None:
        self.predictor, self.link, self.n_steps = predictor, predictor.link, n_sources + 1
        if predictor.derived is not None:
            X, sources = predictor.derived.transform(X), predictor.derived.sources(sources)
        self.X, self.sources = X, sources[predictor.columns]
        self.cost = predictor.columns.size * (1 + len(predictor.start)) / 2
        self._of_starts: dict[bytes, np.ndarray] = {}

    def _leaves_of(self, rows: np.ndarray) -> np.ndarray:
        """Return each row's leaf, as trees by rows."""
        trees, values = self.predictor, self.X[rows].T[self.predictor.columns]
        passes = (values >= trees.lowest[..., None]) & (values <= trees.highest[..., None])
        passes |= np.isnan(values) & (trees.takes_gaps[..., None] == 1)
        return np.ascontiguousarray(np.packbits(passes, axis=1, bitorder="little")[:, 0])

    def towards(self, rows: np.ndarray) -> Walk:
        of_rows, trees = self._leaves_of(rows), self.predictor
        scratch = np.empty(trees.leaves.shape[1:])

        def walk(steps: np.ndarray, starts: np.ndarray) -> np.ndarray:
            if (key := starts.tobytes()) not in self._of_starts:
                self._of_starts[key] = self._leaves_of(starts)
            step_of_level = np.ascontiguousarray(steps[self.sources])
            levels = np.argsort(step_of_level, axis=1)
            changes = np.zeros((self.n_steps, len(starts), len(rows), len(trees.start)))
            leaves = trees.leaves, self._of_starts[key], of_rows
            _walk_symmetric_trees(*leaves, step_of_level, levels, scratch, changes)
            return changes.cumsum(axis=0) + trees.start

        return walk


@kernel_without_allocation
def _walk_symmetric_trees(
    leaves: np.ndarray,
    of_starts: np.ndarray,
    of_rows: np.ndarray,
    step_of_level: np.ndarray,
    levels: np.ndarray,
    by_leaf: np.ndarray,
    changes: np.ndarray,
) -> None:
    """Add what each step changes. A level that has changed takes its bit from the row's leaf."""
    n_leaves, n_outputs = by_leaf.shape
    for tree in range(len(leaves)):
        values, of_row = leaves[tree], of_rows[tree]
        for start in range(of_starts.shape[1]):
            first, before = of_starts[tree, start], 0
            for k in range(n_outputs):
                changes[0, start, 0, k] += values[first, k]
            for level in levels[tree]:
                after, own = before | 1 << level, changes[step_of_level[tree, level], start]
                for leaf in range(n_leaves):
                    old = np.uint64(leaf & before | first & ~before)
                    new = np.uint64(leaf & after | first & ~after)
                    for k in range(n_outputs):
                        by_leaf[leaf, k] = values[new, k] - values[old, k]
                if n_outputs == 1:
                    for row in range(len(of_row)):
                        own[row, 0] += by_leaf[of_row[row], 0]
                else:
                    for row in range(len(of_row)):
                        for k in range(n_outputs):
                            own[row, k] += by_leaf[of_row[row], k]
                before = after
    for start in range(of_starts.shape[1]):
        for row in range(of_rows.shape[1]):
            for k in range(n_outputs):
                changes[0, start, row, k] = changes[0, start, 0, k]


class _OfEnsemble(Walker):
    def __init__(
        self, predictor: Ensemble, X: np.ndarray, sources: np.ndarray, n_sources: int
    ) -> None:
        self.predictor, self.link, self.n_steps = predictor, predictor.link, n_sources + 1
        self.X, self.sources = predictor.as_compared(X), sources
        depth = np.log2(len(predictor.leaves) / len(predictor.roots)) + 1
        self.cost = len(predictor.roots) * depth * (2 * depth + predictor.leaves.shape[1])

    def towards(self, rows: np.ndarray) -> Walk:
        trees, of_rows = self.predictor, self.X[rows]
        nodes = trees.roots, trees.first_outputs, trees.columns, trees.thresholds, trees.children
        waiting = np.empty((self.n_steps + 1, 3), np.int64)

        def walk(steps: np.ndarray, starts: np.ndarray) -> np.ndarray:
            changes = np.zeros((len(starts), len(rows), self.n_steps + 1, len(trees.start)))
            way = self.X[starts], of_rows, steps[self.sources]
            _walk_ensemble(*nodes, trees.leaves, *way, waiting, changes)
            raw = np.moveaxis(changes.cumsum(axis=2), 2, 0)[:-1] + trees.start
            return raw / len(trees.roots) if trees.averaged else raw

        return walk


@kernel_without_allocation
def _walk_ensemble(
    roots: np.ndarray,
    first_outputs: np.ndarray,
    columns: np.ndarray,
    thresholds: np.ndarray,
    children: np.ndarray,
    leaves: np.ndarray,
    starts: np.ndarray,
    rows: np.ndarray,
    step_of_column: np.ndarray,
    waiting: np.ndarray,
    changes: np.ndarray,
) -> None:
    """Send a stretch of steps down each tree. Where the start and the row part, so does that."""
    for tree in range(len(roots)):
        for s in range(len(starts)):
            for r in range(len(rows)):
                waiting[0, 0], waiting[0, 1], waiting[0, 2] = roots[tree], 0, changes.shape[2] - 1
                n_waiting = 1
                while n_waiting:
                    n_waiting -= 1
                    place = np.uint64(n_waiting)
                    node, first, end = waiting[place, 0], waiting[place, 1], waiting[place, 2]
                    while node >= 0:
                        split = np.uint64(node)
                        column, threshold = np.uint64(columns[split]), thresholds[split]
                        of_start = children[split, np.uint64(starts[s, column] > threshold)]
                        of_row = children[split, np.uint64(rows[r, column] > threshold)]
                        step, place = step_of_column[column], np.uint64(n_waiting)
                        parts = (of_start != of_row) & (first < step) & (step < end)
                        waiting[place, 0], waiting[place, 1], waiting[place, 2] = of_row, step, end
                        n_waiting += parts
                        node, end = of_row if step <= first else of_start, step if parts else end
                    for k in range(leaves.shape[1]):
                        value = leaves[np.uint64(-1 - node), k]
                        output = np.uint64(first_outputs[tree] + k)
                        changes[s, r, np.uint64(first), output] += value
                        changes[s, r, np.uint64(end), output] -= value
