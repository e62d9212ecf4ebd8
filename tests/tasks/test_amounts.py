"""The errors of skewed amounts, and the learners that are fitted to them."""

import numpy as np
import pandas as pd
import pytest
from samples import score_of
from sklearn import metrics

import heldout as h

LEARNERS = ("linear", "additive", "boosting", "extra_boosting")


def amounts(rows=2_000, seed=0):
    """Log-normal around one of two levels, so that the best prediction for each metric is known."""
    rng = np.random.default_rng(seed)
    X = pd.DataFrame({"large": rng.integers(2, size=rows), "noise": rng.normal(size=rows)})
    return X, pd.Series(level_of(X) * rng.lognormal(size=rows), name="amount")


def level_of(X):
    return np.where(X.large, 3_000, 1_000)


def test_the_metrics_are_scikit_learns_and_their_definition():
    X, y = amounts(200)
    predicted, weights = level_of(X), np.abs(X.noise)
    result = h.score(y, y_pred=predicted, sample_weight=weights)
    expected = {
        "wape": weights @ np.abs(y - predicted) / (weights @ y),
        "mape": metrics.mean_absolute_percentage_error(y, predicted, sample_weight=weights),
        "rmsle": metrics.root_mean_squared_log_error(y, predicted, sample_weight=weights),
    }
    assert {name: score_of(result, name).estimate for name in expected} == pytest.approx(expected)


@pytest.mark.parametrize("model", LEARNERS)
@pytest.mark.parametrize(
    ("metric", "log_factor"), [("rmse", 0.5), ("mae", 0), ("rmsle", 0), ("mape", -1)]
)
def test_a_learner_predicts_what_its_metric_asks_for(model, metric, log_factor):
    """Of such a distribution, those are the mean, the median, and the mode (Gneiting, 2011)."""
    X, y = amounts()
    result = h.evaluate(model, X, y, metric=metric, cv=2, mute="all")
    found = np.log(result.model.predict(X).sum() / level_of(X).sum())
    assert found == pytest.approx(log_factor, abs=0.2)


@pytest.mark.parametrize(("metric", "factor"), [("wape", 1), ("rmsle", 1), ("mape", np.exp(-1))])
def test_so_does_the_baseline(metric, factor):
    X, y = amounts(10_000)
    summary = h.evaluate("stump", X, y / level_of(X) * 1000, metric=metric, cv=2).to_dict()
    assert summary["baseline_predicts"] == pytest.approx(1000 * factor, rel=0.1)


def test_linear_is_the_median_regression_and_says_so():
    sm = pytest.importorskip("statsmodels.api")
    X, y = amounts()
    result = h.evaluate(h.Tuned("linear", {"alpha": [0]}), X, y, metric="mae", cv=2)
    peer = sm.QuantReg(y, sm.add_constant(X)).fit()
    table = result.table("coefficients")
    assert (np.abs(table.coefficient.to_numpy() - peer.params) < peer.bse / 3).all()
    assert table.lower.isna().all()
    assert "median regression" in str(result)


def test_a_tuning_metric_of_its_own_keeps_a_learner_at_the_mean():
    X, y = amounts()
    result = h.evaluate(h.Tuned("linear", metric="rmse"), X, y, metric="mae", cv=2)
    assert result.model.predict(X).mean() == pytest.approx(y.mean())


def test_they_are_listed_only_where_they_mean_something():
    X, y = amounts(200)

    def listed(y):
        return set(h.score(y, y_pred=level_of(X)).scores().metric) & {"wape", "mape", "rmsle"}

    with_zero, with_debt = y.where(y.index > 0, 0), y - 1_000
    assert (listed(with_zero), listed(with_debt)) == ({"wape", "rmsle"}, set())
    with pytest.raises(h.InputError, match='"amount" is 0 in 1 row'):
        h.evaluate("linear", X, with_zero, metric="mape")
    with pytest.raises(h.InputError, match="takes logarithms"):
        h.evaluate("linear", X, with_debt, metric="rmsle")


def test_a_users_own_mape_is_not_taken_for_the_built_in_one(tmp_path):
    def in_percent(y, predicted, weights):
        return 100 * metrics.mean_absolute_percentage_error(y, predicted)

    X, y = amounts(200)
    result = h.evaluate(
        "linear", X, y, metric=h.Metric("mape", in_percent, greater_is_better=False), cv=2
    )
    assert result.selected.estimate > 50
    with pytest.raises(h.InputError, match="your own metric"):
        h.load(result.save(tmp_path)).test(X, y)
