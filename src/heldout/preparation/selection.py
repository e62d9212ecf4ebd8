"""Keeping some of the features, or combining them into fewer."""

import warnings

import numpy as np
from msgspec import structs
from scipy import sparse
from sklearn.cluster import FeatureAgglomeration
from sklearn.decomposition import PCA
from sklearn.ensemble import ExtraTreesClassifier, ExtraTreesRegressor
from sklearn.feature_selection import RFE, f_classif, f_regression
from sklearn.linear_model import Ridge, RidgeClassifier

from heldout.dataset.dataset import Dataset
from heldout.dataset.features import Features
from heldout.errors import InputError, series
from heldout.model.preparation import Projection, Subset
from heldout.preparation.forward import forward_order
from heldout.preparation.scaling import learn_sparse_scaling, mean_and_deviation

SELECTORS = ("filter", "model", "recursive", "forward")
REDUCERS = ("pca", "cluster")
JUDGES = {
    "classifier": (f_classif, ExtraTreesClassifier, RidgeClassifier),
    "regressor": (f_regression, ExtraTreesRegressor, Ridge),
}
"""Of features, by a task's ``estimator_type``: one for each of the first three selectors."""


def select_features(data: Dataset, amount: int | float | None, method: str, seed: int) -> Subset:
    """Keep this number, or share, of the features, in their order.

    Forward selection keeps them in the order in which it adds them, and needs no number.
    """
    width = data.X.shape[1]
    n_kept = None if amount is None else _how_many(amount, width)
    if method == "forward" or n_kept is None:
        outcomes = _standardised(data.task.outcomes)
        return Subset(forward_order(_standardised(data.X), outcomes, data.weights, n_kept))
    if n_kept == width:
        return Subset(np.arange(width))
    best_first = np.argsort(-_merits(data, n_kept, method, seed), kind="stable")
    return Subset(np.sort(best_first[:n_kept]))


def reduce_features(
    matrix: Features, names: list[str], amount: int | float, method: str, seed: int
) -> tuple[Projection, list[str]]:
    """Learn the projection, and name what it gives."""
    if sparse.issparse(matrix) and (method == "cluster" or isinstance(amount, float)):
        raise InputError("A sparse matrix can only be reduced by PCA to a number of components.")
    if method == "cluster":
        labels = FeatureAgglomeration(_how_many(amount, len(names))).fit(matrix).labels_
        members = [[names[j] for j in np.flatnonzero(labels == k)] for k in np.unique(labels)]
        return means_of_clusters(labels), [f"mean of {series(each, limit=4)}" for each in members]
    if not isinstance(amount, float):
        # The solver for sparse matrices cannot find the last component.
        amount = min(
            amount, min(matrix.shape) - 1 if sparse.issparse(matrix) else min(matrix.shape)
        )
    pca = PCA(amount, random_state=seed).fit(matrix)
    projection = principal_components(pca.components_, pca.mean_)
    shares = np.nan_to_num(pca.explained_variance_ratio_)
    projection = structs.replace(projection, shares=shares, inputs=names)
    return projection, [f"component {k + 1}" for k in range(pca.n_components_)]


def means_of_clusters(labels: np.ndarray) -> Projection:
    """The projection that averages the columns that have the same label."""
    is_member = labels[:, None] == np.unique(labels)
    return Projection(is_member / is_member.sum(axis=0), np.zeros(is_member.shape[1]))


def principal_components(components: np.ndarray, mean: np.ndarray) -> Projection:
    """The projection of centred rows on these components, which are given one a row."""
    return Projection(components.T, mean @ components.T)


def _merits(data: Dataset, n_kept: int, method: str, seed: int) -> np.ndarray:
    X, y, weights = data.X, data.target.values, data.roles.weights
    f_test, make_forest, make_ridge = JUDGES[data.task.estimator_type]
    # Units mean nothing to the F test and to trees, but they cost digits in scikit-learn's.
    if data.task.column_kind == "number":
        y = _standardised(y[:, None])[:, 0]
    if method != "recursive":
        X = _standardised(X)
    if method == "filter":
        with warnings.catch_warnings(action="ignore"):  # a constant column has no F, and ranks last
            return np.nan_to_num(f_test(X, y)[0], nan=-1)
    if method == "model":
        return make_forest(random_state=seed).fit(X, y, sample_weight=weights).feature_importances_
    eliminator = RFE(make_ridge(), n_features_to_select=n_kept, step=max(1, X.shape[1] // 30))
    return -eliminator.fit(X, y, sample_weight=weights).ranking_


def _standardised(matrix: Features) -> Features:
    if sparse.issparse(matrix):
        return learn_sparse_scaling("minmax", matrix).transform(matrix)
    mean, deviation = mean_and_deviation(matrix)
    return (matrix - mean) / deviation


def _how_many(amount: int | float, width: int) -> int:
    return max(1, round(amount * width)) if isinstance(amount, float) else min(amount, width)
