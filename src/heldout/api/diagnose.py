"""Why a model is not better, and what to try next."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from os import PathLike
from typing import Any

import numpy as np

from heldout.analysis.scoreboard import Judging, Scoreboard
from heldout.api.evaluate import compete, final_model
from heldout.api.plan import Plan, make_plan
from heldout.checks.evidence import Evidence
from heldout.checks.run import OF_DATA, OF_SCORES, run_checks
from heldout.checks.survey import Survey
from heldout.dataset.fingerprint import digest
from heldout.dataset.target import Costs
from heldout.diagnosis.bias_variance import decompose, true_values
from heldout.diagnosis.curves import SHARES, at_each_value, on_fewer_rows
from heldout.diagnosis.importance import check_shuffleable, importances
from heldout.diagnosis.permutation import permutation_test
from heldout.diagnosis.verdict import HALF, RICHER, judge, simpler_and_better
from heldout.engine.checkpoint import Checkpoint
from heldout.engine.crossfit import crossfit
from heldout.engine.runner import Runner
from heldout.errors import InputError, check_share, check_whole, quote
from heldout.fitting.details import plain
from heldout.fitting.recipe import recipe
from heldout.metrics.custom import Metric
from heldout.models.catalogue import LARGE
from heldout.models.complexity import (
    Dial,
    averages,
    boosts,
    dial_of,
    is_a,
    searches,
    settled,
    unrestrained,
)
from heldout.models.lineup import richer_model
from heldout.results.diagnosis import Diagnosis
from heldout.results.summarise import summarise_diagnosis
from heldout.splits.choose import make_splits
from heldout.summary.diagnosis import BiasVariance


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
    task: str = "auto",
    metric: str | Metric = "auto",
    pos_label: Any = None,
    costs: Costs | None = None,
    cv: Any = "auto",
    mute: str | Sequence[str] = (),
    level: float = 0.95,
    random_state: int = 0,
    n_jobs: int | None = None,
    client: Any = None,
    checkpoint: str | PathLike[str] | None = None,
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
        From ``X`` to the target without its noise, or to the likeliest class. It lets noise be
        told from bias.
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
    runner = Runner(
        n_jobs, progress, client, None if checkpoint is None else Checkpoint(checkpoint)
    )
    asked = Questions(
        isinstance(model, str),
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
        Judging(level, random_state),
        groups=groups,
        time=time,
        sample_weight=sample_weight,
        task=task,
        metric=metric,
        pos_label=pos_label,
        costs=costs,
        cv=cv,
        mute=mute,
    )
    return examine(diagnosis_plan(plan), asked, runner)


def diagnosis_plan(plan: Plan) -> Plan:
    if len(plan.models) != 1:
        raise InputError("A diagnosis is of one model. Name one, such as tree or linear.")
    if plan.splits.estimate != "oob":
        raise InputError(
            "Curves set the training score beside the held-out one, so take a cv that does "
            "not blend them."
        )
    [model], splits = plan.models.values(), plan.splits
    if "cv" in plan.assumed and splits.repeat[-1] > 0 and _slow(model):
        splits = make_splits(int(splits.fold.max()) + 1, plan.data, plan.judging.seed)
    return replace(plan, splits=splits, kind="diagnose")


def diagnosis_id(plan: Plan, asked: Questions) -> str:
    return digest(plan.run_id, recipe(asked))[:32]


def examine(plan: Plan, asked: Questions, runner: Runner) -> Diagnosis:
    [(name, model)], data, splits, seed = (
        plan.models.items(),
        plan.data,
        plan.splits,
        plan.judging.seed,
    )
    truth, dial = true_values(asked.true_function, data), _dial(plan, asked)
    if asked.importance:
        check_shuffleable(data)
    alone = compete(plan, runner.doing("Fitting"))
    if why := alone.statistic(name).undefined:
        raise InputError(
            f"The {plan.measure.name} of {quote(name)} is {why}. Choose another metric."
        )
    shares = sorted(set(asked.sizes) - {1})
    fewer = on_fewer_rows(model, data, splits, shares, seed, runner.doing("On fewer rows"))
    sizes = {
        HALF if share == 0.5 else f"{share:g} of the rows": found for share, found in fewer.items()
    }
    outcomes = alone.study.outcomes | {size: outcome for size, (_, outcome) in sizes.items()}
    settings = [f"{dial.name}={plain(value)}" for value in dial.values] if dial else []
    if dial:
        tried = at_each_value(
            dial.candidates, data, splits, seed, runner.doing(f"Varying {dial.name}")
        )
        if all(outcome.failure for outcome in tried):
            raise InputError(f"The model failed at every value of {dial.name}: {tried[0].failure}")
        outcomes |= dict(zip(settings, tried, strict=True))
    board = Scoreboard(replace(alone.study, outcomes=outcomes), plan.measure, plan.judging)
    # Once a simpler setting does better, no richer model can change the verdict.
    if not (averages(model) or boosts(model) or simpler_and_better(board, name, settings)):
        outcomes |= crossfit(
            {RICHER: richer_model(data)}, data, splits, seed, runner.doing("Trying a forest")
        )
        board = Scoreboard(replace(alone.study, outcomes=outcomes), plan.measure, plan.judging)

    rounds = asked.rounds or (30 if _slow(model) or len(data) > LARGE else 100)
    parts = decompose(
        dial.candidates if dial else [model],
        data,
        truth,
        rounds,
        seed,
        runner.doing("Bias and variance"),
    )
    values = [plain(value) for value in dial.values] if dial else [None]
    rows = {size: n for size, (n, _) in sizes.items()} | {
        name: float(np.mean([len(train) for train, _ in splits]))
    }
    verdict = judge(board, name, settings, model)
    against_chance, importance = None, None
    if asked.permutations:
        shuffling = runner.doing("Shuffling the target")
        against_chance = permutation_test(
            model, plan.measure, data, asked.permutations, seed, shuffling
        )
    if asked.importance:
        importance = importances(model, alone, data, runner.doing("Shuffling columns"))
    evidence = Evidence(
        Survey(data, plan.aside), plan.source, alone, plan.models, replace(runner, progress=False)
    )
    summary = summarise_diagnosis(
        board,
        replace(plan.facts(), id=diagnosis_id(plan, asked)),
        run_checks((*OF_DATA, *OF_SCORES), evidence, plan.muted),
        model=name,
        verdict=verdict,
        training_rows=rows,
        param=dial.name if dial else None,
        param_values=list(zip(settings, values, strict=False)),
        rounds=rounds,
        bias_variance=[BiasVariance(v, **each) for v, each in zip(values, parts, strict=True)],
        permutation_test=against_chance,
        importance=importance,
    )
    return Diagnosis(summary)


def _dial(plan: Plan, asked: Questions) -> Dial | None:
    [(name, model)] = plan.models.items()
    if searches(model):
        model = settled(model, final_model(plan, name))
    free = unrestrained(model)
    natural = dial_of(free, plan.data)
    if asked.param is None and natural is None and asked.values is not None:
        raise InputError("Say which setting these values are for: --param (param=).")
    # A user's own estimator and setting are taken as they are.
    if asked.param is None or (
        asked.built_in and natural is not None and natural.name == asked.param
    ):
        model = free
    return dial_of(model, plan.data, asked.param, asked.values)


def _slow(model: Any) -> bool:
    return averages(model) or boosts(model) or is_a(model, "MLP", "SVC", "SVR", "SearchCV")
