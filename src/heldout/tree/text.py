"""Trees and rules as text, as tables and in Graphviz's DOT language."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from heldout.data.input_spec import InputSpec
from heldout.errors import printable
from heldout.tree.conditions import Rule, RuleList, branches, conjunction, merge_by_column, paths
from heldout.tree.stored import to_data, top_of
from heldout.tree.structure import Tree


def rows_text(weight: float) -> str:
    """Return a node's weight as a number of rows, such as ``1,200 rows`` or ``2.5 rows``."""
    number = f"{weight:,.0f}" if weight >= 100 else f"{weight:.3g}"
    return f"{number} row" if number == "1" else f"{number} rows"


def prediction_text(model: Tree | RuleList, node: int) -> str:
    """Return a node's class, or its mean to four digits of the target's standard deviation."""
    if model.target.classes is not None:
        return printable(model.target.class_names[model.predictions[node]])
    assert isinstance(model, Tree)
    scale = np.sqrt(model.risk[0] / model.weight[0])
    if not 0 < scale < np.inf:
        scale = abs(model.predictions[0]) or 1.0
    decimals = max(0, 3 - int(np.floor(np.log10(scale))))
    return f"{model.predictions[node]:,.{decimals}f}"


def support_text(model: Tree | RuleList, node: int) -> str:
    """Return what a node's prediction rests on, such as ``45 rows, 87% right``."""
    if isinstance(model, Tree) and model.target.classes is None:
        return rows_text(model.weight[node])
    weight = model.value[node].sum()
    if weight == 0:
        return rows_text(0)
    accuracy = model.value[node, model.predictions[node]] / weight
    if accuracy != 1:
        accuracy = min(accuracy, 0.99)  # so that it is not rounded up to 100%
    return f"{rows_text(weight)}, {accuracy:.0%} right"


def outcome_text(model: Tree | RuleList, node: int) -> str:
    """Return a node's prediction and support, such as ``good (45 rows, 87% right)``."""
    return f"{prediction_text(model, node)} ({support_text(model, node)})"


def tree_text(tree: Tree, schema: InputSpec, leaves_under: np.ndarray | None = None) -> str:
    """Return the tree as indented lines. ``leaves_under`` comes with a tree from ``top_of``."""
    if len(tree) == 1:
        return f"always: {outcome_text(tree, 0)}"
    lines = []
    for node, path in paths(tree):
        if not path:
            continue
        if tree.shape.is_split[node]:
            ending = f" ({rows_text(tree.weight[node])})"
        elif leaves_under is not None and leaves_under[node] > 1:
            ending = f" ({rows_text(tree.weight[node])}) ... {leaves_under[node]:,} leaves"
        else:
            ending = f": {outcome_text(tree, node)}"
        indent = "|   " * (len(path) - 1)
        lines.append(indent + path[-1].text(schema) + ending)
    return "\n".join(lines)


def rules_text(rules: RuleList, schema: InputSpec) -> str:
    """Return the rules as lines of ``if``, ``else if`` and ``else``."""
    lines: list[str] = []
    for rule, conditions in enumerate(rules.conditions[:-1]):
        keyword = "else if" if lines else "if"
        lines.append(f"{keyword} {conjunction(conditions, schema)}: {outcome_text(rules, rule)}")
    keyword = "else" if lines else "always"
    lines.append(f"{keyword}: {outcome_text(rules, -1)}")
    return "\n".join(lines)


def outline(
    model: Tree | RuleList, schema: InputSpec, criterion: str, max_shown: int = 40
) -> dict[str, Any]:
    """Return what a report needs: the model's size, and its main leaves or rules as text."""
    if isinstance(model, RuleList):
        size = len(model.predictions)
        lines = rules_text(model, schema).split("\n")[:max_shown]
        return {"form": "rules", "size": size, "shown": min(size, max_shown), "lines": lines}
    top, leaves_under = top_of(model, max_shown)
    stored_top = to_data(top, _without_unused_levels(schema, top), criterion)
    return {
        "form": "tree",
        "size": model.n_leaves,
        "shown": top.n_leaves,
        "leaves_of_one_row": int(np.count_nonzero(model.weight[~model.shape.is_split] == 1)),
        "lines": tree_text(top, schema, leaves_under).split("\n"),
        "top": stored_top | {"leaves_under": leaves_under},
    }


