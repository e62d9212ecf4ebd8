"""What every metric is given, and what every metric can answer."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from heldout.dataset.target import Target
from heldout.predictions import Needs, Predicted


@dataclass(frozen=True, eq=False)
class Cases:
    """Predictions beside the truth."""

    target: Target
    predicted: Predicted
    weights: np.ndarray
    fold: np.ndarray | None = None
    """Where given, only scores of one fold are comparable, since one model made them."""

    def __len__(self) -> int:
        return len(self.target)

    @property
    def pred(self) -> np.ndarray:
        assert self.predicted.pred is not None
        return self.predicted.pred

    def take(self, rows: np.ndarray | slice) -> "Cases":
        target = replace(self.target, values=self.target.values[rows])
        fold = None if self.fold is None else self.fold[rows]
        return Cases(target, self.predicted.take(rows), self.weights[rows], fold)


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
        """The sum of each amount in each draw: amounts by draws."""
        by_unit = [np.bincount(unit, amount, len(self.counts)) for amount in amounts]
        return np.array(by_unit) @ self._floats

    def total_by(
        self, unit: np.ndarray, key: np.ndarray, keys: int, amount: np.ndarray
    ) -> np.ndarray:
        """The sum of the amount for each key in each draw: keys by draws."""
        units = len(self.counts)
        by_unit = np.bincount(key * units + unit, amount, keys * units)
        return by_unit.reshape(keys, units) @ self._floats


ONCE = Draws(np.ones((1, 1), dtype=np.uint8))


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
    max_draws: int | None = None

    @abstractmethod
    def applies(self, target: Target) -> bool: ...

    @abstractmethod
    def over(self, cases: Cases, unit: np.ndarray, draws: Draws) -> np.ndarray:
        """The value in each draw, where ``unit`` is the unit of each case."""

    @abstractmethod
    def why_undefined(self, cases: Cases) -> str: ...

    def bounds(self, target: Target) -> tuple[float, float]:
        return 0.0, 1.0

    def fraction(self, cases: Cases) -> tuple[np.ndarray, np.ndarray] | None:
        """Each case's numerator and denominator, where the metric is a ratio of weighted sums."""
        return None

    def trials(self, cases: Cases) -> float | None:
        """How many yes-or-no trials it rests on, where it behaves like a proportion."""
        return None

    def remark(self, cases: Cases) -> str:
        """What a reader must know about a value that is defined."""
        return ""

    def value(self, cases: Cases) -> float:
        return float(self.over(cases, np.zeros(len(cases), dtype=np.intp), ONCE)[0])

    def shown(self, value: float) -> float:
        return float(np.sqrt(value)) if self.root else float(value)

    @property
    def sign(self) -> int:
        return 1 if self.greater_is_better else -1


def ratio(numerator: np.ndarray, denominator: np.ndarray) -> np.ndarray:
    """NaN where the denominator is zero."""
    out = np.full(np.broadcast(numerator, denominator).shape, np.nan)
    return np.divide(numerator, denominator, out=out, where=denominator > 0)


def mean_of_defined(values: np.ndarray) -> np.ndarray:
    """The mean down the first axis, of the values that are not NaN."""
    defined = ~np.isnan(values)
    return ratio(np.where(defined, values, 0).sum(axis=0), defined.sum(axis=0))


def effective_size(weights: np.ndarray) -> float:
    """Kish's (1965) effective sample size, which for equal weights is their number."""
    return float(weights.sum() ** 2 / (weights**2).sum()) if weights.any() else 0.0


def averaged_trials(sizes: list[float]) -> float:
    """The trials of one proportion as variable as the mean of proportions of these sizes."""
    present = np.array([size for size in sizes if size > 0])
    return float(len(present) ** 2 / (1 / present).sum()) if len(present) else 0.0


def class_sizes(cases: Cases) -> list[float]:
    values, classes = cases.target.values, cases.target.n_classes
    sums, squares = (np.bincount(values, cases.weights**power, classes) for power in (1, 2))
    return np.nan_to_num(ratio(sums**2, squares)).tolist()
