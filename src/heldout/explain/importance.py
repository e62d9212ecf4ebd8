"""Permutation importance (Breiman, 2001): what the held-out score loses when a column is shuffled.

Each split's own model predicts the shuffled rows. Where the run has kept it, that takes no fit.
"""

from dataclasses import dataclass, replace

import numpy as np

from heldout.analysis.inference.differences import Difference, difference
from heldout.analysis.scoreboard import Scoreboard
from heldout.dataset.dataset import Dataset
from heldout.dataset.features import column_names, take_rows
from heldout.engine.jobs import Job, Workspace
from heldout.engine.kept import SplitModel
from heldout.engine.runner import Runner
from heldout.errors import InputError
from heldout.explain.association import closest_to, stand_ins
from heldout.explain.output import outputs
from heldout.explain.shuffled_rows import donors_for, sample_of
from heldout.model.recombination import Recombiner, features_for
from heldout.predictions import Outcome, Predicted, Study, concatenate
from heldout.seeds import seed_for
from heldout.splits.splits import Splits, at_most
from heldout.summary.explanation import Drivers, Importance, JointImportance

ROWS_FOR_ASSOCIATION = 1_000
MOST_CLUSTERS = 10
UNCHANGED = Difference(0.0, 0.0, 0.0, 1.0, "")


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
    return closest_to(outputs(predicted, data.target), take_rows(data.X, rows[some]), most)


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
