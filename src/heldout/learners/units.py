"""Bringing numbers of awkward sizes into the range that scikit-learn's trees are made for.

Its forests round features to single precision and take values within 1e-7 for equal. They stop at
a variance of 2e-16, which they find by subtracting squares, and boosting rounds its gradients.
"""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from heldout.dataset.features import Features

LEAST_SPREAD, MOST_SPREAD, MOST_OFFSET = 1e-3, 1e12, 1e3
"""Of a column that is left as it is. The offset is counted in spreads."""
LARGEST = 1e30
"""Single precision holds this, and sums of it."""
SAMPLE = 1_000


@dataclass(frozen=True)
class Units:
    """A value in these units is ``(value - origin) / size``, for each column."""

    origin: np.ndarray
    size: np.ndarray

    @property
    def are_as_given(self) -> bool:
        return not self.origin.any() and bool((self.size == 1).all())

    def convert(self, matrix: Features) -> Features:
        if self.are_as_given:
            return matrix
        if sparse.issparse(matrix):
            return sparse.csr_matrix(matrix.multiply(1 / self.size))
        return np.clip((matrix - self.origin) / self.size, -LARGEST, LARGEST)


def units_as_given(width: int) -> Units:
    return Units(np.zeros(width), np.ones(width))


def workable_units(matrix: Features) -> Units:
    """Measure each awkward column from its median, in its typical distance from that.

    A few far values change neither. A sparse matrix is measured from zero.
    """
    if sparse.issparse(matrix):
        centre = np.zeros(matrix.shape[1])
        spread = largest = abs(matrix).max(axis=0).toarray().ravel()
    else:
        centre, spread = _centre_and_spread(matrix)
        largest = np.maximum(matrix.max(axis=0), -matrix.min(axis=0))
    is_workable = (
        (spread >= np.maximum(LEAST_SPREAD, np.abs(centre) / MOST_OFFSET))
        & (spread <= MOST_SPREAD)
        & (largest <= LARGEST)
    )
    is_awkward = (spread > 0) & ~is_workable
    return Units(np.where(is_awkward, centre, 0), np.where(is_awkward, spread, 1))


def _centre_and_spread(matrix: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The median of a sample of rows, and the median of the distances from it that are not 0."""
    sample = matrix[:: max(1, len(matrix) // SAMPLE)]
    centre = np.sort(sample, axis=0)[len(sample) // 2]
    distances = np.sort(np.abs(sample - centre), axis=0)
    middle = len(sample) - 1 - np.count_nonzero(distances, axis=0) // 2
    spread = distances[middle, np.arange(matrix.shape[1])]
    is_constant_in_sample = spread == 0
    spread[is_constant_in_sample] = np.ptp(matrix[:, is_constant_in_sample], axis=0)
    return centre, spread
