"""Sorting or coding each column once, for all the trees that will be grown on its rows."""

from collections.abc import Iterator

import numpy as np

from heldout.tree.kernels.layout import MISSING, Columns

FEW_VALUES = 24


def index_columns(X: np.ndarray, categorical: np.ndarray) -> Columns:
    """``X`` is a schema's encoding, so it holds no infinity and its categories are codes."""
    X = np.require(X, float, ["C", "W"])
    n_rows, n_columns = X.shape
    keys, n_sorted = np.empty((n_columns + 1, n_rows), np.int64), 0
    place = np.zeros(n_columns, np.int64)
    coded: dict[int, tuple[np.ndarray, np.ndarray]] = {}
    flags = []
    for j, cells in enumerate(_by_column(X)):
        few = _few_values(cells, categorical[j])
        if few is None:
            place[j], n_sorted = n_sorted, n_sorted + 1
            _sort(cells, categorical[j], keys[place[j]])
            continue
        coded[j] = few, sum((cells > value for value in few), np.zeros(n_rows, np.uint8))
        if not categorical[j] and coded[j][1].max() < len(few) == 2:
            flags.append(j)
    keys[n_sorted] = np.arange(n_rows)

    counted = list(dict.fromkeys([*flags, *coded]))
    place[counted] = np.arange(len(counted))
    slots = np.array([len(coded[j][0]) + 1 for j in counted], np.int64)
    values = np.zeros((len(counted), slots.max(initial=1)))
    for j, (few, _) in coded.items():
        values[place[j], : len(few)] = few
    codes = np.array([coded[j][1] for j in counted], np.uint8).reshape(-1, n_rows).T.copy()
    words = np.zeros((n_rows, -(-len(flags) // 64)), np.int64)
    for bit, j in enumerate(flags):
        words[:, bit // 64] |= coded[j][1].astype(np.int64) << bit % 64
    is_counted, flag_columns = np.isin(np.arange(n_columns), counted), np.array(flags, np.int64)
    sorted_keys = keys[: n_sorted + 1]
    return Columns(
        X, categorical, is_counted, place, sorted_keys, codes, values, slots, flag_columns, words
    )


def _by_column(X: np.ndarray) -> Iterator[np.ndarray]:
    """Contiguous columns with missing cells sorting last. Eight at a time share each cache line."""
    block = np.empty((min(8, X.shape[1]), len(X)))
    for first in range(0, X.shape[1], 8):
        columns = X[:, first : first + 8]
        for start in range(0, len(X), 2048):
            part = slice(start, start + 2048)
            block[: columns.shape[1], part] = columns[part].T
        yield from np.fmin(block, np.inf, out=block)[: columns.shape[1]]


def _few_values(cells: np.ndarray, categorical: bool) -> np.ndarray | None:
    if categorical:
        levels = int(cells.max(initial=0, where=cells < np.inf)) + 1
        return np.arange(levels, dtype=float) if levels <= FEW_VALUES else None
    for part in (cells[:200], cells):
        ordered = np.sort(part)
        distinct = ordered[np.append(True, ordered[1:] != ordered[:-1]) & (ordered < np.inf)]
        if len(distinct) > FEW_VALUES:
            return None
    return distinct


def _sort(cells: np.ndarray, categorical: bool, keys: np.ndarray) -> None:
    order = np.argsort(cells)
    ordered = cells[order]
    known = int(np.searchsorted(ordered, np.inf))
    if categorical:
        keys[:known] = ordered[:known]
    else:
        keys[0] = 0
        np.cumsum(ordered[1:] != ordered[:-1], out=keys[1:])
    tied = categorical or keys[-1] < len(cells) - 1
    keys[known:] = MISSING
    keys <<= 32
    keys |= order
    if tied:
        keys.sort()  # equal values in row order, so that sums are taken in one order everywhere
