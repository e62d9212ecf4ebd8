"""Sentences, tables and saved files agree with each other, and with the data."""

import base64
import io
import re

import numpy as np
import pandas as pd
import pytest
from samples import codes, customers, linear
from scipy.special import expit

import heldout as h


def words_of(result):
    return " ".join(str(result).split())


def saved_tables(result):
    links = re.findall(r'download="([^"]*)" href="data:text/csv;base64,([^"]*)"', result.to_html())
    return {name: pd.read_csv(io.BytesIO(base64.b64decode(content))) for name, content in links}


def cohort(rng, rows, intercept=-1.5, mean=0.0):
    X = rng.normal(mean, 1, size=(rows, 3))
    return X, rng.random(rows) < expit(X @ [1, 0.7, 0.5] + intercept)


@pytest.fixture
def rng():
    return np.random.default_rng(4)


def test_the_typical_error_is_set_beside_that_of_the_median(rng):
    x = rng.normal(size=(1_500, 1))
    y = 100 * np.exp(0.2 * x[:, 0] + 1.3 * rng.normal(size=1_500))
    result = h.evaluate("linear", x[:1_000], y[:1_000], cv=5)
    for each, rows in [(result, y[:1_000]), (result.test(x[1_000:], y[1_000:]), y[1_000:])]:
        [said] = re.findall(r"the median by (\d+), which is less than linear", words_of(each))
        assert float(said) == pytest.approx(np.abs(rows - np.median(y[:1_000])).mean(), rel=0.04)


def test_a_coefficient_keeps_two_digits_however_wide_its_interval(rng):
    X = pd.DataFrame({"ratio": rng.normal(0.9, 0.002, 150), "x": rng.normal(size=150)})
    result = h.evaluate(h.Tuned("linear", {"C": [1e9]}), X, rng.random(150) < expit(X.x), cv=3)
    [shown] = re.findall(
        r"Coefficients of.*? ratio (-?[\d.]+)", words_of(result).replace("odds ratio", "")
    )
    assert float(shown) == pytest.approx(result.table("coefficients").coefficient[1], rel=0.05)


@pytest.mark.parametrize("seed", range(3))
def test_effects_and_the_base_are_means_over_all_rows(seed):
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(rng.normal(size=(2_500, 6))).add_prefix("x")
    y = rng.random(2_500) < expit(1.6 * X.iloc[:, :5].sum(axis=1) + 0.4 * X.x5 - 6.5)
    result = h.evaluate("linear", X, y, cv=2, mute="all")
    curve = result.table("effects").query("column == 'x5'")
    exact = [result.model.predict_proba(X.assign(x5=at))[:, 1].mean() for at in curve.value]
    assert curve.prediction.mean() == pytest.approx(np.mean(exact), rel=0.12)
    base = result.explain(X[:1])["(base)"].iloc[0]
    assert base == pytest.approx(result.model.predict_proba(X)[:, 1].mean(), rel=0.12)


@pytest.mark.parametrize("n_levels", [18, 60])
def test_the_highest_level_is_that_of_all_levels(rng, n_levels):
    code = np.repeat(range(n_levels), [30] * (n_levels - 1) + [15])
    y = np.where(code == n_levels - 1, 30, code % 4) + rng.normal(size=len(code))
    X = pd.DataFrame({"shade": [f"s{k}x" for k in code], "x": rng.normal(size=len(code))})
    assert f"highest for s{n_levels - 1}x" in words_of(h.evaluate("linear", X, y, cv=3, mute="all"))


def test_the_first_screen_the_table_and_the_figure_lead_with_the_same_driver(rng):
    size = rng.normal(size=400)
    X = pd.DataFrame({f"size{k}": size + rng.normal(0, 0.2, 400) for k in range(3)})
    X["age"] = rng.normal(size=400)
    result = h.evaluate("linear", X, size + 0.6 * X.age + rng.normal(0, 0.5, 400), cv=5)
    first = saved_tables(result)["what-drives-linear.csv"].column[0]
    assert first.endswith("(with 2 columns like it)")
    assert f"depends most on {first}" in words_of(result)
    assert result.plot("importance").axes[0].get_yticklabels()[0].get_text()[:5] == first[:5]


def test_a_test_says_how_many_events_were_expected_and_seen(rng):
    run, (X, y) = h.evaluate("linear", *cohort(rng, 1_500), cv=3), cohort(rng, 800, -0.9)
    tested = run.test(X, y)
    expected = round(run.model.predict_proba(X)[:, 1].sum())
    assert f"in {expected} rows, and that is observed in {y.sum()}" in words_of(tested)
    assert "Its risks are too low" in words_of(tested)
    assert "miscalibrated" in codes(tested)


@pytest.mark.parametrize("models", ["linear", ["linear", "additive", "blend"]])
def test_a_test_says_whether_the_wanted_sensitivity_is_reached(rng, models, tmp_path):
    tuned = [h.Tuned(name, sensitivity=0.9) for name in np.ravel(models).tolist()]
    run = h.load(h.evaluate(tuned, *cohort(rng, 800), cv=3).save(tmp_path))
    easier, harder = (run.test(*cohort(rng, 2_000, mean=mean)) for mean in (0.7, -0.6))
    assert "a sensitivity of 0.9, which it reaches" in words_of(easier)
    assert "a sensitivity of 0.9, which it misses" in words_of(harder)
    assert ["missed-sensitivity" in codes(each) for each in (easier, harder)] == [False, True]


@pytest.mark.slow
def test_the_methods_claim_only_the_tuning_that_was_done():
    X, y = linear(200, classes=2)
    plain = h.evaluate(h.Tuned("linear", {"C": [1e9]}), X, y, cv=3).to_html()
    assert "tuning of" not in plain
    assert "penalised logistic" not in plain
    assert "tuning of C by 5 inner splits" in h.evaluate("linear", X, y, cv=3).to_html()
    centres = h.evaluate(h.Tuned("knn"), X, y, groups=np.arange(200) % 3).to_html()
    assert "by inner splits" in centres


@pytest.mark.parametrize("target", ["churn", "income"])
def test_saved_tables_hold_plain_numbers(target):
    result = h.evaluate(["linear", "stump"], customers(1_500), target, cv=3, by="plan")
    tables = saved_tables(result)
    own = result.scores().query(f"metric == '{result.to_dict()['metric']}'")
    board = tables["held-out-scores.csv"]
    figures = board[[board.columns[1], "95% interval lower", "95% interval upper"]]
    np.testing.assert_allclose(figures, own[["estimate", "lower", "upper"]])
    for name, table in tables.items():
        cells = table.select_dtypes(exclude="number").stack().dropna().astype(str)
        cells = cells[~cells.str.match(r"\d{4}-")]  # dates
        assert not cells.str.fullmatch(r"'?[-+<\d.,%() ]+( (to|of) [-+\d.,%() ]+| m?s)?").any(), (
            name
        )


def test_a_model_that_is_called_worse_looks_worse(rng):
    y, errors = rng.normal(50, 10, 80), rng.normal(0, 4, 80)
    printed = str(h.score(y, y_pred={"near": y + errors, "far": y + 1.003 * errors}))
    [near], [far, gap] = (
        re.findall(rf"^ +{name} +([-+\d.]+)", printed, re.M) for name in ("near", "far")
    )
    assert float(far) > float(near)
    assert float(gap) > 0
