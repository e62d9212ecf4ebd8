"""A sound estimator works, whatever its attributes are called, or is refused by name."""

import re
import time
import warnings

import numpy as np
import pandas as pd
import pytest
from samples import CLASSIFIERS, linear
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LinearRegression, LogisticRegression, Ridge
from sklearn.metrics import roc_auc_score

import heldout as h


class LeastSquares(RegressorMixin, BaseEstimator):
    """Its setting and its attribute have names that scikit-learn's wrappers also use."""

    def __init__(self, steps=200, attribute="model_"):
        self.steps, self.attribute = steps, attribute

    def fit(self, X, y):
        setattr(self, self.attribute, np.linalg.lstsq(X, y)[0])
        return self

    def predict(self, X):
        return X @ getattr(self, self.attribute)


@pytest.mark.parametrize("steps", [200, [0.1, 0.2], "many"])
@pytest.mark.parametrize("attribute", ["model_", "best_estimator_", "regressor_", "estimators_"])
def test_attributes_may_have_any_name(steps, attribute):
    X, y = linear()
    own = h.evaluate(LeastSquares(steps, attribute), X, y, cv=3)
    peer = h.evaluate(LinearRegression(fit_intercept=False), X, y, cv=3)
    assert own.selected.estimate == pytest.approx(peer.selected.estimate)


def test_a_frozen_model_is_scored_as_it_was_published():
    X, y = linear(400, classes=2)
    published = LogisticRegression().fit(X[:30], y[:30])
    held_out = h.evaluate(FrozenEstimator(published), X[30:], y[30:], cv=3).predictions()
    expected = published.predict_proba(X[30:])[held_out.row, 1]
    assert held_out.proba_1.to_numpy() == pytest.approx(expected)
    assert roc_auc_score(held_out.actual, expected) > 0.7


class KeepsColumns(RegressorMixin, BaseEstimator):
    def fit(self, X, y):
        self.columns_, self.line_ = X.columns, LinearRegression().fit(X, y)
        return self

    def predict(self, X):
        return self.line_.predict(X[self.columns_.intersection(X.columns)])


def test_an_index_is_stored_as_an_index(tmp_path):
    X, y = linear()
    X = pd.DataFrame(X).add_prefix("c")
    result = h.evaluate(KeepsColumns(), X, y, cv=3)
    loaded = h.load(result.save(tmp_path), trust=[f"{__name__}.KeepsColumns"])
    pd.testing.assert_frame_equal(loaded.predict(X), result.predict(X))


@pytest.mark.parametrize(
    "name",
    [name if name == "knn" else pytest.param(name, marks=pytest.mark.slow) for name in CLASSIFIERS],
)
@pytest.mark.filterwarnings("ignore::UserWarning")
def test_every_built_in_uses_the_weights(name):
    """With no signal, the class that has nine times the weight has a probability of 0.9."""
    rng, y = np.random.default_rng(0), np.arange(400) % 2
    X = pd.DataFrame({"x": rng.integers(4, size=400)})
    result = h.evaluate(name, X, y, sample_weight=1 + 8 * y, metric="brier", cv=2, mute="all")
    assert result.predict(X).proba_1.mean() == pytest.approx(0.9, abs=0.08)


class Uneasy(Ridge):
    def fit(self, X, y):
        for _ in range(5):
            time.sleep(0.02)
            warnings.warn(f"uneasy at {self.alpha}", stacklevel=1)
        return super().fit(X, y)


@pytest.mark.slow
def test_a_worker_with_threads_keeps_each_models_warnings_apart():
    distributed = pytest.importorskip("distributed")
    local = {"host": "127.0.0.1", "protocol": "tcp", "dashboard_address": None}
    cluster = distributed.LocalCluster(n_workers=1, threads_per_worker=6, processes=False, **local)
    models = {"ridge1": Uneasy(alpha=1), "ridge2": Uneasy(alpha=2)}
    with cluster, distributed.Client(cluster) as client:
        result = h.evaluate(models, *linear(), cv=3, client=client)
    assert set(re.findall(r"ridge(\d)\b.*uneasy at (\d)", str(result))) == {("1", "1"), ("2", "2")}
