"""The permutation test: how often the model does as well when the target is shuffled."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from heldout.analysis.scoreboard import Judging, Scoreboard
from heldout.dataset.dataset import Dataset
from heldout.engine.crossfit import crossfit
from heldout.engine.jobs import Job, Piece
from heldout.engine.runner import Runner
from heldout.errors import InputError
from heldout.metrics.measure import Measure
from heldout.predictions import Study
from heldout.splits.choose import make_splits
from heldout.summary.diagnosis import PermutationTest

FOLDS = 5


@dataclass(frozen=True, eq=False)
class Shuffled(Job):
    """A whole cross-validation of ``estimator``, a model and a measure. Job 0 is not shuffled."""

    def work(self, data: Dataset) -> Piece:
        model, measure = self.estimator
        if self.number:
            order = shuffle(data, np.random.default_rng([self.seed, 4, self.number]))
            data = replace(data, target=data.target.take(order))
        splits = make_splits(FOLDS, data, self.seed)
        outcomes = crossfit({"model": model}, data, splits, self.seed, Runner())
        board = Scoreboard(Study(data.target, data.roles, splits, outcomes), measure, Judging())
        return Piece(details={"score": measure.shown(board.statistic("model").estimate)})


def permutation_test(
    model: Any, measure: Measure, data: Dataset, permutations: int, seed: int, runner: Runner
) -> PermutationTest:
    """Ojala and Garriga (2010). A shuffle that gives no score counts as doing as well."""
    jobs = (Shuffled("shuffled", n, (model, measure), seed) for n in range(permutations + 1))
    pieces = runner.run(jobs, permutations + 1, data)["shuffled"]
    if pieces[0].failure is not None or np.isnan(pieces[0].details["score"]):
        raise InputError(
            f"The permutation test has no score on {FOLDS} folds. {pieces[0].failure or ''}"
        )
    real, *shuffled = (piece.details["score"] for piece in pieces)
    worse = int(np.count_nonzero(measure.sign * (np.array(shuffled) - real) < -1e-12))
    return PermutationTest(real, shuffled, p_value=1 - worse / (permutations + 1))


def shuffle(data: Dataset, rng: np.random.Generator) -> np.ndarray:
    """Which row's target each row gets. What ties targets together is kept: time is rotated, a
    target that belongs to the group moves between groups, and any other stays in its group."""
    roles, y, n = data.roles, data.target.values, len(data)
    if roles.groups is not None:
        _, first, group = np.unique(roles.groups, return_index=True, return_inverse=True)
        if (y == y[first][group]).all():
            return rng.permutation(first)[group]
        order, taken = np.argsort(group, kind="stable"), np.lexsort((rng.random(n), group))
    elif roles.time is not None:
        order = np.argsort(roles.time, kind="stable")
        taken = np.roll(order, rng.integers(1, n))
    else:
        return rng.permutation(n)
    return taken[np.argsort(order)]
