"""Why a model is not better, and what to try next."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from heldout.analyses.checks.evidence import Evidence, rescored
from heldout.analyses.checks.run import OF_DATA, OF_SCORES, run_checks
from heldout.analyses.checks.scores import FOREST
from heldout.analyses.checks.survey import Survey
from heldout.analyses.diagnosis.bias_variance import BiasVariance, decompose, true_values
from heldout.analyses.diagnosis.curves import SHARES, at_each_value, on_fewer_rows
from heldout.analyses.diagnosis.permutation import permutation_test
from heldout.analyses.diagnosis.verdict import judge, simpler_and_better
from heldout.analyses.importance import find_drivers
from heldout.api.compete import compete
from heldout.api.outputs import Diagnosis
from heldout.api.plan import CheckpointOption, Plan, make_plan, make_runner
from heldout.data.dataset import digest
from heldout.data.splitting import make_splits
from heldout.errors import InputError, check_share, check_whole, quote
from heldout.estimators.base import name_in
from heldout.fitting.assembly import richer_procedure
from heldout.fitting.complexity import ComplexityGrid, complexity_grid
from heldout.fitting.crossfit import crossfit, refit
from heldout.fitting.runner import Runner
from heldout.inference.scoreboard import Judging
from heldout.learners.base import LARGE_TABLE
from heldout.model.foreign.recipe import recipe
from heldout.plain_data import as_setting
from heldout.run.summarise import summarise_diagnosis
from heldout.tasks.metrics.custom import Metric
from heldout.tasks.target import Costs

MOST_COLUMNS_SHUFFLED = 500


@dataclass(frozen=True)
class Questions:
    """What a diagnosis is asked, beyond the plan of an evaluation."""

    built_in: bool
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


def diagnose(
    model: Any,
    X: Any,
    y: Any,
    *,
    param: str | None = None,
    values: Sequence[Any] | None = None,
    sizes: Sequence[float] = SHARES,
    rounds: int | None = None,
    true_function: Callable[[Any], Any] | None = None,
    permutations: int = 0,
    importance: bool = False,
    groups: Any = None,
    time: Any = None,
    sample_weight: Any = None,
    frequency: Any = None,
    event: Any = None,
    horizon: float | None = None,
    series: Any = None,
    season: int | None = None,
    gap: int | None = None,
    exposure: Any = None,
    order: Sequence[Any] | None = None,
    drop: Any = (),
    keep: Any = (),
    drop_duplicates: bool = False,
    not_missing: Any = (),
    task: str = "auto",
    metric: str | Metric = "auto",
    pos_label: Any = None,
    costs: Costs | None = None,
    cv: Any = "auto",
    interval: str = "auto",
    mute: str | Sequence[str] = (),
    level: float = 0.95,
    random_state: int = 0,
    n_jobs: int | None = None,
    client: Any = None,
    checkpoint: CheckpointOption = None,
    progress: bool | str = "auto",
) -> Diagnosis:
    """Learning and complexity curves, bias and variance, and a verdict in plain words.

    Parameters
    ----------
    model : str or estimator
    param : str, optional
        The setting to vary. By default the natural one of a known model: depth, neighbours,
        penalty, rounds, layers, degree or components.
    values : list, optional
    sizes : list of float
        The shares of the training rows for the learning curve, besides all of them.
    rounds : int, optional
        Bootstrap samples for bias and variance: by default 100, and 30 where fits are slow.
    true_function : callable, optional
        From ``X`` to the target without its noise, or to the likeliest class. It separates
        noise from bias.
    permutations : int
        Test the model against so many shuffles of the target.
    importance : bool
        Also find what the held-out score loses when each column is shuffled.

    The other parameters are those of ``evaluate``.

    Examples
    --------
    >>> from sklearn.datasets import load_wine
    >>> diagnose("stump", load_wine(as_frame=True).frame, "target").verdict.split(":")[0]
    'Underfitting'
    """
    questions = Questions(
        name_in(model) is not None,
        param,
        values,
        tuple(sizes),
        rounds,
        true_function,
        permutations,
        importance,
    )
    plan = make_plan(
        model,
        X,
        y,
        Judging(level, random_state, interval),
        groups=groups,
        time=time,
        sample_weight=sample_weight,
        frequency=frequency,
        event=event,
        horizon=horizon,
        series=series,
        season=season,
        gap=gap,
        exposure=exposure,
        order=order,
        drop=drop,
        keep=keep,
        drop_duplicates=drop_duplicates,
        not_missing=not_missing,
        task=task,
        metric=metric,
        pos_label=pos_label,
        costs=costs,
        cv=cv,
        mute=mute,
    )
    plan = _diagnosis_plan(plan)
    run_id = digest(plan.run_id, recipe(questions))[:32]
    runner = make_runner(
        plan, run_id, n_jobs=n_jobs, client=client, checkpoint=checkpoint, progress=progress
    )
    return _examine(plan, questions, run_id, runner)


def _diagnosis_plan(plan: Plan) -> Plan:
    """Check that the plan suits a diagnosis, and spare a slow model the repeats."""
    if len(plan.procedures) != 1:
        raise InputError("A diagnosis is of one model. Name one, such as tree or linear.")
    if plan.splits.estimate != "oob":
        raise InputError(
            "Curves set the training score beside the held-out one, so take a cv that does "
            "not blend them."
        )
    [procedure], splits = plan.procedures.values(), plan.splits
    if "cv" in plan.assumed and splits.repeat[-1] > 0 and procedure.traits.slow:
        splits = make_splits(int(splits.fold.max()) + 1, plan.data, plan.seed)
    return replace(plan, splits=splits, kind="diagnose")


def _examine(plan: Plan, questions: Questions, run_id: str, runner: Runner) -> Diagnosis:
    """Carry out a diagnosis. Each round of fits depends on what the ones before it showed."""
    [(name, procedure)] = plan.procedures.items()
    data, splits, seed = plan.data, plan.splits, plan.seed
    truth = true_values(questions.true_function, data)
    grid = _complexity_grid(plan, questions, runner)
    contest = compete(plan, runner.doing("Fitting"))
    alone = contest.board
    if why := alone.statistic(name).undefined:
        raise InputError(
            f"The {plan.measure.name} of {quote(name)} is {why}. Choose another metric."
        )

    shares, reducing = sorted(set(questions.sizes) - {1}), runner.doing("On fewer rows")
    training_rows, on_fewer = on_fewer_rows(procedure, data, splits, shares, seed, reducing)
    training_rows[name] = float(np.mean([len(train) for train, _ in splits]))
    outcomes = alone.study.outcomes | on_fewer
    values = [as_setting(value) for value in grid.values] if grid else [None]
    settings = [f"{grid.name}={value}" for value in values] if grid else []
    if grid:
        at_settings = at_each_value(grid, data, splits, seed, runner.doing(f"Varying {grid.name}"))
        outcomes |= dict(zip(settings, at_settings, strict=True))
    board = rescored(alone, outcomes=outcomes)
    # Once a simpler setting does better, no richer model can change the verdict.
    if not (procedure.traits.is_ensemble or simpler_and_better(board, name, settings)):
        richer = {FOREST: richer_procedure(data)}
        trying = runner.doing("Trying a forest")
        board = rescored(board, outcomes=outcomes | crossfit(richer, data, splits, seed, trying))

    is_slow = procedure.traits.slow or len(data) > LARGE_TABLE
    rounds = questions.rounds or (30 if is_slow else 100)
    procedures = grid.procedures if grid else [procedure]
    parts = decompose(procedures, data, truth, rounds, seed, runner.doing("Bias and variance"))
    against_chance, drivers = None, None
    if questions.permutations:
        shuffling = runner.doing("Shuffling the target")
        against_chance = permutation_test(
            procedure, plan.measure, data, questions.permutations, seed, shuffling
        )
    if questions.importance:
        shuffling = runner.doing("Shuffling columns")
        drivers = find_drivers(
            alone, data, *contest.split_models(procedure), MOST_COLUMNS_SHUFFLED, shuffling
        )

    survey, quiet = Survey(data, plan.aside), replace(runner, progress=False)
    evidence = Evidence(survey, plan.source, alone, plan.procedures, quiet, season=plan.season)
    summary = summarise_diagnosis(
        board,
        replace(plan.facts(), id=run_id),
        run_checks(OF_DATA | OF_SCORES, evidence, plan.muted),
        model=name,
        verdict=judge(board, name, settings, procedure.traits),
        training_rows=training_rows,
        param=grid.name if grid else None,
        param_values=list(zip(settings, values, strict=False)),
        rounds=rounds,
        bias_variance=[BiasVariance(v, **each) for v, each in zip(values, parts, strict=True)],
        permutation_test=against_chance,
        drivers=drivers,
    )
    return Diagnosis(summary)


def _complexity_grid(plan: Plan, questions: Questions, runner: Runner) -> ComplexityGrid | None:
    [(name, procedure)] = plan.procedures.items()
    if procedure.searches:
        procedure = procedure.settled_as(refit(name, procedure, plan.data, plan.seed, runner))
    natural = procedure.complexity
    if questions.param is None and natural is None and questions.values is not None:
        raise InputError("Say which setting these values are for: --param (param=).")
    is_natural = natural is not None and natural.rpartition("__")[2] == questions.param
    # A user's own estimator and setting are taken as they are.
    if questions.param is None or (questions.built_in and is_natural):
        procedure = procedure.unrestrained()
    return complexity_grid(procedure, plan.data, questions.param, questions.values)
