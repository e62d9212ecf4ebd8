"""Intervals hold what their sentences say: with copies, for one period, and under a time limit."""

import numpy as np
import pandas as pd
import pytest
from samples import codes, linear, score_of
from scipy import stats
from scipy.special import expit
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.neighbors import KNeighborsRegressor

import heldout as h


def width(score):
    return score.upper - score.lower


def months(n_months, rows, seed=0):
    """Each month has noise of its own size."""
    rng, month = np.random.default_rng(seed), np.repeat(range(n_months), rows)
    x, spread = rng.normal(size=len(month)), rng.lognormal(0, 0.3, n_months)[month]
    return pd.DataFrame({"month": month, "x": x, "y": x + rng.normal(0, spread)})


class TestCopies:
    @pytest.mark.parametrize("columns", [1, 4])
    @pytest.mark.parametrize("cv", ["auto", h.Holdout(0.5), h.Bootstrap(10)])
    def test_they_add_no_certainty(self, columns, cv):
        X, y = linear(150, columns)
        once = h.evaluate(LinearRegression(), X, y, cv=cv)
        often = h.evaluate(LinearRegression(), np.tile(X, (4, 1)), np.tile(y, 4), cv=cv)
        assert width(often.selected) == pytest.approx(width(once.selected), rel=0.3)
        assert ("duplicate-rows", "note") in [(each.code, each.severity) for each in often.findings]

    def test_a_model_that_memorises_gains_nothing_by_them_also_once_saved(self, tmp_path):
        X, y = linear(200, noise=100)
        copied = np.random.default_rng(0).integers(200, size=700)
        result = h.evaluate(KNeighborsRegressor(1), X[copied], y[copied], metric="r2")
        assert result.selected.upper < 0
        loaded = h.load(result.save(tmp_path))
        assert "with copies together" in " ".join(str(loaded).split())
        assert loaded.predictions().equals(result.predictions())

    def test_nor_do_they_in_a_test_or_in_given_predictions(self):
        X, y = linear(400)
        result = h.evaluate("linear", X[:300], y[:300], cv=3)
        rows = np.arange(300, 400)
        for judge in (
            lambda rows: result.test(X[rows], y[rows]),
            lambda rows: h.score(y[rows], y_pred=X[rows, 0]),
        ):
            once, often = judge(rows).selected, judge(np.tile(rows, 5)).selected
            assert width(often) == pytest.approx(width(once), rel=0.15)

    @pytest.mark.parametrize(("n_rows", "n_copies"), [(1, 100), (4, 25)])
    def test_many_of_a_few_rows_are_found_too(self, n_rows, n_copies):
        X, y = linear(200, classes=2, noise=100)
        rows = np.append(np.arange(200), np.repeat(range(n_rows), n_copies))
        result = h.evaluate("tree", X[rows], y[rows], cv=5)
        assert result.to_dict()["splits"]["unit"] == "distinct rows"
        assert result.selected.lower < 0.5

    def test_equal_rows_of_coarse_columns_are_different_cases(self):
        rng = np.random.default_rng(0)
        X = rng.integers(3, size=(900, 3))
        result = h.evaluate("linear", X, X.sum(axis=1) + rng.normal(size=900) > 3, cv=3)
        assert result.to_dict()["splits"]["unit"] == "rows"

    def test_they_make_no_leak_of_a_column_of_noise(self, cli):
        X, y = linear(100, noise=100)
        frame = pd.DataFrame(np.tile(X, (5, 1))).add_prefix("x").assign(y=np.tile(y, 5))
        assert "target-leak" not in codes(h.evaluate("linear", frame, "y", cv=3))
        frame.to_csv("t.csv", index=False)
        assert "target-leak" not in cli("inspect", "t.csv", "--target", "y").stdout


