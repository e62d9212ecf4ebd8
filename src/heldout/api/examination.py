"""The rounds of fits by which one model is diagnosed."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from msgspec import structs

from heldout.analyses.checks.evidence import Evidence, rescored
from heldout.analyses.checks.run import OF_DATA, OF_SCORES, run_checks
from heldout.analyses.checks.survey import Survey
from heldout.analyses.diagnosis.bias_variance import (
    Truth,
    decompose,
    rows_alike,
    true_values,
    with_noise_of_replicates,
)
from heldout.analyses.diagnosis.curves import (
    FEWEST_ROWS,
    HALF,
    SHARES,
    at_each_value,
    on_fewer_rows,
)
from heldout.analyses.diagnosis.permutation import PermutationTest, permutation_test
from heldout.analyses.diagnosis.remedies import (
    MORE_ROWS,
    Remedy,
    at_a_setting,
    changes_to,
    other_learners,
)
from heldout.analyses.diagnosis.trials import advice_from, rank_remedies
from heldout.analyses.diagnosis.verdict import judge
from heldout.analyses.importance import Drivers, find_drivers
from heldout.analyses.segments.finding import find_segments
from heldout.analyses.summary import DiagnosisSummary
from heldout.api.compete import Contest
from heldout.api.plan import Plan
from heldout.errors import InputError, check_share, check_whole, quote
from heldout.fitting.blending import AnyProcedure
from heldout.fitting.complexity import ComplexityGrid, complexity_grid
from heldout.fitting.crossfit import crossfit, refit
from heldout.fitting.procedure import Procedure
from heldout.fitting.runner import Runner
from heldout.inference.scoreboard import Scoreboard
from heldout.inference.study import BASELINES, Outcome
from heldout.learners.base import LARGE_TABLE
from heldout.learners.settings import richness
from heldout.plain_data import as_setting
from heldout.run.summarise import summarise_diagnosis
from heldout.tasks.metrics.custom import Metric

MOST_COLUMNS_SHUFFLED = 500
ROUNDS, ROUNDS_IF_SLOW = 100, 30
"""On each share of the rows there are a third as many, and at least ten."""


@dataclass(frozen=True)
class Questions:
    """What a diagnosis is asked, beyond the plan of an evaluation."""

    param: str | None = None
    values: Sequence[Any] | None = None
    sizes: Sequence[float] = SHARES
    rounds: int | None = None
    true_function: Callable[[Any], Any] | None = None
    permutations: int = 0
    importance: bool = False

    def __post_init__(self) -> None:
        check_whole("permutations", self.permutations, 0)
        if self.rounds is not None:
            check_whole("rounds", self.rounds, 5)
        for share in self.sizes:
            if share != 1:
                check_share("each of sizes", share)


@dataclass(frozen=True, eq=False)
class Examination:
    """One model that is to be diagnosed. The plan's splits are those of the diagnosis."""

    plan: Plan
    questions: Questions
    runner: Runner
    name: str
    procedure: AnyProcedure
    is_built_in: bool

    @cached_property
    def settled(self) -> AnyProcedure:
        """The procedure with the settings that its search chooses on all rows."""
        plan, procedure = self.plan, self.procedure
        if not procedure.searches:
            return procedure
        return procedure.settled_as(refit(self.name, procedure, plan.data, plan.seed, self.runner))

    @cached_property
    def grid(self) -> ComplexityGrid | None:
        """The procedure at each value of the setting that is varied."""
        param, values, settled = self.questions.param, self.questions.values, self.settled
        natural = settled.complexity if isinstance(settled, Procedure) else None
        if param is None and natural is None and values is not None:
            raise InputError("Say which setting these values are for: --param (param=).")
        if not isinstance(settled, Procedure):
            if param is not None:
                raise InputError("A blend has no setting to vary. Diagnose one of its members.")
            return None
        is_natural = natural is not None and natural.rpartition("__")[2] == param
        # A user's own estimator and setting are taken as they are.
        is_freed = param is None or (self.is_built_in and is_natural)
        varied = settled.unrestrained() if is_freed else settled
        if (grid := complexity_grid(varied, self.plan.data, param, values)) is None:
            return None
        before = settled.learner.parameters()
        changed = (
            varied.learner.parameters().items() if varied.learner is not settled.learner else ()
        )
        set_aside = [
            f"{key}={value}" for key, value in changed if key != grid.name and value != before[key]
        ]
        return replace(grid, set_aside=set_aside)

    def diagnosis(
        self, contest: Contest, fitted: Scoreboard, others: dict[str, Outcome]
    ) -> DiagnosisSummary:
        """Carry it out. ``fitted`` has the model's own outcome, and ``others`` gathers those of
        the other learners, which several models share.
        """
        plan, name, grid, runner = self.plan, self.name, self.grid, self.runner
        data, splits, seed = plan.data, plan.splits, plan.seed
        own = {
            each: fitted.study.outcomes[each]
            for each in (name, *BASELINES)
            if each in fitted.study.outcomes
        }
        alone = rescored(fitted, outcomes=own)
        if failure := own[name].failure:
            raise InputError(f"The model {quote(name)} failed: {failure}")
        if why := alone.statistic(name).undefined:
            raise InputError(
                f"The {plan.measure.name} of {quote(name)} is {why}. Choose another metric."
            )

        reducing = runner.doing("On fewer rows")
        training_rows, on_fewer = on_fewer_rows(
            self.procedure, data, splits, self._shares, seed, reducing
        )
        training_rows[name] = float(np.mean([len(train) for train, _ in splits]))
        values = [as_setting(value) for value in grid.values] if grid else []
        settings = grid.settings if grid else []
        outcomes = own | on_fewer
        if grid:
            at_settings = at_each_value(
                grid, data, splits, seed, runner.doing(f"Varying {grid.name}")
            )
            outcomes |= dict(zip(settings, at_settings, strict=True))

        learners = other_learners(self.procedure, data, self._metric)
        changes = {
            each.change: each
            for each in changes_to(self.procedure, self.settled, data, self._metric)
        }
        untried = {
            key: each.procedure
            for key, each in (learners | changes).items()
            if each.procedure and key not in others
        }
        found = crossfit(untried, data, splits, seed, runner.doing("Trying remedies")) | others
        others |= {key: found[key] for key in learners}
        board = rescored(alone, outcomes=outcomes | {key: found[key] for key in learners | changes})
        remedies = self._with_a_score(board, settings, learners | changes)
        tried = rank_remedies(board, name, remedies)

        verdict = judge(board, name, settings, self.procedure.traits, tried)
        rows_may_help = verdict.more_rows != "no"
        survey, quiet = Survey(data, plan.aside), replace(runner, progress=False)
        evidence = Evidence(
            survey, plan.source, alone, {name: self.procedure}, quiet, season=plan.season
        )
        return summarise_diagnosis(
            board,
            plan.facts(),
            run_checks(OF_DATA | OF_SCORES, evidence, plan.muted),
            model=name,
            verdict=verdict,
            training_rows=training_rows,
            param=grid.name if grid else None,
            param_values=list(zip(settings, values, strict=True)),
            set_aside=list(grid.set_aside) if grid else [],
            trials=[each.trial for each in tried],
            n_tried=len(remedies),
            advice=advice_from(
                tried, len(remedies), plan.measure.name, rows_may_help=rows_may_help
            ),
            segments=find_segments(alone, survey),
            permutation_test=self._against_chance(),
            drivers=self._drivers(contest, alone),
            **self._bias_and_variance(board),
        )

    @property
    def _metric(self) -> str | Metric:
        return self.plan.metric or self.plan.measure.name

    @property
    def _shares(self) -> list[float]:
        return sorted(set(self.questions.sizes) - {1})

    def _with_a_score(
        self, board: Scoreboard, settings: list[str], others: dict[str, Remedy]
    ) -> dict[str, Remedy]:
        """Return every remedy that could be fitted and that changes anything, by its outcome."""
        own, remedies = board.statistic(self.name), {}
        for place, setting in enumerate(settings):
            assert self.grid is not None
            is_simpler = board.measure.sign * (board.statistic(setting).training - own.training) < 0
            if isinstance(self.settled, Procedure) and not self.grid.set_aside:
                # Where the setting's direction is known, that is surer than a training score.
                varied, as_it_is = (
                    richness(each.parameters())
                    for each in (self.grid.procedures[place], self.settled)
                )
                is_simpler = varied < as_it_is if varied != as_it_is else is_simpler
            remedies[setting] = at_a_setting(self.grid, place, is_simpler=is_simpler)
        remedies |= others | ({HALF: MORE_ROWS} if HALF in board.study.outcomes else {})
        scored = {
            key: board.statistic(key) for key in remedies if not board.statistic(key).undefined
        }
        return {
            key: remedies[key]
            for key, each in scored.items()
            if (each.estimate, each.training) != (own.estimate, own.training)
        }

    def _bias_and_variance(self, board: Scoreboard) -> dict[str, Any]:
        data, seed, grid = self.plan.data, self.plan.seed, self.grid
        values = true_values(self.questions.true_function, data)
        truth = None if values is None else Truth(values, rows_alike(values, board))
        is_slow = self.procedure.traits.slow or len(data) > LARGE_TABLE
        rounds = self.questions.rounds or (ROUNDS_IF_SLOW if is_slow else ROUNDS)
        fewer, runner = min(rounds, max(10, rounds // 3)), self.runner.doing("Bias and variance")
        shares = [share for share in self._shares if share * len(data) >= FEWEST_ROWS]
        found = [
            each
            for share in (*shares, 1)
            for each in decompose(
                [self.procedure],
                data,
                truth,
                fewer if share < 1 or grid else rounds,
                seed,
                runner,
                share,
            )
        ]
        found += decompose(grid.procedures, data, truth, rounds, seed, runner) if grid else []
        found = with_noise_of_replicates(found, data) if truth is None else found
        by_rows, by_setting = found[: len(shares) + 1], found[len(shares) + 1 :]
        pairs = zip(by_setting, grid.values, strict=True) if grid else [(by_rows[-1], None)]
        at_values = [structs.replace(each, value=as_setting(value)) for each, value in pairs]
        return {"rounds": rounds, "by_rows": by_rows, "bias_variance": at_values}

    def _against_chance(self) -> PermutationTest | None:
        plan, n_shuffles = self.plan, self.questions.permutations
        if not n_shuffles:
            return None
        runner = self.runner.doing("Shuffling the target")
        return permutation_test(
            self.procedure, plan.measure, plan.data, n_shuffles, plan.seed, runner
        )

    def _drivers(self, contest: Contest, alone: Scoreboard) -> Drivers | None:
        if not self.questions.importance:
            return None
        whole = contest.board
        own = rescored(
            whole, outcomes={each: whole.study.outcomes[each] for each in alone.study.outcomes}
        )
        models = replace(contest, board=own).split_models(self.procedure)
        runner = self.runner.doing("Shuffling columns")
        return find_drivers(own, self.plan.data, *models, MOST_COLUMNS_SHUFFLED, runner)
