"""A user's own metric."""

import inspect
import warnings
from collections.abc import Callable
from dataclasses import KW_ONLY, dataclass
from typing import Any

import numpy as np

from heldout.dataset.target import Target
from heldout.errors import InputError, check_choice, describe
from heldout.metrics.measure import Cases, Draws, Measure
from heldout.predictions import Needs


@dataclass(frozen=True)
class Metric:
    """A metric of your own, to rank, tune and report by.

    Parameters
    ----------
    name : str
    function : callable
        ``function(y_true, prediction, sample_weight)`` returns a number. ``sample_weight`` is all
        ones where no weights are declared. If it raises or returns NaN, the score is undefined.
    needs : {"pred", "proba", "score"}
        What ``prediction`` is: labels or numbers; probabilities; or probabilities where the model
        has them and its decision scores otherwise. With two classes, probabilities and scores are
        those of the positive class; with more, there is a column for each class.
    greater_is_better : bool
    bounds : (float, float)
        The range of the metric, which its interval then stays within.

    Examples
    --------
    >>> import numpy as np
    >>> def within_one(y_true, prediction, sample_weight):
    ...     return np.average(np.abs(y_true - prediction) <= 1, weights=sample_weight)
    >>> metric = Metric("within_one", within_one, greater_is_better=True, bounds=(0, 1))
    """

    name: str
    function: Callable[..., float]
    _: KW_ONLY
    greater_is_better: bool
    needs: Needs = "pred"
    bounds: tuple[float, float] = (-np.inf, np.inf)

    def __post_init__(self) -> None:
        check_choice("needs", self.needs, ("pred", "proba", "score"))
        if not callable(self.function):
            raise InputError(f"function must be callable, not {self.function!r}.")
        if len(self.bounds) != 2 or None in self.bounds or not self.bounds[0] < self.bounds[1]:
            raise InputError(
                f"bounds must be (lowest, highest), with inf for an open end, not {self.bounds!r}."
            )


class UserMeasure(Measure):
    """A user's ``Metric``, with the interface of the built-in ones."""

    max_draws = 200

    def __init__(self, metric: Metric) -> None:
        self.metric = metric
        self.name = metric.name
        self.needs = metric.needs
        self.greater_is_better = metric.greater_is_better
        self._by_keyword = "sample_weight" in inspect.signature(metric.function).parameters

    def applies(self, target: Target) -> bool:
        return self.needs == "pred" or target.classes is not None

    def bounds(self, target: Target) -> tuple[float, float]:
        return self.metric.bounds

    def over(self, cases: Cases, unit: np.ndarray, draws: Draws) -> np.ndarray:
        # Rows are really repeated, so that a function which ignores weights still sees the draw.
        rows = np.arange(len(cases))
        values = []
        for counts in draws.counts.T:
            value, _ = self._call(cases.take(np.repeat(rows, counts[unit])))
            values.append(value)
        return np.array(values)

    def why_undefined(self, cases: Cases) -> str:
        _, reason = self._call(cases)
        return reason or "the function has no value on the rows of any repeat"

    def _call(self, cases: Cases) -> tuple[float, str]:
        """Return the function's value, or else NaN and the reason."""
        try:
            with warnings.catch_warnings(action="ignore"):
                value = float(self._value(cases))
        except Exception as error:  # the user's code may raise anything, and the report says what
            return np.nan, f"the function raised {describe(error)}"
        if not np.isfinite(value):
            return np.nan, f"the function returned {value}"
        low, high = self.metric.bounds
        if not low - 1e-9 <= value <= high + 1e-9:
            return np.nan, f"the function returned {value}, outside its bounds ({low}, {high})"
        return value, ""

    def _value(self, cases: Cases) -> float:
        arguments = cases.target.labels, self._prediction(cases)
        if self._by_keyword:
            return self.metric.function(*arguments, sample_weight=cases.weights)
        return self.metric.function(*arguments, cases.weights)

    def _prediction(self, cases: Cases) -> Any:
        if self.needs == "pred":
            return cases.target.decode(cases.pred)
        columns = cases.predicted.ranking
        assert columns is not None
        return columns if cases.target.positive is None else columns[:, cases.target.positive]
