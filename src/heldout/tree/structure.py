"""The one tree structure that growing makes, pruning cuts and everything else reads."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from heldout.dataset.target import Target
from heldout.tree.kernels import walk


@dataclass(frozen=True, eq=False)
class Shape:
    """The splits, as arrays over nodes. Node 0 is the root, and siblings are neighbours."""

    parent: np.ndarray
    column: np.ndarray
    """-1 for a leaf."""
    threshold: np.ndarray
    """NaN for a categorical split; infinite where the test is only whether a value is missing."""
    missing_branch: np.ndarray
    """-1 where training had no missing cell to learn from; the largest branch then takes them."""
    bits: np.ndarray
    """log2 of the number of splits that this one was chosen from."""
    level_node: np.ndarray
    levels: np.ndarray
    """(category, branch) pairs of the nodes ``level_node``, sorted by node and category."""

    def __len__(self) -> int:
        return len(self.parent)

    @cached_property
    def is_split(self) -> np.ndarray:
        return self.column >= 0

    @cached_property
    def n_children(self) -> np.ndarray:
        return np.bincount(self.parent[1:], minlength=len(self))

    @cached_property
    def first_child(self) -> np.ndarray:
        first = np.zeros(len(self), np.int64)
        eldest = np.flatnonzero(np.diff(self.parent)) + 1
        first[self.parent[eldest]] = eldest
        return first

    @cached_property
    def depth(self) -> np.ndarray:
        return walk.depths(self.parent)

    @cached_property
    def level_start(self) -> np.ndarray:
        return np.searchsorted(self.level_node, np.arange(len(self) + 1))

    def children(self, node: int) -> range:
        return range(self.first_child[node], self.first_child[node] + self.n_children[node])

    def of_children(self, amounts: np.ndarray) -> np.ndarray:
        """For each node, the sum of its children's amounts."""
        return np.bincount(self.parent[1:], amounts[1:], len(self))

    def rebuilt(self, kept: np.ndarray, parent: np.ndarray, split_of: np.ndarray) -> "Shape":
        """The nodes ``kept``, under new parents, each with the split of another node or with -1."""
        number = np.cumsum(kept) - 1
        source = split_of[kept]
        split = source >= 0
        user = np.full(len(self), -1)
        user[source[split]] = np.flatnonzero(split)
        owner = user[self.level_node]
        order = np.argsort(owner, kind="stable")[np.count_nonzero(owner < 0) :]
        return Shape(
            np.append(-1, number[parent[kept][1:]]),
            np.where(split, self.column[source], -1),
            np.where(split, self.threshold[source], np.nan),
            np.where(split, self.missing_branch[source], -1),
            np.where(split, self.bits[source], np.nan),
            owner[order],
            self.levels[order],
        )


