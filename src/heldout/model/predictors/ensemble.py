"""Many binary trees on numbers, whose leaves are summed or averaged: forests and boosting."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from msgspec import structs
from scipy import sparse

from heldout.compiled import kernel_without_allocation
from heldout.data.features import Features
from heldout.inference.study import FitDetails
from heldout.model.predictors.linear import BasePredictor
from heldout.plain_data import require, require_indices, require_numbers
from heldout.tasks.losses import Link
from heldout.tasks.target import Predicted, Target

ROWS_IN_STEP = 128
CELLS_AT_ONCE = 4_000_000
"""Of the rows that are copied to a dense matrix."""


@dataclass(frozen=True)
class Member:
    """One tree as arrays over all its nodes. Node 0 is the root, and children follow parents."""

    is_leaf: np.ndarray
    column: np.ndarray
    threshold: np.ndarray
    left: np.ndarray
    right: np.ndarray
    values: np.ndarray
    first_output: int = 0


class Ensemble(BasePredictor, frozen=True):
    """The splits of all trees end to end, and likewise their leaves.

    A node is named by its split's number or, if it is leaf ``k``, by ``-1 - k``.
    """

    roots: np.ndarray
    first_outputs: np.ndarray
    """For each tree, the first of the outputs that its leaves add to."""
    columns: np.ndarray
    thresholds: np.ndarray
    children: np.ndarray
    """For each split, the node for values up to the threshold, and the node for larger ones."""
    leaves: np.ndarray
    start: np.ndarray
    """The outputs before any tree is added."""
    averaged: bool
    single_precision: bool
    """Whether values are rounded before they are compared, as scikit-learn's forests do."""
    link: Link
    importances: np.ndarray | None = None
    """Each feature's share of the impurity that the splits removed, where that is known."""
    shrunk: bool = False
    """Whether the leaves' means are drawn toward their parents'."""

    @property
    def holds_rows(self) -> bool:
        return self.averaged and self.link is Link.NUMBER and not self.shrunk

    @classmethod
    def of(
        cls,
        members: Sequence[Member],
        start: np.ndarray,
        link: Link,
        *,
        averaged: bool,
        single_precision: bool,
        importances: np.ndarray | None = None,
    ) -> Self:
        sizes = np.array([len(member.is_leaf) for member in members])
        firsts = np.cumsum(sizes) - sizes
        is_leaf = np.concatenate([member.is_leaf for member in members])
        names = np.where(is_leaf, -np.cumsum(is_leaf), np.cumsum(~is_leaf) - 1).astype(np.int32)

        def of_splits(part: str) -> np.ndarray:
            return np.concatenate([getattr(member, part) for member in members])[~is_leaf]

        children = np.column_stack([of_splits("left"), of_splits("right")])
        return cls(
            roots=names[firsts],
            first_outputs=np.array([member.first_output for member in members], dtype=np.int32),
            columns=of_splits("column").astype(np.int32),
            thresholds=of_splits("threshold"),
            children=names[children + np.repeat(firsts, sizes)[~is_leaf, None]],
            leaves=np.concatenate([member.values[member.is_leaf] for member in members]),
            start=start,
            averaged=averaged,
            single_precision=single_precision,
            link=link,
            importances=importances,
        )

    def predict(self, X: Features, target: Target) -> Predicted:
        raw = np.tile(self.start, (X.shape[0], 1))
        trees = self.roots, self.first_outputs, self.columns, self.thresholds, self.children
        step = max(1, CELLS_AT_ONCE // X.shape[1])
        scratch = np.empty(ROWS_IN_STEP, dtype=np.uint32), np.empty(ROWS_IN_STEP, dtype=np.int64)
        for first in range(0, X.shape[0], step):
            rows = slice(first, first + step)
            _add_leaves(self.as_compared(X[rows]), *trees, self.leaves, *scratch, raw[rows])
        return self.link.predicted(raw / len(self.roots) if self.averaged else raw)

    def of_trees(self, trees: np.ndarray) -> Self:
        """Return the mean of just these trees of a forest."""
        has_split, has_leaf = (np.isin(each, trees) for each in self.trees_of_nodes())
        names = np.append(np.cumsum(has_split) - 1, -np.cumsum(has_leaf, dtype=int)[::-1]).astype(
            np.int32
        )
        return structs.replace(
            self,
            roots=names[self.roots[trees]],
            first_outputs=self.first_outputs[trees],
            columns=self.columns[has_split],
            thresholds=self.thresholds[has_split],
            children=names[self.children[has_split]],
            leaves=self.leaves[has_leaf],
            start=self.start * len(trees) / len(self.roots),
        )

    def trees_of_nodes(self) -> tuple[np.ndarray, np.ndarray]:
        """Return the tree of each split, and of each leaf."""
        trees, is_a_leaf = np.arange(len(self.roots)), self.roots < 0
        starts = np.zeros(len(self.columns), int)
        starts[self.roots[~is_a_leaf]] = trees[~is_a_leaf]
        of_splits, of_leaves = np.maximum.accumulate(starts), np.zeros(len(self.leaves), int)
        of_leaves[-1 - self.roots[is_a_leaf]] = trees[is_a_leaf]
        parent, side = np.nonzero(self.children < 0)
        of_leaves[-1 - self.children[parent, side]] = of_splits[parent]
        return of_splits, of_leaves

    def details(self) -> FitDetails:
        return FitDetails(size=len(self.columns) + len(self.leaves))

    def check(self, width: int, n_classes: int) -> None:
        require_numbers("thresholds", self.thresholds, (None,))
        require_numbers("leaves", self.leaves, (None, None))
        require_numbers("start", self.start, (None,))
        n_splits, n_leaves = len(self.thresholds), len(self.leaves)
        require_indices("columns", self.columns, (n_splits,), width)
        require_indices("roots", self.roots, (None,), n_splits, -n_leaves)
        require(len(self.roots) > 0, "an ensemble must have a tree")
        require_indices("children", self.children, (n_splits, 2), n_splits, -n_leaves)
        later = self.children > np.arange(n_splits)[:, None]
        require((later | (self.children < 0)).all(), "a node must come after its parent")
        room = len(self.start) - self.leaves.shape[1] + 1
        require_indices("first outputs", self.first_outputs, self.roots.shape, room)
        self.link.check(len(self.start), n_classes)
        if self.importances is not None:
            require_numbers("importances", self.importances, (width,))

    def as_compared(self, X: Features) -> np.ndarray:
        dense = X.toarray() if sparse.issparse(X) else X
        if self.single_precision:
            with np.errstate(over="ignore"):  # infinity is on the right side of every threshold too
                dense = dense.astype(np.float32)
        return np.array(dense, dtype=float, order="C")


def compile_ensemble_kernel() -> None:
    """Compile the kernel now, so that workers find it cached and do not each compile it."""
    node, number = np.zeros(1, int), np.zeros(1)
    leaf = Member(np.ones(1, bool), node, number, node, node, np.zeros((1, 1)))
    tiny = Ensemble.of([leaf], number, Link.NUMBER, averaged=False, single_precision=False)
    tiny.predict(np.zeros((1, 1)), Target(number))


@kernel_without_allocation
def _add_leaves(
    X: np.ndarray,
    roots: np.ndarray,
    first_outputs: np.ndarray,
    columns: np.ndarray,
    thresholds: np.ndarray,
    children: np.ndarray,
    leaves: np.ndarray,
    walking: np.ndarray,
    node_of_row: np.ndarray,
    raw: np.ndarray,
) -> None:
    """Add to each row of ``raw`` the leaf that the row reaches in each tree.

    Some rows take each step together, so that the processor need not wait for one row's look-ups.
    Positions are unsigned, which spares each look-up the check for one that counts from the end.
    """
    for tree in range(len(roots)):
        for first in range(0, len(X), len(walking)):
            n_rows = min(len(walking), len(X) - first)
            for place in range(n_rows):
                walking[place], node_of_row[place] = place, roots[tree]
            block, n_walking = X[first:], n_rows if roots[tree] >= 0 else 0
            while n_walking:
                n_going_on = 0
                for place in range(n_walking):
                    row = walking[place]
                    node = np.uint64(node_of_row[row])
                    is_left = block[row, np.uint64(columns[node])] <= thresholds[node]
                    child = children[node, np.uint64(not is_left)]
                    node_of_row[row], walking[np.uint64(n_going_on)] = child, row
                    n_going_on += child >= 0
                n_walking = n_going_on
            for output in range(leaves.shape[1]):
                sums = raw[first:, first_outputs[tree] + output]
                for place in range(n_rows):
                    sums[place] += leaves[np.uint64(-1 - node_of_row[place]), output]
