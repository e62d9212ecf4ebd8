"""What a row must satisfy to take a branch, and to reach a node."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np

from heldout.dataset.columns import MICROSECONDS_A_DAY, Column, Schema
from heldout.tree.structure import Tree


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
        return self.low >= self.high if self.levels is None else not self.levels

    @property
    def takes_any_value(self) -> bool:
        return self.levels is None and self.low == -np.inf and self.high == np.inf

    def holds(self, X: np.ndarray) -> np.ndarray:
        cells = X[:, self.column]
        if self.levels is None:
            inside = (cells > self.low) & (cells <= self.high)
        else:
            inside = np.isin(cells, list(self.levels))
        return inside | np.isnan(cells) if self.missing else inside

    def test(self, column: Column) -> str:
        """The part after the column's name, such as ``<= 2.5 or missing``."""
        if self.takes_no_value:
            return "is missing"
        if self.takes_any_value:
            return "is not missing"
        if self.levels is not None:
            names = [level_text(column.levels[code]) for code in sorted(self.levels)]
            text = f"= {names[0]}" if len(names) == 1 else f"in {{{', '.join(names)}}}"
        else:
            text = " and ".join(f"{sign} {value_text(end, column)}" for sign, end in self.ends())
        return f"{text} or missing" if self.missing else text

    def text(self, schema: Schema) -> str:
        column = schema.columns[self.column]
        return f"{column.name} {self.test(column)}"

    def ends(self) -> list[tuple[str, float]]:
        return [
            (sign, end) for sign, end in ((">", self.low), ("<=", self.high)) if np.isfinite(end)
        ]


def level_text(level: str) -> str:
    """In quotes where it could be taken for a part of the list around it."""
    plain = level and level == level.strip() and not set(level) & set(',{}"')
    return level if plain else '"' + level.replace('"', '""') + '"'


def value_text(value: float, column: Column) -> str:
    if column.kind != "date":
        return repr(float(value)).removesuffix(".0")
    instant = np.datetime64(round(value * MICROSECONDS_A_DAY), "us")
    return str(instant).replace("T", " ").removesuffix(".000000")


def branches(tree: Tree, node: int, *, exact: bool = False) -> Iterator[tuple[int, Condition]]:
    """Each child with its condition. Missing cells are mentioned where training had some or, if
    ``exact``, always."""
    shape = tree.shape
    column, threshold = int(shape.column[node]), float(shape.threshold[node])
    missing = (tree.routes if exact else shape).missing_branch[node]
    levels = shape.levels[shape.level_start[node] : shape.level_start[node + 1]]
    for branch, child in enumerate(shape.children(node)):
        takes_missing = bool(missing == branch)
        if np.isnan(threshold):
            own = frozenset(levels[levels[:, 1] == branch, 0].tolist())
            yield child, Condition(column, levels=own, missing=takes_missing)
        elif branch == 0:
            yield child, Condition(column, high=threshold, missing=takes_missing)
        else:
            yield child, Condition(column, low=threshold, missing=takes_missing)


def paths(tree: Tree, *, exact: bool = False) -> Iterator[tuple[int, tuple[Condition, ...]]]:
    """Every node with the conditions on the way to it, parents first, in the order of reading."""
    waiting: list[tuple[int, tuple[Condition, ...]]] = [(0, ())]
    while waiting:
        node, path = waiting.pop()
        yield node, path
        below = [(child, (*path, step)) for child, step in branches(tree, node, exact=exact)]
        waiting.extend(reversed(below))


def merged(conditions: Iterable[Condition]) -> tuple[Condition, ...]:
    """One condition a column."""
    by_column: dict[int, Condition] = {}
    for each in conditions:
        by_column[each.column] = by_column.get(each.column, each) & each
    return tuple(by_column.values())


def conjunction(conditions: Iterable[Condition], schema: Schema) -> str:
    parts = [(each.missing and not each.takes_no_value, each.text(schema)) for each in conditions]
    wrap = len(parts) > 1
    return (
        " and ".join(f"({text})" if wrap and either else text for either, text in parts) or "always"
    )
