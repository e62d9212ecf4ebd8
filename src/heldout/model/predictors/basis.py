"""Linear models on a basis that is made of the columns: splines, or distances from centres."""

import msgspec
import numpy as np
from scipy.interpolate import BSpline

from heldout.data.features import Features
from heldout.inference.study import FitDetails
from heldout.model.predictors.linear import BasePredictor, Linear
from heldout.plain_data import require, require_numbers
from heldout.tasks.target import Predicted, Target

DEGREE = 3
SOFT_LIMIT = 3.0
ROWS_AT_ONCE = 2_000


class SoftScaling(msgspec.Struct, frozen=True, eq=False):
    """Standardises each column, and bends it so that no value lies beyond ``SOFT_LIMIT``."""

    centre: np.ndarray
    spread: np.ndarray

    def transform(self, X: np.ndarray) -> np.ndarray:
        standard = np.clip((X - self.centre) / self.spread, -1e100, 1e100)
        return standard / np.sqrt(1 + (standard / SOFT_LIMIT) ** 2)

    def check(self, width: int) -> None:
        require_numbers("centres", self.centre, (width,))
        require_numbers("spreads", self.spread, (width,))
        require((self.spread > 0).all(), "spreads must be positive")


class Spline(msgspec.Struct, frozen=True, eq=False):
    """The cubic B-splines of one column. Beyond the outer knots they stay level."""

    column: int
    knots: np.ndarray

    @property
    def width(self) -> int:
        return len(self.knots) + DEGREE - 1

    def curve(self, mixing: np.ndarray) -> BSpline:
        """Return the B-splines times ``mixing``, which has a row for each."""
        padded = np.concatenate([[self.knots[0]] * DEGREE, self.knots, [self.knots[-1]] * DEGREE])
        return BSpline.construct_fast(padded, np.ascontiguousarray(mixing), DEGREE)

    def transform(self, values: np.ndarray, mixing: np.ndarray) -> np.ndarray:
        return self.curve(mixing)(np.clip(values[:, self.column], self.knots[0], self.knots[-1]))

    def check(self, width: int) -> None:
        require(0 <= self.column < width, "a spline must be of a column")
        require_numbers("knots", self.knots, (None,))
        rising = len(self.knots) > 1 and (np.diff(self.knots) > 0).all()
        require(rising and np.isfinite(self.knots).all(), "knots must rise")


class Additive(BasePredictor, frozen=True):
    """A linear term of each softly scaled column, plus a curve of some."""

    scaling: SoftScaling
    linear: Linear
    splines: list[Spline]
    curves: list[np.ndarray]
    """For each spline, the coefficients of its B-splines by outputs."""

    def predict(self, X: Features, target: Target) -> Predicted:
        values = self.scaling.transform(X)
        raw = self.linear.raw(values)
        for spline, curve in zip(self.splines, self.curves, strict=True):
            raw += spline.transform(values, curve)
        return self.linear.link.predicted(raw)

    def details(self) -> FitDetails:
        return FitDetails(size=self.linear.coefficients.size + sum(c.size for c in self.curves))

    def check(self, width: int, n_classes: int) -> None:
        self.scaling.check(width)
        self.linear.check(width, n_classes)
        require(len(self.splines) == len(self.curves), "each spline must have its coefficients")
        for spline, curve in zip(self.splines, self.curves, strict=True):
            spline.check(width)
            require_numbers("a curve", curve, (spline.width, len(self.linear.intercepts)))


class Radial(BasePredictor, frozen=True):
    """A linear model of how near a softly scaled row lies to each centre."""

    scaling: SoftScaling
    stretch: np.ndarray
    """A factor for each scaled column. The centres already have it."""
    centres: np.ndarray
    gamma: float
    linear: Linear
    centres_are_rows: bool = True

    @property
    def holds_rows(self) -> bool:
        return self.centres_are_rows

    def predict(self, X: Features, target: Target) -> Predicted:
        raw = np.empty((len(X), len(self.linear.intercepts)))
        for first in range(0, len(X), ROWS_AT_ONCE):
            rows = slice(first, first + ROWS_AT_ONCE)
            values = self.scaling.transform(X[rows]) * self.stretch
            raw[rows] = self.linear.raw(nearness(values, self.centres, self.gamma))
        return self.linear.link.predicted(raw)

    def details(self) -> FitDetails:
        return FitDetails(size=self.centres.size + self.linear.coefficients.size)

    def check(self, width: int, n_classes: int) -> None:
        self.scaling.check(width)
        require_numbers("the stretch", self.stretch, (width,))
        require_numbers("centres", self.centres, (None, width))
        require(self.gamma > 0, "gamma must be positive")
        self.linear.check(len(self.centres), n_classes)


def nearness(values: np.ndarray, centres: np.ndarray, gamma: float) -> np.ndarray:
    """Return exp(-gamma · squared distance), as rows by centres."""
    exponents = values @ (2 * gamma * centres.T)
    exponents -= gamma * (values**2).sum(axis=1)[:, None]
    exponents -= gamma * (centres**2).sum(axis=1)
    return np.exp(exponents, out=exponents)
