"""The tasks and the metrics by name, and which of them a column asks for."""

from typing import Any, Literal

import pandas as pd
from sklearn.base import is_classifier

from heldout.errors import InputError, check_choice, quote, quoted, unknown
from heldout.tasks.classes import Classes, are_round_amounts
from heldout.tasks.metrics import means
from heldout.tasks.metrics.custom import (
    BUILT_IN_OF_NAME,
    Metric,
    ScorerMeasure,
    ScorerMetric,
    UserMeasure,
    is_scorer,
    metric_of_scorer,
)
from heldout.tasks.metrics.measure import Measure
from heldout.tasks.numbers import Numbers
from heldout.tasks.target import Costs, Target, is_quantity
from heldout.tasks.task import Task

TASKS: dict[str, type[Task]] = {task.name: task for task in (Classes, Numbers)}


def task_of(target: Target) -> Task:
    usual = Numbers if target.classes is None else Classes
    return TASKS[target.declared_task or usual.name].of(target)


def kind_of_target(task: str) -> Literal["number", "category"] | None:
    """Return how the cells of a declared task are read, or None for ``"auto"``."""
    check_choice("task", task, ("auto", *TASKS))
    return None if task == "auto" else TASKS[task].column_kind


def task_for_estimator(estimator: Any) -> type[Task]:
    """Return the plain task that a scikit-learn estimator is for."""
    return Classes if is_classifier(estimator) else Numbers


def read_target(
    column: pd.Series,
    *,
    task: str = "auto",
    pos_label: Any = None,
    costs: Costs | None = None,
    classes: Any = None,
    may_be_amounts: bool = False,
) -> Target:
    """Decide the task, and encode a column that has no missing cells.

    ``classes`` fixes the classes and their order, and may hold some that no row has. With
    ``may_be_amounts``, a few round numbers are a quantity unless an option speaks of classes.
    """
    declared = kind_of_target(task) and TASKS[task]
    column = column.infer_objects().rename("y" if column.name is None else str(column.name))
    if column.dtype.kind in "mM":
        raise InputError(
            f"The target {quote(column.name)} holds dates or durations. Turn it into a number, "
            "such as days."
        )
    if declared is None and classes is None:
        may_be_amounts = may_be_amounts and pos_label is None and costs is None
        if is_quantity(column) or (may_be_amounts and are_round_amounts(column)):
            declared = Numbers
    return (declared or Classes).read(column, pos_label, costs, classes)


def built_in_metrics() -> dict[str, Measure]:
    return {measure.name: measure for task in TASKS.values() for measure in task.metrics}


def applicable(target: Target) -> list[Measure]:
    """Return the built-in metrics that can score this target."""
    return list(filter(target.task.can_score, target.task.metrics))


def find_measure(metric: str | Metric, target: Target, *, leave_one_out: bool = False) -> Measure:
    """Return what a ``metric`` argument stands for, or raise ``InputError`` if it does not fit."""
    task = target.task
    measure = (
        task.default_metric(leave_one_out=leave_one_out) if metric == "auto" else _named(metric)
    )
    if task.can_score(measure):
        return measure
    if measure is means.COST and measure in task.metrics:
        raise InputError(
            'The metric "cost" needs costs. Pass --cost ACTUAL PREDICTED VALUE (costs=).'
        )
    others = quoted((other.name for other in applicable(target)), "or", limit=20)
    raise InputError(
        f"The metric {quote(measure.name)} does not apply to {task.name}, which is the task for "
        f"{quote(target.name)}. Choose {others}, or set --task (task=)."
    )


def can_be_stored(metric: Any) -> bool:
    """Whether a metric can be found again by its name, as a user's own cannot."""
    return metric in built_in_metrics() or is_scorer(metric)


def prunes_by_probabilities(metric: str | Metric, target: Target) -> bool:
    """Whether a tree has probabilities, and the metric counts more than errors or their costs."""
    counts_errors = find_measure(metric, target) in (means.ACCURACY, means.ERROR, means.COST)
    return "proba" in target.task.predicts and not counts_errors


def _named(metric: Any) -> Measure:
    known = built_in_metrics()
    if isinstance(metric, str) and (name := BUILT_IN_OF_NAME.get(metric, metric)) in known:
        return known[name]
    if is_scorer(metric):
        metric = metric_of_scorer(metric, list(known))
    if isinstance(metric, str):
        raise unknown("metric", metric, known)
    if not isinstance(metric, Metric):
        raise InputError(
            f"metric must be a name, a heldout.Metric or what make_scorer returns, not {metric!r}."
        )
    if metric.name in known:
        raise InputError(f"{quote(metric.name)} is a built-in metric. Give yours another name.")
    return ScorerMeasure(metric) if isinstance(metric, ScorerMetric) else UserMeasure(metric)