@dataclass(frozen=True, eq=False)
class Tree:
    shape: Shape
    weight: np.ndarray
    value: np.ndarray
    """Nodes by the weight of each class; for regression, by the mean and the squared error."""
    target: Target
    """For its classes and costs. It has no rows."""

    def __len__(self) -> int:
        return len(self.shape)

    @property
    def n_leaves(self) -> int:
        return int(np.count_nonzero(~self.shape.is_split))

    @cached_property
    def proba(self) -> np.ndarray:
        return self.value / self.weight[:, None]

    @cached_property
    def predictions(self) -> np.ndarray:
        """What each node would predict as a leaf."""
        if self.target.classes is None:
            return self.value[:, 0].copy()
        return self.target.decide(self.proba.round(12))

    @cached_property
    def costs(self) -> np.ndarray:
        return (
            1 - np.eye(self.target.n_classes)
            if self.target.costs is None
            else self.target.costs.copy()
        )

    @cached_property
    def risk(self) -> np.ndarray:
        """Each node's training loss as a leaf: errors, costs or squared error."""
        if self.target.classes is None:
            return self.value[:, 1]
        return np.einsum("nk,kn->n", self.value, self.costs[:, self.predictions])

    @property
    def least_risk(self) -> float:
        """The loss of a perfect tree, which is not 0 where being right has a cost too."""
        return float(self.value[0] @ self.costs.min(axis=1)) if self.target.n_classes else 0.0

    @cached_property
    def steered(self) -> np.ndarray:
        """The class weights as growing saw them, with the same total."""
        tilted = self.value * cost_factors(self.target)
        return tilted * (self.weight[0] / tilted[0].sum())

    def impurity(self, criterion: str) -> np.ndarray:
        """Each node's weight times its impurity."""
        if self.target.classes is None:
            return self.risk
        weight = self.steered.sum(axis=1)
        shares = self.steered / weight[:, None]
        if criterion == "gini":
            return weight * (1 - (shares**2).sum(axis=1))
        return -(self.steered * np.log2(np.where(shares > 0, shares, 1))).sum(axis=1)

    def saving(self, amounts: np.ndarray) -> np.ndarray:
        """How much each split lowers a sum such as risk or impurity."""
        saved = amounts - self.shape.of_children(amounts)
        return np.where(self.shape.is_split & (saved > 1e-12 * np.abs(amounts)), saved, 0)

    @cached_property
    def largest_branch(self) -> np.ndarray:
        shape = self.shape
        child = np.arange(1, len(self))
        heaviest = np.zeros(len(self))
        np.maximum.at(heaviest, shape.parent[1:], self.weight[1:])
        child = child[self.weight[1:] >= heaviest[shape.parent[1:]] * (1 - 1e-12)]
        largest = np.full(len(self), len(self))
        np.minimum.at(largest, shape.parent[child], child - shape.first_child[shape.parent[child]])
        return largest

    @cached_property
    def routes(self) -> walk.Routes:
        shape = self.shape
        missing = np.where(shape.missing_branch >= 0, shape.missing_branch, self.largest_branch)
        narrow = (array.astype(np.int32) for array in (shape.column, shape.first_child))
        return walk.Routes(
            next(narrow),
            shape.threshold.copy(),
            next(narrow),
            missing,
            shape.level_start.copy(),
            shape.levels.astype(np.int32),
        )

    def descend(self, X: np.ndarray) -> np.ndarray:
        """The leaf of each row, or the node that has no branch for its category."""
        return walk.descend(self.routes, np.require(X, float, ["C", "W"]))

    def stops(self, closed: np.ndarray) -> np.ndarray:
        """Where a row that would reach each node stops, once these nodes are leaves."""
        return walk.stops(closed, self.shape.parent)

    def cut(self, closed: np.ndarray) -> "Tree":
        """The tree in which these nodes are leaves."""
        nodes = np.arange(len(self))
        kept = self.stops(closed) == nodes
        split_of = np.where(self.shape.is_split & ~closed, nodes, -1)
        shape = self.shape.rebuilt(kept, self.shape.parent, split_of)
        return Tree(shape, self.weight[kept], self.value[kept], self.target)


def cost_factors(target: Target) -> np.ndarray:
    """Altered priors (Breiman and others, 1984, section 4.4): a class weighs what it costs, on
    average, to get it wrong."""
    if target.costs is None:
        return np.ones(target.n_classes)
    regret = (target.costs - target.costs.min(axis=1, keepdims=True)).sum(axis=1)
    return np.maximum(regret / regret.max(), 1e-6) if regret.any() else np.ones(len(regret))


def tally(shape: Shape, at: np.ndarray, target: Target, weights: np.ndarray) -> Tree:
    """The tree whose nodes describe these rows, which end at the nodes ``at``."""
    size, y, at = len(shape), target.values, at.astype(np.intp)
    no_rows = replace(target, values=y[:0].copy())
    if target.classes is not None:
        k = target.n_classes
        value = np.bincount(at * k + y, weights, size * k).reshape(size, k)
        return Tree(shape, walk.sum_up(value, shape.parent).sum(axis=1), value, no_rows)
    sums = np.column_stack([np.bincount(at, each, size) for each in (weights, weights * y)])
    weight, total = walk.sum_up(sums, shape.parent).T
    mean = total / weight
    # Squared error within each node's own rows, plus that between its children: no cancellation.
    error = np.bincount(at, weights * (y - mean[at]) ** 2, size)
    error += shape.of_children(weight * (mean - mean[shape.parent]) ** 2)
    error = walk.sum_up(error.reshape(-1, 1), shape.parent)
    return Tree(shape, weight.copy(), np.column_stack([mean, error]), no_rows)
