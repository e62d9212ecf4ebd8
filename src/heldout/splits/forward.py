"""Splits that train on the past and test on what follows."""

import itertools

import numpy as np

from heldout.dataset.roles import Roles
from heldout.errors import InputError
from heldout.splits.splits import Pair

GROUP_PARTS = 3


def forward_splits(
    roles: Roles, blocks: int, tested: float, gap: int, rng: np.random.Generator
) -> list[Pair]:
    """Cut the latest ``tested`` share of the rows into blocks, never between equal times."""
    assert roles.time is not None
    _, step, counts = np.unique(roles.time, return_inverse=True, return_counts=True)
    if len(counts) < gap + 2:
        raise InputError(
            f"Splitting forward in time needs at least {gap + 2} distinct times, "
            f"but the data has {len(counts)}."
        )
    rows_before = np.cumsum(counts) - counts
    wanted = len(step) * (1 - tested + tested * np.arange(blocks) / blocks)
    firsts = [np.abs(rows_before[gap + 1 :] - rows).argmin() + gap + 1 for rows in wanted]
    edges = [*np.unique(firsts), len(counts)]
    pairs = [
        (np.flatnonzero(step < first - gap), np.flatnonzero((step >= first) & (step < end)))
        for first, end in itertools.pairwise(edges)
    ]
    return pairs if roles.groups is None else _keep_groups_apart(pairs, roles.groups, rng)


def _keep_groups_apart(
    pairs: list[Pair], groups: np.ndarray, rng: np.random.Generator
) -> list[Pair]:
    """Take the tested groups out of training.

    In a panel, where the same groups run through all times, that would leave little to train on,
    so there each block is tested in parts, a third of the groups at a time.
    """

    def apart(train: np.ndarray, test: np.ndarray) -> Pair:
        return train[~np.isin(groups[train], groups[test])], test

    separated = [apart(*pair) for pair in pairs]
    if any(2 * len(new[0]) < len(old[0]) for new, old in zip(separated, pairs, strict=True)):
        codes = np.unique(groups, return_inverse=True)[1]
        part = rng.permutation(codes.max() + 1)[codes] % GROUP_PARTS
        separated = [apart(a, b[part[b] == p]) for a, b in pairs for p in range(GROUP_PARTS)]
    usable = [(train, test) for train, test in separated if len(train) and len(test)]
    if not usable:
        raise InputError(
            "No split can train on earlier rows of some groups and test on later rows of others. "
            "Declare the groups or the time, not both."
        )
    return usable
