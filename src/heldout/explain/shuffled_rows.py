"""Which held-out rows importance is measured on, and which rows their shuffled cells come from."""

from dataclasses import replace

import numpy as np

from heldout.dataset.dataset import Dataset
from heldout.dataset.roles import Roles
from heldout.splits.splits import Splits, from_pairs

MOST_SPLITS = 15
ENOUGH_ROWS = 1_000
"""No further repeat is taken beyond so many held-out rows."""
ROWS_OF_A_LARGE_SPLIT = 2_000
MERGED_FOLDS = 5
FEWEST_PREDICTIONS, MOST_PREDICTIONS, PREDICTIONS_A_ROW = 40_000, 200_000, 2
"""The predictions that all shuffles may take together grow with the table, within these limits."""
FEWEST_ROWS, MOST_ROWS = 500, 10_000
FEWEST_DONORS = 10


def splits_to_shuffle(splits: Splits, roles: Roles) -> list[int]:
    """Return the numbers of the splits whose models are shown shuffled rows.

    Two large splits are enough, unless the interval rests on the groups or periods of all.
    """
    if splits.kind == "leave-one-out" and len(splits) > MOST_SPLITS:
        return []
    if splits.kind == "forward":
        return list(range(len(splits)))[-MOST_SPLITS:]
    if roles.groups is None and splits.starts[1] >= ROWS_OF_A_LARGE_SPLIT:
        return list(range(min(2, len(splits))))
    ends = np.flatnonzero(np.diff(splits.repeat, append=-1)) + 1
    affordable = ends[(ends <= MOST_SPLITS) & (splits.starts[ends] <= ENOUGH_ROWS)]
    return list(range(min(MOST_SPLITS, max([ends[0], *affordable]))))


def merged_into_folds(splits: Splits) -> Splits:
    """Deal the splits of leave-one-out into a few folds, each of which then needs a fit."""
    pairs = []
    for fold in range(min(MERGED_FOLDS, len(splits))):
        test = np.sort(splits.rows[splits.split_of_prediction % MERGED_FOLDS == fold])
        pairs.append((np.setdiff1d(np.arange(splits.n_rows), test), test))
    return from_pairs("folds", splits.description, splits.n_rows, pairs, [0] * len(pairs))


def sample_of(splits: Splits, data: Dataset, n_columns: int, seed: int) -> tuple[np.ndarray, Roles]:
    """Return a mask of the held-out predictions to use, and roles whose weights undo the sampling.

    Each class has the same claim on the sample, so that a rare one keeps all its rows.
    """
    budget = np.clip(PREDICTIONS_A_ROW * len(data), FEWEST_PREDICTIONS, MOST_PREDICTIONS)
    n_rows = int(np.clip(budget // n_columns, FEWEST_ROWS, MOST_ROWS))
    if len(splits.rows) <= n_rows:
        return np.ones(len(splits.rows), dtype=bool), data.roles
    has_classes = data.target.classes is not None
    stratum = data.target.values if has_classes else np.zeros(len(data), dtype=int)
    sizes = np.bincount(stratum[splits.rows], minlength=stratum.max() + 1)
    chance = np.minimum(1, _quota(sizes, n_rows) / np.maximum(sizes, 1))[stratum]
    is_drawn = np.random.default_rng(seed).random(len(data)) < chance
    if np.ptp(chance) == 0:
        return is_drawn[splits.rows], data.roles
    return is_drawn[splits.rows], replace(data.roles, weights=data.weights / chance)


def donors_for(rows: np.ndarray, sample: np.ndarray, roles: Roles, seed: int) -> np.ndarray:
    """Draw for each of a split's held-out rows another, from which it takes its shuffled cells.

    The donors are held out by the same split, so the model knows their cells no better than the
    row's own. Only a split of very few rows or groups borrows from the whole ``sample``.
    """
    units = rows if roles.groups is None else roles.groups[rows]
    pool = rows if len(np.unique(units)) >= FEWEST_DONORS else sample
    chances = None if roles.weights is None else roles.weights[pool] / roles.weights[pool].sum()
    draws = np.random.default_rng(seed).choice(pool, (2, len(rows)), p=chances)
    return np.asarray(np.where(draws[0] == rows, draws[1], draws[0]))


def _quota(sizes: np.ndarray, total: int) -> float:
    """Return the most that one class may have, for all of them to add up to the total."""
    ascending = np.sort(sizes)
    left = total - (np.cumsum(ascending) - ascending)
    return float((left / np.arange(len(sizes), 0, -1)).max())
