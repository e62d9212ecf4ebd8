"""The main job: from a table to a chosen model with an honest score."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from msgspec import structs

from heldout.analyses.analysis import Subject
from heldout.analyses.checks.evidence import Evidence
from heldout.analyses.checks.run import ALL, run_checks
from heldout.analyses.checks.survey import Survey
from heldout.analyses.description import describe_columns
from heldout.analyses.outliers import find_outliers
from heldout.analyses.sample_size import count_parameters
from heldout.analyses.segments.finding import find_segments
from heldout.analyses.tree import outline_of
from heldout.api.compete import compete
from heldout.api.explaining import explain_run
from heldout.api.forecast import next_cases
from heldout.api.plan import CheckpointOption, Plan, make_plan, make_runner
from heldout.api.result import Result
from heldout.api.schedule import compete_in_time
from heldout.data.dataset import Dataset, digest
from heldout.data.profile import profile_of
from heldout.data.subgroups import row_names
from heldout.errors import InputError, quote
from heldout.estimators.base import procedure_of
from heldout.fitting.blending import AnyProcedure, Blending
from heldout.fitting.crossfit import refit
from heldout.fitting.runner import Runner, TimeLimit
from heldout.fitting.search import with_decision
from heldout.inference.baseline import error_of_median
from heldout.inference.scoreboard import Judging, Scoreboard
from heldout.inference.scores import Prefer
from heldout.inference.statistic import cases_of
from heldout.learners.base import least_leaf
from heldout.learners.preparation.training import Training
from heldout.learners.tree import RULES, TREE
from heldout.model.decision import Decision
from heldout.model.model import Model
from heldout.run.ledger import other_runs_in_process
from heldout.run.run import FreshRun
from heldout.seeds import at_most, seed_for
from heldout.tasks.catalogue import prunes_by_probabilities
from heldout.tasks.metrics.budget import priorities, threshold_for_share
from heldout.tasks.metrics.custom import Metric
from heldout.tasks.target import Costs
from heldout.tasks.task import Task

ROWS_TO_SEE_GRADES, FEW_GRADES = 20_000, 200
PRUNING_WITH_A_RULE = ("cost_complexity", "depth", "early_stopping")


def evaluate(
    models: Any,
    X: Any,
    y: Any,
    *,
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
    feature_sets: Mapping[str, Sequence[Any]] | None = None,
    by: Any = None,
    top: float | str | None = None,
    given: Any = None,
    primary: str | None = None,
    prefer: Prefer = "best",
    margin: float | None = None,
    interval: str = "auto",
    mute: str | Sequence[str] = (),
    level: float = 0.95,
    time_limit: float | TimeLimit | None = None,
    random_state: int = 0,
    n_jobs: int | None = None,
    client: Any = None,
    checkpoint: CheckpointOption = None,
    progress: bool | str = "auto",
) -> Result:
    """Choose among models, and say how good the chosen one will be on new data.

    Parameters
    ----------
    models : str, estimator, list or dict
        ``"auto"``, a built-in name, an estimator, a list of those, or a dict from name to those.
        ``Prepared`` and ``Tuned`` may stand around a name, or around ``"auto"``. A built-in that a
        list has after ``"auto"`` takes the place of the one that it brings. ``"blend"``, which
        ``"auto"`` includes, mixes the other models. A baseline is always added.
    X : frame, Arrow table, array or sparse matrix
    y, groups, time, sample_weight : array or str
        A string names a column of ``X``, which is then not a feature. Groups and time are honoured
        by every split and interval. Weights are rescaled to a mean of 1.
    frequency : array or str, optional
        How many equal rows each row stands for, as in a table of counts.
    event : array or str, optional
        Makes the task survival: ``y`` is the time followed, and this says whether it ended in the
        event. If it is not 0 and 1, or no and yes, name the event's value as ``pos_label``.
    horizon : float, optional
        The time by which the risk of the event is predicted. By default a round one that a third
        of the rows reach. With a ``time`` and no ``event``, it is the steps of a forecast.
    series : array, str or list of str, optional
        Asks for a forecast of each series that these columns name. It needs a ``time``.
    season : int, optional
        The periods of a season, or 1 for none. By default it is found from the times.
    gap : int, optional
        The times to leave unused before each tested period, as in ``ForwardChaining``.
    exposure : array or str, optional
        Makes the task counts: what each was counted over, such as years or people.
    order : list, optional
        Makes the task ordered: the classes, from the lowest up.
    drop : str or list, optional
        Columns that are no features. The checks still look at them, and ``by`` may name one.
    keep : str or list, optional
        Columns that stay features though they look like identifiers.
    drop_duplicates : bool
        Keep only the first of equal rows.
    not_missing : value or list, optional
        Cells that are real, though they look like a gap: ``"NA"``, or a number such as 9999 that
        lies far beyond the rest of its column.
    task : {"auto", "classification", "regression", "count", "ordered", "survival", "forecast"}
        Numbers with fractions, or with more than 20 distinct values, mean regression.
    metric : str or Metric
        What to rank by: by default cost if there are costs, else ROC AUC for two classes,
        accuracy for more, RMSE for regression, Poisson deviance for counts, the ranked
        probability score for ordered classes, concordance for survival, and MASE for a forecast.
    pos_label : label, optional
        By default 1, true or yes where the classes are spelled so, else the rarer class.
    costs : dict, optional
        ``{(actual, predicted): cost}``. A mistake that is not listed costs 1.
    cv : "auto", int, scheme, scikit-learn splitter or list of index pairs
        Under ``"auto"``, a model that is of no use after the first round is fitted no more.
    feature_sets : dict, optional
        ``{name: columns}``. Each model competes on each set, as ``model[name]``.
    prefer : {"best", "simple", "fast"}
        Take the best score, or the smallest or quickest model that is about as good. Under
        ``"best"``, a model must lead a blend by one standard error to be taken before it.
    by : array, str or list of str, optional
        Also score the chosen model within each of these subgroups. Several columns, or a frame
        of them, are taken one by one. A column that is also in ``drop`` is no feature.
    top : float, int or str, optional
        A budget: the share (``0.05`` or ``"5%"``) or the number of these rows that is acted on, the
        highest first. Scores, ranking, tuning and the model's threshold are then of that.
    given : array, str or list of str, optional
        An existing score or prediction, to be beaten on the same rows. It is no feature.
    primary : str, optional
        The model that was named beforehand. It is handed over, whatever the others score.
    margin : float, optional
        Call a model equivalent to the best if their difference is surely smaller than this.
    interval : {"auto", "corrected_t"}
        ``"corrected_t"`` is Nadeau and Bengio's published interval and test.
    mute : str or list of str
        The codes of checks not to run, or ``"all"``.
    level : float
        The coverage of the intervals.
    time_limit : float, optional
        End in about so many seconds, with fewer models or splits if needed. The result then
        depends on the machine.
    random_state : int
    n_jobs : int, optional
        Cores to use, -1 for all. The result does not depend on it.
    client : dask.distributed.Client, optional
        Fit on a cluster. The result does not depend on it.
    checkpoint : path, optional
        A folder that keeps each finished fit. The same call goes on where it stopped, and a call
        with a further model fits only that one.
    progress : bool or "auto"
        ``"auto"`` shows a bar in a terminal or a notebook.

    Examples
    --------
    >>> from sklearn.datasets import load_wine
    >>> result = evaluate(["linear", "knn"], load_wine(as_frame=True).frame, "target", cv=5)
    >>> result.selected.lower > 0.9
    True
    """
    if time_limit is not None and not isinstance(time_limit, TimeLimit):
        time_limit = TimeLimit(time_limit)
    plan = make_plan(
        models,
        X,
        y,
        Judging(level, random_state, interval, prefer, margin, primary),
        by=by,
        top=top,
        given=given,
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
        feature_sets=feature_sets,
        mute=mute,
    )
    plan = replace(plan, time_limit=time_limit)
    runner = make_runner(
        plan, plan.run_id, n_jobs=n_jobs, client=client, checkpoint=checkpoint, progress=progress
    )
    return carry_out(plan, runner)


def carry_out(plan: Plan, runner: Runner, *, with_gains: bool = False) -> Result:
    """Let the models compete, refit the best on all rows, and run the checks."""
    if plan.time_limit is None:
        contest = compete(plan, runner)
    else:
        contest = compete_in_time(plan, runner, plan.time_limit)
    plan, board = contest.plan, contest.board
    _check_primary(board)
    chosen, mixture = contest.procedure(board.best), None
    procedures: dict[str, AnyProcedure] = dict(plan.procedures)
    if isinstance(chosen, Blending):
        procedures[board.best], mixture = chosen, chosen.mixture
    model = refit(board.best, chosen, plan.data, plan.seed, runner, plan.final_rows)
    survey = Survey(plan.data, plan.aside)
    evidence = Evidence(
        survey, plan.source, board, procedures, replace(runner, progress=False), model, plan.season
    )
    as_taken = plan.data.as_given() if model.schema is None else plan.data
    facts = plan.facts()
    identifiers = [column.name for column in survey.identifiers]
    typing, history = plan.data.typing, plan.history
    profile = profile_of(as_taken, plan.source, [*identifiers, *typing.of_the_time])
    table = profile.spec(facts.features).described(typing.reading, typing.extents)
    handed_over = _within_the_budget(model, board, plan.data)
    handed_over = structs.replace(handed_over.with_inputs(table), history=history)
    names = row_names(plan.source, plan.subgroups, None if history is None else history.names)
    rows = np.arange(len(plan.data)) if plan.final_rows is None else plan.final_rows
    table_id = digest(plan.data.target.name, plan.data.target.values)[:32]
    known = {
        "table_id": table_id,
        "other_runs": other_runs_in_process(table_id, facts.id),
        "segments": find_segments(board, survey),
        "outliers": find_outliers(
            chosen, model, Training(plan.data, rows), seed_for(plan.seed, board.best), names
        ),
        "data": describe_columns(plan.data, plan.source),
        "error_of_median": error_of_median(plan.data, board.study.splits),
        "recipes": plan.recipes,
        "model_id": plan.model_id(board.best, mixture),
        "final_settings": handed_over.details().settings,
        "tree": outline_of(model, plan.data if with_gains else None),
        "pools_rare_levels": True,
    }
    subject = Subject(
        board,
        names,
        handed_over.threshold_for(plan.data.target.pos_label),
        count_parameters(plan.data.X, identifiers) if history is None else None,
        history,
        ahead=partial(next_cases, handed_over),
        frozen=[name for name, each in plan.procedures.items() if each.learner.is_frozen],
    )
    run = FreshRun(
        subject,
        facts,
        run_checks(ALL, evidence, plan.muted),
        known,
        model=handed_over,
        profile=profile,
        metric=plan.metric,
        explained=explain_run(contest, chosen, model, runner),
    )
    return Result(run)


def _check_primary(board: Scoreboard) -> None:
    if (name := board.judging.primary) is None:
        return
    if name not in board.study.outcomes:
        raise InputError(f"The time limit left no room for the primary model, {quote(name)}.")
    if failure := board.study.outcomes[name].failure:
        raise InputError(f"The primary model, {quote(name)}, failed: {failure}")


def _within_the_budget(model: Model, board: Scoreboard, data: Dataset) -> Model:
    """Give it the threshold that the held-out predictions show to fill any budget."""
    cases = board.cases(board.best)
    if cases.target.top is None or cases.target.positive is None or cases.predicted.ranking is None:
        return model
    rows = at_most(ROWS_TO_SEE_GRADES, np.arange(len(data)))
    own = cases_of(board.study, rows, model.predict_rows(data, rows))
    # A model of a few grades, such as a tree, has other grades than those of the splits had.
    is_coarse = len(np.unique(priorities(own))) < min(FEW_GRADES, len(rows) / 10)
    threshold = threshold_for_share(own if is_coarse else cases, cases.target.top)
    decision = structs.replace(model.decision or Decision(), threshold=threshold)
    model = structs.replace(model, target=replace(model.target, top=None))
    return with_decision(model, decision, threshold=threshold, pos_label=cases.target.pos_label)


def evaluate_tree(
    settings: dict[str, Any],
    X: Any,
    y: Any,
    *,
    rules: bool,
    gains: bool,
    level: float,
    random_state: int,
    interval: str,
    margin: float | None,
    n_jobs: int | None,
    client: Any,
    checkpoint: CheckpointOption,
    progress: bool | str,
    **planned: Any,
) -> Result:
    """Do as ``evaluate`` does, for the kind of tree that the task turns out to need."""
    judging = Judging(level, random_state, interval, margin=margin)
    plan = make_plan("stump", X, y, judging, **planned)  # a stand-in until the task is known
    if not rules and prunes_by_probabilities(plan.metric or plan.measure.name, plan.data.target):
        settings = settings | {"loss": "brier"}
    if (leaf := least_leaf(plan.data)) > 1 and not rules:
        settings = {"min_samples_leaf": leaf} | settings
    trees = _trees(settings, plan.data.task, rules=rules)
    procedures = {name: procedure_of(tree) for name, tree in trees.items()}
    plan = replace(plan, procedures=procedures, kind="tree")
    runner = make_runner(
        plan, plan.run_id, n_jobs=n_jobs, client=client, checkpoint=checkpoint, progress=progress
    )
    return carry_out(plan, runner, with_gains=gains)


def _trees(settings: dict[str, Any], task: Task, *, rules: bool) -> dict[str, Any]:
    if rules and not RULES.suits(task):
        raise InputError(f"Rules predict classes, and this task is {task.name}. Leave out --rules.")
    pruning = settings.get("pruning")
    if "rule" in settings and (rules or pruning not in (None, "all", *PRUNING_WITH_A_RULE)):
        raise InputError(
            "--one-se is for trees pruned by cost_complexity, depth or early_stopping."
        )
    estimator: Any = (RULES if rules else TREE).estimators[task.estimator_type]
    if settings.get("leaves") == "constant":
        del settings["leaves"]
    if "leaves" in settings and (task.estimator_type != "regressor" or pruning == "all"):
        raise InputError("--leaves linear is for a target of numbers, and has its own pruning.")
    if rules and "max_leaf_nodes" in settings:
        raise InputError("--max-leaves is for a tree. Limit rules with --max-depth.")
    if pruning == "all":
        methods = estimator._prunings
        return {method: estimator(**settings | {"pruning": method}) for method in methods}
    return {"rules" if rules else "tree": estimator(**settings)}
