"""Keeping some of the features, or combining them into fewer."""

import warnings
from collections.abc import Iterator
from itertools import islice

import numpy as np
from msgspec import structs
from scipy import sparse
from sklearn.cluster import FeatureAgglomeration
from sklearn.decomposition import PCA
from sklearn.ensemble import ExtraTreesClassifier, ExtraTreesRegressor
from sklearn.feature_selection import RFE, f_classif, f_regression
from sklearn.linear_model import Ridge, RidgeClassifier

from heldout.data.dataset import Dataset
from heldout.data.features import Features
from heldout.errors import InputError, series
from heldout.learners.preparation.scaling import learn_sparse_scaling, mean_and_deviation
from heldout.model.preparation import Projection, Subset
from heldout.tasks.metrics.measure import effective_size

SELECTORS = ("filter", "model", "recursive", "forward")
REDUCERS = ("pca", "cluster")
JUDGES = {
    "classifier": (f_classif, ExtraTreesClassifier, RidgeClassifier),
    "regressor": (f_regression, ExtraTreesRegressor, Ridge),
}
"""Of features, by a task's ``estimator_type``: one for each of the first three selectors."""

NOTHING_NEW = 1e-9
"""The share of a feature's variance that must be left once those before it are accounted for."""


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
    best_first = np.argsort(-_merits(data.plain(), n_kept, method, seed), kind="stable")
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
