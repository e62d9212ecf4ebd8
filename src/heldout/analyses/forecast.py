"""Forecasts by their step and by their series, and a picture of the largest and the worst."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from math import isnan
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from msgspec import Struct, structs

from heldout.analyses.analysis import HOW_GOOD, Analysis, Columns, Plot, Subject
from heldout.analyses.page import Section, TextColumn, table_of_columns
from heldout.analyses.subgroups import scores_by_part
from heldout.digits import decimals, metric_name, number, percent, with_interval
from heldout.drawing import (
    BLUE,
    FONT,
    INK,
    ORANGE,
    InPanels,
    band,
    canvas,
    label,
    legend,
    plain_numbers,
)
from heldout.errors import InputError, count
from heldout.inference.scoreboard import Scoreboard
from heldout.inference.scores import Score
from heldout.inference.study import LAST_SEASON, LAST_VALUE
from heldout.plain_data import Count, Number, PositiveCount
from heldout.series.history import History
from heldout.tasks.forecast import MASE, StepRanges
from heldout.tasks.limits import Limits
from heldout.tasks.metrics.measure import Cases, Measure, ratio
from heldout.tasks.ranges import Conformal, Ranges

if TYPE_CHECKING:
    from heldout.analyses.summary import ResultSummary

DRAWN_LEVEL = 0.9
HORIZONS_DRAWN, FEWEST_DRAWN, MOST_DRAWN = 5, 36, 500
STEPS_ON_A_SCREEN, STEPS_IN_A_REPORT = 4, 30


class StepScore(Score, frozen=True):
    step: PositiveCount
    rows: Count


class SeriesScore(Score, frozen=True):
    series: str
    rows: Count


class Course(Columns, frozen=True):
    """A series over some periods. A date is spelled as in ISO 8601."""

    time: list[str | float]
    value: list[Number]
    lower: list[Number] | None = None
    upper: list[Number] | None = None


class DrawnSeries(Struct, frozen=True):
    name: str
    why: str
    history: Course
    held_out: Course
    """Its forecast from the last origin that was tested."""
    ahead: Course | None = None
    """That of the next steps, where the model can make it by itself."""


def step_scores(board: Scoreboard, measures: list[Measure]) -> list[StepScore]:
    """Score the chosen model at each step."""
    steps = pd.Categorical(_outlook(board)["step"])
    return [
        StepScore(**structs.asdict(score), step=int(step), rows=n_rows)
        for step, n_rows, score in scores_by_part(board, board.study, steps, measures)
    ]


def series_scores(board: Scoreboard, names: pd.Index | None) -> list[SeriesScore]:
    """Score the chosen model in each series."""
    series = pd.Categorical.from_codes(_outlook(board)["series"], names)
    return [
        SeriesScore(**structs.asdict(score), series=name, rows=n_rows)
        for name, n_rows, score in scores_by_part(board, board.study, series, board.measures)
    ]


def _outlook(board: Scoreboard) -> np.ndarray:
    if (outlook := board.study.target.outlook) is None:
        raise InputError(
            "Scores by step or by series need --series or --horizon (series=, horizon=)."
        )
    return outlook


def _compute_steps(subject: Subject) -> dict[str, Any]:
    board, scores = subject.board, []
    if board.study.target.outlook is None:
        return {}
    for name in dict.fromkeys([board.best, LAST_VALUE, LAST_SEASON]):
        if name in board.study.outcomes and not board.statistic(name).undefined:
            alone = replace(board.study, outcomes={name: board.study.outcomes[name]})
            scores += step_scores(Scoreboard(alone, board.measure, board.judging), [board.measure])
    return {"step_scores": scores}


def _compute_drawn(subject: Subject) -> dict[str, Any]:
    board, history = subject.board, subject.history
    assert history is not None
    cases = board.cases(board.best)
    outlook = _outlook(board)[board.study.splits.rows]
    series = outlook["series"]
    sizes = ratio(np.bincount(series, np.abs(cases.target.values)), np.bincount(series))
    errors = ratio(*(np.bincount(series, part) for part in MASE.fraction(cases)))
    largest = int(np.nanargmax(sizes))
    chosen = {largest: "largest" if history.n_series > 1 else ""}
    if history.n_series > 1 and not np.isnan(np.delete(errors, largest)).all():
        worst = int(np.nanargmax(errors))
        chosen[worst] = "largest and worst" if worst == largest else "worst"
    ranges = subject.conformal or StepRanges(cases, cases, Limits())
    ahead = subject.ahead() if subject.ahead else None
    drawn = []
    for code, why in chosen.items():
        own = np.flatnonzero(series == code)
        latest = cases.take(own[outlook["origin"][own] == outlook["origin"][own].max()])
        name = "not named" if history.is_personal else history.names[code]
        course = _history_of(history, code)
        drawn.append(
            DrawnSeries(
                name,
                why,
                course,
                _forecast_of(latest, code, history, ranges),
                None if ahead is None else _forecast_of(ahead, code, history, ranges),
            )
        )
    return {"drawn_series": drawn}


def _history_of(history: History, series: int) -> Course:
    length = int(np.clip(HORIZONS_DRAWN * history.timing.horizon, FEWEST_DRAWN, MOST_DRAWN))
    is_own = history.series == series
    values = pd.Series(history.values[is_own], history.periods[is_own])
    periods = np.arange(values.index[0], values.index[-1] + 1)[-length:]
    return Course(_times(history, periods), values.reindex(periods).tolist())


def _forecast_of(cases: Cases, series: int, history: History, ranges: Conformal) -> Any:
    """Return its ``Course``, or None if the series is not among the cases."""
    assert cases.target.outlook is not None and isinstance(ranges, Ranges)
    outlook = cases.target.outlook
    own = np.flatnonzero(outlook["series"] == series)
    if not len(own):
        return None
    own = own[np.argsort(outlook["step"][own])]
    cases, times = cases.take(own), _times(history, (outlook["origin"] + outlook["step"])[own])
    if ranges.why_not(DRAWN_LEVEL):
        return Course(times, cases.pred.tolist())
    lower, upper = ranges.ranges(cases, DRAWN_LEVEL)
    return Course(times, cases.pred.tolist(), lower.tolist(), upper.tolist())


def _times(history: History, periods: np.ndarray) -> list[Any]:
    times = history.spacing.times(periods)
    if history.spacing.unit == "number":
        return times.astype(float).tolist()
    return times.dt.tz_localize(None).astype(str).tolist()


def steps_in_words(summary: ResultSummary) -> Iterator[str]:
    if summary.horizon is not None and summary.period is not None:
        steps = count(int(summary.horizon), summary.period)
        yield f"It forecasts {'' if summary.horizon == 1 else '1 to '}{steps} ahead."
    own = [score for score in summary.step_scores if score.model == summary.best]
    if len(own) > 1 and not isnan(own[0].estimate + own[-1].estimate):
        first, last = own[0], own[-1]
        yield (
            f"The {metric_name(summary.metric)} is {with_interval(first)} at step {first.step}, "
            f"and {with_interval(last)} at step {last.step}."
        )


def by_step(summary: ResultSummary, *, whole: bool) -> Section | None:
    steps = sorted({score.step for score in summary.step_scores})
    if len(steps) < 2:
        return None
    most = min(len(steps), STEPS_IN_A_REPORT if whole else STEPS_ON_A_SCREEN)
    shown = [steps[place] for place in np.linspace(0, len(steps) - 1, most).round().astype(int)]
    places, columns = decimals(summary.selected), dict[str, TextColumn]()
    for score in summary.step_scores:
        if score.step in shown:
            is_best = score.model == summary.best
            cell = with_interval(score, places) if is_best else number(score.estimate, places)
            columns.setdefault(score.model, {})[str(score.step)] = cell
    return Section(
        f"The {metric_name(summary.metric)} by step",
        table_of_columns("step", list(columns.items())),
    )


def _draw(summary: ResultSummary, drawn: DrawnSeries, ax: Any) -> Any:
    from matplotlib.dates import AutoDateLocator, ConciseDateFormatter

    which = f"the {drawn.why} series: {label(drawn.name, 20)}" if drawn.why else ""
    ax = canvas(ax, which, label(summary.target))
    are_dates = isinstance(drawn.history.time[0], str)
    lines = (
        (drawn.history, INK, "actual"),
        (drawn.held_out, BLUE, "held out"),
        (drawn.ahead, ORANGE, "next steps"),
    )
    for course, colour, name in lines:
        if course is not None:
            x = np.array(course.time, dtype="M8[us]" if are_dates else float)
            ax.plot(x, course.value, ".-", color=colour, lw=1.2, ms=3, label=name)
            if course.lower and course.upper:
                band(ax, x, course.lower, course.upper, color=colour)
                ax.vlines(x[-1], course.lower[-1], course.upper[-1], colour, alpha=0.3)
    if are_dates:
        ax.xaxis.set_major_locator(locator := AutoDateLocator(minticks=2, maxticks=5))
        ax.xaxis.set_major_formatter(ConciseDateFormatter(locator))
        ax.xaxis.get_offset_text().set_size(FONT)
    plain_numbers(ax.yaxis)
    legend(ax)
    return ax


BY_STEP = Analysis(HOW_GOOD, lambda summary: [by_step(summary, whole=True)], _compute_steps)
FORECAST = Analysis(
    HOW_GOOD,
    lambda summary: [Section("Forecasts", figures=["forecast"])],
    _compute_drawn,
    figures={
        "forecast": Plot(
            "History and forecast",
            f"The bands are {percent(DRAWN_LEVEL)} ranges. The worst series is the one with the "
            f"highest MASE.",
            InPanels(lambda summary: summary.drawn_series, _draw),
            lambda summary: summary.drawn_series,
        ),
    },
    only_for="forecast",
)
