"""The arrays that the growing kernels pass around, and what their columns mean.

A column with few values is *counted*: each node tallies its rows by their codes. Any other column
is *sorted* once, as *keys* that hold a value's rank and its row in one integer.
"""

from typing import NamedTuple

import numpy as np

from heldout.compiled import inlined_step

GINI, ENTROPY, GAIN_RATIO, SQUARED_ERROR = range(4)

MISSING = 2**31 - 1
"""The rank, or category code, of a missing cell: after all others."""

TIE = 1e-10
"""Gains closer than this share of the node's impurity are equal."""

# A tally describes some rows: the weight of each class (for regression, the weighted sum of the
# centred target), and then these two.
WEIGHT, COUNT = -2, -1

# A candidate describes a column's best split. Values with a rank up to CUT take the first branch;
# LOW and HIGH are the values on either side; TRIED is log2 of the number of splits considered.
GAIN, CUT, LOW, HIGH, MISSING_BRANCH, FIRST_WEIGHT, INFORMATION, TRIED = range(8)
CANDIDATE_FIELDS = 8
NONE = -1.0
"""The gain where there is no split, and the missing branch where no cell is missing."""


class Columns(NamedTuple):
    """The features, sorted or coded once for all the trees that are grown on them."""

    X: np.ndarray
    categorical: np.ndarray
    counted: np.ndarray
    """Whether a column has so few values that counting them beats keeping it sorted."""
    position: np.ndarray
    """A sorted column's row in ``keys``, or a counted column's column in ``codes``."""
    keys: np.ndarray
    """``rank << 32 | row`` in ascending order. The last row holds the bare row numbers."""
    codes: np.ndarray
    values: np.ndarray
    """The value behind each code of each counted column. The last code is for missing."""
    n_codes: np.ndarray
    """How many codes each counted column has."""
    flag_columns: np.ndarray
    """The numeric columns with two values and no missing cell. They come first in ``codes``."""
    flags: np.ndarray
    """Their codes again, 64 to a word."""


class Rows(NamedTuple):
    """The target and the weight of each row."""

    y: np.ndarray
    label: np.ndarray
    """The class, or 0 for regression."""
    weight: np.ndarray
    copies: np.ndarray
    """How many rows each counts as, for the least size of a leaf."""
    xlogx: np.ndarray
    """A lookup table of x log2 x for whole weights, or empty."""


class KernelOptions(NamedTuple):
    """How to grow the tree, in the types that the kernels take."""

    criterion: int
    n_classes: int
    multiway: bool
    tries_subsets: bool
    """Whether ordering categories by their mean may miss their best division into two sets."""
    max_depth: int
    min_leaf: float
    n_drawn: int
    """How many columns each node searches. With fewer than all, they are drawn at random."""
    count_is_weight: bool
    weights_are_repeats: bool
    """Whether the weights stand for repeated rows. If not, evidence goes by Kish's size."""


class Scratch(NamedTuple):
    """The arrays that the search of a node works in, made once for the whole tree."""

    centred: np.ndarray
    """For each row, w (y - the node's mean) and w."""
    words: np.ndarray
    amounts: np.ndarray
    """``words`` and ``amounts`` hold the flags and ``centred`` of the node's rows, side by side."""
    histogram: np.ndarray
    """A tally for each code of each counted column."""
    by_value: np.ndarray
    """A tally for each value of the column that is being searched."""
    ranks: np.ndarray
    branch: np.ndarray
    order: np.ndarray
    means: np.ndarray
    by_branch: np.ndarray
    """A tally for each branch of a multiway split."""
    sums: np.ndarray
    """The tallies of the node, and of the left and the right side of a split."""
    candidates: np.ndarray
    """The best split of each column."""
    levels: np.ndarray
    """For each categorical column, the ranks present and their branches in its candidate."""
    level_start: np.ndarray
    n_values: np.ndarray
    """How many values of each tallied column the node holds."""
    extent: np.ndarray
    """At the root: the range of each numeric column, or the number of categories."""
    column_order: np.ndarray
    """The order in which columns are searched. A node moves those that it draws to the front."""
    random_state: np.ndarray
    """One unsigned number."""


class Node(NamedTuple):
    """What the searches of all columns know of the node that is being split."""

    start: int
    end: int
    """Its rows are these positions of the keys."""
    sums: np.ndarray
    entropy: bool
    min_leaf: float
    min_side: float
    """The fewest rows on either side of a threshold, which may be more than ``min_leaf``."""
    tie: float
    spread: float
    size: float
    """These two are as ``tally_node`` gives them."""


@inlined_step
def row_of(key: int) -> np.uint32:
    """Return the row in a key. It is unsigned, which spares the test for a negative index."""
    return np.uint32(key)


@inlined_step
def rank_of(key: int) -> int:
    """Return the rank of a key's value among the column's distinct values."""
    return key >> 32
