"""The chosen model's score in each period, and the range for one more."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from msgspec import structs

from heldout.analyses.analysis import WHERE_IT_FAILS, Analysis, Plot, Subject
from heldout.analyses.page import Section, TextColumn, score_columns, table_of_columns
from heldout.analyses.set_up import metric_title, shade_promise
from heldout.analyses.subgroups import scores_by_part
from heldout.data.reading.zones import in_zone, offset_names, times_of
from heldout.data.roles import Roles
from heldout.digits import Estimate, number
from heldout.drawing import BLUE, dots
from heldout.inference.scoreboard import Scoreboard
from heldout.inference.scores import PromiseVerdict, Score
from heldout.inference.units import FEWEST_ROWS_A_PERIOD, FEWEST_TIMES
from heldout.inference.variance import Variance
from heldout.plain_data import Count, Number, PositiveCount

if TYPE_CHECKING:
    from heldout.analyses.summary import ResultSummary

MOST_PERIODS = 8
USUAL_STRETCHES, FEWEST_STRETCHES, MOST_STRETCHES = 5, 2, 200
MOST_CORRELATION = 0.9


class PeriodScore(Score, frozen=True):
    period: str
    rows: Count
    verdict: PromiseVerdict | None = None
    """In a test, how the period's score stands to the promised one."""


@dataclass(frozen=True)
class NextPeriod:
    """Where the score of one later period, of about so many rows, lies at the run's level."""

    lower: Number
    upper: Number
    rows: PositiveCount


def period_scores(board: Scoreboard) -> list[PeriodScore]:
    """Score the chosen model by the metric that ranks, in periods of about equally many rows."""
    study, time = board.study, board.study.roles.time
    if time is None:
        return []
    tested_times, starts = time[study.splits.tested], None
    if (outlook := study.target.outlook) is not None:  # so that no period parts a forecast's steps
        origins = outlook["origin"][study.splits.tested]
        starts = pd.Series(tested_times).groupby(origins).transform("min").to_numpy()
    period = period_of_row(time, tested_times, study.roles.zone, starts)
    if len(np.unique(tested_times)) < FEWEST_TIMES * len(period.categories):
        study = replace(study, roles=replace(study.roles, time=None))
    if study.splits.kind == "forward":
        # A period may hold pieces of two splits, and those are not folds.
        study = replace(study, splits=replace(study.splits, kind="holdout"))
    return [
        PeriodScore(**structs.asdict(score), period=name, rows=n_rows)
        for name, n_rows, score in scores_by_part(board, study, period, [board.measure])
    ]


