"""Who is in the data, the rows that it takes, calibration, and Harrell's bootstrap."""

import numpy as np
import pandas as pd
import pytest
from samples import codes, customers, linear, score_of
from scipy.special import expit, logit
from sklearn.base import clone
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.metrics import brier_score_loss, mean_squared_error, roc_auc_score

import heldout as h
from heldout.analyses.sample_size import for_numbers, for_two_classes


def test_the_table_of_the_data_agrees_with_pandas(tmp_path):
    frame = customers(300).assign(name=[f"person {k}" for k in range(300)], flag=np.arange(300) % 2)
    result = h.evaluate("stump", frame, "churn", cv=2, keep="name")
    table = h.load(result.save(tmp_path)).table("data")
    pd.testing.assert_frame_equal(table, result.table("data"))
    columns, left = table[table.level.isna()].set_index("column"), frame.churn == "left"
    assert columns.missing.to_dict() == frame.isna().sum().to_dict()
    assert columns.events.to_dict() == frame[left].count().to_dict()
    numbers = ["rows", "mean", "sd", "min", "q1", "median", "q3", "max"]
    assert columns.loc["age", numbers].tolist() == pytest.approx(frame.age.describe().tolist())
    assert columns.median_of_events["income"] == frame.income[left].median()
    assert columns["last"]["joined"] == f"{frame.joined.max():%Y-%m-%d}"
    for name in ("plan", "member", "flag"):
        levels = table[table.column == name].dropna(subset="level").set_index("level")
        expected = left.groupby(frame[name]).agg(["size", "sum"]).rename(index=str)
        assert levels.rows.to_dict() == expected["size"].to_dict()
        assert levels.events.to_dict() == expected["sum"].to_dict()
    assert "person" not in table.to_csv()


def test_a_test_describes_its_own_rows_and_their_time():
    just_after_midnight = pd.date_range("2024-01-01 00:30", periods=160, tz="Asia/Tokyo")
    earlier = customers().assign(joined=just_after_midnight)
    later = customers(90, seed=1).assign(joined=just_after_midnight[:90] + pd.DateOffset(years=1))
    trained = h.evaluate("stump", earlier, "income", time="joined")
    table = trained.test(later, "income").table("data")
    assert table.role[:2].tolist() == ["target", "time"]
    assert (table.rows[0], table["median"][0]) == (90, later.income.median())
    assert table["first"][1] == "2025-01-01"
    assert "events" not in table


@pytest.mark.parametrize(
    ("needed", "of_pmsampsize"),
    [
        (for_two_classes(24, 0.288, 0.174), (623, 662, 221)),
        (for_two_classes(8, 0.05, 0.03), (1400, 657, 45)),
        (for_two_classes(48, 0.21, 0.3), (1807, 1187, 323)),
        (for_numbers(25, 0.2), (918, 401, 259)),
        (for_numbers(8, 0.7), (43, 50, 242)),
        (for_numbers(60, 0.05), (10135, 1141, 294)),
    ],
)
def test_the_rows_needed_are_those_of_pmsampsize(needed, of_pmsampsize):
    """R's pmsampsize 1.1.3. It rounds 49.000000000000007 up, so one figure may be 1 higher."""
    ours = (needed.for_shrinkage, needed.for_optimism, needed.for_precision)
    assert ours == pytest.approx(of_pmsampsize, abs=1)


def test_the_sample_size_counts_levels_and_takes_the_held_out_fit():
    frame = customers(300)
    result = h.evaluate("linear", frame, "churn", cv=3)
    size, share = result.to_dict()["sample_size"], (frame.churn == "left").mean()
    null = -share * np.log(share) - (1 - share) * np.log(1 - share)
    gain = null - score_of(result, "log_loss").estimate
    assert size["parameters"] == 6  # the plan has three levels
    assert size["as_measured"]["r_squared"] == pytest.approx(1 - np.exp(-2 * gain))
    noise = h.evaluate("linear", *linear(noise=1e3), cv=3).to_dict()["sample_size"]
    assert (noise["as_measured"], noise["if_weak"]["r_squared"]) == (None, 0.15)


def rare_events(rows, seed):
    rng = np.random.default_rng(seed)
    risk = expit(-3.1 + 1.3 * rng.normal(size=rows))
    return (rng.random(rows) < risk).astype(int), risk


def smooth_curve(actual, proba):
    return pd.DataFrame(h.score(actual, y_proba=proba).to_dict()["class_curves"][0]["calibration"])


def test_the_smooth_curve_finds_a_known_distortion_of_rare_risks():
    actual, risk = rare_events(40_000, 0)
    curve = smooth_curve(actual, expit(logit(risk) + 0.7))
    assert curve.observed.to_numpy() == pytest.approx(expit(logit(curve.predicted) - 0.7), abs=0.08)
    assert (curve.upper < curve.predicted)[curve.predicted < 0.7].all()
    assert (curve.predicted > 0.2).mean() > 0.5


@pytest.mark.slow
def test_the_band_holds_the_diagonal_as_often_as_it_says():
    curves = pd.concat(smooth_curve(*rare_events(600, seed)) for seed in range(60))
    assert 0.93 < curves.predicted.between(curves.lower, curves.upper).mean() < 0.995


