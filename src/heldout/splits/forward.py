"""Splits that train on the past and test on what follows."""

import itertools

import numpy as np

from heldout.dataset.roles import Roles
from heldout.errors import InputError
from heldout.splits.splits import Pair

GROUP_PARTS = 3


def time_ranks(roles: Roles) -> np.ndarray:
    """Return for each row how many distinct times come before its own."""
    assert roles.order is not None
    return np.unique(roles.order, return_inverse=True)[1]


def forward_splits(
    roles: Roles, n_blocks: int, test_share: float, rng: np.random.Generator
) -> list[Pair]:
    """Cut the latest ``test_share`` of the rows into blocks, and train each on earlier rows.

    Rows of equal time stay together. ``roles.gap`` distinct times before each block are unused.
    """
    time_rank = time_ranks(roles)
    rows_at_time = np.bincount(time_rank)
    n_times, gap = len(rows_at_time), roles.gap
    if n_times < gap + 2:
        raise InputError(
            f"Splitting forward in time needs at least {gap + 2} distinct times, "
            f"but the data has {n_times}."
        )
    rows_before = np.cumsum(rows_at_time) - rows_at_time
    ideal_starts = len(time_rank) * (1 - test_share + test_share * np.arange(n_blocks) / n_blocks)
    earliest = gap + 1  # which leaves one time to train on
    starts = [earliest + np.abs(rows_before[earliest:] - ideal).argmin() for ideal in ideal_starts]
    pairs = []
    for start, end in itertools.pairwise([*np.unique(starts), n_times]):
        train = np.flatnonzero(time_rank < start - gap)
        test = np.flatnonzero((time_rank >= start) & (time_rank < end))
        pairs.append((train, test))
    return pairs if roles.groups is None else _keep_groups_apart(pairs, roles.groups, rng)


def _keep_groups_apart(
    pairs: list[Pair], groups: np.ndarray, rng: np.random.Generator
) -> list[Pair]:
    """Take the tested groups out of training.

    In a panel, where the same groups run through all times, that would leave little to train on,
    so there each block is tested in parts, a third of the groups at a time.
    """

    def separate(train: np.ndarray, test: np.ndarray) -> Pair:
        return train[~np.isin(groups[train], groups[test])], test

    separated = [separate(train, test) for train, test in pairs]
    loses_most_rows = any(
        len(remaining) < len(train) / 2
        for (remaining, _), (train, _) in zip(separated, pairs, strict=True)
    )
    if loses_most_rows:
        _, group_number = np.unique(groups, return_inverse=True)
        part_of_row = rng.permutation(group_number.max() + 1)[group_number] % GROUP_PARTS
        separated = [
            separate(train, test[part_of_row[test] == part])
            for train, test in pairs
            for part in range(GROUP_PARTS)
        ]
    usable = [(train, test) for train, test in separated if len(train) and len(test)]
    if not usable:
        raise InputError(
            "No split can train on earlier rows of some groups and test on later rows of others. "
            "Declare the groups or the time, not both."
        )
    return usable
