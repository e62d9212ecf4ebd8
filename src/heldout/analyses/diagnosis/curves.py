"""The learning curve and the complexity curve."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np
from msgspec import Struct
from numpy.typing import ArrayLike

from heldout.analyses.analysis import WHY_NOT_BETTER, Analysis, Plot
from heldout.analyses.diagnosis.sweeps import SweepJob, by_procedure
from heldout.analyses.page import Section, table_of_numbers
from heldout.analyses.set_up import interval_heading, metric_title, setting_text
from heldout.data.dataset import Dataset
from heldout.data.splits import Splits
from heldout.digits import decimals, metric_name, number, span
from heldout.drawing import BLUE, MUTED, ORANGE, band, canvas, label, legend, plain_numbers
from heldout.fitting.crossfit import crossfit, outcome_of, rows_to_predict, training_samples
from heldout.fitting.jobs import FitOutput
from heldout.fitting.procedure import Procedure
from heldout.fitting.runner import Finished, Runner
from heldout.inference.study import Outcome
from heldout.plain_data import Count, Number, Setting
from heldout.seeds import seed_for

if TYPE_CHECKING:
    from heldout.analyses.summary import DiagnosisSummary

SHARES = (0.1, 0.25, 0.5, 0.75)
FEWEST_ROWS = 8

MOST_NOTES = 3


class CurvePoint(Struct, frozen=True):
    """The training score, and the held-out one with its interval."""

    train: Number
    estimate: Number
    lower: Number
    upper: Number
    note: str


class LearningPoint(CurvePoint, frozen=True):
    rows: Count


class ComplexityPoint(CurvePoint, frozen=True):
    value: Setting


def on_fewer_rows(
    procedure: Procedure,
    data: Dataset,
    splits: Splits,
    shares: Sequence[float],
    seed: int,
    runner: Runner,
) -> dict[float, tuple[float, Outcome]]:
    """For each share of the training rows, return their mean number and the outcome."""
    found = {}
    turns = [_turns(data, train, seed_for(seed, "rows", j)) for j, (train, _) in enumerate(splits)]
    for share in shares:
        training = [splits.train(j)[turn < share] for j, turn in enumerate(turns)]
        sizes = [len(rows) for rows in training]
        if min(sizes) >= FEWEST_ROWS:
            name, fewer = f"{share:g} of the rows", replace(splits, training=training)
            outcomes = crossfit({name: procedure}, data, fewer, seed, runner)
            found[share] = float(np.mean(sizes)), outcomes[name]
    return found


def at_each_value(
    procedures: list[Procedure], data: Dataset, splits: Splits, seed: int, runner: Runner
) -> list[Outcome]:
    """Return the outcome of each of some procedures that differ in one setting."""
    name, samples = "values", training_samples(splits)
    jobs = (
        SweepJob(
            name,
            j,
            seed_for(seed, name, j),
            procedures,
            [train],
            [rows_to_predict(test, samples, j)],
        )
        for j, (train, test) in enumerate(splits)
    )
    outcomes = []
    for by_split in by_procedure(runner.run(jobs, len(splits), data)[name], len(procedures)):
        if isinstance(by_split, str):
            outcomes.append(Outcome(failure=by_split))
        else:
            fits = [FitOutput(predictions) for predictions in by_split]
            outcomes.append(outcome_of(Finished(fits), splits, samples))
    return outcomes


def _turns(data: Dataset, train: np.ndarray, seed: int) -> np.ndarray:
    """When each row joins the training set, from 0 to 1, so that larger sets hold the smaller.

    The latest rows come first; else whole groups; else rows, with all classes at the same pace.
    """
    rng, roles = np.random.default_rng(seed), data.roles
    if roles.order is not None:
        time = roles.order[train]
        return 1 - np.searchsorted(np.sort(time), time, side="right") / len(train)
    if roles.groups is not None:
        distinct, group = np.unique(roles.groups[train], return_inverse=True)
        return rng.permutation(len(distinct))[group] / len(distinct)
    classes = data.task.strata[train]
    turn = np.empty(len(train))
    for each in np.unique(classes):
        own = classes == each
        turn[own] = rng.permutation(own.sum()) / own.sum()
    return turn


def learning_curve(summary: DiagnosisSummary) -> Section:
    points = [(f"{point.rows:,}", point) for point in summary.learning_curve]
    return _curve(summary, "Learning curve", "learning_curve", "training rows", points)


def complexity_curve(summary: DiagnosisSummary) -> Section | None:
    if summary.param is None or not summary.complexity_curve:
        return None
    points = [(setting_text(point.value), point) for point in summary.complexity_curve]
    return _curve(summary, "Complexity curve", "complexity_curve", summary.param, points)


def _curve(
    summary: DiagnosisSummary,
    title: str,
    figure: str,
    x_title: str,
    points: Sequence[tuple[str, CurvePoint]],
) -> Section:
    places = decimals(summary.score)
    rows = [
        [x, number(point.train, places), number(point.estimate, places), span(point, places)]
        for x, point in points
    ]
    table = table_of_numbers([x_title, "training", "held out", interval_heading(summary)], rows)
    notes = [
        f"At {x}, {point.note.rstrip('.')}." for x, point in points if math.isnan(point.estimate)
    ]
    title = f"{title} of {metric_name(summary.metric)}"
    return Section(title, table, notes[:MOST_NOTES], figures=[figure])


def _draw_learning_curve(summary: DiagnosisSummary, ax: Any) -> Any:
    points = summary.learning_curve
    ax = canvas(ax, "training rows", metric_title(summary))
    _draw_scores(ax, [point.rows for point in points], points)
    plain_numbers(ax.xaxis)
    legend(ax)
    return ax


def _draw_complexity_curve(summary: DiagnosisSummary, ax: Any) -> Any:
    points = summary.complexity_curve
    ax = canvas(ax, label(summary.param or ""), metric_title(summary))
    x = place_evenly(ax, [setting_text(point.value) for point in points])
    _draw_scores(ax, x, points)
    ax.axhline(summary.score.estimate, color=MUTED, ls=":", label="as it is")
    legend(ax)
    return ax


def _draw_scores(ax: Any, x: ArrayLike, points: Sequence[CurvePoint]) -> None:
    ax.plot(x, [point.estimate for point in points], "o-", ms=4, color=BLUE, label="held out")
    band(ax, x, [point.lower for point in points], [point.upper for point in points])
    ax.plot(x, [point.train for point in points], "s--", ms=3.5, color=ORANGE, label="training")
    plain_numbers(ax.yaxis)


def place_evenly(ax: Any, names: list[str]) -> np.ndarray:
    """Label the x axis with a setting's values, and return their positions.

    They are evenly spaced, since values may be None, tuples or powers of ten.
    """
    x = np.arange(len(names))
    step = 1 + len(names) // 16
    shown = [label(name, 14) for name in names[::step]]
    if len(shown) * max(map(len, shown)) > 44:
        ax.set_xticks(x[::step], shown, rotation=45, ha="right")
    else:
        ax.set_xticks(x[::step], shown, rotation=0, ha="center")
    return x


TRAINING_CURVES = Analysis(
    WHY_NOT_BETTER,
    lambda summary: [learning_curve(summary), complexity_curve(summary)],
    figures={
        "learning_curve": Plot(
            "Learning curve",
            "If the held-out line is still improving at the right, more rows would help.",
            _draw_learning_curve,
        ),
        "complexity_curve": Plot(
            "Complexity curve",
            "Where the training score improves and the held-out score worsens, the model overfits.",
            _draw_complexity_curve,
            lambda summary: summary.complexity_curve,
        ),
    },
    verbs=("diagnose",),
)
