"""Rounds of gradient boosting with trees that grow leaf by leaf, from histograms.

A tree draws some columns. Of its leaves it then splits the one that gains most: G² / (H + penalty)
summed over the two sides, where G and H are sums of gradients and curvatures. Only the smaller side
is tallied, and the other is the difference (Ke and others, 2017). One tree serves all outputs.
"""

from typing import NamedTuple

import numpy as np

from heldout.compiled import kernel_without_allocation, reordering_step, step
from heldout.learners.boosted.rows import (
    SKETCH,
    Columns,
    Derivatives,
    Rows,
    differentiate,
    validation_loss,
)

COUNT, CURVATURE, GRADIENTS = range(3)
"""The parts of a cell of a histogram."""
COLUMN, TEST, FIRST_CHILD = range(3)
"""The parts of a node. Its test is the last bin that goes left, or for a category a bit for each.
A leaf has no first child, which is 0."""
BEGIN, END, HISTOGRAM, DEPTH = range(4)
"""Of a node while its tree grows: its stretch of ``order``, and the place of its histogram."""
LEVEL_SMOOTHING, FEWEST_ROWS_A_LEVEL = 10.0, 10


class Limits(NamedTuple):
    max_depth: int
    min_samples_leaf: int
    learning_rate: float
    penalty: float


class Scratch(NamedTuple):
    derivatives: Derivatives
    order: np.ndarray
    """All rows. Those of a node are side by side, and ascend."""
    spare: np.ndarray
    cells: np.ndarray
    """For each row that is being tallied, what it adds to a cell."""
    histograms: np.ndarray
    """Leaves by drawn columns by bins by the parts of a cell."""
    places: np.ndarray
    gains: np.ndarray
    """For each node, what its best split gains."""
    levels: np.ndarray
    ratios: np.ndarray
    of_levels: np.ndarray
    """A category's histogram, in the order of ``levels``."""
    sums: np.ndarray
    """Two cells: of a whole node, and of its left side."""


class Trees(NamedTuple):
    nodes: np.ndarray
    """Trees by nodes by the parts of a node. It starts at zero, as do the values."""
    values: np.ndarray
    losses: np.ndarray
    """The validation rows' summed loss after each tree."""


@kernel_without_allocation
def boost(
    rows: Rows,
    columns: Columns,
    scratch: Scratch,
    trees: Trees,
    samples: np.ndarray,
    sums: np.ndarray,
    drawn: np.ndarray,
    limits: Limits,
) -> None:
    """Fill ``trees``, and add each to ``rows.raw``.

    A tree is grown on the rows from ``samples[tree, 0]`` to ``samples[tree, 1]``, and on the
    columns ``drawn[tree]``.
    """
    places, gains, order = scratch.places, scratch.gains, scratch.order
    for tree in range(len(samples)):
        start, end, nodes = samples[tree, 0], samples[tree, 1], trees.nodes[tree]
        differentiate(rows, start, end, sums[tree], scratch.derivatives)
        for row in range(len(order)):
            order[row] = row
        places[0, BEGIN], places[0, END], places[0, HISTOGRAM], places[0, DEPTH] = (
            0,
            len(order),
            0,
            0,
        )
        n_nodes, smaller = 1, 0
        while n_nodes < len(nodes):
            own = scratch.histograms[places[smaller, HISTOGRAM]]
            first, last = _sample(order, places[smaller], start, end)
            sample = order[first:last]
            _tally(rows.bins, columns, drawn[tree], sample, start, scratch, own)
            if smaller:
                larger = smaller + 1 if smaller % 2 else smaller - 1
                _subtract(own, columns, drawn[tree], scratch.histograms[places[larger, HISTOGRAM]])
            for node in range(max(0, n_nodes - 2), n_nodes):
                gains[node] = 0.0
                if places[node, DEPTH] < limits.max_depth:
                    own = scratch.histograms[places[node, HISTOGRAM]]
                    gains[node] = _search(
                        own, columns, drawn[tree], scratch, limits, tree, nodes[node]
                    )
            best = 0
            for node in range(n_nodes):
                best = node if gains[node] > gains[best] else best
            if not gains[best] > 0:
                break
            smaller = _split(rows.bins, columns, scratch, nodes, best, n_nodes)
            n_nodes += 2
        for node in range(n_nodes):
            if not nodes[node, FIRST_CHILD]:
                first, last = _sample(order, places[node], start, end)
                value = trees.values[tree, node]
                _fill_leaf(scratch.derivatives, order[first:last], start, limits, value)
                _add_leaf(value, order[places[node, BEGIN] : places[node, END]], rows.raw)
        trees.losses[tree] = validation_loss(rows)


