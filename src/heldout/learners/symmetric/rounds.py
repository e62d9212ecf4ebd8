"""Binning the columns, and running the kernel for so many rounds or until it gains no more."""

from dataclasses import dataclass

import numpy as np

from heldout.learners.symmetric import kernel
from heldout.tasks.losses import Loss

MOST_LEVELS = 62
"""Of a category. Rarer ones share a last bin, which is never tested."""
SAMPLE = 50_000
"""Rows that the edges are taken from."""

ROUNDS_AT_ONCE = 20
PATIENCE = 40
"""Rounds without a gain, after which training stops."""
LEAST_GAIN = 1e-4
"""The share of the validation loss that those rounds must take off."""
ROWS_A_TREE = 30_000
"""With more, each tree is grown on one part of the rows, and the parts take turns."""
MOST_DRAWN_COLUMNS = 24


@dataclass(frozen=True, eq=False)
class Bins:
    """The values that each bin of each column holds, as arrays of columns by bins."""

    lowest: np.ndarray
    highest: np.ndarray
    counts: np.ndarray
    """For each column, how many bins can be tested, besides that of the gaps."""
    is_category: np.ndarray
    has_gaps: np.ndarray
    usual: np.ndarray
    """The bin of each column's median. If training had no gaps, a new one counts as that."""
    of_rows: np.ndarray
    """Columns by rows."""


