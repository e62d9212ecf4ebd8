"""Coefficients against statsmodels', and predictions that are worked out from them by hand."""

import re

import numpy as np
import pandas as pd
import pytest
from samples import customers
from scipy.special import expit, softmax
from sklearn.compose import make_column_transformer
from sklearn.linear_model import Lasso, LinearRegression, LogisticRegression, Ridge
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, PolynomialFeatures, StandardScaler

import heldout as h

FORMULA = "y ~ dose + weight + C(site, Treatment('north'))"
TERMS = {
    "(intercept)": "Intercept",
    "dose": "dose",
    "weight": "weight",
    "site = east": "C(site, Treatment('north'))[T.east]",
    "site = west": "C(site, Treatment('north'))[T.west]",
}
NUMBERS = ["coefficient", "lower", "upper"]


@pytest.fixture
def statsmodels():
    return pytest.importorskip("statsmodels.formula.api")


def trial(outcome, rows=600, seed=0):
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame(
        {
            "dose": rng.uniform(0, 0.01, rows),
            "weight": rng.normal(80_000, 9_000, rows),
            "site": rng.choice(["north", "east", "west"], rows, p=[0.5, 0.3, 0.2]),
        }
    )
    signal = 200 * frame.dose - (frame.weight - 80_000) / 15_000 + (frame.site == "east") - 1.5
    if outcome == "number":
        return frame.assign(y=signal + rng.normal(size=rows))
    steps = {"two classes": [0], "three classes": [-1, 1]}[outcome]
    return frame.assign(y=np.searchsorted(steps, signal + rng.logistic(size=rows)))


def fitted(model, frame, target="y", **options):
    return h.evaluate(model, frame, target, cv=3, mute="all", **options)


def ours(result):
    return result.table("coefficients").set_index("term")


def theirs(fit):
    return pd.concat([fit.params, fit.conf_int()], axis=1).loc[list(TERMS.values())]


def unpenalised(outcome):
    setting = {"alpha": [1e-9]} if outcome == "number" else {"C": [1e9]}
    return h.Tuned("linear", grid=setting)


def scaled_and_coded(estimator):
    columns = (StandardScaler(), ["dose", "weight"]), (OneHotEncoder(drop="first"), ["site"])
    return make_pipeline(make_column_transformer(*columns), estimator)


@pytest.mark.parametrize(
    "model",
    [unpenalised("number"), h.Prepared(LinearRegression()), scaled_and_coded(LinearRegression())],
    ids=["linear", "prepared", "pipeline"],
)
def test_least_squares_agrees_with_statsmodels(statsmodels, model):
    frame = trial("number")
    result = fitted(model, frame)
    table, expected = ours(result), theirs(statsmodels.ols(FORMULA, frame).fit())
    np.testing.assert_allclose(table.loc[list(TERMS), NUMBERS], expected, rtol=1e-5)
    assert table.note["site = north"].startswith("reference")
    assert "ordinary confidence intervals" in " ".join(str(result).split())


@pytest.mark.parametrize(
    "model",
    [unpenalised("two classes"), scaled_and_coded(LogisticRegression(C=1e9, tol=1e-10))],
    ids=["linear", "pipeline"],
)
@pytest.mark.parametrize("positive", [0, 1])
def test_odds_ratios_agree_with_statsmodels(statsmodels, model, positive):
    frame = trial("two classes")
    table = ours(fitted(model, frame, pos_label=positive)).loc[list(TERMS)]
    frame["y"] = (frame.y == positive).astype(int)
    expected = theirs(statsmodels.logit(FORMULA, frame).fit(disp=0))
    np.testing.assert_allclose(table[NUMBERS], expected, rtol=1e-3)
    ratios = table[["odds_ratio", "odds_ratio_lower", "odds_ratio_upper"]]
    np.testing.assert_allclose(np.log(ratios), expected, rtol=1e-3)