@step
def _sample(order: np.ndarray, place: np.ndarray, start: int, end: int) -> tuple[int, int]:
    """Return the stretch of ``order`` with those of a node's rows that the tree is grown on."""
    begin, own = place[BEGIN], order[place[BEGIN] : place[END]]
    return begin + _count_below(own, start), begin + _count_below(own, end)


@step
def _count_below(ascending: np.ndarray, bound: int) -> int:
    low, high = 0, len(ascending)
    while low < high:
        middle = (low + high) // 2
        if ascending[middle] < bound:
            low = middle + 1
        else:
            high = middle
    return low


@reordering_step
def _tally(
    bins: np.ndarray,
    columns: Columns,
    drawn: np.ndarray,
    sample: np.ndarray,
    start: int,
    scratch: Scratch,
    histogram: np.ndarray,
) -> None:
    cells, width = scratch.cells, scratch.cells.shape[1]
    curvatures, sketch = scratch.derivatives.curvatures, scratch.derivatives.sketch
    for place in range(len(sample)):
        row, curvature = np.uint64(sample[place] - start), 0.0
        for k in range(curvatures.shape[1]):
            curvature += curvatures[row, k]
        cells[place, COUNT], cells[place, CURVATURE] = 1.0, curvature / (width - GRADIENTS)
        for k in range(width - GRADIENTS):
            cells[place, GRADIENTS + k] = sketch[row, 1 + k]
    for j in range(len(drawn)):
        of_rows, own = bins[drawn[j]], histogram[j]
        for each in range(columns.counts[drawn[j]] + 2):
            for k in range(width):
                own[each, k] = 0.0
        if width == GRADIENTS + 1:  # a loop of a known length is unrolled
            for place in range(len(sample)):
                each = of_rows[sample[place]]
                for k in range(GRADIENTS + 1):
                    own[each, k] += cells[place, k]
        elif width == GRADIENTS + SKETCH:
            for place in range(len(sample)):
                each = of_rows[sample[place]]
                for k in range(GRADIENTS + SKETCH):
                    own[each, k] += cells[place, k]
        else:
            for place in range(len(sample)):
                each = of_rows[sample[place]]
                for k in range(width):
                    own[each, k] += cells[place, k]


@step
def _subtract(part: np.ndarray, columns: Columns, drawn: np.ndarray, whole: np.ndarray) -> None:
    for j in range(len(drawn)):
        of_part, of_whole = part[j].flat, whole[j].flat
        for cell in range((columns.counts[drawn[j]] + 2) * part.shape[2]):
            of_whole[cell] -= of_part[cell]


@step
def _search(
    histogram: np.ndarray,
    columns: Columns,
    drawn: np.ndarray,
    scratch: Scratch,
    limits: Limits,
    turn: int,
    node: np.ndarray,
) -> float:
    """Write the best split into ``node``, and return what it gains."""
    whole, best = scratch.sums[0], 0.0
    for k in range(len(whole)):
        whole[k] = 0.0
        for each in range(columns.counts[drawn[0]] + 2):
            whole[k] += histogram[0, each, k]
    if whole[COUNT] < 2 * limits.min_samples_leaf:
        return best
    for j in range(len(drawn)):
        own, n_bins = histogram[j], columns.counts[drawn[j]] + 1
        is_category = columns.is_category[drawn[j]]
        if is_category:
            part = GRADIENTS + turn % (len(whole) - GRADIENTS)
            n_bins = _put_in_order(histogram[j, :n_bins], part, scratch)
            own = scratch.of_levels
        gain, test = _best_cut(own[:n_bins], whole, scratch.sums[1], limits)
        if gain > best:
            best, node[COLUMN] = gain, drawn[j]
            node[TEST] = _as_bits(scratch.levels[: test + 1]) if is_category else test
    return best


@step
def _as_bits(levels: np.ndarray) -> int:
    bits = 0
    for level in levels:
        bits |= 1 << level
    return bits


