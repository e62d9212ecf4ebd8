"""Permutation importance (Breiman, 2001): what the held-out score loses when a column is shuffled.

Each split's own model predicts the shuffled rows. Where the run has kept it, that takes no fit.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import chain
from typing import TYPE_CHECKING, Any, cast

import numpy as np
import pandas as pd
from msgspec import Struct

from heldout.analyses.analysis import (
    ESTIMATE,
    EVALUATIONS,
    WHY,
    Analysis,
    ExplanationTable,
    Plot,
    explanation_in,
    frame_of,
)
from heldout.analyses.effects import direction, output_name
from heldout.analyses.page import Section, TextTable
from heldout.analyses.set_up import interval_heading
from heldout.analyses.shuffling import closest_to, donors_for, sample_of, stand_ins
from heldout.data.dataset import Dataset
from heldout.data.features import column_names, take_rows
from heldout.data.splits import Splits
from heldout.digits import decimals, metric_name, number, span, with_interval
from heldout.drawing import BLUE, MOST_DOTS, MUTED, dots, label
from heldout.errors import InputError, count, series
from heldout.fitting.jobs import Job, SplitModel, Workspace
from heldout.fitting.runner import Runner
from heldout.inference.differences import Difference, difference
from heldout.inference.scoreboard import Scoreboard
from heldout.inference.study import Outcome, Study
from heldout.model.recombination import Recombiner, features_for
from heldout.plain_data import Number, PositiveCount
from heldout.seeds import at_most, seed_for
from heldout.tasks.target import Predicted, concatenate

if TYPE_CHECKING:
    from heldout.analyses.summary import DiagnosisSummary, Explanation, ResultSummary, Summary

ROWS_FOR_ASSOCIATION = 1_000
MOST_CLUSTERS = 10
UNCHANGED = Difference(0.0, 0.0, 0.0, 1.0, "")

ON_A_SCREEN, IN_A_REPORT = 5, 15
CLUSTERS_ON_A_SCREEN = 2
NOT_CAUSES = "This describes the model, not causes."


class Importance(Struct, frozen=True):
    """How much worse the held-out score is with one column shuffled."""

    column: str
    estimate: Number
    lower: Number
    upper: Number


class JointImportance(Struct, frozen=True):
    """The same for columns that stand in for each other, shuffled together."""

    columns: list[str]
    estimate: Number
    lower: Number
    upper: Number


class Drivers(Struct, frozen=True):
    importance: list[Importance]
    """The largest first. Of a wide table, only the columns that were shuffled."""
    together: list[JointImportance]
    rows: PositiveCount
    """The distinct held-out rows that they were measured on."""


@dataclass(frozen=True, eq=False)
class Shuffle(Job[Predicted]):
    """Predicts the rows once for each set of columns, with their donors' cells in those."""

    output_type = Predicted
    is_a_fit = False

    fitted: SplitModel
    rows: np.ndarray
    donors: np.ndarray
    sets: np.ndarray

    def work(self, workspace: Workspace) -> Predicted:
        model, data = self.fitted.model(workspace), workspace.data
        needed, places = np.unique([self.rows, self.donors], return_inverse=True)
        table = features_for(model, data.take(needed))
        rows, donors = places.reshape(2, -1)
        return Recombiner(model, [table], data.target).predict(rows, donors, self.sets)


