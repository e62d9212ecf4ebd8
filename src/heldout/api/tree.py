"""``heldout tree``: an evaluation of one tree, or of one for each way to prune."""

from dataclasses import replace
from typing import Any

from heldout.analysis.scoreboard import Judging
from heldout.api.evaluate import carry_out
from heldout.api.plan import make_plan
from heldout.api.running import CheckpointOption, make_runner
from heldout.errors import InputError
from heldout.estimators.base import procedure_of
from heldout.metrics.catalogue import counts_errors
from heldout.results.result import Result
from heldout.tree.estimators import TreeClassifier, TreeRegressor
from heldout.tree.pruning.methods import methods_for
from heldout.tree.rule_classifier import RuleClassifier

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
    target = plan.data.target
    if (
        target.n_classes
        and not rules
        and not counts_errors(plan.metric or plan.measure.name, target)
    ):
        settings = settings | {"loss": "brier"}
    trees = _trees(settings, rules=rules, classification=target.classes is not None)
    procedures = {name: procedure_of(tree) for name, tree in trees.items()}
    plan = replace(plan, procedures=procedures, kind="tree")
    runner = make_runner(
        plan, plan.run_id, n_jobs=n_jobs, client=client, checkpoint=checkpoint, progress=progress
    )
    return carry_out(plan, runner)


def _trees(settings: dict[str, Any], *, rules: bool, classification: bool) -> dict[str, Any]:
    if rules and not classification:
        raise InputError("Rules predict classes, and this task is regression. Leave out --rules.")
    pruning = settings.get("pruning")
    if "rule" in settings and (rules or pruning not in (None, "all", *PRUNING_WITH_A_RULE)):
        raise InputError(
            "--one-se is for trees pruned by cost_complexity, depth or early_stopping."
        )
    estimator: Any = TreeClassifier if classification else TreeRegressor
    if rules:
        estimator = RuleClassifier
    if pruning == "all":
        methods = methods_for(classification)
        return {method: estimator(**settings | {"pruning": method}) for method in methods}
    return {"rules" if rules else "tree": estimator(**settings)}