def test_many_classes_agree_with_statsmodels(statsmodels):
    frame = trial("three classes")
    table = ours(fitted(unpenalised("three classes"), frame))
    peer = statsmodels.mnlogit(FORMULA, frame).fit(disp=0)
    for label in (1, 2):
        own = table[table["class"] == label].loc[list(TERMS)]
        expected = [each[label - 1][list(TERMS.values())] for each in (peer.params, peer.bse)]
        np.testing.assert_allclose(own.coefficient, expected[0], rtol=1e-3)
        np.testing.assert_allclose((own.upper - own.lower) / 2 / 1.959964, expected[1], rtol=1e-3)


def test_groups_get_the_cluster_sandwich_of_statsmodels(statsmodels):
    groups = np.repeat(np.arange(60), 10)
    frame = trial("number", rows=60).iloc[groups].reset_index(drop=True)
    frame["y"] += np.random.default_rng(1).normal(size=600) / 2
    result = fitted(unpenalised("number"), frame, groups=groups)
    peer = statsmodels.ols(FORMULA, frame).fit("pinv", "cluster", {"groups": groups}, use_t=True)
    np.testing.assert_allclose(ours(result).loc[list(TERMS), NUMBERS], theirs(peer), rtol=1e-5)
    assert "allow for the 60 groups" in " ".join(str(result).split())


def test_weights_give_the_coefficients_of_weighted_least_squares(statsmodels):
    frame, weights = trial("number"), np.random.default_rng(1).lognormal(size=600)
    table = ours(fitted(unpenalised("number"), frame, sample_weight=weights)).loc[list(TERMS)]
    expected = theirs(
        statsmodels.wls(FORMULA, frame, weights=weights).fit("pinv", "HC1", use_t=True)
    )
    np.testing.assert_allclose(table[NUMBERS], expected, rtol=1e-5)


def test_intervals_under_a_penalty_hold_slopes_that_come_from_its_prior():
    held = []
    for seed in range(12):
        rng = np.random.default_rng(seed)
        X, slopes = rng.normal(size=(60, 25)), rng.normal(scale=20**-0.5, size=25)
        result = fitted(Ridge(20), X, X @ slopes + rng.normal(size=60))
        table = ours(result).drop("(intercept)")
        held += ((table.lower < slopes) & (slopes < table.upper)).tolist()
    assert 0.92 <= np.mean(held) <= 0.99
    assert "those of a plain regression" in " ".join(str(result).split())


def value_of(term, note, row):
    """What a reader multiplies a coefficient by."""
    if term == "(intercept)":
        return 1
    if term.endswith(" is missing"):
        return pd.isna(row[term.removesuffix(" is missing")])
    column, is_level, level = term.partition(" = ")
    if is_level:
        return str(row[column]).lower() == level.lower()
    if pd.isna(row[column]):
        return float(re.search(r"a gap counts as ([-\d.,e]+)", note)[1].replace(",", ""))
    return row[column]


def by_hand(table, rows):
    values = [
        [value_of(term.term, term.note, row) for term in table.itertuples()]
        for _, row in rows.iterrows()
    ]
    return np.array(values, dtype=float) @ table.coefficient.to_numpy()


@pytest.mark.parametrize(
    "model",
    ["linear", h.Prepared("linear", select=3), h.Prepared("linear", reduce=3)],
    ids=["plain", "selected", "reduced"],
)
def test_a_probability_can_be_worked_out_by_hand(model):
    frame = customers(300).drop(columns="joined")
    result = fitted(model, frame, "churn", pos_label="left")
    log_odds = by_hand(result.table("coefficients"), frame)
    np.testing.assert_allclose(expit(log_odds), result.predict(frame).proba_left, atol=1e-7)


def test_the_probabilities_of_many_classes_can_be_worked_out_by_hand():
    frame = trial("three classes", rows=200)
    result = fitted("linear", frame)
    by_class = [by_hand(terms, frame) for _, terms in result.table("coefficients").groupby("class")]
    expected = softmax(np.column_stack([np.zeros(200), *by_class]), axis=1)
    np.testing.assert_allclose(result.predict(frame).filter(like="proba"), expected, atol=1e-9)


