"""The splits of one set of rows, as indices."""

import itertools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal

import numpy as np

SplitKind = Literal["folds", "leave-one-out", "holdout", "bootstrap", "forward", "fixed"]
Pair = tuple[np.ndarray, np.ndarray]
"""The training rows and the held-out rows of one split."""


@dataclass(frozen=True, eq=False)
class Splits:
    """Which rows each split trains on, and which it holds out.

    The held-out rows of all splits are stored end to end, as their predictions are.
    """

    kind: SplitKind
    description: str
    n_rows: int
    rows: np.ndarray
    starts: np.ndarray
    """Split ``j`` holds out ``rows[starts[j]:starts[j + 1]]``."""
    repeat: np.ndarray
    """The repeat of each split, ascending. No row is held out twice within a repeat."""
    test_share: float
    """Mean held-out rows over mean distinct training rows: 1/(K-1) for K folds."""
    training: Sequence[np.ndarray] | None = None
    """None where each split trains on all the rows that it does not hold out."""
    estimate: str = "oob"
    """How a bootstrap's scores are read: ``oob``, ``.632``, ``.632+`` or ``optimism``."""

    def __len__(self) -> int:
        return len(self.repeat)

    def __iter__(self) -> Iterator[Pair]:
        return ((self.train(j), self.test(j)) for j in range(len(self)))

    def span(self, j: int) -> slice:
        """Return where split ``j`` lies in ``rows``, and so among the predictions."""
        return slice(self.starts[j], self.starts[j + 1])

    def test(self, j: int) -> np.ndarray:
        """Return the rows that split ``j`` holds out."""
        return self.rows[self.span(j)]

    def train(self, j: int) -> np.ndarray:
        """Return the rows that split ``j`` trains on."""
        if self.training is not None:
            return self.training[j]
        trained = np.ones(self.n_rows, dtype=bool)
        trained[self.test(j)] = False
        return np.flatnonzero(trained)

    @property
    def leaves_each_row_out(self) -> bool:
        """Whether this is leave-one-out by single rows, and not by groups."""
        return self.kind == "leave-one-out" and len(self) == self.n_rows

    @cached_property
    def tested(self) -> np.ndarray:
        """The rows that are ever held out, each once and in order."""
        return np.flatnonzero(np.bincount(self.rows))

    @property
    def times_held_out(self) -> float:
        """How often a row is held out, on average over the rows that ever are."""
        return len(self.rows) / len(self.tested)

    @cached_property
    def split_of_prediction(self) -> np.ndarray:
        """The split that each entry of ``rows`` belongs to."""
        return np.repeat(np.arange(len(self)), np.diff(self.starts))

    @property
    def fold(self) -> np.ndarray:
        """The place of each split within its repeat."""
        return np.arange(len(self)) - np.searchsorted(self.repeat, self.repeat)

    def take(self, numbers: Sequence[int]) -> "Splits":
        """Return some of the splits, by their numbers in ascending order."""
        if len(numbers) == len(self):
            return self
        tests = [self.test(j) for j in numbers]
        return replace(
            self,
            kind="holdout" if self.kind == "folds" and len(numbers) == 1 else self.kind,
            description=f"{len(numbers):,} of the {len(self):,} splits of {self.description}",
            rows=np.concatenate(tests),
            starts=np.cumsum([0, *map(len, tests)]),
            repeat=self.repeat[list(numbers)],
            training=self.training and [self.training[j] for j in numbers],
        )

    def only(self, predictions: np.ndarray) -> "Splits":
        """Return the splits with only the predictions in this mask, to score but not to fit."""
        sizes = np.bincount(self.split_of_prediction[predictions], minlength=len(self))
        repeat = np.unique(self.repeat[sizes > 0], return_inverse=True)[1]
        starts = np.append(0, np.cumsum(sizes[sizes > 0]))
        return replace(
            self,
            rows=self.rows[predictions],
            starts=starts,
            repeat=repeat,
            training=None,
            estimate="oob",
        )

    def repeat_spans(self) -> list[slice]:
        """Return where each repeat lies in ``rows``."""
        first_splits = np.flatnonzero(np.diff(self.repeat, prepend=-1))
        edges = self.starts[[*first_splits, len(self)]]
        return [slice(start, end) for start, end in itertools.pairwise(edges)]


def from_assignments(
    kind: SplitKind, description: str, assignments: Sequence[np.ndarray]
) -> Splits:
    """Make splits from an array for each repeat, which holds the fold of each row."""
    sizes = [counts[counts > 0] for counts in map(np.bincount, assignments)]
    n_rows = len(assignments[0])
    starts = np.cumsum(np.concatenate([[0], *sizes]))
    mean_test = starts[-1] / (len(starts) - 1)
    return Splits(
        kind,
        description,
        n_rows,
        rows=np.concatenate([np.argsort(folds, kind="stable") for folds in assignments]),
        starts=starts,
        repeat=np.repeat(np.arange(len(sizes)), [len(size) for size in sizes]),
        test_share=float(mean_test / (n_rows - mean_test)),
    )


def from_pairs(
    kind: SplitKind, description: str, n_rows: int, pairs: Sequence[Pair], repeat: Sequence[int]
) -> Splits:
    """Make splits from the rows of each, and the repeat that each belongs to."""
    tests = [test for _, test in pairs]
    n_distinct_training = sum(np.count_nonzero(np.bincount(train)) for train, _ in pairs)
    return Splits(
        kind,
        description,
        n_rows,
        rows=np.concatenate(tests),
        starts=np.cumsum([0, *map(len, tests)]),
        repeat=np.asarray(repeat),
        test_share=sum(map(len, tests)) / int(n_distinct_training),
        training=[train for train, _ in pairs],
    )


def unsplit(n_rows: int, description: str) -> Splits:
    """Make one split that holds out every row, for predictions that were made elsewhere."""
    return Splits(
        "fixed",
        description,
        n_rows,
        rows=np.arange(n_rows),
        starts=np.array([0, n_rows]),
        repeat=np.zeros(1, int),
        test_share=0.0,
    )
