"""``heldout tree``: an evaluation of one tree, or of one for each way to prune."""

from dataclasses import replace
from typing import Any

from heldout.api.evaluate import carry_out
from heldout.api.plan import CheckpointOption, make_plan, make_runner
from heldout.api.result import Result
from heldout.errors import InputError
from heldout.estimators.base import procedure_of
from heldout.inference.scoreboard import Judging
from heldout.learners.tree import RULES, TREE
from heldout.tasks.catalogue import prunes_by_probabilities
from heldout.tasks.task import Task

PRUNING_WITH_A_RULE = ("cost_complexity", "depth", "early_stopping")


def evaluate_tree(
    settings: dict[str, Any],
    X: Any,
    y: Any,
    *,
    rules: bool,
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
    trees = _trees(settings, plan.data.task, rules=rules)
    procedures = {name: procedure_of(tree) for name, tree in trees.items()}
    plan = replace(plan, procedures=procedures, kind="tree")
    runner = make_runner(
        plan, plan.run_id, n_jobs=n_jobs, client=client, checkpoint=checkpoint, progress=progress
    )
    return carry_out(plan, runner)


def _trees(settings: dict[str, Any], task: Task, *, rules: bool) -> dict[str, Any]:
    if rules and not RULES.suits(task):
        raise InputError(f"Rules predict classes, and this task is {task.name}. Leave out --rules.")
    pruning = settings.get("pruning")
    if "rule" in settings and (rules or pruning not in (None, "all", *PRUNING_WITH_A_RULE)):
        raise InputError(
            "--one-se is for trees pruned by cost_complexity, depth or early_stopping."
        )
    estimator: Any = (RULES if rules else TREE).estimators[task.estimator_type]
    if pruning == "all":
        methods = estimator._prunings
        return {method: estimator(**settings | {"pruning": method}) for method in methods}
    return {"rules" if rules else "tree": estimator(**settings)}
