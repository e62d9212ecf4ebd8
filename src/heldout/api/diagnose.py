"""Why a model is not better, and what to try next."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

from msgspec import structs

from heldout.analyses.checks.evidence import rescored
from heldout.analyses.checks.findings import Finding
from heldout.analyses.checks.run import most_serious_first
from heldout.analyses.diagnosis.bias_variance import true_values
from heldout.analyses.diagnosis.curves import SHARES
from heldout.analyses.diagnosis.remedies import OTHER_LEARNERS
from heldout.analyses.summary import DiagnosisSummary
from heldout.api.compete import compete, first_round
from heldout.api.examination import Examination, Questions
from heldout.api.outputs import Diagnosis
from heldout.api.plan import CheckpointOption, Plan, make_plan, make_runner
from heldout.data.dataset import digest
from heldout.data.splitting import make_splits
from heldout.digits import metric_name, with_interval
from heldout.errors import InputError
from heldout.estimators.base import name_in
from heldout.estimators.lineup import AUTO
from heldout.fitting.runner import Runner
from heldout.inference.scoreboard import Judging
from heldout.inference.study import Outcome
from heldout.model.foreign.recipe import recipe
from heldout.tasks.metrics.custom import Metric
from heldout.tasks.target import Costs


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
    top: float | str | None = None,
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
    """Say what holds a model back, and try the remedies; with curves, and bias and variance.

    Parameters
    ----------
    model : str, estimator, list or dict
        One model or several, as for ``evaluate``. ``"auto"`` is the one that that would choose.
    param : str, optional
        The setting to vary. By default the natural one of a known model: depth, neighbours,
        penalty, rounds, layers, degree or components. A network also has ``"depth"``.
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
        top=top,
        cv=cv,
        mute=mute,
    )
    given = _listed(model)
    is_auto = any(name_in(each) == AUTO for each in given)
    plan = _diagnosis_plan(plan, is_auto=is_auto)
    run_id = digest(plan.run_id, "diagnose", recipe(questions))[:32]
    runner = make_runner(
        plan, run_id, n_jobs=n_jobs, client=client, checkpoint=checkpoint, progress=progress
    )
    is_built_in = all(name_in(each) is not None for each in given)
    examine = partial(Examination, questions=questions, runner=runner, is_built_in=is_built_in)
    true_values(true_function, plan.data)  # so that a mistake in it costs no fit
    first, *others = (_of_the_choice if is_auto else _of_each)(plan, runner, examine)
    unique: dict[Any, Finding] = {}
    for finding in (finding for each in (first, *others) for finding in each.findings):
        unique.setdefault((finding.code, finding.columns or finding.message), finding)
    return Diagnosis(
        structs.replace(
            first,
            id=run_id,
            findings=most_serious_first(list(unique.values())),
            others=[structs.replace(each, id=run_id, findings=[]) for each in others],
        )
    )


def _diagnosis_plan(plan: Plan, *, is_auto: bool) -> Plan:
    """Check that the plan suits a diagnosis, and spare a slow model the repeats."""
    splits = plan.splits
    if splits.estimate != "oob":
        raise InputError(
            "Curves set the training score beside the held-out one, so take a cv that does "
            "not blend them."
        )
    if is_auto:  # which is chosen exactly as in an evaluation
        return plan
    is_slow = any(procedure.traits.slow for procedure in plan.procedures.values())
    if "cv" in plan.assumed and splits.repeat[-1] > 0 and is_slow:
        splits = make_splits(int(splits.fold.max()) + 1, plan.data, plan.seed)
    return replace(plan, splits=splits, kind="diagnose")


def _listed(model: Any) -> list[Any]:
    if isinstance(model, Mapping):
        return list(model.values())
    return list(model) if isinstance(model, list | tuple) else [model]


def _of_each(
    plan: Plan, runner: Runner, examine: Callable[..., Examination]
) -> list[DiagnosisSummary]:
    examined = [examine(plan, name=name, procedure=each) for name, each in plan.procedures.items()]
    for each in examined:
        _ = each.grid  # so that a mistake in the setting costs few fits
    contest = compete(plan, runner.doing("Fitting"))
    examined += [
        examine(plan, name=name, procedure=contest.procedure(name)) for name in plan.blends
    ]
    others: dict[str, Outcome] = {}
    return [each.diagnosis(contest, contest.board, others) for each in examined]


def _of_the_choice(
    plan: Plan, runner: Runner, examine: Callable[..., Examination]
) -> list[DiagnosisSummary]:
    """Diagnose the model that an evaluation chooses. Of repeats that nobody asked for, take one."""
    contest = compete(plan, runner.doing("Choosing the model"))
    whole, best = contest.board, contest.board.best
    board, plan = whole, replace(plan, kind="diagnose")
    if "cv" in plan.assumed and plan.splits.repeat[-1] > 0:
        n_splits = first_round(plan.splits)
        outcomes = whole.study.outcomes | {
            best: replace(whole.study.outcomes[best], n_splits=n_splits)
        }
        board = rescored(whole, outcomes=outcomes).as_far_as(best)
        plan = replace(plan, splits=board.study.splits)
    others = {
        in_words: outcome
        for name, in_words in OTHER_LEARNERS.items()
        if (outcome := board.study.outcomes.get(name)) and outcome.n_splits is None
    }
    summary = examine(plan, name=best, procedure=contest.procedure(best)).diagnosis(
        contest, board, others
    )
    choice = (
        f"It is the best of {len(whole.contenders)} models. Allowing for that choice, expect "
        f"{metric_name(plan.measure.name)} {with_interval(whole.selected)} of it."
    )
    return [structs.replace(summary, evidence=[*summary.evidence, choice])]
