import re

import numpy as np
import pandas as pd
import pytest
from samples import customers, linear
from sklearn import model_selection
from sklearn.ensemble import BaggingRegressor
from sklearn.linear_model import LinearRegression, LogisticRegression, Ridge
from sklearn.neighbors import KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import PolynomialFeatures
from sklearn.tree import DecisionTreeClassifier

import heldout as h

QUICK = {"rounds": 5, "cv": 3}


def wave(X):
    return np.sin(3 * X[:, 0])


def noisy_wave(rows=500):
    rng = np.random.default_rng(0)
    X = rng.uniform(-1, 1, (rows, 1))
    return X, wave(X) + rng.normal(0, 0.3, rows)


def test_the_curves_are_scikit_learns():
    X, y = linear(200)
    folds, values = model_selection.KFold(4), [1, 5, 25]
    found = h.diagnose(KNeighborsRegressor(), X, y, values=values, cv=folds, metric="mse", rounds=5)
    trained, held_out = model_selection.validation_curve(
        KNeighborsRegressor(),
        X,
        y,
        param_name="n_neighbors",
        param_range=values,
        cv=folds,
        scoring="neg_mean_squared_error",
    )
    curve, learning = found.complexity_curve(), found.learning_curve()
    np.testing.assert_allclose(curve.estimate, -held_out.mean(axis=1))
    np.testing.assert_allclose(curve.train, -trained.mean(axis=1), atol=1e-12)
    np.testing.assert_allclose(learning.rows, [15, 37.5, 75, 112.5, 150], atol=1)
    assert learning.estimate.iloc[-1] == pytest.approx(-held_out[1].mean())
    assert learning.estimate.iloc[0] > learning.estimate.iloc[-1]


def test_the_three_parts_match_their_analytic_values():
    """A line fitted to x + (x² - 1) / 2 of a normal x misses the second term, of variance 1/2. With
    p coefficients, noise gives it a variance of p σ²/n; that term adds E[(1 + x²)(x² - 1)²]/4n =
    3/n."""
    rng, rows, noise = np.random.default_rng(0), 4_000, 4.0
    X = rng.normal(size=(rows, 6))

    def truth(X):
        return X[:, 0] + (X[:, 0] ** 2 - 1) / 2

    y = truth(X) + rng.normal(0, noise**0.5, rows)
    [parts] = (
        h.diagnose(LinearRegression(), X, y, true_function=truth, cv=2, sizes=[1])
        .bias_variance()
        .itertuples()
    )
    assert parts.noise == pytest.approx(noise, rel=0.06)
    assert parts.bias == pytest.approx(0.5, rel=0.15)
    assert parts.variance == pytest.approx((7 * noise + 3 + 5 * 0.5) / rows, rel=0.15)
    assert parts.loss == pytest.approx(parts.bias + parts.variance + parts.noise)


def test_depth_trades_bias_for_variance_and_bagging_lowers_it():
    options = {"true_function": wave, "rounds": 20, "cv": 2, "sizes": [1]}
    tree = h.TreeRegressor(pruning="none")
    parts = h.diagnose(tree, *noisy_wave(), values=[1, 3, 20], **options).bias_variance()
    assert parts.bias.iloc[0] > 3 * parts.bias.iloc[1:].max()
    assert parts.variance.iloc[2] > 3 * parts.variance.iloc[:2].max()
    bagged = h.diagnose(
        BaggingRegressor(tree, 10), *noisy_wave(), values=[20], **options
    ).bias_variance()
    assert bagged.variance[0] < 0.75 * parts.variance.iloc[2]


def test_noise_is_told_from_bias_only_where_it_can_be():
    parts = h.diagnose("tree", *linear(200, classes=3), **QUICK).bias_variance()
    assert parts.columns.tolist() == [
        "value",
        "loss",
        "variance",
        "bias_and_noise",
        "bias",
        "noise",
    ]
    np.testing.assert_allclose(parts.loss, parts.variance + parts.bias_and_noise)
    assert parts[["bias", "noise"]].isna().all(axis=None)
    rng = np.random.default_rng(0)
    X = rng.integers(5, size=(1000, 1))
    repeated = h.diagnose(Ridge(), X, X[:, 0] + rng.normal(0, 2, 1000), values=[1], **QUICK)
    assert repeated.bias_variance().noise[0] == pytest.approx(4, rel=0.15)


@pytest.mark.parametrize(
    ("model", "data", "verdict", "advice"),
    [
        (DecisionTreeClassifier(), linear(600, 8, classes=2), "Overfitting", "Prune"),
        (h.TreeRegressor(max_depth=1), noisy_wave(), "Underfitting", "max_depth="),
        (LinearRegression(), noisy_wave(), "Underfitting", "richer model"),
        (LogisticRegression(), linear(2000, classes=2), "Neither", "would hardly help"),
        (Ridge(), linear(120, 50, noise=0.5), "Neither", "Collect more rows"),
    ],
)
def test_the_verdict(model, data, verdict, advice):
    said = h.diagnose(model, *data, rounds=5, cv=5).verdict
    assert said.startswith(verdict)
    assert advice in said


