"""A sum of symmetric trees, each of which asks the same question throughout a level."""

import numpy as np

from heldout.compiled import kernel_without_allocation
from heldout.data.features import Features
from heldout.inference.study import FitDetails
from heldout.model.cleaning import Cleaning
from heldout.model.predictors.linear import BasePredictor
from heldout.plain_data import require, require_indices, require_numbers
from heldout.tasks.losses import Link
from heldout.tasks.target import Predicted, Target

ROWS_AT_ONCE = 1_024
"""So few that their columns stay in the processor's cache."""
MOST_DEPTH = 8


class SymmetricTrees(BasePredictor, frozen=True):
    """It takes categories and gaps as they are. The tests are arrays of trees by levels.

    A value passes a test if it lies from ``lowest`` to ``highest``. Passing the test of level k
    adds 2ᵏ to the number of the row's leaf.
    """

    derived: Cleaning | None
    """Appends the parts of dates, and target means, if there are any."""
    columns: np.ndarray
    lowest: np.ndarray
    highest: np.ndarray
    takes_gaps: np.ndarray
    leaves: np.ndarray
    """Trees by leaves by outputs."""
    start: np.ndarray
    link: Link

    def predict(self, X: Features, target: Target) -> Predicted:
        matrix = X if self.derived is None else self.derived.transform(X)
        raw = np.tile(self.start, (len(matrix), 1))
        tests = self.columns, self.lowest, self.highest, self.takes_gaps
        leaf_of_row = np.empty(ROWS_AT_ONCE, dtype=np.uint64)
        for first in range(0, len(matrix), ROWS_AT_ONCE):
            rows = slice(first, first + ROWS_AT_ONCE)
            values = np.array(matrix[rows].T, dtype=float, order="C")
            _add_leaves(values, *tests, self.leaves, leaf_of_row, raw[rows])
        return self.link.predicted(raw)

    def details(self) -> FitDetails:
        return FitDetails(size=self.columns.size + self.leaves[:, :, 0].size)

    def check(self, width: int, n_classes: int) -> None:
        if self.derived is not None:
            width = self.derived.check(width)
        require_indices("columns", self.columns, (None, None), width)
        n_trees, depth = self.columns.shape
        require(depth <= MOST_DEPTH, f"a symmetric tree has at most {MOST_DEPTH} levels")
        require_numbers("lowest values", self.lowest, self.columns.shape)
        require_numbers("highest values", self.highest, self.columns.shape)
        require_indices("flags of gaps", self.takes_gaps, self.columns.shape, 2)
        require_numbers("start", self.start, (None,))
        require_numbers("leaves", self.leaves, (n_trees, 2**depth, len(self.start)))
        self.link.check(len(self.start), n_classes)


@kernel_without_allocation
def _add_leaves(
    values: np.ndarray,
    columns: np.ndarray,
    lowest: np.ndarray,
    highest: np.ndarray,
    takes_gaps: np.ndarray,
    leaves: np.ndarray,
    leaf_of_row: np.ndarray,
    raw: np.ndarray,
) -> None:
    """Add to each row of ``raw`` its leaf in each tree. ``values`` is columns by rows."""
    for tree in range(len(columns)):
        leaf_of_row[:] = 0
        for level in range(columns.shape[1]):
            column, bit = values[columns[tree, level]], np.uint64(1 << level)
            low, high = lowest[tree, level], highest[tree, level]
            with_gaps = takes_gaps[tree, level] == 1
            for row in range(len(column)):
                value = column[row]
                passes = ((value >= low) & (value <= high)) | (np.isnan(value) & with_gaps)
                leaf_of_row[row] |= bit if passes else np.uint64(0)
        for k in range(raw.shape[1]):
            for row in range(len(raw)):
                raw[row, k] += leaves[tree, leaf_of_row[row], k]
