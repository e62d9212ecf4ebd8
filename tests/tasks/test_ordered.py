"""Ordered classes, against statsmodels and scikit-learn."""

import numpy as np
import pandas as pd
import pytest
from samples import of_task, score_of
from sklearn.base import clone
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import cohen_kappa_score

import heldout as h

ORDER = ["low", "mid", "high"]
X, Y, _ = of_task("grades", 400)
RANK = Y.map(ORDER.index)


def fitted(models="linear", y=Y, **options):
    return h.evaluate(models, X, y, **{"order": ORDER, "cv": 3} | options)


def test_the_ranked_probability_score_of_two_rows():
    proba = [[0.5, 0.3, 0.2], [0.1, 0.1, 0.8]]
    first, second = (0.5**2 + 0.2**2) / 2, (0.1**2 + 0.8**2) / 2
    result = h.score(["low", "mid"], y_proba=proba, order=ORDER)
    assert result.to_dict()["metric"] == "rps"
    assert result.selected.estimate == pytest.approx((first + second) / 2)


def test_columns_go_by_their_names_or_by_classes_before_the_order():
    proba = fitted().predict(X).filter(like="proba_")
    expected, shuffled = (
        h.score(Y, y_proba=proba.to_numpy(), order=ORDER).selected,
        proba.sort_index(axis=1),
    )
    assert h.score(Y, y_proba=shuffled, order=ORDER).selected == expected
    assert (
        h.score(Y, y_proba=shuffled.to_numpy(), order=ORDER, classes=sorted(ORDER)).selected
        == expected
    )


def test_quadratic_kappa_is_scikit_learns():
    guesses, weights = Y.shift(fill_value="mid").where(X.d > 0, Y), np.abs(X.a)
    expected = cohen_kappa_score(
        Y, guesses, labels=ORDER, weights="quadratic", sample_weight=weights
    )
    result = h.score(Y, y_pred=guesses, order=ORDER, sample_weight=weights)
    assert result.to_dict()["metric"] == "quadratic_kappa"
    assert result.selected.estimate == pytest.approx(expected)


def test_linear_is_the_proportional_odds_model():
    ordinal = pytest.importorskip("statsmodels.miscmodels.ordinal_model")
    peer = ordinal.OrderedModel(RANK, X, distr="logit").fit(method="newton", disp=False)
    result = fitted(h.Tuned("linear", {"alpha": [0]}))
    table = result.table("coefficients").set_index("term")
    np.testing.assert_allclose(table.odds_ratio[X.columns], np.exp(peer.params[:4]), rtol=1e-4)
    ends, usual = table[["lower", "upper"]], peer.conf_int()
    np.testing.assert_allclose(ends.loc[list("acd")], usual.loc[list("acd")], atol=1e-4)
    assert ends.lower.b < usual.loc["b", 0], "the effect of b is curved, so it takes the sandwich"
    np.testing.assert_allclose(result.predict(X).filter(like="proba_"), peer.predict(X), atol=1e-5)
    cuts = peer.model.transform_threshold_params(peer.params)[1:-1]
    np.testing.assert_allclose(table.coefficient[:2].cumsum(), -cuts, atol=1e-4)


@pytest.mark.parametrize(
    "model", ["forest", "boosting", "knn", "tree", h.Prepared(LogisticRegression())], ids=str
)
def test_the_names_of_the_classes_change_nothing_but_the_names(model):
    named, numbered = fitted(model), fitted(model, RANK, order=None, task="ordered")
    assert score_of(named, "rps").estimate == pytest.approx(score_of(numbered, "rps").estimate)
    assert named.confusion_matrix().index.tolist() == named.model.classes_.tolist() == ORDER
    np.testing.assert_allclose(
        named.model.predict_proba(X), numbered.predict(X).iloc[:, 1:], atol=1e-6
    )


@pytest.mark.slow
def test_a_class_with_next_to_no_rows_breaks_no_fit():
    y = Y.where(np.arange(400) > 0, "fair")
    result = fitted(["linear", "additive"], y, order=["none", "low", "fair", "mid", "high"])
    proba = result.predict(X).filter(like="proba_")
    assert (proba.proba_none == 0).all() and proba.proba_fair.between(0, 0.02, "neither").all()
    np.testing.assert_allclose(proba.sum(axis=1), 1)
    assert score_of(result, "accuracy", "linear").estimate == pytest.approx(
        score_of(fitted(), "accuracy").estimate, abs=0.03
    )


def test_ordered_categories_bring_their_order():
    categories = Y.astype(pd.CategoricalDtype(ORDER, ordered=True))
    result = fitted(y=categories, order=None, task="ordered")
    assert result.selected == fitted().selected
    assert clone(result.model).fit(X, categories).classes_.tolist() == ORDER
    with pytest.raises(h.InputError, match="no order of their own"):
        clone(result.model).fit(X, Y)


def test_of_two_classes_the_higher_is_the_positive_one():
    summary = fitted(y=Y.replace("mid", "high"), order=["low", "high"]).to_dict()
    assert (summary["task"], summary["pos_label"]) == ("classification", "high")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"order": ["low", "mid", "top"]}, 'unknown label in row .* "high"'),
        ({"order": ["low", "mid", "low", "high"]}, "once each"),
        ({"order": "low,mid,high"}, "must be a list"),
        ({"order": None, "task": "ordered"}, "no order of their own"),
        ({"task": "regression"}, "is for the task ordered"),
    ],
)
def test_a_bad_order_is_refused(options, message):
    with pytest.raises(h.InputError, match=message):
        fitted(**options)


def test_a_test_row_outside_the_order_is_refused():
    with pytest.raises(h.InputError, match="unknown label in row 0"):
        fitted().test(X, Y.where(np.arange(400) > 0, "top"))


def test_the_command_takes_a_class_that_looks_like_a_gap(cli):
    X.assign(pain=Y.replace("low", "None")).to_csv("pain.csv", index=False)
    flags = "--target", "pain", "--order", "None, mid, high", "--models", "linear", "--cv", 3
    printed = cli("evaluate", "pain.csv", *flags, "--jobs", 1).stdout
    assert "400 rows" in printed and "None < mid < high" in printed
