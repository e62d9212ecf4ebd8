"""What a model's held-out errors say of its new predictions: ranges, and sets of classes.

This is cross-conformal prediction (Vovk, 2015), around the model that was refitted on all rows.
"""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any, ClassVar

import numpy as np
from scipy import optimize
from scipy.special import logit, softmax
from sklearn.linear_model import GammaRegressor
from sklearn.preprocessing import SplineTransformer

from heldout.digits import number, percent, significant
from heldout.errors import InputError, count
from heldout.seeds import at_most
from heldout.tasks.limits import Limits
from heldout.tasks.metrics.measure import Cases, class_sizes, effective_size
from heldout.tasks.target import Predicted, column_by_class

KNOTS = 4
ROWS_FOR_THE_SCALE = 20_000
PENALTY_IN_ROWS = 3.0
"""Holds the scale of the errors level, as firmly as so many rows would."""
SMALLEST_ERROR = 0.01
"""As a share of the mean one. A gamma regression takes no error of 0."""

Draw = Callable[[np.random.Generator], np.ndarray]
"""Draws a target for each of some predictions."""
Outcomes = Callable[[Predicted], Draw]

MOST_CELLS = 200_000
KNOTS_OF_THE_ODDS = np.array([-4.0, -2.0, 0.0, 2.0, 4.0])
"""In log odds, or for scores in half standard deviations."""
LEAST_CHANCE = 1e-4
PENALTY_ON_THE_ODDS = 4.0
"""Holds probabilities as they are, unless the rows show otherwise."""
NEARBY = 0.1
"""The share of the held-out rows, on either side of a prediction, whose errors it may have."""


@dataclass(frozen=True, eq=False)
class Conformal(ABC):
    """One model's held-out predictions, which new ones are held against."""

    cases: Cases
    once: Cases
    """The target and the weight of each row that was ever held out."""
    limits: Limits
    """What a number to predict can be."""

    noun: ClassVar[str]
    headings: ClassVar[tuple[str, str]]
    """Of the mean size, and of the part of the rows in which they hold least."""

    @cached_property
    def n_rows(self) -> float:
        """The effective number of distinct rows."""
        return effective_size(self.once.weights)

    def why_not(self, level: float) -> str | None:
        """Return why nothing can be promised at this level, or None if it can."""
        needed = _rows_needed(self._quantile_for(level))
        if self.n_rows < needed:
            return (
                f"it takes {count(round(needed), 'held-out row')}, and the run has "
                f"{math.floor(self.n_rows + 1e-6):,}"
            )
        return None

    @abstractmethod
    def frame(self, cases: Cases, level: float, unknown: np.ndarray) -> dict[str, Any]:
        """Return the columns that ``predict`` adds. For the rows ``unknown``, anything may be."""

    @abstractmethod
    def holds(self, cases: Cases, level: float) -> tuple[np.ndarray, np.ndarray]:
        """Return for each case whether its range or set holds its target, and how large that is."""

    @abstractmethod
    def hard_parts(self, cases: Cases) -> dict[Any, np.ndarray]:
        """Return masks of the cases that may be held less often, each by its class or by None."""

    @abstractmethod
    def promise(self, level: float) -> Iterator[str]:
        """Yield the sentences that say what is promised."""

    @abstractmethod
    def outcomes(self) -> Outcomes:
        """Return what draws likely targets for new predictions."""

    @staticmethod
    @abstractmethod
    def size_in_words(size: float) -> str: ...

    def _quantile_for(self, level: float) -> float:
        return level

    def _check(self, level: float) -> None:
        if reason := self.why_not(level):
            raise InputError(f"A level of {percent(level)} cannot be promised: {reason}.")

    def _sample(self) -> Cases:
        most = MOST_CELLS // max(2, self.cases.target.n_classes)
        return self.cases.take(at_most(most, np.arange(len(self.cases))))


