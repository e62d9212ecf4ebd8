"""Features that are learned from the target, made so that no training row sees its own."""

import itertools
from collections.abc import Callable, Iterator

import numpy as np

from heldout.dataset.dataset import Dataset
from heldout.dataset.roles import Roles
from heldout.splits.choose import inner_splits
from heldout.splits.forward import time_ranks
from heldout.splits.splits import Pair

FOLDS, BLOCKS_OF_TIME = 5, 20


def folds_of(data: Dataset, seed: int) -> list[Pair]:
    """Split the training rows; under a time, so that each row's value comes from earlier ones.

    There are no folds where the rows cannot be split, or all have the same target.
    """
    if np.ptp(data.target.values) == 0:
        return []
    if data.roles.order is None:
        return list(inner_splits(FOLDS, data, seed) or ())
    return list(_blocks_with_their_past(data.roles))


def cross_fitted(
    predict: Callable[[np.ndarray, np.ndarray], np.ndarray], folds: list[Pair], outcomes: np.ndarray
) -> np.ndarray:
    """Gather what ``predict(train, test)`` gives for the test rows of each fold.

    The first rows in time have no past. All get one value, which cannot tell their targets apart.
    """
    values, has_no_past = np.empty(outcomes.shape), np.ones(len(outcomes), dtype=bool)
    for train, test in folds:
        values[test], has_no_past[test] = predict(train, test), False
    if has_no_past.any():
        values[has_no_past] = outcomes[has_no_past].mean(axis=0)
    return values


def periods_of(roles: Roles) -> np.ndarray:
    """Number each row's block of time. The blocks hold equally many distinct times."""
    rank = time_ranks(roles)
    return rank * BLOCKS_OF_TIME // (rank.max() + 1)


def _blocks_with_their_past(roles: Roles) -> Iterator[Pair]:
    """Yield the rows that came over a gap before each block of time, and the block.

    Blocks start short and double, since the first rows add most to what is known. With groups, a
    block comes in parts, and the past of each part is that of the other groups.
    """
    rank = time_ranks(roles)
    n_times = rank.max() + 1
    doubling = roles.gap + 2 ** np.arange(np.log2(max(2, n_times / BLOCKS_OF_TIME)))
    even = np.linspace(0, n_times, BLOCKS_OF_TIME + 1)
    edges = np.unique(np.concatenate([doubling, even]).astype(int))
    parts = [(np.ones(len(rank), dtype=bool),) * 2]
    if roles.groups is not None:
        part = roles.groups % FOLDS
        parts = [(part != k, part == k) for k in range(FOLDS)]
    for start, end in itertools.pairwise(edges):
        is_past, is_in_block = rank < start - roles.gap, (rank >= start) & (rank < end)
        for may_train, is_tested in parts:
            past, block = (
                np.flatnonzero(is_past & may_train),
                np.flatnonzero(is_in_block & is_tested),
            )
            if len(past) and len(block):
                yield past, block
