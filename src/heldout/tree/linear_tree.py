"""A tree whose nodes each hold a linear function of the columns."""

from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np

from heldout.data.column import Column
from heldout.digits import significant
from heldout.errors import printable
from heldout.tasks.limits import Limits
from heldout.tree.conditions import level_text
from heldout.tree.structure import NumberTree


@dataclass(frozen=True)
class Term:
    """A column of numbers, or 1 for one category of a column and 0 for any other."""

    column: int
    name: str
    level: int | None = None
    fill: float = 0.0
    """What stands in for a missing number."""

    @classmethod
    def of(cls, position: int, column: Column, level: int | None, fill: float = 0.0) -> Self:
        name = column.name
        if level is not None:
            name = f"[{name} = {level_text(column.levels[level])}]"
        return cls(position, printable(name), level, fill)

    def values(self, X: np.ndarray) -> np.ndarray:
        cells = X[:, self.column]
        if self.level is None:
            return np.where(np.isnan(cells), self.fill, cells)
        return (cells == self.level).astype(float)


@dataclass(frozen=True)
class Function:
    """An intercept plus a multiple of each term, held between two limits."""

    intercept: float
    slopes: dict[Term, float] = field(default_factory=dict)
    limits: tuple[float, float] = (-np.inf, np.inf)
    squared_error: float = 0.0
    """Summed over the training rows of its node."""

    def predict(self, X: np.ndarray) -> np.ndarray:
        total = np.full(len(X), self.intercept)
        with np.errstate(over="ignore"):
            for term, slope in self.slopes.items():
                total += slope * term.values(X)
        return total.clip(*self.limits)

    def text(self) -> str:
        terms = (
            f" {'-' if slope < 0 else '+'} {significant(abs(slope), 5)} * {term.name}"
            for term, slope in self.slopes.items()
        )
        return significant(self.intercept, 5) + "".join(terms)


@dataclass(frozen=True, eq=False)
class LinearTree(NumberTree):
    """Its ``value`` still describes the rows of each node, and ``functions`` predict them."""

    functions: tuple[Function, ...] = ()

    def predict(self, X: np.ndarray) -> np.ndarray:
        """Return the prediction of each encoded row."""
        at, predictions = self.descend(X), np.empty(len(X))
        for node in np.unique(at):
            rows = np.flatnonzero(at == node)
            predictions[rows] = self.functions[node].predict(X[rows])
        return predictions

    @property
    def terms(self) -> list[Term]:
        """Those that any node has."""
        return list(dict.fromkeys(term for each in self.functions for term in each.slopes))

    @property
    def columns_used(self) -> set[int]:
        return super().columns_used | {term.column for term in self.terms}

    @property
    def size(self) -> int:
        leaves = np.flatnonzero(~self.shape.is_split)
        return super().size + sum(len(self.functions[leaf].slopes) for leaf in leaves)

    def cut(self, closed: np.ndarray) -> Self:
        kept = np.flatnonzero(self.stops(closed) == np.arange(len(self)))
        return replace(super().cut(closed), functions=tuple(self.functions[k] for k in kept))

    def held_within(self, limits: Limits) -> Self:
        held = (replace(f, limits=tuple(limits.hold(np.array(f.limits)))) for f in self.functions)
        return replace(self, functions=tuple(held))

    def prediction_text(self, node: int) -> str:
        return self.functions[node].text()

    def support_text(self, node: int) -> str:
        function, rows = self.functions[node], super().support_text(node)
        if not function.slopes:
            return rows
        lowest, highest = (significant(limit, 4) for limit in function.limits)
        return f"{rows}, held within {lowest} to {highest}"

    def training_score(self, nodes: np.ndarray, rows: np.ndarray) -> dict[str, np.ndarray]:
        errors = [self.functions[node].squared_error for node in nodes]
        texts = [self.prediction_text(node) for node in nodes]
        return {"rmse": np.sqrt(errors / rows), "function": np.array(texts, dtype=object)}
