import json
from pathlib import Path

import numpy as np
import pytest
from samples import Echo, Spy, customers, linear
from scipy import stats
from sklearn import metrics
from sklearn.calibration import CalibratedClassifierCV
from sklearn.linear_model import LinearRegression, LogisticRegression, Ridge, RidgeCV
from sklearn.model_selection import GridSearchCV, KFold
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, StandardScaler
from sklearn.svm import SVC
from sklearn.utils.estimator_checks import parametrize_with_checks

import heldout as h


@parametrize_with_checks(
    [
        h.Tuned(LogisticRegression(), {"C": [1, 2]}, cv=2),
        h.Tuned(Ridge(), {"alpha": [1, 2]}, cv=2),
        h.Prepared(LogisticRegression()),
        h.Prepared(Ridge()),
    ],
    expected_failed_checks=lambda model: (
        {
            f"check_sample_weight_equivalence_on_{kind}_data": "medians and scales are not weighted"
            for kind in ("dense", "sparse")
            if isinstance(model, h.Prepared)
        }
        | (
            {"check_dtype_object": "a failed search is a ValueError"}
            if isinstance(model, h.Tuned)
            else {}
        )
    ),
)
def test_scikit_learns_estimator_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize(
    ("metric", "scoring"),
    [("accuracy", "accuracy"), ("roc_auc", "roc_auc"), ("log_loss", "neg_log_loss")],
)
def test_it_stands_in_for_grid_search(metric, scoring):
    X, y = linear(200, classes=2)
    grid = {"n_neighbors": [9, 15, 31], "p": [1, 2]}
    ours = h.Tuned(KNeighborsClassifier(), grid, cv=KFold(4), metric=metric).fit(X, y)
    peer = GridSearchCV(KNeighborsClassifier(), grid, cv=KFold(4), scoring=scoring).fit(X, y)
    for column in ("mean_test_score", "std_test_score", "split2_test_score"):
        np.testing.assert_allclose(ours.cv_results_[column], np.abs(peer.cv_results_[column]))
    assert peer.cv_results_["mean_test_score"][ours.best_index_] == pytest.approx(peer.best_score_)
    refitted = KNeighborsClassifier(**ours.best_params_).fit(X, y)
    np.testing.assert_array_equal(ours.predict_proba(X), refitted.predict_proba(X))


def test_leave_one_out_picks_ridge_cvs_penalty():
    X, y = linear(40, 15)
    ours = h.Tuned(Ridge(), {"alpha": np.logspace(-2, 3, 9)}, cv=h.LeaveOneOut(), metric="mse").fit(
        X, y
    )
    peer = RidgeCV(np.logspace(-2, 3, 9)).fit(X, y)
    assert (ours.best_params_["alpha"], ours.best_score_) == pytest.approx(
        (peer.alpha_, -peer.best_score_)
    )


def test_one_se_takes_the_simplest_whatever_the_order_of_the_grid():
    tuned = h.Tuned(Ridge(), {"alpha": [1, 1e4, 30, 10, 0.1]}, rule="one_se", metric="mse").fit(
        *linear()
    )
    table = tuned.cv_results_
    best = table["mean_test_score"].argmin()
    near = (
        table["mean_test_score"]
        <= table["mean_test_score"][best] + table["std_test_score"][best] / 2
    )
    assert (
        tuned.best_params_["alpha"]
        == np.array(table["param_alpha"])[near].max()
        > table["param_alpha"][best]
    )


def test_random_search_draws_from_distributions():
    tuned = h.Tuned(Ridge(), {"alpha": stats.loguniform(0.1, 10)}, n_iter=7).fit(*linear())
    assert len(set(tuned.cv_results_["param_alpha"])) == 7


@pytest.mark.parametrize("role", ["groups", "time"])
@pytest.mark.parametrize(
    "wrap",
    [
        lambda tuned: tuned,
        lambda tuned: h.Prepared(tuned, scale=None),
        lambda tuned: h.Tuned(
            make_pipeline(FunctionTransformer(), make_pipeline(tuned)),
            {"functiontransformer__validate": [True]},
            cv=2,
        ),
    ],
)
def test_roles_reach_inner_splits_however_deep(role, wrap):
    log, values = [], np.random.default_rng(0).permutation(96) // 4
    X, y = np.arange(96.0)[:, None], linear(96)[1]
    model = wrap(h.Tuned(Spy(log), {"setting": [0, 1]}, cv=2))
    h.evaluate(model, X, y, cv=3, sample_weight=np.linspace(1, 2, 96), **{role: values})
    # The outer fits also predict their own training rows, for the training score.
    inner = [(values[train], values[asked]) for train, asked in log if not set(train) <= set(asked)]
    assert len(inner) >= 16
    for train, asked in inner:
        assert not set(train) & set(asked)
        assert role == "groups" or train.max() < asked.min()


