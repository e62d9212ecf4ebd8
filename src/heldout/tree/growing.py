"""Growing trees on any subsets of one set of rows."""

import sys
from dataclasses import dataclass, replace
from functools import cache

import numpy as np
from numba.core import event

from heldout.dataset.columns import Column, Schema, is_category
from heldout.dataset.dataset import Dataset
from heldout.dataset.target import Target
from heldout.tree.columns import index_columns
from heldout.tree.kernels import grow as kernel
from heldout.tree.kernels import layout
from heldout.tree.kernels.choice import Scratch
from heldout.tree.structure import Shape, Tree, cost_factors, tally

CRITERIA = {
    "gini": layout.GINI,
    "entropy": layout.ENTROPY,
    "gain_ratio": layout.GAIN_RATIO,
    "squared_error": layout.SQUARED_ERROR,
}


@dataclass(frozen=True)
class Growth:
    criterion: str
    splits: str = "binary"
    max_depth: int | None = None
    min_samples_leaf: int = 1


class Grower:
    """``data.X`` is encoded by ``schema``."""

    def __init__(self, data: Dataset, schema: Schema) -> None:
        self.data = data
        self.columns = index_columns(data.X, is_category(schema.columns))
        self.weights = data.weights
        self.levels = np.array([len(column.levels) + 1 for column in schema.columns])

    def weights_of(self, rows: np.ndarray) -> np.ndarray:
        """The weights of all rows, where those not listed count zero and repeats count again."""
        return self.weights * np.bincount(rows, minlength=len(self.weights))

    def grow(self, growth: Growth, weights: np.ndarray) -> Tree:
        compile_kernels()
        return self._grow(growth, weights)

    def refill(self, tree: Tree, weights: np.ndarray) -> Tree:
        """The same splits, with nodes that describe the rows of these weights.

        A category that these rows bring to a split for the first time joins its largest branch.
        """
        X = self.columns.X
        while True:
            shape, at = tree.shape, tree.descend(X)
            stuck = np.flatnonzero(shape.is_split[at] & (weights > 0))
            if not len(stuck):
                return tally(shape, at, self.data.target, weights)
            nodes = at[stuck].astype(np.int64)
            new = np.column_stack(
                [nodes, X[stuck, shape.column[nodes]], tree.largest_branch[nodes]]
            )
            table = np.vstack([np.column_stack([shape.level_node, shape.levels]), new])
            table = np.unique(table.astype(np.int64), axis=0)
            tree = replace(tree, shape=replace(shape, level_node=table[:, 0], levels=table[:, 1:]))

    def _grow(self, growth: Growth, weights: np.ndarray) -> Tree:
        target, wanted = self.data.target, weights > 0
        size = int(np.count_nonzero(wanted))
        rows, settings = _rows_and_settings(target, weights, growth)
        work, keys = (
            self._scratch(settings.n_classes),
            np.empty((len(self.columns.keys), size), np.int64),
        )
        most = len(work.ranks)
        moves = kernel.Moves(
            stack=np.empty(2 * size, np.int64),
            spare=np.empty(size + 1, np.int64),
            branch_of_row=np.empty(len(wanted), np.int32),
            branch_of_rank=np.empty(most, np.int32),
            edges=np.empty(most + 2, np.int64),
        )
        n_nodes, room = 0, 8 * size
        while not n_nodes:
            kernel.keys_of(self.columns.keys, wanted, keys)
            out = kernel.Grown(
                whole=np.empty((2 * size, 7), np.int32),
                real=np.empty((2 * size, 3)),
                levels=np.empty((room, 3), np.int32),
                node_of_row=np.zeros(len(wanted), np.int32),
            )
            n_nodes, n_levels = kernel.grow(
                self.columns._replace(keys=keys), rows, settings, work, out, moves
            )
            room *= 8
        shape = _shape(
            out.whole[:n_nodes].astype(np.int64), out.real[:n_nodes], out.levels[:n_levels]
        )
        return tally(shape, out.node_of_row, target, weights)

    def _scratch(self, n_classes: int) -> Scratch:
        columns, fields = self.columns, max(1, n_classes) + 2
        n_rows, n_columns = columns.X.shape
        most = max(self.levels.max(), columns.values.shape[1]) + 1
        return Scratch(
            centred=np.empty((n_rows, 2)),
            words=np.empty(n_rows, np.int64),
            amounts=np.empty((2, n_rows)),
            histogram=np.zeros((*columns.values.shape, fields)),
            table=np.empty((most, fields)),
            ranks=np.empty(most, np.int64),
            branch=np.zeros(most, np.int64),
            order=np.empty(most, np.int64),
            means=np.empty(most),
            branches=np.empty((most, fields)),
            sums=np.empty((3, fields)),
            found=np.zeros((n_columns, layout.CANDIDATE_FIELDS)),
            levels=np.empty((self.levels.sum(), 2), np.int64),
            level_start=np.cumsum(self.levels) - self.levels,
            present=np.zeros(n_columns, np.int64),
            extent=np.empty(n_columns),
        )