def test_the_equation_in_the_report_gives_the_prediction():
    frame = trial("number", rows=200)
    result, row = fitted("linear", frame), frame[frame.site == "east"].iloc[:1]
    text = re.sub("<[^>]+>", "\n", result.to_html()).replace(",", "")
    total = float(re.search(r"^\s*y = (\S+)$", text, re.MULTILINE)[1])
    for sign, size, term in re.findall(r"^\s+([-+]) (\S+) (?:×|if) (.+)$", text, re.MULTILINE):
        total += float(sign + size) * value_of(term, "", row.iloc[0])
    assert total == pytest.approx(result.predict(row).predicted.iloc[0], rel=1e-6)


def test_columns_that_repeat_each_other_get_no_interval_without_a_penalty():
    frame = trial("number").drop(columns="site")
    frame["sum"] = 1e6 * frame.dose + frame.weight
    table = ours(fitted(make_pipeline(StandardScaler(), LinearRegression()), frame))
    assert table.lower[["dose", "weight", "sum"]].isna().all()
    assert "cannot separate it" in table.note["sum"]


def test_a_lasso_has_coefficients_and_no_intervals():
    frame = trial("number").drop(columns="site")
    result = fitted(make_pipeline(StandardScaler(), Lasso(0.05)), frame)
    scaler, lasso = result.model[0], result.model[1]
    np.testing.assert_allclose(ours(result).coefficient[1:], lasso.coef_ / scaler.scale_)
    assert ours(result).lower.isna().all()


def test_a_pipeline_that_is_not_linear_is_given_no_equation():
    frame = trial("number").drop(columns="site")
    result = fitted(make_pipeline(StandardScaler(), PolynomialFeatures(), Ridge()), frame)
    with pytest.raises(h.InputError, match="not linear in the columns"):
        result.table("coefficients")


def test_a_linear_model_that_lost_still_has_its_coefficients():
    frame = trial("number")
    frame["y"] += 30 * (abs(frame.dose - 0.005) < 0.002)
    result = fitted(["linear", "tree"], frame)
    assert result.best == "tree"
    with pytest.raises(h.InputError, match='Pass model="linear"'):
        result.table("coefficients")
    alone = fitted("linear", frame).table("coefficients")
    pd.testing.assert_frame_equal(result.table("coefficients", "linear"), alone)


def test_under_a_penalty_the_interval_is_that_of_the_plain_fit_and_holds_the_coefficient():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(400, 3))
    y = rng.random(400) < expit(X[:, 0])
    plain, shrunk = (ours(fitted(LogisticRegression(C=C), X, y)) for C in (1e9, 0.001))
    assert shrunk.upper["x0"] == pytest.approx(plain.upper["x0"], abs=0.01)
    assert shrunk.lower["x0"] == shrunk.coefficient["x0"] < 0.1
    np.testing.assert_allclose(shrunk.lower[2:], plain.lower[2:], atol=0.01)


def test_no_interval_is_given_where_the_rows_are_too_few_for_a_plain_fit():
    X, y = np.random.default_rng(0).normal(size=(40, 35)), np.arange(40.0)
    result = fitted(Ridge(20), X, y)
    assert result.table("coefficients").lower.isna().all()
    assert "too few for its 35 features" in " ".join(str(result).split())


@pytest.mark.parametrize("sizes", [[100] * 3, [100, 100, 3, 2, 2], [12] * 40, [12] * 40 + [2] * 9])
def test_the_notes_say_what_a_new_value_and_a_gap_add(sizes):
    codes = np.repeat(range(len(sizes)), sizes)
    y = codes % 7 * 3 + np.random.default_rng(0).normal(size=len(codes))
    result = fitted("linear", pd.DataFrame({"c": [f"level {k}" for k in codes]}), y)
    terms = ours(result)
    added = result.predict(pd.DataFrame({"c": ["new", None]})).predicted - terms.coefficient.iloc[0]
    [stated] = terms.note.str.extract(r"adds (\S+)$")[0].dropna().astype(float)
    is_pool = terms.note.str.contains("any value that is not listed")
    assert added.tolist() == pytest.approx(
        [*(terms.coefficient[is_pool].tolist() or [stated]), stated]
    )
