"""Metrics of the confusion matrix, and that matrix at every threshold."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from heldout.errors import quote, quoted
from heldout.tasks.metrics.measure import (
    ONCE,
    Cases,
    Draws,
    Measure,
    averaged_trials,
    class_sizes,
    effective_size,
    effective_sizes,
    mean_of_defined,
    ratio,
)
from heldout.tasks.target import Predicted, Target


class Cells(NamedTuple):
    """The true and false positives and negatives of one class against the rest."""

    tp: np.ndarray
    fn: np.ndarray
    fp: np.ndarray
    tn: np.ndarray


def confusion_matrix(cases: Cases) -> np.ndarray:
    """Return the weight of the rows by their actual class (down) and their prediction (across)."""
    n_classes = cases.target.n_classes
    cell = cases.target.values * n_classes + cases.pred
    return np.bincount(cell, cases.weights, n_classes**2).reshape(n_classes, n_classes)


def _cells(cases: Cases, unit: np.ndarray, draws: Draws) -> Cells:
    """Return the total weight in each cell, as an array of classes by draws."""
    actual, n_classes = cases.target.values, cases.target.n_classes
    right = cases.pred == actual
    tp = draws.total_by(unit, actual, n_classes, cases.weights * right)
    fn = draws.total_by(unit, actual, n_classes, cases.weights * ~right)
    fp = draws.total_by(unit, cases.pred, n_classes, cases.weights * ~right)
    total = (tp + fn).sum(axis=0)
    tn = total - tp - fn - fp
    return Cells(tp, fn, fp, np.where(tn > 1e-12 * total, tn, 0))


@dataclass(frozen=True)
class ClassRate(Measure):
    """A ratio of cells for the positive class, or its mean over the classes if there is none."""

    name: str
    rate: Callable[[Cells], tuple[np.ndarray, np.ndarray]]
    """Gives the numerator and the denominator."""
    why_empty: str
    """Why the denominator can be zero, with ``{}`` for the class."""
    by_class: bool = True
    is_known_for_a_constant: bool = False

    def of_cells(self, cells: Cells) -> np.ndarray:
        """Return the metric of each of these confusion matrices."""
        return ratio(*self.rate(cells))

    def over(self, cases: Cases, unit: np.ndarray, draws: Draws) -> np.ndarray:
        values = self.of_cells(_cells(cases, unit, draws))
        positive = self._positive(cases)
        return mean_of_defined(values) if positive is None else values[positive]

    def fraction(self, cases: Cases) -> tuple[np.ndarray, np.ndarray] | None:
        positive = self._positive(cases)
        if positive is None:
            return None
        actual = cases.target.values == positive
        predicted = cases.pred == positive
        cells = Cells(
            tp=(actual & predicted).astype(float),
            fn=(actual & ~predicted).astype(float),
            fp=(~actual & predicted).astype(float),
            tn=(~actual & ~predicted).astype(float),
        )
        return self.rate(cells)

    def trials(self, cases: Cases) -> float:
        fraction = self.fraction(cases)
        if fraction is not None:
            _, denominator = fraction
            return effective_size(cases.weights[denominator > 0])
        sums = self._weight_in_denominator(cases)
        sums_of_squares = self._weight_in_denominator(replace(cases, weights=cases.weights**2))
        return averaged_trials(effective_sizes(sums, sums_of_squares))

    def why_undefined(self, cases: Cases) -> str:
        return self.why_empty.format(quote(cases.target.class_names[self._positive(cases) or 0]))

    def remark(self, cases: Cases) -> str:
        if self._positive(cases) is not None:
            return ""
        empty = np.array(cases.target.class_names)[self._weight_in_denominator(cases) == 0]
        if not len(empty):
            return ""
        used = f"{cases.target.n_classes - len(empty)} of {cases.target.n_classes}"
        return f"the mean over {used} classes: {self.why_empty.format(quoted(empty, 'or', 4))}"

    def _positive(self, cases: Cases) -> int | None:
        return cases.target.positive if self.by_class else None

    def _weight_in_denominator(self, cases: Cases) -> np.ndarray:
        """Return for each class the weight of the rows that are in its denominator."""
        cells = _cells(cases, np.zeros(len(cases), dtype=np.intp), ONCE)
        _, factor_of_cell = self.rate(Cells(*np.eye(4)))
        return np.array(cells)[factor_of_cell > 0].sum(axis=0)[:, 0]


class FScore(ClassRate):
    """F1, which counts each hit twice, and so does not vary as a proportion of its rows does."""

    def trials(self, cases: Cases) -> float:
        """Return the size of a proportion that varies as much.

        F is 2J / (1 + J), where J is the share of hits among the m rows that are or are predicted
        positive. By the delta method its variance is F(1 - F) (2 - F)² / 2m.
        """
        n_rows = super().trials(cases)
        if self._positive(cases) is None or n_rows == 0:
            return n_rows
        return 2 * n_rows / (2 - self.value(cases)) ** 2


@dataclass(frozen=True)
class Agreement(Measure):
    """Agreement beyond chance: Cohen's (1960) kappa, or Gorodkin's (2004) form of the MCC."""

    name: str
    denominator: Callable[[np.ndarray, np.ndarray], np.ndarray]
    """Takes the actual and the predicted shares of the classes, each as classes by draws."""
    is_within_periods: bool = True
    is_known_for_a_constant: bool = True

    def bounds(self, target: Target) -> tuple[float, float]:
        return -1.0, 1.0

    def over(self, cases: Cases, unit: np.ndarray, draws: Draws) -> np.ndarray:
        # Chance is taken within periods, where following the seasons is no agreement.
        beyond_chance, most = np.zeros((2, len(draws)))
        for rows in cases.by_period():
            tp, fn, fp, _ = _cells(cases.take(rows), unit[rows], draws)
            total = (tp + fn).sum(axis=0)
            actual, predicted = np.nan_to_num([ratio(tp + fn, total), ratio(tp + fp, total)])
            beyond_chance += tp.sum(axis=0) - total * (actual * predicted).sum(axis=0)
            most += total * self.denominator(actual, predicted)
        return ratio(beyond_chance, most)

    def least(self, actual: np.ndarray, predicted: np.ndarray) -> float:
        """Return the lowest value that these shares of the classes allow."""
        fewest_right = max(0.0, (actual + predicted).max() - 1)
        denominator = self.denominator(actual, predicted)
        return float((fewest_right - actual @ predicted) / denominator) if denominator else -1.0

    def trials(self, cases: Cases) -> float:
        return averaged_trials(class_sizes(cases))

    def why_undefined(self, cases: Cases) -> str:
        if np.ptp(cases.target.values) == 0:
            return "all rows are of one class"
        return "the model predicts one class for all rows"


def _chance_of_differing(shares: np.ndarray, other_shares: np.ndarray) -> np.ndarray:
    """Return the chance that two independent labels differ, or 0 if that is only rounding error."""
    chance = 1 - (shares * other_shares).sum(axis=0)
    return np.where(chance > 1e-13, chance, 0)


def _mcc_denominator(actual: np.ndarray, predicted: np.ndarray) -> np.ndarray:
    of_actual = _chance_of_differing(actual, actual)
    of_predicted = _chance_of_differing(predicted, predicted)
    return np.sqrt(of_actual * of_predicted)


SENSITIVITY = ClassRate(
    "sensitivity", lambda c: (c.tp, c.tp + c.fn), "no row is {}", is_known_for_a_constant=True
)
BALANCED_ACCURACY = replace(SENSITIVITY, name="balanced_accuracy", by_class=False)
SPECIFICITY = ClassRate(
    "specificity", lambda c: (c.tn, c.tn + c.fp), "every row is {}", is_known_for_a_constant=True
)
PRECISION = ClassRate("precision", lambda c: (c.tp, c.tp + c.fp), "no row is predicted {}")
NPV = ClassRate("npv", lambda c: (c.tn, c.tn + c.fn), "every row is predicted {}")
F1 = FScore("f1", lambda c: (2 * c.tp, 2 * c.tp + c.fn + c.fp), "no row is or is predicted {}")
MCC = Agreement("mcc", _mcc_denominator)
KAPPA = Agreement("kappa", _chance_of_differing)


def positive_scores(cases: Cases) -> np.ndarray:
    """Return each row's probability or score for the positive class."""
    assert cases.predicted.ranking is not None
    return cases.predicted.ranking[:, cases.target.positive]


