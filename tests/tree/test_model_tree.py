"""Linear leaves, the limit on leaves, each column's gain, and what pruning took away."""

import json
import pickle
import sqlite3

import numpy as np
import pandas as pd
import pytest
from samples import linear
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

import heldout as h


def two_planes(rows=600, noise=0.0, seed=0):
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(rng.uniform(-1, 1, (rows, 3)), columns=["a", "b", "c"])
    X["kind"] = rng.choice(["p", "q", "r"], rows)
    y = np.where(X.a > 0, 20 + 2 * X.b, -3 * X.c) + (X.kind == "q") + rng.normal(0, noise, rows)
    return X, pd.Series(y, name="y")


def with_gaps():
    X, y = two_planes(noise=0.1)
    new = two_planes(200, seed=1)[0]
    new.loc[::7, "b"], new.loc[::9, "kind"], new.loc[::11, "kind"] = np.nan, None, "new"
    new.loc[3, "c"] = 40
    return X.mask(np.random.default_rng(0).random(X.shape) < 0.02), y, new


def model_tree(**settings):
    return h.TreeRegressor(leaves="linear", **settings)


def test_a_plane_gives_one_leaf_with_the_coefficients_of_least_squares():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(500, 2))
    y = 1 + X @ [2, -3] + rng.normal(0, 0.1, 500)
    tree, design = model_tree().fit(X, y), np.column_stack([np.ones(500), X])
    assert tree.get_n_leaves() == 1
    np.testing.assert_allclose(tree.predict(X), design @ np.linalg.lstsq(design, y)[0])


def test_a_leaf_is_smoothed_toward_its_parent_as_in_m5():
    """With one split the leaves are means, and p' = (n p + 15 q) / (n + 15)."""
    x = np.arange(60.0)
    y = np.where(x < 20, 0, 10.0)
    line = np.polyval(np.polyfit(x, y, 1), x)
    n = np.where(x < 20, 20, 40)
    found = model_tree().fit(x[:, None], y).predict(x[:, None])
    np.testing.assert_allclose(
        found, np.clip((n * y + 15 * line) / (n + 15), y - 1.18, y + 1.18), atol=0.01
    )


def test_it_errs_less_than_a_plain_tree_with_fewer_leaves():
    (X, y), (new, actual) = two_planes(noise=0.1), two_planes(2000, seed=1)
    new, actual = new[new.a.abs() > 0.02], actual[new.a.abs() > 0.02]
    own, plain = model_tree().fit(X.assign(a=np.sign(X.a)), y), h.TreeRegressor().fit(X, y)
    errors = own.predict(new.assign(a=np.sign(new.a))) - actual, plain.predict(new) - actual
    assert errors[0].std() < errors[1].std()
    assert own.get_n_leaves() < plain.get_n_leaves() / 3


def test_each_rule_reads_as_it_predicts():
    X, y = two_planes(noise=0.1)
    X = X.drop(columns="kind")
    tree = model_tree().fit(X, y)
    for rule in tree.rules().itertuples():
        rows = X.query(rule.rule)
        assert rule.function in tree.export_text()
        assert np.median(abs(rows.eval(rule.function) - tree.predict(rows))) < 1e-3
        assert rule.rmse == pytest.approx(
            np.sqrt(np.mean((tree.predict(rows) - y[rows.index]) ** 2))
        )


def test_units_and_whole_weights_change_nothing():
    X, y = two_planes(200, noise=0.3)
    weights = np.random.default_rng(0).integers(0, 3, 200)
    copies = np.repeat(np.arange(200), weights)
    expected = model_tree().fit(X.take(copies), y.take(copies)).predict(X)
    scaled = X.assign(b=X.b * 2**30)
    np.testing.assert_allclose(
        model_tree().fit(scaled, y, weights).predict(scaled), expected, atol=1e-6
    )


def test_a_far_cell_gives_no_wild_prediction():
    X, y = two_planes(noise=0.1)
    found = model_tree().fit(X, y).predict(X.assign(b=50.0, c=-50.0))
    assert y.min() - np.ptp(y) / 4 <= found.min() < found.max() <= y.max() + np.ptp(y) / 4