def _without_unused_levels(schema: InputSpec, tree: Tree) -> InputSpec:
    """Return the schema without the categories of the columns that the tree does not test."""
    used = set(tree.shape.column.tolist())
    columns = [
        column if position in used else replace(column, levels=())
        for position, column in enumerate(schema.columns)
    ]
    return InputSpec(tuple(columns), schema.named)


def leaf_rules(tree: Tree) -> list[Rule]:
    """Return each leaf with the conditions that lead to it."""
    is_split = tree.shape.is_split
    return [(node, merge_by_column(path)) for node, path in paths(tree) if not is_split[node]]


def rule_table(model: Tree | RuleList, rules: list[Rule], schema: InputSpec) -> pd.DataFrame:
    """Return a row for each rule: its text, its prediction, and how it does in training."""
    nodes = np.array([node for node, _ in rules])
    predictions = model.predictions[nodes]
    if isinstance(model, Tree):
        rows = model.weight[nodes]
        all_rows = model.weight[0]
    else:
        rows = model.value[nodes].sum(axis=1)
        all_rows = rows.sum()
    table = pd.DataFrame(
        {
            "rule": [conjunction(conditions, schema) for _, conditions in rules],
            "prediction": model.target.decode(predictions),
            "rows": rows,
            "coverage": rows / all_rows,
        }
    )
    if model.target.classes is None:
        return table.assign(rmse=np.sqrt(model.value[nodes, 1] / rows))
    return table.assign(accuracy=model.value[nodes, predictions] / table["rows"])


def explanation(tree: Tree, node: int, schema: InputSpec, cells: np.ndarray) -> str:
    """Return the tests that lead a row with these encoded cells to the node where it ends."""
    last_first = [f"so: {outcome_text(tree, node)}"]
    if tree.shape.is_split[node]:
        name = schema.names[tree.shape.column[node]]
        last_first.append(f"{name} has a value that no training row here had")
    while (parent := tree.shape.parent[node]) >= 0:
        condition = dict(branches(tree, parent))[node]
        text = condition.text(schema)
        if np.isnan(cells[condition.column]) and not condition.missing:
            text = f"{schema.names[condition.column]} is missing, and most rows have {text}"
        last_first.append(f"{text} ({rows_text(tree.weight[node])})")
        node = parent
    return "\n".join(map(printable, reversed(last_first)))


def tree_dot(tree: Tree, schema: InputSpec) -> str:
    """Return the tree as a directed graph, with each test on its edge."""
    lines = ["digraph tree {", "  node [shape=box];"]
    for node in range(len(tree)):
        if not tree.shape.is_split[node]:
            label = _label(prediction_text(tree, node), support_text(tree, node))
            lines.append(f"  {node} [label={label}, style=rounded];")
            continue
        column = schema.columns[tree.shape.column[node]]
        lines.append(f"  {node} [label={_label(column.name, rows_text(tree.weight[node]))}];")
        for child, condition in branches(tree, node):
            lines.append(
                f"  {node} -> {child} [label={_label(condition.text_after_name(column))}];"
            )
    return "\n".join([*lines, "}"])


def _label(*lines: str) -> str:
    """Return the lines as one quoted string."""
    escapes = str.maketrans({"\\": "\\\\", '"': '\\"', "&": "&amp;"})
    shown = (printable(line.replace("\n", " ")).translate(escapes) for line in lines)
    return '"' + "\\n".join(shown) + '"'
