"""Boosting that splits one-hot columns as categories, against scikit-learn given the categories."""

import numpy as np
import pytest

from heldout.data.dataset import read_dataset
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


@pytest.mark.parametrize("classes", [0, 2, 3])
def test_the_chains_predict_as_the_splits_on_categories_do(classes):
    rng = np.random.default_rng(0)
    town, shop, x = (
        rng.integers(12, size=2_500),
        rng.integers(5, size=2_500),
        rng.normal(size=2_500),
    )
    y = rng.normal(size=12)[town] + x * (shop % 2) + rng.normal(size=2_500)
    y = np.digitize(y, [0, 1][: classes - 1]) if classes else y
    town[-50:] = 12  # a level that training lacks has no column
    X = np.column_stack([x, np.eye(13)[town][:, :12], np.eye(5)[shop]])
    data = read_dataset(X[:2_000], y[:2_000])[0].encoded()
    learner = BoostingLearner.for_table(data, "auto")
    learned = learner.fit(data, 0)
    learned.predictor.check(18, classes)
    ours = learned.predictor.predict(X[2_000:], data.target)

    settings = {"max_iter": learned.chosen["rounds"], "early_stopping": False}
    peer = learner.estimator(0).set_params(categorical_features=[0, 1], **settings)
    codes = np.column_stack([town, shop, x])
    peer.fit(codes[:2_000], y[:2_000])
    expected = peer.predict_proba(codes[2_000:]) if classes else peer.predict(codes[2_000:])
    assert (ours.proba if classes else ours.pred) == pytest.approx(expected)
