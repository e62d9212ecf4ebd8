"""Forward selection: add, one at a time, the feature that most lowers the squared error."""

from collections.abc import Iterator
from itertools import islice

import numpy as np
from scipy import sparse

from heldout.dataset.features import Features
from heldout.tasks.metrics.measure import effective_size

NOTHING_NEW = 1e-9
"""The share of a feature's variance that must be left once those before it are accounted for."""


def forward_order(
    X: Features, outcomes: np.ndarray, weights: np.ndarray, n_kept: int | None
) -> np.ndarray:
    """Return features in the order in which they are added.

    With no number given, it stops where the next would raise Schwarz's (1978) criterion.
    """
    steps = _steps(X, outcomes, weights)
    if n_kept is not None:
        order = [feature for feature, _ in islice(steps, n_kept)]
        redundant = np.setdiff1d(np.arange(X.shape[1]), order)
        return np.concatenate([order, redundant[: n_kept - len(order)]]).astype(int)
    n_rows, order = effective_size(weights), []
    for feature, share_left in steps:
        # Of many features one gains by chance, which Chen and Chen's (2008) term allows for.
        price = (np.log(n_rows) + np.log(X.shape[1])) / n_rows
        if order and share_left > np.exp(-price):
            break
        order.append(feature)
    return np.array(order or [0])


def _steps(X: Features, outcomes: np.ndarray, weights: np.ndarray) -> Iterator[tuple[int, float]]:
    """Yield each feature, and the share of the squared error until then that it leaves.

    The features so far, and a constant, are kept as orthonormal directions. A further one lowers
    the error by its squared product with the residuals, over its squared length outside those.
    """
    roots = np.sqrt(weights)
    X = sparse.diags(roots) @ X
    squares = X.power(2) if sparse.issparse(X) else X**2
    directions = (roots / np.linalg.norm(roots))[None]
    residuals = roots[:, None] * outcomes
    residuals -= directions.T @ (directions @ residuals)
    outside = np.asarray(squares.sum(axis=0)).ravel() - (X.T @ directions[0]) ** 2
    least, least_error = NOTHING_NEW * np.maximum(outside, 1e-300), 1e-20 * (residuals**2).sum()
    while (error := (residuals**2).sum()) > least_error and (is_new := outside > least).any():
        gains = np.where(is_new, ((X.T @ residuals) ** 2).sum(axis=1), -1)
        gains /= np.where(is_new, outside, 1)
        best = int(gains.argmax())
        yield best, float(1 - gains[best] / error)
        direction = X[:, [best]].toarray().ravel() if sparse.issparse(X) else X[:, best].copy()
        direction -= directions @ direction @ directions
        direction /= np.linalg.norm(direction)
        directions = np.vstack([directions, direction])
        residuals -= np.outer(direction, direction @ residuals)
        outside -= (X.T @ direction) ** 2
        outside[best] = 0
