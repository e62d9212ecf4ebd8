"""The stored form of a tree or a rule list: plain data, with columns and categories by name.

The kernels do not check their indices, and a stored form may have been edited. So reading checks
every type, shape and index, and raises ``InputError`` at the first that is wrong.
"""

from dataclasses import replace
from typing import Annotated, Any

import msgspec
import numpy as np

from heldout.data.column import MICROSECONDS_A_DAY, ColumnKind
from heldout.data.input_spec import InputSpec
from heldout.errors import InputError, quote
from heldout.plain_data import require
from heldout.tasks.catalogue import TASKS
from heldout.tasks.target import Target
from heldout.tree.conditions import Condition, RuleList, branches
from heldout.tree.linear_tree import Function, LinearTree, Term
from heldout.tree.structure import ClassTree, NumberTree, Shape, Tree

TREE_FORMAT = 3
MAX_DAYS = 2**62 / MICROSECONDS_A_DAY
"""How far from 1970 a date's threshold may lie."""

_NotEmpty = msgspec.Meta(min_length=1)


class _Column(msgspec.Struct):
    name: str
    kind: ColumnKind
    levels: list[str]


class _Schema(msgspec.Struct):
    named: bool
    columns: Annotated[list[_Column], _NotEmpty]


class _Condition(msgspec.Struct, rename={"levels": "in", "low": ">", "high": "<="}):
    column: str
    missing: bool
    levels: list[str] | None = None
    low: float = -np.inf
    high: float = np.inf


class _Term(msgspec.Struct):
    column: str
    times: float
    level: str | None = None
    if_missing: float = 0.0


class _Function(msgspec.Struct):
    intercept: float
    terms: list[_Term]
    within: tuple[float, float]
    squared_error: float


class _Node(msgspec.Struct, rename={"condition": "if"}):
    rows: float
    value: list[float]
    bits: float = np.nan
    parent: int = -1
    condition: _Condition | None = None
    function: _Function | None = None


class _Rule(msgspec.Struct, rename={"conditions": "if", "prediction": "class"}):
    conditions: list[_Condition]
    prediction: int
    value: list[float]


class _Model(msgspec.Struct):
    schema: _Schema
    target: str
    classes: Annotated[list[str | bool | int | float], _NotEmpty] | None
    costs: list[list[float]] | None
    nodes: Annotated[list[_Node], _NotEmpty] | None = None
    rules: Annotated[list[_Rule], _NotEmpty] | None = None
    estimator: str | None = None
    task: str | None = None


def to_data(model: Tree | RuleList, schema: InputSpec, criterion: str) -> dict[str, Any]:
    """Return the stored form, which holds only what JSON can."""
    target = model.target
    data = {
        "format": TREE_FORMAT,
        "schema": schema.to_dict(),
        "target": target.name,
        "classes": target.class_labels or None,
        "costs": None if target.costs is None else target.costs.tolist(),
    }
    if target.declared_task is not None:
        data["task"] = target.declared_task
    if isinstance(model, Tree):
        return data | {"nodes": _write_nodes(model, schema, criterion)}
    return data | {"rules": _write_rules(model, schema)}


def from_data(data: dict[str, Any]) -> tuple[Tree | RuleList, InputSpec]:
    """Read a stored form. Raises ``InputError`` if it is not a whole tree or rule list."""
    try:
        stored = msgspec.convert(data, _Model)
        schema = InputSpec.from_dict(data["schema"])
    except msgspec.ValidationError as error:
        raise _damaged(str(error)) from error
    _check_estimator(stored)
    target = _read_target(stored)
    if stored.nodes is not None and stored.rules is None:
        return _read_tree(stored.nodes, schema, target), schema
    if stored.rules is not None and stored.nodes is None:
        return _read_rules(stored.rules, schema, target), schema
    raise _damaged("it must have either nodes or rules")


def read_top(data: dict[str, Any]) -> tuple[Tree, np.ndarray, InputSpec]:
    """Read back what ``top_of`` gave, and its schema, from the form that a summary keeps."""
    tree, schema = from_data(data)
    leaves_under = np.array(data["leaves_under"], dtype=int)
    if not isinstance(tree, Tree) or leaves_under.shape != (len(tree),):
        raise ValueError("it must be a tree, with a count of leaves for each node")
    shrinkage = float(data.get("shrinkage", 0))
    require(0 <= shrinkage < np.inf, "its shrinkage must be a number of at least 0")
    return replace(tree, shrinkage=shrinkage), leaves_under, schema


def _write_nodes(tree: Tree, schema: InputSpec, criterion: str) -> list[dict[str, Any]]:
    nodes: list[dict[str, Any]] = [
        {"rows": weight, "value": value}
        for weight, value in zip(tree.weight.tolist(), tree.value.tolist(), strict=True)
    ]
    gain = (tree.decrease(tree.impurity(criterion)) / tree.weight).tolist()
    for node in np.flatnonzero(tree.shape.is_split).tolist():
        nodes[node] |= {"gain": gain[node], "bits": float(tree.shape.bits[node])}
        for child, condition in branches(tree, node):
            nodes[child] |= {"parent": node, "if": _write_condition(condition, schema)}
    for node, function in enumerate(tree.functions if isinstance(tree, LinearTree) else ()):
        nodes[node]["function"] = _write_function(function, schema)
    return nodes


