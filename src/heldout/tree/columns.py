"""Sorting or coding each column once, for all the trees that will be grown on its rows."""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from heldout.tree.kernels.layout import MISSING, Columns

FEW_VALUES = 24
"""A column with no more values than this is counted, and any other is sorted."""


class _Coded(NamedTuple):
    """A column with few values."""

    values: np.ndarray
    codes: np.ndarray
    """Each row's position in ``values``; one past the last for a missing cell."""

    @property
    def is_flag(self) -> bool:
        """Whether it has two values and no missing cell."""
        return len(self.values) == 2 and self.codes.max() < 2


def index_columns(X: np.ndarray, categorical: np.ndarray) -> Columns:
    """Sort or code each column, as the kernels need it.

    ``X`` is a schema's encoding, so it holds no infinity and its categories are codes.
    """
    X = np.require(X, float, ["C", "W"])
    n_rows, n_columns = X.shape
    keys = np.empty((n_columns + 1, n_rows), np.int64)
    position = np.zeros(n_columns, np.int64)
    n_sorted = 0
    coded: dict[int, _Coded] = {}
    for j, cells in enumerate(_by_column(X)):
        values = _few_values(cells, categorical[j])
        if values is None:
            position[j] = n_sorted
            _write_keys(cells, categorical[j], keys[n_sorted])
            n_sorted += 1
        else:
            codes = np.zeros(n_rows, np.uint8)
            for value in values:
                codes += cells > value
            coded[j] = _Coded(values, codes)
    keys[n_sorted] = np.arange(n_rows)

    flags = [j for j, column in coded.items() if not categorical[j] and column.is_flag]
    counted = list(dict.fromkeys([*flags, *coded]))
    position[counted] = np.arange(len(counted))
    n_codes = np.array([len(coded[j].values) + 1 for j in counted], np.int64)
    all_values = np.zeros((len(counted), n_codes.max(initial=1)))
    for j, column in coded.items():
        all_values[position[j], : len(column.values)] = column.values
    all_codes = np.array([coded[j].codes for j in counted], np.uint8).reshape(-1, n_rows)
    return Columns(
        X=X,
        categorical=categorical,
        counted=np.isin(np.arange(n_columns), counted),
        position=position,
        keys=keys[: n_sorted + 1],
        codes=all_codes.T.copy(),
        values=all_values,
        n_codes=n_codes,
        flag_columns=np.array(flags, np.int64),
        flags=_pack_bits([coded[j].codes for j in flags], n_rows),
    )


def _pack_bits(flags: list[np.ndarray], n_rows: int) -> np.ndarray:
    """Pack columns of 0 and 1 into words of 64 bits: rows by words."""
    words = np.zeros((n_rows, math.ceil(len(flags) / 64)), np.int64)
    for number, codes in enumerate(flags):
        word, bit = divmod(number, 64)
        words[:, word] |= codes.astype(np.int64) << bit
    return words


def _by_column(X: np.ndarray) -> Iterator[np.ndarray]:
    """Yield each column as a contiguous array, with infinity for a missing cell.

    Eight columns are copied at a time, since they share a cache line.
    """
    block = np.empty((min(8, X.shape[1]), len(X)))
    for first in range(0, X.shape[1], 8):
        columns = X[:, first : first + 8]
        for start in range(0, len(X), 2048):
            part = slice(start, start + 2048)
            block[: columns.shape[1], part] = columns[part].T
        yield from np.fmin(block, np.inf, out=block)[: columns.shape[1]]


def _few_values(cells: np.ndarray, categorical: bool) -> np.ndarray | None:
    """Return the column's values in ascending order, or None if it has many."""
    if categorical:
        n_levels = int(cells.max(initial=0, where=cells < np.inf)) + 1
        return np.arange(n_levels, dtype=float) if n_levels <= FEW_VALUES else None
    for part in (cells[:200], cells):  # the first rows rule most columns out
        ordered = np.sort(part)
        is_new = np.append(True, ordered[1:] != ordered[:-1])
        distinct = ordered[is_new & (ordered < np.inf)]
        if len(distinct) > FEW_VALUES:
            return None
    return distinct


def _write_keys(cells: np.ndarray, categorical: bool, keys: np.ndarray) -> None:
    """Fill ``keys`` with ``rank << 32 | row``, in ascending order."""
    order = np.argsort(cells)
    ordered = cells[order]
    n_known = int(np.searchsorted(ordered, np.inf))
    if categorical:
        keys[:n_known] = ordered[:n_known]
    else:
        keys[0] = 0
        np.cumsum(ordered[1:] != ordered[:-1], out=keys[1:])
    has_ties = categorical or keys[-1] < len(cells) - 1
    keys[n_known:] = MISSING
    keys <<= 32
    keys |= order
    if has_ties:
        keys.sort()  # equal values in row order, so that sums are taken in one order everywhere
