"""On any rows, a sweep gives what scikit-learn's way of fitting each setting alone gives."""

from contextlib import suppress

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn import ensemble, linear_model, model_selection, neighbors
from sklearn.base import clone, is_classifier
from sklearn.feature_selection import SelectFromModel
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, StandardScaler

import heldout as h
from heldout.data.dataset import read_dataset
from heldout.estimators.base import procedure_of
from heldout.fitting.sweep import Sweep
from heldout.learners.shared.ridge import exact_leave_one_out
from heldout.model.foreign.fit import fit, fresh
from heldout.model.foreign.predict import predict

pytestmark = pytest.mark.filterwarnings("ignore")

SEEDS = 6
RIDGE, LOGISTIC = linear_model.Ridge(), linear_model.LogisticRegression(max_iter=15)
NEIGHBOURS = {"n_neighbors": [1, 4, 25], "weights": ["uniform", "distance"]}
CUTS = {"max_depth": [2, None], "cp": [None, 0.02], "min_samples_leaf": [3]}
COSTS = {(a, b): (a != b) * (1 + 3 * a + b) for a in range(3) for b in range(3)}
FAMILIES = {
    "ridge": (RIDGE, {"alpha": [1e-6, 1, 1e4], "fit_intercept": [True, False]}),
    "ridge by svd": (RIDGE, {"alpha": [0.1, 10], "solver": ["svd"], "tol": [1e-3, -1]}),
    "logistic": (LOGISTIC, {"C": [0.01, 100]}),
    "nearest classes": (neighbors.KNeighborsClassifier(), NEIGHBOURS),
    "nearest numbers": (neighbors.KNeighborsRegressor(p=1), NEIGHBOURS),
    "forest": (ensemble.RandomForestClassifier(), {"n_estimators": [1, 2]}),
    "boosting": (ensemble.GradientBoostingClassifier(subsample=0.8), {"n_estimators": [1, 2]}),
    "histograms": (
        ensemble.HistGradientBoostingRegressor(min_samples_leaf=3),
        {"max_iter": [1, 2]},
    ),
    "tree": (h.TreeRegressor(pruning="none"), CUTS),
    "tree with costs": (
        h.TreeClassifier(pruning="none", criterion="gain_ratio", costs=COSTS),
        CUTS,
    ),
    "pipeline": (make_pipeline(StandardScaler(with_mean=False), RIDGE), {"ridge__alpha": [1, 9]}),
    "pipeline with a weighted head": (
        make_pipeline(SelectFromModel(linear_model.Ridge()), RIDGE),
        {"ridge__alpha": [1, 9]},
    ),
}


def wild_rows(seed, classifies=False, rows=60):
    """Rows with any of: wild scales, offsets, ties, twin columns, many columns, weights."""
    rng = np.random.default_rng(seed)
    width = rng.choice([2, 5, 5, 70])
    X = rng.normal(size=(rows, width))
    y = X[:, 0] - X[:, 1] + 0.3 * rng.normal(size=rows)
    if rng.random() < 0.4:
        X = X.round()
    if rng.random() < 0.3:
        X = np.column_stack([X, X[:, 0] + X[:, 1]])
    if rng.random() < 0.6:
        X = X * 10.0 ** rng.choice([-12, -2, 0, 0, 3, 6, 11], X.shape[1])
    if rng.random() < 0.4:
        X[:, 1] += 10.0 ** rng.choice([3, 9, 18])
    if classifies:
        y = np.digitize(y, np.quantile(y, [0.3, 0.7]))
    else:
        y = (y + rng.choice([0, 1e6])) * 10.0 ** rng.choice([-10, 0, 10])
    form = rng.choice([np.asarray, np.asarray, pd.DataFrame, np.float32, sparse.csr_matrix])
    weights = rng.lognormal(0, 2, rows) if rng.random() < 0.5 else None
    return read_dataset(form(X), y, sample_weight=weights)[0]


def alone(model, data, train, test):
    """The predictions of one fit, or None if it fails."""
    with suppress(Exception):
        fitted = fit(fresh(model, 0), data.take(train))
        return predict(fitted, data.take(test).X, data.target)


def assert_close(ours, theirs, data):
    """To five digits of the target's spread, or of a prediction that lies far outside it."""
    y = data.target.values
    np.testing.assert_allclose(ours - y.mean(), theirs - y.mean(), rtol=1e-5, atol=1e-5 * y.std())


