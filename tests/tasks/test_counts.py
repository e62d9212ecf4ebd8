"""Counts, against statsmodels, scikit-learn and the distributions that they are drawn from."""

import io

import numpy as np
import pandas as pd
import pytest
from samples import codes, score_of
from scipy import stats
from sklearn.linear_model import LinearRegression
from sklearn.metrics import mean_poisson_deviance

import heldout as h


def policies(rows=500, seed=0, overdispersion=0.0):
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame({"age": rng.normal(size=rows), "urban": rng.integers(2, size=rows)})
    frame["years"] = rng.lognormal(size=rows)
    mean = frame.years * np.exp(1 + 0.5 * frame.age + 0.4 * frame.urban)
    factor = rng.gamma(1 / overdispersion, overdispersion, rows) if overdispersion else 1
    return frame.assign(claims=rng.poisson(mean * factor))


def fitted(frame, models="linear", **options):
    return h.evaluate(models, frame, "claims", **{"exposure": "years", "cv": 3} | options)


def test_the_deviance_is_scikit_learns_on_the_expected_counts():
    rows = policies()
    weights = np.random.default_rng(1).uniform(1, 3, len(rows))
    result = fitted(rows, sample_weight=weights)
    held_out = result.predictions().set_index("row").sort_index()
    expected = mean_poisson_deviance(rows.claims, held_out.predicted, sample_weight=weights)
    assert result.selected.estimate == pytest.approx(expected)
    given = h.score(
        rows.claims, y_pred=held_out.predicted, exposure=rows.years, sample_weight=weights
    )
    assert given.selected.estimate == pytest.approx(expected)


def test_linear_is_a_quasi_poisson_regression_with_an_offset():
    sm = pytest.importorskip("statsmodels.api")
    rows = policies(overdispersion=0.05).assign(years=lambda rows: rows.years.clip(0.7, 1.4))
    rows["claims"] = 3 * stats.poisson.rvs(rows.years * np.exp(rows.age / 2), random_state=0)
    X = sm.add_constant(rows[["age", "urban"]])
    peer = sm.GLM(rows.claims, X, sm.families.Poisson(), exposure=rows.years).fit(scale="X2")
    result = fitted(rows, h.Tuned("linear", {"alpha": [0]}))
    table = result.table("coefficients")
    np.testing.assert_allclose(table.rate_ratio, np.exp(peer.params), rtol=1e-5)
    np.testing.assert_allclose(table[["lower", "upper"]], peer.conf_int(), atol=1e-4)
    np.testing.assert_allclose(result.predict(rows).predicted, peer.fittedvalues, rtol=1e-5)


@pytest.mark.parametrize("model", ["linear", "tree", "boosting", LinearRegression()], ids=str)
def test_a_prediction_is_positive_and_in_proportion_to_the_exposure(model):
    result, new = fitted(policies(), model), policies(200, seed=1)
    predicted = result.predict(new).predicted
    assert (predicted > 0).all()
    np.testing.assert_allclose(
        result.predict(new.assign(years=2 * new.years)).predicted, 2 * predicted
    )
    np.testing.assert_allclose(result.model.predict(new.drop(columns="claims")), predicted)


def test_the_unit_of_the_exposure_changes_nothing():
    rows, models = policies(), ["linear", "additive", "extra_boosting"]
    in_days = fitted(rows.assign(years=365 * rows.years), models).scores()
    np.testing.assert_allclose(in_days.estimate, fitted(rows, models).scores().estimate, rtol=1e-4)


def test_the_baseline_is_the_rate_of_training():
    rows, new = policies(), policies(seed=1)
    expected = mean_poisson_deviance(new.claims, new.years * rows.claims.sum() / rows.years.sum())
    tested = fitted(rows).test(new, "claims")
    assert score_of(tested, "poisson_deviance", "baseline").estimate == pytest.approx(expected)


@pytest.mark.parametrize("overdispersion", [0, 1])
def test_ranges_are_whole_and_hold_at_small_and_large_means(overdispersion):
    result = fitted(policies(2_000, overdispersion=overdispersion))
    new = policies(20_000, 1, overdispersion)
    ranges = result.predict(new, level=0.9)
    is_held = new.claims.between(ranges.lower, ranges.upper)
    assert (ranges[["lower", "upper"]] % 1 == 0).all(axis=None) and ranges.lower.min() == 0
    assert is_held.groupby(pd.qcut(ranges.predicted, 5), observed=True).mean().min() > 0.89
    assert is_held[ranges.predicted > 20].mean() < 0.95


def test_monitor_expects_the_deviance_that_the_labels_then_show():
    result, new = fitted(policies(2_000, overdispersion=0.5)), policies(2_000, 1, 0.5)
    expected = result.monitor(new.drop(columns="claims")).expected
    assert expected.lower < result.test(new, "claims").selected.estimate < expected.upper


def test_an_exposure_among_the_features_is_named_and_a_declared_one_is_no_leak():
    rows = policies().assign(years=lambda rows: 100 * rows.years**2)
    rows["claims"] = stats.poisson.rvs(rows.years * np.exp(rows.age / 20), random_state=0)
    [leak] = [f for f in fitted(rows, exposure=None).findings if f.code == "target-leak"]
    assert "--exposure years" in leak.advice
    assert "target-leak" not in codes(fitted(rows))


@pytest.mark.parametrize(
    ("column", "cell", "message"),
    [
        ("claims", 1.5, "whole numbers from 0 on, but row 7 holds 1.5"),
        ("claims", -1, "but row 7 holds -1"),
        ("years", 0, '"years" must be above 0, but row 7 holds 0'),
        ("years", np.nan, "row 7 is empty"),
    ],
)
def test_a_bad_cell_is_named(column, cell, message):
    rows = policies().astype(float)
    rows.loc[7, column] = cell
    with pytest.raises(h.InputError, match=message):
        fitted(rows)


def test_new_rows_have_an_exposure_exactly_if_training_had():
    rows = policies()
    with pytest.raises(h.InputError, match='need their exposure: the column "years"'):
        fitted(rows).predict(rows.drop(columns="years"))
    with pytest.raises(h.InputError, match="fitted with no exposure"):
        fitted(rows, exposure=None, task="count").predict(rows, exposure="years")


def test_the_commands(cli):
    rows = policies()
    rows.to_csv("old.csv", index=False)
    rows.rename(columns={"years": "term"}).to_csv("new.csv", index=False)
    cli(
        "evaluate",
        "old.csv",
        "--target",
        "claims",
        "--exposure",
        "years",
        "--models",
        "linear",
        "--cv",
        3,
        "--jobs",
        1,
        "--out",
        "run",
    )
    assert "need their exposure" in cli("predict", "run", "new.csv", code=2).stderr
    written = cli("predict", "run", "new.csv", "--exposure", "term").stdout
    np.testing.assert_allclose(pd.read_csv(io.StringIO(written)), fitted(rows).predict(rows))
    assert written == cli("predict", "run", "old.csv").stdout
