"""scikit-learn's scorers, and its names for metrics."""

import inspect
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from sklearn.metrics import get_scorer, get_scorer_names

from heldout.dataset.target import Target
from heldout.metrics.custom import Metric, UserMeasure
from heldout.metrics.measure import Cases
from heldout.predictions import Needs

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
