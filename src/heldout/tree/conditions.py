"""What a row must satisfy to take a branch, or a rule; and an ordered list of rules."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np

from heldout.data.column import MICROSECONDS_A_DAY, Column
from heldout.data.input_spec import InputSpec
from heldout.data.reading.zones import in_zone
from heldout.errors import printable
from heldout.tasks.target import Target
from heldout.tree.structure import ClassLeaves, Tree


@dataclass(frozen=True)
class Condition:
    """``low < value <= high`` or, where ``levels`` is given, a category among those codes."""

    column: int
    low: float = -np.inf
    high: float = np.inf
    levels: frozenset[int] | None = None
    missing: bool = False
    """Whether a missing cell satisfies it too."""

    def __and__(self, other: "Condition") -> "Condition":
        levels = None if self.levels is None or other.levels is None else self.levels & other.levels
        low, high = max(self.low, other.low), min(self.high, other.high)
        return Condition(self.column, low, high, levels, self.missing and other.missing)

    @property
    def takes_no_value(self) -> bool:
        """Whether only a missing cell can satisfy it."""
        return self.low >= self.high if self.levels is None else not self.levels

    @property
    def takes_any_value(self) -> bool:
        """Whether every cell that is not missing satisfies it."""
        return self.levels is None and self.low == -np.inf and self.high == np.inf

    def holds(self, X: np.ndarray) -> np.ndarray:
        """Return which of these encoded rows satisfy it."""
        cells = X[:, self.column]
        if self.levels is None:
            inside = (cells > self.low) & (cells <= self.high)
        else:
            inside = np.isin(cells, list(self.levels))
        return inside | np.isnan(cells) if self.missing else inside

    def comparisons(self) -> list[tuple[str, float]]:
        """Return the operator and the value of each finite bound."""
        both = [(">", self.low), ("<=", self.high)]
        return [(operator, bound) for operator, bound in both if np.isfinite(bound)]

    def level_names(self, column: Column) -> list[str]:
        """Return the categories that satisfy it, in the column's order."""
        return [column.levels[code] for code in sorted(self.levels or ())]

    def text(self, schema: InputSpec) -> str:
        """Return it in words, such as ``age <= 2.5 or missing``."""
        column = schema.columns[self.column]
        return printable(f"{column.name} {self.text_after_name(column)}")

    def text_after_name(self, column: Column) -> str:
        """Return the words that follow the column's name, such as ``<= 2.5 or missing``."""
        if self.takes_no_value:
            return "is missing"
        if self.takes_any_value:
            return "is not missing"
        if self.levels is None:
            text = " and ".join(
                f"{operator} {value_text(bound, column)}" for operator, bound in self.comparisons()
            )
        else:
            names = [level_text(name) for name in self.level_names(column)]
            text = f"= {names[0]}" if len(names) == 1 else f"in {{{', '.join(names)}}}"
        return f"{text} or missing" if self.missing else text


Conditions = tuple[Condition, ...]
"""Conditions that must all hold."""

Rule = tuple[int, Conditions]
"""The number of a node, or of a rule in a list, and the conditions that lead to it."""


@dataclass(frozen=True, eq=False)
class RuleList(ClassLeaves):
    """Rules in order. The first that a row satisfies decides it, and the last has no conditions."""

    conditions: list[Conditions]
    predictions: np.ndarray
    value: np.ndarray
    """A row for each rule: the weight of each class among the training rows that it decides."""
    target: Target

    @property
    def n_leaves(self) -> int:
        return len(self.conditions)

    @property
    def size(self) -> int:
        """That of a tree with a leaf for each rule."""
        return 2 * self.n_leaves - 1

    @property
    def proba(self) -> np.ndarray:
        """Each rule's class shares. A rule that decided no training row is sure of its class."""
        has_rows = self.value.sum(axis=1, keepdims=True) > 0
        certain = np.eye(self.value.shape[1])[self.predictions]
        value = np.where(has_rows, self.value, certain)
        return value / value.sum(axis=1, keepdims=True)

    def descend(self, X: np.ndarray) -> np.ndarray:
        """Return the number of the rule that decides each row."""
        return first_to_hold(self.conditions, X)


def all_hold(conditions: Conditions, X: np.ndarray) -> np.ndarray:
    """Return which of these encoded rows satisfy all the conditions."""
    satisfied = np.ones(len(X), bool)
    for condition in conditions:
        satisfied &= condition.holds(X)
    return satisfied


def first_to_hold(rules: list[Conditions], X: np.ndarray) -> np.ndarray:
    """Return the number of the first rule that each row satisfies. The last must hold for all."""
    X = np.asfortranarray(X)
    rule_of_row = np.empty(len(X), np.intp)
    for rule in reversed(range(len(rules))):
        rule_of_row[all_hold(rules[rule], X)] = rule
    return rule_of_row


def level_text(level: str) -> str:
    """Return a category's name, in quotes if it could be taken for part of the list around it."""
    if level and level == level.strip() and not set(level) & set(',{}"'):
        return level
    return '"' + level.replace('"', '""') + '"'


def value_text(value: float, column: Column) -> str:
    """Return a threshold as the number or the date that it stands for."""
    if column.kind != "date":
        return repr(float(value)).removesuffix(".0")
    instant = np.datetime64(round(value * MICROSECONDS_A_DAY), "us")
    if column.zone is not None:
        return str(in_zone(np.array([instant]), column.zone)[0])
    return str(instant).replace("T", " ").removesuffix(".000000")


def branches(tree: Tree, node: int, *, exact: bool = False) -> Iterator[tuple[int, Condition]]:
    """Yield each child of a node with its condition.

    A condition mentions missing cells only if training had some at this node. With ``exact``, the
    branch that takes them always does.
    """
    shape = tree.shape
    column = int(shape.column[node])
    threshold = float(shape.threshold[node])
    missing_branch = tree.routes.missing_branch[node] if exact else shape.missing_branch[node]
    levels = shape.levels[shape.level_start[node] : shape.level_start[node + 1]]
    for branch, child in enumerate(shape.children(node)):
        takes_missing = bool(missing_branch == branch)
        if np.isnan(threshold):
            codes = frozenset(levels[levels[:, 1] == branch, 0].tolist())
            yield child, Condition(column, levels=codes, missing=takes_missing)
        elif branch == 0:
            yield child, Condition(column, high=threshold, missing=takes_missing)
        else:
            yield child, Condition(column, low=threshold, missing=takes_missing)


def paths(tree: Tree, *, exact: bool = False) -> Iterator[Rule]:
    """Yield every node with the conditions on the way to it, depth first."""
    stack: list[Rule] = [(0, ())]
    while stack:
        node, path = stack.pop()
        yield node, path
        for child, condition in reversed(list(branches(tree, node, exact=exact))):
            stack.append((child, (*path, condition)))


def merge_by_column(conditions: Iterable[Condition]) -> Conditions:
    """Combine the conditions on each column into one."""
    by_column: dict[int, Condition] = {}
    for condition in conditions:
        earlier = by_column.get(condition.column)
        by_column[condition.column] = condition if earlier is None else earlier & condition
    return tuple(by_column.values())


def conjunction(conditions: Conditions, schema: InputSpec) -> str:
    """Return the conditions in words, joined by "and"."""
    parts = []
    for condition in conditions:
        text = condition.text(schema)
        has_or = condition.missing and not condition.takes_no_value
        parts.append(f"({text})" if has_or and len(conditions) > 1 else text)
    return " and ".join(parts) or "always"
