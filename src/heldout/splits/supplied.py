"""Splits that the user supplies, checked against the declared groups and time."""

from collections.abc import Iterable
from typing import Any

import numpy as np
from sklearn.model_selection import TimeSeriesSplit
from sklearn.utils.metadata_routing import get_routing_for_object

from heldout.dataset.dataset import Dataset
from heldout.dataset.roles import Roles
from heldout.errors import InputError, count, describe
from heldout.splits.forward import time_ranks
from heldout.splits.splits import Pair, SplitKind, Splits, from_pairs


def from_splitter(splitter: Any, data: Dataset) -> Splits:
    """Return the splits of anything that has scikit-learn's ``split`` method."""
    name = type(splitter).__name__
    groups = data.roles.declared_groups if _takes_groups(splitter) else None
    try:
        pairs = list(splitter.split(data.X, data.target.labels, groups))
    except ValueError as error:
        raise InputError(f"{name} cannot split this data. {describe(error)}") from error
    return from_index_pairs(pairs, data, name, ordered=isinstance(splitter, TimeSeriesSplit))


def from_index_pairs(
    given: Iterable[Any], data: Dataset, origin: str = "the given list", ordered: bool = False
) -> Splits:
    """Check pairs of training rows and held-out rows, and tell what kind of splits they are."""
    n_rows = len(data)
    pairs = [_checked(pair, number, n_rows, data.roles) for number, pair in enumerate(given, 1)]
    if not pairs:
        raise InputError("cv holds no splits. If it is a generator, it may have been used up.")
    if data.roles.gap and (ordered or data.roles.time is not None):
        pairs = _with_gap(pairs, data.roles)
    repeat = _repeats(pairs, n_rows)
    kind: SplitKind = "folds"
    if len(pairs) == 1:
        kind = "holdout"
    elif ordered or data.roles.time is not None:
        kind = "forward"
    elif _leaves_one_out(pairs, data) and repeat[-1] == 0:
        kind = "leave-one-out"
    return from_pairs(kind, f"{count(len(pairs), 'split')} from {origin}", n_rows, pairs, repeat)


def renumber(given: Iterable[Any], kept: np.ndarray, n_input: int) -> list[Pair]:
    """Convert pairs of positions in the input to positions among the rows that were kept.

    A split that loses all its held-out rows is left out.
    """
    position = np.full(n_input, -1)
    position[kept] = np.arange(len(kept))
    pairs = []
    for number, pair in enumerate(given, 1):
        train, test = _checked(pair, number, n_input, Roles())
        train, test = position[train], position[test]
        if (test >= 0).any():
            pairs.append((train[train >= 0], test[test >= 0]))
    return pairs


def _with_gap(pairs: list[Pair], roles: Roles) -> list[Pair]:
    """Take the rows within the gap out of training. A split that then has none is left out."""
    rank = time_ranks(roles)
    pairs = [(train[rank[train] < rank[test].min() - roles.gap], test) for train, test in pairs]
    usable = [(train, test) for train, test in pairs if len(train)]
    if not usable:
        raise InputError(f"A gap of {roles.gap} leaves no split of cv any rows to train on.")
    return usable


def _takes_groups(splitter: Any) -> bool:
    """Whether to pass the groups. scikit-learn's splitters warn if they have no use for them."""
    if not type(splitter).__module__.startswith("sklearn."):
        return True
    return bool(get_routing_for_object(splitter).consumes("split", ["groups"]))


def _repeats(pairs: list[Pair], n_rows: int) -> list[int]:
    """Return the repeat of each split. A new one starts where a row is held out again."""
    repeats = []
    current = 0
    held_out = np.zeros(n_rows, dtype=bool)
    for _, test in pairs:
        if held_out[test].any():
            current += 1
            held_out[:] = False
        held_out[test] = True
        repeats.append(current)
    return repeats


def _leaves_one_out(pairs: list[Pair], data: Dataset) -> bool:
    """Whether each split holds out one row or one group, and trains on all the rest."""
    unit = np.arange(len(data)) if data.roles.groups is None else data.roles.groups
    return all(
        len(train) + len(test) == len(data) and np.ptp(unit[test]) == 0 for train, test in pairs
    )


def _checked(pair: Any, number: int, n_rows: int, roles: Roles) -> Pair:
    """Return a pair as positions, or raise ``InputError`` if training would see the test."""
    where = f"Split {number} of cv"
    try:
        train, test = (np.asarray(side) for side in pair)
    except (TypeError, ValueError):
        raise InputError(f"{where} is not a pair of (training rows, held-out rows).") from None
    train, test = (_positions(side, where, n_rows) for side in (train, test))
    if np.isin(test, train).any():
        row = test[np.isin(test, train)][0]
        raise InputError(
            f"{where} has row {row} on both sides, so its score would be too optimistic."
        )
    groups = roles.declared_groups
    if groups is not None and np.isin(groups[test], groups[train]).any():
        raise InputError(
            f"{where} puts rows of one declared group on both sides (or a bootstrap's copies of "
            "one row), so its score would be too optimistic. Pass a number of folds, which keeps "
            "them together, or a splitter like GroupKFold."
        )
    if roles.time is not None and roles.time[train].max() > roles.time[test].min():
        raise InputError(
            f"{where} trains on the future: on {roles.time[train].max()}, while it tests on "
            f"{roles.time[test].min()}. Use ForwardChaining(), or leave cv at auto."
        )
    return train, test


def _positions(side: np.ndarray, where: str, n_rows: int) -> np.ndarray:
    if side.dtype == bool and side.shape == (n_rows,):
        side = np.flatnonzero(side)
    if side.size == 0:
        raise InputError(f"{where} has no rows on one side.")
    if side.ndim != 1 or side.dtype.kind not in "iu" or side.min() < 0 or side.max() >= n_rows:
        raise InputError(f"{where} must hold row positions from 0 to {n_rows - 1:,}.")
    return side.astype(np.intp)
