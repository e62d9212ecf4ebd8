"""The tree that growing makes, pruning cuts and everything else reads.

Its leaves hold classes or numbers. All that differs between the two is in ``ClassTree`` and
``NumberTree``.
"""

import heapq
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
from scipy.special import chdtrc, fdtrc, gammaln

from heldout.data.dataset import Dataset
from heldout.errors import printable
from heldout.tasks.limits import Limits
from heldout.tasks.target import Target
from heldout.tree.kernels import walk


@dataclass(frozen=True, eq=False)
class Shape:
    """The splits of a tree, as arrays with an entry for each node.

    Node 0 is the root. Siblings have consecutive numbers, which are higher than their parent's.
    """

    parent: np.ndarray
    """-1 for the root."""
    column: np.ndarray
    """The column that the node tests, or -1 for a leaf."""
    threshold: np.ndarray
    """NaN for a categorical split; infinite where the test is only whether a value is missing."""
    missing_branch: np.ndarray
    """-1 where training had no missing cell to learn from; the largest branch then takes them."""
    bits: np.ndarray
    """log2 of the number of splits that this one was chosen from."""
    level_node: np.ndarray
    """The node that each row of ``levels`` belongs to."""
    levels: np.ndarray
    """The (category, branch) pairs of all categorical splits, sorted by node and category."""

    def __len__(self) -> int:
        return len(self.parent)

    @cached_property
    def is_split(self) -> np.ndarray:
        return self.column >= 0

    @cached_property
    def n_children(self) -> np.ndarray:
        return np.bincount(self.parent[1:], minlength=len(self))

    @cached_property
    def leaves_added(self) -> np.ndarray:
        """How many more leaves the tree has for each node's split."""
        return np.maximum(self.n_children - 1, 0)

    @cached_property
    def first_child(self) -> np.ndarray:
        first_child = np.zeros(len(self), np.int64)
        first_siblings = np.flatnonzero(np.diff(self.parent)) + 1
        first_child[self.parent[first_siblings]] = first_siblings
        return first_child

    @cached_property
    def depth(self) -> np.ndarray:
        return walk.depths(self.parent)

    @cached_property
    def level_start(self) -> np.ndarray:
        """Node i's pairs are ``levels[level_start[i]:level_start[i + 1]]``."""
        return np.searchsorted(self.level_node, np.arange(len(self) + 1))

    def children(self, node: int) -> range:
        return range(self.first_child[node], self.first_child[node] + self.n_children[node])

    def sum_over_children(self, amounts: np.ndarray) -> np.ndarray:
        """Return for each node the sum of its children's amounts."""
        return np.bincount(self.parent[1:], amounts[1:], len(self))

    def rebuild(self, kept: np.ndarray, parent: np.ndarray, split_of: np.ndarray) -> "Shape":
        """Return the shape that has only the ``kept`` nodes, numbered afresh.

        Node i hangs under ``parent[i]``. It takes the split of node ``split_of[i]``, or is a leaf
        if that is -1.
        """
        new_number = np.cumsum(kept) - 1
        source = split_of[kept]
        is_split = source >= 0

        moved_to = np.full(len(self), -1)
        moved_to[source[is_split]] = np.flatnonzero(is_split)
        level_node = moved_to[self.level_node]
        n_dropped = np.count_nonzero(level_node < 0)
        kept_levels = np.argsort(level_node, kind="stable")[n_dropped:]
        return Shape(
            parent=np.append(-1, new_number[parent[kept][1:]]),
            column=np.where(is_split, self.column[source], -1),
            threshold=np.where(is_split, self.threshold[source], np.nan),
            missing_branch=np.where(is_split, self.missing_branch[source], -1),
            bits=np.where(is_split, self.bits[source], np.nan),
            level_node=level_node[kept_levels],
            levels=self.levels[kept_levels],
        )