def cells_at(cases: Cases, thresholds: np.ndarray) -> Cells:
    """Return the confusion matrix at each threshold. A score at or above it predicts positive."""
    scores = positive_scores(cases)
    order = np.argsort(scores)
    is_positive = cases.target.values[order] == cases.target.positive
    weights = cases.weights[order]
    running_positive = np.append(0, np.cumsum(weights * is_positive))
    running_negative = np.append(0, np.cumsum(weights * ~is_positive))
    n_below = np.searchsorted(scores[order], thresholds)
    fn, tn = running_positive[n_below], running_negative[n_below]
    return Cells(tp=running_positive[-1] - fn, fn=fn, fp=running_negative[-1] - tn, tn=tn)


def all_thresholds(cases: Cases) -> np.ndarray:
    """Return the thresholds midway between the scores, ascending, and one at each end.

    The first predicts that every row is positive, and the last that none is.
    """
    scores = np.unique(positive_scores(cases))
    middle = scores[:-1] / 2 + scores[1:] / 2
    between = np.where(middle > scores[:-1], middle, scores[1:])
    return np.concatenate([scores[:1], between, [np.nextafter(scores[-1], np.inf)]])


def of_cells(measure: Measure, target: Target, cells: Cells) -> np.ndarray:
    """Return a built-in metric of labels for each of these confusion matrices.

    Each matrix is scored as a draw of four cases, one for each cell, counted by the cell's weight.
    """
    assert target.positive is not None
    yes, no = target.positive, 1 - target.positive
    actual = Target(np.array([yes, yes, no, no]), target.classes, yes, target.costs)
    predicted = Predicted(np.array([yes, no, yes, no]))
    cases = Cases(actual, predicted, np.ones(4))
    return measure.over(cases, np.arange(4), Draws(np.array(cells)))


