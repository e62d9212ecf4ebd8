"""Outliers and scales of the continuous columns. Columns of 0 and 1 are left as they are."""

import numpy as np
from sklearn.preprocessing import MaxAbsScaler, MinMaxScaler, RobustScaler, StandardScaler

from heldout.dataset.features import Features
from heldout.dataset.target import Target
from heldout.model.preparation import Clipping, Scaling

SCALERS = ("standard", "minmax", "robust")
FAR_OUT = 3.0
"""Tukey's (1977) outer fences lie this many interquartile ranges beyond the quartiles."""


def learn_fences(matrix: np.ndarray, continuous: np.ndarray) -> Clipping:
    first, third = np.percentile(matrix, [25, 75], axis=0)
    reach = np.where(continuous & (third > first), FAR_OUT * (third - first), np.inf)
    return Clipping(first - reach, third + reach)


def inliers(matrix: np.ndarray, fences: Clipping, target: Target) -> np.ndarray:
    """Find the rows inside all fences. A class that lies mostly outside keeps all its rows."""
    inside = (fences.transform(matrix) == matrix).all(axis=1)
    class_of_row = np.zeros(len(matrix), dtype=int) if target.classes is None else target.values
    mostly_outside = 2 * np.bincount(class_of_row, inside) < np.bincount(class_of_row)
    return np.flatnonzero(inside | mostly_outside[class_of_row])


def learn_scaling(method: str, matrix: np.ndarray, continuous: np.ndarray) -> Scaling:
    if method == "minmax":
        fitted = MinMaxScaler().fit(matrix)
        shift, factor = fitted.data_min_, fitted.scale_
    elif method == "robust":
        fitted = RobustScaler().fit(matrix)
        shift, factor = fitted.center_, 1 / fitted.scale_
    else:
        fitted = StandardScaler().fit(matrix)
        shift, factor = fitted.mean_, 1 / fitted.scale_
    return Scaling(np.where(continuous, shift, 0), np.where(continuous, factor, 1))


def learn_sparse_scaling(method: str, matrix: Features) -> Scaling:
    """Learn only to divide, since a shift would fill in the zeros."""
    scaler = StandardScaler(with_mean=False) if method == "standard" else MaxAbsScaler()
    return Scaling(None, 1 / scaler.fit(matrix).scale_)
