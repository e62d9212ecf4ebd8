"""Outliers and scales of the continuous columns. Columns of 0 and 1 are left as they are."""

from dataclasses import dataclass

import numpy as np
from sklearn.preprocessing import MaxAbsScaler, MinMaxScaler, RobustScaler, StandardScaler

from heldout.dataset.features import Features
from heldout.dataset.target import Target

SCALERS = {"standard": StandardScaler, "minmax": MinMaxScaler, "robust": RobustScaler}
FAR_OUT = 3.0
"""Tukey's (1977) outer fences lie this many interquartile ranges beyond the quartiles."""


@dataclass
class Fences:
    lower: np.ndarray
    upper: np.ndarray

    @classmethod
    def learn(cls, matrix: np.ndarray, continuous: np.ndarray) -> "Fences":
        first, third = np.percentile(matrix, [25, 75], axis=0)
        reach = np.where(continuous & (third > first), FAR_OUT * (third - first), np.inf)
        return cls(first - reach, third + reach)

    def transform(self, matrix: np.ndarray) -> np.ndarray:
        return np.clip(matrix, self.lower, self.upper)

    def inliers(self, matrix: np.ndarray, target: Target) -> np.ndarray:
        """The rows inside all fences. A class that lies mostly outside is no outlier, and stays."""
        inside = (self.transform(matrix) == matrix).all(axis=1)
        kind = target.values if target.classes is not None else np.zeros(len(matrix), dtype=int)
        mostly_outside = 2 * np.bincount(kind, inside) < np.bincount(kind)
        return np.flatnonzero(inside | mostly_outside[kind])


@dataclass
class Scaler:
    """A scikit-learn scaler's answer, as a shift and a factor for each column."""

    shift: np.ndarray
    factor: np.ndarray

    @classmethod
    def learn(cls, kind: str, matrix: np.ndarray, continuous: np.ndarray) -> "Scaler":
        fitted = SCALERS[kind]().fit(matrix)
        if kind == "minmax":
            shift, factor = fitted.data_min_, fitted.scale_
        else:
            shift, factor = (
                fitted.mean_ if kind == "standard" else fitted.center_,
                1 / fitted.scale_,
            )
        return cls(np.where(continuous, shift, 0), np.where(continuous, factor, 1))

    def transform(self, matrix: np.ndarray) -> np.ndarray:
        return (matrix - self.shift) * self.factor


def sparse_scaler(kind: str, matrix: Features) -> MaxAbsScaler | StandardScaler:
    """Shifting would fill in the zeros, so a sparse matrix is only divided."""
    return (StandardScaler(with_mean=False) if kind == "standard" else MaxAbsScaler()).fit(matrix)
