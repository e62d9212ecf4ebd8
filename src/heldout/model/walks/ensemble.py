"""Walks of forests and of boosted trees."""

from typing import Any

import numpy as np
import pandas as pd

from heldout.compiled import kernel_without_allocation
from heldout.model.predictors.ensemble import Ensemble
from heldout.model.walks.walker import Walk, Walker

BITS = 64
DE_BRUIJN, TO_SIX_BITS = np.uint64(0x03F79D71B4CB0A89), np.uint64(58)
"""Times this, each of the 64 single bits gives another number in the top six."""


class SmallTreeWalker(Walker):
    """A bit stands for each leaf of a tree. The one leaf that all sources allow is that of a row.

    This is the device of QuickScorer (Lucchese and others, 2015). A slot is one source in one tree.
    """

    def __init__(
        self, predictor: Ensemble, X: np.ndarray, sources: np.ndarray, n_sources: int
    ) -> None:
        self.predictor, self.link, self.n_steps = predictor, predictor.link, n_sources + 1
        self.X, n_trees = predictor.as_compared(X), len(predictor.roots)
        tree_of_split, self.tree_of_leaf = predictor.trees_of_nodes()
        keys = tree_of_split * n_sources + sources[predictor.columns]
        slots, slot_of_split = np.unique(keys, return_inverse=True)
        self.tree_of_slot, self.source_of_slot = np.divmod(slots, n_sources)
        self.first_slots = np.searchsorted(self.tree_of_slot, np.arange(n_trees + 1))
        self.bit_of_split = _bits(slot_of_split - self.first_slots[tree_of_split])
        self.bit_of_leaf = _bits(pd.Series(self.tree_of_leaf).groupby(self.tree_of_leaf).cumcount())
        self.values = np.zeros((n_trees, BITS, len(predictor.start)))
        places = (self.bit_of_leaf * DE_BRUIJN) >> TO_SIX_BITS
        outputs = predictor.first_outputs[self.tree_of_leaf]
        for k, values in enumerate(predictor.leaves.T):
            self.values[self.tree_of_leaf, places.astype(int), outputs + k] = values
        self.all_leaves = np.zeros(n_trees, np.uint64)
        np.bitwise_or.at(self.all_leaves, self.tree_of_leaf, self.bit_of_leaf)
        self.cost = len(slots) * (1 + len(predictor.start))
        self._of_starts: dict[bytes, np.ndarray] = {}

    def _allowed(self, rows: np.ndarray) -> np.ndarray:
        """Return the leaves that each slot allows, as slots by rows."""
        trees, allowed = self.predictor, np.zeros((len(rows), len(self.tree_of_slot)), np.uint64)
        splits = trees.roots, trees.columns, trees.thresholds, trees.children, self.bit_of_split
        leaves = self.tree_of_leaf, self.bit_of_leaf, self.first_slots
        reached = np.zeros(len(trees.columns) + len(trees.leaves), np.uint64)
        _find_allowed(*splits, *leaves, self.X[rows], reached, allowed)
        return np.ascontiguousarray(allowed.T)

    def towards(self, rows: np.ndarray) -> Walk:
        of_rows, trees = self._allowed(rows), self.predictor
        scratch = (
            np.empty(len(self.tree_of_slot) + 1, np.uint64),
            np.empty((2, len(rows)), np.uint64),
        )

        def walk(steps: np.ndarray, starts: np.ndarray) -> np.ndarray:
            if (key := starts.tobytes()) not in self._of_starts:
                self._of_starts[key] = self._allowed(starts)
            step_of_slot = steps[self.source_of_slot]
            way = np.lexsort((step_of_slot, self.tree_of_slot)), step_of_slot, self.first_slots
            changes = np.zeros((self.n_steps, len(starts), len(rows), len(trees.start)))
            allowed = self.all_leaves, self._of_starts[key], of_rows
            _walk_small_trees(self.values, *allowed, *way, *scratch, changes)
            changes[0] = changes[0, :, :1]
            raw = changes.cumsum(axis=0) + trees.start
            return raw / len(trees.roots) if trees.averaged else raw

        return walk


def ensemble_walker(
    predictor: Ensemble, X: np.ndarray, sources: np.ndarray, n_sources: int
) -> Walker:
    is_small = np.bincount(predictor.trees_of_nodes()[1]).max() <= BITS
    return (SmallTreeWalker if is_small else LargeTreeWalker)(predictor, X, sources, n_sources)


def _bits(places: Any) -> np.ndarray:
    return np.uint64(1) << np.asarray(places, np.uint64)


@kernel_without_allocation
def _find_allowed(
    roots: np.ndarray,
    columns: np.ndarray,
    thresholds: np.ndarray,
    children: np.ndarray,
    bit_of_split: np.ndarray,
    tree_of_leaf: np.ndarray,
    bit_of_leaf: np.ndarray,
    first_slots: np.ndarray,
    rows: np.ndarray,
    reached: np.ndarray,
    allowed: np.ndarray,
) -> None:
    """``reached`` has for each node the slots whose own tests let a row get there."""
    for row in range(len(rows)):
        for node in range(len(reached)):
            reached[node] = 0
        for root in roots:
            reached[root] = ~np.uint64(0)
        for split in range(len(columns)):
            side = int(rows[row, columns[split]] > thresholds[split])
            reached[children[split, side]] |= reached[split]
            reached[children[split, 1 - side]] |= reached[split] & ~bit_of_split[split]
        for leaf in range(len(tree_of_leaf)):
            own = allowed[
                row, first_slots[tree_of_leaf[leaf]] : first_slots[tree_of_leaf[leaf] + 1]
            ]
            slots, bit = reached[-1 - leaf], bit_of_leaf[leaf]
            for k in range(len(own)):
                own[k] |= bit * (slots >> np.uint64(k) & np.uint64(1))


