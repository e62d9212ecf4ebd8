"""A tree or a rule list as one SQL expression. It is flat, since databases limit nesting."""

import numpy as np

from heldout.dataset.columns import Column, Schema
from heldout.tree.conditions import Condition, Rule, merge_by_column, paths, value_text
from heldout.tree.rule_list import RuleList
from heldout.tree.structure import Tree


def tree_rules(tree: Tree) -> list[Rule]:
    """Return rules of which the first that holds predicts as the tree does.

    The leaves come first. The categorical splits follow from the bottom up, since a row with an
    unseen category stops at one. The root comes last.
    """
    leaves, categorical_splits = [], []
    for node, path in paths(tree, exact=True):
        if not path:
            continue
        if not tree.shape.is_split[node]:
            leaves.append((node, merge_by_column(path)))
        elif np.isnan(tree.shape.threshold[node]):
            categorical_splits.append((node, merge_by_column(path)))
    return [*leaves, *reversed(categorical_splits), (0, ())]


def case_expression(model: Tree | RuleList, rules: list[Rule], schema: Schema) -> str:
    """Return a ``CASE`` that tries the rules in order. The last rule must have no conditions."""
    labels = model.target.decode(model.predictions).tolist()
    lines = []
    for node, conditions in rules[:-1]:
        tests = [_test(condition, schema.columns[condition.column]) for condition in conditions]
        lines.append(f"  WHEN {' AND '.join(tests)} THEN {_literal(labels[node])}")
    default_node, _ = rules[-1]
    default = _literal(labels[default_node])
    if not lines:
        return default
    return "\n".join(["CASE", *lines, f"  ELSE {default}", "END"])


def _test(condition: Condition, column: Column) -> str:
    name = '"' + column.name.replace('"', '""') + '"'
    if condition.takes_no_value:
        return f"{name} IS NULL" if condition.missing else "1 = 0"
    if condition.takes_any_value:
        text = f"{name} IS NOT NULL"
    elif condition.levels is not None:
        levels = [_level(level, column) for level in condition.level_names(column)]
        text = f"{name} IN ({', '.join(levels)})"
    else:
        text = " AND ".join(
            f"{name} {operator} {_threshold(bound, column)}"
            for operator, bound in condition.comparisons()
        )
    return f"({text} OR {name} IS NULL)" if condition.missing else text


def _level(level: str, column: Column) -> str:
    return level.upper() if column.kind == "boolean" else _literal(level)


def _threshold(value: float, column: Column) -> str:
    text = value_text(value, column)
    return _literal(text) if column.kind == "date" else text


def _literal(value: object) -> str:
    if isinstance(value, str):
        return "'" + value.replace("'", "''") + "'"
    return str(value).upper() if isinstance(value, bool) else repr(value)
