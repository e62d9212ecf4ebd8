"""A few training rows that stand for all of them, in effects and in contributions."""

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.stats import rankdata

from heldout.data.cells import column_kinds, comparable, named_columns
from heldout.data.dataset import Dataset
from heldout.data.features import Features, as_frame, numbered, take_rows
from heldout.model.model import Model
from heldout.model.recombination import used_columns
from heldout.seeds import at_most
from heldout.tasks.target import spelling

ROWS = 100
POOL = 2_000
ROWS_FOR_THE_MEAN = 8_000
BALANCED_COLUMNS = 10
WEIGHT_OF_THE_PREDICTION = 3
HEAVY_TAILS, ROWS_FOR_HEAVY_TAILS = 8, 600
"""The kurtosis of the predictions from which effects are taken over so many rows."""


def representative_rows(data: Dataset, most: int = POOL) -> np.ndarray:
    """Return a sample of the rows in which each counts equally, whatever their weights were."""
    if data.roles.weights is None:
        return at_most(most, np.arange(len(data)))
    return np.random.default_rng(0).choice(len(data), most, p=data.weights / data.weights.sum())


def moments_of_predictions(model: Model, data: Dataset, pool: np.ndarray) -> np.ndarray:
    """Return how far each prediction of the pool is from the table's mean, and that size."""
    own = data.task.outputs(model.predict_rows(data, pool))
    of_all = own
    if len(data) > POOL:
        rows = representative_rows(data, ROWS_FOR_THE_MEAN)
        of_all = data.task.outputs(model.predict_rows(data, rows))
    off = (own - of_all.mean(axis=0)) / (np.sqrt(of_all.var(axis=0).sum()) or 1)
    sizes = _standard(np.linalg.norm(off, axis=1))
    return WEIGHT_OF_THE_PREDICTION * np.column_stack([off, sizes - sizes.mean()])


def balanced_rows(
    X: Features, pool: np.ndarray, most_important: list[str], of_predictions: np.ndarray | None
) -> np.ndarray:
    """Pick rows of the pool one by one, each to bring the sample nearest to the pool's moments.

    Those are the moments of the predictions above all, and the means, the spreads and the shares of
    levels of the most important columns. Any first few of the rows are then balanced too. Where a
    few rows have most of the predictions' spread, as with a rare class, more are picked.
    """
    order = np.random.default_rng(0).permutation(len(pool))
    pool, n_rows = pool[order], ROWS
    moments = _moments(take_rows(X, pool), most_important[:BALANCED_COLUMNS])
    if of_predictions is not None:
        moments = np.column_stack([moments, of_predictions[order]])
        squares = (of_predictions[:, :-1] ** 2).sum(axis=1)
        if np.mean(squares**2) > HEAVY_TAILS * squares.mean() ** 2:
            n_rows = ROWS_FOR_HEAVY_TAILS
    lengths, total = (moments**2).sum(axis=1), np.zeros(moments.shape[1])
    picked = []
    for _ in range(min(n_rows, len(pool))):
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


def as_kept(rows: Features, model: Model) -> pd.DataFrame | None:
    """Return the rows with numbered columns, no index, and no cell that the model does not read.

    None for a sparse matrix.
    """
    if sparse.issparse(rows):
        return None
    used, columns = set(used_columns(model, rows)), []
    for j, (_, cells) in enumerate(as_frame(rows).reset_index(drop=True).items()):
        if j not in used:
            cells = pd.Series(np.nan, cells.index)
        elif model.schema is not None and isinstance(cells.dtype, pd.CategoricalDtype):
            cells = cells.cat.remove_unused_categories()
        if model.schema is not None and _is_mixed(cells):
            cells = cells.astype(object).map(spelling, na_action="ignore")
        columns.append(cells)
    return pd.DataFrame(dict(zip(numbered(len(columns)), columns, strict=True)))


def _is_mixed(cells: pd.Series) -> bool:
    """Whether it has text beside other values. Our own models go by how each is spelled."""
    return pd.api.types.infer_dtype(cells.astype(object)) in ("mixed", "mixed-integer")
