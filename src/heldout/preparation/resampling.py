"""Evening out the classes among the training rows."""

from dataclasses import replace

import numpy as np
from sklearn.metrics import pairwise_distances_argmin

from heldout.dataset.dataset import Dataset
from heldout.errors import InputError

RESAMPLERS = ("under", "over", "smote", "weights")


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
    fewest = np.bincount(target.values).min()
    if method == "smote" and fewest > 1:
        return _with_synthetic_rows(data, min(5, fewest - 1), seed)
    # Imported here, since it is slow to import and most runs do not resample.
    from imblearn.over_sampling import RandomOverSampler
    from imblearn.under_sampling import RandomUnderSampler

    sampler = RandomUnderSampler() if method == "under" else RandomOverSampler()
    positions = np.arange(len(data))[:, None]
    drawn, _ = sampler.set_params(random_state=seed).fit_resample(positions, target.values)
    return data.take_copies(drawn[:, 0])


def _with_synthetic_rows(data: Dataset, n_neighbours: int, seed: int) -> Dataset:
    """Apply SMOTE. A new row takes the roles of the nearest real row of its class."""
    from imblearn.over_sampling import SMOTE

    smote = SMOTE(k_neighbors=n_neighbours, random_state=seed)
    X, y = smote.fit_resample(data.X, data.target.values)
    origin = np.arange(len(y))
    is_new = origin >= len(data)
    for k in np.unique(y[is_new]):
        real, new = np.flatnonzero(~is_new & (y == k)), np.flatnonzero(is_new & (y == k))
        origin[new] = real[pairwise_distances_argmin(X[new], data.X[real])]
    return replace(data.take_copies(origin), X=X)
