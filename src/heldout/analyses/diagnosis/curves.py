"""The learning and complexity curves, and the job in which a setting's values share their fits."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import cycle
from typing import TYPE_CHECKING, Any

import numpy as np
from msgspec import Struct
from numpy.typing import ArrayLike

from heldout.analyses.analysis import WHY_NOT_BETTER, Analysis, Plot
from heldout.analyses.page import Section, table_of_numbers
from heldout.analyses.set_up import interval_heading, metric_title, setting_text
from heldout.data.dataset import Dataset
from heldout.data.splits import Splits
from heldout.digits import decimals, metric_name, number, span, with_interval
from heldout.drawing import (
    BLUE,
    COLOURS,
    FONT,
    MUTED,
    ORANGE,
    InPanels,
    band,
    canvas,
    label,
    legend,
    name_ticks,
    plain_numbers,
)
from heldout.errors import InputError, describe, series
from heldout.fitting.blending import AnyProcedure
from heldout.fitting.complexity import ComplexityGrid
from heldout.fitting.crossfit import crossfit, outcome_of, rows_to_predict, training_samples
from heldout.fitting.jobs import FitOutput, Job, Workspace
from heldout.fitting.procedure import Procedure
from heldout.fitting.runner import Finished, Runner
from heldout.fitting.sweep import Sweep
from heldout.inference.study import Outcome
from heldout.learners.preparation.training import Training
from heldout.plain_data import Count, Number, Setting
from heldout.seeds import seed_for
from heldout.tasks.target import Answer, Predicted

if TYPE_CHECKING:
    from heldout.analyses.summary import DiagnosisSummary

SHARES = (0.1, 0.25, 0.5, 0.75)
HALF = "0.5 of the rows"
"""The name of the model's outcome on half its training rows."""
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


@dataclass(frozen=True, eq=False)
class SweepOutput:
    answers: list[list[Answer]]
    """By split, and then by procedure."""


