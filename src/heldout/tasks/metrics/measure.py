"""What every metric is given, and what every metric can answer."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from heldout.tasks.target import Needs, Predicted, Target

if TYPE_CHECKING:
    from heldout.tasks.task import Task


@dataclass(frozen=True, eq=False)
class Cases:
    """The rows that a metric scores: their targets, predictions and weights."""

    target: Target
    predicted: Predicted
    weights: np.ndarray
    fold: np.ndarray | None = None
    """The fold of each case, if ROC AUC is to pair rows only within the fold of one model."""
    period: np.ndarray | None = None
    """The period of each case, if rows are to be compared only within a period."""

    def __len__(self) -> int:
        return len(self.target)

    @property
    def pred(self) -> np.ndarray:
        """The predictions, in the form of the target's values."""
        assert self.predicted.pred is not None
        return self.target.as_values(self.predicted.pred)

    @cached_property
    def memo(self) -> dict[Any, Any]:
        """Where a metric keeps what it has found out about these cases, such as their order."""
        return {}

    @property
    def task(self) -> "Task":
        return self.target.task

    def take(self, rows: np.ndarray | slice) -> "Cases":
        target = self.target.take(rows)
        fold = None if self.fold is None else self.fold[rows]
        period = None if self.period is None else self.period[rows]
        return Cases(target, self.predicted.take(rows), self.weights[rows], fold, period)

    def by_period(self) -> list[np.ndarray | slice]:
        """Return the positions of each period's cases. Without periods they are all one."""
        if self.period is None:
            return [slice(None)]
        return [np.flatnonzero(self.period == each) for each in np.unique(self.period)]


@dataclass(frozen=True, eq=False)
class Draws:
    """Many resamplings at once: how often each unit (a row, a group, a fold) counts in each."""

    counts: np.ndarray
    """Units by draws, as ``uint8``."""

    def __len__(self) -> int:
        return self.counts.shape[1]

    @cached_property
    def _floats(self) -> np.ndarray:
        return self.counts.astype(float)

    def total(self, unit: np.ndarray, *amounts: np.ndarray) -> np.ndarray:
        """Return the sum of each amount in each draw, as an array of amounts by draws."""
        by_unit = [np.bincount(unit, amount, len(self.counts)) for amount in amounts]
        return np.array(by_unit) @ self._floats

    def total_by(
        self, unit: np.ndarray, key: np.ndarray, n_keys: int, amount: np.ndarray
    ) -> np.ndarray:
        """Return the sum of the amount for each key in each draw, as an array of keys by draws."""
        n_units = len(self.counts)
        by_unit = np.bincount(key * n_units + unit, amount, n_keys * n_units)
        return by_unit.reshape(n_keys, n_units) @ self._floats


ONCE = Draws(np.ones((1, 1), dtype=np.uint8))
"""The one draw in which a single unit, of all the cases, counts once."""


class Measure(ABC):
    """A metric, computed on counts and weights. Where it is undefined, its value is NaN."""

    name: str
    needs: Needs = "pred"
    greater_is_better: bool = True
    root: bool = False
    """Whether users see the square root. Roots are taken last, after all averaging."""
    by_class: bool = False
    """Whether it scores one class against the rest, and is averaged where there are many."""
    ranks: bool = False
    """Whether it compares the scores of different rows, as AUC does."""
    is_within_periods: bool = False
    """Whether it sets rows against each other, and so is taken within any periods."""
    is_known_for_a_constant: bool = False
    """Whether a constant prediction has the same score on any rows, as it has an AUC of 0.5."""
    max_draws: int | None = None
    """A limit on the number of draws, for a metric that must compute each one by itself."""

    @abstractmethod
    def over(self, cases: Cases, unit: np.ndarray, draws: Draws) -> np.ndarray:
        """Return the value in each draw. ``unit`` gives the unit that each case belongs to."""

    @abstractmethod
    def why_undefined(self, cases: Cases) -> str:
        """Return the reason that the value is NaN for these cases."""

    def bounds(self, target: Target) -> tuple[float, float]:
        """Return the lowest and the highest value that the metric can have."""
        return 0.0, 1.0

    def fraction(self, cases: Cases) -> tuple[np.ndarray, np.ndarray] | None:
        """Return each case's numerator and denominator, if the metric is a ratio of their sums."""
        return None

    def trials(self, cases: Cases) -> float | None:
        """Return the number of binomial trials behind the value, if it is like a proportion."""
        return None

    def worst_row(self, target: Target) -> float | None:
        """Return the most that one row can lose, if the metric is a mean of bounded losses."""
        return None

    def remark(self, cases: Cases) -> str:
        """Return what a reader must know about a value that is defined, if anything."""
        return ""

    def value(self, cases: Cases) -> float:
        """Return the value on the cases as they are, before any square root."""
        return float(self.over(cases, np.zeros(len(cases), dtype=np.intp), ONCE)[0])

    def shown(self, value: float) -> float:
        """Return a value on the scale that users see."""
        return float(np.sqrt(value)) if self.root else float(value)

    @property
    def sign(self) -> int:
        """The factor that makes a greater value better."""
        return 1 if self.greater_is_better else -1

    def perfect(self, target: Target) -> float:
        """Return the best value that the metric can have, which may be infinite."""
        return self.bounds(target)[self.greater_is_better]


def ratio(numerator: np.ndarray, denominator: np.ndarray) -> np.ndarray:
    """Divide, with NaN where the denominator is not positive."""
    out = np.full(np.broadcast(numerator, denominator).shape, np.nan)
    return np.divide(numerator, denominator, out=out, where=denominator > 0)


def mean_of_defined(values: np.ndarray) -> np.ndarray:
    """Return the mean along the first axis of the values that are not NaN."""
    defined = ~np.isnan(values)
    return ratio(np.where(defined, values, 0).sum(axis=0), defined.sum(axis=0))


def effective_size(weights: np.ndarray) -> float:
    """Return Kish's (1965) effective sample size, which for equal weights is their number."""
    if not weights.any():
        return 0.0
    return float(weights.sum() ** 2 / (weights**2).sum())


def effective_sizes(sums: np.ndarray, sums_of_squares: np.ndarray) -> list[float]:
    """Return the effective size of each of several sets of rows, from the sums of their weights."""
    return np.nan_to_num(ratio(sums**2, sums_of_squares)).tolist()


def averaged_trials(sizes: list[float]) -> float:
    """Return the size of one proportion that varies as the mean of proportions of these sizes."""
    present = np.array([size for size in sizes if size > 0])
    if not len(present):
        return 0.0
    return float(len(present) ** 2 / (1 / present).sum())


def class_sizes(cases: Cases) -> list[float]:
    """Return the effective size of each class."""
    actual, n_classes = cases.target.values, cases.target.n_classes
    sums = np.bincount(actual, cases.weights, n_classes)
    return effective_sizes(sums, np.bincount(actual, cases.weights**2, n_classes))
