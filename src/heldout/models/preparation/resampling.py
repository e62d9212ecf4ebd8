"""Evening out the classes among the training rows."""

from dataclasses import replace

import numpy as np
from sklearn.metrics import pairwise_distances_argmin

from heldout.dataset.dataset import Dataset
from heldout.errors import InputError

RESAMPLERS = ("under", "over", "smote", "weights")


def rebalance(data: Dataset, method: str, seed: int) -> Dataset:
    from imblearn.over_sampling import SMOTE, RandomOverSampler
    from imblearn.under_sampling import RandomUnderSampler

    target, roles = data.target, data.roles
    if target.classes is None:
        raise InputError(f"resample={method!r} evens out classes, and regression has none.")
    counts = np.bincount(target.values)
    counts = counts[counts > 0]
    if method == "weights":
        weights = data.weights / (target.shares(data.weights)[target.values] * len(counts))
        return replace(data, roles=replace(roles, weights=weights))
    if len(counts) < 2:
        return data

    X = None
    if method == "smote" and counts.min() > 1:
        smote = SMOTE(k_neighbors=min(5, counts.min() - 1), random_state=seed)
        X, y = smote.fit_resample(data.X, target.values)
        origin = np.arange(len(y))
        for k in np.unique(y[len(data) :]):
            real, made = (
                np.flatnonzero(target.values == k),
                len(data) + np.flatnonzero(y[len(data) :] == k),
            )
            origin[made] = real[pairwise_distances_argmin(X[made], data.X[real])]
    else:
        sampler = (RandomUnderSampler if method == "under" else RandomOverSampler)(
            random_state=seed
        )
        origin = sampler.fit_resample(np.arange(len(data))[:, None], target.values)[0][:, 0]
    resampled = data.take_copies(origin)
    return resampled if X is None else replace(resampled, X=X)
