"""The permutation test: how often the model does as well when the target is shuffled."""

from dataclasses import dataclass, replace

import numpy as np

from heldout.analysis.scoreboard import Judging, Scoreboard
from heldout.dataset.dataset import Dataset
from heldout.engine.crossfit import crossfit
from heldout.engine.jobs import Job, Workspace
from heldout.engine.runner import Runner
from heldout.errors import InputError
from heldout.metrics.measure import Measure
from heldout.predictions import Study
from heldout.procedure.procedure import Procedure
from heldout.splits.choose import make_splits
from heldout.summary.diagnosis import PermutationTest

FOLDS = 5


@dataclass(frozen=True, eq=False)
class ShuffledTarget(Job[float]):
    """Gives the score of a whole cross-validation. Job 0 does not shuffle."""

    output_type = float

    procedure: Procedure
    measure: Measure

    def work(self, workspace: Workspace) -> float:
        data = workspace.data
        if self.number > 0:
            order = shuffle(data, np.random.default_rng([self.seed, 4, self.number]))
            data = replace(data, target=data.target.take(order))
        splits = make_splits(FOLDS, data, self.seed)
        outcomes = crossfit({"model": self.procedure}, data, splits, self.seed, Runner())
        study = Study(data.target, data.roles, splits, outcomes)
        board = Scoreboard(study, self.measure, Judging())
        return float(self.measure.shown(board.statistic("model").estimate))


def permutation_test(
    procedure: Procedure,
    measure: Measure,
    data: Dataset,
    permutations: int,
    seed: int,
    runner: Runner,
) -> PermutationTest:
    """Run Ojala and Garriga's (2010) test. A shuffle with no score counts as doing as well."""
    numbers = range(permutations + 1)
    jobs = (ShuffledTarget("shuffled", number, seed, procedure, measure) for number in numbers)
    finished = runner.run(jobs, len(numbers), data)["shuffled"]
    if finished.failure is not None or np.isnan(finished.outputs[0]):
        raise InputError(
            f"The permutation test has no score on {FOLDS} folds. {finished.failure or ''}"
        )
    real, *shuffled = finished.outputs
    rounding = 1e-12 * abs(real)
    worse = int(np.count_nonzero(measure.sign * (np.array(shuffled) - real) < -rounding))
    return PermutationTest(real, shuffled, p_value=1 - worse / (permutations + 1))


def shuffle(data: Dataset, rng: np.random.Generator) -> np.ndarray:
    """Draw which row's target each row gets.

    What ties targets together is kept: time is rotated, a target that belongs to the group moves
    between groups, and any other stays in its group.
    """
    roles, y, n = data.roles, data.target.values, len(data)
    if roles.groups is not None:
        _, first, group = np.unique(roles.groups, return_index=True, return_inverse=True)
        if (y == y[first][group]).all():
            return rng.permutation(first)[group]
        order, taken = np.argsort(group, kind="stable"), np.lexsort((rng.random(n), group))
    elif roles.order is not None:
        order = np.argsort(roles.order, kind="stable")
        taken = np.roll(order, rng.integers(1, n))
    else:
        return rng.permutation(n)
    return taken[np.argsort(order)]
