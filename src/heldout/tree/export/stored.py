"""The stored form of a tree or a rule list: plain data, with columns and categories by name."""

from typing import Any

import numpy as np

from heldout.dataset.columns import Schema
from heldout.dataset.target import Target
from heldout.tree.conditions import Condition, branches
from heldout.tree.rule_list import RuleList
from heldout.tree.structure import Shape, Tree

FORMAT = 1


def to_data(model: Tree | RuleList, schema: Schema, criterion: str) -> dict[str, Any]:
    target = model.target
    data = {
        "format": FORMAT,
        "schema": schema.to_dict(),
        "target": target.name,
        "classes": None if target.classes is None else target.classes.tolist(),
        "costs": None if target.costs is None else target.costs.tolist(),
    }
    if isinstance(model, Tree):
        return data | {"nodes": _nodes(model, schema, criterion)}
    rules = zip(model.conditions, model.predictions.tolist(), model.value.tolist(), strict=True)
    return data | {
        "rules": [
            {"if": [_condition(each, schema) for each in conditions], "class": said, "value": value}
            for conditions, said, value in rules
        ]
    }


def from_data(data: dict[str, Any]) -> tuple[Tree | RuleList, Schema]:
    schema = Schema.from_dict(data["schema"])
    classes, costs = (
        None if data[key] is None else np.array(data[key]) for key in ("classes", "costs")
    )
    target = Target(np.empty(0, np.intp), classes, None, costs, data["target"])
    if "nodes" in data:
        return _tree(data["nodes"], schema, target), schema
    rules = data["rules"]
    conditions = [tuple(_read_condition(each, schema) for each in rule["if"]) for rule in rules]
    said, value = (np.array([rule[key] for rule in rules]) for key in ("class", "value"))
    if conditions[-1] or value.shape != (len(rules), target.n_classes):
        raise ValueError("the last rule must hold always, and each must count every class")
    return RuleList(conditions, said, value, target), schema


def _condition(condition: Condition, schema: Schema) -> dict[str, Any]:
    column = schema.columns[condition.column]
    if condition.levels is not None or condition.takes_no_value:
        test: dict[str, Any] = {
            "in": [column.levels[code] for code in sorted(condition.levels or ())]
        }
    else:
        test = dict(condition.ends())
    return {"column": column.name, **test, "missing": condition.missing}


def _read_condition(stored: dict[str, Any], schema: Schema) -> Condition:
    j = schema.names.index(stored["column"])
    column, missing = schema.columns[j], bool(stored["missing"])
    if column.categorical:
        return Condition(
            j, levels=frozenset(column.codes[x] for x in stored["in"]), missing=missing
        )
    low = np.inf if "in" in stored else float(stored.get(">", -np.inf))
    return Condition(j, low, float(stored.get("<=", np.inf)), missing=missing)


def _nodes(tree: Tree, schema: Schema, criterion: str) -> list[dict[str, Any]]:
    gain = (tree.saving(tree.impurity(criterion)) / tree.weight).tolist()
    rows = zip(tree.weight.tolist(), tree.value.tolist(), strict=True)
    nodes: list[dict[str, Any]] = [{"rows": weight, "value": value} for weight, value in rows]
    for node in np.flatnonzero(tree.shape.is_split).tolist():
        nodes[node] |= {"gain": gain[node], "bits": float(tree.shape.bits[node])}
        for child, condition in branches(tree, node):
            nodes[child] |= {"parent": node, "if": _condition(condition, schema)}
    return nodes


def _tree(nodes: list[dict[str, Any]], schema: Schema, target: Target) -> Tree:
    """The kernels trust their indices, so a damaged structure must not get past here."""
    size = len(nodes)
    parent = np.array([-1, *(int(node["parent"]) for node in nodes[1:])])
    column, missing, threshold = np.full(size, -1), np.full(size, -1), np.full(size, np.nan)
    levels, branch = [], 0
    for child in range(1, size):
        above, step = parent[child], _read_condition(nodes[child]["if"], schema)
        branch = branch + 1 if above == parent[child - 1] else 0
        if not 0 <= above < child or (branch == 0 and column[above] >= 0):
            raise ValueError("siblings must be neighbours, and come after their parent")
        if branch == 0 and step.levels is None:
            threshold[above] = step.high
        column[above] = step.column
        missing[above] = branch if step.missing else missing[above]
        levels += [(above, code, branch) for code in step.levels or ()]
    table = np.array(sorted(levels), np.int64).reshape(-1, 3)
    bits = np.array([node.get("bits", np.nan) for node in nodes], float)
    shape = Shape(parent, column, threshold, missing, bits, table[:, 0], table[:, 1:])
    weight, value = (np.array([node[key] for node in nodes], float) for key in ("rows", "value"))
    if (
        (shape.n_children == 1).any()
        or value.shape != (size, target.n_classes or 2)
        or not weight.min() > 0
    ):
        raise ValueError(
            "a split needs two branches, and a node needs rows and a value for each class"
        )
    return Tree(shape, weight, value, target)
