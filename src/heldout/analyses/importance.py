"""Permutation importance (Breiman, 2001): what the held-out score loses when a column is shuffled.

Each split's own model predicts the shuffled rows. Where the run has kept it, that takes no fit.
"""

from __future__ import annotations

from dataclasses import dataclass, replace
from itertools import chain
from typing import TYPE_CHECKING, Any, cast

import numpy as np
import pandas as pd
from msgspec import Struct
from scipy import sparse
from scipy.cluster import hierarchy
from scipy.stats import rankdata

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
from heldout.analyses.checks.columns import max_correlations
from heldout.analyses.effects import directions, effects_in, needed_columns, output_name
from heldout.analyses.page import Section, TextTable
from heldout.analyses.set_up import interval_heading
from heldout.data.cells import column_kinds, comparable, named_columns
from heldout.data.column import ColumnKind
from heldout.data.dataset import Dataset
from heldout.data.features import Features, column_names, take_rows
from heldout.data.roles import Roles
from heldout.data.splits import Splits, from_pairs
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
    from heldout.analyses.summary import DiagnosisSummary, ResultSummary, Summary

MOST_SPLITS = 15
ENOUGH_ROWS = 1_000
"""No further repeat is taken beyond so many held-out rows."""
ROWS_OF_A_LARGE_SPLIT = 2_000
MERGED_FOLDS = 5
FEWEST_PREDICTIONS, MOST_PREDICTIONS, PREDICTIONS_A_ROW = 40_000, 200_000, 2
"""The predictions that all shuffles may take together grow with the table, within these limits."""
FEWEST_ROWS, MOST_ROWS = 500, 10_000
FEWEST_DONORS = 10

CLOSE = 0.7
"""The mean association from which columns are taken to stand in for each other."""
MOST_LEVELS = 20
FEWEST_ROWS_TO_ASSOCIATE = 20
ROWS_FOR_ASSOCIATION = 1_000
MOST_CLUSTERS = 10
UNCHANGED = Difference(0.0, 0.0, 0.0, 1.0, "")

ON_A_SCREEN, IN_A_REPORT = 5, 15
CLUSTERS_ON_A_SCREEN = 2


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

    @property
    def needed(self) -> set[str]:
        """The columns that the model clearly needs, alone or together with those like them."""
        together = {name for row in self.together if row.lower > 0 for name in row.columns}
        return together | {row.column for row in self.importance if row.lower > 0}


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
    clusters = _stand_ins(take_rows(data.X, some_rows), columns)[:MOST_CLUSTERS]
    members = [[], *([j] for j in columns), *clusters]
    sets = np.array([np.isin(np.arange(len(names)), each) for each in members])

    is_used, roles = _sample_of(splits, data, len(columns), seed_for(seed, "shuffled rows"))
    sample = splits.only(is_used)
    models = [models[j] for j in np.unique(splits.split_of_prediction[is_used])]
    jobs = []
    for j, fitted in enumerate(models):
        donors = _donors_for(sample.test(j), sample.tested, roles, seed_for(seed, "donors", j))
        jobs.append(Shuffle(board.best, j, seed, fitted, sample.test(j), donors, sets))
    finished = runner.run(jobs, len(jobs), data)[board.best]
    if finished.failure is not None:
        raise InputError(f"The model failed on shuffled columns: {finished.failure}")

    by_split = list(zip(finished.outputs, np.diff(sample.starts), strict=True))
    outcomes = {
        str(k): Outcome(concatenate([each.take(slice(k * n, (k + 1) * n)) for each, n in by_split]))
        for k in range(len(sets))
    }
    study = Study(data.target, roles, sample, outcomes)
    lost = _losses(Scoreboard(study, board.measure, board.judging))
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


def splits_to_shuffle(splits: Splits, roles: Roles) -> list[int]:
    """Return the numbers of the splits whose models are shown shuffled rows.

    Two large splits are enough, unless the interval rests on the groups or periods of all.
    """
    if splits.kind == "leave-one-out" and len(splits) > MOST_SPLITS:
        return []
    if splits.kind == "forward":
        return list(range(len(splits)))[-MOST_SPLITS:]
    if roles.groups is None and splits.starts[1] >= ROWS_OF_A_LARGE_SPLIT:
        return list(range(min(2, len(splits))))
    ends = np.flatnonzero(np.diff(splits.repeat, append=-1)) + 1
    affordable = ends[(ends <= MOST_SPLITS) & (splits.starts[ends] <= ENOUGH_ROWS)]
    return list(range(min(MOST_SPLITS, max([ends[0], *affordable]))))


