"""A user's own metric, and scikit-learn's scorers."""

import inspect
import warnings
from collections.abc import Callable
from dataclasses import KW_ONLY, dataclass, field
from typing import Any

import numpy as np
from sklearn.metrics import get_scorer, get_scorer_names

from heldout.errors import InputError, check_choice, describe
from heldout.tasks.metrics.measure import Cases, Draws, Measure
from heldout.tasks.target import Needs, Target

BUILT_IN_OF_NAME = {
    "recall": "sensitivity",
    "matthews_corrcoef": "mcc",
    "neg_log_loss": "log_loss",
    "neg_brier_score": "brier",
    "neg_mean_absolute_error": "mae",
    "neg_mean_squared_error": "mse",
    "neg_root_mean_squared_error": "rmse",
    "roc_auc_ovr": "roc_auc",
}
"""The scorers that a built-in metric equals, but for its name and its sign."""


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


@dataclass(frozen=True)
class ScorerMetric(Metric):
    """``function`` is one of scikit-learn's kind, and takes ``keywords``."""

    keywords: dict[str, Any] = field(default_factory=dict, kw_only=True)


class ScorerMeasure(UserMeasure):
    """Gives the function its predictions as a scorer would: with the classes in sorted order."""

    metric: ScorerMetric

    def _value(self, cases: Cases) -> float:
        target, keywords = cases.target, dict(self.metric.keywords)
        parameters = inspect.signature(self.metric.function).parameters
        if "pos_label" in parameters and target.positive is not None:
            keywords.setdefault("pos_label", target.pos_label)
        if np.ptp(cases.weights) > 0:
            keywords["sample_weight"] = cases.weights
        if self.needs == "pred":
            return self.metric.function(target.labels, target.decode(cases.pred), **keywords)
        assert cases.predicted.ranking is not None
        scores = cases.predicted.ranking[:, _columns(target, keywords.get("pos_label"))]
        return self.metric.function(target.labels, scores, **keywords)


def is_scorer(metric: Any) -> bool:
    """Whether it is what ``make_scorer`` returns, or the name of such a thing."""
    return metric in get_scorer_names() if isinstance(metric, str) else hasattr(metric, "_sign")


def metric_of_scorer(scorer: Any, taken: list[str]) -> ScorerMetric:
    """Make a metric, which is not negated, and whose name is none of those that are taken.

    A scorer has no public way to say what it holds. A test holds this to what it gives.
    """
    name = scorer.removeprefix("neg_") if isinstance(scorer, str) else None
    scorer = get_scorer(scorer)
    function, methods = scorer._score_func, np.atleast_1d(scorer._response_method).tolist()
    name = name or getattr(function, "__name__", "score").strip("<>")
    needs: Needs = "pred" if "predict" in methods else "score"
    return ScorerMetric(
        f"{name}_score" if name in taken else name,
        function,
        greater_is_better=scorer._sign > 0,
        needs="proba" if methods == ["predict_proba"] else needs,
        keywords=dict(scorer._kwargs),
    )


def _columns(target: Target, pos_label: Any) -> Any:
    """Return the column of the positive class or else of the last; of many classes, all."""
    assert target.classes is not None
    in_order = np.argsort(target.classes)
    if target.n_classes > 2:
        return in_order
    return in_order[-1] if pos_label is None else target.find(pos_label)
