"""The three forms that features take inside heldout: a pandas frame, an array, a sparse matrix."""

from collections.abc import Sequence
from typing import Any, TypeAlias

import numpy as np
import pandas as pd
from scipy import sparse

from heldout.errors import InputError, quoted

Features: TypeAlias = Any


def as_features(X: Any) -> Features:
    """Bring any accepted table into one of the three forms, leaving the caller's object alone."""
    if sparse.issparse(X):
        return X.tocsr()
    if not isinstance(X, pd.DataFrame) and hasattr(X, "to_pandas"):
        X = X.to_pandas()
    if isinstance(X, pd.DataFrame):
        if not X.columns.is_unique:
            repeated = X.columns[X.columns.duplicated()].unique()
            raise InputError(f"X has more than one column named {quoted(repeated)}. Rename them.")
        return X
    array = np.asarray(X)
    if array.dtype.kind in "US" and not isinstance(X, np.ndarray):
        array = np.asarray(X, dtype=object)  # NumPy would turn the numbers among text into text
    if array.ndim != 2:
        raise InputError(
            f"X must be a table of rows and columns, but it is a {type(X).__name__} with "
            f"{array.ndim} dimensions. Reshape your data, or read a file with heldout.read_table."
        )
    return array


def as_one_row(row: Any) -> Features:
    """A table from one row: a series, a dict, a list of values, or a table that has just one."""
    if isinstance(row, pd.Series | dict):
        row = pd.DataFrame([dict(row)])
    table = as_features([row] if not hasattr(row, "to_pandas") and np.ndim(row) == 1 else row)
    if table.shape[0] != 1:
        raise InputError(f"Give one row, not {table.shape[0]:,}.")
    return table


def has_names(X: Features) -> bool:
    """Whether the columns have names, and not just the numbers that pandas gives by default."""
    return isinstance(X, pd.DataFrame) and not isinstance(X.columns, pd.RangeIndex)


def take_rows(X: Features, rows: np.ndarray) -> Features:
    """A copy of the rows at these positions."""
    return X.take(rows) if isinstance(X, pd.DataFrame) else X[rows]


def take_columns(X: Features, columns: Sequence[Any]) -> Features:
    """The columns of a frame by their labels, or those of a matrix by their positions."""
    if not isinstance(X, pd.DataFrame):
        return X[:, list(columns)]
    given = {str(label): label for label in X.columns.tolist()}
    if absent := [label for label in columns if str(label) not in given]:
        raise InputError(f"The new rows lack {quoted(absent)}, which the model needs.")
    return X[[given[str(label)] for label in columns]]


def as_column(values: Any, name: str, n_rows: int | None = None) -> pd.Series:
    """One value a row, by position, from any array-like."""
    if not isinstance(values, pd.Series | pd.DataFrame) and hasattr(values, "to_pandas"):
        values = values.to_pandas()
    if isinstance(values, pd.DataFrame) and values.shape[1] == 1:
        values = values.iloc[:, 0]
    if not isinstance(values, pd.Series | pd.Index | pd.api.extensions.ExtensionArray):
        values = np.asarray(values, dtype=object if isinstance(values, list | tuple) else None)
        if values.ndim == 2 and values.shape[1] == 1:
            values = values[:, 0]
        if values.ndim != 1:
            raise InputError(f"{name} must hold one value a row, but its shape is {values.shape}.")
    column = pd.Series(values).infer_objects()
    if n_rows is not None and len(column) != n_rows:
        raise InputError(
            f"{name} has {len(column):,} values, but there are {n_rows:,} rows. "
            "Give one value for each row."
        )
    return column
