"""Quick measures of how closely one column goes with the target, or with another column.

An *outcome* is the target as a centred matrix: its ranks, or a 0/1 column for each class.
"""

from typing import Any

import numpy as np
from scipy.stats import rankdata
from sklearn.feature_selection import r_regression

WINDOWS = (1, 3, 12)
"""Neighbours on each side: few to follow a sharp boundary, many to average out noise."""


def neighbours_r2(
    values: np.ndarray, categorical: bool, outcome: np.ndarray, fold: np.ndarray
) -> float:
    """Return the cross-validated R² of predicting the outcome from rows with similar values.

    A row's neighbours are those with an equal value. If they are few and the column is numeric, a
    window of the nearest rows on each side is added, and the best size of window counts.
    """
    order = np.argsort(values, kind="stable")
    values = np.nan_to_num(values[order], nan=np.inf, posinf=np.inf)
    outcome = outcome[order]
    fold = fold[order]
    windows = np.array([0] if categorical else WINDOWS)[:, None]
    errors = np.zeros(len(windows))
    for number in range(fold.max() + 1):
        held_out = fold == number
        train_values, test_values = values[~held_out], values[held_out]
        start = np.searchsorted(train_values, test_values, "left")
        end = np.searchsorted(train_values, test_values, "right")
        needs_more = (end - start < 2 * windows) & np.isfinite(test_values)
        widening = np.where(needs_more, windows, 0)
        start = np.maximum(start - widening, 0)
        end = np.minimum(end + widening, len(train_values))

        running = np.vstack([np.zeros(outcome.shape[1]), outcome[~held_out].cumsum(axis=0)])
        predictions = (running[end] - running[start]) / np.maximum(end - start, 1)[..., None]
        errors += ((predictions - outcome[held_out]) ** 2).sum(axis=(1, 2))
    total = (outcome**2).sum()
    return float(1 - errors.min() / total) if total else 0.0


def line_r2(x: np.ndarray, y: np.ndarray) -> float:
    """Return the leave-one-out R² of a straight line. A missing ``x`` predicts the mean.

    A row's leave-one-out residual is its ordinary residual over one minus its leverage.
    """
    known = ~np.isnan(x)
    if known.sum() < 3 or not np.ptp(x[known]) or not np.ptp(y):
        return 0.0
    x = x[known] - x[known].mean()
    x = x / np.abs(x).max()
    centred_y = y[known] - y[known].mean()
    fitted = x * (x @ centred_y) / (x @ x)
    leverage = 1 / len(x) + x**2 / (x @ x)
    residuals = y - y.mean()
    residuals[known] = (centred_y - fitted) / np.maximum(1 - leverage, 1e-9)
    return float(1 - (residuals**2).mean() / y.var())


def max_correlations(X: Any, outcome: np.ndarray) -> np.ndarray:
    """Return each column's largest absolute correlation with a column of the outcome."""
    if not X.shape[1]:
        return np.empty(0)
    X = X.astype(float)
    cells = X if isinstance(X, np.ndarray) else X.data
    cells[~np.isfinite(cells)] = 0
    with np.errstate(all="ignore"):
        return np.abs([r_regression(X, y) for y in outcome.T]).max(axis=0)


def share_between_groups(values: np.ndarray, groups: np.ndarray) -> float:
    """Return the share of the variance that lies between groups, beyond what chance puts there."""
    known = ~np.isnan(values)
    values = values[known]
    _, groups = np.unique(groups[known], return_inverse=True)
    sizes = np.bincount(groups)
    degrees = len(values) - len(sizes)
    if degrees < 10 or not np.ptp(values):
        return 0.0
    group_means = np.bincount(groups, values) / sizes
    variance_within = ((values - group_means[groups]) ** 2).sum() / degrees
    return float(1 - variance_within / values.var(ddof=1))


def quantile_bins(values: np.ndarray, n_bins: int) -> np.ndarray:
    """Return each value's bin, of about equally full ones. Equal values share a bin."""
    return (rankdata(values, "min") - 1) * n_bins // len(values)
