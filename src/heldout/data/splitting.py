"""From a ``cv`` argument to splits: of a table, and inside its training rows."""

import copy
import math
import warnings
from collections.abc import Iterable
from dataclasses import replace
from numbers import Integral
from typing import Any

import numpy as np
import pandas as pd
from sklearn.model_selection import TimeSeriesSplit
from sklearn.utils.metadata_routing import get_routing_for_object

from heldout.data.dataset import Dataset
from heldout.data.roles import Roles
from heldout.data.schemes import CrossValidation, ForwardChaining, Holdout, Scheme, unit_of_row
from heldout.data.splits import Pair, SplitKind, Splits, from_pairs
from heldout.errors import InputError, check_whole, count, describe

FEW_ROWS = 200
"""With fewer rows than this, the default has ten folds instead of five."""
ROWS_FOR_THREE_REPEATS, ROWS_FOR_ONE_REPEAT = 500, 5_000
"""The more rows there are, the less a refit changes the score, and the less repeats can add."""
GROUPS_TO_TUNE_ACROSS = 10

ROWS_FOR_ONE_SPLIT = 500_000
"""A fifth of so many gives a score to about three digits, unless a class is rare."""
FEWEST_TO_VALIDATE, PLENTY_OF_ROWS = 40, 50_000


def make_splits(cv: Any, data: Dataset, seed: int) -> Splits:
    """Split the rows as ``cv`` says: "auto", a number, a scheme, a splitter or index pairs."""
    if isinstance(cv, str) and cv == "auto":
        cv = _default_scheme(data)
    elif isinstance(cv, Integral):
        check_whole("cv", cv, 2)
        cv = CrossValidation(int(cv)) if data.roles.order is None else ForwardChaining(int(cv))
    if isinstance(cv, Scheme):
        return cv._splits(data.target, data.roles, np.random.default_rng(seed))
    if is_index_pairs(cv):
        return from_index_pairs(cv, data)
    if hasattr(cv, "split") and not isinstance(cv, str | type):
        return from_splitter(seeded(cv, seed), data)
    raise InputError(
        'cv must be "auto", a number of folds, a scheme such as CrossValidation(5, 5), '
        f"a scikit-learn splitter or a list of index pairs, not {cv!r}."
    )


def inner_splits(cv: Any, data: Dataset, seed: int) -> Splits | None:
    """Split a training set, which may be small. Returns None if it cannot be split at all."""
    roles = data.roles
    if roles.order is not None:
        n_times = roles.time_ranks().max() + 1
        # A gap that ``cv`` itself asks for is not given up in this way: ``cv`` refuses the rows.
        if roles.gap > getattr(cv, "gap", 0) and n_times < roles.gap + 2:
            warnings.warn(
                f"Some training sets have too few times for a gap of {roles.gap}, so nothing was "
                "tuned, pruned or stopped early on them.",
                stacklevel=2,
            )
            return None
        if n_times == 1:
            data = replace(data, roles=replace(roles, time=None, position=None))
    n_units = _count_units(data)
    if n_units < 2:
        return None
    if isinstance(cv, Integral) and data.roles.order is None:
        cv = min(int(cv), n_units)
    return make_splits(cv, data, seed)


def validation_rows(data: Dataset, seed: int) -> Pair | None:
    """Part the rows into training and validation rows, unless they are too few."""
    if len(data) < FEWEST_TO_VALIDATE:
        return None
    splits = inner_splits(Holdout(0.2 if len(data) < PLENTY_OF_ROWS else 0.1), data, seed)
    if splits is None:
        return None
    train, test, strata = splits.train(0), splits.test(0), data.task.strata
    unseen = ~np.isin(strata[test], strata[train])  # rows of a class that training lacks move over
    train, test = np.append(train, test[unseen]), test[~unseen]
    return (train, test) if len(test) else None


def without_few_groups(data: Dataset) -> Dataset:
    """Return the rows to choose a penalty on: without their groups, if those are a few sites.

    A held-out site is missed mostly by its own level, which is a single draw. The penalty that does
    best on two or three such draws is set by chance, and often flattens the model. Where the target
    goes mostly with the group, as with a few people's many records, the groups stay.
    """
    target, roles = data.target, data.roles
    if roles.groups is None or _count_units(data) >= GROUPS_TO_TUNE_ACROSS:
        return data
    outcomes = pd.DataFrame(target.task.outcomes)
    between = outcomes.groupby(roles.groups).transform("mean").var().sum()
    if between > outcomes.var().sum() / 2:
        return data
    return replace(data, roles=replace(roles, groups=roles.drawn_from))


