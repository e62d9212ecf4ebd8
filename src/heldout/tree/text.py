"""Trees and rules as text, as tables, in outline and in Graphviz's DOT language."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from heldout.data.input_spec import InputSpec
from heldout.errors import printable
from heldout.tree.conditions import RuleList, branches, conjunction, merge_by_column, paths
from heldout.tree.kernels import walk
from heldout.tree.stored import to_data
from heldout.tree.structure import Tree, beyond_leaves, rows_text


def outcome_text(model: Tree | RuleList, node: int) -> str:
    """Return a node's prediction and support, such as ``good (45 rows, 87% right)``."""
    return f"{model.prediction_text(node)} ({model.support_text(node)})"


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
        size = model.n_leaves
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
        "top": stored_top | {"leaves_under": leaves_under, "shrinkage": top.shrinkage},
    }


def top_of(tree: Tree, max_leaves: int) -> tuple[Tree, np.ndarray]:
    """Cut a tree back to the splits that gain most.

    Also returns, for each node that is left, how many leaves the whole tree has at or under it.
    """
    shape = tree.shape
    closed = beyond_leaves(tree, "gini", max_leaves)
    closed[0] = False
    is_leaf = (~shape.is_split).astype(float).reshape(-1, 1)
    leaves_under = walk.sum_up(is_leaf, shape.parent)[:, 0].astype(int)
    kept = tree.stops(closed) == np.arange(len(tree))
    return replace(tree.cut(closed), shrinkage=tree.shrinkage), leaves_under[kept]


def _without_unused_levels(schema: InputSpec, tree: Tree) -> InputSpec:
    """Return the schema without the categories of the columns that the tree does not use."""
    used = tree.columns_used
    columns = [
        column if position in used else replace(column, levels=())
        for position, column in enumerate(schema.columns)
    ]
    return InputSpec(tuple(columns), schema.named)


def rule_table(model: Tree | RuleList, schema: InputSpec) -> pd.DataFrame:
    """Return a row for each leaf or rule: its text, its prediction, and how it does in training."""
    if isinstance(model, Tree):
        is_split = model.shape.is_split
        rules = {node: merge_by_column(path) for node, path in paths(model) if not is_split[node]}
        weight, all_rows = model.weight, model.weight[0]
    else:
        rules = dict(enumerate(model.conditions))
        weight = model.value.sum(axis=1)
        all_rows = weight.sum()
    nodes = np.array(list(rules))
    columns = {
        "rule": [conjunction(conditions, schema) for conditions in rules.values()],
        "prediction": model.target.decode(model.predictions[nodes]),
        "rows": weight[nodes],
        "coverage": weight[nodes] / all_rows,
    }
    return pd.DataFrame(columns | model.training_score(nodes, weight[nodes]))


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
            label = _label(tree.prediction_text(node), tree.support_text(node))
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
