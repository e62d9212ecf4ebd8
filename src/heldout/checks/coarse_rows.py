"""Whether equal rows are copies, or different cases that coarse columns cannot tell apart."""

import numpy as np
import pandas as pd

from heldout.checks.column_sample import ColumnSample
from heldout.dataset.cells import cell_hashes, combined
from heldout.seeds import at_most

ROWS_TO_JUDGE = 100
FEWEST_SETS = 20
ROWS_TO_COMPARE_WITH = 20_000


def are_equal_by_chance(columns: list[ColumnSample], codes: np.ndarray, y: np.ndarray) -> bool:
    """Say whether the columns explain the equal rows, which are those with the same code."""
    if _as_if_independent(columns, codes) or _mostly_shared_by_different_cases(codes, y):
        return True
    is_sparse = not all(len(column.cells) for column in columns)
    return not is_sparse and _repeat_only_in_crowds(columns, codes)


def are_all_repeated(copies: np.ndarray) -> bool:
    """Say whether each of many distinct rows is there a multiple of the same number of times."""
    sizes = np.bincount(copies)
    return bool(len(sizes) >= FEWEST_SETS and np.gcd.reduce(sizes) > 1)


def repeat_a_fine_target(copies: np.ndarray, equal_rows: np.ndarray, y: np.ndarray) -> bool:
    """Say whether many rows repeat a target that otherwise differs, even for equal features."""
    n_distinct = copies.max() + 1
    is_fine = len(np.unique(y)) > 0.9 * n_distinct and n_distinct >= 2 * (equal_rows.max() + 1)
    return bool(is_fine and FEWEST_SETS <= n_distinct < 0.8 * len(copies))


def repeat_fine_values(columns: list[ColumnSample], copies: np.ndarray) -> bool:
    """Say whether most repeated rows have two measurements that no other row has.

    So many copies of a few rows would otherwise make their own columns look coarse.
    """
    _, first, sizes = np.unique(copies, return_index=True, return_counts=True)
    n_own = np.zeros(len(first))
    for column in columns:
        if column.kind == "number" and len(column.cells) and len(column.counts) > len(first) / 2:
            codes = column.codes[first]
            is_a_default = column.cells.iloc[first].fillna(0).eq(0).to_numpy()
            n_own += (np.bincount(codes + 1)[codes + 1] == 1) & ~is_a_default
    return bool(len(first) >= FEWEST_SETS and (sizes - 1) @ (n_own >= 2) > (sizes - 1).sum() / 2)


def _as_if_independent(columns: list[ColumnSample], codes: np.ndarray) -> bool:
    """Whether about as many rows would be equal if each column were drawn by itself."""
    rng, n_rows = np.random.default_rng(0), len(codes)
    drawn = (cell_hashes(rng.choice(column.values, n_rows)) for column in columns)
    by_chance = pd.Series(combined(drawn, n_rows)).duplicated().sum()
    observed = n_rows - (codes.max() + 1)
    return bool(observed <= 1.5 * by_chance + 2 * np.sqrt(by_chance))


def _mostly_shared_by_different_cases(codes: np.ndarray, y: np.ndarray) -> bool:
    """Whether half the rows are in sets of equal rows whose targets differ."""
    _, first = np.unique(codes, return_index=True)
    return bool(np.isin(codes, codes[y != y[first[codes]]]).mean() >= 0.5)


def _repeat_only_in_crowds(columns: list[ColumnSample], codes: np.ndarray) -> bool:
    """Whether the rows that repeat are those with many near misses.

    Related columns make far more rows equal than independent ones would. But chance repeats a row
    only where similar rows crowd, while copying repeats lonely rows just as often.
    """
    _, first, sizes = np.unique(codes, return_index=True, return_counts=True)
    repeated = _crowding(columns, codes, at_most(ROWS_TO_JUDGE, first[sizes > 1]))
    if np.median(repeated) < 0.1 * np.mean(sizes > 1):
        return False
    if sizes.mean() >= 2:  # too few rows are single to show what a lonely one is like
        return True
    single = _crowding(columns, codes, at_most(ROWS_TO_JUDGE, first[sizes == 1]))
    is_lonely = repeated <= np.quantile(single, 0.25)
    return bool(is_lonely.sum() < 4 or is_lonely.mean() < 0.1)


def _crowding(columns: list[ColumnSample], codes: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """Return for each row how many others would equal it, if their differing cells were redrawn."""
    others = at_most(ROWS_TO_COMPARE_WITH, np.arange(len(codes)))
    chance = (codes[rows, None] != codes[others]).astype(np.float32)
    for column in columns:
        own = column.codes[rows]
        share = np.bincount(column.codes + 1)[own + 1] / len(codes)
        differs = own[:, None] != column.codes[others]
        np.multiply(chance, share[:, None].astype(np.float32), out=chance, where=differs)
    return chance.sum(axis=1) * len(codes) / len(others)
