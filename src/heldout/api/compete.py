"""The models compete, in rounds, so that fits are spent where they decide something."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np

from heldout.analyses.importance import merged_into_folds, splits_to_shuffle
from heldout.api.plan import Plan
from heldout.data.splits import Splits
from heldout.errors import InputError
from heldout.fitting.assembly import assemble
from heldout.fitting.blending import (
    AnyProcedure,
    Blending,
    blend_outcome,
    final_mixture,
    mixable_members,
    needed_members,
)
from heldout.fitting.crossfit import Rounds
from heldout.fitting.jobs import Kept, SplitModel
from heldout.fitting.runner import Runner
from heldout.inference.baseline import baseline_outcomes
from heldout.inference.comparison import compare_with_best
from heldout.inference.scoreboard import Scoreboard, with_labels_of_the_budget
from heldout.inference.statistic import overfit_of
from heldout.inference.study import BASELINE, Outcome, Study
from heldout.seeds import seed_for
from heldout.series.origins import by_origin
from heldout.tasks.metrics import ranking

SHARE_OF_AN_EARLY_LOOK = 0.2
"""Of the chance of calling an equal model worse."""
ROWS_FOR_AN_EARLY_LOOK = 600
ROWS_TO_TELL_APART = 4_000
"""Without repeats, the first round ends with the fold that brings so many held-out rows."""


@dataclass(frozen=True, eq=False)
class Contest:
    """A competition that has ended."""

    plan: Plan
    """As far as it was carried out."""
    board: Scoreboard
    rounds: Rounds

    def procedure(self, name: str) -> AnyProcedure:
        """Return that of a model or of the baseline. A blend has its final weights."""
        if blend := self.plan.blends.get(name):
            return replace(blend, mixture=final_mixture(blend, self.board.study))
        return self.plan.procedures.get(name) or assemble(BASELINE, self.plan.data)

    def split_models(self, chosen: AnyProcedure) -> tuple[Splits, list[SplitModel]]:
        """Return the splits to measure importance on, and the best's model of each."""
        rounds, names = self.rounds, [self.board.best]
        if isinstance(chosen, Blending) and chosen.mixture is not None:
            names = list(chosen.mixture.weights)
        numbers = [j for j in rounds.splits_fitted(names[0]) if j in rounds.keep]
        splits = rounds.splits.take(numbers) if numbers else merged_into_folds(self.plan.splits)
        models = [
            SplitModel(
                chosen,
                splits.train(place),
                [seed_for(rounds.seed, name, j) for name in names],
                [rounds.kept(name, j) if numbers else Kept(None) for name in names],
            )
            for place, j in enumerate(numbers or range(len(splits)))
        ]
        return splits, models


def rounds_of(plan: Plan) -> Rounds:
    keep = splits_to_shuffle(plan.splits, plan.data.roles)
    return Rounds(plan.procedures, plan.data, plan.splits, plan.seed, keep)


def compete(plan: Plan, runner: Runner) -> Contest:
    """Fit the models on the splits, and score them beside their blends and the baselines."""
    names, ends = list(plan.procedures), [*times_to_drop(plan), len(plan.splits)]
    rounds = rounds_of(plan)
    if plan.measure is ranking.ROC_AUC:
        ranking.load_kernel()  # while the command's workers are still starting
    rounds.fit(names, range(ends[0]), runner)
    for start, end in pairwise(ends):
        survivors = still_in_the_running(plan, rounds, names)
        rounds.fit(survivors, range(start, end), runner.doing("Fitting more splits"))
    return Contest(plan, scoreboard_of(plan, rounds, names), rounds)


def times_to_drop(plan: Plan) -> list[int]:
    """Return the numbers of splits after which a model may go without its later fits.

    Splits that the user names are run in full. So are those in time, since one period says little
    of the next.
    """
    splits, first = plan.splits, first_round(plan.splits)
    is_default = "cv" in plan.assumed and plan.kind == "evaluate" and splits.kind == "folds"
    if not is_default or len(plan.procedures) < 2:
        return []
    is_large = first == 1 or splits.starts[2] >= ROWS_FOR_AN_EARLY_LOOK  # and so worth another look
    looks = sorted({first, 2}) if is_large else [first]
    return [look for look in looks if look < len(splits)]


def first_round(splits: Splits) -> int:
    """Return the number of splits in the first round."""
    if splits.repeat[-1] > 0:
        return int(np.count_nonzero(splits.repeat == 0))
    return min(len(splits), int(np.searchsorted(splits.starts, ROWS_TO_TELL_APART)))