@dataclass(frozen=True, eq=False)
class SweepJob(Job[SweepOutput]):
    """Fits the procedures, which differ in one setting, on each of some splits."""

    output_type = SweepOutput

    procedures: Sequence[AnyProcedure]
    train: list[np.ndarray]
    test: list[np.ndarray]
    labels_only: bool = False
    truth: np.ndarray | None = None
    """Where given, each split trains on the true function with fresh noise."""
    alike: np.ndarray | None = None
    """For classes, a number for each row, which is equal where the noise is taken to be."""

    def work(self, workspace: Workspace) -> SweepOutput:
        by_split = self._answers(workspace.data)
        return SweepOutput([[self._kept(each) for each in answers] for answers in by_split])

    def _kept(self, answer: Answer) -> Answer:
        if self.labels_only and isinstance(answer, Predicted):
            return Predicted(answer.pred)
        return answer

    def _answers(self, data: Dataset) -> Iterator[Sequence[Answer]]:
        if self.truth is None:
            yield from map(self._open(data), self.train, self.test)
            return
        rng = np.random.default_rng(self.seed)
        for train, test in zip(self.train, self.test, strict=True):
            rows = np.concatenate([train, test])
            values = self._redrawn(data.target.values, rows, rng)
            redrawn = replace(data.take(rows), target=replace(data.target, values=values))
            yield self._open(redrawn)(*np.split(np.arange(len(rows)), [len(train)]))

    def _redrawn(self, y: np.ndarray, rows: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        assert self.truth is not None
        if self.alike is None:
            # The wild bootstrap (Wu, 1986): a row keeps the size of its noise, with a random sign.
            return self.truth[rows] + (y - self.truth)[rows] * rng.choice([-1, 1], len(rows))
        sizes, own = np.bincount(self.alike), self.alike[rows]
        places = (np.cumsum(sizes) - sizes)[own] + rng.integers(sizes[own])
        return y[np.argsort(self.alike, kind="stable")[places]]

    def _open(self, data: Dataset) -> Callable[[np.ndarray, np.ndarray], Sequence[Answer]]:
        candidates = [
            each.untuned
            for each in self.procedures
            if isinstance(each, Procedure) and not each.tuning
        ]
        if len(candidates) == len(self.procedures):
            return Sweep(candidates, self.seed, data.target).open(data)

        def one_by_one(train: np.ndarray, test: np.ndarray) -> list[Answer]:
            training = Training(data, train)
            return [_answer(each, training, test, self.seed) for each in self.procedures]

        return one_by_one


def on_fewer_rows(
    procedure: AnyProcedure,
    data: Dataset,
    splits: Splits,
    shares: Sequence[float],
    seed: int,
    runner: Runner,
) -> tuple[dict[str, float], dict[str, Outcome]]:
    """By a name for each share of the training rows, return their mean number, and the outcome."""
    training_rows, outcomes = {}, {}
    turns = [_turns(data, train, seed_for(seed, "rows", j)) for j, (train, _) in enumerate(splits)]
    for share in shares:
        training = [splits.train(j)[turn < share] for j, turn in enumerate(turns)]
        sizes = [len(rows) for rows in training]
        if min(sizes) >= FEWEST_ROWS:
            name, fewer = f"{share:g} of the rows", replace(splits, training=training)
            training_rows[name] = float(np.mean(sizes))
            outcomes[name] = crossfit({name: procedure}, data, fewer, seed, runner)[name]
    return training_rows, outcomes


def at_each_value(
    grid: ComplexityGrid, data: Dataset, splits: Splits, seed: int, runner: Runner
) -> list[Outcome]:
    """Return the outcome at each value of the setting. Raises ``InputError`` if all have failed."""
    name, samples, procedures = "values", training_samples(splits), grid.procedures
    tests = (rows_to_predict(splits.test(j), samples, j) for j in range(len(splits)))
    jobs = (
        SweepJob(name, j, seed_for(seed, name, j), procedures, [splits.train(j)], [test])
        for j, test in enumerate(tests)
    )
    outcomes = []
    for by_split in by_procedure(runner.run(jobs, len(splits), data)[name], len(procedures)):
        if isinstance(by_split, str):
            outcomes.append(Outcome(failure=by_split))
        else:
            fits = [FitOutput(predictions) for predictions in by_split]
            outcomes.append(outcome_of(Finished(fits), splits, samples))
    if all(outcome.failure for outcome in outcomes):
        raise InputError(f"The model failed at every value of {grid.name}: {outcomes[0].failure}")
    return outcomes


def by_procedure(finished: Finished[SweepOutput], n_procedures: int) -> list[list[Predicted] | str]:
    """Return each procedure's predictions for all splits, or why it failed."""
    if finished.failure is not None:
        return [finished.failure] * n_procedures
    by_split = [answers for output in finished.outputs for answers in output.answers]
    found: list[list[Predicted] | str] = []
    for place in range(n_procedures):
        own = [answers[place] for answers in by_split]
        failures = [answer for answer in own if isinstance(answer, str)]
        predictions = [answer for answer in own if isinstance(answer, Predicted)]
        found.append(failures[0] if failures else predictions)
    return found


def _answer(procedure: AnyProcedure, training: Training, test: np.ndarray, seed: int) -> Answer:
    try:
        return procedure.fit(training, seed).predict_rows(training.table, test)
    except Exception as error:  # a setting that a user's estimator refuses may raise anything
        return describe(error)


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


def _curve(
    summary: DiagnosisSummary,
    each: DiagnosisSummary,
    figure: str,
    x_title: str,
    points: Sequence[tuple[str, CurvePoint]],
) -> Section:
    places = decimals(each.score)
    rows = [
        [x, number(point.train, places), number(point.estimate, places), span(point, places)]
        for x, point in points
    ]
    table = table_of_numbers([x_title, "training", "held out", interval_heading(summary)], rows)
    notes = [
        f"At {x}, {point.note.rstrip('.')}." for x, point in points if math.isnan(point.estimate)
    ]
    title = figure.replace("_", " ").capitalize()
    title = f"{title} of {metric_name(summary.metric)}{summary.whose(each, 'for')}"
    is_first = each is next(one for one in summary.each if getattr(one, figure))
    return Section(title, table, notes[:MOST_NOTES], figures=[figure] if is_first else [])


def for_each_model(
    draw: Callable[[DiagnosisSummary, Any], Any], has_data: Callable[[DiagnosisSummary], Any]
) -> InPanels:
    """Give each of several models a panel of its own, under its name."""

    def draw_one(summary: DiagnosisSummary, each: DiagnosisSummary, ax: Any) -> Any:
        ax = draw(each, ax)
        if summary.others:
            ax.set_title(label(each.model), size=FONT + 1, pad=24 if ax.get_legend() else 6)
        return ax

    return InPanels(lambda summary: list(filter(has_data, summary.each)), draw_one)


def _draw_learning_curve(summary: DiagnosisSummary, ax: Any) -> Any:
    ax = canvas(ax, "training rows", metric_title(summary))
    for each, colour in zip(summary.each, cycle(COLOURS)):
        points = each.learning_curve
        x = [point.rows for point in points]
        if summary.others:
            held_out = [point.estimate for point in points]
            ax.plot(x, held_out, "o-", ms=4, color=colour, label=f" {label(each.model, 16)}")
            ax.plot(x, [point.train for point in points], "--", lw=1, color=colour)
        else:
            _draw_scores(ax, x, points)
    plain_numbers(ax.xaxis)
    plain_numbers(ax.yaxis)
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
    name_ticks(ax, x[::step], [label(name, 14) for name in names[::step]])
    return x


TRAINING_CURVES = Analysis(
    WHY_NOT_BETTER,
    lambda summary: [*learning_curves(summary), *complexity_curves(summary)],
    figures={
        "learning_curve": Plot(
            "Learning curve",
            "If the held-out line is still improving at the right, more rows would help. A dashed "
            "line is of the training rows.",
            _draw_learning_curve,
        ),
        "complexity_curve": Plot(
            "Complexity curve",
            "Where the training score improves and the held-out score worsens, the model overfits.",
            for_each_model(_draw_complexity_curve, lambda summary: summary.complexity_curve),
            lambda summary: any(each.complexity_curve for each in summary.each),
        ),
    },
    verbs=("diagnose",),
)


def learning_curves(summary: DiagnosisSummary) -> Iterator[Section]:
    for each in summary.each:
        points = [(f"{point.rows:,}", point) for point in each.learning_curve]
        yield _curve(summary, each, "learning_curve", "training rows", points)


def complexity_curves(summary: DiagnosisSummary) -> Iterator[Section]:
    for each in summary.each:
        if each.param is not None and each.complexity_curve:
            points = [(setting_text(point.value), point) for point in each.complexity_curve]
            section = _curve(summary, each, "complexity_curve", each.param, points)
            own = f"As it is, it scores {with_interval(each.score)}."
            yield replace(section, text=[*section.text, *what_was_set_aside(each, own)])


def what_was_set_aside(summary: DiagnosisSummary, as_it_is: str) -> list[str]:
    """Say that the model whose setting was varied is not quite the one that was given."""
    if not summary.set_aside:
        return []
    return [
        f"This is {summary.model} with {series(summary.set_aside)}, so that only {summary.param} "
        f"limits it. {as_it_is}"
    ]
