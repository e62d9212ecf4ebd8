"""Metrics of the confusion matrix."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from heldout.dataset.target import Target
from heldout.errors import quote, quoted
from heldout.metrics.measure import (
    ONCE,
    Cases,
    Draws,
    Measure,
    averaged_trials,
    class_sizes,
    effective_size,
    mean_of_defined,
    ratio,
)


class Cells(NamedTuple):
    """One class against the rest: weights of rows, or totals of them."""

    tp: np.ndarray
    fn: np.ndarray
    fp: np.ndarray
    tn: np.ndarray


def confusion_matrix(cases: Cases) -> np.ndarray:
    """Actual classes down, predicted classes across."""
    k = cases.target.n_classes
    return np.bincount(cases.target.values * k + cases.pred, cases.weights, k * k).reshape(k, k)


def _cells(cases: Cases, unit: np.ndarray, draws: Draws) -> Cells:
    """Each cell as classes by draws."""
    actual, k, w = cases.target.values, cases.target.n_classes, cases.weights
    right = cases.pred == actual
    tp = draws.total_by(unit, actual, k, w * right)
    fn = draws.total_by(unit, actual, k, w * ~right)
    fp = draws.total_by(unit, cases.pred, k, w * ~right)
    total = (tp + fn).sum(axis=0)
    tn = total - tp - fn - fp
    return Cells(tp, fn, fp, np.where(tn > 1e-12 * total, tn, 0))


@dataclass(frozen=True)
class ClassRate(Measure):
    """A ratio of cells for the positive class, or its mean over the classes if there is none."""

    name: str
    rate: Callable[[Cells], tuple[np.ndarray, np.ndarray]]
    empty: str
    """Why the denominator is zero, with a place for the class."""
    by_class: bool = True

    def applies(self, target: Target) -> bool:
        return target.classes is not None

    def of_cells(self, cells: Cells) -> np.ndarray:
        return ratio(*self.rate(cells))

    def over(self, cases: Cases, unit: np.ndarray, draws: Draws) -> np.ndarray:
        values = self.of_cells(_cells(cases, unit, draws))
        positive = self._positive(cases)
        return mean_of_defined(values) if positive is None else values[positive]

    def fraction(self, cases: Cases) -> tuple[np.ndarray, np.ndarray] | None:
        positive = self._positive(cases)
        if positive is None:
            return None
        actual, called = cases.target.values == positive, cases.pred == positive
        cells = (actual & called, actual & ~called, ~actual & called, ~actual & ~called)
        return self.rate(Cells(*(cell.astype(float) for cell in cells)))

    def trials(self, cases: Cases) -> float:
        fraction = self.fraction(cases)
        if fraction is not None:
            return effective_size(cases.weights[fraction[1] > 0])
        sums, squares = (self._counted(replace(cases, weights=cases.weights**p)) for p in (1, 2))
        return averaged_trials(np.nan_to_num(ratio(sums**2, squares)).tolist())

    def why_undefined(self, cases: Cases) -> str:
        return self.empty.format(quote(cases.target.class_names[self._positive(cases) or 0]))

    def remark(self, cases: Cases) -> str:
        if self._positive(cases) is not None:
            return ""
        empty = np.array(cases.target.class_names)[self._counted(cases) == 0]
        if not len(empty):
            return ""
        used = f"{cases.target.n_classes - len(empty)} of {cases.target.n_classes}"
        return f"the mean over {used} classes: {self.empty.format(quoted(empty, 'or', 4))}"

    def _positive(self, cases: Cases) -> int | None:
        return cases.target.positive if self.by_class else None

    def _counted(self, cases: Cases) -> np.ndarray:
        """For each class, the weight of the rows that are in its denominator."""
        cells = _cells(cases, np.zeros(len(cases), dtype=np.intp), ONCE)
        used = self.rate(Cells(*np.eye(4)))[1] > 0
        return np.array(cells)[used].sum(axis=0)[:, 0]


@dataclass(frozen=True)
class Agreement(Measure):
    """Agreement beyond chance: Cohen's (1960) kappa, or Gorodkin's (2004) form of the MCC."""

    name: str

    def applies(self, target: Target) -> bool:
        return target.classes is not None

    def bounds(self, target: Target) -> tuple[float, float]:
        return -1.0, 1.0

    def over(self, cases: Cases, unit: np.ndarray, draws: Draws) -> np.ndarray:
        tp, fn, fp, _ = _cells(cases, unit, draws)
        total = (tp + fn).sum(axis=0)
        actual, called = ratio(tp + fn, total), ratio(tp + fp, total)
        chance = (actual * called).sum(axis=0)
        if self.name == "kappa":
            room = _unless_rounding(1 - chance)
        else:
            spreads = [_unless_rounding(1 - (s**2).sum(axis=0)) for s in (actual, called)]
            room = np.sqrt(spreads[0] * spreads[1])
        return ratio(ratio(tp.sum(axis=0), total) - chance, room)

    def trials(self, cases: Cases) -> float:
        return averaged_trials(class_sizes(cases))

    def why_undefined(self, cases: Cases) -> str:
        if np.ptp(cases.target.values) == 0:
            return "all rows are of one class"
        return "the model predicts one class for all rows"


def _unless_rounding(values: np.ndarray) -> np.ndarray:
    return np.where(values > 1e-13, values, 0)


SENSITIVITY = ClassRate("sensitivity", lambda c: (c.tp, c.tp + c.fn), "no row is {}")
BALANCED_ACCURACY = replace(SENSITIVITY, name="balanced_accuracy", by_class=False)
SPECIFICITY = ClassRate("specificity", lambda c: (c.tn, c.tn + c.fp), "every row is {}")
PRECISION = ClassRate("precision", lambda c: (c.tp, c.tp + c.fp), "no row is predicted {}")
NPV = ClassRate("npv", lambda c: (c.tn, c.tn + c.fn), "every row is predicted {}")
F1 = ClassRate("f1", lambda c: (2 * c.tp, 2 * c.tp + c.fn + c.fp), "no row is or is predicted {}")
MCC = Agreement("mcc")
KAPPA = Agreement("kappa")
