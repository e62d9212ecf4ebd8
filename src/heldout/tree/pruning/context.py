"""What a pruning method is given, and what it gives back."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from heldout.dataset.dataset import Dataset
from heldout.errors import InputError
from heldout.splits.choose import inner_splits, is_index_pairs
from heldout.splits.schemes import CrossValidation, Holdout
from heldout.tree.growing import Grower, Growth
from heldout.tree.kernels import walk
from heldout.tree.pruning.penalty import penalised
from heldout.tree.structure import Tree

SMALL, LARGE = 1_000, 10_000


@dataclass(frozen=True)
class Pruned:
    tree: Tree
    table: dict[str, Any] = field(default_factory=dict)
    """The trees that were chosen from, as columns."""


@dataclass(frozen=True)
class Trial:
    """A tree that was grown without some rows, and how it fares on those."""

    tree: Tree
    changes: np.ndarray
    """For each node, what its split adds to the held-out loss, and to the squared loss."""
    at_root: np.ndarray
    weight: float
    rows: np.ndarray
    """The held-out rows that have any weight."""
    grouped: bool


@dataclass(frozen=True, eq=False)
class Context:
    grower: Grower
    weights: np.ndarray
    """The rows to learn from have a positive weight."""
    growth: Growth
    seed: int
    ccp_alpha: float = 0.0
    cp: float | None = None
    cv: Any = "auto"
    rule: str = "best"
    confidence: float = 0.25
    significance: float = 0.05

    OPTIONS = ("ccp_alpha", "cp", "cv", "rule", "confidence", "significance")

    def grow(self, weights: np.ndarray) -> Tree:
        tree = self.grower.grow(self.growth, weights)
        return penalised(tree, self.growth.criterion, self.ccp_alpha, self.cp)

    @cached_property
    def full(self) -> Tree:
        return self.grow(self.weights)

    def cross_validate(self) -> list[Trial]:
        """On few rows the least of a noisy curve is luck, which repeating the folds reduces."""
        rows, roles = np.flatnonzero(self.weights), self.grower.data.roles
        units = len(rows) if roles.groups is None else len(np.unique(roles.groups[rows]))
        if len(rows) > LARGE or roles.time is not None:
            return self._trials(5, None)
        return self._trials(
            CrossValidation(10, 3) if len(rows) < SMALL and units > 10 else 10, None
        )

    def hold_out(self) -> Trial | None:
        return next(iter(self._trials(Holdout(1 / 3), 1)), None)

    def _trials(self, default: Any, limit: int | None) -> list[Trial]:
        """None at all where the rows are too few to split."""
        rows = np.flatnonzero(self.weights)
        automatic = isinstance(self.cv, str) and self.cv == "auto"
        if is_index_pairs(self.cv):
            rows = np.arange(len(self.weights))
        data = self.grower.data
        outline = Dataset(rows[:, None], data.target.take(rows), data.roles.take(rows))
        try:
            splits = inner_splits(default if automatic else self.cv, outline, self.seed)
        except InputError:
            if not automatic:
                raise
            splits = None
        pairs = [] if splits is None else [(rows[a], rows[b]) for a, b in splits][:limit]
        return [
            self._trial(a, b) for a, b in pairs if self.weights[a].any() and self.weights[b].any()
        ]

    def _trial(self, train: np.ndarray, test: np.ndarray) -> Trial:
        tree = self.grow(self.weights * np.bincount(train, minlength=len(self.weights)))
        y, weights = self.grower.data.target.values[test].astype(float), self.weights[test]
        at = tree.descend(self.grower.columns.X[test])
        changes, at_root = walk.loss_changes(
            at, y, weights, tree.predictions.astype(float), tree.costs, tree.shape.parent
        )
        grouped = self.grower.data.roles.groups is not None
        return Trial(tree, changes, at_root, weights.sum(), test[weights > 0], grouped)