def find_drivers(
    board: Scoreboard,
    data: Dataset,
    splits: Splits,
    models: list[SplitModel],
    most_columns: int,
    runner: Runner,
) -> Drivers:
    """Measure the best model's importances on these splits, which have one of ``models`` each."""
    seed, names = board.judging.seed, column_names(data.X)
    columns = _columns_to_shuffle(board, data, most_columns)
    some_rows = at_most(ROWS_FOR_ASSOCIATION, np.arange(len(data)))
    clusters = stand_ins(take_rows(data.X, some_rows), columns)[:MOST_CLUSTERS]
    members = [[], *([j] for j in columns), *clusters]
    sets = np.array([np.isin(np.arange(len(names)), each) for each in members])

    is_used, roles = sample_of(splits, data, len(columns), seed_for(seed, "shuffled rows"))
    sample = splits.only(is_used)
    models = [models[j] for j in np.unique(splits.split_of_prediction[is_used])]
    jobs = []
    for j, fitted in enumerate(models):
        donors = donors_for(sample.test(j), sample.tested, roles, seed_for(seed, "donors", j))
        jobs.append(Shuffle(board.best, j, seed, fitted, sample.test(j), donors, sets))
    finished = runner.run(jobs, len(jobs), data)[board.best]
    if finished.failure is not None:
        raise InputError(f"The model failed on shuffled columns: {finished.failure}")

    by_split = list(zip(finished.outputs, np.diff(sample.starts), strict=True))
    outcomes = {
        str(k): Outcome(concatenate([each.take(slice(k * n, (k + 1) * n)) for each, n in by_split]))
        for k in range(len(sets))
    }
    lost = _losses(
        Scoreboard(Study(data.target, roles, sample, outcomes), board.measure, board.judging)
    )
    alone = [
        Importance(names[j], each.estimate, each.lower, each.upper)
        for j, each in zip(columns, lost, strict=False)
    ]
    together = [
        JointImportance([names[j] for j in cluster], each.estimate, each.lower, each.upper)
        for cluster, each in zip(clusters, lost[len(columns) :], strict=True)
    ]
    return Drivers(
        sorted(alone, key=lambda row: -np.nan_to_num(row.estimate)),
        sorted(together, key=lambda row: -np.nan_to_num(row.estimate)),
        len(sample.tested),
    )


def _columns_to_shuffle(board: Scoreboard, data: Dataset, most: int) -> list[int]:
    if data.X.shape[1] <= most:
        return list(range(data.X.shape[1]))
    rows, first_prediction = np.unique(board.study.splits.rows, return_index=True)
    some = at_most(ROWS_FOR_ASSOCIATION, np.arange(len(rows)))
    predicted = board.study.outcomes[board.best].held_out.take(first_prediction[some])
    return closest_to(data.task.outputs(predicted), take_rows(data.X, rows[some]), most)


def _losses(board: Scoreboard) -> list[Difference]:
    """Return how much worse each of the outcomes is than the first, with a paired interval."""
    as_it_is, *shuffled = map(board.statistic, board.study.outcomes)
    if as_it_is.undefined:
        raise InputError(f"On the rows that were shuffled, the score is {as_it_is.undefined}.")
    losses = []
    for each in shuffled:
        better, worse = (as_it_is, each) if board.measure.greater_is_better else (each, as_it_is)
        if _are_equal(as_it_is.outcome.held_out, each.outcome.held_out):
            losses.append(UNCHANGED)
        elif each.undefined:
            losses.append(replace(UNCHANGED, estimate=np.nan, lower=np.nan, upper=np.nan))
        else:
            losses.append(difference(better, worse, board.level, plain=False))
    return losses


def _are_equal(first: Predicted, second: Predicted) -> bool:
    """Whether they differ by no more than rounding, as where the model does not use a column."""
    pairs = zip(vars(first).values(), vars(second).values(), strict=True)
    return all(one is None or np.allclose(one, other, rtol=1e-12, atol=0) for one, other in pairs)


def importances_in(summary: Summary) -> tuple[list[Importance], list[JointImportance]]:
    """Return those of single columns, and of columns that were shuffled together."""
    if summary.kind == "diagnose":
        diagnosis = cast("DiagnosisSummary", summary)
        return diagnosis.importance or [], diagnosis.importance_together
    explanation = explanation_in(summary)
    drivers = explanation and explanation.drivers
    return (drivers.importance, drivers.together) if drivers else ([], [])


