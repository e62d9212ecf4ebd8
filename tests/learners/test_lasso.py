"""The lasso's path against scikit-learn's, and what it keeps."""

import numpy as np
import pandas as pd
import pytest
from samples import linear
from scipy import sparse
from sklearn import linear_model

import heldout as h
from heldout.learners.lasso import lasso_path
from heldout.tasks.losses import BinomialLoss, HalfSquaredError


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
def test_the_path_is_scikit_learns(form):
    X, y = linear(200, 12)
    X[:, 5] += X[:, 0]
    alphas, expected, _ = linear_model.lasso_path(
        X - X.mean(axis=0), y - y.mean(), alphas=[0.8, 0.3, 0.1, 0.03, 0.001], tol=1e-12
    )
    path = lasso_path(HalfSquaredError(), form(X), y[:, None], np.ones(200), alphas)
    found = np.hstack([each.coefficients for each in path])
    np.testing.assert_allclose(found, expected, atol=1e-6)
    np.testing.assert_array_equal(found == 0, expected == 0)


def test_for_two_classes_it_meets_the_conditions_of_an_optimum():
    """The mean gradient is -alpha times the sign of a kept term, and within alpha for any other."""
    X, y = linear(300, 10, classes=2)
    [found] = lasso_path(BinomialLoss(), X, y[:, None] * 1.0, np.ones(300), [0.03])
    errors = 1 / (1 + np.exp(-found.raw(X)[:, 0])) - y
    gradient, signs = X.T @ errors / 300, np.sign(found.coefficients[:, 0])
    assert 0 < np.count_nonzero(signs) < 10 and abs(errors.mean()) < 1e-6
    np.testing.assert_allclose(gradient[signs != 0], -0.03 * signs[signs != 0], atol=1e-6)
    assert (np.abs(gradient[signs == 0]) <= 0.03).all()


def test_alpha_and_weights_mean_what_they_do_in_scikit_learn():
    X, y = linear(200, 6)
    y, weights = 50 + 20 * y, np.random.default_rng(0).uniform(0.5, 2, 200)
    own = h.Tuned(h.Prepared("lasso", scale=None), {"alpha": [3]}).fit(X, y, sample_weight=weights)
    peer = linear_model.Lasso(3, tol=1e-12).fit(X, y, weights)
    np.testing.assert_allclose(own.predict(X), peer.predict(X), atol=1e-4)


def test_a_run_says_how_often_each_term_was_kept():
    X, y = linear(300, 20)
    result = h.evaluate("lasso", pd.DataFrame(X).add_prefix("x"), y, cv=5)
    kept = result.table("choices").query("setting == 'feature'").set_index("value").share
    assert kept[["x0", "x3"]].tolist() == [1, 1]
    assert kept.sum() < 12
    coefficients = result.table("coefficients")
    assert coefficients.lower.isna().all() and (coefficients.coefficient == 0).sum() > 8
