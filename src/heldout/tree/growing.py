"""Growing trees on any subsets of one set of rows."""

import sys
from dataclasses import dataclass, replace
from functools import cache

import numpy as np
from numba.core import event

from heldout.data.column import Column, is_category
from heldout.data.dataset import Dataset
from heldout.data.input_spec import InputSpec
from heldout.process import gc_paused
from heldout.tasks.target import Target
from heldout.tree.columns import index_columns
from heldout.tree.kernels import grow, layout
from heldout.tree.kernels.grow import GrownTree
from heldout.tree.structure import Shape, Tree, cost_factors, tally

CRITERIA = {
    "gini": layout.GINI,
    "entropy": layout.ENTROPY,
    "gain_ratio": layout.GAIN_RATIO,
    "squared_error": layout.SQUARED_ERROR,
}


@dataclass(frozen=True)
class Growth:
    """The parameters of a tree estimator that decide how it grows."""

    criterion: str
    splits: str = "binary"
    max_depth: int | None = None
    min_samples_leaf: int = 1
    max_features: int | None = None
    """How many columns each node draws, for a tree of a forest."""


class Grower:
    """Grows trees on weighted subsets of some rows, whose columns it sorts once.

    ``data.X`` is encoded by ``schema``.
    """

    def __init__(self, data: Dataset, schema: InputSpec) -> None:
        self.data = data
        self.columns = index_columns(data.X, is_category(schema.columns))
        self._n_levels = np.array([len(column.levels) + 1 for column in schema.columns])

    def weights_of(self, rows: np.ndarray) -> np.ndarray:
        """Return the weights of all rows: 0 for a row not listed, double for one listed twice."""
        return self.data.weights * np.bincount(rows, minlength=len(self.data))

    def grow(self, growth: Growth, weights: np.ndarray) -> Tree:
        """Grow an unpruned tree on the rows that have a positive weight."""
        compile_kernels()
        grown = self.grow_nodes(growth, weights)
        return tally(_shape(grown), grown.node_of_row, self.data.target, weights)

    def refill(self, tree: Tree) -> Tree:
        """Return a tree with the same splits, whose nodes describe all the rows.

        A category that these rows bring to a split for the first time joins its largest branch.
        """
        X, weights = self.columns.X, self.data.weights
        while True:
            node_of_row = tree.descend(X)
            stuck = np.flatnonzero(tree.shape.is_split[node_of_row] & (weights > 0))
            if not len(stuck):
                return tally(tree.shape, node_of_row, self.data.target, weights)
            nodes = node_of_row[stuck].astype(np.int64)
            tree = _with_new_categories(tree, nodes, X[stuck, tree.shape.column[nodes]])

    def grow_nodes(self, growth: Growth, weights: np.ndarray, seed: int = 0) -> GrownTree:
        """Grow a tree as ``grow`` does, and return only the arrays that the kernel filled."""
        wanted = weights > 0
        n_rows = int(np.count_nonzero(wanted))
        rows, options = _kernel_input(self.data, weights, growth)
        keys = np.empty((len(self.columns.keys), n_rows), np.int64)
        columns = self.columns._replace(keys=keys)
        scratch = self._scratch(options.n_classes, seed)
        most_values = len(scratch.ranks)
        partition_scratch = grow.PartitionScratch(
            stack=np.empty(2 * n_rows, np.int64),
            spare=np.empty(n_rows + 1, np.int64),
            branch_of_row=np.empty(len(wanted), np.int32),
            branch_of_rank=np.empty(most_values, np.int32),
            edges=np.empty(most_values + 2, np.int64),
        )
        room_for_levels = 8 * n_rows
        while True:
            grow.select_keys(self.columns.keys, wanted, keys)
            out = GrownTree(
                integers=np.empty((2 * n_rows, 7), np.int32),
                floats=np.empty((2 * n_rows, 4)),
                levels=np.empty((room_for_levels, 3), np.int32),
                node_of_row=np.zeros(len(wanted), np.int32),
            )
            n_nodes, n_levels = grow.grow_tree(
                columns, rows, options, scratch, out, partition_scratch
            )
            if n_nodes:
                nodes = out.integers[:n_nodes], out.floats[:n_nodes]
                return GrownTree(*nodes, out.levels[:n_levels], out.node_of_row)
            room_for_levels *= 8

    def _scratch(self, n_classes: int, seed: int) -> layout.Scratch:
        n_rows, n_columns = self.columns.X.shape
        n_fields = max(1, n_classes) + 2
        most_values = max(self._n_levels.max(), self.columns.values.shape[1]) + 1
        return layout.Scratch(
            centred=np.empty((n_rows, 2)),
            words=np.empty(n_rows, np.int64),
            amounts=np.empty((2, n_rows)),
            histogram=np.zeros((*self.columns.values.shape, n_fields)),
            by_value=np.empty((most_values, n_fields)),
            ranks=np.empty(most_values, np.int64),
            branch=np.zeros(most_values, np.int64),
            order=np.empty(most_values, np.int64),
            means=np.empty(most_values),
            by_branch=np.empty((most_values, n_fields)),
            sums=np.empty((3, n_fields)),
            candidates=np.zeros((n_columns, layout.CANDIDATE_FIELDS)),
            levels=np.empty((self._n_levels.sum(), 2), np.int64),
            level_start=np.cumsum(self._n_levels) - self._n_levels,
            n_values=np.zeros(n_columns, np.int64),
            extent=np.empty(n_columns),
            column_order=np.arange(n_columns),
            random_state=np.array([seed], np.uint64),
        )


