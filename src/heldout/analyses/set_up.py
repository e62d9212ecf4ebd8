"""What ran and on what data, which every summary has; and the phrases that are made of that."""

from collections.abc import Iterator
from dataclasses import replace
from math import isnan
from typing import Annotated, Any, Literal

import numpy as np
from msgspec import Meta, Struct

from heldout.analyses.checks.findings import Finding
from heldout.analyses.page import Section
from heldout.data.reading.reading import Reading
from heldout.data.splits import SplitKind
from heldout.digits import Shown, metric_name, percent, significant
from heldout.drawing import ORANGE, label, legend
from heldout.errors import count, quote, series
from heldout.inference.scores import Unit
from heldout.plain_data import Count, Label, Level, PositiveCount, Setting
from heldout.tasks.catalogue import TASKS
from heldout.tasks.target import OUTLOOK, Target, spelling
from heldout.tasks.task import Task

Verb = Literal["evaluate", "tree", "score", "test", "diagnose", "monitor"]


class RoleColumns(Struct, frozen=True, omit_defaults=True):
    """For each declared role, the name of its column, or True where an array was given."""

    groups: str | bool | None = None
    time: str | bool | None = None
    sample_weight: str | bool | None = None
    frequency: str | bool | None = None
    event: str | bool | None = None
    exposure: str | bool | None = None
    series: str | bool | None = None
    """Several columns are joined by commas."""

    def declared(self) -> dict[str, str | bool]:
        """Return those that say how the rows were sampled, by the keyword that declares each."""
        roles = {"groups": self.groups, "time": self.time, "sample_weight": self.sample_weight}
        return {role: column for role, column in roles.items() if column is not None}


class SplitScheme(Struct, frozen=True):
    kind: SplitKind
    description: str
    count: PositiveCount
    repeats: PositiveCount
    test_share: float
    units: Count
    """How many independent units were held out."""
    unit: Unit

    @property
    def uses_training_scores(self) -> bool:
        """Whether this is a bootstrap whose estimate is not simply the out-of-bag one."""
        return self.kind == "bootstrap" and "out-of-bag" not in self.description


class SetUp(Struct, frozen=True, kw_only=True):
    """What ran, on what data, and what the checks found."""

    format: PositiveCount
    kind: Verb
    id: str
    """Equal for two runs exactly if they give the same result."""
    command: str | None
    """The command line. It is None for a run from Python."""
    reading: Reading | None
    """None for a frame that came from no file, unless it had text with a notation."""
    versions: dict[str, str]
    seed: Count
    task: str
    target: str
    rows: PositiveCount
    features: Count
    classes: list[Label] | None
    pos_label: Label | None
    costs: list[list[float]] | None
    """``costs[actual][predicted]``."""
    horizon: Annotated[float, Meta(gt=0)] | None = None
    """For survival a time, and for series a number of steps."""
    season: PositiveCount | None = None
    """Of series, in periods. It is 1 where they have none."""
    period: str | None = None
    """What one period of the series is called."""
    event_value: str | None = None
    """The cell that stands for the event, where a user had to name it."""
    top: Annotated[float, Meta(gt=0, lt=1)] | None = None
    """The share of the rows that is acted on."""
    top_rows: PositiveCount | None = None
    """Their number, where the budget was given so."""
    roles: RoleColumns
    splits: SplitScheme
    metric: str
    greater_is_better: bool
    metric_is_own: bool = False
    """Whether it is a user's function, which its name does not bring back."""
    level: Level
    assumed: list[str]
    """The options that were left for heldout to decide."""
    notes: list[str]
    muted: list[str]
    findings: list[Finding]

    @property
    def sign(self) -> int:
        """The factor that makes a greater score better."""
        return 1 if self.greater_is_better else -1

    @property
    def errors(self) -> list[Finding]:
        return [finding for finding in self.findings if finding.severity == "error"]

    def empty_target(self) -> Target:
        """Return a target with the run's classes, costs and horizon, and no rows."""
        target = TASKS[self.task].without_rows(
            self.target, self.classes, self.pos_label, self.costs
        )
        exposure = None if self.roles.exposure is None else np.empty(0)
        if self.season is not None:
            return replace(target, outlook=np.empty(0, OUTLOOK))
        return replace(
            target,
            exposure=exposure,
            horizon=self.horizon,
            event_value=self.event_value,
            top=self.top,
        )

    @property
    def bound_task(self) -> Task:
        """The task that ``task`` names, bound to that target."""
        return self.empty_target().task


def set_up(summary: SetUp) -> Section:
    return Section("Set-up", facts=list(_facts(summary)))


