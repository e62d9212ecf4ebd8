"""Cells that lie so far beyond the others of their column that they are gaps.

A value such as 999999 or -9999 would decide a fit, and later get a wild prediction with a narrow
range. But many real columns have a long tail, so the longer the tail, the farther a value must be.
"""

import math
import re
from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd
from scipy import sparse

from heldout.data.cells import named_columns
from heldout.data.column import Column, Extent, encode_column, learn_column
from heldout.data.features import Features, as_frame, row_in_words
from heldout.data.input_spec import InputSpec
from heldout.errors import InputError, count, quote, series
from heldout.tasks.target import Target, spelling

REACH = 6
"""A far value is at least so many times as far from the median as the last usual one is."""
REACH_OF_ONE_VALUE = 60
"""Divided by the number of distinct values, it is the reach of a column that has under ten."""
REACH_OF_DATES = 30 * 365.25
"""In days. Dates go on, so a model is used well after its last one."""
ENOUGH_TO_JUDGE = 20
"""With fewer distinct values beside it, a value of training is a gap only if it is a usual code."""
MOST_CODES, MOST_STRAYS = 3, 0.01
"""More distinct values, which also fill more than this share of the rows, are real ones."""
SAMPLE_ROWS = 5_000
USUAL_CODE = re.compile(r"9{2,}[678]?|7{3,}|8{3,}")
"""The digits of 99, 999.9, 9998 and 8888."""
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
    frame, extents, far = as_frame(X).copy(deep=False), {}, {}
    for position, (name, cells) in enumerate(named_columns(frame).items()):
        if (column := _as_quantity(name, cells)) is None:
            continue
        values = encode_column(cells, column)
        extents[name] = learn_extent(values, real, dates=column.kind == "date")
        if (is_gap := extents[name].is_gap(values)).any():
            frame.isetitem(position, cells.mask(is_gap))
            far[name] = _where(cells, is_gap)
    if far:
        X = frame if isinstance(X, pd.DataFrame) else frame.to_numpy()
    return X, extents, far


def far_cells(spec: InputSpec, X: Features) -> FarCells:
    """Return the cells of new rows, which have been read, that are far from those of training."""
    if sparse.issparse(X):
        return {}
    far = {}
    for column, (_, cells) in zip(spec.listed, as_frame(X).items(), strict=False):
        if column.extent.limits is not None and not column.empty:
            is_far = column.extent.is_far(encode_column(cells, column))
            if is_far.any():
                far[column.name] = _where(cells, is_far)
    return far


def rows_of(far: FarCells) -> np.ndarray:
    """Return the positions of the rows that have a far cell."""
    return np.unique([row for cells in far.values() for row in cells.index]).astype(int)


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
    if target.task.column_kind != "number":
        return
    distinct = _distinct_values(target.values)
    if codes := _usual_codes(distinct[~np.isin(distinct, real)], nearest=REACH / 2):
        rows = index[np.flatnonzero(target.values == codes[0])]
        code, more = _shown(codes[0]), f" and {len(rows) - 1:,} more" * (len(rows) > 1)
        raise InputError(
            f"The target {quote(target.name)} holds {code} in row {rows[0]}{more}, far beyond its "
            f"other values. If that stands for a gap, pass --missing {code}, or empty those cells. "
            f"If it is real, pass --not-missing {code} (not_missing=)."
        )


def _shown(value: object) -> str:
    if isinstance(value, float | np.floating) and abs(float(value)) >= 1e15:
        return f"{value:g}"
    return spelling(value).removesuffix(" 00:00:00")


def _where(cells: pd.Series, among: np.ndarray) -> pd.Series:
    return cells[among].set_axis(np.flatnonzero(among))


def _as_quantity(name: str, cells: pd.Series) -> Column | None:
    """Return the column if it holds numbers, durations or dates."""
    if cells.dtype.kind in "iufm":
        return Column(name, "number")
    held = pd.api.types.infer_dtype(cells)
    if held.startswith(("date", "period", "integer", "floating", "mixed-integer-float", "decimal")):
        column = learn_column(name, cells)
        return column if column.kind in ("number", "date") else None
    return None


