"""Trees and rules as text and as tables."""

from collections.abc import Iterable
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from heldout.dataset.columns import Schema
from heldout.tree.conditions import Condition, branches, conjunction, merged, paths
from heldout.tree.export.stored import to_data
from heldout.tree.export.top import top_of
from heldout.tree.rule_list import RuleList
from heldout.tree.structure import Tree


def rows_text(weight: float) -> str:
    number = f"{weight:,.0f}" if weight >= 100 else f"{weight:.3g}"
    return f"{number} row" if number == "1" else f"{number} rows"


def prediction_text(model: Tree | RuleList, node: int) -> str:
    if model.target.classes is not None:
        return model.target.class_names[model.predictions[node]]
    assert isinstance(model, Tree)
    spread = np.sqrt(model.risk[0] / model.weight[0]) or abs(model.predictions[0]) or 1.0
    return f"{model.predictions[node]:,.{max(0, 3 - int(np.floor(np.log10(spread))))}f}"


def support_text(model: Tree | RuleList, node: int) -> str:
    """Such as ``45 rows, 87% right``."""
    if isinstance(model, Tree) and model.target.classes is None:
        return rows_text(model.weight[node])
    weight = model.value[node].sum()
    if weight == 0:
        return rows_text(0)
    share = model.value[node, model.predictions[node]] / weight
    return f"{rows_text(weight)}, {share if share == 1 else min(share, 0.99):.0%} right"


def outcome_text(model: Tree | RuleList, node: int) -> str:
    return f"{prediction_text(model, node)} ({support_text(model, node)})"


def tree_text(tree: Tree, schema: Schema, hidden: np.ndarray | None = None) -> str:
    """``hidden`` counts the leaves that each node stands for, where the tree was cut to be
    shown."""
    if len(tree) == 1:
        return f"always: {outcome_text(tree, 0)}"
    lines = []
    for node, path in paths(tree):
        if path:
            split = tree.shape.is_split[node]
            end = f" ({rows_text(tree.weight[node])})" if split else f": {outcome_text(tree, node)}"
            if not split and hidden is not None and hidden[node] > 1:
                end = f" ({rows_text(tree.weight[node])}) ... {hidden[node]:,} leaves"
            lines.append("|   " * (len(path) - 1) + path[-1].text(schema) + end)
    return "\n".join(lines)


def rules_text(rules: RuleList, schema: Schema) -> str:
    lines = [
        f"{'else if' if number else 'if'} {conjunction(conditions, schema)}: "
        f"{outcome_text(rules, number)}"
        for number, conditions in enumerate(rules.conditions[:-1])
    ]
    return "\n".join([*lines, f"{'else' if lines else 'always'}: {outcome_text(rules, -1)}"])


def outline(
    model: Tree | RuleList, schema: Schema, criterion: str, most: int = 40
) -> dict[str, Any]:
    """For a report: the size, and the text of at most so many leaves or rules."""
    if isinstance(model, Tree):
        top, hidden = top_of(model, most)
        lines, size = tree_text(top, schema, hidden).split("\n"), model.n_leaves
        used = {condition.column for _, path in paths(top) for condition in path}
        columns = (c if j in used else replace(c, levels=()) for j, c in enumerate(schema.columns))
        drawn = to_data(top, replace(schema, columns=tuple(columns)), criterion) | {
            "leaves_under": hidden
        }
        return {"form": "tree", "size": size, "shown": top.n_leaves, "lines": lines, "top": drawn}
    lines, size = rules_text(model, schema).split("\n"), len(model.predictions)
    return {"form": "rules", "size": size, "shown": min(size, most), "lines": lines[:most]}


def leaf_rules(tree: Tree) -> list[tuple[int, tuple[Condition, ...]]]:
    return [(node, merged(path)) for node, path in paths(tree) if not tree.shape.is_split[node]]


def rule_table(
    model: Tree | RuleList, rules: Iterable[tuple[int, tuple[Condition, ...]]], schema: Schema
) -> pd.DataFrame:
    listed = list(rules)
    at = np.array([node for node, _ in listed])
    rows = model.weight[at] if isinstance(model, Tree) else model.value[at].sum(axis=1)
    table = pd.DataFrame(
        {
            "rule": [conjunction(conditions, schema) for _, conditions in listed],
            "prediction": model.target.decode(model.predictions[at]),
            "rows": rows,
            "coverage": rows / (model.weight[0] if isinstance(model, Tree) else rows.sum()),
        }
    )
    if model.target.classes is None:
        return table.assign(rmse=np.sqrt(model.value[at, 1] / rows))
    return table.assign(accuracy=model.value[at, model.predictions[at]] / table["rows"])


def explanation(tree: Tree, node: int, schema: Schema, cells: np.ndarray) -> str:
    """The way to the node at which a row with these encoded cells ends."""
    lines, child = [f"so: {outcome_text(tree, node)}"], node
    if tree.shape.is_split[node]:
        name = schema.names[tree.shape.column[node]]
        lines.append(f"{name} has a value that no training row here had")
    while (parent := tree.shape.parent[child]) >= 0:
        step = dict(branches(tree, parent))[child]
        text = step.text(schema)
        if np.isnan(cells[step.column]) and not step.missing:
            text = f"{schema.names[step.column]} is missing, and most rows have {text}"
        lines.append(f"{text} ({rows_text(tree.weight[child])})")
        child = parent
    return "\n".join(reversed(lines))