def period_of_row(
    time: np.ndarray, tested_times: np.ndarray, zone: str | None, starts: np.ndarray | None = None
) -> pd.Categorical:
    """Return the period of each row, named by its first and last tested times.

    ``starts`` has for each tested row the nearest time at which a period may begin.
    """
    ordered = np.sort(tested_times)
    n_periods = int(np.clip(len(ordered) // FEWEST_ROWS_A_PERIOD, 1, MOST_PERIODS))
    possible = ordered if starts is None else np.sort(starts)
    firsts = np.unique(possible[np.arange(n_periods) * len(ordered) // n_periods])
    lasts = np.append(ordered[np.searchsorted(ordered, firsts[1:]) - 1], ordered[-1])
    names = []
    for first, last in zip(firsts, lasts, strict=True):
        start = _time_text(first, zone)
        names.append(start if first == last else f"{start} to {_time_text(last, zone)}")
    return pd.Categorical.from_codes(np.searchsorted(firsts, time, side="right") - 1, names)


def _time_text(time: np.generic, zone: str | None) -> str:
    """Return a number, a local date, or a local time with its offset."""
    if not isinstance(time, np.datetime64):
        return str(time)
    if zone is None:
        return np.datetime_as_string(time, "auto").replace("T", " ")
    local = times_of(pd.Series(in_zone(np.array([time]), zone)))
    text = _time_text(local["clock"][0], None)
    return text + offset_names(local)[0] if ":" in text else text


@dataclass(frozen=True, eq=False)
class PastPeriods:
    """One model's held-out predictions along the time. A length is a number of distinct times."""

    board: Scoreboard
    model: str

    @classmethod
    def of(cls, board: Scoreboard, model: str) -> PastPeriods | None:
        """Return None unless the model was scored on later rows than it was trained on."""
        is_forward = board.study.splits.kind in ("forward", "holdout") and board.dependence.in_time
        return cls(board, model) if is_forward and not board.statistic(model).undefined else None

    @cached_property
    def _age(self) -> np.ndarray:
        """For each prediction, how many tested times come after its own."""
        time, rows = self.board.study.roles.time, self.board.study.splits.rows
        step = np.unique(rows if time is None else time[rows], return_inverse=True)[1]
        return step.max() - step

    @property
    def n_times(self) -> int:
        return int(self._age.max()) + 1

    @property
    def rows_a_time(self) -> float:
        return len(self._age) / self.n_times

    @property
    def length_of_split(self) -> float:
        """That of the periods within which the promised score compares rows."""
        period = self.board.dependence.period_of_split
        return self.n_times / (1 if period is None else period.max() + 1)

    def length_of(self, roles: Roles, n_rows: int) -> float:
        """Return the length of some new rows. Without times, they are taken to be as dense."""
        if roles.time is None or self.board.study.roles.time is None:
            return max(1.0, n_rows / self.rows_a_time)
        return len(np.unique(roles.time))

    def next_period(self, promise: Estimate, level: float) -> NextPeriod | None:
        """Describe one time if that has rows enough for a score, and else a listed period."""
        n_listed = np.clip(len(self._age) // FEWEST_ROWS_A_PERIOD, USUAL_STRETCHES, MOST_PERIODS)
        length = 1 if self.rows_a_time >= FEWEST_ROWS_A_PERIOD else max(1, self.n_times // n_listed)
        if (outlook := self.board.study.target.outlook) is not None:
            length = int(outlook["step"].max())
        ends = self.range_of(length, promise, level)
        return ends and NextPeriod(*ends, round(length * self.rows_a_time))

    def range_of(
        self, length: float, promise: Estimate, level: float
    ) -> tuple[float, float] | None:
        """Return where the score of a later stretch of this length lies, or None if none can tell.

        It is the t prediction interval of the scores of past stretches, a loss on a log scale. It
        is moved by what the promise allows for the choice of the model, and holds the promise's
        own interval.
        """
        longest, shortest = self.n_times // USUAL_STRETCHES, -(-self.n_times // MOST_STRETCHES)
        past = max(shortest, min(round(length), longest))
        scores = self._scores_of_stretches(past)
        if len(scores) < FEWEST_STRETCHES:
            return None
        measure = self.board.measure
        low, high = measure.bounds(self.board.study.target)
        perfect = measure.perfect(self.board.study.target)
        losses = np.abs(scores - perfect)
        is_log = np.isinf(high - low) and np.isfinite(perfect) and losses.min() > 0
        values = np.log(losses) if is_log else scores
        reach = _variance_of_next(values, length / past).half_width(level)
        ends = values.mean() + np.array([-reach, reach])
        if is_log:
            ends = perfect - measure.sign * np.exp(np.minimum(ends, 300))
        optimism = measure.shown(self.board.statistic(self.model).estimate) - promise.estimate
        shown = [measure.shown(end) - optimism for end in np.clip(ends, low, high)]
        lower, upper = np.clip(
            [np.fmin(min(shown), promise.lower), np.fmax(max(shown), promise.upper)], low, high
        )
        return float(lower), float(upper)

    def _scores_of_stretches(self, length: int) -> np.ndarray:
        """Score each whole stretch of this length, counted back from the latest time."""
        cases, stretch = self.board.cases(self.model), self._age // length
        order = np.argsort(stretch, kind="stable")
        parts = np.split(order, np.cumsum(np.bincount(stretch))[:-1])[: self.n_times // length]
        scores = np.array([self.board.measure.value(cases.take(np.sort(rows))) for rows in parts])
        return scores[np.isfinite(scores)]


def _variance_of_next(values: np.ndarray, n_new: float) -> Variance:
    """Return the variance of the mean of so many further values, less the mean of these.

    Values that follow each other count for fewer, by (1 + r)/(1 - r) for their correlation r.
    """
    deviations, n_old = values - values.mean(), len(values)
    correlation = deviations[1:] @ deviations[:-1] / (deviations @ deviations or 1)
    correlation = float(np.clip(correlation, 0, MOST_CORRELATION))
    effect = (1 + correlation) / (1 - correlation)
    degrees = max(n_old / effect, min(n_old, USUAL_STRETCHES)) - 1
    of_one = values.var(ddof=1) * (n_old - 1) / max(n_old - effect, n_old / 2 - 0.5)
    of_new = min(effect, max(1, n_new)) / n_new
    return Variance(of_one * (of_new + min(1, effect / n_old)), degrees)


def by_period(summary: ResultSummary) -> Section | None:
    scores = summary.period_scores
    if not scores:
        return None
    columns = [
        ("rows", {score.period: number(score.rows, 0) for score in scores}),
        *score_columns([(score.period, score) for score in scores], [summary.metric]),
    ]
    verdicts: TextColumn = {score.period: score.verdict for score in scores if score.verdict}
    if verdicts:
        columns.append(("promise", verdicts))
    return Section("By period", table_of_columns("period", columns), figures=["periods"])


def _draw_periods(summary: ResultSummary, ax: Any) -> Any:
    scores = summary.period_scores
    names = [score.period for score in scores]
    ax = dots(ax, metric_title(summary), names, scores, [BLUE] * len(scores))
    shade_promise(summary, ax)
    return ax


def _compute(subject: Subject) -> dict[str, Any]:
    board = subject.board
    past = PastPeriods.of(board, board.best)
    next_period = past and past.next_period(board.selected, board.level)
    return {"period_scores": period_scores(board), "next_period": next_period}


PERIODS = Analysis(
    WHERE_IT_FAILS,
    lambda summary: [by_period(summary)],
    _compute,
    figures={
        "periods": Plot(
            "By period",
            "Time runs downwards; dots that wander beyond each other's lines mean that the data "
            "changes.",
            _draw_periods,
            lambda summary: summary.period_scores,
        ),
    },
    of_any_model=True,
)