@dataclass(frozen=True, eq=False)
class _Nodes:
    """The splits of a tree, and the training rows that reach each node."""

    shape: Shape
    weight: np.ndarray
    """The total weight of each node's rows."""
    value: np.ndarray
    """A row for each node: the weight of each class, or else the mean and the squared error."""
    target: Target
    """The classes and the costs. It has no rows."""
    shrinkage: float = 0.0
    """Each node predicts as if it had so many more rows, that are like its parent's prediction."""
    by_brier: bool = False
    """Whether pruning judges its probabilities, by the Brier score, and not its labels."""

    def __len__(self) -> int:
        return len(self.shape)

    @property
    def n_leaves(self) -> int:
        return int(np.count_nonzero(~self.shape.is_split))

    @property
    def size(self) -> int:
        """How many numbers its predictions rest on."""
        return 2 * self.n_leaves - 1

    @property
    def columns_used(self) -> set[int]:
        return set(self.shape.column[self.shape.is_split].tolist())

    def _shrunk(self, means: np.ndarray) -> np.ndarray:
        """Take the m-estimate (Cestnik, 1990) at each node, with its parent's as the prior."""
        if self.shrinkage == 0:
            return means
        shrunk, depth = means.copy(), self.shape.depth
        pull = (self.shrinkage / (self.weight + self.shrinkage))[:, None]
        by_depth = np.argsort(depth, kind="stable")
        for nodes in np.split(by_depth, np.cumsum(np.bincount(depth))[:-1])[1:]:
            shrunk[nodes] += pull[nodes] * (shrunk[self.shape.parent[nodes]] - means[nodes])
        return shrunk

    def decrease(self, amounts: np.ndarray) -> np.ndarray:
        """Return how much each node's split lowers a sum such as the risk or the impurity."""
        decrease = amounts - self.shape.sum_over_children(amounts)
        above_rounding = decrease > 1e-12 * np.abs(amounts)
        return np.where(self.shape.is_split & above_rounding, decrease, 0)

    @cached_property
    def largest_branch(self) -> np.ndarray:
        """For each split, the branch with the most weight; of equal ones, the first."""
        parent, first_child = self.shape.parent, self.shape.first_child
        most_weight = np.zeros(len(self))
        np.maximum.at(most_weight, parent[1:], self.weight[1:])
        is_largest = self.weight[1:] >= most_weight[parent[1:]] * (1 - 1e-12)
        children = np.flatnonzero(is_largest) + 1
        branch = np.full(len(self), len(self))
        np.minimum.at(branch, parent[children], children - first_child[parent[children]])
        return branch

    @cached_property
    def routes(self) -> walk.Routes:
        """The splits in the form that the kernels take."""
        shape = self.shape
        missing = np.where(shape.missing_branch >= 0, shape.missing_branch, self.largest_branch)
        return walk.Routes(
            column=shape.column.astype(np.int32),
            threshold=shape.threshold.copy(),
            first_child=shape.first_child.astype(np.int32),
            missing_branch=missing,
            level_start=shape.level_start.copy(),
            levels=shape.levels.astype(np.int32),
        )

    def descend(self, X: np.ndarray) -> np.ndarray:
        """Return the leaf of each row, or the node that has no branch for its category."""
        return walk.descend(self.routes, np.require(X, float, ["C", "W"]))

    def stops(self, closed: np.ndarray) -> np.ndarray:
        """Return where the rows of each node stop once the ``closed`` nodes are leaves."""
        return walk.stops(closed, self.shape.parent)

    def cut(self, closed: np.ndarray) -> Self:
        """Return the tree in which the ``closed`` nodes are leaves. It has no shrinkage."""
        nodes = np.arange(len(self))
        kept = self.stops(closed) == nodes
        split_of = np.where(self.shape.is_split & ~closed, nodes, -1)
        shape = self.shape.rebuild(kept, self.shape.parent, split_of)
        weight, value = self.weight[kept], self.value[kept]
        return replace(self, shape=shape, weight=weight, value=value, shrinkage=0.0)


class ClassLeaves:
    """How the leaves of a tree for classes, or the rules of a list, are shown."""

    value: np.ndarray
    predictions: Any
    """An array, which a list holds and a tree computes."""
    target: Target

    def prediction_text(self, node: int) -> str:
        return printable(self.target.class_names[self.predictions[node]])

    def support_text(self, node: int) -> str:
        """Return what a node's prediction rests on, such as ``45 rows, 87% right``."""
        weight = self.value[node].sum()
        if weight == 0:
            return rows_text(0)
        accuracy = self.value[node, self.predictions[node]] / weight
        if accuracy != 1:
            accuracy = min(accuracy, 0.99)  # so that it is not rounded up to 100%
        return f"{rows_text(weight)}, {accuracy:.0%} right"

    def training_score(self, nodes: np.ndarray, rows: np.ndarray) -> dict[str, np.ndarray]:
        """Return how well these nodes predict their rows, by the name of the metric."""
        with np.errstate(invalid="ignore"):  # a rule may decide no row
            return {"accuracy": self.value[nodes, self.predictions[nodes]] / rows}


