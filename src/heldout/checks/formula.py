"""Sets of columns from which a numeric target can be worked out, though from none of them alone."""

from itertools import permutations

import numpy as np

from heldout.checks.column_sample import ColumnSample

NEARLY_ALL = 0.999
"""A share of the target's variance."""
MOST_COLUMNS = 4
ROWS_PER_COLUMN = 5
MOST_BOUNDS = 10


def in_formula(columns: list[ColumnSample], y: np.ndarray) -> list[ColumnSample]:
    """Return a few columns of which the target is a weighted sum, or a product or a ratio."""
    if terms := _in_weighted_sum(columns, [column.values for column in columns], y):
        return terms
    # Products and ratios are sums of logarithms. A row with a zero counts as incomplete.
    with np.errstate(divide="ignore", invalid="ignore"):
        return _in_weighted_sum(columns, [np.log(column.values) for column in columns], np.log(y))


def bounds(columns: list[ColumnSample], y: np.ndarray) -> list[ColumnSample]:
    """Return a lower and an upper bound that hold the target closely between them, if any do."""
    near = [column for column in columns if is_on_scale_of(y, column)]
    near.sort(key=lambda column: _mean_square(column.values - y))
    for low, high in permutations(near[:MOST_BOUNDS], 2):
        known = ~np.isnan(low.values + high.values)
        if known.mean() < 0.5:
            continue
        holds = ((low.values <= y) & (y <= high.values))[known].mean() >= 0.99
        if holds and _mean_square((low.values + high.values) / 2 - y) < 0.2 * y.var():
            return [low, high]
    return []


def is_on_scale_of(y: np.ndarray, column: ColumnSample) -> bool:
    """Say whether the column, just as it is, lies nearer to the target than the mean does."""
    return column.kind == "number" and bool(_mean_square(column.values - y) < y.var())


def _mean_square(values: np.ndarray) -> float:
    known = values[~np.isnan(values)]
    return float(np.mean(known**2)) if len(known) else np.inf


def _in_weighted_sum(
    columns: list[ColumnSample], values: list[np.ndarray], y: np.ndarray
) -> list[ColumnSample]:
    """Start from all columns, and leave out the least useful while the fit stays nearly exact.

    Going the other way would miss a difference of two columns that each say little.
    """
    usable = [j for j, each in enumerate(values) if np.isfinite(each + y).mean() >= 0.8]
    if len(usable) < 2:
        return []
    table = np.column_stack([*(values[j] for j in usable), y])
    table = table[np.isfinite(table).all(axis=1)]
    if len(table) < ROWS_PER_COLUMN * len(usable) or not np.ptp(table[:, -1]):
        return []
    table = table - table.mean(axis=0)
    table /= np.maximum(np.abs(table).max(axis=0), np.finfo(float).tiny)
    table /= np.maximum(np.linalg.norm(table, axis=0), 1)
    correlations = table.T @ table

    kept = list(range(len(usable)))
    exact: list[int] = []
    while kept:
        # The slight ridge lets columns be constant, or copies of each other.
        inverse = np.linalg.inv(correlations[np.ix_(kept, kept)] + 1e-10 * np.eye(len(kept)))
        coefficients = inverse @ correlations[kept, -1]
        if coefficients @ correlations[kept, -1] < NEARLY_ALL:
            break
        exact = kept.copy()
        # Leaving a column out adds this much to the unexplained share.
        del kept[int(np.argmin(coefficients**2 / np.diag(inverse)))]
    return [columns[usable[j]] for j in exact] if 2 <= len(exact) <= MOST_COLUMNS else []
