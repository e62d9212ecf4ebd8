"""``Prepared`` and ``Tuned`` around a built-in's name, and ``drop``: the command's options."""

import json
import pickle

import numpy as np
import pandas as pd
import pytest
from samples import customers, linear
from sklearn.base import clone, is_classifier, is_regressor
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import heldout as h

FRAME = customers()


def held_out(model, **options):
    return h.evaluate(model, FRAME, "churn", cv=2, mute="all", **options).predictions()


@pytest.mark.parametrize(
    ("flags", "models", "options"),
    [
        ("--models linear --select 3", h.Prepared("linear", select=3), {}),
        ("--models forest --impute mean", h.Prepared("forest", impute="mean"), {}),
        ("--models forest --reduce 2", h.Prepared("forest", reduce=2, scale="auto"), {}),
        ("--models boosting --calibrate sigmoid", h.Tuned("boosting", calibrate="sigmoid"), {}),
        (
            "--models tree,knn --resample over --threshold best",
            [h.Tuned(h.Prepared(n, resample="over"), threshold="best") for n in ("tree", "knn")],
            {},
        ),
        ("--models stump --drop age --drop plan", "stump", {"drop": ["age", "plan"]}),
        ("--models stump --drop-duplicates", "stump", {"drop_duplicates": True}),
    ],
)
@pytest.mark.slow
def test_python_gives_what_the_command_gives(cli, flags, models, options):
    pd.concat([FRAME, FRAME[:5]]).to_csv("t.csv", index=False)
    ran = cli("evaluate", "t.csv", "--target", "churn", "--cv", 2, "--json", *flags.split())
    result = h.evaluate(models, h.read_table("t.csv"), "churn", cv=2, **options)
    assert result.to_dict()["scores"] == json.loads(ran.stdout)["scores"]


def test_a_name_alone_is_the_built_in_in_either_wrapper():
    expected = held_out("linear")
    for model in (h.Prepared("linear"), h.Tuned("linear"), h.Prepared(h.Tuned("linear"))):
        pd.testing.assert_frame_equal(held_out(model), expected)


def test_a_grid_adds_to_the_built_ins_own_by_bare_names():
    tuned = h.Tuned("svm", {"C": [2], "select": [1, 2]}).fit(*linear(classes=2))
    assert {frozenset(each.items()) for each in tuned.cv_results_["params"]} == {
        frozenset({"model__kernel": kernel, "model__C": 2, "select": select}.items())
        for kernel in ("rbf", "linear")
        for select in (1, 2)
    }
    with pytest.raises(h.InputError, match=r'no parameter of svm called "kernal".*"kernel"'):
        h.Tuned("svm", {"kernal": ["rbf"]}).fit(*linear())


def test_a_built_in_after_auto_takes_its_place():
    models = [h.Prepared("auto", select=2), h.Tuned("knn", {"n_neighbors": [7]})]
    recipes = h.evaluate(models, FRAME, "churn", cv=2).to_dict()["recipes"]
    assert list(recipes) == [
        *("linear", "knn", "tree", "forest", "boosting"),
        *("additive", "kernel", "extra_boosting", "blend"),
    ]
    assert recipes["knn"]["grid"] == {"model__n_neighbors": [7]}
    assert recipes["forest"]["select"] == 2


def test_fitted_by_itself_it_takes_its_task_from_the_target():
    model = h.Prepared("linear")
    assert is_classifier(model.fit(FRAME.drop(columns="churn"), FRAME.churn))
    assert model.predict_proba(FRAME).shape == (160, 2)
    assert is_regressor(model.fit(*linear()))
    assert not hasattr(model, "predict_proba")
    assert cross_val_score(h.Tuned("knn"), *linear(noise=0.1), cv=2).min() > 0.6


def test_inside_a_pipeline_it_has_the_runs_task():
    X, y = linear(classes=4)
    result = h.evaluate(
        make_pipeline(StandardScaler(), h.Prepared("linear")), X, y, task="regression", cv=2
    )
    assert len(set(result.model.predict(X))) > 0.9 * len(X)  # some are held at an end of the scale


def test_a_results_model_has_scikit_learns_attributes_and_can_be_refitted():
    X, y = linear(classes=2)
    model = h.evaluate(h.Prepared("linear", scale=None), X, y, cv=2).model
    exactly = {"solver": "newton-cholesky", "tol": 1e-12}
    peer = LogisticRegression(C=model.best_params_["model__C"], **exactly).fit(X, y)
    inner = model.best_estimator_.model_
    np.testing.assert_allclose(inner.coef_, peer.coef_, atol=1e-6)
    np.testing.assert_allclose(inner.intercept_, peer.intercept_, atol=1e-6)
    np.testing.assert_allclose(model.decision_function(X), peer.decision_function(X), atol=1e-6)
    for copy in (clone(model).fit(X, y), pickle.loads(pickle.dumps(model))):
        np.testing.assert_allclose(copy.predict_proba(X), peer.predict_proba(X), atol=1e-6)


def test_a_dropped_column_is_no_feature_but_may_name_subgroups():
    result = h.evaluate("linear", FRAME, "churn", drop="plan", by="plan", cv=2, mute="all")
    expected = h.evaluate("linear", FRAME.drop(columns="plan"), "churn", cv=2, mute="all")
    pd.testing.assert_frame_equal(result.scores(), expected.scores())
    assert "basic" in set(result.scores(by="subgroup").subgroup)


@pytest.mark.parametrize(
    ("X", "drop", "message"),
    [
        (FRAME, ["plann"], 'Did you mean "plan"'),
        (FRAME, "churn", "has a role"),
        (np.ones((160, 2)), [0], "no column names"),
    ],
)
def test_a_wrong_drop_is_named(X, drop, message):
    with pytest.raises(h.InputError, match=message):
        h.evaluate("linear", X, "churn" if X is FRAME else FRAME.churn, drop=drop)