def learn_extent(values: np.ndarray, real: Sequence[float] = (), *, dates: bool = False) -> Extent:
    """Find the limits and the codes of a column. ``real`` has values that the user vouches for."""
    values = values[np.isfinite(values)]
    distinct = _distinct_values(values)
    if not len(distinct):
        return Extent()
    least = REACH_OF_DATES if dates else 0.0
    usual = distinct[~np.isin(distinct, real)]
    codes = [] if dates else _usual_codes(usual, nearest=1)
    usual = usual[~np.isin(usual, codes)]
    strays = [*_strays(usual, values, least), *-_strays(-usual[::-1], -values, least)]
    if len(strays) <= MOST_CODES:
        codes += [stray for stray in strays if np.count_nonzero(values == stray) > 1]
    kept = distinct[~np.isin(distinct, [*codes, *strays])]
    limits = None
    if len(kept) > 1 or dates:
        lowest, highest = -_limit(-kept[::-1], least), _limit(kept, least)
        limits = (lowest, highest) if np.isfinite(highest - lowest) else None
    largest = float(np.abs(kept).max())
    return Extent(_round_up(largest, largest), limits, tuple(sorted(map(float, codes))))


def _distinct_values(values: np.ndarray) -> np.ndarray:
    """Return those of a sample, in order, with all that lie beyond the sample's usual ones."""
    if len(values) <= SAMPLE_ROWS:
        return np.unique(values)
    sample = np.unique(values[np.random.default_rng(0).integers(len(values), size=SAMPLE_ROWS)])
    inner = sample[MOST_CODES:-MOST_CODES]
    if len(inner) < ENOUGH_TO_JUDGE:
        return np.unique(values)
    return np.union1d(inner, values[(values < inner[0]) | (values > inner[-1])])


def _usual_codes(distinct: np.ndarray, nearest: float) -> list[float]:
    """Return the values such as 999 that lie apart from the others, by so many of their widths.

    Beside few others they must lie farther apart, and -99 need only be the one negative value.
    """
    ends = {*distinct[:MOST_CODES], *distinct[-MOST_CODES:]}
    codes = [float(value) for value in ends if abs(value) >= 99 and _is_written_as_code(value)]
    if not codes:
        return []
    others = distinct[~np.isin(distinct, codes)]
    if len(others) < 2 or np.mean(np.floor(others) % 10 == 9) > 0.5:  # prices end in 9 too
        return []
    apart = (others[-1] - others[0]) * (nearest if len(others) >= 10 else max(nearest, 5))
    lowest = 0 if others[0] >= 0 else others[0] - apart
    return [code for code in codes if code < lowest or code > others[-1] + apart]


def _is_written_as_code(value: float) -> bool:
    return USUAL_CODE.fullmatch(f"{abs(value):.15g}".replace(".", "")) is not None


def _strays(distinct: np.ndarray, values: np.ndarray, least: float) -> np.ndarray:
    """Return the highest values, if they are few and lie beyond the limit of all below them."""
    most = max(MOST_CODES, int(MOST_STRAYS * len(values)))
    first = max(ENOUGH_TO_JUDGE, len(distinct) - most, len(distinct) * 3 // 4)
    if first >= len(distinct):
        return distinct[:0]
    with np.errstate(over="ignore"):
        above_middle = distinct[first - 1 :] - distinct[first // 2]
        jumps = np.flatnonzero(above_middle[1:] > REACH / 2 * above_middle[:-1]) + first
    for cut in jumps.tolist():
        share = np.mean(values >= distinct[cut])
        is_few = share <= MOST_STRAYS or (len(distinct) - cut <= MOST_CODES and share < 0.5)
        if is_few and distinct[cut] > _limit(distinct[:cut], least):
            return distinct[cut:]
    return distinct[:0]


def _limit(distinct: np.ndarray, least: float) -> float:
    """Return the highest value that is not far from these, and at least ``least`` above them."""
    half, three_quarters = ((len(distinct) - 1) * share for share in (0.5, 0.75))
    median, quartile = np.interp(
        [half, three_quarters], np.arange(len(distinct)), distinct
    ).tolist()
    highest = float(distinct[-1])
    # Few rows can happen to crowd at one end, so the other end has a say.
    above = max(highest - median, (median - float(distinct[0])) / 2)
    tail = above / (quartile - median) if quartile > median else 1.0
    reach = max(above * max(REACH, REACH_OF_ONE_VALUE / len(distinct), tail), above + least)
    return _round_up(median + reach, reach)


def _round_up(value: float, size: float) -> float:
    """Round up to the place of the second digit of ``size``."""
    if not (1e-300 < size < 1e300 and abs(value) < 1e300):
        return value if size < 1 else math.inf
    place = math.floor(math.log10(size)) - 1
    return round(math.ceil(value / 10.0**place) * 10.0**place, -place)