def merged_into_folds(splits: Splits) -> Splits:
    """Deal the splits of leave-one-out into a few folds, each of which then needs a fit."""
    pairs = []
    for fold in range(min(MERGED_FOLDS, len(splits))):
        test = np.sort(splits.rows[splits.split_of_prediction % MERGED_FOLDS == fold])
        pairs.append((np.setdiff1d(np.arange(splits.n_rows), test), test))
    return from_pairs("folds", splits.description, splits.n_rows, pairs, [0] * len(pairs))


def _sample_of(
    splits: Splits, data: Dataset, n_columns: int, seed: int
) -> tuple[np.ndarray, Roles]:
    """Return a mask of the held-out predictions to use, and roles whose weights undo the sampling.

    Each class has the same claim on the sample, so that a rare one keeps all its rows.
    """
    budget = np.clip(PREDICTIONS_A_ROW * len(data), FEWEST_PREDICTIONS, MOST_PREDICTIONS)
    n_rows = int(np.clip(budget // n_columns, FEWEST_ROWS, MOST_ROWS))
    if len(splits.rows) <= n_rows:
        return np.ones(len(splits.rows), dtype=bool), data.roles
    stratum = data.task.strata
    sizes = np.bincount(stratum[splits.rows], minlength=stratum.max() + 1)
    chance = np.minimum(1, _quota(sizes, n_rows) / np.maximum(sizes, 1))[stratum]
    is_drawn = np.random.default_rng(seed).random(len(data)) < chance
    if np.ptp(chance) == 0:
        return is_drawn[splits.rows], data.roles
    return is_drawn[splits.rows], replace(data.roles, weights=data.weights / chance)


def _donors_for(rows: np.ndarray, sample: np.ndarray, roles: Roles, seed: int) -> np.ndarray:
    """Draw for each of a split's held-out rows another, from which it takes its shuffled cells.

    The donors are held out by the same split, so the model knows their cells no better than the
    row's own. Only a split of very few rows or groups borrows from the whole ``sample``.
    """
    units = rows if roles.groups is None else roles.groups[rows]
    pool = rows if len(np.unique(units)) >= FEWEST_DONORS else sample
    chances = None if roles.weights is None else roles.weights[pool] / roles.weights[pool].sum()
    draws = np.random.default_rng(seed).choice(pool, (2, len(rows)), p=chances)
    return np.asarray(np.where(draws[0] == rows, draws[1], draws[0]))


def _quota(sizes: np.ndarray, total: int) -> float:
    """Return the most that one class may have, for all of them to add up to the total."""
    ascending = np.sort(sizes)
    left = total - (np.cumsum(ascending) - ascending)
    return float((left / np.arange(len(sizes), 0, -1)).max())


def _stand_ins(X: Features, columns: list[int]) -> list[list[int]]:
    """Cluster these columns by their association, and return the clusters of two or more.

    The association is Spearman's correlation for two numbers, Cramér's V for two categories, and
    the correlation ratio for one of each, all less what chance would give.
    """
    n_rows = X.shape[0]
    if len(columns) < 2 or n_rows < FEWEST_ROWS_TO_ASSOCIATE:
        return []
    bases = _bases(X, columns)
    widths = np.array([basis.shape[1] for basis in bases])
    is_own = np.repeat(np.eye(len(bases)), widths, axis=0)
    joined = np.hstack(bases)
    shared = is_own.T @ (joined.T @ joined) ** 2 @ is_own
    by_chance = np.outer(widths, widths) / (n_rows - 1)
    most = np.minimum.outer(widths, widths)
    association = np.sqrt(np.clip((shared - by_chance) / np.maximum(most - by_chance, 1e-6), 0, 1))
    distances = 1 - association[np.triu_indices(len(bases), 1)]
    cluster = hierarchy.fcluster(hierarchy.linkage(distances, "average"), 1 - CLOSE, "distance")
    clusters = [np.array(columns)[cluster == k].tolist() for k in dict.fromkeys(cluster)]
    return [members for members in clusters if len(members) > 1]


def _columns_to_shuffle(board: Scoreboard, data: Dataset, most: int) -> list[int]:
    """Of too many columns, return those that go most closely with the predictions.

    No target is looked at, so a column of noise gains no importance from being picked.
    """
    if data.X.shape[1] <= most:
        return list(range(data.X.shape[1]))
    rows, first_prediction = np.unique(board.study.splits.rows, return_index=True)
    some = at_most(ROWS_FOR_ASSOCIATION, np.arange(len(rows)))
    predicted = board.study.outcomes[board.best].held_out.take(first_prediction[some])
    X, predictions = take_rows(data.X, rows[some]), data.task.outputs(predicted)
    if sparse.issparse(X):
        closeness = max_correlations(X, predictions)
    else:
        centred = predictions - predictions.mean(axis=0)
        spread = (centred**2).sum() / max(1, len(centred) - 1)
        bases = _bases(X, list(range(X.shape[1])))
        closeness = np.array([((q.T @ centred) ** 2).sum() - q.shape[1] * spread for q in bases])
        # A text, or a column that only a user's own pipeline can read, cannot be judged so.
        kinds = column_kinds(X)
        closeness[[kinds.get(name, "text") == "text" for name in named_columns(X)]] = np.inf
    return sorted(np.argsort(-closeness, kind="stable")[:most].tolist())


def _bases(X: Features, columns: list[int]) -> list[np.ndarray]:
    """Return for each column an orthonormal basis of its centred ranks, or of its levels."""
    if sparse.issparse(X):
        return [_basis(pd.Series(cells), "number") for cells in X[:, columns].toarray().T]
    kinds, named = column_kinds(X), list(named_columns(X).items())
    return [_basis(named[j][1], kinds.get(named[j][0], "text")) for j in columns]


def _basis(cells: pd.Series, kind: ColumnKind) -> np.ndarray:
    if kind == "text":
        return np.zeros((len(cells), 0))
    values = comparable(cells, kind)
    if isinstance(values, pd.Categorical):
        _, codes, counts = np.unique(values.codes, return_inverse=True, return_counts=True)
        commonest = np.argsort(-counts, kind="stable")[:MOST_LEVELS]
        matrix = (codes[:, None] == commonest[counts[commonest] > 1]).astype(float)
    else:
        known = ~np.isnan(values)
        matrix = np.full((len(cells), 1), (known.sum() + 1) / 2)
        matrix[known, 0] = rankdata(values[known])
    directions, lengths, _ = np.linalg.svd(matrix - matrix.mean(axis=0), full_matrices=False)
    return directions[:, lengths > 1e-6]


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


def _table(found: Drivers, _: ResultSummary) -> pd.DataFrame:
    table = frame_of(found.importance, ["column", *ESTIMATE], ESTIMATE)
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
    if which_way := directions(summary):
        header.append(output_name(summary))
        rows = [[*row, which_way.get(row[0], "")] for row in rows]
    text = [
        f"{series(cluster.columns, limit=5)} carry similar information. Shuffled together, they "
        f"cost {with_interval(cluster, places)}."
        for cluster in together[: None if whole else CLUSTERS_ON_A_SCREEN]
        if (cluster.lower, cluster.upper) != (0, 0) and (whole or cluster.lower > 0)
    ]
    how = "Each column was shuffled among held-out rows."
    if len(alone) < summary.features:
        how += (
            f" Of {count(summary.features, 'column')}, only the {len(alone):,} most "
            "associated with the predictions were tried."
        )
    text.append(f"{how} This describes the model, not causes.")
    table = TextTable(header, rows, "lrrl"[: len(header)])
    drawn = {effect.column for effect in effects_in(summary, of_text=False)}
    figures = ["importance", "effects"] if drawn & needed_columns(summary) else ["importance"]
    return Section(title, table, text, figures=figures)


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
    tables={"importance": ExplanationTable("drivers", _table, "it was not measured")},
    verbs=(*EVALUATIONS, "diagnose"),
)