def test_it_is_stored_drawn_and_exported_like_any_tree(tmp_path):
    X, y, new = with_gaps()
    tree = model_tree().fit(X, y)
    expected = tree.predict(new)
    for other in (h.TreeRegressor.from_json(tree.to_json()), pickle.loads(pickle.dumps(tree))):
        np.testing.assert_array_equal(other.predict(new), expected)
    with sqlite3.connect(":memory:") as database:
        new.to_sql("new", database)
        found = database.execute(f"SELECT {tree.export_sql(dialect='sqlite')} FROM new").fetchall()
    np.testing.assert_allclose(np.ravel(found), expected)
    assert " * " in tree.explain(new.iloc[0]) and " * " in tree.export_dot()
    assert tree.plot(max_leaves=2).axes


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("model", ["model_tree", h.Prepared("model_tree", outliers="clip")])
def test_a_run_of_it_exports_what_it_predicts(model, tmp_path):
    runtime = pytest.importorskip("onnxruntime")
    X, y, new = with_gaps()
    result = h.load(h.evaluate(model, X, y, cv=3).save(tmp_path / "run"))
    expected = result.predict(new).predicted
    with sqlite3.connect(":memory:") as database:
        new.to_sql("new", database)
        sql = result.export(tmp_path / "m.sql", dialect="sqlite").read_text()
        np.testing.assert_allclose(
            np.ravel(database.execute(f"SELECT {sql} FROM new").fetchall()), expected
        )
    cells = {name: new[[name]].to_numpy(float) for name in "abc"}
    cells["kind"] = new[["kind"]].fillna("").to_numpy(object)
    session = runtime.InferenceSession(result.export(tmp_path / "m.onnx"))
    np.testing.assert_allclose(session.run(None, cells)[0].ravel(), expected)


@pytest.mark.parametrize("damage", [{"column": "z"}, {"level": "z"}, {"times": "x"}])
def test_a_damaged_function_is_refused(damage):
    stored = json.loads(model_tree().fit(*two_planes()).to_json())
    stored["nodes"][0]["function"]["terms"][0] |= damage
    with pytest.raises(h.InputError, match="damaged"):
        h.TreeRegressor.from_json(json.dumps(stored))


def test_another_pruning_is_refused():
    with pytest.raises(h.InputError, match="pruned as in M5"):
        model_tree(pruning="mdl").fit(*two_planes())


@pytest.mark.parametrize("leaves", [2, 5, 12])
@pytest.mark.parametrize("classes", [0, 3])
def test_a_limit_on_leaves_gives_scikit_learns_tree(leaves, classes):
    X, y = linear(400, classes=classes)
    own, peer = (
        (h.TreeClassifier, DecisionTreeClassifier)
        if classes
        else (h.TreeRegressor, DecisionTreeRegressor)
    )
    tree = own(pruning="none", max_leaf_nodes=leaves).fit(X, y)
    assert tree.get_n_leaves() == leaves
    assert tree.predict(X) == pytest.approx(peer(max_leaf_nodes=leaves).fit(X, y).predict(X))


@pytest.mark.parametrize("criterion", ["entropy", "gain_ratio"])
def test_the_gains_on_the_weather_are_quinlans(reference, criterion):
    X, y = reference.xy("weather")
    tree = h.TreeClassifier(criterion=criterion, splits="multiway", pruning="none").fit(X, y)
    expected = pd.DataFrame(reference.statistics["information_gain"]["attributes"]).T
    found = tree.gains().set_index("column")
    np.testing.assert_allclose(found, expected.loc[found.index, found.columns], rtol=1e-8)
    # On sunny and on rainy days, one column parts 2 rows from 3: 0.971 bits.
    below = [tree.gains(node).iloc[0] for node in (1, 2, 3)]
    assert sorted(round(each.gain, 3) for each in below) == [0, 0.971, 0.971]


def test_gains_are_refused_for_a_node_or_rows_that_are_not_there():
    tree = h.TreeRegressor(max_depth=1).fit(*two_planes())
    with pytest.raises(h.InputError, match="no node 3"):
        tree.gains(3)
    with pytest.raises(h.InputError, match="need the training rows"):
        pickle.loads(pickle.dumps(tree)).gains()


def test_the_command(cli):
    X, y = two_planes(200, noise=0.1)
    X.assign(y=y, coin=np.random.default_rng(0).random(200) < 0.2).to_csv("t.csv", index=False)
    words = ["tree", "t.csv", "--cv", 3, "--jobs", 1, "--target"]
    printed = cli(*words, "y", "--leaves", "linear", "--max-leaves", 2, "--gains").stdout
    assert "2 leaves" in printed and " * c" in printed and "gain ratio" in printed
    assert "for a target of numbers" in cli(*words, "coin", "--leaves", "linear", code=2).stderr
    printed = cli(*words, "coin", "--one-se").stdout
    assert "1 leaf" in printed and " <= " in printed.partition("What was pruned")[2]