class ClassTree(_Nodes, ClassLeaves):
    """A tree whose ``value`` is the weight of each class."""

    residual_variance = 1.0
    """Classes have none, and 1 adds nothing to the length of a description."""

    @cached_property
    def proba(self) -> np.ndarray:
        return self._shrunk(self.value / self.weight[:, None])

    @cached_property
    def predictions(self) -> np.ndarray:
        """What each node would predict as a leaf."""
        return self.target.decide(self.proba.round(12))

    @cached_property
    def costs(self) -> np.ndarray:
        """``costs[actual, predicted]``. Where none are declared, each mistake costs 1."""
        if self.target.costs is None:
            return 1 - np.eye(self.target.n_classes)
        return self.target.costs.copy()

    @cached_property
    def losses(self) -> np.ndarray:
        """Nodes by classes: the loss of a row of that class, if the node were its leaf."""
        if not self.by_brier:
            return np.ascontiguousarray(self.costs[:, self.predictions].T)
        squared_distances = (self.proba**2).sum(axis=1, keepdims=True) - 2 * self.proba + 1
        return squared_distances / (2 if self.target.n_classes == 2 else 1)

    @cached_property
    def risk(self) -> np.ndarray:
        """Each node's training loss as a leaf: errors, costs or Brier score."""
        return np.einsum("nk,nk->n", self.value, self.losses)

    @property
    def least_risk(self) -> float:
        """The loss of a perfect tree, which is not 0 where being right has a cost too."""
        return 0.0 if self.by_brier else float(self.value[0] @ self.costs.min(axis=1))

    @cached_property
    def _cost_weighted_value(self) -> np.ndarray:
        """The class weights as growing saw them: times ``cost_factors``, with the same total."""
        weighted = self.value * cost_factors(self.target)
        return weighted * (self.weight[0] / weighted[0].sum())

    def impurity(self, criterion: str) -> np.ndarray:
        """Return each node's weight times its impurity."""
        value = self._cost_weighted_value
        weight = value.sum(axis=1)
        shares = value / weight[:, None]
        if criterion == "gini":
            return weight * (1 - (shares**2).sum(axis=1))
        return -(value * np.log2(np.where(shares > 0, shares, 1))).sum(axis=1)

    @np.errstate(all="ignore")
    def p_values(self) -> np.ndarray:
        """Test for each split whether the class is independent of the branch (Pearson)."""
        expected = self.weight[:, None] * self.proba[self.shape.parent]
        terms = np.nansum((self.value - expected) ** 2 / expected, axis=1)
        n_classes = (self.value > 0).sum(axis=1)
        degrees = np.maximum(self.shape.n_children - 1, 1) * np.maximum(n_classes - 1, 1)
        return chdtrc(degrees, self.shape.sum_over_children(terms))

    def leaf_bits(self, variance: float) -> np.ndarray:
        """Return the bits that list each node's classes, in Krichevsky and Trofimov's code."""
        counts = self._cost_weighted_value[:, self.value[0] > 0]
        prior = counts.shape[1] / 2
        log_denominator = gammaln(counts.sum(axis=1) + prior) - gammaln(prior)
        log_numerator = (gammaln(counts + 0.5) - gammaln(0.5)).sum(axis=1)
        return (log_denominator - log_numerator) / np.log(2)

    def bar(self, node: int, most_parts: int) -> np.ndarray:
        """Return the shares to draw: each class's or, of too many, the predicted one's."""
        shares = self.proba[node]
        return shares if len(shares) <= most_parts else shares[[self.predictions[node]]]


class NumberTree(_Nodes):
    """A tree whose ``value`` is the mean and the squared error. Its methods are as for classes."""

    least_risk = 0.0

    @cached_property
    def predictions(self) -> np.ndarray:
        return self._shrunk(self.value[:, :1])[:, 0].copy()

    @property
    def losses(self) -> np.ndarray:
        """It has no columns, which the kernels take for squared error."""
        return np.empty((len(self), 0))

    @property
    def risk(self) -> np.ndarray:
        return self.value[:, 1]

    def impurity(self, criterion: str) -> np.ndarray:
        return self.risk

    @np.errstate(all="ignore")
    def p_values(self) -> np.ndarray:
        """Test for each split whether the branches have one mean (the F test)."""
        degrees_between = np.maximum(self.shape.n_children - 1, 1)
        degrees_within = self.weight - self.shape.n_children
        between = self.decrease(self.risk) / degrees_between
        within = self.shape.sum_over_children(self.risk) / degrees_within
        return np.nan_to_num(fdtrc(degrees_between, degrees_within, between / within), nan=1)

    @property
    def residual_variance(self) -> float:
        """The variance within the leaves, kept above 0."""
        squared_error = self.risk[~self.shape.is_split].sum()
        return max(squared_error, 1e-12 * self.risk[0], 1e-300) / self.weight[0]

    def leaf_bits(self, variance: float) -> np.ndarray:
        """Return the bits that list each node's numbers, as a mean and Gaussian residuals."""
        return self.risk / (2 * variance * np.log(2)) + np.log2(1 + self.weight) / 2

    def held_within(self, limits: Limits) -> Self:
        """Return the tree that predicts nothing beyond these."""
        value = np.column_stack([limits.hold(self.value[:, 0]), self.risk])
        return replace(self, value=value)

    def prediction_text(self, node: int) -> str:
        """Return a node's mean, to four digits of the target's standard deviation."""
        scale = np.sqrt(self.risk[0] / self.weight[0])
        if not 0 < scale < np.inf:
            scale = abs(self.predictions[0]) or 1.0
        decimals = max(0, 3 - int(np.floor(np.log10(scale))))
        return f"{self.predictions[node]:,.{decimals}f}"

    def support_text(self, node: int) -> str:
        return rows_text(self.weight[node])

    def training_score(self, nodes: np.ndarray, rows: np.ndarray) -> dict[str, np.ndarray]:
        return {"rmse": np.sqrt(self.risk[nodes] / rows)}

    def bar(self, node: int, most_parts: int) -> np.ndarray:
        """Return one share: the size of a node's mean beside the largest."""
        low = min(0, self.predictions.min())
        span = self.predictions.max() - low
        return (self.predictions[[node]] - low) / (span or 1)


