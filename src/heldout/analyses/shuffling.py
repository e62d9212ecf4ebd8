"""Which held-out rows and which columns importance is measured on."""

from dataclasses import replace

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.cluster import hierarchy
from scipy.stats import rankdata

from heldout.analyses.checks.columns import max_correlations
from heldout.data.cells import column_kinds, comparable, named_columns
from heldout.data.column import ColumnKind
from heldout.data.dataset import Dataset
from heldout.data.features import Features
from heldout.data.roles import Roles
from heldout.data.splits import Splits, from_pairs

MOST_SPLITS = 15
ENOUGH_ROWS = 1_000
"""No further repeat is taken beyond so many held-out rows."""
ROWS_OF_A_LARGE_SPLIT = 2_000
MERGED_FOLDS = 5
FEWEST_PREDICTIONS, MOST_PREDICTIONS, PREDICTIONS_A_ROW = 40_000, 200_000, 2
"""The predictions that all shuffles may take together grow with the table, within these limits."""
FEWEST_ROWS, MOST_ROWS = 500, 10_000
FEWEST_DONORS = 10

CLOSE = 0.7
"""The mean association from which columns are taken to stand in for each other."""
MOST_LEVELS = 20
FEWEST_ROWS_TO_ASSOCIATE = 20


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
    stratum = data.task.strata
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


def stand_ins(X: Features, columns: list[int]) -> list[list[int]]:
    """Cluster these columns by their association, and return the clusters of two or more.

    The association is Spearman's correlation for two numbers, Cramér's V for two categories, and
    the correlation ratio for one of each, all less what chance would give.
    """
    n_rows = X.shape[0]
    if len(columns) < 2 or n_rows < FEWEST_ROWS_TO_ASSOCIATE:
        return []
    bases = _bases(X, columns)
    widths = np.array([basis.shape[1] for basis in bases])
    is_own = np.repeat(np.eye(len(bases)), widths, axis=0)
    joined = np.hstack(bases)
    shared = is_own.T @ (joined.T @ joined) ** 2 @ is_own
    by_chance = np.outer(widths, widths) / (n_rows - 1)
    most = np.minimum.outer(widths, widths)
    association = np.sqrt(np.clip((shared - by_chance) / np.maximum(most - by_chance, 1e-6), 0, 1))
    distances = 1 - association[np.triu_indices(len(bases), 1)]
    cluster = hierarchy.fcluster(hierarchy.linkage(distances, "average"), 1 - CLOSE, "distance")
    clusters = [np.array(columns)[cluster == k].tolist() for k in dict.fromkeys(cluster)]
    return [members for members in clusters if len(members) > 1]


def closest_to(predictions: np.ndarray, X: Features, n_kept: int) -> list[int]:
    """Return the columns that go most closely with the predictions for the rows of ``X``.

    No target is looked at, so a column of noise gains no importance from being picked.
    """
    if sparse.issparse(X):
        closeness = max_correlations(X, predictions)
    else:
        centred = predictions - predictions.mean(axis=0)
        spread = (centred**2).sum() / max(1, len(centred) - 1)
        bases = _bases(X, list(range(X.shape[1])))
        closeness = np.array([((q.T @ centred) ** 2).sum() - q.shape[1] * spread for q in bases])
        # A text, or a column that only a user's own pipeline can read, cannot be judged so.
        kinds = column_kinds(X)
        closeness[[kinds.get(name, "text") == "text" for name in named_columns(X)]] = np.inf
    return sorted(np.argsort(-closeness, kind="stable")[:n_kept].tolist())


def _bases(X: Features, columns: list[int]) -> list[np.ndarray]:
    """Return for each column an orthonormal basis of its centred ranks, or of its levels."""
    if sparse.issparse(X):
        return [_basis(pd.Series(cells), "number") for cells in X[:, columns].toarray().T]
    kinds, named = column_kinds(X), list(named_columns(X).items())
    return [_basis(named[j][1], kinds.get(named[j][0], "text")) for j in columns]


def _basis(cells: pd.Series, kind: ColumnKind) -> np.ndarray:
    if kind == "text":
        return np.zeros((len(cells), 0))
    values = comparable(cells, kind)
    if isinstance(values, pd.Categorical):
        _, codes, counts = np.unique(values.codes, return_inverse=True, return_counts=True)
        commonest = np.argsort(-counts, kind="stable")[:MOST_LEVELS]
        matrix = (codes[:, None] == commonest[counts[commonest] > 1]).astype(float)
    else:
        known = ~np.isnan(values)
        matrix = np.full((len(cells), 1), (known.sum() + 1) / 2)
        matrix[known, 0] = rankdata(values[known])
    directions, lengths, _ = np.linalg.svd(matrix - matrix.mean(axis=0), full_matrices=False)
    return directions[:, lengths > 1e-6]
