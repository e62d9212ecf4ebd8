"""``boosting``: its kernel against scikit-learn's, on columns that both cut into the same bins."""

import numpy as np
import pytest
from samples import linear
from scipy.special import softmax
from sklearn.metrics import log_loss

import heldout as h
from heldout.data.dataset import read_dataset
from heldout.learners.boosted import rounds
from heldout.learners.boosted.bundles import Bundles
from heldout.learners.boosting import BoostingLearner


def test_only_runs_of_exclusive_flags_are_joined():
    X = np.array(
        [[0.5, 1, 0, 0, 1, 0], [2.0, 0, 1, 0, 1, 0], [3.0, 0, 0, 1, 0, 1], [4.0, 0, 0, 0, 1, 0]]
    )
    assert Bundles.of(X).join(X).tolist() == [
        [1, 0.5, 1, 0],
        [2, 2, 1, 0],
        [3, 3, 0, 1],
        [0, 4, 1, 0],
    ]


def fitted(X, y, weights=None, **settings):
    data = read_dataset(X, y, sample_weight=weights)[0].encoded()
    learner = BoostingLearner.for_table(data, "auto").with_settings(settings)
    learned = learner.fit_any_task(data, 0)
    learned.predictor.check(X.shape[1], data.target.n_classes)
    return learner, learned, lambda rows: learned.predictor.predict(rows, data.target)


@pytest.mark.parametrize("settings", [{}, {"max_depth": 2}, {"max_leaf_nodes": 20}])
@pytest.mark.parametrize("classes", [0, 2])
def test_numbers_and_chains_of_levels_predict_as_scikit_learns_splits_do(classes, settings):
    rng = np.random.default_rng(0)
    town, shop, x = (rng.integers(size, size=2_500) for size in (6, 3, 20))
    y = rng.normal(size=6)[town] + x * (shop % 2) / 10 + rng.normal(size=2_500)
    y = (y > 0).astype(int) if classes else y
    X = np.column_stack([x, np.eye(6)[town], np.eye(3)[shop]])
    settings = {"max_iter": 12, "max_features": 1.0, "min_samples_leaf": 60} | settings
    learner, learned, predict = fitted(X, y, **settings)

    peer = learner.estimator(0).set_params(categorical_features=[0, 1], early_stopping=False)
    codes = np.column_stack([town, shop, x])
    peer.set_params(max_iter=learned.chosen["rounds"]).fit(codes, y)
    ours = predict(X).proba if classes else predict(X).pred
    expected = peer.predict_proba(codes) if classes else peer.predict(codes)
    # Ours starts with half a row more of each class.
    np.testing.assert_allclose(ours, expected, atol=1e-3 if classes else 1e-5)


def test_one_tree_takes_a_newton_step_for_every_class():
    rng = np.random.default_rng(0)
    side, weights = np.repeat([0, 1], 150), rng.uniform(0.5, 1.5, 300)
    y, weights = rng.integers(2, size=300) + side, weights / weights.mean()
    *_, predict = fitted(side[:, None], y, weights, max_iter=1, learning_rate=1.0)
    start = np.log(weights @ np.eye(3)[y] + 0.5)
    chance = softmax(start)
    for value in (0, 1):
        own = weights * (side == value)
        step = own @ (np.eye(3)[y] - chance) / (own.sum() * chance * (1 - chance) + 1)
        np.testing.assert_allclose(predict(np.array([[value]])).proba[0], softmax(start + step))


@pytest.mark.parametrize("name", ["boosting", "extra_boosting"])
def test_many_classes_are_learned_from_a_sketch_of_their_gradients(name):
    rng = np.random.default_rng(0)
    y, centres = rng.integers(20, size=4_000), 2 * rng.normal(size=(20, 4))
    X = centres[y] + rng.normal(size=(4_000, 4))
    model = h.evaluate(name, X[:3_000], y[:3_000], cv=h.Holdout(), mute="all").model
    true = softmax(-((X[3_000:, None] - centres) ** 2).sum(axis=2) / 2, axis=1)
    least = log_loss(y[3_000:], true)
    assert log_loss(y[3_000:], model.predict_proba(X[3_000:])) < least + 0.2


def test_trees_that_each_see_a_part_of_the_rows(monkeypatch):
    monkeypatch.setattr(rounds.LeafwiseBoosting, "rows_a_tree", 300)
    X, y = linear(3_000, 2, noise=0.5)
    order = np.argsort(y[:2_000])  # so that parts which were not shuffled would each mislead
    *_, predict = fitted(X[order], y[order])
    assert (predict(X[2_000:]).pred - y[2_000:]).std() == pytest.approx(0.5, rel=0.15)


def test_columns_that_never_vary_leave_the_mean():
    *_, predict = fitted(np.ones((50, 2)), np.arange(50.0) / 7)
    np.testing.assert_allclose(predict(np.array([[0.0, 5.0]])).pred, 3.5)


def test_a_setting_that_the_kernel_lacks_is_still_followed():
    X, y = linear(300, 2)
    *_, predict = fitted(X, X[:, 0] + y / 10, monotonic_cst=[-1, 0])
    along = np.column_stack([np.linspace(-2, 2, 50), np.zeros(50)])
    assert (np.diff(predict(along).pred) <= 0).all()