@pytest.mark.parametrize(
    ("model", "param"),
    [("linear", "C"), ("knn", "n_neighbors"), ("boosting", "max_iter"), ("rules", "max_depth")],
)
def test_built_in_models_have_a_natural_setting(model, param):
    found = h.diagnose(model, customers(), "churn", cv=2, rounds=5, sizes=[1])
    assert found.to_dict()["param"] == param
    assert found.complexity_curve().estimate.nunique() > 2


def test_permutations_and_importance():
    X, y = linear(200)
    found = h.diagnose(Ridge(), X, y, permutations=19, importance=True, **QUICK)
    assert found.p_value == pytest.approx(1 / 20)
    lost = found.importance().set_index("column")
    assert lost.index[:2].tolist() == ["x0", "x3"]
    assert lost.lower["x0"] > 0 > lost.lower["x1"]
    assert h.diagnose(Ridge(), X[:, 1:3], y, permutations=19, **QUICK).p_value > 0.05


def test_the_command_saves_what_it_prints(cli):
    customers().to_csv("c.csv", index=False)
    words = [
        "--model",
        "knn",
        "--values",
        "1,9",
        "--cv",
        3,
        "--rounds",
        5,
        "--jobs",
        1,
        "--out",
        "run",
    ]
    printed = cli("diagnose", "c.csv", "--target", "churn", *words).stdout
    own = h.diagnose("knn", customers(), "churn", values=[1, 9], **QUICK)
    pd.testing.assert_frame_equal(h.load("run").bias_variance(), own.bias_variance())
    assert printed.rstrip() == repr(own)
    assert "holds no model" in cli("predict", "run", "c.csv", code=2).stderr


@pytest.mark.parametrize(
    ("model", "options", "message"),
    [
        ("auto", {}, "one model"),
        (Ridge(), {"param": "alhpa"}, 'Did you mean "alpha"'),
        (Ridge(), {"param": "tol"}, "which values"),
        (Ridge(), {"values": [-1]}, "failed at every value"),
    ],
)
def test_bad_questions_are_named(model, options, message):
    with pytest.raises(h.InputError, match=message):
        h.diagnose(model, *linear(), **options, **QUICK)


def polynomial_on_a_cosine(degree, seed):
    """The example "Underfitting vs. Overfitting" of scikit-learn's gallery."""
    rng = np.random.RandomState(seed)
    x = np.sort(rng.rand(30))
    y = np.cos(1.5 * np.pi * x) + 0.1 * rng.randn(30)
    model = make_pipeline(PolynomialFeatures(degree), LinearRegression())
    return h.diagnose(model, x[:, None], y, rounds=5, cv=5, sizes=[0.5])


@pytest.mark.parametrize("seed", [0, 1])
def test_wild_errors_do_not_hide_overfitting(seed):
    found = polynomial_on_a_cosine(15, seed)
    assert found.verdict.startswith("Overfitting")
    assert found.to_dict()["more_rows"] != "no"
    own = found.complexity_curve().iloc[-1]
    assert (own.value, own.estimate) == (15, pytest.approx(found.to_dict()["score"]["estimate"]))


def test_weak_evidence_is_not_read_as_no():
    found = polynomial_on_a_cosine(15, seed=4)
    assert found.to_dict()["fit"] in ("cannot tell", "overfitting")


@pytest.mark.slow
def test_variance_leads_and_the_command_for_a_forest_runs(cli, reference):
    reference.frame("vowel").drop(columns="speaker").to_csv("v.csv", index=False)
    flags = ["--target", "Class", "--cv", 3, "--rounds", 5, "--jobs", 1]
    printed = cli("diagnose", "v.csv", "--model", "tree", *flags).stdout
    assert printed.startswith("Overfitting: tree has high variance")
    [command] = re.findall(r"(?s)To try a forest: heldout (.*?--models\s+forest)", printed)
    assert "Expect forest" in cli(*command.split(), "--jobs", 1).stdout


@pytest.mark.slow
def test_a_tree_that_is_pruned_too_hard_is_not_said_to_overfit(reference):
    """Depth 3 fits the training rows about as the pruned tree does, and deeper trees do better."""
    by_errors = h.TreeClassifier(shrinkage=1.0, cv=10)
    diagnosis = h.diagnose({"tree": by_errors}, *reference.xy("diabetes"), cv=5, rounds=5)
    assert diagnosis.complexity_curve().estimate.iloc[-1] > diagnosis.to_dict()["score"]["estimate"]
    assert not diagnosis.verdict.startswith("Overfitting")