class Ranges(Conformal):
    """A range around a predicted number."""

    noun = "ranges"
    headings = "mean width", "of the highest fifth"

    def ranges(self, cases: Cases, level: float) -> tuple[np.ndarray, np.ndarray]:
        """Return the lower and the upper ends. The truth lies beyond either equally often."""
        self._check(level)
        pred = cases.pred
        errors = (self.cases.target.values - self.cases.pred) / self.scale(self.cases.pred)
        share = self._quantile_for(level)
        below, above = (
            max(0, quantile_for_one_more(side * errors, self.cases.weights, self.n_rows, share))
            for side in (-1, 1)
        )
        scale, (least, most) = self.scale(pred), self.limits.ends
        # A user's own model may predict what cannot occur. Its range still holds its prediction.
        lower = np.minimum(np.maximum(pred - below * scale, least), pred)
        upper = np.maximum(np.minimum(pred + above * scale, most), pred)
        return lower, upper

    def frame(self, cases: Cases, level: float, unknown: np.ndarray) -> dict[str, Any]:
        lower, upper = self.ranges(cases, level)
        lower[unknown], upper[unknown] = -np.inf, np.inf
        return {"lower": lower, "upper": upper}

    def holds(self, cases: Cases, level: float) -> tuple[np.ndarray, np.ndarray]:
        actual, (lower, upper) = cases.target.values, self.ranges(cases, level)
        return (lower <= actual) & (actual <= upper), upper - lower

    def hard_parts(self, cases: Cases) -> dict[Any, np.ndarray]:
        return {None: cases.pred >= np.quantile(cases.pred, 0.8)}

    def promise(self, level: float) -> Iterator[str]:
        yield f"The ranges hold about {percent(level)} of rows like those of training, on average."
        for side, limit in (("below", self.limits.lower), ("above", self.limits.upper)):
            if limit is not None:
                yield f"None reaches {side} {significant(limit)}, as no target of training did."

    def outcomes(self) -> Outcomes:
        return _of_numbers(self._sample(), self.scale)

    @staticmethod
    def size_in_words(size: float) -> str:
        return significant(size, 3)

    def _quantile_for(self, level: float) -> float:
        return (1 + level) / 2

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


class ClassSets(Conformal):
    """The set of the classes that a row may have."""

    noun = "sets of possible classes"
    headings = "mean size", "worst class"

    def why_not(self, level: float) -> str | None:
        if self.cases.predicted.ranking is None:
            return "the model gives no probabilities or scores"
        return super().why_not(level)

    def possible(self, predicted: Predicted, level: float) -> np.ndarray:
        """Return rows by classes, true where a class is likely enough.

        Each class has its own cut, which holds that class's rows as often as the level says
        (Sadinle, Lei and Wasserman, 2019). The classes with too few rows for that share one. The
        predicted class and the likeliest one are always possible.
        """
        self._check(level)
        actual, weights = self.cases.target.values, self.cases.weights
        doubts = _doubts(self.cases.predicted)[np.arange(len(actual)), actual]
        rows_of_class = np.array(class_sizes(self.once))
        is_small = rows_of_class < _rows_needed(level)
        sets = [np.flatnonzero(is_small), *np.flatnonzero(~is_small)[:, None]]
        new_doubts = _doubts(predicted)
        cuts = np.full(new_doubts.shape[1], np.inf)
        for classes in sets:
            rows, n_rows = np.isin(actual, classes), rows_of_class[classes].sum()
            if n_rows >= _rows_needed(level):
                cuts[classes] = quantile_for_one_more(doubts[rows], weights[rows], n_rows, level)
        return new_doubts <= cuts

    def frame(self, cases: Cases, level: float, unknown: np.ndarray) -> dict[str, Any]:
        possible = self.possible(cases.predicted, level)
        possible[unknown] = True
        return column_by_class("possible", possible, self.cases.target)

    def holds(self, cases: Cases, level: float) -> tuple[np.ndarray, np.ndarray]:
        possible = self.possible(cases.predicted, level)
        possible[:, self.cases.target.n_classes :] = False  # classes that training did not have
        return possible[np.arange(len(cases)), cases.target.values], possible.sum(axis=1)

    def hard_parts(self, cases: Cases) -> dict[Any, np.ndarray]:
        target = cases.target
        return {label: target.values == k for k, label in enumerate(target.class_labels)}

    def promise(self, level: float) -> Iterator[str]:
        yield (
            f"The possible classes hold about {percent(level)} or more of each class's rows, if "
            "they are like those of training."
        )

    def outcomes(self) -> Outcomes:
        cases = self._sample()
        return _of_classes(cases, min(self.n_rows, len(cases)))

    @staticmethod
    def size_in_words(size: float) -> str:
        return number(size, 2)


