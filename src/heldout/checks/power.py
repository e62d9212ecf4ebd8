"""How much of the target one column predicts, on rows that the prediction was not made from."""

from typing import Any

import numpy as np
from sklearn.feature_selection import r_regression

WINDOWS = (1, 3, 12)
"""Neighbours on each side: few to follow a sharp boundary, many to average out noise."""


def power(
    values: np.ndarray,
    category: bool,
    outcome: np.ndarray,
    fold: np.ndarray,
    numbers: np.ndarray | None,
) -> float:
    """Cross-validated R² of ``outcome``, predicted from the rows with equal or near values.

    ``numbers`` is a numeric target itself, for which a straight line is tried too.
    """
    order = np.argsort(values, kind="stable")
    ordered, outcome, fold = (
        np.nan_to_num(values[order], nan=np.inf, posinf=np.inf),
        outcome[order],
        fold[order],
    )
    windows = np.array([0] if category else WINDOWS)[:, None]
    errors = np.zeros(len(windows))
    for k in range(fold.max() + 1):
        held = fold == k
        known, asked = ordered[~held], ordered[held]
        sums = np.vstack([np.zeros(outcome.shape[1]), outcome[~held].cumsum(axis=0)])
        first, last = np.searchsorted(known, asked), np.searchsorted(known, asked, "right")
        reach = windows * ((last - first < 2 * windows) & np.isfinite(asked))
        first, last = np.maximum(first - reach, 0), np.minimum(last + reach, len(known))
        said = (sums[last] - sums[first]) / np.maximum(last - first, 1)[..., None]
        errors += ((said - outcome[held]) ** 2).sum(axis=(1, 2))
    total = (outcome**2).sum()
    found = 1 - errors.min() / total if total else 0.0
    return float(found if numbers is None or category else max(found, _line(values, numbers)))


def correlations(X: Any, outcome: np.ndarray) -> np.ndarray:
    """Each column's largest with a column of the outcome, without its sign."""
    X = X.astype(float)
    stored = X if isinstance(X, np.ndarray) else X.data
    stored[~np.isfinite(stored)] = 0
    with np.errstate(all="ignore"):
        return (
            np.abs([r_regression(X, y) for y in outcome.T]).max(axis=0)
            if X.shape[1]
            else np.empty(0)
        )


def explained(values: np.ndarray, cell: np.ndarray) -> float:
    """The share of the variance that lies between cells, less what chance would put there."""
    known = ~np.isnan(values)
    values, cell = values[known], np.unique(cell[known], return_inverse=True)[1]
    sizes = np.bincount(cell)
    if len(values) < len(sizes) + 10 or not np.ptp(values):
        return 0.0
    within = values - (np.bincount(cell, values) / sizes)[cell]
    return float(1 - (within**2).sum() / (len(values) - len(sizes)) / values.var(ddof=1))


def _line(x: np.ndarray, y: np.ndarray) -> float:
    """Leave-one-out R² of a straight line, by the leverages."""
    known = ~np.isnan(x)
    if known.sum() < 3 or not np.ptp(x[known]) or not np.ptp(y):
        return 0.0
    x, left = x[known] - x[known].mean(), y - y.mean()
    x, own = x / np.abs(x).max(), y[known] - y[known].mean()
    leverage = 1 / len(x) + x**2 / (x @ x)
    left[known] = (own - x * (x @ own) / (x @ x)) / np.maximum(1 - leverage, 1e-9)
    return float(1 - (left**2).mean() / y.var())
