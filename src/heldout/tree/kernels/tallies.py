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
    KernelOptions,
    Rows,
    rank_of,
    row_of,
)


@inlined_step
def xlogx(x: float) -> float:
    """Return x log2 x, which is 0 at 0."""
    return x * np.log2(x) if x > 1e-300 else 0.0


@inlined_step
def uses_entropy(criterion: int) -> bool:
    """Tell whether the criterion measures impurity as entropy."""
    return (criterion == ENTROPY) | (criterion == GAIN_RATIO)


@inlined_step
def purity(tallies: np.ndarray, at: int, entropy: bool) -> float:
    """Return minus a tally's weight times its impurity, less a term that no split changes."""
    total = 0.0
    for k in range(tallies.shape[1] - 2):
        total += xlogx(tallies[at, k]) if entropy else tallies[at, k] ** 2
    if entropy:
        return total - xlogx(tallies[at, WEIGHT])
    return total / tallies[at, WEIGHT]


@inlined_step
def clear(tallies: np.ndarray, at: int) -> None:
    """Set one tally to zero."""
    for k in range(tallies.shape[1]):
        tallies[at, k] = 0.0


@inlined_step
def add(into: np.ndarray, at: int, source: np.ndarray, row: int, sign: float) -> None:
    """Add the tally ``source[row]`` to ``into[at]``, or subtract it if ``sign`` is -1."""
    for k in range(into.shape[1]):
        into[at, k] += sign * source[row, k]


@step
def tally_node(
    members: np.ndarray,
    rows: Rows,
    options: KernelOptions,
    centred: np.ndarray,
    tallies: np.ndarray,
    at: int,
) -> tuple[float, float, float]:
    """Tally the node, and fill ``centred`` with each row's w (y - mean) and w.

    Returns weight times Gini impurity or variance, which is 0 for a pure node; the same under
    the criterion; and the number of rows that the node is worth as evidence.
    """
    y, weight, label, copies = rows.y, rows.weight, rows.label, rows.copies
    clear(tallies, at)
    # The mean is summed as distances from the first row, which keeps its digits.
    first_y = y[row_of(members[0])]
    pure = True
    total_weight = squared_weights = n_rows = shifted_sum = 0.0
    for key in members:
        row = row_of(key)
        w = weight[row]
        total_weight += w
        squared_weights += w * w
        n_rows += copies[row]
        shifted_sum += w * (y[row] - first_y)
        pure &= y[row] == first_y
    if pure:
        return 0.0, 0.0, n_rows

    mean = first_y + shifted_sum / total_weight
    spread = 0.0
    for key in members:
        row = row_of(key)
        w = weight[row]
        deviation = y[row] - mean
        centred[row, 0] = w * deviation
        centred[row, 1] = w
        spread += w * deviation**2
        if options.criterion != SQUARED_ERROR:
            tallies[at, label[row]] += w
    tallies[at, WEIGHT] = total_weight
    tallies[at, COUNT] = n_rows
    if options.criterion != SQUARED_ERROR:
        spread = total_weight - purity(tallies, at, np.False_)
    impurity = -purity(tallies, at, np.True_) if uses_entropy(options.criterion) else spread
    if options.weights_are_repeats:
        return spread, impurity, n_rows
    return spread, impurity, total_weight * total_weight / squared_weights


@step
def count_values(
    members: np.ndarray,
    codes: np.ndarray,
    first: int,
    last: int,
    rows: Rows,
    options: KernelOptions,
    centred: np.ndarray,
    histogram: np.ndarray,
) -> None:
    """Add the rows to ``histogram[column, code, field]``, for the columns ``first`` to ``last``.

    ``read_histogram`` fills in the totals that follow from the other fields.
    """
    label, copies = rows.label, rows.copies
    count_field = histogram.shape[2] + COUNT
    start, end = np.uint32(first), np.uint32(last + 1)
    for key in members:
        row = row_of(key)
        centred_y, weight = centred[row, 0], centred[row, 1]
        k = label[row]
        if options.criterion == SQUARED_ERROR:
            for j in range(start, end):
                histogram[j, codes[row, j], 0] += centred_y
                histogram[j, codes[row, j], 1] += weight
        else:
            for j in range(start, end):
                histogram[j, codes[row, j], k] += weight
        if not options.count_is_weight:
            for j in range(start, end):
                histogram[j, codes[row, j], count_field] += copies[row]


@step
def read_histogram(
    histogram: np.ndarray,
    j: int,
    n_codes: int,
    options: KernelOptions,
    by_value: np.ndarray,
    ranks: np.ndarray,
) -> int:
    """Move one column's tallies into ``by_value``, a row for each value that the node holds.

    Returns the number of those values, and leaves the column's histogram empty.
    """
    n_values = 0
    for code in range(n_codes):
        class_weights = 0.0
        for k in range(histogram.shape[2]):
            by_value[n_values, k] = histogram[j, code, k]
            class_weights += histogram[j, code, k] if k < options.n_classes else 0.0
            histogram[j, code, k] = 0.0
        by_value[n_values, WEIGHT] += class_weights
        if options.count_is_weight:
            by_value[n_values, COUNT] = by_value[n_values, WEIGHT]
        ranks[n_values] = MISSING if code == n_codes - 1 else code
        if by_value[n_values, WEIGHT] > 0:
            n_values += 1
    return n_values


@step
def read_runs(
    keys: np.ndarray,
    rows: Rows,
    options: KernelOptions,
    centred: np.ndarray,
    by_value: np.ndarray,
    ranks: np.ndarray,
) -> int:
    """Fill ``by_value`` from a sorted column, and return the number of values that it holds."""
    amount = 0 if options.criterion == SQUARED_ERROR else 1  # the centred target, or the weight
    last = -1
    for key in keys:
        if last < 0 or rank_of(key) != ranks[last]:
            last += 1
            ranks[last] = rank_of(key)
            clear(by_value, last)
        row = row_of(key)
        by_value[last, rows.label[row]] += centred[row, amount]
        by_value[last, WEIGHT] += centred[row, 1]
        by_value[last, COUNT] += rows.copies[row]
    return last + 1
