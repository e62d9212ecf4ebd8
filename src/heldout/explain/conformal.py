"""Ranges and sets of classes that hold the truth as often as they would have for held-out rows.

This is cross-conformal prediction (Vovk, 2015), around the model that was refitted on all rows.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from sklearn.linear_model import GammaRegressor
from sklearn.preprocessing import SplineTransformer

from heldout.analysis.inference.statistic import cases_of
from heldout.digits import percent
from heldout.errors import InputError, count
from heldout.metrics.measure import Cases, effective_size
from heldout.predictions import Predicted, Study
from heldout.splits.splits import at_most

KNOTS = 4
ROWS_FOR_THE_SCALE = 20_000
PENALTY_IN_ROWS = 3.0
"""Holds the scale of the errors level, as firmly as so many rows would."""
SMALLEST_ERROR = 0.01
"""As a share of the mean one. A gamma regression takes no error of 0."""


@dataclass(frozen=True, eq=False)
class Conformal:
    """One model's held-out predictions, which new ones are held against."""

    cases: Cases
    n_rows: float
    """The effective number of distinct rows among them."""

    @classmethod
    def of(cls, study: Study, model: str) -> "Conformal":
        cases = cases_of(study, study.splits.rows, study.outcomes[model].held_out)
        return cls(cases, effective_size(cases_of(study, study.splits.tested, Predicted()).weights))

    def why_not(self, level: float) -> str | None:
        """Return why there are no ranges or sets of this level, or None if there are."""
        has_classes = self.cases.target.classes is not None
        if has_classes and self.cases.predicted.ranking is None:
            return "the model gives no probabilities or scores"
        needed = math.ceil(round((1 if has_classes else 2) / (1 - level), 6)) - 1
        if self.n_rows < needed - 1e-6:
            return (
                f"it takes {count(needed, 'held-out row')}, and the run has "
                f"{math.floor(self.n_rows + 1e-6):,}"
            )
        return None

    def ranges(self, pred: np.ndarray, level: float) -> tuple[np.ndarray, np.ndarray]:
        """Return the lower and the upper ends. The truth lies beyond either equally often."""
        self._check(level)
        actual = self.cases.target.values
        errors = (actual - self.cases.pred) / self.scale(self.cases.pred)
        below, above = (max(0, self._quantile(side * errors, (1 + level) / 2)) for side in (-1, 1))
        scale = self.scale(pred)
        lower = pred - below * scale
        if actual.min() >= 0:
            lower = np.minimum(np.maximum(lower, 0), pred)
        return lower, pred + above * scale

    def possible(self, predicted: Predicted, level: float) -> np.ndarray:
        """Return rows by classes, true where a class is likely enough (Sadinle et al., 2019).

        The predicted class and the likeliest one are always possible.
        """
        self._check(level)
        own_class = np.arange(len(self.cases)), self.cases.target.values
        return _doubts(predicted) <= self._quantile(_doubts(self.cases.predicted)[own_class], level)

    def holds(self, cases: Cases, level: float) -> tuple[np.ndarray, np.ndarray]:
        """Return for each case whether its range or set holds its target, and how large that is."""
        actual = cases.target.values
        if cases.target.classes is None:
            lower, upper = self.ranges(cases.pred, level)
            return (lower <= actual) & (actual <= upper), upper - lower
        possible = self.possible(cases.predicted, level)
        possible[:, self.cases.target.n_classes :] = False  # classes that training did not have
        return possible[np.arange(len(actual)), actual], possible.sum(axis=1)

    def _check(self, level: float) -> None:
        if reason := self.why_not(level):
            raise InputError(f"A level of {percent(level)} cannot be promised: {reason}.")

    def _quantile(self, values: np.ndarray, level: float) -> float:
        """Return the quantile that one more row stays within, with at least this probability."""
        share = min(1.0, level * (self.n_rows + 1) / self.n_rows - 1e-12)
        return float(np.quantile(values, share, weights=self.cases.weights, method="inverted_cdf"))

    @cached_property
    def scale(self) -> Callable[[np.ndarray], np.ndarray]:
        """The typical size of an error as a function of the prediction: a gamma regression."""
        cases = self.cases.take(at_most(ROWS_FOR_THE_SCALE, np.arange(len(self.cases))))
        sizes = np.abs(cases.target.values - cases.pred)
        least, extent = cases.pred.min(), np.ptp(cases.pred)
        if not sizes.any() or not extent:
            return np.ones_like
        places = (cases.pred[:, None] - least) / extent
        knots = np.unique(np.quantile(places, np.linspace(0, 1, KNOTS)))
        spline = SplineTransformer(knots=knots[:, None], degree=2).fit(places)
        regression = GammaRegressor(alpha=PENALTY_IN_ROWS / self.n_rows, solver="newton-cholesky")
        regression.fit(
            spline.transform(places), sizes / sizes.mean() + SMALLEST_ERROR, cases.weights
        )
        return lambda pred: regression.predict(spline.transform((pred[:, None] - least) / extent))


def _doubts(predicted: Predicted) -> np.ndarray:
    """Return rows by classes, the higher the less likely."""
    assert predicted.ranking is not None
    doubts, rows = -predicted.ranking, np.arange(len(predicted.ranking))
    doubts[rows, predicted.ranking.argmax(axis=1)] = -np.inf
    if predicted.pred is not None:
        doubts[rows, predicted.pred] = -np.inf
    return doubts