def _facts(summary: SetUp) -> Iterator[tuple[str, str]]:
    def marked(option: str, text: str) -> str:
        return f"{text} (assumed)" if option in summary.assumed else text

    size = count(summary.rows, "row")
    if summary.features:
        size += f", {count(summary.features, 'feature')}"
    yield "Data", f"{size}, target {quote(summary.target)}"
    yield "Task", marked("task", summary.bound_task.description)
    if summary.pos_label is not None:
        yield "Positive class", marked("pos_label", quote(spelling(summary.pos_label)))
    if summary.roles.event is not None:
        value = "" if summary.event_value is None else f" is {quote(summary.event_value)}"
        yield "Event", _column_text(summary.roles.event) + value
    if summary.roles.series is not None:
        yield "Series", _column_text(summary.roles.series)
    if summary.horizon is not None and summary.period is not None:
        yield "Horizon", marked("horizon", count(int(summary.horizon), summary.period))
        season = "none" if summary.season == 1 else count(summary.season or 1, summary.period)
        yield "Season", marked("season", season)
    elif summary.horizon is not None:
        yield "Horizon", marked("horizon", significant(summary.horizon))
    if summary.roles.exposure is not None:
        yield "Exposure", _column_text(summary.roles.exposure)
    yield "Metric", marked("metric", f"{summary.metric}, {better_direction(summary)}")
    if summary.top is not None:
        yield "Budget", budget_text(summary)
    if summary.costs is not None:
        yield "Costs", costs_text(summary)
    roles = summary.roles
    if roles.groups is not None:
        tested = "" if summary.kind == "monitor" else " tested"
        yield "Groups", f"{_column_text(roles.groups)}, {summary.splits.units:,}{tested}"
    if roles.time is not None:
        yield "Time", _column_text(roles.time)
    if roles.sample_weight is not None:
        yield "Weights", _column_text(roles.sample_weight)
    if roles.frequency is not None:
        yield "Frequency", _column_text(roles.frequency)
    if summary.splits.kind != "fixed":
        yield "Splits", marked("cv", summary.splits.description)
    if summary.muted:
        yield "Muted checks", series(summary.muted)


def _column_text(column: str | bool) -> str:
    return quote(column) if isinstance(column, str) else "as given"


def budget_text(summary: SetUp) -> str:
    """Such as ``the top 5%`` or ``the top 500 of 10,000 rows (5%)``."""
    assert summary.top is not None
    share = budget_share(summary.top)
    if summary.top_rows is None:
        return f"the top {share}"
    return f"the top {summary.top_rows:,} of {rows_to_choose_from(summary):,} rows ({share})"


def budget_share(share: float) -> Shown:
    return Shown(f"{significant(100 * share, 3)}%", share)


def rows_to_choose_from(summary: SetUp) -> int:
    """Return the length of the list that a budget is a share of."""
    assert summary.top is not None
    return summary.rows if summary.top_rows is None else round(summary.top_rows / summary.top)


def interval_heading(summary: SetUp) -> str:
    return f"{percent(summary.level)} interval"


def class_names(summary: SetUp) -> list[str]:
    return [spelling(label) for label in summary.classes or []]


def class_in_words(summary: SetUp, label: Label | None) -> str:
    """Name a class. One that is a number or a flag means little without its column."""
    return label if isinstance(label, str) else f"{summary.target} = {spelling(label)}"


def better_direction(summary: SetUp) -> str:
    return "higher is better" if summary.greater_is_better else "lower is better"


def count_places(counts: np.ndarray) -> int:
    """Return the decimals for counts of rows, which weights and repeats may make fractional."""
    return 0 if np.allclose(counts, np.round(counts), rtol=0, atol=1e-6) else 1


def costs_text(summary: SetUp) -> str:
    """List what each kind of mistake costs, where that is not 1."""
    costs, names = np.array(summary.costs), class_names(summary)
    is_mistake = ~np.eye(len(names), dtype=bool)
    listed = [
        f"{significant(costs[actual, predicted])} for predicting {quote(names[predicted])} "
        f"when it is {quote(names[actual])}"
        for actual, predicted in np.argwhere(costs != is_mistake)
    ]
    if (costs[is_mistake] == 1).any():
        listed.append("1 for any other mistake" if listed else "1 for any mistake")
    return series(listed, limit=6)


def setting_text(value: Setting) -> str:
    return significant(value, 4) if isinstance(value, float) else str(value)


def metric_title(summary: SetUp) -> str:
    return f"{label(metric_name(summary.metric))} ({better_direction(summary)})"


def shade_promise(summary: SetUp, ax: Any) -> None:
    """Shade what training promised, for a test or a monitoring."""
    promise = getattr(summary, "promised", None)
    if promise is not None and not (isnan(promise.lower) or isnan(promise.upper)):
        span = promise.lower, promise.upper
        ax.axvspan(*span, color=ORANGE, alpha=0.25, lw=0, zorder=0, label="promised")
        legend(ax)
