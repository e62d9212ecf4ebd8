"""The tasks and the metrics by name, and which of them a column asks for."""

from collections.abc import Mapping
from typing import Any, Literal

import pandas as pd
from sklearn.base import is_classifier

from heldout.errors import InputError, check_choice, quote, quoted, unknown
from heldout.tasks.classes import Classes, are_round_amounts
from heldout.tasks.counts import Counts
from heldout.tasks.forecast import Forecast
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
from heldout.tasks.ordered import Ordered
from heldout.tasks.survival import Survival
from heldout.tasks.target import Declared, Target, is_quantity
from heldout.tasks.task import Task

TASKS: dict[str, type[Task]] = {
    task.name: task for task in (Classes, Numbers, Survival, Counts, Ordered, Forecast)
}


TASK_OF_OPTION = {
    "event": Survival.name,
    "horizon": Survival.name,
    "exposure": Counts.name,
    "order": Ordered.name,
}
NOTHING = Declared()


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
    declared: Declared = NOTHING,
    *,
    task: str = "auto",
    may_be_amounts: bool = False,
) -> Target:
    """Decide the task, and encode a column that has no missing cells.

    With ``may_be_amounts``, a few round numbers are a quantity unless an option speaks of classes.
    """
    kind = kind_of_target(task) and TASKS[task]
    column = column.infer_objects().rename("y" if column.name is None else str(column.name))
    if column.dtype.kind in "mM":
        raise InputError(
            f"The target {quote(column.name)} holds dates or durations. Turn it into a number, "
            "such as days."
        )
    if kind is None and declared.classes is None:
        may_be_amounts = may_be_amounts and declared.pos_label is None and declared.costs is None
        if is_quantity(column) or (may_be_amounts and are_round_amounts(column)):
            kind = Numbers
    return (kind or Classes).read(column, declared)


def built_in_metrics() -> dict[str, Measure]:
    """Return them by name. Where several tasks have one of a name, it is the first's."""
    return {each.name: each for task in reversed(TASKS.values()) for each in task.metrics}


def find_measure(metric: str | Metric, target: Target, *, leave_one_out: bool = False) -> Measure:
    """Return what a ``metric`` argument stands for, or raise ``InputError`` if it does not fit."""
    task = target.task
    if metric == "auto" and target.top is not None:
        return task.metrics_at_top[0 if task.hits_are_rows else 1]
    if metric == "auto":
        return task.default_metric(leave_one_out=leave_one_out)
    measure = _named(metric, task)
    if task.can_score(measure):
        return measure
    if measure in task.metrics_at_top:
        raise InputError(f"The metric {quote(measure.name)} needs a budget: --top (top=).")
    if measure in task.metrics:
        raise InputError(f"The metric {quote(measure.name)} {task.why_not(measure)}.")
    others = quoted((other.name for other in task.listed_metrics), "or", limit=20)
    raise InputError(
        f"The metric {quote(measure.name)} does not apply to {task.name}, which is the task for "
        f"{quote(target.name)}. Choose {others}, or set --task (task=)."
    )


def loss_for(metric: str | Metric, target: Target) -> str | None:
    """Return the ``loss`` setting that suits a metric, or None if the task's own loss does."""
    losses = target.task.losses
    return losses.get(find_measure(metric, target)) if losses else None


def prunes_by_probabilities(metric: str | Metric, target: Target) -> bool:
    """Whether a tree has probabilities, and the metric counts more than errors or their costs."""
    counts_errors = find_measure(metric, target) in (means.ACCURACY, means.ERROR, means.COST)
    return "proba" in target.task.predicts and not counts_errors


def _named(metric: Any, task: Task) -> Measure:
    own = {each.name: each for each in (*task.metrics, *task.metrics_at_top)}
    known = built_in_metrics() | own
    if isinstance(metric, str) and (name := BUILT_IN_OF_NAME.get(metric, metric)) in known:
        return known[name]
    # People define the errors of amounts in several ways, so their own may have those names.
    taken = [name for name, each in own.items() if each not in means.OF_AMOUNTS]
    if is_scorer(metric):
        metric = metric_of_scorer(metric, taken)
    if isinstance(metric, str):
        raise unknown("metric", metric, known)
    if not isinstance(metric, Metric):
        raise InputError(
            f"metric must be a name, a heldout.Metric or what make_scorer returns, not {metric!r}."
        )
    if metric.name in taken:
        raise InputError(f"{quote(metric.name)} is a built-in metric. Give yours another name.")
    return ScorerMeasure(metric) if isinstance(metric, ScorerMetric) else UserMeasure(metric)


def implied_task(task: str, given: Mapping[str, Any]) -> str:
    """Return the task that ``event``, ``horizon``, ``exposure`` or ``order`` asks for, if any."""
    check_choice("task", task, ("auto", *TASKS))
    cause = f"the task is {task}"
    for option, own in TASK_OF_OPTION.items():
        if given.get(option) is None:
            continue
        if task not in ("auto", own):
            raise InputError(f"--{option} ({option}=) is for the task {own}, but {cause}.")
        task, cause = own, f"--{option} is for {own}"
    return task
