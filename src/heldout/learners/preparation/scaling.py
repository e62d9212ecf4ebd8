"""Outliers and scales of the continuous columns. Columns of 0 and 1 are left as they are."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from sklearn.preprocessing import StandardScaler

from heldout.data.features import Features
from heldout.model.preparation import Clipping, Scaling
from heldout.tasks.target import Target

SCALERS = ("standard", "minmax", "robust")
FAR_OUT = 3.0
"""Tukey's (1977) outer fences lie this many interquartile ranges beyond the quartiles."""


def learn_fences(matrix: np.ndarray, continuous: np.ndarray) -> Clipping:
    first, third = np.percentile(matrix, [25, 75], axis=0)
    reach = np.where(continuous & (third > first), FAR_OUT * (third - first), np.inf)
    return Clipping(first - reach, third + reach)


def cells_beyond(matrix: np.ndarray, fences: Clipping, names: Sequence[str]) -> pd.DataFrame:
    """List each cell outside its column's fences, by the position of its row."""
    rows, columns = np.nonzero(fences.transform(matrix) != matrix)
    return pd.DataFrame(
        {
            "row": rows,
            "column": np.array(names, dtype=object)[columns],
            "value": matrix[rows, columns],
            "lower": fences.lower[columns],
            "upper": fences.upper[columns],
        }
    )


def inliers(matrix: np.ndarray, fences: Clipping, target: Target) -> np.ndarray:
    """Find the rows inside all fences. A class that lies mostly outside keeps all its rows."""
    inside = (fences.transform(matrix) == matrix).all(axis=1)
    class_of_row = target.task.strata
    mostly_outside = 2 * np.bincount(class_of_row, inside) < np.bincount(class_of_row)
    return np.flatnonzero(inside | mostly_outside[class_of_row])


def learn_scaling(method: str, matrix: np.ndarray, continuous: np.ndarray) -> Scaling:
    """Scale as scikit-learn does, but take no column for constant because of its units."""
    if method == "minmax":
        shift, spread = matrix.min(axis=0), np.ptp(matrix, axis=0)
    elif method == "robust":
        first, shift, third = np.percentile(matrix, [25, 50, 75], axis=0)
        spread = np.where(third > first, third - first, np.ptp(matrix, axis=0))
    else:
        shift, spread = mean_and_deviation(matrix)
    factor = 1 / _or_one(spread)
    return Scaling(np.where(continuous, shift, 0), np.where(continuous, factor, 1))


def learn_sparse_scaling(method: str, matrix: Features) -> Scaling:
    """Learn only to divide, since a shift would fill in the zeros."""
    by_largest = Scaling(None, 1 / _or_one(abs(matrix).max(axis=0).toarray().ravel()))
    if method != "standard":
        return by_largest
    deviation = StandardScaler(with_mean=False).fit(by_largest.transform(matrix)).scale_
    return Scaling(None, by_largest.factor / deviation)


def mean_and_deviation(matrix: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each column's mean and standard deviation, which is 1 for a constant.

    Both are taken between 0 and 1, where no square overflows and no offset costs digits.
    """
    least = matrix.min(axis=0)
    extent = _or_one(matrix.max(axis=0) - least)
    shares = (matrix - least) / extent
    return least + extent * shares.mean(axis=0), _or_one(extent * shares.std(axis=0))


def _or_one(spread: np.ndarray) -> np.ndarray:
    """Replace each spread that cannot be divided by."""
    return np.where(spread >= np.finfo(float).tiny, spread, 1)
