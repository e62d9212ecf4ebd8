"""Columns in a form that can be compared between tables, whatever types they were stored in."""

import contextlib
from collections.abc import Iterable, Mapping

import numpy as np
import pandas as pd
from scipy import sparse

from heldout.data.column import Column, ColumnKind, are_rare, encode_column, learn_column
from heldout.data.features import Features, as_frame, column_names
from heldout.errors import InputError
from heldout.tasks.target import spelling

MIXER = np.uint64(0x9E3779B97F4A7C15)


def named_columns(X: Features) -> dict[str, pd.Series]:
    """The columns of a frame or an array, under the names that a schema gives them."""
    return dict(zip(column_names(X), (cells for _, cells in as_frame(X).items()), strict=True))


def column_kinds(X: Features) -> dict[str, ColumnKind]:
    """Without the columns of lists or records, which only a user's own pipeline can read, or those
    of a sparse matrix."""
    kinds: dict[str, ColumnKind] = {}
    for name, cells in () if sparse.issparse(X) else named_columns(X).items():
        with contextlib.suppress(InputError):
            kinds[name] = learn_column(name, cells).kind
    return kinds


def comparable(cells: pd.Series, kind: ColumnKind) -> np.ndarray | pd.Categorical:
    """Numbers and dates as floats, and all else by its spelling."""
    if kind not in ("category", "text"):
        column = Column(str(cells.name), kind, ("False", "True") * (kind == "boolean"))
        return encode_column(cells, column) + 0.0  # which makes 0.0 of -0.0
    codes, distinct = pd.factorize(cells)
    merged, names = pd.factorize(np.array([spelling(v) for v in distinct.tolist()], dtype=object))
    return pd.Categorical.from_codes(np.append(merged, -1)[codes], pd.Index(names, dtype=object))


def cell_hashes(values: np.ndarray | pd.Categorical) -> np.ndarray:
    if isinstance(values, pd.Categorical):
        of_levels = pd.util.hash_array(values.categories.to_numpy())
        return np.append(of_levels, np.uint64(0))[values.codes]
    return np.where(np.isnan(values), np.uint64(1), pd.util.hash_array(values))


def combined(hashes: Iterable[np.ndarray], n_rows: int) -> np.ndarray:
    rows = np.zeros(n_rows, np.uint64)
    for column in hashes:
        rows = (rows ^ (rows >> np.uint64(29))) * MIXER + column
    return rows


def row_hashes(X: Features, kinds: Mapping[str, ColumnKind]) -> np.ndarray:
    """Equal for rows that are equal in the columns of ``kinds``; of a sparse matrix, in all."""
    if sparse.issparse(X):
        salt = pd.util.hash_array(X.indices.astype(np.int64) + 1)
        cells = pd.util.hash_array(X.data.astype(float).view(np.uint64) ^ salt) * (X.data != 0)
        return np.diff(np.append(np.uint64(0), np.cumsum(cells))[X.indptr])
    columns = named_columns(X)
    return combined((cell_hashes(comparable(columns[n], k)) for n, k in kinds.items()), X.shape[0])


def rare_levels(cells: pd.Series, groups: np.ndarray | None = None) -> set[str]:
    """Return the levels of a column of categories that are too rare to be named."""
    levels = comparable(cells, "category")
    assert isinstance(levels, pd.Categorical)
    return set(levels.categories[are_rare(levels.codes, len(levels.categories), groups)])