def _rows_and_settings(
    target: Target, weights: np.ndarray, growth: Growth
) -> tuple[layout.Rows, layout.Settings]:
    """Whole weights count as repeated rows. Others cannot, so there each row counts as one."""
    whole = bool((weights == np.floor(weights)).all())
    count = weights.astype(float) if whole else np.ones(len(weights))
    steered = target.costs is not None
    weight = weights * cost_factors(target)[target.values] if steered else weights.astype(float)
    table = np.empty(0)
    tabulate = whole and not steered and weights.sum() <= 8 * len(weights)
    if tabulate and growth.criterion in ("entropy", "gain_ratio"):
        table = np.arange(weights.sum() + 1)
        table[1:] *= np.log2(table[1:])
    # Gini on two classes is twice the variance of a 0/1 target, which is quicker to scan.
    by_variance = target.n_classes == 0 or (target.n_classes == 2 and growth.criterion == "gini")
    label = (target.values if not by_variance else np.zeros(len(weights))).astype(np.uint16)
    settings = layout.Settings(
        layout.SQUARED_ERROR if by_variance else CRITERIA[growth.criterion],
        0 if by_variance else target.n_classes,
        growth.splits == "multiway",
        len(weights) if growth.max_depth is None else int(growth.max_depth),
        float(growth.min_samples_leaf),
        count_is_weight=whole and not steered,
        repeats=whole,
    )
    return layout.Rows(target.values.astype(float), label, weight, count, table), settings


def _shape(whole: np.ndarray, real: np.ndarray, levels: np.ndarray) -> Shape:
    by_birth = np.argsort(whole[:, kernel.FIRST_CHILD], kind="stable")
    order = np.argsort(levels[:, 2], kind="stable")
    return Shape(
        np.append(-1, np.repeat(by_birth, whole[by_birth, kernel.CHILDREN])),
        whole[:, kernel.COLUMN].copy(),
        _thresholds(real[:, kernel.BELOW], real[:, kernel.ABOVE]),
        whole[:, kernel.MISSING_CHILD].copy(),
        real[:, kernel.BITS].copy(),
        levels[order, 2].astype(np.int64),
        levels[order, :2],
    )


def _thresholds(below: np.ndarray, above: np.ndarray) -> np.ndarray:
    """Midpoints, in seven digits or as many more as the gap needs, so that they print exactly."""
    middle = below / 2 + above / 2
    threshold = np.where((middle < above) | np.isinf(above), middle, below)
    open_ = np.flatnonzero(np.isfinite(middle) & (middle != 0))
    for digits in range(7, 16):
        value, gap = middle[open_], above[open_] - below[open_]
        places = np.clip(digits - 1 - np.floor(np.log10(np.abs(value))), 0, 22)
        rounded = np.round(value * 10**places) / 10**places
        close = (np.abs(rounded - value) < gap / 100) & (rounded < above[open_])
        threshold[open_[close]], open_ = rounded[close], open_[~close]
    return threshold


class _Notice(event.Listener):
    said = False

    def on_start(self, _: event.Event) -> None:
        if not self.said:
            print(
                "heldout: compiling the tree's kernels, once; this takes some seconds.",
                file=sys.stderr,
            )
        self.said = True

    def on_end(self, _: event.Event) -> None:
        pass


@cache
def compile_kernels() -> None:
    """Load the kernels from Numba's cache or, telling the user why they wait, compile them."""
    data = Dataset(np.eye(2), Target(np.arange(2.0)))
    schema = Schema((Column("a", "number"), Column("b", "number")), named=False)
    with event.install_listener("numba:compile", _Notice()):
        Grower(data, schema)._grow(Growth("squared_error"), np.ones(2)).descend(data.X)