def labels_at(predicted: Predicted, positive: int, threshold: float) -> np.ndarray:
    """Return the class that each row is predicted to be at this threshold."""
    assert predicted.ranking is not None
    return np.where(predicted.ranking[:, positive] >= threshold, positive, 1 - positive)


def best_threshold(measure: Measure, cases: Cases) -> float:
    """Return the threshold with the best score; of several equally good, the middle one."""
    thresholds = all_thresholds(cases)
    if measure.max_draws is None:
        values = of_cells(measure, cases.target, cells_at(cases, thresholds))
    else:  # a user's function must be called for each threshold, so fewer are tried
        thresholds = np.unique(np.quantile(thresholds, np.linspace(0, 1, 101), method="nearest"))
        values = np.array([_value_at(measure, cases, threshold) for threshold in thresholds])
    goodness = np.nan_to_num(measure.sign * values, nan=-np.inf)
    best = np.flatnonzero(goodness >= goodness.max() - 1e-12)
    return float(thresholds[best[len(best) // 2]])


def _value_at(measure: Measure, cases: Cases, threshold: float) -> float:
    assert cases.target.positive is not None
    labels = labels_at(cases.predicted, cases.target.positive, threshold)
    return measure.value(Cases(cases.target, Predicted(labels), cases.weights))
