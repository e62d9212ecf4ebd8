"""Walks of symmetric trees."""

import numpy as np

from heldout.compiled import kernel_without_allocation
from heldout.model.predictors.symmetric import SymmetricTrees
from heldout.model.walks.walker import Walk, Walker


class SymmetricWalker(Walker):
    """A level whose column has changed takes its bit from the row's leaf."""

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
            changes[0] = changes[0, :, :1]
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
    """Add what each step changes. Step 0 is filled in for the first row only."""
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