def test_copies_of_a_bootstrap_row_stay_on_one_side_of_inner_splits():
    log = []
    h.evaluate(
        h.Tuned(Spy(log), {"setting": [0]}),
        np.arange(60.0)[:, None],
        linear(60)[1],
        cv=h.Bootstrap(2),
    )
    inner = [(set(train), set(asked)) for train, asked in log if not set(train) <= set(asked)]
    assert len(inner) == 15
    assert not any(train & asked for train, asked in inner)


def test_sigmoid_calibration_equals_scikit_learns():
    X, y = linear(200, classes=2)
    ours = h.Tuned(SVC(), cv=KFold(3), calibrate="sigmoid").fit(X, y)
    peer = CalibratedClassifierCV(SVC(), cv=KFold(3), ensemble=False).fit(X, y)
    np.testing.assert_allclose(ours.predict_proba(X), peer.predict_proba(X), atol=1e-4)


def test_isotonic_calibration_mends_a_bent_probability():
    rng = np.random.default_rng(0)
    p = rng.random(8000)
    tuned = h.Tuned(Echo(), calibrate="isotonic").fit(p[:, None] ** 3, rng.random(8000) < p)
    assert tuned.predict_proba([[0.2**3], [0.7**3]])[:, 1] == pytest.approx([0.2, 0.7], abs=0.06)


def test_thresholds_for_a_metric_a_sensitivity_and_costs():
    rng = np.random.default_rng(0)
    p = rng.beta(1, 4, 300)
    X, y = p[:, None], (rng.random(300) < p) * 1
    best = h.Tuned(Echo(), metric="f1", threshold="best").fit(X, y)
    assert metrics.f1_score(y, best.predict(X)) == pytest.approx(
        max(metrics.f1_score(y, p >= t) for t in p)
    )
    found = h.Tuned(Echo(), sensitivity=0.9).fit(X, y).predict(X)[y == 1].sum()
    assert found == np.ceil(0.9 * y.sum())
    assert (h.Tuned(Echo(), costs={(1, 0): 4}).fit(X, y).predict(X) == (p > 1 / 5)).all()


def test_a_misnamed_parameter_is_pointed_to():
    with pytest.raises(h.InputError, match='Did you mean "model__C"'):
        h.Tuned(h.Prepared(LogisticRegression()), {"C": [1]}).fit(*linear(classes=2))


@pytest.mark.parametrize(
    ("model", "name", "entry"),
    [
        (LinearRegression(), "concrete", "linear_model"),
        (LogisticRegression(C=np.inf), "diabetes", "logistic_model"),
    ],
)
def test_information_criteria_are_rs(reference, model, name, entry):
    expected, (X, y) = reference.statistics[entry], reference.xy(name)
    for each in (model, h.Prepared(model), make_pipeline(StandardScaler(), model)):
        found = h.information_criteria(each, X, y)
        k, n = expected["parameters_counted"], expected["n"]
        assert vars(found) == pytest.approx(
            {key: expected[key] for key in ("log_likelihood", "aic", "bic")}
            | {"n_parameters": k, "aicc": expected["aic"] + 2 * k * (k + 1) / (n - k - 1)},
            rel=1e-8,
        )


def test_penalised_models_count_effective_parameters():
    X, y = linear()
    centred = X - X.mean(axis=0)
    hat = centred @ np.linalg.solve(centred.T @ centred + 50 * np.eye(4), centred.T)
    assert h.information_criteria(Ridge(50), X, y).n_parameters == pytest.approx(np.trace(hat) + 2)
    counts = [
        h.information_criteria(LogisticRegression(C=C), *linear(classes=3)).n_parameters
        for C in (1e-7, 1e5)
    ]
    assert counts == pytest.approx([2, 10], abs=0.01)


