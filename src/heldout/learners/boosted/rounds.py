"""Running a kernel for so many rounds, or until it gains no more on held-out rows."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any, ClassVar, Self

import numpy as np

from heldout.data.dataset import Dataset
from heldout.data.splits import Pair
from heldout.data.splitting import PLENTY_OF_ROWS
from heldout.learners.boosted import leafwise, symmetric
from heldout.learners.boosted.bins import Bins
from heldout.learners.boosted.rows import SKETCH, Columns, Derivatives, Rows
from heldout.learners.scikit import PATIENCE, UNVALIDATED_ROUNDS
from heldout.tasks.losses import Objective

LEAST_GAIN = 1e-4
"""The share of the validation loss that the last rounds must take off."""
MORE_ROUNDS = 1.15
"""The refit has more rows than the inner fits, and can use more rounds."""
MOST_DRAWN_COLUMNS = 24
LEAST_PENALTY = 1e-3


@dataclass(frozen=True, eq=False)
class Problem:
    """Binned rows, what is to be predicted of them, and the settings of a learner."""

    bins: Bins
    objective: Objective
    settings: Mapping[str, Any]
    seed: int


def usual_penalty(data: Dataset) -> float:
    """Return that on the leaves. The more classes share the rows, the less curvature each has."""
    return min(1.0, round(4 / len(data.task.outcome_names), 2)) or 0.01


class Boosting(ABC):
    """One run of boosting, on the rows ``train``."""

    patience: ClassVar[int]
    """Rounds without a gain, after which training stops."""
    rows_a_tree: ClassVar[int]
    """With more, each tree is grown on one part of the rows, and the parts take turns."""

    def __init__(self, problem: Problem, train: np.ndarray, validate: np.ndarray) -> None:
        bins, objective = problem.bins, problem.objective
        self._rng, self._settings = np.random.default_rng(problem.seed), problem.settings
        self._batches: list[Any] = []
        self.start = objective.loss.start(objective.outcomes[train], objective.weights[train])
        self.rounds = 0
        n_parts = -(-len(train) // self.rows_a_tree)
        self._part_starts = np.arange(n_parts + 1) * len(train) // n_parts
        rows = np.append(self._rng.permutation(train) if n_parts > 1 else train, validate)
        self._rows = Rows(
            bins=bins.of_rows.take(rows, axis=1),
            outcomes=objective.outcomes[rows],
            weights=objective.weights[rows],
            raw=np.tile(self.start, (len(rows), 1)),
            n_training=len(train),
            loss=objective.loss.compiled,
        )
        testable = np.flatnonzero(bins.counts + bins.has_gaps > 1)
        self._columns = Columns(bins.counts, bins.is_category, bins.has_gaps, bins.usual, testable)
        self._n_bins = int(bins.counts.max(initial=0)) + 2
        n_sampled, n_outputs = min(len(train), self.rows_a_tree), len(self.start)
        gradients = np.zeros((n_sampled, 1 + n_outputs))
        sketch = gradients if n_outputs <= SKETCH else np.zeros((n_sampled, 1 + SKETCH))
        self._derivatives = Derivatives(gradients, np.zeros((n_sampled, n_outputs)), sketch)

    @classmethod
    def fitted(cls, problem: Problem, splits: list[Pair] | None) -> tuple[Self, int]:
        """Return a run, and how many of its rounds to keep: as the splits say, or else all."""
        rounds = most = problem.settings["max_iter"]
        everything = np.arange(len(problem.objective.weights))
        if splits is not None:
            runs = [cls(problem, *pair) for pair in splits]
            best = [run.run_until_no_gain(most) for run in runs]
            if runs and len(everything) >= PLENTY_OF_ROWS:  # fewer are worth a refit on all
                return runs[0], best[0]
            rounds = min(most, round(MORE_ROUNDS * np.mean(best)) if runs else UNVALIDATED_ROUNDS)
        boosting = cls(problem, everything, everything[:0])
        while boosting.rounds < rounds:
            boosting._add(rounds)
        return boosting, rounds

    def trees(self, rounds: int) -> list[np.ndarray]:
        """Return the parts of the kernel's ``Trees``, for the first so many."""
        return [np.concatenate(part)[:rounds] for part in zip(*self._batches, strict=True)]

    def run_until_no_gain(self, most_rounds: int) -> int:
        """Add trees while the validation loss falls. Return the number at which it was least."""
        losses = np.zeros(0)
        while self.rounds < most_rounds:
            self._add(most_rounds)
            losses = np.append(losses, self._batches[-1].losses)
            earlier = losses[: -self.patience].min(initial=np.inf)
            if not losses[-self.patience :].min() < (1 - LEAST_GAIN) * earlier:
                break
        return int(losses.argmin()) + 1

    def _add(self, most_rounds: int) -> None:
        n_trees, n_outputs = min(self.patience // 2, most_rounds - self.rounds), len(self.start)
        part = (self.rounds + np.arange(n_trees)) % (len(self._part_starts) - 1)
        samples = np.column_stack([self._part_starts[part], self._part_starts[part + 1]])
        sums = np.zeros((n_trees, n_outputs), np.int64)
        if n_outputs > SKETCH:
            evenly = self._rng.permuted(sums + np.arange(n_outputs) % SKETCH, axis=1)
            sums = 2 * evenly + self._rng.integers(2, size=sums.shape)
        self._batches.append(self._grow(samples, sums))
        self.rounds += n_trees

    @property
    def _n_drawn(self) -> int:
        return int(np.ceil(self._settings["max_features"] * len(self._columns.order)))

    @abstractmethod
    def _grow(self, samples: np.ndarray, sums: np.ndarray) -> Any:
        """Add a tree for each sample, and return them."""


class SymmetricBoosting(Boosting):
    patience, rows_a_tree = 40, 30_000

    def _grow(self, samples: np.ndarray, sums: np.ndarray) -> symmetric.Trees:
        settings, n_trees, depth = self._settings, len(samples), self._settings["max_depth"]
        trees = symmetric.Trees(
            tests=np.zeros((n_trees, depth, 4), dtype=np.int64),
            leaves=np.zeros((n_trees, 2**depth, len(self.start))),
            losses=np.zeros(n_trees),
        )
        n_drawn = min(MOST_DRAWN_COLUMNS, self._n_drawn)
        draws = self._rng.random((n_trees, depth, n_drawn, 1 + settings["cuts"]))
        step_by = float(settings["learning_rate"]), float(settings["l2_regularization"])
        problem = self._rows, self._columns, self._scratch
        symmetric.boost(*problem, trees, samples, sums, draws, *step_by)
        return trees

    @cached_property
    def _scratch(self) -> symmetric.Scratch:
        cells_a_slot = 2 ** self._settings["max_depth"] * (len(self.start) + 1)
        return symmetric.Scratch(
            leaf_of_row=np.zeros(len(self._rows.raw), dtype=np.uint8),
            derivatives=self._derivatives,
            totals=np.zeros(cells_a_slot),
            tallies=np.zeros(cells_a_slot * self._n_bins),
            slot_of_bin=np.zeros(self._n_bins, dtype=np.uint8),
            first_bin_of_slot=np.zeros(self._n_bins, dtype=np.int64),
        )


class LeafwiseBoosting(Boosting):
    patience, rows_a_tree = PATIENCE + 1, 100_000

    def _grow(self, samples: np.ndarray, sums: np.ndarray) -> leafwise.Trees:
        settings, n_trees, testable = self._settings, len(samples), self._columns.order
        n_nodes = 2 * settings["max_leaf_nodes"] - 1 if len(testable) else 1
        trees = leafwise.Trees(
            nodes=np.zeros((n_trees, n_nodes, 3), dtype=np.int64),
            values=np.zeros((n_trees, n_nodes, len(self.start))),
            losses=np.zeros(n_trees),
        )
        drawn = self._rng.permuted(np.tile(testable, (n_trees, 1)), axis=1)[:, : self._n_drawn]
        limits = leafwise.Limits(
            int(settings["max_depth"] or n_nodes),
            int(settings["min_samples_leaf"]),
            float(settings["learning_rate"]),
            max(LEAST_PENALTY, float(settings["l2_regularization"])),
        )
        problem = self._rows, self._columns, self._scratch
        leafwise.boost(*problem, trees, samples, sums, np.ascontiguousarray(drawn), limits)
        return trees

    @cached_property
    def _scratch(self) -> leafwise.Scratch:
        n_leaves, n_bins = self._settings["max_leaf_nodes"], self._n_bins
        n_sampled, width = np.add(self._derivatives.sketch.shape, (0, 1))
        return leafwise.Scratch(
            derivatives=self._derivatives,
            order=np.zeros(len(self._rows.raw), dtype=np.uint32),
            spare=np.zeros(len(self._rows.raw), dtype=np.uint32),
            cells=np.zeros((n_sampled, width)),
            histograms=np.zeros((n_leaves, self._n_drawn, n_bins, width)),
            places=np.zeros((2 * n_leaves, 4), dtype=np.int64),
            gains=np.zeros(2 * n_leaves),
            levels=np.zeros(n_bins, dtype=np.int64),
            ratios=np.zeros(n_bins),
            of_levels=np.zeros((n_bins, width)),
            sums=np.zeros((2, width)),
        )
