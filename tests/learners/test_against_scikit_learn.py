"""Each built-in's plain predictor against the scikit-learn estimator that it was read from."""

import numpy as np
import pytest
from samples import linear
from scipy import sparse
from sklearn.compose import TransformedTargetRegressor
from sklearn.preprocessing import StandardScaler

from heldout.data.dataset import read_dataset
from heldout.learners.catalogue import LEARNER_TYPES
from heldout.model.predictors.estimators import Foreign
from heldout.tasks.classes import Classes
from heldout.tasks.numbers import Numbers

FEW_TREES = {"n_estimators": 6, "warm_start": True}
"""A setting that our own kernel does not know leaves the fit to scikit-learn."""
ANY_TASK = [
    ("linear", {"tol": 1e-5}),
    ("linear", {"fit_intercept": False}),
    ("knn", {}),
    ("knn", {"weights": "distance", "p": 1, "n_neighbors": 4}),
    ("knn", {"metric": "cosine", "algorithm": "brute"}),
    ("forest", FEW_TREES),
    ("forest", FEW_TREES | {"max_depth": 2, "bootstrap": False}),
    ("bagging", FEW_TREES),
    ("bagging", FEW_TREES | {"max_features": 0.5, "bootstrap_features": True, "max_samples": 4}),
    ("boosting", {"max_iter": 8, "early_stopping": False}),
    ("svm", {}),
    ("svm", {"kernel": "linear"}),
    ("svm", {"kernel": "poly", "degree": 2, "coef0": 1.0}),
    ("svm", {"kernel": "sigmoid", "gamma": 0.05}),
    ("mlp", {"max_iter": 5}),
    ("mlp", {"max_iter": 5, "activation": "tanh", "hidden_layer_sizes": (4, 3)}),
    ("mlp", {"max_iter": 5, "activation": "logistic", "solver": "lbfgs"}),
]
CASES = [
    *((name, settings, classes) for name, settings in ANY_TASK for classes in (0, 2, 4)),
    ("boosting", {"max_iter": 8, "early_stopping": False, "loss": "poisson"}, 0),
    ("linear", {"solver": "liblinear"}, 2),
    ("naive_bayes", {}, 2),
    ("naive_bayes", {"var_smoothing": 0.5}, 4),
    ("naive_bayes", {"alpha": 0.5}, 4),
]


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_matrix])
@pytest.mark.parametrize(("name", "settings", "classes"), CASES, ids=str)
@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
def test_a_predictor_equals_its_estimator(name, settings, classes, form):
    takes_sparse = name != "boosting" and (name != "naive_bayes" or "alpha" in settings)
    form = form if takes_sparse else np.asarray
    X, y = linear(200, 6, classes=classes)
    X, y = np.maximum(X + 1, 0), np.array(list("dbca"))[y] if classes else 50 + 10 * y
    training, new = form(X[:150]), form(X[150:])
    data = read_dataset(training, y[:150])[0].encoded()
    learner = LEARNER_TYPES[name](Classes if classes else Numbers, settings)

    predictor = learner.fit(data, 3).predictor
    predictor.check(6, classes)
    ours = predictor.predict(new, data.target)

    peer = learner.estimator(3)
    if name in ("svm", "mlp") and not classes:
        peer = TransformedTargetRegressor(peer, transformer=StandardScaler())
    peer.fit(training, y[:150])
    assert not isinstance(predictor, Foreign)
    if not classes:
        np.testing.assert_allclose(ours.pred, peer.predict(new), rtol=1e-10)
        return
    assert data.target.decode(ours.pred).tolist() == peer.predict(new).tolist()
    if name == "svm":
        scores = ours.score[:, 1] if classes == 2 else ours.score
        np.testing.assert_allclose(scores, peer.decision_function(new), atol=1e-10)
    else:
        np.testing.assert_allclose(ours.proba, peer.predict_proba(new), atol=1e-10)


@pytest.mark.parametrize("classes", [0, 3])
def test_a_forest_has_scikit_learns_importances(classes):
    X, y = linear(classes=classes)
    learner = LEARNER_TYPES["forest"](Classes if classes else Numbers, FEW_TREES)
    ours = learner.fit(read_dataset(X, y)[0].encoded(), 0).predictor.importances
    np.testing.assert_allclose(ours, learner.estimator(0).fit(X, y).feature_importances_)


def test_a_setting_that_no_predictor_holds_keeps_the_estimator():
    X, y = linear(classes=2)
    learner = LEARNER_TYPES["knn"](Classes, {"weights": np.exp})
    data = read_dataset(X, y)[0].encoded()
    ours = learner.fit(data, 0).predictor.predict(X, data.target).proba
    np.testing.assert_allclose(ours, learner.estimator(0).fit(X, y).predict_proba(X))