def test_selection_with_no_resampling():
    X, y = linear(300, 6)
    sets = {"columns": [[0], [0, 5], [0, 1, 2, 3, 4, 5]]}
    assert h.Tuned(h.Prepared(LinearRegression()), sets, rule="bic").fit(X, y).best_params_ == {
        "columns": [0, 5]
    }
    tree = h.Tuned(h.TreeClassifier(pruning="none"), {"max_depth": [0, 2, 6]}, rule="mdl")
    assert tree.fit(X, (X[:, 0] > 0) & (X[:, 1] > 0) ^ (np.arange(300) % 15 == 0)).best_params_ == {
        "max_depth": 2
    }
    with pytest.raises(h.InputError, match="no likelihood"):
        h.Tuned(SVC(), {"C": [1]}, rule="aic").fit(X, y > 0)


def test_feature_sets_compete_and_simple_is_preferred():
    sets = {"useful": ["age", "plan"], "noise": ["income"]}
    result = h.evaluate(["linear", "stump"], customers(), "churn", feature_sets=sets, cv=5)
    assert result.best == "linear[useful]"
    assert len(result.model.predict(customers()[["age", "plan"]])) == 160
    X, y = linear(classes=2)
    twins = {
        "wide": LogisticRegression(),
        "narrow": h.Prepared(LogisticRegression(), columns=[0, 1]),
    }
    assert h.evaluate(twins, X, y, margin=0.1).best == "wide"
    assert h.evaluate(twins, X, y, margin=0.1, prefer="simple").best == "narrow"


def test_costs_beat_refusing_everyone(reference):
    result = h.evaluate(
        "linear", reference.frame("credit-g"), "class", costs={("bad", "good"): 5}, cv=5
    )
    assert result.scores().query("model == 'baseline'").estimate.iloc[0] == pytest.approx(0.7)
    assert result.selected.estimate <= 0.57


def test_a_configuration_file_holds_options_grids_and_feature_sets(cli):
    customers().to_csv("customers.csv", index=False)
    Path("run.toml").write_text(
        'target = "churn"\nmodels = ["linear"]\ncv = 3\njobs = 1\nselect = 2\n'
        '[grids.linear]\nC = [0.5, 2]\n[features]\nfew = ["age", "plan", "member"]\n'
    )
    summary = json.loads(
        cli(
            "evaluate", "customers.csv", "--config", "run.toml", "--cv", 4, "--json", "--out", "run"
        ).stdout
    )
    assert (summary["best"], summary["splits"]["count"]) == ("linear[few]", 4)
    choices = h.load("run").table("choices")
    assert set(choices.query("setting == 'C'").value) <= {0.5, 2}
    assert choices.query("setting == 'feature'").splits.sum() == 8
    assert "predicted" in cli("predict", "run", "customers.csv").stdout
    Path("run.toml").write_text("tagret = 'churn'")
    assert (
        'Did you mean "target"'
        in cli("evaluate", "customers.csv", "--config", "run.toml", code=2).stderr
    )


def test_information_criteria_do_not_depend_on_units():
    for model, classes in ((LinearRegression(), 0), (LogisticRegression(C=np.inf), 2)):
        X, y = linear(classes=classes)
        wild = h.information_criteria(model, X * [1e9, 1, 1, 1], y)
        assert vars(wild) == pytest.approx(vars(h.information_criteria(model, X, y)))


def test_one_se_chooses_alike_when_the_same_folds_are_repeated():
    X, y = linear()
    folds, grid = list(KFold(5).split(X)), {"alpha": np.geomspace(0.1, 1e3, 40)}
    once, repeated = (
        h.Tuned(Ridge(), grid, rule="one_se", metric="mse", cv=folds * times)
        .fit(X, y)
        .best_params_["alpha"]
        for times in (1, 9)
    )
    assert repeated == once


def test_the_built_in_logistic_regression_can_be_tuned_by_a_criterion():
    X, y = linear(classes=2)
    grid = {"C": [1e-4, 1]}
    own = h.Tuned(h.Prepared(LogisticRegression()), {"model__C": grid["C"]}, rule="aic").fit(X, y)
    built_in = h.Tuned("linear", grid, rule="aic").fit(X, y)
    assert built_in.best_score_ == pytest.approx(own.best_score_)
