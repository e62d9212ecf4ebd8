"""No built-in depends on the units of the target or of a feature."""

import numpy as np
import pytest
from samples import CLASSIFIERS, linear
from scipy import sparse
from sklearn.ensemble import HistGradientBoostingRegressor

import heldout as h
from heldout.data.dataset import read_dataset
from heldout.learners import boosting
from heldout.learners.boosted import rounds
from heldout.learners.catalogue import BUILT_IN
from heldout.learners.scikit import validation_split
from heldout.tasks.numbers import Numbers
from heldout.tasks.target import Target

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")

QUICK = {
    "forest": {"n_estimators": [10]},
    "bagging": {"n_estimators": [10]},
    "boosting": {"max_iter": [20], "learning_rate": [0.3]},
    "mlp": {"max_iter": [3], "hidden_layer_sizes": [(8,)]},
    "linear": {},
}
SCALES, OFFSETS = np.array([1e-12, 1e12, 1, 1]), np.array([0, 0, 0, 1.7e9])
REGRESSORS = [name for name, entry in BUILT_IN.items() if entry.suits(Target(np.arange(2.0)).task)]
RANDOM_TIES = ("forest", "bagging")
"""Rounding decides between equally good splits of a few rows, as another seed would."""


def predictions(name, X, y, **steps):
    model = h.Tuned(h.Prepared(name, **steps), QUICK.get(name), cv=2, random_state=0)
    return model.fit(X[:150], y[:150]).predict(X[150:])


def assert_same(name, found, expected, y):
    if name in RANDOM_TIES:
        assert np.std(found - y[150:]) == pytest.approx(np.std(expected - y[150:]), rel=0.15)
        assert np.mean(found - expected) == pytest.approx(0, abs=0.05)
    else:
        assert np.isclose(found, expected, atol=0.01).mean() >= 0.98


@pytest.mark.parametrize("name", REGRESSORS)
def test_the_units_of_the_target(name):
    X, y = linear(300, noise=0.3)
    expected = predictions(name, X, y)
    for scale, offset in [(1e-10, 0), (1e10, 0), (1, 1e10)]:
        found = (predictions(name, X, y * scale + offset) - offset) / scale
        assert_same(name, found, expected, y)


@pytest.mark.parametrize("name", CLASSIFIERS)
def test_the_units_of_the_features(name):
    X, y = linear(300, classes=2, noise=0.3)
    found = predictions(name, X * SCALES + OFFSETS, y)
    assert (found == predictions(name, X, y)).mean() >= 0.98


@pytest.mark.parametrize(
    "steps",
    [
        {"select": 2},
        {"select": 2, "select_by": "model"},
        {"select": 2, "select_by": "recursive", "scale": "auto"},
        {"reduce": 3, "scale": "auto"},
        {"reduce": 3, "reduce_by": "cluster", "scale": "auto"},
        {"reduce": 3, "scale": "robust"},
        {"reduce": 3, "scale": "minmax", "outliers": "clip"},
    ],
    ids=str,
)
def test_the_units_in_selection_and_reduction(steps):
    X, y = linear(300, noise=0.3)

    def predicted(X, y):
        model = h.Prepared("stump", random_state=0, **steps)
        return model.fit(X[:150], y[:150]).predict(X[150:])

    found = predicted(X * SCALES**2 + OFFSETS, y * 1e-10) * 1e10
    assert_same("stump", found, predicted(X, y), y)


@pytest.mark.parametrize("name", ["linear", "forest"])
def test_the_units_of_a_sparse_matrix(name):
    X, y = linear(300, classes=2, noise=0.3)
    found = predictions(name, sparse.csr_matrix(X * SCALES**2), y)
    assert (found == predictions(name, sparse.csr_matrix(X), y)).mean() >= 0.98


def test_boosting_on_plenty_of_rows_keeps_just_its_best_rounds(monkeypatch):
    monkeypatch.setattr(rounds, "PLENTY_OF_ROWS", 200)
    X, y = linear(200)
    data = read_dataset(X.round(), y)[0].encoded()  # so that both have a bin for each value
    learner = boosting.BoostingLearner(Numbers, {"early_stopping": True, "learning_rate": 0.5})
    learned = learner.fit_any_task(data, 0)

    training, validation = validation_split(data, 0)
    peer = HistGradientBoostingRegressor(learning_rate=0.5, max_iter=25)
    stages = list(peer.fit(training.X, training.target.values).staged_predict(validation.X))
    best = np.argmin([np.mean((each - validation.target.values) ** 2) for each in stages])
    assert learned.chosen["rounds"] == len(learned.predictor.roots) == best + 1
    found = learned.predictor.predict(validation.X, data.target).pred
    np.testing.assert_allclose(found, stages[best], atol=1e-3)