@step
def _put_in_order(histogram: np.ndarray, part: int, scratch: Scratch) -> int:
    """Sort the levels by the step that each asks for, and count them. Rare ones go right."""
    levels, ratios, n_levels = scratch.levels, scratch.ratios, 0
    for level in range(len(histogram)):
        if histogram[level, COUNT] >= FEWEST_ROWS_A_LEVEL:
            ratio = histogram[level, part] / (histogram[level, CURVATURE] + LEVEL_SMOOTHING)
            place = n_levels
            while place and ratios[place - 1] > ratio:
                levels[place], ratios[place] = levels[place - 1], ratios[place - 1]
                place -= 1
            levels[place], ratios[place] = level, ratio
            n_levels += 1
    for place in range(n_levels):
        for k in range(histogram.shape[1]):
            scratch.of_levels[place, k] = histogram[levels[place], k]
    return n_levels


@reordering_step
def _best_cut(
    histogram: np.ndarray, whole: np.ndarray, left: np.ndarray, limits: Limits
) -> tuple[float, int]:
    """Return the most that a cut gains, and the last bin on its left."""
    uncut = count = curvature = first = 0.0
    for k in range(GRADIENTS, len(whole)):
        uncut, left[k] = uncut + whole[k] ** 2 / (whole[CURVATURE] + limits.penalty), 0.0
    best, best_bin = uncut * (1 + 1e-9) + 1e-12, -1
    for each in range(len(histogram)):
        if not histogram[each, COUNT]:
            continue
        count, curvature = count + histogram[each, COUNT], curvature + histogram[each, CURVATURE]
        if whole[COUNT] - count < limits.min_samples_leaf:
            break
        first += histogram[each, GRADIENTS]
        on_left, on_right = first**2, (whole[GRADIENTS] - first) ** 2
        for k in range(GRADIENTS + 1, len(whole)):
            left[k] += histogram[each, k]
            on_left, on_right = on_left + left[k] ** 2, on_right + (whole[k] - left[k]) ** 2
        below, above = curvature + limits.penalty, whole[CURVATURE] - curvature + limits.penalty
        gain = on_left * above + on_right * below
        if gain > best * below * above and count >= limits.min_samples_leaf:
            best, best_bin = gain / (below * above), each
    return (best - uncut if best_bin >= 0 else 0.0), best_bin


@step
def _split(
    bins: np.ndarray, columns: Columns, scratch: Scratch, nodes: np.ndarray, parent: int, left: int
) -> int:
    """Part a node's rows between two new ones. Return the smaller, which is yet to be tallied."""
    places, spare, test = scratch.places, scratch.spare, nodes[parent, TEST]
    begin, end = places[parent, BEGIN], places[parent, END]
    own, of_rows = scratch.order[begin:end], bins[nodes[parent, COLUMN]]
    is_category = columns.is_category[nodes[parent, COLUMN]]
    n_left = n_right = 0
    for row in own:
        goes_left = (test >> of_rows[row]) & 1 if is_category else int(of_rows[row] <= test)
        own[np.uint64(n_left)] = spare[np.uint64(n_right)] = row
        n_left, n_right = n_left + goes_left, n_right + 1 - goes_left
    for place in range(n_right):
        own[n_left + place] = spare[place]
    nodes[parent, FIRST_CHILD], scratch.gains[parent] = left, 0.0
    places[left, BEGIN], places[left + 1, END] = begin, end
    places[left, END] = places[left + 1, BEGIN] = begin + n_left
    places[left, DEPTH] = places[left + 1, DEPTH] = places[parent, DEPTH] + 1
    places[left, HISTOGRAM] = places[left + 1, HISTOGRAM] = places[parent, HISTOGRAM]
    smaller = left + (n_right < n_left)
    places[smaller, HISTOGRAM] = (left + 1) // 2
    return smaller


@reordering_step
def _fill_leaf(
    derivatives: Derivatives, sample: np.ndarray, start: int, limits: Limits, value: np.ndarray
) -> None:
    for k in range(len(value)):
        gradient, curvature = 0.0, limits.penalty
        for row in sample:
            gradient += derivatives.gradients[np.uint64(row - start), 1 + k]
            curvature += derivatives.curvatures[np.uint64(row - start), k]
        value[k] = limits.learning_rate * gradient / curvature


@step
def _add_leaf(value: np.ndarray, own: np.ndarray, raw: np.ndarray) -> None:
    for row in own:
        for k in range(len(value)):
            raw[row, k] += value[k]
