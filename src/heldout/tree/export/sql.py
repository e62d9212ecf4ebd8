"""A tree or a rule list as one SQL expression. It is flat, since databases limit nesting."""

from collections.abc import Iterable

import numpy as np

from heldout.dataset.columns import Column, Schema
from heldout.tree.conditions import Condition, merged, paths, value_text
from heldout.tree.rule_list import RuleList
from heldout.tree.structure import Tree


def tree_rules(tree: Tree) -> list[tuple[int, tuple[Condition, ...]]]:
    """The leaves, then from the bottom up the nodes at which an unseen category stops."""
    nodes = [(node, merged(path)) for node, path in paths(tree, exact=True) if path]
    shape = tree.shape
    stops = [
        rule for rule in nodes if shape.is_split[rule[0]] and np.isnan(shape.threshold[rule[0]])
    ]
    return [*(rule for rule in nodes if not shape.is_split[rule[0]]), *reversed(stops), (0, ())]


def case_expression(
    model: Tree | RuleList, rules: Iterable[tuple[int, tuple[Condition, ...]]], schema: Schema
) -> str:
    """The last rule has no conditions."""
    *tested, (default, _) = rules
    labels = model.target.decode(model.predictions).tolist()
    lines = [
        f"  WHEN {' AND '.join(_test(c, schema.columns[c.column]) for c in conditions)} "
        f"THEN {_literal(labels[node])}"
        for node, conditions in tested
    ]
    otherwise = _literal(labels[default])
    return "\n".join(["CASE", *lines, f"  ELSE {otherwise}", "END"]) if lines else otherwise


def _test(condition: Condition, column: Column) -> str:
    name = '"' + column.name.replace('"', '""') + '"'
    if condition.takes_no_value:
        return f"{name} IS NULL" if condition.missing else "1 = 0"
    if condition.takes_any_value:
        text = f"{name} IS NOT NULL"
    elif condition.levels is not None:
        levels = (column.levels[code] for code in sorted(condition.levels))
        text = (
            f"{name} IN "
            f"({', '.join(map(str.upper if column.kind == 'boolean' else _literal, levels))})"
        )
    else:
        mark = "'" if column.kind == "date" else ""
        ends = (
            f"{name} {sign} {mark}{value_text(end, column)}{mark}" for sign, end in condition.ends()
        )
        text = " AND ".join(ends)
    return f"({text} OR {name} IS NULL)" if condition.missing else text


def _literal(value: object) -> str:
    if isinstance(value, str):
        return "'" + value.replace("'", "''") + "'"
    return str(value).upper() if isinstance(value, bool) else repr(value)
