"""A few training rows that stand for all of them, in effects and in contributions."""

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.stats import rankdata

from heldout.dataset.cells import column_kinds, comparable, named_columns
from heldout.dataset.dataset import Dataset
from heldout.dataset.features import Features, take_rows
from heldout.explain.output import outputs
from heldout.model.model import Model
from heldout.splits.splits import at_most

ROWS = 100
POOL = 2_000
ROWS_FOR_THE_MEAN = 8_000
BALANCED_COLUMNS = 10
WEIGHT_OF_THE_PREDICTION = 4


def representative_rows(data: Dataset, most: int = POOL) -> np.ndarray:
    """Return a sample of the rows in which each counts equally, whatever their weights were."""
    if data.roles.weights is None:
        return at_most(most, np.arange(len(data)))
    return np.random.default_rng(0).choice(len(data), most, p=data.weights / data.weights.sum())


def off_the_mean(model: Model, data: Dataset, pool: np.ndarray) -> np.ndarray:
    """Return how far the prediction for each row of the pool is from the mean over the table."""
    own = outputs(model.predict_rows(data, pool), data.target)
    of_all = own
    if len(data) > POOL:
        rows = representative_rows(data, ROWS_FOR_THE_MEAN)
        of_all = outputs(model.predict_rows(data, rows), data.target)
    return (own - of_all.mean(axis=0)) / (np.sqrt(of_all.var(axis=0).sum()) or 1)


def background_rows(
    X: Features, pool: np.ndarray, most_important: list[str], off_the_mean: np.ndarray | None
) -> np.ndarray:
    """Pick rows of the pool one by one, each to bring the sample nearest to the pool's moments.

    Those are the mean prediction above all, and the means, the spreads and the shares of levels of
    the most important columns. Any first few of the rows are then balanced too.
    """
    order = np.random.default_rng(0).permutation(len(pool))
    pool = pool[order]
    moments = _moments(take_rows(X, pool), most_important[:BALANCED_COLUMNS])
    if off_the_mean is not None:
        moments = np.column_stack([moments, WEIGHT_OF_THE_PREDICTION * off_the_mean[order]])
    lengths, total = (moments**2).sum(axis=1), np.zeros(moments.shape[1])
    picked = []
    for _ in range(min(ROWS, len(pool))):
        best = int(np.argmin(lengths + 2 * moments @ total))
        picked.append(best)
        total += moments[best]
        lengths[best] = np.inf
    return pool[picked]


def _moments(X: Features, names: list[str]) -> np.ndarray:
    """Return centred columns, whose means a good sample keeps near 0."""
    moments = [np.zeros(X.shape[0])]
    kinds = column_kinds(X)
    columns = {} if sparse.issparse(X) else named_columns(X)
    for name in (name for name in names if kinds.get(name, "text") != "text"):
        values = comparable(columns[name], kinds[name])
        if isinstance(values, pd.Categorical):
            levels, counts = np.unique(values.codes, return_counts=True)
            moments += [2.0 * (values.codes == k) for k in levels[counts * ROWS >= len(values)]]
        elif (known := ~np.isnan(values)).any():
            filled = np.where(known, values, np.median(values[known]))
            from_middle = rankdata(filled) - (len(filled) + 1) / 2
            moments += [_standard(filled), _standard(from_middle**2), 2.0 * known]
    matrix = np.column_stack(moments)
    return matrix - matrix.mean(axis=0)


def _standard(values: np.ndarray) -> np.ndarray:
    shares = (values - values.min()) / (np.ptp(values) or 1)  # so that no square overflows
    return shares / (shares.std() or 1)
