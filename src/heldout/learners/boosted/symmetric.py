"""Rounds of gradient boosting with symmetric trees, whose cuts are drawn at random.

A symmetric tree has one test for each level, so a row's leaf is the bits of its answers. A level
draws some columns. It tries a few random cuts in each column of numbers, and every level of each
category, and takes the test with the largest sum over the new leaves of G² / (W + SMOOTHING), where
G and W are a leaf's sums of gradients and weights. The leaves then take a Newton step.

The cuts part a column into slots: runs of bins, and the gaps. One pass over the rows tallies each
slot in each leaf, and that is all that the column's tests need.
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

SMOOTHING = 3.0
COLUMN, FIRST_BIN, LAST_BIN, TAKES_GAPS = range(4)
"""The parts of a test. A row passes if its bin lies from the first to the last."""
GAPS = 0
"""Their bin, and their slot."""


class Scratch(NamedTuple):
    leaf_of_row: np.ndarray
    derivatives: Derivatives
    totals: np.ndarray
    """The sums of the sketch in each leaf."""
    tallies: np.ndarray
    """Flat: the same for each slot and leaf."""
    slot_of_bin: np.ndarray
    first_bin_of_slot: np.ndarray


class Trees(NamedTuple):
    tests: np.ndarray
    """Trees by levels by the parts of a test."""
    leaves: np.ndarray
    """Trees by leaves by outputs. It starts at zero."""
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
    draws: np.ndarray,
    learning_rate: float,
    penalty: float,
) -> None:
    """Fill ``trees``, and add each to ``rows.raw``.

    A tree is grown on the rows from ``samples[tree, 0]`` to ``samples[tree, 1]``. ``draws`` has
    uniform numbers for each tree, level and drawn column: one for the column, then one a cut.
    """
    for tree in range(len(samples)):
        start, end = samples[tree, 0], samples[tree, 1]
        differentiate(rows, start, end, sums[tree], scratch.derivatives)
        scratch.leaf_of_row[:] = 0
        for level in range(trees.tests.shape[1]):
            test = trees.tests[tree, level]
            _choose_test(rows, columns, scratch, start, end, 1 << level, draws[tree, level], test)
            _apply_test(rows.bins[test[COLUMN]], test, level, scratch.leaf_of_row)
        _fill_leaves(scratch, start, end, learning_rate, penalty, trees.leaves[tree])
        _add_tree(trees.leaves[tree], scratch.leaf_of_row, rows.raw)
        trees.losses[tree] = validation_loss(rows)


@step
def _choose_test(
    rows: Rows,
    columns: Columns,
    scratch: Scratch,
    start: int,
    end: int,
    n_leaves: int,
    draws: np.ndarray,
    test: np.ndarray,
) -> None:
    """Write the best of the drawn tests into ``test``."""
    best, order = -1.0, columns.order
    for place in range(len(draws)):
        other = place + int(draws[place, 0] * (len(order) - place))
        order[place], order[other] = order[other], order[place]
        column = order[place]
        n_bins, has_gaps = columns.counts[column], columns.has_gaps[column]
        is_category = columns.is_category[column]
        if is_category:
            n_slots = _slots_of_levels(n_bins, scratch)
        else:
            n_slots = _slots_between_cuts(n_bins, has_gaps, draws[place, 1:], scratch)
        _tally(rows.bins[column, start:end], scratch, start, n_slots, n_leaves)
        if place == 0:
            _sum_slots(scratch, n_slots, n_leaves)

        if is_category:
            for slot in range(0 if has_gaps else 1, n_bins + 1):
                gain = _gain(scratch, n_leaves, slot, False)
                if gain > best:
                    best = gain
                    _write_test(test, column, slot, slot, slot == GAPS)
            continue
        _add_later_slots(scratch, n_slots, n_leaves)
        for slot in range(2, n_slots):
            for with_gaps in range(1 + has_gaps):
                gain = _gain(scratch, n_leaves, slot, with_gaps == 1)
                if gain > best:
                    best, first = gain, scratch.first_bin_of_slot[slot]
                    takes_gaps = with_gaps == 1 if has_gaps else columns.usual[column] >= first
                    _write_test(test, column, first, n_bins, takes_gaps)


@step
def _slots_of_levels(n_bins: int, scratch: Scratch) -> int:
    """Give a slot each to the gaps, the levels and the rare levels. Return how many there are."""
    for each in range(n_bins + 2):
        scratch.slot_of_bin[each] = each
    return n_bins + 2


@step
def _slots_between_cuts(n_bins: int, has_gaps: bool, draws: np.ndarray, scratch: Scratch) -> int:
    """Give a slot to the gaps, and to each run of bins between cuts. Return how many there are.

    A cut after the last bin parts the gaps from the rest.
    """
    slot_of_bin, n_places = scratch.slot_of_bin, n_bins - 1 + has_gaps
    slot_of_bin[: n_bins + 2] = 0  # at first it marks the bins that begin a slot
    slot_of_bin[1] = 1
    for draw in draws:
        slot_of_bin[2 + int(draw * n_places)] = 1
    slot = GAPS
    for each in range(1, n_bins + 2):
        if slot_of_bin[each]:
            slot += 1
            scratch.first_bin_of_slot[slot] = each
        slot_of_bin[each] = slot
    return slot + 1


@step
def _write_test(test: np.ndarray, column: int, first: int, last: int, takes_gaps: bool) -> None:
    test[COLUMN], test[FIRST_BIN], test[LAST_BIN] = column, first, last
    test[TAKES_GAPS] = takes_gaps


@step
def _tally(bins: np.ndarray, scratch: Scratch, start: int, n_slots: int, n_leaves: int) -> None:
    """Sum the weights and the gradients in each slot and leaf.

    Positions are unsigned, which spares each look-up the check for one that counts from the end.
    """
    tallies, gradients, slot_of_bin = (
        scratch.tallies,
        scratch.derivatives.sketch,
        scratch.slot_of_bin,
    )
    leaf_of_row, width = scratch.leaf_of_row[start:], gradients.shape[1]
    tallies[: n_slots * n_leaves * width] = 0.0
    if width == 2:
        for row in range(len(bins)):
            cell = 2 * (slot_of_bin[bins[row]] * n_leaves + leaf_of_row[row])
            tallies[np.uint64(cell)] += gradients[row, 0]
            tallies[np.uint64(cell + 1)] += gradients[row, 1]
        return
    if width == 1 + SKETCH:  # a loop of a known length is unrolled
        for row in range(len(bins)):
            cell = (1 + SKETCH) * (slot_of_bin[bins[row]] * n_leaves + leaf_of_row[row])
            for k in range(1 + SKETCH):
                tallies[np.uint64(cell + k)] += gradients[row, k]
        return
    for row in range(len(bins)):
        cell = width * (slot_of_bin[bins[row]] * n_leaves + leaf_of_row[row])
        for k in range(width):
            tallies[np.uint64(cell + k)] += gradients[row, k]


@step
def _sum_slots(scratch: Scratch, n_slots: int, n_leaves: int) -> None:
    size = n_leaves * scratch.derivatives.sketch.shape[1]
    scratch.totals[:size] = 0.0
    for slot in range(n_slots):
        for cell in range(size):
            scratch.totals[cell] += scratch.tallies[slot * size + cell]


@step
def _add_later_slots(scratch: Scratch, n_slots: int, n_leaves: int) -> None:
    """Make each slot that follows a cut tally all the rows above that cut."""
    size = n_leaves * scratch.derivatives.sketch.shape[1]
    for slot in range(n_slots - 2, 1, -1):
        own, later = scratch.tallies[slot * size :], scratch.tallies[(slot + 1) * size :]
        for cell in range(size):
            own[cell] += later[cell]


@reordering_step
def _gain(scratch: Scratch, n_leaves: int, slot: int, with_gaps: bool) -> float:
    """Score the test that the rows tallied in ``slot`` pass, and perhaps those with a gap."""
    width, totals, gain = scratch.derivatives.sketch.shape[1], scratch.totals, 0.0
    of_slot, of_gaps = scratch.tallies[slot * n_leaves * width :], scratch.tallies
    for leaf in range(n_leaves):
        cell = np.uint64(leaf * width)
        weight = of_slot[cell] + with_gaps * of_gaps[cell]
        other_weight = totals[cell] - weight
        passing = failing = 0.0
        for k in range(1, width):
            cell = np.uint64(leaf * width + k)
            gradient = of_slot[cell] + with_gaps * of_gaps[cell]
            passing += gradient**2
            failing += (totals[cell] - gradient) ** 2
        gain += passing / (weight + SMOOTHING) + failing / (other_weight + SMOOTHING)
    return gain


@step
def _apply_test(bins: np.ndarray, test: np.ndarray, level: int, leaf_of_row: np.ndarray) -> None:
    first, last = np.uint8(test[FIRST_BIN]), np.uint8(test[LAST_BIN])
    takes_gaps, bit = test[TAKES_GAPS] == 1, np.uint8(1 << level)
    for row in range(len(bins)):
        passes = ((bins[row] >= first) & (bins[row] <= last)) | ((bins[row] == 0) & takes_gaps)
        leaf_of_row[row] |= bit if passes else np.uint8(0)


@step
def _fill_leaves(
    scratch: Scratch, start: int, end: int, learning_rate: float, penalty: float, leaves: np.ndarray
) -> None:
    n_leaves, n_outputs = leaves.shape
    curvatures, leaf_of_row = scratch.tallies, scratch.leaf_of_row[start:end]
    curvatures[: n_leaves * n_outputs] = penalty
    for row in range(end - start):
        leaf = leaf_of_row[row]
        for k in range(n_outputs):
            leaves[leaf, k] += scratch.derivatives.gradients[row, 1 + k]
            curvatures[np.uint64(leaf * n_outputs + k)] += scratch.derivatives.curvatures[row, k]
    for leaf in range(n_leaves):
        for k in range(n_outputs):
            leaves[leaf, k] *= learning_rate / curvatures[leaf * n_outputs + k]


@step
def _add_tree(leaves: np.ndarray, leaf_of_row: np.ndarray, raw: np.ndarray) -> None:
    if raw.shape[1] == 1:
        for row in range(len(raw)):
            raw[row, 0] += leaves[leaf_of_row[row], 0]
        return
    for row in range(len(raw)):
        for k in range(raw.shape[1]):
            raw[row, k] += leaves[leaf_of_row[row], k]