@pytest.mark.parametrize("family", FAMILIES)
def test_a_sweep_equals_refitting(family):
    model, grid = FAMILIES[family]
    settings = list(model_selection.ParameterGrid(grid))
    base = procedure_of(model).untuned
    for seed in range(SEEDS):
        data = wild_rows([seed, len(family)], is_classifier(model))
        train, test = np.arange(45), np.arange(45, 60)
        if seed % 3 == 1:
            train = np.sort(np.random.default_rng(seed).choice(train, 45))
        if seed % 3 == 2 and is_classifier(model):
            train = train[data.target.values[train] != 1]
        sweep = Sweep([base.with_settings(each) for each in settings], 0, data.target)
        for ours, each in zip(sweep.open(data)(train, test), settings, strict=True):
            theirs = alone(clone(model).set_params(**each), data, train, test)
            assert isinstance(ours, str) == (theirs is None), (seed, each, ours)
            if theirs is not None:
                assert_close(ours.pred, theirs.pred, data)
            if theirs is not None and is_classifier(model):
                np.testing.assert_allclose(ours.proba, theirs.proba, atol=1e-9)


@pytest.mark.parametrize(
    "model",
    [
        linear_model.Ridge(1e-4),
        linear_model.Ridge(10, fit_intercept=False),
        linear_model.LinearRegression(),
        linear_model.LinearRegression(tol=1e-3),
    ],
    ids=str,
)
def test_leave_one_out_equals_refitting_or_is_not_used(model):
    used, rows = 0, np.arange(20)
    for seed in range(8 * SEEDS):
        data = wild_rows(seed, rows=20)
        if exact := exact_leave_one_out([model], data):
            used += 1
            for row in (0, data.weights.argmax()):
                theirs = alone(model, data, np.delete(rows, row), rows[[row]])
                assert_close(exact.held_out[row], theirs.pred, data)
    assert used >= 3


def test_ridge_beside_a_huge_column_chooses_as_grid_search_does():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(3000, 2)) * [1e11, 0.01]
    y = 300 * X[:, 1] + 0.1 * rng.normal(size=3000)
    search = RIDGE, {"alpha": [1e3, 1, 1e-4]}
    folds = model_selection.KFold(3)
    ours = h.Tuned(*search, cv=folds, metric="mae").fit(X, y)
    peer = model_selection.GridSearchCV(*search, cv=folds, scoring="neg_mean_absolute_error")
    expected = -peer.fit(X, y).cv_results_["mean_test_score"]
    np.testing.assert_allclose(ours.cv_results_["mean_test_score"], expected, rtol=1e-6)


def test_ridge_counts_a_small_column_beside_a_huge_one():
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(3000, 2)) * [1e11, 0.01], rng.normal(size=3000)
    # Two slopes that are hardly shrunk, the intercept and the variance.
    criteria = h.information_criteria(linear_model.Ridge(1e-6), X, y)
    assert criteria.n_parameters == pytest.approx(4, abs=1e-3)


@pytest.mark.parametrize("levels", [list("abcdefgh"), [3, 50, 7, 1, 20, 9, 4, 100]], ids=str)
@pytest.mark.parametrize(
    ("last", "grid"),
    [
        (h.TreeRegressor(pruning="none"), {"max_depth": [1, 3]}),
        (h.TreeRegressor(pruning="mdl"), {"max_depth": [1, 3]}),
        (h.Prepared(RIDGE), {"model__alpha": [1, 9]}),
        (ensemble.HistGradientBoostingRegressor(min_samples_leaf=2), {"max_iter": [1, 3]}),
    ],
    ids=["cut", "pruned", "prepared", "boosting"],
)
def test_a_pipeline_that_makes_categories_is_tuned_as_by_grid_search(last, grid, levels):
    rng = np.random.default_rng(0)
    level = np.sort(rng.integers(8, size=80))[np.argsort(np.arange(80) % 2, kind="stable")]
    level[40:] = np.maximum(level[40:], 2)  # so that the two halves have different levels
    X, y = pd.DataFrame({"k": np.array(levels)[level]}), level % 3 + 0.1 * rng.normal(size=80)
    pipeline = make_pipeline(FunctionTransformer(lambda rows: rows.astype("category")), last)
    grid = {f"{pipeline.steps[-1][0]}__{name}": values for name, values in grid.items()}
    folds = model_selection.KFold(2)
    ours = h.Tuned(pipeline, grid, cv=folds, metric="mse").fit(X, y)
    peer = model_selection.GridSearchCV(pipeline, grid, cv=folds, scoring="neg_mean_squared_error")
    expected = -peer.fit(X, y).cv_results_["mean_test_score"]
    np.testing.assert_allclose(ours.cv_results_["mean_test_score"], expected)
