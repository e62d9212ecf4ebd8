"""Splits that roll the origin: which rows are forecast from which period, and what is trained on.

The later periods are cut into stretches of one horizon, each forecast from the period before it.
Successive stretches share a fit, as in use, where a model takes newer history without a refit.
"""

import math
from dataclasses import replace
from numbers import Integral
from typing import Any

import numpy as np

from heldout.data.dataset import Dataset
from heldout.data.schemes import ForwardChaining, Holdout
from heldout.data.splits import Pair, Splits, from_pairs
from heldout.data.splitting import make_splits
from heldout.errors import InputError, check_whole, count
from heldout.series.history import Timing
from heldout.series.past import Past

FEWEST_ORIGINS = 4
"""They are taken from before the later half too, if there is history enough."""
FEWEST_PERIODS = 4
MOST_TO_LEARN_FROM = 100_000


def steps_and_pairs(
    cv: Any, data: Dataset, periods: np.ndarray, timing: Timing
) -> tuple[np.ndarray, list[Pair]]:
    """Return each row's step, and for each fit the rows that it may train on and those to test.

    A stretch that shares a factor with the season is followed by a period that is not tested, so
    that no step always falls on the same weekday or month.
    """
    horizon = timing.horizon
    stride = horizon + (math.gcd(horizon, timing.season) > 1)
    stretch, from_its_end = np.divmod(periods.max() - periods, stride)
    steps = np.where(from_its_end < horizon, horizon - from_its_end, 1 + stretch % horizon)
    if isinstance(cv, str) and cv == "auto":
        cv = ForwardChaining()
    elif isinstance(cv, Integral):
        check_whole("cv", cv, 2)
        cv = ForwardChaining(int(cv))
    if not isinstance(cv, ForwardChaining | Holdout):
        return _of_given_splits(make_splits(cv, data, 0), periods, steps, horizon)
    tested = np.unique(stretch[stretch < _count_stretches(cv, periods, stride, timing)])[::-1]
    n_fits = min(len(tested), cv.blocks if isinstance(cv, ForwardChaining) else 1)
    blocks = (
        np.isin(stretch, each) & (from_its_end < horizon) for each in np.array_split(tested, n_fits)
    )
    return steps, [(np.arange(len(periods)), np.flatnonzero(block)) for block in blocks]


def _count_stretches(
    cv: ForwardChaining | Holdout, periods: np.ndarray, stride: int, timing: Timing
) -> int:
    n_periods = np.ptp(periods) + 1
    unknown = max(timing.gap, timing.least_lag - 1)

    def leaving(history: int) -> int:
        return int(n_periods - unknown - history - timing.horizon) // stride + 1

    if leaving(FEWEST_PERIODS) < 1:
        raise InputError(
            f"Testing a forecast of {count(timing.horizon, 'step')} takes "
            f"{timing.horizon + unknown + FEWEST_PERIODS:,} periods, and the table has "
            f"{n_periods:,}. Take a shorter --horizon (horizon=)."
        )
    share = cv.fraction if isinstance(cv, Holdout) else 0.5
    wanted = round((periods.max() - np.quantile(periods, 1 - share) + 0.5) / stride)
    if isinstance(cv, ForwardChaining):
        enough = max(timing.season + 1, FEWEST_PERIODS, n_periods // 4)
        wanted = max(wanted, min(FEWEST_ORIGINS, leaving(enough)))
    return int(np.clip(wanted, 1, leaving(FEWEST_PERIODS)))


def _of_given_splits(
    splits: Splits, periods: np.ndarray, steps: np.ndarray, horizon: int
) -> tuple[np.ndarray, list[Pair]]:
    if splits.repeat[-1] > 0:
        raise InputError("A row is forecast from one origin, so no two splits may test the same.")
    for _, test in splits:
        steps[test] = 1 + (periods[test] - periods[test].min()) % horizon
    return steps, sorted(splits, key=lambda pair: periods[pair[1]].min())


def fitting_splits(pairs: list[Pair], past: Past) -> Splits:
    """Train on what is known at each fit's first origin, and test the rows that have a past."""
    periods, timing = past.periods, past.history.timing
    known_until, origins, usable = timing.known_until(periods, past.steps), periods - past.steps, []
    for train, test in pairs:
        test = test[past.has_any[test]]
        train = train[periods[train] <= known_until[test].min(initial=periods.max())]
        if len(train) and len(test):
            usable.append(
                (latest_rows(train, periods), test[np.argsort(origins[test], kind="stable")])
            )
    if not usable:
        raise InputError("No series that is tested has an earlier row to be forecast from.")
    n_origins = sum(len(np.unique(origins[test])) for _, test in usable)
    description = (
        f"forecasts from {count(n_origins, 'origin')}, "
        f"by {count(len(usable), 'fit')} on earlier rows"
    )
    if timing.gap:
        description += f", with a gap of {timing.gap}"
    return from_pairs("forward", description, len(periods), usable, [0] * len(usable))


def latest_rows(rows: np.ndarray, periods: np.ndarray) -> np.ndarray:
    """Return those to learn from. Earlier ones still count, through the later ones' past."""
    return np.sort(rows[np.argsort(periods[rows], kind="stable")[-MOST_TO_LEARN_FROM:]])


def by_origin(splits: Splits, origins: np.ndarray) -> tuple[Splits, np.ndarray]:
    """Part the splits of fits into one for each origin. Also return the fit of each."""
    fit = splits.split_of_prediction
    is_new = (np.diff(origins[splits.rows], prepend=0) != 0) | (np.diff(fit, prepend=-1) != 0)
    starts = np.flatnonzero(is_new)
    parted = replace(
        splits,
        starts=np.append(starts, len(fit)),
        repeat=np.zeros(len(starts), dtype=int),
        training=[splits.train(j) for j in fit[starts]],
    )
    return parted, fit[starts]
