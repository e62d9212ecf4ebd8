"""Keeping some of the features, or combining them into fewer."""

import warnings
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.cluster import FeatureAgglomeration
from sklearn.decomposition import PCA
from sklearn.ensemble import ExtraTreesClassifier, ExtraTreesRegressor
from sklearn.feature_selection import RFE, f_classif, f_regression
from sklearn.linear_model import Ridge, RidgeClassifier

from heldout.dataset.dataset import Dataset
from heldout.dataset.features import Features
from heldout.errors import InputError, series

SELECTORS = ("filter", "model", "recursive")
REDUCERS = ("pca", "cluster")


@dataclass
class Subset:
    columns: np.ndarray

    def transform(self, matrix: Features) -> Features:
        return matrix[:, self.columns]


def select_features(data: Dataset, amount: int | float, method: str, seed: int) -> Subset:
    width, y = data.X.shape[1], data.target.values
    keep, classes = _how_many(amount, width), data.target.classes is not None
    if keep == width:
        return Subset(np.arange(width))
    if method == "filter":
        with warnings.catch_warnings(action="ignore"):  # a constant column has no F, and ranks last
            merit = np.nan_to_num((f_classif if classes else f_regression)(data.X, y)[0], nan=-1)
    elif method == "model":
        forest = (ExtraTreesClassifier if classes else ExtraTreesRegressor)(random_state=seed)
        merit = forest.fit(data.X, y, sample_weight=data.roles.weights).feature_importances_
    else:
        ridge = RidgeClassifier() if classes else Ridge()
        eliminator = RFE(ridge, n_features_to_select=keep, step=max(1, width // 30))
        merit = -eliminator.fit(data.X, y, sample_weight=data.roles.weights).ranking_
    return Subset(np.sort(np.argsort(-merit, kind="stable")[:keep]))


def reduce_features(
    matrix: Features, names: np.ndarray, amount: int | float, method: str, seed: int
) -> tuple[Any, np.ndarray]:
    """The fitted reducer, and the names of what it gives."""
    if sparse.issparse(matrix) and (method == "cluster" or isinstance(amount, float)):
        raise InputError("A sparse matrix can only be reduced by PCA to a number of components.")
    if method == "cluster":
        clusters = FeatureAgglomeration(_how_many(amount, len(names))).fit(matrix)
        members = (names[clusters.labels_ == k] for k in range(clusters.n_clusters_))
        return clusters, np.array([f"mean of {series(each, limit=4)}" for each in members], object)
    if not isinstance(amount, float):
        amount = min(amount, min(matrix.shape) - sparse.issparse(matrix))
    pca = PCA(amount, random_state=seed).fit(matrix)
    return pca, np.array([f"component {k + 1}" for k in range(pca.n_components_)], dtype=object)


def _how_many(amount: int | float, width: int) -> int:
    return max(1, round(amount * width)) if isinstance(amount, float) else min(amount, width)