def _write_function(function: Function, schema: InputSpec) -> dict[str, Any]:
    terms = []
    for term, slope in function.slopes.items():
        column = schema.columns[term.column]
        part = (
            {"if_missing": term.fill}
            if term.level is None
            else {"level": column.levels[term.level]}
        )
        terms.append({"column": column.name, "times": slope, **part})
    return {
        "intercept": function.intercept,
        "terms": terms,
        "within": list(map(float, function.limits)),
        "squared_error": function.squared_error,
    }


def _read_function(stored: _Function | None, schema: InputSpec) -> Function:
    if stored is None:
        raise _damaged("either every node must have a function, or none")
    positions, slopes = _column_positions(schema), {}
    for term in stored.terms:
        column = schema.columns[positions[term.column]] if term.column in positions else None
        if column is None or term.level not in (column.levels if column.categorical else [None]):
            raise _damaged(f"a function has a term of {quote(term.column)} that its schema lacks")
        level = None if term.level is None else column.codes[term.level]
        slopes[Term.of(positions[term.column], column, level, term.if_missing)] = term.times
    numbers = [stored.intercept, *slopes.values(), *(term.fill for term in slopes), *stored.within]
    if not (np.isfinite(numbers).all() and stored.within[0] <= stored.within[1]):
        raise _damaged("a function must have finite numbers, and its limits in order")
    return Function(stored.intercept, slopes, stored.within, stored.squared_error)


def _write_rules(rules: RuleList, schema: InputSpec) -> list[dict[str, Any]]:
    return [
        {
            "if": [_write_condition(condition, schema) for condition in conditions],
            "class": int(rules.predictions[rule]),
            "value": rules.value[rule].tolist(),
        }
        for rule, conditions in enumerate(rules.conditions)
    ]


def _write_condition(condition: Condition, schema: InputSpec) -> dict[str, Any]:
    column = schema.columns[condition.column]
    test: dict[str, Any]
    if condition.levels is not None or condition.takes_no_value:
        test = {"in": condition.level_names(column)}
    else:
        test = dict(condition.comparisons())
    return {"column": column.name, **test, "missing": condition.missing}


def _damaged(reason: str) -> InputError:
    return InputError(f"The stored tree is damaged: {reason}.")


def _check_estimator(stored: _Model) -> None:
    """Check that the contents are those of the estimator that the stored form names, if any."""
    if stored.rules is not None:
        found = "RuleClassifier"
    else:
        found = "TreeRegressor" if stored.classes is None else "TreeClassifier"
    ours = ("RuleClassifier", "TreeRegressor", "TreeClassifier")
    if stored.estimator in ours and stored.estimator != found:
        raise _damaged(f"it is called a {stored.estimator}, but holds a {found}")


def _read_target(stored: _Model) -> Target:
    classes = costs = None
    if stored.classes is not None:
        n_types = len({type(label) for label in stored.classes})
        if n_types > 1 or len(set(stored.classes)) < len(stored.classes):
            raise _damaged("its classes must be distinct and of one type")
        classes = np.array(stored.classes)
    if stored.costs is not None:
        n_classes = len(stored.classes or ())
        costs = _read_matrix(stored.costs, n_classes, "each row of costs")
        if not n_classes or len(costs) != n_classes or not np.isfinite(costs).all():
            raise _damaged("it needs a finite cost for each pair of classes")
    if stored.task not in (None, *TASKS):
        raise _damaged(f"its task {quote(stored.task)} is unknown")
    return Target(np.empty(0, np.intp), classes, None, costs, stored.target, stored.task)


def _read_matrix(rows: list[list[float]], width: int, subject: str) -> np.ndarray:
    if any(len(row) != width for row in rows):
        raise _damaged(f"{subject} must hold {width} numbers")
    return np.array(rows, float)


def _read_class_weights(rows: list[list[float]], target: Target) -> np.ndarray:
    value = _read_matrix(rows, target.n_classes, "each value")
    if not (np.isfinite(value) & (value >= 0)).all():
        raise _damaged("the weight of a class must be a finite number of at least 0")
    return value


def _column_positions(schema: InputSpec) -> dict[str, int]:
    return {name: position for position, name in enumerate(schema.names)}