@kernel_without_allocation
def _walk_small_trees(
    values: np.ndarray,
    all_leaves: np.ndarray,
    of_starts: np.ndarray,
    of_rows: np.ndarray,
    in_order: np.ndarray,
    step_of_slot: np.ndarray,
    first_slots: np.ndarray,
    by_later: np.ndarray,
    scratch: np.ndarray,
    changes: np.ndarray,
) -> None:
    """Add what each step changes. Step 0 is filled in for the first row only."""
    by_earlier, leaf_of_row, n_outputs = scratch[0], scratch[1], values.shape[2]
    for tree in range(len(values)):
        slots, of_leaf = in_order[first_slots[tree] : first_slots[tree + 1]], values[tree]
        for start in range(of_starts.shape[1]):
            by_later[len(slots)] = all_leaves[tree]
            for place in range(len(slots) - 1, -1, -1):
                by_later[place] = by_later[place + 1] & of_starts[slots[place], start]
            first = by_later[0] * DE_BRUIJN >> TO_SIX_BITS
            for k in range(n_outputs):
                changes[0, start, 0, k] += of_leaf[first, k]
            for row in range(len(by_earlier)):
                by_earlier[row], leaf_of_row[row] = all_leaves[tree], first
            for place in range(len(slots)):
                own, allowed = changes[step_of_slot[slots[place]], start], of_rows[slots[place]]
                later = by_later[place + 1]
                for row in range(len(allowed)):
                    by_earlier[row] &= allowed[row]
                    leaf = (by_earlier[row] & later) * DE_BRUIJN >> TO_SIX_BITS
                    own[row, 0] += of_leaf[leaf, 0] - of_leaf[leaf_of_row[row], 0]
                    for k in range(1, n_outputs):
                        own[row, k] += of_leaf[leaf, k] - of_leaf[leaf_of_row[row], k]
                    leaf_of_row[row] = leaf


class LargeTreeWalker(Walker):
    def __init__(
        self, predictor: Ensemble, X: np.ndarray, sources: np.ndarray, n_sources: int
    ) -> None:
        self.predictor, self.link, self.n_steps = predictor, predictor.link, n_sources + 1
        self.X, self.sources = predictor.as_compared(X), sources
        depth = np.log2(len(predictor.leaves) / len(predictor.roots)) + 1
        self.cost = len(predictor.roots) * depth * (4 * depth + predictor.leaves.shape[1])

    def towards(self, rows: np.ndarray) -> Walk:
        trees, of_rows = self.predictor, self.X[rows]
        nodes = trees.roots, trees.first_outputs, trees.columns, trees.thresholds, trees.children
        waiting = np.empty((self.n_steps + 1, 3), np.int64)

        def walk(steps: np.ndarray, starts: np.ndarray) -> np.ndarray:
            changes = np.zeros((len(starts), len(rows), self.n_steps + 1, len(trees.start)))
            way = self.X[starts], of_rows, steps[self.sources]
            _walk_large_trees(*nodes, trees.leaves, *way, waiting, changes)
            raw = np.moveaxis(changes.cumsum(axis=2), 2, 0)[:-1] + trees.start
            return raw / len(trees.roots) if trees.averaged else raw

        return walk


@kernel_without_allocation
def _walk_large_trees(
    roots: np.ndarray,
    first_outputs: np.ndarray,
    columns: np.ndarray,
    thresholds: np.ndarray,
    children: np.ndarray,
    leaves: np.ndarray,
    starts: np.ndarray,
    rows: np.ndarray,
    step_of_column: np.ndarray,
    waiting: np.ndarray,
    changes: np.ndarray,
) -> None:
    """Send a stretch of steps down each tree. Where the start and the row part, so does that."""
    for tree in range(len(roots)):
        for s in range(len(starts)):
            for r in range(len(rows)):
                waiting[0, 0], waiting[0, 1], waiting[0, 2] = roots[tree], 0, changes.shape[2] - 1
                n_waiting = 1
                while n_waiting:
                    n_waiting -= 1
                    place = np.uint64(n_waiting)
                    node, first, end = waiting[place, 0], waiting[place, 1], waiting[place, 2]
                    while node >= 0:
                        split = np.uint64(node)
                        column, threshold = np.uint64(columns[split]), thresholds[split]
                        of_start = children[split, np.uint64(starts[s, column] > threshold)]
                        of_row = children[split, np.uint64(rows[r, column] > threshold)]
                        step, place = step_of_column[column], np.uint64(n_waiting)
                        parts = (of_start != of_row) & (first < step) & (step < end)
                        waiting[place, 0], waiting[place, 1], waiting[place, 2] = of_row, step, end
                        n_waiting += parts
                        node, end = of_row if step <= first else of_start, step if parts else end
                    for k in range(leaves.shape[1]):
                        value = leaves[np.uint64(-1 - node), k]
                        output = np.uint64(first_outputs[tree] + k)
                        changes[s, r, np.uint64(first), output] += value
                        changes[s, r, np.uint64(end), output] -= value