def _with_new_categories(tree: Tree, nodes: np.ndarray, categories: np.ndarray) -> Tree:
    """Send each of these categories down the largest branch of its node."""
    shape = tree.shape
    known = np.column_stack([shape.level_node, shape.levels])
    new = np.column_stack([nodes, categories, tree.largest_branch[nodes]])
    levels = np.unique(np.vstack([known, new]).astype(np.int64), axis=0)
    return replace(tree, shape=replace(shape, level_node=levels[:, 0], levels=levels[:, 1:]))


def _kernel_input(
    data: Dataset, weights: np.ndarray, growth: Growth
) -> tuple[layout.Rows, layout.KernelOptions]:
    """Put the target, the weights and the parameters in the form that the kernels take.

    Whole weights count as repeated rows. Others cannot, so there each row counts as one.
    """
    target = data.target
    whole_weights = bool((weights == np.floor(weights)).all())
    copies = weights.astype(float) if whole_weights else np.ones(len(weights))
    if target.costs is None:
        weight = weights.astype(float)
    else:
        weight = weights * cost_factors(target)[target.values]
    count_is_weight = whole_weights and target.costs is None

    xlogx = np.empty(0)
    uses_entropy = growth.criterion in ("entropy", "gain_ratio")
    if uses_entropy and count_is_weight and weights.sum() <= 8 * len(weights):
        xlogx = np.arange(weights.sum() + 1)
        xlogx[1:] *= np.log2(xlogx[1:])

    # Gini on two classes is twice the variance of a 0/1 target, which is quicker to scan.
    by_variance = target.n_classes == 0 or (target.n_classes == 2 and growth.criterion == "gini")
    label = np.zeros(len(weights)) if by_variance else target.values
    rows = layout.Rows(target.values.astype(float), label.astype(np.uint16), weight, copies, xlogx)
    options = layout.KernelOptions(
        criterion=layout.SQUARED_ERROR if by_variance else CRITERIA[growth.criterion],
        n_classes=0 if by_variance else target.n_classes,
        multiway=growth.splits == "multiway",
        tries_subsets=bool(target.n_classes > 2 or growth.min_samples_leaf > 1),
        max_depth=len(weights) if growth.max_depth is None else int(growth.max_depth),
        min_leaf=float(growth.min_samples_leaf),
        n_drawn=growth.max_features or data.X.shape[1],
        count_is_weight=count_is_weight,
        weights_are_repeats=whole_weights,
    )
    return rows, options


def _shape(grown: GrownTree) -> Shape:
    """Read the splits out of the arrays that the kernel filled."""
    integers, floats, levels = grown.integers.astype(np.int64), grown.floats, grown.levels
    by_first_child = np.argsort(integers[:, grow.FIRST_CHILD], kind="stable")
    by_node = np.argsort(levels[:, 2], kind="stable")
    return Shape(
        parent=np.append(-1, np.repeat(by_first_child, integers[by_first_child, grow.CHILDREN])),
        column=integers[:, grow.COLUMN].copy(),
        threshold=_thresholds(floats[:, grow.BELOW], floats[:, grow.ABOVE]),
        missing_branch=integers[:, grow.MISSING_CHILD].copy(),
        bits=floats[:, grow.BITS].copy(),
        level_node=levels[by_node, 2].astype(np.int64),
        levels=levels[by_node, :2],
    )


def _thresholds(below: np.ndarray, above: np.ndarray) -> np.ndarray:
    """Return the midpoints, rounded so that they print exactly.

    Each has seven digits, or as many more as its gap needs.
    """
    middle = below / 2 + above / 2
    threshold = np.where((middle < above) | np.isinf(above), middle, below)
    pending = np.flatnonzero(np.isfinite(middle) & (middle != 0))
    for digits in range(7, 16):
        value = middle[pending]
        gap = above[pending] - below[pending]
        places = np.clip(digits - 1 - np.floor(np.log10(np.abs(value))), 0, 22)
        rounded = np.round(value * 10**places) / 10**places
        close = (np.abs(rounded - value) < gap / 100) & (rounded < above[pending])
        threshold[pending[close]] = rounded[close]
        pending = pending[~close]
    return threshold


class _CompilingNotice(event.Listener):
    """Tells the user, once, that Numba has started to compile."""

    printed = False

    def on_start(self, _: event.Event) -> None:
        if not self.printed:
            print(
                "heldout: compiling the tree's kernels, which takes some seconds. They are cached "
                "if a folder can be written to.",
                file=sys.stderr,
            )
        self.printed = True

    def on_end(self, _: event.Event) -> None:
        pass


@cache
def compile_kernels() -> None:
    """Load the kernels from Numba's cache, or compile them and tell the user why they wait."""
    data = Dataset(np.eye(2), Target(np.arange(2.0)))
    schema = InputSpec((Column("a", "number"), Column("b", "number")), named=False)
    with event.install_listener("numba:compile", _CompilingNotice()), gc_paused():
        Grower(data, schema).grow_nodes(Growth("squared_error"), np.ones(2))
