"""Cells that lie far beyond the others of their column: finding them, and naming them."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd
from scipy import sparse

from heldout.data.column import Column, encode_column
from heldout.data.extent import Extent, codes_in_target, learn_extent
from heldout.data.features import Features, as_frame, column_names
from heldout.data.input_spec import InputSpec, learn_schema
from heldout.data.rare import row_in_words
from heldout.errors import InputError, count, quote, series
from heldout.tasks.target import Target, spelling

MOST_COLUMNS = 2_000
"""The columns of a wider table are not looked at one by one."""

FarCells = Mapping[str, pd.Series]
"""For each column that has any, its far cells, under the positions of their rows."""


def without_far_values(
    X: Features, real: Sequence[float]
) -> tuple[Features, dict[str, Extent], FarCells]:
    """Return training rows with gaps for their far cells, each column's extent, and those cells.

    It looks at no target, so it leaks nothing across a split. The caller's table is left alone.
    """
    if sparse.issparse(X) or X.shape[1] > MOST_COLUMNS:
        return X, {}, {}
    extents, far, gaps = {}, {}, {}
    for position, (name, cells) in enumerate(zip(column_names(X), _cells(X), strict=True)):
        if (column := _as_quantity(name, cells)) is None:
            continue
        values = encode_column(cells, column)
        extents[name] = learn_extent(values, real, dates=column.kind == "date")
        if (is_gap := extents[name].is_gap(values)).any():
            gaps[position], far[name] = is_gap, _where(cells, is_gap)
    return with_gaps(X, gaps), extents, far


def far_cells(spec: InputSpec, X: Features) -> FarCells:
    """Return the cells of new rows, which have been read, that are far from those of training."""
    if sparse.issparse(X):
        return {}
    far = {}
    for column, cells in zip(spec.listed, _cells(X), strict=False):
        if column.extent.limits is not None and not column.empty:
            is_far = column.extent.is_far(encode_column(cells, column))
            if is_far.any():
                far[column.name] = _where(cells, is_far)
    return far


def rows_of(far: FarCells) -> np.ndarray:
    """Return the positions of the rows that have a far cell."""
    return np.unique([row for cells in far.values() for row in cells.index]).astype(int)


def with_gaps(X: Features, gaps: Mapping[int, np.ndarray]) -> Features:
    """Return the table with these rows of the columns at these positions emptied."""
    if not gaps:
        return X
    frame = as_frame(X).copy(deep=False)
    for position, is_gap in gaps.items():
        frame.isetitem(position, frame.iloc[:, position].mask(is_gap))
    return frame if isinstance(X, pd.DataFrame) else frame.to_numpy()


def in_words(far: FarCells, index: pd.Index, beyond: str, kept: np.ndarray | None = None) -> str:
    """Name the columns, their values and the first rows, as lying ``beyond`` something."""
    phrases = []
    for name, cells in far.items():
        values = series(map(_shown, cells.unique()), limit=3)
        rows = series(row_in_words(index, row, kept) for row in cells.index[:5])
        if len(cells) > 5:
            rows = f"{count(len(cells), 'row')}, the first being {rows}"
        else:
            rows = f"row {rows}" if len(cells) == 1 else f"rows {rows}"
        phrases.append(f"{quote(name)} has {values} in {rows}")
    if len(phrases) > 4:
        phrases[3:] = [f"{len(phrases) - 3:,} more columns have such values"]
    return f"Far beyond {beyond}: {'; '.join(phrases)}."


def check_target(target: Target, index: pd.Index, real: Sequence[float]) -> None:
    """Refuse a quantity that holds a code such as -9999. Only the user knows if it is real."""
    codes = codes_in_target(target.values, real) if target.task.column_kind == "number" else []
    if codes:
        rows = index[np.flatnonzero(target.values == codes[0])]
        code, more = _shown(codes[0]), f" and {len(rows) - 1:,} more" * (len(rows) > 1)
        raise InputError(
            f"The target {quote(target.name)} holds {code} in row {rows[0]}{more}, far beyond its "
            f"other values. If that stands for a gap, pass --missing {code}, or empty those cells. "
            f"If it is real, pass --not-missing {code} (not_missing=)."
        )


def _cells(X: Features) -> list[pd.Series]:
    return [cells for _, cells in as_frame(X).items()]


def _as_quantity(name: str, cells: pd.Series) -> Column | None:
    """Return the column if it holds numbers, durations or dates."""
    if cells.dtype.kind in "iufm":
        return Column(name, "number")
    held = pd.api.types.infer_dtype(cells)
    if held.startswith(("date", "period", "integer", "floating", "mixed-integer-float", "decimal")):
        [column] = learn_schema(cells.to_frame()).columns
        return replace(column, name=name) if column.kind in ("number", "date") else None
    return None


def _where(cells: pd.Series, among: np.ndarray) -> pd.Series:
    return cells[among].set_axis(np.flatnonzero(among))


def _shown(value: object) -> str:
    if isinstance(value, float | np.floating) and abs(float(value)) >= 1e15:
        return f"{value:g}"
    return spelling(value).removesuffix(" 00:00:00")
