"""From a ``cv`` argument to splits."""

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

from heldout.dataset.dataset import Dataset
from heldout.errors import InputError, check_whole
from heldout.splits.folds import unit_of_row
from heldout.splits.forward import time_ranks
from heldout.splits.schemes import CrossValidation, ForwardChaining, Scheme
from heldout.splits.splits import Splits
from heldout.splits.supplied import from_index_pairs, from_splitter

FEW_ROWS = 200
"""With fewer rows than this, the default has ten folds instead of five."""
ROWS_FOR_THREE_REPEATS, ROWS_FOR_ONE_REPEAT = 500, 5_000
"""The more rows there are, the less a refit changes the score, and the less repeats can add."""
GROUPS_TO_TUNE_ACROSS = 10


def make_splits(cv: Any, data: Dataset, seed: int) -> Splits:
    """Split the rows as ``cv`` says: "auto", a number, a scheme, a splitter or index pairs."""
    if isinstance(cv, str) and cv == "auto":
        cv = _default_scheme(data)
    elif isinstance(cv, Integral):
        check_whole("cv", cv, 2)
        cv = CrossValidation(int(cv)) if data.roles.order is None else ForwardChaining(int(cv))
    if isinstance(cv, Scheme) and not isinstance(cv, type):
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
        n_times = time_ranks(roles).max() + 1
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


def without_few_groups(data: Dataset) -> Dataset:
    """Return the rows to choose a penalty on: without their groups, if those are a few sites.

    A held-out site is missed mostly by its own level, which is a single draw. The penalty that does
    best on two or three such draws is set by chance, and often flattens the model. Where the target
    goes mostly with the group, as with a few people's many records, the groups stay.
    """
    target, roles = data.target, data.roles
    if roles.groups is None or _count_units(data) >= GROUPS_TO_TUNE_ACROSS:
        return data
    outcomes = pd.DataFrame(target.task.indicators(target.values))
    between = outcomes.groupby(roles.groups).transform("mean").var().sum()
    if between > outcomes.var().sum() / 2:
        return data
    return replace(data, roles=replace(roles, groups=roles.drawn_from))


def goes_forward(cv: Any) -> bool:
    """Whether ``cv`` takes the rows to be in time order, and has a ``gap``."""
    return isinstance(cv, ForwardChaining | TimeSeriesSplit)


def with_order_of(cv: Any, data: Dataset) -> Dataset:
    """Put the order and the gap of ``cv`` among the roles, so that all further splits keep them."""
    if not goes_forward(cv):
        return data
    gap, roles = cv.gap, data.roles
    if isinstance(cv, TimeSeriesSplit) and roles.order is not None:  # its gap counts rows
        gap = math.ceil(gap * (time_ranks(roles).max() + 1) / len(data))
    if roles.order is not None and gap <= roles.gap:
        return data
    return replace(data, roles=roles.in_time_order(len(data), gap))


def is_index_pairs(cv: Any) -> bool:
    """Whether ``cv`` lists its splits, as pairs of training rows and held-out rows."""
    return isinstance(cv, Iterable) and not hasattr(cv, "split")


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
