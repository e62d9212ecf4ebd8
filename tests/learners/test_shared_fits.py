"""Each shared fit against refitting."""

import numpy as np
import pandas as pd
import pytest
from samples import customers, linear
from sklearn import ensemble, linear_model, model_selection, neighbors
from sklearn.base import clone
from sklearn.datasets import load_breast_cancer
from sklearn.decomposition import PCA
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import heldout as h
from heldout.data.dataset import read_dataset
from heldout.estimators.base import procedure_of
from heldout.fitting.sweep import Sweep
from heldout.learners.shared import sweep
from heldout.learners.shared.ridge import RidgePath
from heldout.model.foreign.fit import fit, fresh
from heldout.model.foreign.predict import predict

LOGISTIC = linear_model.LogisticRegression(tol=1e-10, max_iter=1000)
DEPTHS = {"max_depth": [1, 3, None]}
CASES = [
    (h.TreeClassifier(pruning="none"), DEPTHS | {"ccp_alpha": [0, 0.003, 0.02]}, "raw"),
    (
        h.TreeClassifier(pruning="none", splits="multiway", criterion="entropy"),
        DEPTHS | {"cp": [None, 0, 0.02]},
        "raw",
    ),
    (h.TreeRegressor(pruning="none"), DEPTHS | {"ccp_alpha": [0, 0.01]}, 0),
    (
        neighbors.KNeighborsClassifier(),
        {"n_neighbors": [1, 4, 9], "weights": ["uniform", "distance"]},
        3,
    ),
    (
        neighbors.KNeighborsRegressor(),
        {"n_neighbors": [1, 4, 9], "weights": ["uniform", "distance"]},
        0,
    ),
    (linear_model.Ridge(), {"alpha": [1e-3, 1, 100], "fit_intercept": [True, False]}, 0),
    (LOGISTIC, {"C": [10, 0.01, 1]}, 3),
    (ensemble.RandomForestClassifier(), {"n_estimators": [2, 7]}, 3),
    (ensemble.ExtraTreesRegressor(), {"n_estimators": [2, 7]}, 0),
    (ensemble.GradientBoostingRegressor(subsample=0.7), {"n_estimators": [2, 7]}, 0),
    (ensemble.HistGradientBoostingClassifier(), {"max_iter": [2, 7]}, 2),
    (
        make_pipeline(StandardScaler(), PCA(), LOGISTIC),
        {"pca__n_components": [2, 3], "logisticregression__C": [0.1, 1]},
        2,
    ),
    (
        h.Prepared(LOGISTIC),
        {"select": [3, None], "resample": [None, "smote"], "model__C": [0.1, 1]},
        "raw",
    ),
]


TAKING_WEIGHTS = [case for case in CASES if "n_neighbors" not in case[1]]


@pytest.mark.parametrize(
    ("model", "grid", "classes", "weighted"),
    [*((*case, False) for case in CASES), *((*case, True) for case in TAKING_WEIGHTS)],
)
def test_a_shared_fit_equals_refitting(model, grid, classes, weighted, monkeypatch):
    X, y = (customers(240), "churn") if classes == "raw" else linear(240, classes=classes)
    if classes == "raw":
        X["town"] = [f"t{k % 14}" if k < 220 else "new" for k in range(240)]
    weights = np.random.default_rng(0).uniform(0.2, 2, 240) if weighted else None
    data = read_dataset(X, y, sample_weight=weights)[0]
    train, test = np.arange(170), np.arange(170, 240)
    settings = list(model_selection.ParameterGrid(grid))
    expected = [
        predict(
            fit(fresh(clone(model).set_params(**each), 0), data.take(train)),
            data.take(test).X,
            data.target,
        )
        for each in settings
    ]

    monkeypatch.delattr(sweep, "refitted")
    base = procedure_of(model).untuned
    shared = Sweep([base.with_settings(each) for each in settings], 0, data.target)
    assert sum(len(learners.families) for _, learners in shared.groups) <= len(settings) / 2
    for ours, theirs in zip(shared.open(data)(train, test), expected, strict=True):
        np.testing.assert_allclose(ours.pred, theirs.pred, atol=1e-9)
        if classes:
            np.testing.assert_allclose(ours.proba, theirs.proba, atol=1e-5)


@pytest.mark.parametrize(
    "model", [linear_model.Ridge(3), linear_model.LinearRegression(fit_intercept=False)]
)
def test_exact_leave_one_out_equals_refitting(model, monkeypatch):
    X, y = linear(30)
    w = np.linspace(0.5, 1.5, 30)
    cv = model_selection.LeaveOneOut()
    expected = model_selection.cross_val_predict(model, X, y, cv=cv, params={"sample_weight": w})
    monkeypatch.delattr("heldout.fitting.jobs.Fit.work")
    for scheme in (cv, h.LeaveOneOut()):
        result = h.evaluate(model, pd.DataFrame(X), y, sample_weight=w, cv=scheme)
        np.testing.assert_allclose(result.predictions().predicted, expected)


def test_the_leave_one_out_error_is_rs(reference):
    X, y = reference.xy("concrete")
    result = h.evaluate(linear_model.LinearRegression(), X, y, cv=h.LeaveOneOut(), metric="mse")
    expected = reference.statistics["linear_model"]["leave_one_out_mse"]
    assert result.selected.estimate == pytest.approx(expected, rel=1e-9)


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
def test_a_logistic_path_that_does_not_converge_chooses_as_refitting_does():
    X, y = load_breast_cancer(return_X_y=True)
    folds = model_selection.KFold(3)
    search = linear_model.LogisticRegression(), {"C": [0.01, 0.1, 1, 10, 100]}
    ours = h.Tuned(*search, cv=folds, metric="log_loss").fit(X, y)
    peer = model_selection.GridSearchCV(*search, cv=folds, scoring="neg_log_loss").fit(X, y)
    expected = -peer.cv_results_["mean_test_score"]
    assert ours.cv_results_["mean_test_score"] == pytest.approx(expected, rel=0.02)


def test_a_bug_in_a_shared_fit_is_not_hidden_by_refitting(monkeypatch):
    monkeypatch.setattr(RidgePath, "_solve", lambda *_: [][0])
    with pytest.raises(IndexError):
        h.Tuned(linear_model.Ridge(), {"alpha": [1, 2]}).fit(*linear())


def test_a_setting_that_the_library_refuses_fails_alone():
    with pytest.warns(UserWarning, match="Some candidates failed"):
        tuned = h.Tuned(LOGISTIC, {"C": [-1, 1]}).fit(*linear(classes=2))
    assert [failure is None for failure in tuned.cv_results_["failure"]] == [False, True]