def still_in_the_running(plan: Plan, rounds: Rounds, names: list[str]) -> list[str]:
    """Leave out each model that is clearly worse than the leader, and has no weight in a blend.

    With a margin, it must be clearly worse by more than that. On a large table, it is enough that
    a model does not clearly lead a blend, which does not need it.
    """
    board = scoreboard_of(replace(plan, existing=()), rounds, names)
    board = Scoreboard(board.study, board.measure, replace(board.judging, prefer="best"))
    blended = {name for outcome in board.study.outcomes.values() for name in outcome.weights}
    margin, worse = board.judging.margin or 0, set()
    # The test of two AUCs has no slack for a look before the last.
    most_p = (1 - board.level) * (SHARE_OF_AN_EARLY_LOOK if board.measure is ranking.ROC_AUC else 1)
    for row in compare_with_best(board):
        is_clear = row.verdict == "worse" and row.p_value < most_p
        if is_clear and min(abs(row.lower), abs(row.upper)) > margin:
            worse.add(row.model)
    running = [name for name in names if board.study.outcomes[name].n_splits is None]
    spare = _spare_beside_a_blend(plan, board)
    return [
        name for name in running if name not in spare and (name in blended or name not in worse)
    ]


def _spare_beside_a_blend(plan: Plan, board: Scoreboard) -> set[str]:
    """Return the models that would not be chosen now, and are not worth their fits to a blend.

    On a small table, to go on with only the luckiest models would flatter the blend's score.
    """
    is_small, judging = plan.splits.repeat[-1] > 0, plan.judging
    if is_small or judging.prefer != "best" or judging.margin or judging.primary:
        return set()
    blends = [blend for name, blend in plan.blends.items() if name in board.scored]
    mixed = {name for blend in blends for name in mixable_members(blend, board.study)}
    return mixed.difference([board.best], *(needed_members(each, board.study) for each in blends))


def scoreboard_of(plan: Plan, rounds: Rounds, names: Iterable[str]) -> Scoreboard:
    """Score these models on the splits that they have been fitted on so far."""
    outcomes = {name: rounds.outcome(name) for name in names}
    fitted = {name: rounds.splits_fitted(name) for name in outcomes if name not in rounds.failures}
    most: list[int] = max(fitted.values(), key=len, default=list(range(len(plan.splits))))
    for name, numbers in fitted.items():
        if len(numbers) < len(most):
            outcomes[name] = replace(outcomes[name], n_splits=len(numbers))
    return _scoreboard(plan, plan.splits.take(most), outcomes)


def _scoreboard(plan: Plan, splits: Splits, outcomes: Mapping[str, Outcome]) -> Scoreboard:
    failures = {name: outcome.failure for name, outcome in outcomes.items() if outcome.failure}
    if len(failures) == len(outcomes):
        sentences = [f"{name}: {failure}" for name, failure in failures.items()][:3]
        if any("could not convert" in failure for failure in failures.values()):
            sentences.append("Wrap a model that takes no text in heldout.Prepared.")
        raise InputError(f"No model could be fitted. {' '.join(sentences)}")
    study = Study(plan.data.target, plan.data.roles, splits, dict(outcomes), plan.data.X.shape[1])
    blends = {name: blend_outcome(blending, study) for name, blending in plan.blends.items()}
    baselines = baseline_outcomes(plan.data, splits, plan.measure, plan.series)
    given = {each.name: each.outcome(splits, plan.seed) for each in plan.existing}
    study = _with_a_split_for_each_origin(
        replace(study, outcomes=study.outcomes | blends | given | baselines, given=list(given))
    )
    measured = {
        name: replace(outcome, overfit=overfit_of(study, name))
        for name, outcome in study.outcomes.items()
    }
    board = Scoreboard(replace(study, outcomes=measured), plan.measure, plan.judging)
    return with_labels_of_the_budget(board)


def _with_a_split_for_each_origin(study: Study) -> Study:
    """One fit of a forecast serves several origins."""
    if study.target.outlook is None:
        return study
    splits, fit_of_split = by_origin(study.splits, study.target.outlook["origin"])
    outcomes = {
        name: replace(each, details=[each.details[j] for j in fit_of_split])
        if each.details
        else each
        for name, each in study.outcomes.items()
    }
    return replace(study, splits=splits, outcomes=outcomes)