class TestPeriods:
    def test_the_range_of_one_is_the_t_prediction_interval_of_the_past_ones(self):
        table = months(40, 60)
        result = h.evaluate("linear", table, "y", time="month")
        said = result.predictions()
        logs = np.log(((said.actual - said.predicted) ** 2).groupby(said.row // 60).mean()) / 2
        reach = stats.t.ppf(0.975, len(logs) - 1) * logs.std() * np.sqrt(1 + 1 / len(logs))
        period = result.to_dict()["next_period"]
        assert [period["lower"], period["upper"]] == pytest.approx(
            np.exp(logs.mean() + reach * np.array([-1, 1])),
            rel=0.03,  # the months are not quite uncorrelated
        )
        assert "A single one, of about 60 rows, may score" in " ".join(str(result).split())

    def test_a_month_like_the_past_ones_keeps_the_promise_and_a_far_worse_one_does_not(self):
        table = months(90, 200)
        result = h.evaluate("linear", table[table.month < 60], "y", time="month")
        later = [table[table.month == month] for month in range(60, 90)]
        alarms = ["below-promise" in codes(result.test(rows, "y")) for rows in later]
        assert sum(alarms) <= 2
        assert "below-promise" in codes(result.test(later[0].assign(y=-3 * later[0].y), "y"))

    def test_a_longer_test_is_held_to_a_closer_promise(self):
        table = months(80, 50)
        result = h.evaluate("linear", table[table.month < 60], "y", time="month")
        short, long = (
            result.test(table[table.month.between(60, last)], "y").to_dict()["promised"]
            for last in (60, 79)
        )
        assert short["lower"] < long["lower"] < long["upper"] < short["upper"]

    @pytest.mark.parametrize(("n_months", "rows"), [(10, 100), (500, 2)])
    def test_a_time_limit_leaves_two_to_be_scored(self, n_months, rows):
        result = h.evaluate("linear", months(n_months, rows), "y", time="month", time_limit=0.001)
        assert result.to_dict()["splits"]["count"] == 2
        assert 0 < result.selected.lower < np.exp(0.3**2) < result.selected.upper < np.inf


def test_a_blend_of_one_member_is_that_model():
    result = h.evaluate(["linear", "stump", "blend"], *linear(400, classes=2, noise=0.3), cv=5)
    assert result.predictions("blend").equals(result.predictions("linear"))
    row = result.compare().set_index("model").loc["blend"]
    assert (row.lower, row.upper, row.verdict) == (0, 0, "equivalent")


@pytest.mark.parametrize("metric", ["kappa", "mcc"])
@pytest.mark.parametrize("n_classes", [2, 3])
def test_agreement_on_rare_classes_cannot_be_far_below_chance(metric, n_classes):
    """With shares p and q and no hit, MCC is -√(pq / ((1 - p)(1 - q))), and kappa no lower."""
    rare = np.arange(30) % (n_classes - 1) + 1
    result = h.score(np.append(rare, [0] * 2970), y_pred=np.append([0] * 2970, rare))
    score = score_of(result, metric)
    assert -0.03 < score.lower < score.estimate < 0


def test_the_calibration_slope_is_corrected_as_rms_does():
    """Each refit has slope 1 on its own sample, so that is the refits' mean slope on all rows."""
    rng, plain = np.random.default_rng(1), LogisticRegression(C=1e9)
    X = rng.normal(size=(150, 10))
    y = rng.random(150) < expit(X[:, 0] + X[:, 1] / 2)
    slopes = []
    for drawn in rng.integers(150, size=(100, 150)):
        log_odds = plain.fit(X[drawn], y[drawn]).decision_function(X)
        slopes.append(plain.fit(log_odds[:, None], y).coef_[0, 0])
    result = h.evaluate(plain, X, y, cv=h.Bootstrap(60, "optimism"))
    slope = result.table("calibration_line").set_index("measure").estimate["slope"]
    assert slope == pytest.approx(np.mean(slopes), abs=0.06)


@pytest.mark.slow
def test_the_difference_of_two_aucs_is_about_as_unsure_as_over_fresh_samples():
    rows = []
    for seed in range(12):
        rng = np.random.default_rng(seed)
        X = pd.DataFrame(rng.normal(size=(800, 4)), columns=list("abcd"))
        y = rng.random(800) < expit(X.a + X.b / 2 - 2.5)
        sets = {"all": list("abcd"), "fewer": list("abc")}
        result = h.evaluate("linear", X, y, feature_sets=sets, cv=5, mute="all")
        rows.append(result.compare().query("model != 'baseline'").iloc[0])
    pairs = pd.DataFrame(rows)
    assert (pairs.upper - pairs.lower).median() / 2 < 0.02
    assert (pairs.verdict == "cannot tell").sum() >= 11