def find_bins(matrix: np.ndarray, is_category: np.ndarray, most_bins: int) -> Bins:
    """Give a category a bin for each level, and cut a column of numbers at its quantiles."""
    n_rows, width = matrix.shape
    lowest = np.full((width, max(most_bins, MOST_LEVELS) + 2), np.inf)
    highest = -lowest
    counts, usual = np.zeros((2, width), dtype=np.int64)
    has_gaps = np.zeros(width, dtype=bool)
    of_rows = np.empty((width, n_rows), dtype=np.uint8)
    for j in range(width):
        values = np.ascontiguousarray(matrix[:, j])
        is_gap = np.isnan(values)
        has_gaps[j] = is_gap.any()
        known = values[~is_gap] if has_gaps[j] else values
        if is_category[j]:
            low = high = _frequent_levels(known)
            bins = _bins_of_levels(values, low)
        else:
            ordered = np.sort(known[:: max(1, len(known) // SAMPLE)])
            edges = _edges(ordered, most_bins)
            low, high = np.append(-np.inf, np.nextafter(edges, np.inf)), np.append(edges, np.inf)
            bins = 1 + np.searchsorted(edges, values)
            usual[j] = 1 + np.searchsorted(edges, ordered[len(ordered) // 2]) if len(known) else 0
        counts[j] = len(low)
        lowest[j, 1 : 1 + len(low)], highest[j, 1 : 1 + len(low)] = low, high
        of_rows[j] = np.where(is_gap, 0, bins) if has_gaps[j] else bins
    return Bins(lowest, highest, counts, is_category, has_gaps, usual, of_rows)


def _edges(ordered: np.ndarray, most_bins: int) -> np.ndarray:
    """Return the largest value of each bin but the last. Each lies between two distinct values."""
    steps = np.flatnonzero(ordered[1:] > ordered[:-1])
    if len(steps) >= most_bins:
        quantiles = np.arange(1, most_bins) * len(ordered) / most_bins - 1
        nearest = np.searchsorted(steps, quantiles).clip(max=len(steps) - 1)
        steps = steps[np.unique(nearest)]
    below, above = ordered[steps], ordered[steps + 1]
    middle = below / 2 + above / 2
    return np.where(middle < above, middle, below)


def _frequent_levels(codes: np.ndarray) -> np.ndarray:
    counts = np.bincount(codes[codes >= 0].astype(int))
    most_frequent = np.argsort(-counts, kind="stable")[: min(MOST_LEVELS, np.count_nonzero(counts))]
    return np.sort(most_frequent).astype(float)


def _bins_of_levels(codes: np.ndarray, levels: np.ndarray) -> np.ndarray:
    place = np.searchsorted(levels, codes)
    is_listed = np.append(levels, np.nan)[place] == codes
    return 1 + np.where(is_listed, place, len(levels))


@dataclass(frozen=True)
class Growth:
    """The settings that shape each tree."""

    max_depth: int
    learning_rate: float
    max_features: float
    cuts: int
    l2_regularization: float


@dataclass(frozen=True, eq=False)
class Problem:
    """Binned rows, and what is to be predicted of them."""

    bins: Bins
    outcomes: np.ndarray
    weights: np.ndarray
    loss: Loss


class Boosting:
    """One run of boosting, on the rows ``train``."""

    def __init__(
        self, problem: Problem, growth: Growth, train: np.ndarray, validate: np.ndarray, seed: int
    ) -> None:
        self._rng, self._growth = np.random.default_rng(seed), growth
        self._batches: list[kernel.Trees] = []
        self.start, self.rounds = (
            problem.loss.start(problem.outcomes[train], problem.weights[train]),
            0,
        )
        n_parts = -(-len(train) // ROWS_A_TREE)
        self._part_starts = np.arange(n_parts + 1) * len(train) // n_parts
        rows = np.append(self._rng.permutation(train) if n_parts > 1 else train, validate)
        bins = problem.bins
        self._rows = kernel.Rows(
            bins=bins.of_rows.take(rows, axis=1),
            outcomes=problem.outcomes[rows],
            weights=problem.weights[rows],
            raw=np.tile(self.start, (len(rows), 1)),
            n_training=len(train),
            loss=problem.loss.compiled,
        )
        testable = np.flatnonzero(bins.counts + bins.has_gaps > 1)
        self._columns = kernel.Columns(
            bins.counts, bins.is_category, bins.has_gaps, bins.usual, testable
        )
        self._scratch = _scratch(len(rows), len(self.start), growth.max_depth, bins.lowest.shape[1])

    @property
    def trees(self) -> kernel.Trees:
        return kernel.Trees(*map(np.concatenate, zip(*self._batches, strict=True)))

    def run(self, rounds: int) -> None:
        """Add so many trees."""
        for done in range(0, rounds, ROUNDS_AT_ONCE):
            self._add(min(ROUNDS_AT_ONCE, rounds - done))

    def run_until_no_gain(self, most_rounds: int) -> int:
        """Add trees while the validation loss falls. Return the number at which it was least."""
        losses = np.zeros(0)
        while self.rounds < most_rounds:
            self._add(min(ROUNDS_AT_ONCE, most_rounds - self.rounds))
            losses = np.append(losses, self._batches[-1].losses)
            earlier = losses[:-PATIENCE].min(initial=np.inf)
            if not losses[-PATIENCE:].min() < (1 - LEAST_GAIN) * earlier:
                break
        return int(losses.argmin()) + 1

    def _add(self, n_trees: int) -> None:
        growth, n_testable = self._growth, len(self._columns.order)
        n_drawn = min(MOST_DRAWN_COLUMNS, int(np.ceil(growth.max_features * n_testable)))
        trees = kernel.Trees(
            tests=np.zeros((n_trees, growth.max_depth, 4), dtype=np.int64),
            leaves=np.zeros((n_trees, 2**growth.max_depth, len(self.start))),
            losses=np.zeros(n_trees),
        )
        part = (self.rounds + np.arange(n_trees)) % (len(self._part_starts) - 1)
        samples = np.column_stack([self._part_starts[part], self._part_starts[part + 1]])
        draws = self._rng.random((n_trees, growth.max_depth, n_drawn, 1 + growth.cuts))
        step_by = float(growth.learning_rate), float(growth.l2_regularization)
        kernel.boost(self._rows, self._columns, self._scratch, trees, samples, draws, *step_by)
        self._batches.append(trees)
        self.rounds += n_trees


def _scratch(n_rows: int, n_outputs: int, depth: int, n_bins: int) -> kernel.Scratch:
    in_sample, cells_a_slot = min(n_rows, ROWS_A_TREE), 2**depth * (n_outputs + 1)
    return kernel.Scratch(
        leaf_of_row=np.zeros(n_rows, dtype=np.uint8),
        gradients=np.zeros((in_sample, n_outputs + 1)),
        curvatures=np.zeros((in_sample, n_outputs)),
        totals=np.zeros(cells_a_slot),
        tallies=np.zeros(cells_a_slot * n_bins),
        slot_of_bin=np.zeros(n_bins, dtype=np.uint8),
        first_bin_of_slot=np.zeros(n_bins, dtype=np.int64),
    )
