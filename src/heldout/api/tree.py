"""The plan of ``heldout tree``: one tree, or one for each way to prune."""

from dataclasses import replace
from typing import Any

from heldout.api.plan import Plan
from heldout.errors import InputError
from heldout.estimators.base import procedure_of
from heldout.tree.estimators import TreeClassifier, TreeRegressor
from heldout.tree.pruning.methods import methods_for
from heldout.tree.rule_classifier import RuleClassifier


def tree_plan(plan: Plan, settings: dict[str, Any], *, rules: bool) -> Plan:
    classification = plan.data.target.classes is not None
    if rules and not classification:
        raise InputError("Rules predict classes, and this task is regression. Leave out --rules.")
    chooses = settings.get("pruning") in (None, "all", "cost_complexity", "depth", "early_stopping")
    if "rule" in settings and (rules or not chooses):
        raise InputError(
            "--one-se is for trees pruned by cost_complexity, depth or early_stopping."
        )
    make: Any = RuleClassifier if rules else TreeClassifier if classification else TreeRegressor
    if settings.get("pruning") == "all":
        methods = methods_for(classification)
        models = {method: make(**settings | {"pruning": method}) for method in methods}
    else:
        models = {"rules" if rules else "tree": make(**settings)}
    procedures = {name: procedure_of(tree) for name, tree in models.items()}
    return replace(plan, procedures=procedures, kind="tree")
