"""The built-in metrics by name, and what ``metric="auto"`` becomes."""

from typing import Any

from heldout.dataset.target import Target
from heldout.errors import InputError, quote, quoted, unknown
from heldout.metrics import confusion, means, ranking
from heldout.metrics.custom import Metric, UserMeasure
from heldout.metrics.measure import Measure
from heldout.metrics.scorers import (
    BUILT_IN_OF_NAME,
    ScorerMeasure,
    ScorerMetric,
    is_scorer,
    metric_of_scorer,
)

MEASURES: dict[str, Measure] = {
    measure.name: measure
    for measure in (
        means.ACCURACY,
        means.ERROR,
        confusion.BALANCED_ACCURACY,
        confusion.SENSITIVITY,
        confusion.SPECIFICITY,
        confusion.PRECISION,
        confusion.NPV,
        confusion.F1,
        confusion.MCC,
        confusion.KAPPA,
        ranking.ROC_AUC,
        ranking.AVERAGE_PRECISION,
        means.LOG_LOSS,
        means.BRIER,
        means.COST,
        means.RMSE,
        means.MSE,
        means.MAE,
        means.R2(),
    )
}


def applicable(target: Target) -> list[Measure]:
    """Return the built-in metrics that can score this target."""
    return [measure for measure in MEASURES.values() if measure.applies(target)]


def find_measure(metric: str | Metric, target: Target, *, leave_one_out: bool = False) -> Measure:
    """Return what a ``metric`` argument stands for, or raise ``InputError`` if it does not fit."""
    measure = _default(target, leave_one_out) if metric == "auto" else _named(metric)
    if measure.applies(target):
        return measure
    if measure is means.COST and target.classes is not None:
        raise InputError(
            'The metric "cost" needs costs. Pass --cost ACTUAL PREDICTED VALUE (costs=).'
        )
    others = quoted((other.name for other in applicable(target)), "or", limit=20)
    raise InputError(
        f"The metric {quote(measure.name)} does not apply to {target.task}, which is the task for "
        f"{quote(target.name)}. Choose {others}, or set --task (task=)."
    )


def counts_errors(metric: str | Metric, target: Target) -> bool:
    """Whether the metric counts the errors or their costs, so that only the labels matter."""
    return find_measure(metric, target) in (means.ACCURACY, means.ERROR, means.COST)


def _named(metric: Any) -> Measure:
    if isinstance(metric, str) and (name := BUILT_IN_OF_NAME.get(metric, metric)) in MEASURES:
        return MEASURES[name]
    if is_scorer(metric):
        metric = metric_of_scorer(metric, list(MEASURES))
    if isinstance(metric, str):
        raise unknown("metric", metric, MEASURES)
    if not isinstance(metric, Metric):
        raise InputError(
            f"metric must be a name, a heldout.Metric or what make_scorer returns, not {metric!r}."
        )
    if metric.name in MEASURES:
        raise InputError(f"{quote(metric.name)} is a built-in metric. Give yours another name.")
    return ScorerMeasure(metric) if isinstance(metric, ScorerMetric) else UserMeasure(metric)


def _default(target: Target, leave_one_out: bool) -> Measure:
    if target.classes is None:
        return means.RMSE
    if target.costs is not None:
        return means.COST
    if leave_one_out:
        # Leaving a row out lowers the share of its own class, which biases AUC and accuracy.
        return means.BRIER
    return ranking.ROC_AUC if target.n_classes == 2 else means.ACCURACY