def _read_condition(stored: _Condition, schema: InputSpec, positions: dict[str, int]) -> Condition:
    if stored.column not in positions:
        raise _damaged(f"it tests the column {quote(stored.column)}, which its schema lacks")
    position = positions[stored.column]
    column = schema.columns[position]
    if column.categorical:
        if stored.levels is None or not all(level in column.codes for level in stored.levels):
            raise _damaged(f"a test of {quote(column.name)} must list some of its categories")
        codes = frozenset(column.codes[level] for level in stored.levels)
        return Condition(position, levels=codes, missing=stored.missing)

    if stored.levels or not stored.low < stored.high:
        raise _damaged(f"a test of {quote(column.name)} must give a range of values")
    low = stored.low if stored.levels is None else np.inf  # an empty list stands for no value
    condition = Condition(position, low, stored.high, missing=stored.missing)
    if column.kind == "date" and any(abs(day) > MAX_DAYS for _, day in condition.comparisons()):
        raise _damaged(f"a threshold of {quote(column.name)} is not a date")
    return condition


def _read_rules(rules: list[_Rule], schema: InputSpec, target: Target) -> RuleList:
    if rules[-1].conditions:
        raise _damaged("its last rule must have no conditions")
    if not all(0 <= rule.prediction < target.n_classes for rule in rules):
        raise _damaged("each rule must predict one of its classes")
    positions = _column_positions(schema)
    conditions = [
        tuple(_read_condition(stored, schema, positions) for stored in rule.conditions)
        for rule in rules
    ]
    predictions = np.array([rule.prediction for rule in rules])
    value = _read_class_weights([rule.value for rule in rules], target)
    return RuleList(conditions, predictions, value, target)


def _read_tree(nodes: list[_Node], schema: InputSpec, target: Target) -> Tree:
    weight = np.array([node.rows for node in nodes], float)
    if not (np.isfinite(weight) & (weight > 0)).all():
        raise _damaged("the rows of each node must be a positive number")
    values = [node.value for node in nodes]
    if target.classes is None:
        value = _read_matrix(values, 2, "each value")
        if not (np.isfinite(value[:, 0]) & (value[:, 1] >= 0)).all():
            raise _damaged("each value must be a finite mean and a squared error of at least 0")
        if not any(node.function for node in nodes):
            return NumberTree(_read_shape(nodes, schema), weight, value, target)
        functions = tuple(_read_function(node.function, schema) for node in nodes)
        return LinearTree(_read_shape(nodes, schema), weight, value, target, functions=functions)
    value = _read_class_weights(values, target)
    if not np.allclose(value.sum(axis=1), weight, rtol=1e-6, atol=0):
        raise _damaged("the weights of a node's classes must add up to its rows")
    return ClassTree(_read_shape(nodes, schema), weight, value, target)


def _read_shape(nodes: list[_Node], schema: InputSpec) -> Shape:
    column = np.full(len(nodes), -1)
    threshold = np.full(len(nodes), np.nan)
    missing_branch = np.full(len(nodes), -1)
    levels = []
    for node, conditions in _read_splits(nodes, schema).items():
        _check_split(node, conditions)
        column[node] = conditions[0].column
        if conditions[0].levels is None:
            threshold[node] = conditions[0].high
        for branch, condition in enumerate(conditions):
            if condition.missing:
                missing_branch[node] = branch
            levels += [(node, code, branch) for code in condition.levels or ()]
    level_table = np.array(sorted(levels), np.int64).reshape(-1, 3)
    return Shape(
        parent=np.array([node.parent for node in nodes]),
        column=column,
        threshold=threshold,
        missing_branch=missing_branch,
        bits=np.array([node.bits for node in nodes], float),
        level_node=level_table[:, 0],
        levels=level_table[:, 1:],
    )


def _read_splits(nodes: list[_Node], schema: InputSpec) -> dict[int, list[Condition]]:
    """Return the conditions of the branches of each split.

    Since each node must come after its parent, there can be no cycle.
    """
    if nodes[0].parent != -1:
        raise _damaged("node 0 is the root, and must have no parent")
    positions = _column_positions(schema)
    splits: dict[int, list[Condition]] = {}
    for number, node in enumerate(nodes[1:], 1):
        if not 0 <= node.parent < number:
            raise _damaged(f"the parent of node {number} must be an earlier node")
        if node.parent in splits and node.parent != nodes[number - 1].parent:
            raise _damaged(f"node {number} must come directly after its siblings")
        if node.condition is None:
            raise _damaged(f"node {number} has no condition")
        condition = _read_condition(node.condition, schema, positions)
        splits.setdefault(node.parent, []).append(condition)
    return splits


def _check_split(node: int, conditions: list[Condition]) -> None:
    """Check that a node's branches test one column, and that no cell could take two of them."""
    if len(conditions) < 2 or len({condition.column for condition in conditions}) > 1:
        raise _damaged(f"node {node} must have two or more branches that test one column")
    first, second = conditions[:2]
    if first.levels is None:
        meet = first.low == -np.inf and first.high == second.low and second.high == np.inf
        divides = meet and len(conditions) == 2
    else:
        codes = [code for condition in conditions for code in condition.levels or ()]
        divides = len(set(codes)) == len(codes)
    if not divides or sum(condition.missing for condition in conditions) > 1:
        raise _damaged(f"the branches of node {node} must divide the values between them")
