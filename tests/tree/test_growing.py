import json

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from samples import customers, linear
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor
from sklearn.utils.estimator_checks import parametrize_with_checks
from tree.slow_tree import best_gain

import heldout as h


def unpruned(criterion="gini", **settings):
    make = h.TreeRegressor if criterion == "squared_error" else h.TreeClassifier
    return make(criterion=criterion, pruning="none", **settings)


@parametrize_with_checks([h.TreeClassifier(), h.TreeRegressor(), h.RuleClassifier()])
def test_scikit_learns_estimator_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize(
    ("criterion", "classes"),
    [("gini", 2), ("gini", 4), ("entropy", 2), ("entropy", 3), ("squared_error", 0)],
)
@given(seed=st.integers(0, 10**6), least=st.sampled_from([1, 4]), weighted=st.booleans())
def test_each_kind_of_column_gets_its_best_split(criterion, classes, seed, least, weighted):
    rng, rows = np.random.default_rng(seed), 40
    cells = [rng.normal(size=rows), rng.integers(5, size=rows) / 1, rng.integers(2, size=rows) / 1]
    X = pd.DataFrame({"a": [*cells, rng.choice(list("pqrst"), rows)][seed % 4]})
    X = X.mask(rng.random(X.shape) < rng.choice([0, 0.2]))
    y = rng.integers(classes, size=rows) if classes else rng.normal(size=rows)
    w = rng.uniform(0.1, 3, rows) if weighted else np.ones(rows)
    model = unpruned(criterion, max_depth=1, min_samples_leaf=least).fit(X, y, w)
    root, expected = json.loads(model.to_json())["nodes"][0], best_gain(X, y, w, criterion, least)
    assert root["gain"] * w.sum() == pytest.approx(expected, abs=1e-9)


@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize(
    ("criterion", "classes"), [("gini", 2), ("gini", 3), ("entropy", 3), ("squared_error", 0)]
)
def test_equals_scikit_learn_where_gains_do_not_tie(criterion, classes, weighted):
    X, y = linear(3000, 70, classes)
    X = X.astype(np.float32)
    X[:, 1], X[:, 2:-1] = X[:, 1].round(), X[:, 2:-1] + X[:, :1] > 0
    w = np.random.default_rng(0).uniform(0.5, 2, len(y)) if weighted else None
    for settings in (
        {"max_depth": 4, "min_samples_leaf": 60},
        {"max_depth": 3},
        {"max_depth": 4, "ccp_alpha": 0.004},
    ):
        peer = (DecisionTreeClassifier if classes else DecisionTreeRegressor)(
            criterion=criterion, **settings
        )
        ours = unpruned(criterion, **settings).fit(X, y, w)
        np.testing.assert_allclose(ours.predict(X), peer.fit(X, y, w).predict(X))
        np.testing.assert_allclose(ours.feature_importances_, peer.feature_importances_, atol=1e-9)
        assert ours.get_n_leaves() == peer.get_n_leaves()


@pytest.mark.parametrize("splits", ["binary", "multiway"])
@pytest.mark.parametrize("criterion", ["gini", "entropy", "gain_ratio"])
def test_a_tree_cut_at_a_depth_is_the_tree_grown_to_it(criterion, splits):
    X = customers(300)
    y = X.pop("churn")
    full = unpruned(criterion, splits=splits).fit(X, y).tree_
    for depth in (1, 3, 6):
        grown, cut = (
            unpruned(criterion, splits=splits, max_depth=depth).fit(X, y),
            full.cut(full.shape.depth >= depth),
        )
        np.testing.assert_array_equal(grown.tree_.shape.threshold, cut.shape.threshold)
        np.testing.assert_array_equal(grown.tree_.value, cut.value)


