import itertools
import re

import numpy as np
import pandas as pd
import pytest
from samples import customers, linear
from sklearn import model_selection
from sklearn.dummy import DummyRegressor
from sklearn.ensemble import BaggingRegressor
from sklearn.linear_model import (
    LinearRegression,
    LogisticRegression,
    OrthogonalMatchingPursuit,
    Ridge,
)
from sklearn.neighbors import KNeighborsRegressor
from sklearn.neural_network import MLPRegressor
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


@pytest.mark.slow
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


@pytest.mark.slow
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


@pytest.mark.slow
@pytest.mark.parametrize(
    ("model", "data", "verdict", "advice"),
    [
        (DecisionTreeClassifier(), linear(600, 8, classes=2), "Overfitting", "Prune"),
        (h.TreeRegressor(max_depth=1), noisy_wave(), "Underfitting", "max_depth="),
        (LinearRegression(), noisy_wave(), "Underfitting", "another kind of model"),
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


@pytest.mark.slow
def test_the_command_saves_what_it_prints(cli):
    customers().to_csv("c.csv", index=False)
    words = [
        "--full",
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
        (["linear", "tree", "blend"], {"param": "max_depth"}, "no parameter"),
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
def test_variance_leads_and_the_command_for_another_learner_runs(cli, reference):
    reference.frame("vowel").drop(columns="speaker").to_csv("v.csv", index=False)
    flags = ["--target", "Class", "--cv", 3, "--rounds", 5, "--jobs", 1]
    printed = cli("diagnose", "v.csv", "--model", "tree", *flags).stdout
    assert printed.startswith("Overfitting: tree has high variance")
    [(command, model)] = re.findall(r"(?s)To try [\w ]+: heldout (.*?--models\s+(\w+))", printed)
    assert f"Expect {model}" in cli(*command.split(), "--jobs", 1).stdout


@pytest.mark.slow
def test_a_tree_that_is_pruned_too_hard_is_not_said_to_overfit(reference):
    """Depth 3 fits the training rows about as the pruned tree does, and deeper trees do better."""
    by_errors = h.TreeClassifier(shrinkage=1.0, cv=10)
    diagnosis = h.diagnose({"tree": by_errors}, *reference.xy("diabetes"), cv=5, rounds=5)
    assert diagnosis.complexity_curve().estimate.iloc[-1] > diagnosis.to_dict()["score"]["estimate"]
    assert not diagnosis.verdict.startswith("Overfitting")


def test_a_trial_is_the_paired_difference_of_an_evaluation():
    X, y = linear(300)
    folds, stump = model_selection.KFold(5), h.TreeRegressor(pruning="none", max_depth=1)
    trials = h.diagnose(stump, X, y, values=[1, 3], cv=folds, rounds=5).trials().set_index("change")
    deeper = h.TreeRegressor(pruning="none", max_depth=3)
    [pair] = (
        h.evaluate({"1": stump, "3": deeper}, X, y, cv=folds)
        .compare()
        .query("model == '1'")
        .itertuples()
    )
    own = trials.loc["richer: max_depth=3"]
    assert own.difference == pytest.approx(-pair.difference)
    assert own.upper - own.lower > pair.upper - pair.lower  # since more were tried
    assert trials.difference.is_monotonic_increasing
    assert (trials.index[0], trials.verdict.iloc[0]) == ("another learner: linear", "better")


def test_a_model_with_no_known_setting_is_tuned_all_the_same():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(300, 20))
    found = h.diagnose(OrthogonalMatchingPursuit(n_nonzero_coefs=12), X, X.sum(axis=1), **QUICK)
    assert found.trials().set_index("change").verdict["tuned: n_nonzero_coefs"] == "better"
    assert found.verdict.startswith("Underfitting") and "Tune it" in found.verdict


def test_noise_columns_and_scales_have_their_remedies():
    X, y = linear(400, 40, noise=0.3)
    assert "Keep fewer features" in h.diagnose(KNeighborsRegressor(), X, y, **QUICK).verdict
    X = X[:, :4] * [1, 1000, 1, 1]
    assert "Scale its columns" in h.diagnose(KNeighborsRegressor(), X, y, **QUICK).verdict


def test_the_right_model_gets_no_advice():
    found = h.diagnose(LinearRegression(), *linear(1500), **QUICK)
    assert "none clearly helps" in found.verdict
    assert "better" not in set(found.trials().verdict)


def test_the_curves_say_that_they_are_of_the_unpruned_tree():
    found = h.diagnose("tree", *linear(200, classes=2), **QUICK)
    assert "This is tree with pruning=none" in " ".join(str(found).split())


@pytest.mark.slow
def test_a_tree_beside_its_bagged_and_boosted_forms(tmp_path):
    models = {"tree": h.TreeRegressor(pruning="none"), "bagging": "bagging", "boosting": "boosting"}
    found = h.diagnose(models, *noisy_wave(200), true_function=wave, rounds=10, cv=2, sizes=[0.5])
    found = h.load(found.save(tmp_path))
    variance = found.bias_variance(by="rows").groupby("model").variance.last()
    assert variance["tree"] > 2 * variance[["bagging", "boosting"]].max()
    for table in (found.trials(), found.learning_curve(), found.bias_variance()):
        assert table.model.unique().tolist() == list(models)
    assert len(found.plot("trials").axes) == 3
    assert len(found.plot("darts").axes[0].lines) == 4


def test_the_variance_of_a_mean_falls_with_its_rows():
    """It is σ²/n."""
    X, y = linear(400)
    found = h.diagnose(DummyRegressor(), X, y, rounds=600, cv=2, sizes=[0.1, 0.5])
    parts = found.bias_variance(by="rows")
    assert parts.rows.tolist() == [40, 200, 400]
    np.testing.assert_allclose(parts.variance, y.var() / parts.rows, rtol=0.3)


def test_depth_adds_variance_on_the_first_bit_and_leaves_bias_and_noise_alone():
    X = np.array(list(itertools.product([0, 1], repeat=9)))
    y = X[:, 0] ^ (np.random.default_rng(0).random(512) < 0.25)
    options = {"values": [1, 9], "true_function": lambda X: X[:, 0], "cv": 3, "sizes": [1]}
    parts = h.diagnose(h.TreeClassifier(pruning="none"), X, y, **options).bias_variance()
    flipped = np.mean(y != X[:, 0])
    np.testing.assert_allclose(parts.noise, flipped)
    np.testing.assert_allclose(parts.bias, 0, atol=0.02)
    # A full tree copies one noisy label, and so errs in 2p(1 - p) of the rows.
    assert parts.loss[1] == pytest.approx(2 * flipped * (1 - flipped), abs=0.03)


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
def test_depth_is_an_axis_of_a_network():
    X, y = linear(100)
    folds, options = model_selection.KFold(2), {"max_iter": 30, "random_state": 0}
    found = h.diagnose(
        MLPRegressor(hidden_layer_sizes=(4,), **options),
        X,
        y,
        param="depth",
        values=[1, 3],
        cv=folds,
        rounds=5,
    )
    deep = model_selection.cross_val_predict(
        MLPRegressor(hidden_layer_sizes=(4, 4, 4), **options), X, y, cv=folds
    )
    assert found.complexity_curve().estimate[1] == pytest.approx(np.sqrt(np.mean((deep - y) ** 2)))


@pytest.mark.slow
def test_auto_is_the_model_that_evaluate_chooses():
    found, result = (
        h.diagnose("auto", customers(), "churn", rounds=5),
        h.evaluate("auto", customers(), "churn"),
    )
    assert found.to_dict()["model"] == result.best
    assert f"expect ROC AUC {result.selected.estimate:.2f}" in found.verdict
    assert len(found.trials()) > 2 and "Bias and variance" in found.to_html()


def test_a_models_own_setting_is_no_remedy():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(200, 2))
    y = X[:, 0] * X[:, 1] + rng.normal(size=200)
    trials = h.diagnose(Ridge(), X, y, cv=3, rounds=5).trials()
    assert not trials.change.str.endswith("alpha=1").any()