def goes_forward(cv: Any) -> bool:
    """Whether ``cv`` takes the rows to be in time order, and has a ``gap``."""
    return isinstance(cv, ForwardChaining | TimeSeriesSplit)


def with_gap(cv: Any, gap: int | None) -> Any:
    """Return the forward splits that ``cv`` stands for, where a gap is given beside it."""
    if gap is None:
        return cv
    if isinstance(cv, Integral):
        return ForwardChaining(int(cv), gap)
    if isinstance(cv, str) and cv == "auto":
        return ForwardChaining(gap=gap)
    if isinstance(cv, ForwardChaining) and cv.gap in (0, gap):
        return replace(cv, gap=gap)
    raise InputError(
        f"--gap (gap=) is for splits that go forward, and have no gap of their own; not for {cv!r}."
    )


def with_order_of(cv: Any, data: Dataset) -> Dataset:
    """Put the order and the gap of ``cv`` among the roles, so that all further splits keep them."""
    if not goes_forward(cv):
        return data
    gap, roles = cv.gap, data.roles
    if isinstance(cv, TimeSeriesSplit) and roles.order is not None:  # its gap counts rows
        gap = math.ceil(gap * (roles.time_ranks().max() + 1) / len(data))
    if roles.order is not None and gap <= roles.gap:
        return data
    return replace(data, roles=roles.in_time_order(len(data), gap))


def is_index_pairs(cv: Any) -> bool:
    """Whether ``cv`` lists its splits, as pairs of training rows and held-out rows."""
    return isinstance(cv, Iterable) and not hasattr(cv, "split")


def renumber(given: Iterable[Any], kept: np.ndarray, n_input: int) -> list[Pair]:
    """Convert pairs of positions in the input to positions among the rows that were kept.

    A row may have been kept several times. A split that loses all its held-out rows is left out.
    """
    copies = np.bincount(kept, minlength=n_input)
    ends = np.cumsum(copies)

    def positions(rows: np.ndarray) -> np.ndarray:
        shifts = ends[rows] - np.cumsum(copies[rows])
        return np.repeat(shifts, copies[rows]) + np.arange(copies[rows].sum())

    pairs = []
    for number, pair in enumerate(given, 1):
        train, test = map(positions, _checked(pair, number, n_input, Roles()))
        if len(test):
            pairs.append((train, test))
    return pairs


def seeded(splitter: Any, seed: int) -> Any:
    """Return the splitter, or a copy with this seed if it shuffles and has none."""
    if getattr(splitter, "random_state", 0) is None and getattr(splitter, "shuffle", True):
        splitter = copy.copy(splitter)
        splitter.random_state = seed
    return splitter


def _count_units(data: Dataset) -> int:
    return int(unit_of_row(data.target, data.roles).max()) + 1


def _default_scheme(data: Dataset) -> Scheme:
    if data.roles.order is not None:
        return ForwardChaining()
    if len(data) >= ROWS_FOR_ONE_SPLIT and data.roles.declared_groups is None:
        of_each_class = np.bincount(data.task.strata)
        if of_each_class[of_each_class > 0].min() >= ROWS_FOR_ONE_SPLIT / 20:
            return Holdout(0.2)
    if len(data) < FEW_ROWS:
        folds, repeats = 10, 3
    elif len(data) <= ROWS_FOR_THREE_REPEATS:
        folds, repeats = 5, 5
    elif len(data) <= ROWS_FOR_ONE_REPEAT:
        folds, repeats = 5, 3
    else:
        folds, repeats = 5, 1
    folds, n_units = data.task.most_folds(folds), _count_units(data)
    if n_units <= folds:
        return CrossValidation(max(2, n_units))
    return CrossValidation(folds, repeats)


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
        pairs = _without_rows_in_the_gap(pairs, data.roles)
    repeat = _repeats(pairs, n_rows)
    kind: SplitKind = "folds"
    if len(pairs) == 1:
        kind = "holdout"
    elif ordered or data.roles.time is not None:
        kind = "forward"
    elif _leaves_one_out(pairs, data) and repeat[-1] == 0:
        kind = "leave-one-out"
    return from_pairs(kind, f"{count(len(pairs), 'split')} from {origin}", n_rows, pairs, repeat)


def _without_rows_in_the_gap(pairs: list[Pair], roles: Roles) -> list[Pair]:
    """Take the rows within the gap out of training. A split that then has none is left out."""
    rank = roles.time_ranks()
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
    unit = unit_of_row(data.target, data.roles)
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
