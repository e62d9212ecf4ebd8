"""The permutation test: how often the model does as well when the target is shuffled."""

from __future__ import annotations

from dataclasses import dataclass, replace
from math import isnan
from typing import TYPE_CHECKING, Annotated, Any

import numpy as np
from msgspec import Meta, Struct

from heldout.analyses.analysis import TRUST, Analysis, Plot
from heldout.analyses.page import Section
from heldout.analyses.set_up import metric_title
from heldout.data.dataset import Dataset
from heldout.data.splitting import make_splits
from heldout.drawing import INK, SKY, canvas, legend
from heldout.errors import InputError
from heldout.fitting.blending import AnyProcedure
from heldout.fitting.crossfit import crossfit
from heldout.fitting.jobs import Job, Workspace
from heldout.fitting.runner import Runner
from heldout.inference.scoreboard import Judging, Scoreboard
from heldout.inference.study import Study
from heldout.plain_data import Number
from heldout.tasks.metrics.measure import Measure

if TYPE_CHECKING:
    from heldout.analyses.summary import DiagnosisSummary

FOLDS = 5


class PermutationTest(Struct, frozen=True):
    score: float
    shuffled: list[Number]
    """The score on each shuffle of the target."""
    p_value: Annotated[float, Meta(ge=0, le=1)]


@dataclass(frozen=True, eq=False)
class ShuffledTarget(Job[float]):
    """Gives the score of a whole cross-validation. Job 0 does not shuffle."""

    output_type = float

    procedure: AnyProcedure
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
    procedure: AnyProcedure,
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


def against_chance(summary: DiagnosisSummary) -> Section | None:
    test = summary.permutation_test
    if test is None:
        return None
    shuffles = len(test.shuffled)
    as_good = round(test.p_value * (shuffles + 1)) - 1
    text = (
        f"{as_good:,} of {shuffles:,} shuffles of the target scored as well as the real one: "
        f"p = {test.p_value:.2g}."
    )
    return Section(
        "Against chance", text=[f"For {summary.model}, {text}"], figures=["permutation_test"]
    )


def _draw(summary: DiagnosisSummary, ax: Any) -> Any:
    test = summary.permutation_test
    assert test is not None
    shuffled = [score for score in test.shuffled if not isnan(score)]
    bins = np.histogram_bin_edges([*shuffled, test.score], 30)
    ax = canvas(ax, metric_title(summary), "shuffles")
    ax.hist(shuffled, bins, color=SKY, label="shuffled target")
    ax.locator_params("y", integer=True)
    ax.axvline(test.score, color=INK, lw=2, label="real target")
    legend(ax)
    return ax


PERMUTATIONS = Analysis(
    TRUST,
    lambda summary: [against_chance(summary)],
    figures={
        "permutation_test": Plot(
            "Against chance",
            "The further the line is from the scores on a shuffled target, the less it can be "
            "luck.",
            _draw,
            lambda summary: summary.permutation_test,
        ),
    },
    verbs=("diagnose",),
)
