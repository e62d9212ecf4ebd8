"""The three forms that features take inside heldout: a pandas frame, an array, a sparse matrix."""

from collections.abc import Collection, Sequence
from numbers import Integral
from typing import Any, TypeAlias

import numpy as np
import pandas as pd
from scipy import sparse

from heldout.data.reading.names import respell
from heldout.errors import FILE_ROW, InputError, quoted

Features: TypeAlias = Any


def as_features(X: Any) -> Features:
    """Bring any accepted table into one of the three forms, leaving the caller's object alone."""
    if sparse.issparse(X):
        return X.tocsr()
    if not isinstance(X, pd.DataFrame) and hasattr(X, "to_pandas"):
        X = X.to_pandas()
    if isinstance(X, pd.DataFrame):
        names = X.columns.map(str) if has_mixed_names(X) else X.columns
        if not names.is_unique:
            repeated = names[names.duplicated()].unique()
            raise InputError(f"X has more than one column named {quoted(repeated)}. Rename them.")
        return _with_decimals_as_floats(X)
    array = np.asarray(X)
    if array.dtype.kind in "US" and not isinstance(X, np.ndarray):
        array = np.asarray(X, dtype=object)  # NumPy would turn the numbers among text into text
    if array.ndim != 2:
        raise InputError(
            f"X must be a table of rows and columns, but it is a {type(X).__name__} with "
            f"{array.ndim} dimensions. Reshape your data, or read a file with heldout.read_table."
        )
    return array


def as_frame(X: Features) -> pd.DataFrame:
    """A frame as it is, with its ``attrs``, or a frame on the cells of an array."""
    return X if isinstance(X, pd.DataFrame) else pd.DataFrame(X, copy=False)


def as_one_row(row: Any) -> Features:
    """A table from one row: a series, a dict, a list of values, or a table that has just one."""
    if isinstance(row, pd.Series | dict):
        row = pd.DataFrame([dict(row)])
    table = as_features([row] if not hasattr(row, "to_pandas") and np.ndim(row) == 1 else row)
    if table.shape[0] != 1:
        raise InputError(f"Give one row, not {table.shape[0]:,}.")
    return table


def dtype_kinds(X: Features) -> set[str]:
    """NumPy's letters for the kinds of value that a table or a column holds."""
    return {dtype.kind for dtype in (X.dtypes if isinstance(X, pd.DataFrame) else [X.dtype])}


def has_names(X: Features) -> bool:
    """Whether the columns have names, and not just the numbers that pandas gives by default."""
    return isinstance(X, pd.DataFrame) and not isinstance(X.columns, pd.RangeIndex)


def has_mixed_names(X: Features) -> bool:
    """Whether only some of the columns' names are text, which scikit-learn refuses."""
    if not isinstance(X, pd.DataFrame) or X.columns.dtype != object:
        return False
    return len({isinstance(name, str) for name in X.columns}) > 1


def is_shuffled_range(labels: pd.Index) -> bool:
    """Whether the labels are 0, 1, 2, ... in another order."""
    if labels.dtype.kind not in "iu" or labels.is_monotonic_increasing:
        return False
    return bool(labels.sort_values().equals(pd.RangeIndex(len(labels))))


def column_names(X: Features) -> list[str]:
    """The names of the columns as text, or x0, x1 and so on where they have none."""
    return [str(name) for name in X.columns.tolist()] if has_names(X) else numbered(X.shape[1])


def numbered(width: int) -> list[str]:
    return [f"x{j}" for j in range(width)]


def find_label(X: Features, name: Any) -> Any:
    """The label of the column that a role names, or None if the role names no column of ``X``."""
    if not isinstance(X, pd.DataFrame) or not isinstance(name, str | Integral):
        return None
    return next((label for label in X.columns.tolist() if str(label) == str(name)), None)


def index_of(X: Features) -> pd.Index:
    """The labels of the rows, or their numbers where they have none."""
    return X.index if isinstance(X, pd.DataFrame) else pd.RangeIndex(X.shape[0])


def only_counts_rows(index: pd.Index) -> bool:
    """Whether the labels of an index are row numbers or times, and not such as customers' ids.

    Those could point to a person if a report named them.
    """
    is_plain_number = index.dtype.kind in "iu" and index.name in (None, FILE_ROW)
    return is_plain_number or isinstance(index, pd.DatetimeIndex | pd.PeriodIndex)


def row_in_words(index: pd.Index, row: int, kept: np.ndarray | None = None) -> str:
    """Name a row in a message. ``kept`` has each row's position in the input, if some are gone."""
    if only_counts_rows(index):
        return str(index[row])
    return f"iloc[{row if kept is None else kept[row]}]"


def take_rows(X: Features, rows: np.ndarray) -> Features:
    """A copy of the rows at these positions."""
    return X.take(rows) if isinstance(X, pd.DataFrame) else X[rows]


def take_columns(X: Features, columns: Sequence[Any], optional: Collection[str] = ()) -> Features:
    """The columns of a frame by their labels, or those of a matrix by their positions.

    Labels match as text, and as a file's do: regardless of case and spaces, if that is unambiguous.
    An ``optional`` column that the frame lacks is empty.
    """
    if not isinstance(X, pd.DataFrame):
        return X[:, list(columns)]
    wanted = [str(label) for label in columns]
    names = respell([str(label) for label in X.columns.tolist()], like=dict.fromkeys(wanted))
    present = {*names, *optional}
    if absent := [name for name in wanted if name not in present]:
        raise InputError(f"The new rows lack {quoted(absent)}, which the model needs.")
    taken = X.set_axis(names, axis=1).reindex(columns=wanted)
    return taken.set_axis(pd.Index(list(columns), tupleize_cols=False), axis=1)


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
    return _as_floats(column) if column.dtype.kind == "O" and _holds_decimals(column) else column


def check_same_order(
    values: Any, name: str, index: pd.Index, kept: np.ndarray | slice = slice(None)
) -> None:
    """Refuse values whose index has these labels in another order. Rows are paired by position.

    Either order may be the right one, since 0, 1, 2, ... is also what a series with no index gets.
    """
    if not isinstance(values, pd.Series | pd.DataFrame) or values.index[kept].equals(index):
        return
    given = values.index
    if index.is_unique and given.nlevels == index.nlevels and index.isin(given).all():
        raise InputError(
            f"{name} has the same index as the other data but in another order, so its rows may "
            "be paired wrongly. Align it with .loc, or use .to_numpy() to pair by position."
        )


def _with_decimals_as_floats(frame: pd.DataFrame) -> pd.DataFrame:
    positions = [j for j, dtype in enumerate(frame.dtypes) if _may_hold_decimals(dtype)]
    decimals = [j for j in positions if _holds_decimals(frame.iloc[:, j])]
    if decimals:
        frame = frame.copy(deep=False)
    for j in decimals:
        frame.isetitem(j, _as_floats(frame.iloc[:, j]))
    return frame


def _may_hold_decimals(dtype: Any) -> bool:
    return dtype.kind == "O" and not isinstance(dtype, pd.StringDtype)


def _holds_decimals(cells: pd.Series) -> bool:
    """Whether these are a database's exact numbers, and not its keys, which floats would merge."""
    return (
        pd.api.types.infer_dtype(cells) == "decimal" and not _as_floats(cells).abs().max() >= 2**53
    )


def _as_floats(cells: pd.Series) -> pd.Series:
    return pd.Series(cells.to_numpy(float, na_value=np.nan), cells.index, name=cells.name)