def ranked_drivers(summary: Summary) -> tuple[list[Importance], list[Importance]]:
    """Return the drivers down to the last that clearly matters, and then all other columns.

    Every sentence, table and figure has them in this order, which is by size. Columns that are
    alike and clearly matter together count as one driver; each of them alone is among the others.
    """
    alone, together = importances_in(summary)
    clusters, clustered = [], set()
    for cluster in (cluster for cluster in together if cluster.lower > 0):
        first = next((row.column for row in alone if row.column in cluster.columns), "")
        name = f"{first} (with {count(len(cluster.columns) - 1, 'column')} like it)"
        clusters.append(Importance(name, cluster.estimate, cluster.lower, cluster.upper))
        clustered.update(cluster.columns)
    singles = (row for row in alone if row.column not in clustered)
    ranked = sorted([*clusters, *singles], key=lambda row: -row.estimate)
    n_drivers = max((place for place, row in enumerate(ranked, 1) if row.lower > 0), default=0)
    return ranked[:n_drivers], [row for row in alone if row not in ranked[:n_drivers]]


def score_lost(summary: Summary) -> str:
    return f"{metric_name(summary.metric)} {'lost' if summary.greater_is_better else 'added'}"


def _table(explanation: Explanation, _: ResultSummary) -> pd.DataFrame | None:
    if explanation.drivers is None:
        return None
    table = frame_of(explanation.drivers.importance, ["column", *ESTIMATE], ESTIMATE)
    return table.rename(columns={"estimate": "importance"})


def drivers(summary: ResultSummary | DiagnosisSummary, *, whole: bool) -> Section | None:
    """List the columns by the score that is lost when each is shuffled."""
    alone, together = importances_in(summary)
    explanation = explanation_in(summary)
    model = summary.model_in_question
    title = f"What drives {model}"
    if not alone:
        reason = explanation and explanation.absent.get("importance")
        return Section(title, text=[f"This could not be measured. {reason}."]) if reason else None
    used = [row for row in chain(*ranked_drivers(summary)) if (row.lower, row.upper) != (0, 0)]
    if not used:
        return Section(title, text=["No column: shuffling changes none of its predictions."])
    shown, places = used[: IN_A_REPORT if whole else ON_A_SCREEN], decimals(used[0])
    header = ["column", score_lost(summary), interval_heading(summary)]
    rows = [[row.column, number(row.estimate, places), span(row, places)] for row in shown]
    if explanation is not None and explanation.effects:
        directions = {effect.column: direction(effect, summary) for effect in explanation.effects}
        header.append(output_name(summary))
        rows = [[*row, directions.get(row[0], "")] for row in rows]
    text = [
        f"{series(cluster.columns, limit=5)} carry similar information. Shuffled together, they "
        f"cost {with_interval(cluster, places)}."
        for cluster in together[: None if whole else CLUSTERS_ON_A_SCREEN]
        if (cluster.lower, cluster.upper) != (0, 0) and (whole or cluster.lower > 0)
    ]
    text.append(" ".join(_remarks(summary, len(alone))))
    table = TextTable(header, rows, "lrrl"[: len(header)])
    return Section(title, table, text, figures=["importance", "effects"])


def _remarks(summary: Summary, n_shuffled: int) -> Iterator[str]:
    yield "Each column was shuffled among held-out rows."
    if n_shuffled < summary.features:
        yield (
            f"Of {count(summary.features, 'column')}, only the {n_shuffled:,} most "
            "associated with the predictions were tried."
        )
    yield NOT_CAUSES


def _draw_importance(summary: Summary, ax: Any) -> Any:
    rows = list(chain(*ranked_drivers(summary)))[:MOST_DOTS]
    title = f"{label(score_lost(summary))} when shuffled"
    ax = dots(ax, title, [row.column for row in rows], rows, [BLUE] * len(rows))
    ax.axvline(0, color=MUTED, ls="--", lw=1, zorder=0)
    return ax


IMPORTANCE = Analysis(
    WHY,
    lambda summary: [drivers(summary, whole=True)],
    figures={
        "importance": Plot(
            "Importance",
            "The model relies on columns far to the right; columns that carry the same "
            "information hide each other.",
            _draw_importance,
            lambda summary: importances_in(summary)[0],
            table="importance",
        ),
    },
    tables={"importance": ExplanationTable("importance", _table, "it was not measured")},
    verbs=(*EVALUATIONS, "diagnose"),
)
