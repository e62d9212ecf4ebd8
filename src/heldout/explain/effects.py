"""Partial dependence (Friedman, 2001): the mean prediction with one column set to each value.

The values are those of real rows, so that a user's own model is given nothing that it has not seen.
"""

from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from heldout.dataset.cells import column_kinds, comparable, rare_levels
from heldout.dataset.column import ColumnKind
from heldout.dataset.dataset import Dataset
from heldout.dataset.features import Features, as_frame, column_names, take_rows
from heldout.dataset.target import Target, spelling
from heldout.explain.output import outputs
from heldout.explain.words import word_effects
from heldout.model.model import Model
from heldout.model.recombination import Recombiner, features_for, one_each
from heldout.summary.explanation import Effect

QUANTILES = (0.02, 0.1, 0.2, 0.35, 0.5, 0.65, 0.8, 0.9, 0.98)
MOST_VALUES = 12
MOST_LEVELS_TRIED, ROWS_TO_SCREEN = 400, 20
GAPS_FROM = 0.02
"""The share of missing cells from which a gap is one of the values."""


def effects_of(
    model: Model, data: Dataset, columns: list[str], pool: np.ndarray, background: np.ndarray
) -> list[Effect]:
    """Return the effect of each of these columns, with values from the rows of ``pool``."""
    names, typed = column_names(data.X), take_rows(data.X, pool)
    table = features_for(model, data.take(np.concatenate([pool, background])))
    rows = np.arange(len(pool), table.shape[0])
    recombiner, effects = Recombiner(model, [table], data.target), []
    for name in columns:
        j = names.index(name)
        cells = _column(typed, j)
        kind = column_kinds(cells.to_frame(name)).get(name)
        rare = rare_levels(_column(data.X, j), data.roles.groups) if kind == "category" else set()
        if kind == "text":
            effects += word_effects(recombiner, table, j, name, rows)
        elif kind is not None and len(donors := _rows_with_values(cells, kind, rare)):
            if len(donors) > MOST_VALUES + 1:
                rough = _means(recombiner, j, rows[:ROWS_TO_SCREEN], donors, data.target)
                donors = donors[_commonest_and_extreme(rough, cells.iloc[donors].isna().to_numpy())]
            means = _means(recombiner, j, rows, donors, data.target)
            values = [shown_value(value, kind) for value in cells.iloc[donors]]
            effects.append(Effect(name, kind, values, means.tolist()))
    return effects


def _means(
    recombiner: Recombiner, column: int, rows: np.ndarray, donors: np.ndarray, target: Target
) -> np.ndarray:
    """Return donors by outputs: the mean over the rows, with the donor's cell in this column."""
    swaps = np.tile(rows, len(donors)), np.repeat(donors, len(rows))
    predicted = recombiner.predict(*swaps, one_each([column], recombiner.width))
    return outputs(predicted, target).reshape(len(donors), len(rows), -1).mean(axis=1)


def _commonest_and_extreme(means: np.ndarray, is_gap: np.ndarray) -> np.ndarray:
    """Pick, of levels with the commonest first, the highest and lowest, any gap, and the first."""
    curve = means[:, np.ptp(means, axis=0).argmax()]
    wanted = dict.fromkeys(
        [curve.argmax(), curve.argmin(), *np.flatnonzero(is_gap), *range(MOST_VALUES)]
    )
    return np.sort(list(wanted)[: MOST_VALUES + is_gap.sum()])


def shown_value(value: Any, kind: ColumnKind | None) -> float | str | None:
    """Return a cell as a number, as text, or as None for a gap."""
    if pd.api.types.is_scalar(value) and pd.isna(value):
        return None
    if kind == "number" and not hasattr(value, "total_seconds"):
        return float(value) if np.isfinite(float(value)) else None
    return spelling(value).removesuffix(" 00:00:00")


def _column(X: Features, position: int) -> pd.Series:
    if sparse.issparse(X):
        return pd.Series(X[:, [position]].toarray().ravel())
    return as_frame(X).iloc[:, position]


def _rows_with_values(cells: pd.Series, kind: ColumnKind, rare: set[str]) -> np.ndarray:
    """Return a row for each of some quantiles, or of the commonest levels; and one for a gap."""
    values = comparable(cells, kind)
    is_gap = np.asarray(pd.isna(values))
    known = np.flatnonzero(~is_gap & ~pd.Index(values).isin(rare))
    codes = values.codes if isinstance(values, pd.Categorical) else values
    distinct, first, counts = np.unique(codes[known], return_index=True, return_counts=True)
    if isinstance(values, pd.Categorical):
        first = first[np.argsort(-counts, kind="stable")[:MOST_LEVELS_TRIED]]
    elif len(distinct) > MOST_VALUES:
        places = np.searchsorted(np.cumsum(counts), np.multiply(QUANTILES, len(known)))
        if np.ptp(places) == 0:  # nearly all rows have one value
            places = np.multiply([*QUANTILES, 0], len(distinct)).astype(int)
        first = first[np.unique(places)]
    gaps = np.flatnonzero(is_gap)[: int(is_gap.mean() >= GAPS_FROM)]
    return np.array([*known[first], *gaps] if len(known) else [], dtype=int)
