"""Evening out the classes among the training rows."""

from dataclasses import replace
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.metrics import pairwise_distances_argmin
from sklearn.neighbors import NearestNeighbors

from heldout.data.dataset import Dataset
from heldout.errors import InputError

RESAMPLERS = ("under", "over", "smote", "weights")
SMOTE_NEIGHBOURS = 5


def rebalance(data: Dataset, method: str, seed: int) -> Dataset:
    """Give all classes the same count, or the same weight. Each class must have a row."""
    target = data.target
    if data.task.column_kind != "category":
        raise InputError(f"resample={method!r} evens out classes, and {data.task.name} has none.")
    if method == "weights":
        share_of_class = target.shares(data.weights)[target.values]
        weights = data.weights / (share_of_class * target.n_classes)
        return replace(data, roles=replace(data.roles, weights=weights))
    if target.n_classes < 2:
        return data
    classes = [np.flatnonzero(target.values == k) for k in range(target.n_classes)]
    if method == "under":
        return data.take_copies(_under_sample(classes, seed))
    if method == "smote" and min(map(len, classes)) > 1:
        return _with_synthetic_rows(data, classes, seed)
    return data.take_copies(np.concatenate([np.arange(len(data)), *_extra_copies(classes, seed)]))


def _under_sample(classes: list[np.ndarray], seed: int) -> np.ndarray:
    """Draw from the rows of each class as many as the smallest has, without replacement."""
    rng, smallest = np.random.RandomState(seed), min(classes, key=len)
    kept = [
        rows if rows is smallest else rng.choice(rows, len(smallest), replace=False)
        for rows in classes
    ]
    return np.concatenate(kept)


def _extra_copies(classes: list[np.ndarray], seed: int) -> list[np.ndarray]:
    """Draw from the rows of each class as many as it has fewer than the largest."""
    rng, most = np.random.RandomState(seed), max(map(len, classes))
    return [rng.choice(rows, most - len(rows)) for rows in classes]


def _with_synthetic_rows(data: Dataset, classes: list[np.ndarray], seed: int) -> Dataset:
    """Fill each class up by SMOTE. A new row takes the roles of its class's nearest real row."""
    sizes = [len(rows) for rows in classes]
    n_neighbours = min(SMOTE_NEIGHBOURS, min(sizes) - 1)
    blocks, origins = [data.X], [np.arange(len(data))]
    for rows in classes:
        if lacking := max(sizes) - len(rows):
            real = data.X[rows]
            new = _between_neighbours(real, lacking, n_neighbours, seed)
            blocks.append(new)
            origins.append(rows[pairwise_distances_argmin(new, real)])
    X = sparse.vstack(blocks, format="csr") if sparse.issparse(data.X) else np.vstack(blocks)
    return replace(data.take_copies(np.concatenate(origins)), X=X)


def _between_neighbours(X: Any, count: int, n_neighbours: int, seed: int) -> Any:
    """Draw points, each on the line from a row to one of its nearest neighbours. X may be sparse.

    This is SMOTE (Chawla, Bowyer, Hall and Kegelmeyer, 2002).
    """
    rng = np.random.RandomState(seed)
    search = NearestNeighbors(n_neighbors=n_neighbours + 1).fit(X)
    neighbours = search.kneighbors(X, return_distance=False)[:, 1:]  # the nearest is the row itself
    row, rank = np.divmod(rng.randint(neighbours.size, size=count), n_neighbours)
    start, end = X[row], X[neighbours[row, rank]]
    share_of_the_way = sparse.diags_array(rng.uniform(size=count))
    return (start + share_of_the_way @ (end - start)).astype(X.dtype)
