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
from heldout.dataset.limits import Limits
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
    limits: Limits
    """What a number to predict can be."""
    rows_of_class: np.ndarray
    """The effective number of distinct rows of each class."""

    @classmethod
    def of(cls, study: Study, model: str, limits: Limits) -> "Conformal":
        cases = cases_of(study, study.splits.rows, study.outcomes[model].held_out)
        once = cases_of(study, study.splits.tested, Predicted())
        of_class = [once.weights[once.target.values == k] for k in range(study.target.n_classes)]
        sizes = np.array([effective_size(each) if each.any() else 0.0 for each in of_class])
        return cls(cases, effective_size(once.weights), limits, sizes)

    def why_not(self, level: float) -> str | None:
        """Return why there are no ranges or sets of this level, or None if there are."""
        has_classes = self.cases.target.classes is not None
        if has_classes and self.cases.predicted.ranking is None:
            return "the model gives no probabilities or scores"
        needed = _rows_needed(level if has_classes else (1 + level) / 2)
        if self.n_rows < needed:
            return (
                f"it takes {count(round(needed), 'held-out row')}, and the run has "
                f"{math.floor(self.n_rows + 1e-6):,}"
            )
        return None

    def ranges(self, pred: np.ndarray, level: float) -> tuple[np.ndarray, np.ndarray]:
        """Return the lower and the upper ends. The truth lies beyond either equally often."""
        self._check(level)
        actual = self.cases.target.values
        errors = (actual - self.cases.pred) / self.scale(self.cases.pred)
        below, above = (
            max(0, _quantile(side * errors, self.cases.weights, self.n_rows, (1 + level) / 2))
            for side in (-1, 1)
        )
        scale, (least, most) = self.scale(pred), self.limits.ends
        # A user's own model may predict what cannot occur. Its range still holds its prediction.
        lower = np.minimum(np.maximum(pred - below * scale, least), pred)
        upper = np.maximum(np.minimum(pred + above * scale, most), pred)
        return lower, upper

    def possible(self, predicted: Predicted, level: float) -> np.ndarray:
        """Return rows by classes, true where a class is likely enough.

        Each class has its own cut, which holds that class's rows as often as the level says
        (Sadinle, Lei and Wasserman, 2019). The classes with too few rows for that share one. The
        predicted class and the likeliest one are always possible.
        """
        self._check(level)
        actual, weights = self.cases.target.values, self.cases.weights
        doubts = _doubts(self.cases.predicted)[np.arange(len(actual)), actual]
        is_small = self.rows_of_class < _rows_needed(level)
        sets = [np.flatnonzero(is_small), *np.flatnonzero(~is_small)[:, None]]
        new_doubts = _doubts(predicted)
        cuts = np.full(new_doubts.shape[1], np.inf)
        for classes in sets:
            rows, n_rows = np.isin(actual, classes), self.rows_of_class[classes].sum()
            if n_rows >= _rows_needed(level):
                cuts[classes] = _quantile(doubts[rows], weights[rows], n_rows, level)
        return new_doubts <= cuts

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


def _rows_needed(level: float) -> float:
    """Return the fewest rows that have a quantile of this level, less what rounding may take."""
    return math.ceil(round(1 / (1 - level), 6)) - 1 - 1e-6


def _quantile(values: np.ndarray, weights: np.ndarray, n_rows: float, level: float) -> float:
    """Return the quantile that one more row stays within, with at least this probability."""
    share = min(1.0, level * (n_rows + 1) / n_rows - 1e-12)
    return float(np.quantile(values, share, weights=weights, method="inverted_cdf"))


def _doubts(predicted: Predicted) -> np.ndarray:
    """Return rows by classes, the higher the less likely."""
    assert predicted.ranking is not None
    doubts, rows = -predicted.ranking, np.arange(len(predicted.ranking))
    doubts[rows, predicted.ranking.argmax(axis=1)] = -np.inf
    if predicted.pred is not None:
        doubts[rows, predicted.pred] = -np.inf
    return doubts
