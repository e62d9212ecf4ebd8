"""Running the kernel for so many rounds, or until validation rows gain no more."""

from dataclasses import dataclass

import numpy as np

from heldout.learners.symmetric import kernel
from heldout.learners.symmetric.bins import Bins
from heldout.tasks.losses import Loss

ROUNDS_AT_ONCE = 20
PATIENCE = 40
"""Rounds without a gain, after which training stops."""
LEAST_GAIN = 1e-4
"""The share of the validation loss that those rounds must take off."""
ROWS_A_TREE = 30_000
"""With more, each tree is grown on one part of the rows, and the parts take turns."""
MOST_DRAWN_COLUMNS = 24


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
