"""Forests on our own kernel, and logistic regression on our own path, against scikit-learn."""

import numpy as np
import pytest
from samples import linear
from sklearn import ensemble, metrics
from sklearn.datasets import make_classification, make_friedman1
from sklearn.linear_model import LogisticRegression
from sklearn.tree import DecisionTreeRegressor

import heldout
from heldout.data.dataset import read_dataset
from heldout.learners.catalogue import LEARNER_TYPES
from heldout.tasks.classes import Classes
from heldout.tasks.numbers import Numbers


def fitted(name, settings, X, y, seed=0, **roles):
    data = read_dataset(X, y, **roles)[0].encoded()
    predictor = LEARNER_TYPES[name](type(data.task), settings).fit(data, seed).predictor
    predictor.check(X.shape[1], data.target.n_classes)
    return predictor, lambda rows: predictor.predict(rows, data.target)


def test_with_all_columns_it_is_the_mean_of_scikit_learns_shrunk_trees_on_the_same_samples():
    X, y = make_friedman1(300, random_state=0)
    X = X.astype(np.float32).astype(float)
    rng, expected = np.random.default_rng(7), []
    for _ in range(5):
        copies = np.bincount(rng.integers(300, size=300), minlength=300)
        rng.integers(2**63)  # the seed of the tree's columns
        peer = DecisionTreeRegressor(max_depth=3).fit(X, y, copies)
        tree, leaf = peer.tree_, peer.apply(X)
        parent = (
            (tree.children_left == leaf[:, None]) | (tree.children_right == leaf[:, None])
        ).argmax(axis=1)
        means, weight = tree.value.ravel(), tree.weighted_n_node_samples[leaf]
        expected.append((weight * means[leaf] + 0.25 * means[parent]) / (weight + 0.25))
    settings = {"n_estimators": 5, "max_depth": 3, "max_features": None}
    _, predict = fitted("forest", settings, X, y, seed=7)
    assert predict(X).pred == pytest.approx(np.mean(expected, axis=0))


@pytest.mark.parametrize("drawn", [1, 3, 5])
def test_each_node_searches_only_some_columns(drawn):
    """A stump takes the one telling column of ten just when that is among those drawn."""
    X = np.random.default_rng(0).normal(size=(200, 10))
    settings = {"n_estimators": 1_000, "max_depth": 1, "max_features": drawn}
    forest, _ = fitted("forest", settings, X, X[:, 4] > 0)
    assert np.mean(forest.columns == 4) == pytest.approx(drawn / 10, abs=0.05)


@pytest.mark.parametrize("name", ["forest", "bagging"])
@pytest.mark.parametrize("classes", [0, 2, 4])
def test_it_is_as_accurate_as_scikit_learns(name, classes):
    if classes:
        X, y = make_classification(4_000, 12, n_informative=6, n_classes=classes, random_state=0)
    else:
        X, y = make_friedman1(4_000, random_state=0)
    settings = {"n_estimators": 100}
    forest, predict = fitted(name, settings, X[:800], y[:800])
    peer = (
        LEARNER_TYPES[name](Classes if classes else Numbers, settings)
        .estimator(0)
        .fit(X[:800], y[:800])
    )
    truth = np.eye(classes)[y[800:]] if classes else y[800:]
    ours = predict(X[800:]).proba if classes else predict(X[800:]).pred
    theirs = peer.predict_proba(X[800:]) if classes else peer.predict(X[800:])
    errors = [metrics.root_mean_squared_error(truth, each) for each in (ours, theirs)]
    assert errors[0] == pytest.approx(errors[1], rel=0.03)
    if isinstance(peer, ensemble.RandomForestClassifier | ensemble.RandomForestRegressor):
        assert forest.importances == pytest.approx(peer.feature_importances_, abs=0.02)


@pytest.mark.parametrize("share", [None, 0.1])
def test_weights_count_as_copies_of_rows(share):
    y = np.arange(1_000) % 2
    settings = {"n_estimators": 100, "max_samples": share}
    _, predict = fitted("forest", settings, np.ones((1_000, 1)), y, sample_weight=1 + 2 * y)
    assert predict(np.ones((1, 1))).proba[0, 1] == pytest.approx(0.75, abs=0.02)


@pytest.mark.parametrize("classes", [2, 4])
@pytest.mark.parametrize("C", [0.01, 1, 100])
def test_linear_is_at_the_optimum_that_scikit_learn_converges_to(classes, C):
    X, y = linear(200, 6, classes=classes)
    weights = np.random.default_rng(0).exponential(size=200)
    weights /= weights.mean()
    _, predict = fitted("linear", {"C": C}, X, y, sample_weight=weights)
    peer = LogisticRegression(C=C, solver="newton-cg", tol=1e-12).fit(X, y, weights)
    assert predict(X).proba == pytest.approx(peer.predict_proba(X), abs=1e-5)


def test_the_path_over_penalties_scores_each_as_a_fit_of_its_own_would():
    X, y = linear(200, 6, classes=3)
    grid, cv = {"C": [1, 0.01, 100]}, heldout.CrossValidation(3)
    ours = heldout.Tuned(heldout.Prepared("linear", scale=None), grid, cv=cv).fit(X, y)
    exact = LogisticRegression(solver="newton-cg", tol=1e-12)
    peer = heldout.Tuned(exact, grid, cv=cv, metric="log_loss").fit(X, y)
    scores = [each.cv_results_["mean_test_score"] for each in (ours, peer)]
    assert scores[0] == pytest.approx(scores[1], rel=2e-3)
