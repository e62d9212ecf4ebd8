"""Unpruned trees on bootstrap samples, each of whose nodes may search only some columns."""

from dataclasses import dataclass, replace

import numpy as np

from heldout.data.dataset import Dataset
from heldout.data.input_spec import schema_of_numbers
from heldout.tasks.target import Target
from heldout.tree.growing import Grower, Growth, compile_kernels
from heldout.tree.kernels import grow
from heldout.tree.structure import class_weights

SMALL_SAMPLE = 0.25
"""Sorting a sample that is under this share of the rows is quicker than picking it from theirs."""
SHRINKAGE = 0.25


@dataclass(frozen=True, eq=False)
class BaggedTree:
    """Arrays over the nodes. The second child of a split follows the first."""

    column: np.ndarray
    """-1 for a leaf."""
    threshold: np.ndarray
    first_child: np.ndarray
    decrease: np.ndarray
    """Of the impurity, by each split."""
    values: np.ndarray
    """Each leaf's shrunk mean, or its shares of the classes."""


def bagged_trees(
    data: Dataset,
    growth: Growth,
    n_trees: int,
    sample_size: int,
    seed: int,
    to_split_on: np.ndarray | None = None,
) -> list[BaggedTree]:
    """Grow trees on complete rows of numbers. A row's weight is its chance of being drawn.

    The leaves are of the target, even where other numbers are given to split on.
    """
    compile_kernels()
    rng, schema = np.random.default_rng(seed), schema_of_numbers(data.X.shape[1], None)
    cumulative = None if data.roles.weights is None else np.cumsum(data.weights)
    target = replace(data.target, costs=None)
    plain = Dataset(data.X, target if to_split_on is None else Target(to_split_on))
    of_all = None if sample_size < SMALL_SAMPLE * len(data) else Grower(plain, schema)
    trees = []
    for _ in range(n_trees):
        if cumulative is None:
            drawn = rng.integers(len(data), size=sample_size)
        else:
            drawn = np.searchsorted(cumulative, rng.random(sample_size) * cumulative[-1])
        if of_all is None:
            rows, copies = np.unique(drawn, return_counts=True)
            grower, of_rows = Grower(plain.take(rows), schema), target.take(rows)
        else:
            grower, of_rows, copies = of_all, target, np.bincount(drawn, minlength=len(data))
        grown = grower.grow_nodes(growth, copies, int(rng.integers(2**63)))
        trees.append(_read(grown, of_rows, copies))
    return trees


def _read(grown: grow.GrownTree, target: Target, copies: np.ndarray) -> BaggedTree:
    column, n_nodes = grown.integers[:, grow.COLUMN].copy(), len(grown.integers)
    leaf = grown.node_of_row.astype(np.intp)
    weights = np.bincount(leaf, copies, n_nodes)
    if target.classes is None:
        sums = np.bincount(leaf, copies * target.values, n_nodes)
        values = _shrunk_means(grown, sums, weights)[:, None]
    else:
        values = class_weights(leaf, n_nodes, target, copies) / np.maximum(1, weights)[:, None]
    below, above = grown.floats[:, grow.BELOW], grown.floats[:, grow.ABOVE]
    middle = below / 2 + above / 2
    return BaggedTree(
        column=column,
        threshold=np.where(middle < above, middle, below),
        first_child=grown.integers[:, grow.FIRST_CHILD].copy(),
        decrease=np.where(column >= 0, grown.floats[:, grow.DECREASE], 0),
        values=values,
    )


def _shrunk_means(grown: grow.GrownTree, sums: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Return each leaf's mean, as if it also had a quarter of a row with its parent's mean.

    Most leaves have one row, so that their plain means would list the training rows' targets.
    ``sums`` and ``weights`` are those of the leaves. A node's rows are a range, so running totals
    give those of the splits.
    """
    starts, ends = grown.integers[:, grow.START], grown.integers[:, grow.END]
    splits = np.flatnonzero(grown.integers[:, grow.COLUMN] >= 0)

    def at_splits(of_leaves: np.ndarray) -> np.ndarray:
        running = np.cumsum(np.bincount(starts + 1, of_leaves, ends[0] + 1))
        return running[ends[splits]] - running[starts[splits]]

    means = sums / np.maximum(1, weights)
    of_parents, first = means.copy(), grown.integers[splits, grow.FIRST_CHILD]
    of_parents[first] = of_parents[first + 1] = at_splits(sums) / at_splits(weights)
    return means + (of_parents - means) * SHRINKAGE / (weights + SHRINKAGE)
