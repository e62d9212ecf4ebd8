"""``additive`` and ``kernel``, and the paths of penalties under them, against scikit-learn."""

import numpy as np
import pytest
from samples import linear
from scipy.interpolate import BSpline
from scipy.spatial.distance import cdist
from sklearn.kernel_approximation import Nystroem
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.metrics import log_loss

import heldout as h
from heldout.data.dataset import read_dataset
from heldout.learners import additive, basis
from heldout.learners.additive import AdditiveLearner
from heldout.learners.kernel import KernelLearner
from heldout.learners.penalised import least_squares_path, penalised_path
from heldout.tasks.losses import BinomialLoss, MultinomialLoss
from heldout.tasks.numbers import Numbers

PENALTIES = [100, 1, 0.01]
WEIGHTS = np.random.default_rng(1).uniform(0.2, 3, 120)


def fitted(learner, X, y, **roles):
    data = read_dataset(X, y, **roles)[0].encoded()
    return learner.fit(data, 0).predictor


def softly_scaled(X, like):
    standard = (X - like.mean(axis=0)) / like.std(axis=0)
    return standard / np.sqrt(1 + standard**2 / 9)


def test_least_squares():
    X, y = linear()
    X = X * [1, 10, 0.1, 1] + [0, 0, 0, 1_000]
    for penalty, found in zip(
        PENALTIES, least_squares_path(X, y[:, None], WEIGHTS, PENALTIES), strict=True
    ):
        expected = Ridge(penalty).fit(X, y, WEIGHTS)
        np.testing.assert_allclose(found.raw(X)[:, 0], expected.predict(X), atol=1e-8)


@pytest.mark.parametrize("classes", [2, 4])
def test_logistic_regression(classes):
    X, y = linear(classes=classes)
    X = X * [1, 10, 0.1, 1] + [0, 0, 0, 5]
    outcomes = np.eye(classes)[y][:, classes == 2 :]
    loss = BinomialLoss() if classes == 2 else MultinomialLoss()
    for penalty, found in zip(
        PENALTIES, penalised_path(loss, X, outcomes, WEIGHTS, PENALTIES), strict=True
    ):
        expected = LogisticRegression(C=1 / penalty, solver="newton-cg", tol=1e-10)
        expected.fit(X, y, WEIGHTS)
        np.testing.assert_allclose(found.coefficients.T, expected.coef_, atol=1e-4)
        np.testing.assert_allclose(found.intercepts, expected.intercept_, atol=1e-3)


def test_additive_is_ridge_on_splines_and_slopes():
    X, y = linear(141)
    y += np.sin(3 * X[:, 1])
    training, new = softly_scaled(X[:101], X[:101]), softly_scaled(2 * X[101:], X[:101])
    quartiles = np.quantile(training, [0, 0.25, 0.5, 0.75, 1], axis=0).T

    def basis(values):
        splines = [
            BSpline.design_matrix(column.clip(knots[0], knots[-1]), np.pad(knots, 3, "edge"), 3)
            for column, knots in zip(values.T, quartiles, strict=True)
        ]
        return np.hstack([values, *(additive.SPLINE_HEIGHT * each.toarray() for each in splines)])

    predictor = fitted(AdditiveLearner(Numbers, {"alpha": 2, "n_knots": 5}), X[:101], y[:101])
    expected = Ridge(2).fit(basis(training), y[:101]).predict(basis(new))
    np.testing.assert_allclose(predictor.predict(2 * X[101:], None).pred, expected, atol=1e-8)


def test_kernel_is_ridge_on_nystroems_basis_of_its_centres():
    X, y = linear(140)
    training, new = softly_scaled(X[:100], X[:100]), softly_scaled(X[100:], X[:100])
    settings = {"alpha": 0.5, "gamma": 0.3, "weigh_columns": False, "n_centres": 40}
    predictor = fitted(KernelLearner(Numbers, settings), X[:100], y[:100])

    basis = Nystroem(gamma=0.3, n_components=40).fit(predictor.centres)
    expected = Ridge(0.5).fit(basis.transform(training), y[:100]).predict(basis.transform(new))
    np.testing.assert_allclose(predictor.predict(X[100:], None).pred, expected, atol=1e-4)
    assert cdist(predictor.centres, training).min() > 0.01


def test_kernel_weighs_the_columns_that_matter_above_those_of_noise():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(2_400, 15))
    y = np.sin(2 * X[:, 0]) + X[:, 1] * X[:, 2]
    weighed = fitted(KernelLearner(Numbers), X[:400], y[:400])
    plain = fitted(KernelLearner(Numbers, {"weigh_columns": False}), X[:400], y[:400])
    assert weighed.stretch[:3].min() > weighed.stretch[3:].max()
    errors = [np.std(each.predict(X[400:], None).pred - y[400:]) for each in (weighed, plain)]
    assert errors[0] < 0.9 * errors[1]


def test_kernel_claims_no_skill_on_wide_noise():
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(2_100, 200)), rng.integers(2, size=2_100)
    proba = h.Prepared("kernel").fit(X[:100], y[:100]).predict_proba(X[100:])
    assert log_loss(y[100:], proba) < 1.1 * np.log(2)


@pytest.mark.parametrize(
    ("name", "log_odds"),
    [("additive", lambda a, b: a**2 - 1 - b), ("kernel", lambda a, b: 2 * a * b)],
)
def test_probabilities_come_near_the_true_ones(name, log_odds):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(6_000, 3))
    true = 1 / (1 + np.exp(-log_odds(X[:, 0], X[:, 1])))
    y = rng.random(6_000) < true
    model = h.Prepared(name, random_state=0).fit(X[:1_000], y[:1_000])
    found = log_loss(y[1_000:], model.predict_proba(X[1_000:]))
    assert found < log_loss(y[1_000:], true[1_000:]) + 0.03


@pytest.mark.parametrize("learner", [AdditiveLearner, KernelLearner])
def test_declared_groups_keep_the_penalty_from_learning_copies_by_heart(learner):
    rng = np.random.default_rng(0)
    group = np.arange(400) // 10
    X, y = rng.normal(size=(40, 8))[group], rng.normal(size=40)[group]

    def penalty(**roles):
        return learner(False).fit(read_dataset(X, y, **roles)[0].encoded(), 0).chosen["alpha"]

    assert penalty(groups=group) > 100 * penalty()


@pytest.mark.parametrize("learner", [AdditiveLearner, KernelLearner])
def test_a_sample_of_many_rows_keeps_a_rare_class_and_its_share(learner, monkeypatch):
    monkeypatch.setattr(basis, "MOST_ROWS", 600)
    rng = np.random.default_rng(0)
    X = rng.normal(size=(8_000, 2))
    y = rng.random(8_000) < 0.04 / (1 + np.exp(-2 * X[:, 0]))
    predictor = fitted(learner(True), X, y)
    assert predictor.predict(X, None).proba[:, 1].mean() == pytest.approx(y.mean(), rel=0.2)