Tree = ClassTree | NumberTree


def best_first_order(tree: Tree, criterion: str) -> np.ndarray:
    """Return when each node would be split, if the leaf that gains most were always split next.

    The order of a leaf is infinite.
    """
    shape = tree.shape
    gain = tree.decrease(tree.impurity(criterion))
    order = np.full(len(tree), np.inf)
    frontier = [(0.0, 0)]
    for turn in range(np.count_nonzero(shape.is_split)):
        _, node = heapq.heappop(frontier)
        order[node] = turn
        for child in shape.children(node):
            if shape.is_split[child]:
                heapq.heappush(frontier, (-gain[child], child))
    return order


def beyond_leaves(tree: Tree, criterion: str, max_leaves: int) -> np.ndarray:
    """Return the nodes to close so that only the splits which gain most are left."""
    closed = np.zeros(len(tree), bool)
    if tree.n_leaves > max_leaves:
        best_first = np.argsort(best_first_order(tree, criterion))
        closed[best_first] = 1 + np.cumsum(tree.shape.leaves_added[best_first]) > max_leaves
    return closed


def tally(shape: Shape, node_of_row: np.ndarray, target: Target, weights: np.ndarray) -> Tree:
    """Return the tree of this shape whose nodes describe these rows."""
    node_of_row = node_of_row.astype(np.intp)
    if target.classes is None:
        weight, value = _tally_numbers(shape, node_of_row, target.values, weights)
        return NumberTree(shape, weight, value, target.without_rows())
    value = walk.sum_up(class_weights(node_of_row, len(shape), target, weights), shape.parent)
    return ClassTree(shape, value.sum(axis=1), value, target.without_rows())


def class_weights(
    node_of_row: np.ndarray, n_nodes: int, target: Target, weights: np.ndarray
) -> np.ndarray:
    """Return nodes by classes: the weight of the rows that end at each."""
    cell = node_of_row * target.n_classes + target.values
    return np.bincount(cell, weights, n_nodes * target.n_classes).reshape(n_nodes, -1)


def _tally_numbers(
    shape: Shape, node_of_row: np.ndarray, y: np.ndarray, weights: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Return each node's weight, and its mean beside its squared error.

    A node's squared error is that within its children plus that between them. Summed so, nothing
    is subtracted and no digits are lost.
    """
    own_weight = np.bincount(node_of_row, weights, len(shape))
    own_total = np.bincount(node_of_row, weights * y, len(shape))
    weight, total = walk.sum_up(np.column_stack([own_weight, own_total]), shape.parent).T
    mean = total / weight
    within = np.bincount(node_of_row, weights * (y - mean[node_of_row]) ** 2, len(shape))
    between = shape.sum_over_children(weight * (mean - mean[shape.parent]) ** 2)
    squared_error = walk.sum_up((within + between).reshape(-1, 1), shape.parent)
    return weight.copy(), np.column_stack([mean, squared_error])


def cost_factors(target: Target) -> np.ndarray:
    """Return a weight for each class, in proportion to the average cost of getting it wrong.

    These are the altered priors of Breiman and others (1984, section 4.4).
    """
    if target.costs is None:
        return np.ones(target.n_classes)
    regret = (target.costs - target.costs.min(axis=1, keepdims=True)).sum(axis=1)
    if not regret.any():
        return np.ones(target.n_classes)
    return np.maximum(regret / regret.max(), 1e-6)


def cost_weights(data: Dataset) -> np.ndarray:
    """Return the rows' weights times the ``cost_factors`` of their classes, with the same total."""
    weights = data.weights * cost_factors(data.target)[data.target.values]
    return weights * (data.weights.sum() / weights.sum())


def rows_text(weight: float) -> str:
    """Return a node's weight as a number of rows, such as ``1,200 rows`` or ``2.5 rows``."""
    number = f"{weight:,.0f}" if weight >= 100 else f"{weight:.3g}"
    return f"{number} row" if number == "1" else f"{number} rows"