@pytest.mark.parametrize("pruning", ["none", "chi_square", "mdl", "pessimistic"])
def test_whole_weights_equal_repeated_rows(pruning):
    X = customers()
    y, w = X.pop("churn"), np.arange(len(X)) % 4
    model, rows = (
        h.TreeClassifier(pruning=pruning, min_samples_leaf=3),
        np.repeat(np.arange(len(X)), w),
    )
    assert model.fit(X, y, w).export_text() == model.fit(X.iloc[rows], y.iloc[rows]).export_text()


@pytest.mark.parametrize("splits", ["binary", "multiway"])
@pytest.mark.parametrize("classes", [0, 2, 5])
def test_thousands_of_levels_win_only_by_merit(splits, classes):
    X, y = linear(9000, 2, classes, noise=2)
    rng = np.random.default_rng(1)
    frame = pd.DataFrame(
        {
            "id": np.arange(9000).astype(str),
            "noise": rng.integers(3000, size=9000).astype(str),
            "x": X[:, 0],
        }
    )
    stump = unpruned("gini" if classes else "squared_error", splits=splits, max_depth=1)
    assert stump.fit(frame, y).feature_importances_.tolist() == [0, 0, 1]
    frame["telling"] = (y.argsort(kind="stable").argsort() // 5).astype(str)
    assert stump.fit(frame, y).feature_importances_.tolist() == [0, 0, 0, 1]


def test_missing_cells_take_a_learned_direction_or_else_the_largest_branch():
    x = np.array([1, 2, 3, 4, 5, np.nan, np.nan])[:, None]
    assert unpruned().fit(x, list("aabbbaa")).export_text().startswith("x0 <= 2.5 or missing: a")
    assert unpruned().fit(x, list("aaaaabb")).export_text().startswith("x0 is not missing: a")
    assert unpruned().fit(x[:5], list("aabbb")).predict([[np.nan]]).tolist() == ["b"]


def test_a_tree_deeper_than_pythons_stack():
    X, y = np.arange(3000)[:, None], np.arange(3000) % 2
    model = unpruned().fit(X, y)
    assert model.get_depth() == 2999
    assert (h.TreeClassifier.from_json(model.to_json()).predict(X) == y).all()
    assert len(model.export_text().splitlines()) == 2 * 2999


def test_costs_steer_the_split_and_the_labels():
    x, y = np.arange(12)[:, None], list("gggbgggbgbbb")
    costly = unpruned(max_depth=1, costs={("b", "g"): 5}).fit(x, y)
    weighted = unpruned(max_depth=1).fit(x, y, [5 if label == "b" else 1 for label in y])
    assert costly.predict(x).tolist() == weighted.predict(x).tolist() == list("ggg" + "b" * 9)
    assert unpruned(max_depth=1).fit(x, y).predict(x).tolist() != costly.predict(x).tolist()
    assert costly.predict_proba([[11]])[0, 0] == pytest.approx(5 / 9)


@pytest.mark.parametrize("criterion", ["entropy", "gain_ratio"])
def test_weather_gives_the_textbook_tree_and_gains(reference, criterion):
    X, y = reference.xy("weather")
    assert unpruned(criterion, splits="multiway").fit(X, y).rules().rule.tolist() == [
        "outlook = overcast",
        "outlook = rainy and windy = False",
        "outlook = rainy and windy = True",
        "outlook = sunny and humidity = high",
        "outlook = sunny and humidity = normal",
    ]
    for name, expected in reference.statistics["information_gain"]["attributes"].items():
        stump = unpruned(criterion, splits="multiway").fit(X[[name]], y)
        assert json.loads(stump.to_json())["nodes"][0]["gain"] == pytest.approx(expected["gain"])


@pytest.mark.parametrize(
    "settings",
    [{"criterion": "mse"}, {"pruning": "hard"}, {"max_depth": -1}, {"cp": -1}, {"confidence": 25}],
)
def test_bad_settings_are_named(settings):
    with pytest.raises(h.InputError, match=next(iter(settings))):
        h.TreeClassifier(**settings).fit(*linear(classes=2))
