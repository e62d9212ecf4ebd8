"""The short cuts of contributions, against predicting each row on the way."""

import numpy as np
import pandas as pd
import pytest
from samples import customers

import heldout as h
from heldout.analyses import contributions


@pytest.mark.parametrize("target", ["churn", "band", "income"])
@pytest.mark.parametrize(
    "name", ["linear", "additive", "kernel", "boosting", "extra_boosting", "forest"]
)
def test_a_walk_gives_what_is_predicted_at_each_step(name, target):
    rng, frame = np.random.default_rng(0), customers(1_600)  # enough for splits on sets of levels
    frame["town"] = pd.qcut(frame.income.rank() + rng.normal(0, 400, 1_600), 7).cat.codes
    frame["town"] = frame.town.map(dict(enumerate("cgadfbe")))
    frame["band"] = pd.qcut(frame.pop("income") if target == "band" else frame.age, 3).astype(str)
    frame = frame.dropna(subset=target)
    result = h.evaluate(name, frame, target, cv=h.Holdout(), mute="all")
    model, X = result._run.model, frame.drop(columns=target)[:40].reset_index(drop=True)
    used, steps = list(range(X.shape[1])), 1 + rng.permutation(X.shape[1])
    starts, rows = np.array([0, 3]), np.arange(10, 40)

    walker = contributions._walker(model, X[10:], X[:10], used)
    raw = walker.towards(rows)(steps, starts)
    for step, of_step in enumerate(raw):
        for start, found in zip(starts, of_step, strict=True):
            kept = {column: X[column][start] for column in X.columns[steps > step]}
            expected = model.predictor.predict(model.prepare(X[10:].assign(**kept)), model.target)
            ours = walker.link.predicted(found)
            part = "pred" if expected.proba is None else "proba"
            np.testing.assert_allclose(getattr(ours, part), getattr(expected, part), atol=1e-7)


@pytest.mark.parametrize("depth", [1, None])
def test_a_forest_is_the_mean_of_its_parts(depth):
    X = np.random.default_rng(0).normal(size=(60, 3))
    forest = h.Tuned("forest", {"max_depth": [depth]}).fit(X, X[:, 0] > 1.8)._model
    parts = contributions._weighted_parts(forest)
    mean = sum(weight * part.predict(X, forest.target).proba for part, weight in parts)
    assert len(parts) > 1
    np.testing.assert_allclose(mean, forest.predict(X, forest.target).proba, atol=1e-12)