def _rows_needed(level: float) -> float:
    """Return the fewest rows that have a quantile of this level, less what rounding may take."""
    return math.ceil(round(1 / (1 - level), 6)) - 1 - 1e-6


def quantile_for_one_more(
    values: np.ndarray, weights: np.ndarray, n_rows: float, level: float
) -> float:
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


def _of_numbers(cases: Cases, scale: Callable[[np.ndarray], np.ndarray]) -> Outcomes:
    """A row takes the error of a held-out row with a like prediction, scaled to its own."""
    order = np.argsort(cases.pred, kind="stable")
    ordered, weights = cases.pred[order], cases.weights[order]
    errors = (cases.target.values[order] - ordered) / scale(ordered)
    cumulative = np.append(0, np.cumsum(weights) / weights.sum())

    def given(predicted: Predicted) -> Draw:
        pred = np.asarray(predicted.pred)
        first, last = (
            cumulative[np.searchsorted(ordered, pred, side)] for side in ("left", "right")
        )
        size = scale(pred)

        def draw(rng: np.random.Generator) -> np.ndarray:
            place = np.abs(rng.uniform(first - NEARBY, last + NEARBY))
            place = 1 - np.abs(1 - place)  # reflected at both ends, so that every row has its share
            donors = np.searchsorted(cumulative[1:-1], place, "right")
            return pred + size * errors[donors]

        return draw

    return given


def _of_classes(cases: Cases, n_rows: float) -> Outcomes:
    """Recalibrate by a logistic model: a broken line of the log odds, and a shift a class."""
    scores = cases.predicted.score
    finite = np.zeros(1) if scores is None else scores[np.isfinite(scores)]
    centre, spread = finite.mean(), finite.std() or 1.0

    def terms(predicted: Predicted) -> tuple[np.ndarray, np.ndarray]:
        if predicted.proba is not None:
            proba = predicted.proba.clip(LEAST_CHANCE, 1 - LEAST_CHANCE)
            offset, odds = np.log(proba), logit(proba)
        elif predicted.score is not None:
            odds = (2 * (predicted.score - centre) / spread).clip(-10, 10)
            offset = np.zeros(odds.shape)
        else:
            odds = np.eye(cases.target.n_classes)[predicted.pred]
            offset = np.zeros(odds.shape)
        return offset, np.dstack([odds, np.maximum(odds[..., None] - KNOTS_OF_THE_ODDS, 0)])

    def chances(point: np.ndarray, offset: np.ndarray, basis: np.ndarray) -> np.ndarray:
        slopes, shifts = np.split(point, [basis.shape[2]])
        return softmax(offset + basis @ slopes + shifts, axis=1)

    offset, basis = terms(cases.predicted)
    is_own = np.eye(cases.target.n_classes)[cases.target.values]
    weights = cases.weights[:, None] * n_rows / cases.weights.sum()

    def loss_and_gradient(point: np.ndarray) -> tuple[float, np.ndarray]:
        fitted = chances(point, offset, basis)
        residuals = weights * (fitted - is_own)
        loss = (
            -(weights * is_own * np.log(fitted + 1e-300)).sum()
            + PENALTY_ON_THE_ODDS * point @ point / 2
        )
        gradient = np.append(np.tensordot(residuals, basis), residuals.sum(axis=0))
        return loss, gradient + PENALTY_ON_THE_ODDS * point

    start = np.zeros(basis.shape[2] + cases.target.n_classes)
    point, _, _ = optimize.fmin_l_bfgs_b(loss_and_gradient, start)

    def given(predicted: Predicted) -> Draw:
        cumulative = chances(point, *terms(predicted)).cumsum(axis=1)[:, :-1]
        return lambda rng: (rng.random((len(cumulative), 1)) > cumulative).sum(axis=1)

    return given