def test_each_class_has_a_roc_curve_whose_area_is_its_auc():
    X, y = linear(400, classes=4)
    proba = LogisticRegression().fit(X, y).predict_proba(X)
    result = h.score(y, y_proba=proba)
    for k, curves in enumerate(result.to_dict()["class_curves"]):
        area = np.trapezoid(curves["roc"]["sensitivity"], curves["roc"]["false_positive_rate"])
        assert area == pytest.approx(roc_auc_score(y == k, proba[:, k]), abs=0.004)
    assert [len(result.plot(kind).axes[0].lines) for kind in ("roc", "calibration")] == [5, 5]


def test_a_site_with_more_events_than_predicted_stands_out():
    rng = np.random.default_rng(0)
    site = pd.Series(np.repeat(["north", "south", "tiny"], [1500, 1500, 8]), name="site")
    risk = expit(rng.normal(-1, 1, len(site)))
    actual = rng.random(len(site)) < expit(logit(risk) * np.where(site == "south", 0.5, 1))
    result = h.score(actual, y_proba=risk, by=site)
    table = result.table("subgroups").set_index("subgroup")
    assert table.events.to_dict() == pd.Series(actual).groupby(site).sum().to_dict()
    assert table.predicted.to_numpy() == pytest.approx(pd.Series(risk).groupby(site).mean())
    assert table.lower["north"] < table.predicted["north"] < table.upper["north"]
    assert table.predicted["south"] < table.lower["south"]
    assert table.slope_lower["south"] < 0.5 < table.slope_upper["south"] < 1
    assert np.isnan(table.slope["tiny"])
    assert "By site" in str(result)


def test_the_slope_of_numbers_in_a_subgroup_is_that_of_least_squares():
    X, y = linear(200)
    table = h.score(y, y_pred=X[:, 0], by=X[:, 1] > 0).table("subgroups")
    slopes = [np.polyfit(X[rows, 0], y[rows], 1)[0] for rows in (X[:, 1] <= 0, X[:, 1] > 0)]
    assert table.slope.tolist() == pytest.approx(slopes)


@pytest.mark.parametrize(
    ("model", "metric", "of_sklearn"),
    [
        (LogisticRegression(), "roc_auc", roc_auc_score),
        (LogisticRegression(), "brier", brier_score_loss),
        (LinearRegression(), "mse", mean_squared_error),
    ],
)
def test_harrells_bootstrap_equals_a_plain_loop(model, metric, of_sklearn):
    X, y = linear(90, 8, classes=0 if metric == "mse" else 2)
    weights = np.random.default_rng(0).uniform(0.5, 1.5, 90)
    weights /= weights.mean()
    cv = h.Bootstrap(12, estimate="optimism")
    result = h.evaluate(model, X, y, cv=cv, metric=metric, sample_weight=weights, mute="all")

    def scores(train, *row_sets):
        fit = clone(model).fit(X[train], y[train], sample_weight=weights[train])
        predicted = fit.predict(X) if metric == "mse" else fit.predict_proba(X)[:, 1]
        return [
            of_sklearn(y[rows], predicted[rows], sample_weight=weights[rows]) for rows in row_sets
        ]

    everything = np.arange(90)
    gaps = [np.subtract(*scores(rows, rows, everything)) for rows, _ in result._run.study.splits]
    [apparent] = scores(everything, everything)
    assert result.selected.estimate == pytest.approx(apparent - np.mean(gaps), abs=2e-3)
    assert result.selected.lower < result.selected.estimate < result.selected.upper


@pytest.mark.slow
def test_harrells_bootstrap_agrees_with_rms(reference):
    """R's rms, validate(lrm(...), B = 2000) on the first 200 rows: Dxy 0.6035, Brier 0.1771."""
    X, y = (part[:200] for part in reference.xy("diabetes"))
    model, cv = LogisticRegression(C=1e9, solver="newton-cholesky"), h.Bootstrap(300, "optimism")
    result = h.evaluate(model, X, y, cv=cv, mute="all")
    assert result.selected.estimate == pytest.approx(0.5 + 0.6035 / 2, abs=0.005)
    assert score_of(result, "brier").estimate == pytest.approx(0.1771, abs=0.003)


def test_harrells_bootstrap_is_not_believed_of_a_model_that_memorises():
    X, y = linear(150, classes=2, noise=100)
    cv = h.Bootstrap(10, estimate="optimism")
    result = h.evaluate(["forest", "linear", "blend"], X, y, cv=cv)
    assert result.selected.naive > 0.7
    assert result.selected.lower < 0.5 < result.selected.upper
    assert [each.code for each in result.findings if each.severity == "error"] == [
        "optimistic-bootstrap"
    ]
    assert "memorises" in score_of(result, "accuracy", "forest").note
    assert "memorises" not in score_of(result, "accuracy", "linear").note
    assert score_of(result, "roc_auc", "baseline").estimate == 0.5
    assert "optimistic-bootstrap" not in codes(h.evaluate("linear", *linear(classes=2), cv=cv))
