"""Tallies of a node's rows, as a whole and by the values of a column."""

import numpy as np

from heldout.compiled import inlined_step, step
from heldout.tree.kernels.layout import (
    COUNT,
    ENTROPY,
    GAIN_RATIO,
    MISSING,
    SQUARED_ERROR,
    WEIGHT,
    Rows,
    Settings,
)


@inlined_step
def xlogx(x: float) -> float:
    return x * np.log2(x) if x > 1e-300 else 0.0


@inlined_step
def uses_entropy(criterion: int) -> bool:
    return (criterion == ENTROPY) | (criterion == GAIN_RATIO)


@inlined_step
def purity(tallies: np.ndarray, at: int, entropy: bool) -> float:
    """Minus weight times impurity, but for a term that splitting does not change."""
    total = 0.0
    for k in range(tallies.shape[1] - 2):
        total += xlogx(tallies[at, k]) if entropy else tallies[at, k] ** 2
    return total - xlogx(tallies[at, WEIGHT]) if entropy else total / tallies[at, WEIGHT]


@inlined_step
def clear(tallies: np.ndarray, at: int) -> None:
    for k in range(tallies.shape[1]):
        tallies[at, k] = 0.0


@inlined_step
def add(into: np.ndarray, at: int, source: np.ndarray, row: int, sign: float) -> None:
    for k in range(into.shape[1]):
        into[at, k] += sign * source[row, k]


@step
def tally_node(
    members: np.ndarray, rows: Rows, s: Settings, centred: np.ndarray, tallies: np.ndarray, at: int
) -> tuple[float, float, float]:
    """Tally the node, and fill ``centred`` with each row's w (y - mean) and w.

    Returns weight times Gini impurity or variance, which is 0 for a pure node; the same under
    the criterion; and the number of rows that the node is worth as evidence.
    """
    y, weight, label, count = rows.y, rows.weight, rows.label, rows.copies
    clear(tallies, at)
    first, pure = y[np.uint32(members[0])], True
    total = squares = counted = shifted = 0.0
    for key in members:
        row = np.uint32(key)
        w = weight[row]
        total, squares, counted = total + w, squares + w * w, counted + count[row]
        shifted += w * (y[row] - first)
        pure &= y[row] == first
    if pure:
        return 0.0, 0.0, counted
    mean, spread = first + shifted / total, 0.0
    for key in members:
        row = np.uint32(key)
        w = weight[row]
        centred[row, 0], centred[row, 1] = w * (y[row] - mean), w
        spread += w * (y[row] - mean) ** 2
        if s.criterion != SQUARED_ERROR:
            tallies[at, label[row]] += w
    tallies[at, WEIGHT], tallies[at, COUNT] = total, counted
    if s.criterion != SQUARED_ERROR:
        spread = total - purity(tallies, at, False)
    impurity = -purity(tallies, at, True) if uses_entropy(s.criterion) else spread
    return spread, impurity, counted if s.repeats else total * total / squares


@step
def count_values(
    members: np.ndarray,
    codes: np.ndarray,
    first: int,
    rows: Rows,
    s: Settings,
    centred: np.ndarray,
    histogram: np.ndarray,
) -> None:
    """Add the rows to ``histogram[column, code, field]``, for the columns from ``first`` on.

    Totals that follow from the other fields are left for the reader to fill in.
    """
    label, count, fields = rows.label, rows.copies, histogram.shape[2]
    for key in members:
        row = np.uint32(key)
        centred_sum, weight, k = centred[row, 0], centred[row, 1], label[row]
        if s.criterion == SQUARED_ERROR:
            for j in range(np.uint32(first), np.uint32(codes.shape[1])):
                histogram[j, codes[row, j], 0] += centred_sum
                histogram[j, codes[row, j], 1] += weight
        else:
            for j in range(np.uint32(first), np.uint32(codes.shape[1])):
                histogram[j, codes[row, j], k] += weight
        if not s.count_is_weight:
            for j in range(np.uint32(first), np.uint32(codes.shape[1])):
                histogram[j, codes[row, j], fields + COUNT] += count[row]


@step
def read_histogram(
    histogram: np.ndarray, j: int, slots: int, s: Settings, table: np.ndarray, ranks: np.ndarray
) -> int:
    """Move one column's tallies into ``table``, a row for each value present, and count them."""
    present = 0
    for code in range(slots):
        of_classes = 0.0
        for k in range(histogram.shape[2]):
            table[present, k] = histogram[j, code, k]
            of_classes += histogram[j, code, k] if k < s.n_classes else 0.0
            histogram[j, code, k] = 0.0
        table[present, WEIGHT] += of_classes
        if s.count_is_weight:
            table[present, COUNT] = table[present, WEIGHT]
        ranks[present] = MISSING if code == slots - 1 else code
        present += table[present, WEIGHT] > 0
    return present


@step
def read_runs(
    keys: np.ndarray,
    rows: Rows,
    s: Settings,
    centred: np.ndarray,
    table: np.ndarray,
    ranks: np.ndarray,
) -> int:
    """The same table from a sorted column, in which equal values are neighbours."""
    last = -1
    for key in keys:
        if last < 0 or key >> 32 != ranks[last]:
            last += 1
            ranks[last] = key >> 32
            clear(table, last)
        row = np.uint32(key)
        table[last, rows.label[row]] += centred[row, 0 if s.criterion == SQUARED_ERROR else 1]
        table[last, WEIGHT] += centred[row, 1]
        table[last, COUNT] += rows.copies[row]
    return last + 1
