"""Fits are spent where they decide something: repeats, dropped models and the time limit."""

import numpy as np
import pandas as pd
import pytest
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.linear_model import Ridge
from sklearn.metrics import root_mean_squared_error
from sklearn.model_selection import LeaveOneOut, cross_val_predict

import heldout
from heldout import InputError, evaluate
from heldout.api import schedule
from heldout.data import splitting
from heldout.fitting import jobs, runner
from heldout.fitting.jobs import Fit
from heldout.fitting.runner import TimeLimit


class Clock:
    """Stands in for the time module. Only fits move it, so no test depends on the machine."""

    now = 0.0

    def time(self):
        return Clock.now

    perf_counter = time


class Column(RegressorMixin, BaseEstimator):
    """Predicts one column as it is. A fit takes ``seconds``, and ``seconds_a_row`` for each row."""

    def __init__(self, name, seconds=0.0, seconds_a_row=0.0):
        self.name, self.seconds, self.seconds_a_row = name, seconds, seconds_a_row

    def fit(self, X, y):
        Clock.now += self.seconds + self.seconds_a_row * len(y)
        return self

    def predict(self, X):
        return X[self.name].to_numpy()


@pytest.fixture
def limit(monkeypatch):
    for module in (runner, schedule, jobs):
        monkeypatch.setattr(module, "time", Clock())
    Clock.now = 0.0
    return lambda seconds: TimeLimit(seconds, started=0.0)


def table(rows=400):
    """``weak`` is clearly worse than ``good`` but has errors of its own; ``bad`` adds nothing."""
    rng = np.random.default_rng(0)
    y, error, other = rng.normal(size=(3, rows))
    columns = {"good": y + error, "weak": y + 1.6 * other, "bad": y + 3 * error}
    return pd.DataFrame(columns), y


def models(*names, **times):
    return {name: "blend" if name == "blend" else Column(name, **times) for name in names}


def splits_fitted(result, model):
    return len(result.predictions(model).groupby(["repeat", "fold"]))


def words(result):
    return " ".join(str(result).split())


@pytest.mark.parametrize(("rows", "splits"), [(150, 30), (500, 25), (501, 15), (5_001, 5)])
def test_repeats_shrink_as_rows_grow(rows, splits):
    assert splits_fitted(evaluate(models("good"), *table(rows), mute="all"), "good") == splits


@pytest.mark.parametrize(
    ("rows", "first", "all_splits"), [(400, 5, 25), (2_000, 2, 15), (12_000, 2, 5), (20_000, 1, 5)]
)
def test_a_model_that_is_clearly_worse_and_of_no_use_is_dropped(rows, first, all_splits, tmp_path):
    X, y = table(rows)
    fresh = evaluate(models("good", "weak", "bad", "blend"), X, y, mute="all")
    for result in (fresh, heldout.load(fresh.save(tmp_path / "run"))):
        fitted = [splits_fitted(result, name) for name in ("good", "weak", "bad", "blend")]
        assert fitted == [all_splits, all_splits, first, all_splits]
        kept = result.predictions("bad")
        assert kept["predicted"].tolist() == X["bad"][kept["row"]].tolist()
        score = result.scores().query("model == 'bad' and metric == 'rmse'").iloc[0]
        assert score.estimate == pytest.approx(root_mean_squared_error(kept.actual, kept.predicted))
        assert score.lower < 3 < score.upper
        same_rows = result.predictions("blend")[: len(kept)]
        gap = score.estimate - root_mean_squared_error(same_rows.actual, same_rows.predicted)
        row = result.compare().set_index("model").loc["bad"]
        assert (row.difference, row.verdict) == (pytest.approx(gap), "worse")
        assert f"bad: clearly worse after {first} of the {all_splits} splits" in words(result)
        assert "best of 4" in words(result)


@pytest.mark.parametrize(("rows", "fitted"), [(400, [25, 25]), (20_000, [1, 5])])
def test_on_a_large_table_a_model_that_the_blend_can_spare_is_dropped(rows, fitted):
    X, y = table(rows)
    X = X.assign(twin=X.good + np.random.default_rng(1).normal(0, 0.01, rows))
    result = evaluate(models("good", "twin", "blend"), X, y, mute="all")
    assert sorted(splits_fitted(result, name) for name in ("good", "twin")) == fitted
    assert ("of no use to the blend after 1 of" in words(result)) == (rows > 400)


@pytest.mark.parametrize(
    ("share", "groups", "splits"),
    [(0.5, None, 1), (0.02, None, 5), (0.5, np.arange(6_000) % 50, 5)],
)
def test_a_huge_table_is_split_once_unless_that_would_say_little(
    share, groups, splits, monkeypatch
):
    monkeypatch.setattr(splitting, "ROWS_FOR_ONE_SPLIT", 6_000)
    X, y = table(6_000)
    result = evaluate("stump", X, y < np.quantile(y, share), groups=groups, mute="all")
    assert splits_fitted(result, "stump") == splits


def test_the_tables_of_a_dropped_classifier_are_of_its_own_rows(tmp_path):
    X, y = table(600)
    noise = heldout.Prepared("stump", columns=["noise"])
    X = X.assign(noise=np.arange(600) % 7)
    fresh = evaluate({"linear": "linear", "noise": noise}, X, y > 0, mute="all")
    for result in (fresh, heldout.load(fresh.save(tmp_path / "run"))):
        assert splits_fitted(result, "noise") == 5
        assert result.confusion_matrix("noise").to_numpy().sum() == 600
        assert len(result.table("roc", "noise")) > 1


@pytest.mark.parametrize(
    "options",
    [{"cv": heldout.CrossValidation(5, 2)}, {"margin": 5}, {"time": np.arange(400)}],
    ids=["named", "within the margin", "in time"],
)
def test_nothing_is_dropped(options):
    result = evaluate(models("good", "bad"), *table(), mute="all", **options)
    assert splits_fitted(result, "bad") == splits_fitted(result, "good")
    assert "clearly worse after" not in words(result)


def test_dropping_gives_the_same_numbers_on_two_cores_and_after_a_resume(tmp_path):
    X, y = table(600)
    X = X.assign(noise=np.arange(600) % 7)
    lineup = ["linear", "tree", heldout.Prepared("stump", columns=["noise"]), "blend"]
    ways = [{}, {"n_jobs": 2, "checkpoint": tmp_path}, {"checkpoint": tmp_path}]
    first, *others = (evaluate(lineup, X, y + X.good.abs(), mute="all", **way) for way in ways)
    assert first.best == "blend"
    assert splits_fitted(first, "stump") == 5
    for other in others:
        pd.testing.assert_frame_equal(other.scores(), first.scores(), check_exact=True)
        assert np.array_equal(other.model.predict(X), first.model.predict(X))


@pytest.mark.parametrize(("seconds", "splits"), [(1_000, 25), (40, 10), (20, 5)])
def test_a_limit_is_kept_by_fitting_fewer_repeats(limit, seconds, splits):
    lineup = models("good", "weak", "blend", seconds=1)
    result = evaluate(lineup, *table(), time_limit=limit(seconds), mute="all")
    assert Clock.now <= seconds
    assert splits_fitted(result, "blend") == splits
    assert (f"fits {splits} of 25 splits" in words(result)) == (splits < 25)
    assert result.selected.lower < np.sqrt(1 / (1 + 1 / 1.6**2)) < result.selected.upper


def test_a_generous_limit_changes_no_number(limit):
    lineup = models("good", "weak", "bad", "blend", seconds=1)
    within = evaluate(lineup, *table(), time_limit=limit(1_000), mute="all")
    pd.testing.assert_frame_equal(within.scores(), evaluate(lineup, *table(), mute="all").scores())


@pytest.mark.parametrize("cv", ["auto", 5, heldout.LeaveOneOut(), heldout.Bootstrap(20, ".632+")])
def test_a_limit_too_short_still_gives_a_model_and_a_wider_interval(limit, cv, tmp_path):
    X, y = table(100)
    lineup = models("good", "weak", "blend", seconds=1)
    result = evaluate(lineup, X, y, cv=cv, time_limit=limit(0.1))
    whole = evaluate(models("good"), X, y, cv=cv, mute="all").selected
    assert result.model.predict(X).tolist() == X["good"].tolist()
    assert result.selected.upper - result.selected.lower > whole.upper - whole.lower
    assert result.selected.lower < 1 < result.selected.upper
    assert "leaves out weak" in words(result)
    assert "longer than the limit" in words(result)
    assert str(heldout.load(result.save(tmp_path / "run"))) == str(result)


def test_named_splits_cost_models_before_they_are_cut(limit):
    lineup, cv = models("good", "weak", seconds=1), heldout.CrossValidation(5, 4)
    result = evaluate(lineup, *table(), cv=cv, time_limit=limit(35), mute="all")
    assert splits_fitted(result, "good") == 20
    assert "leaves out weak" in words(result)


def test_a_fit_that_would_take_too_long_is_never_begun(limit):
    lineup = {"weak": Column("weak", seconds_a_row=0.01), "good": Column("good", seconds=1)}
    result = evaluate(lineup, *table(25_000), time_limit=limit(60), mute="all")
    assert Clock.now <= 60  # one fit of weak takes 200
    assert result.best == "good"


def test_in_time_the_latest_periods_are_the_ones_fitted(limit):
    options = {"time": np.arange(400), "time_limit": limit(5), "mute": "all"}
    rows = evaluate(models("good", seconds=1), *table(), **options).predictions()["row"]
    assert rows.tolist() == list(range(320, 400))


@pytest.mark.parametrize("seconds", [0, -1, np.nan, np.inf, "5", True])
def test_a_limit_must_be_a_time(seconds):
    with pytest.raises(InputError, match="time_limit must be a number of seconds"):
        evaluate("linear", *table(), time_limit=seconds)


def test_the_command_takes_a_limit(cli):
    X, y = table()
    X.assign(y=y).to_csv("t.csv", index=False)
    ran = cli("evaluate", "t.csv", "--target", "y", "--time-limit", 0.001, "--jobs", 1)
    assert "Expect extra_boosting to score" in ran.stdout


def test_with_a_time_limit_ridge_still_leaves_rows_out_by_its_formula(monkeypatch):
    X, y = table()
    expected = cross_val_predict(Ridge(), X[:60], y[:60], cv=LeaveOneOut())
    monkeypatch.setattr(Fit, "work", lambda *_: pytest.fail("a split was fitted"))
    result = evaluate(Ridge(), X[:60], y[:60], cv=heldout.LeaveOneOut(), time_limit=600, mute="all")
    assert result.predictions()["predicted"].to_numpy() == pytest.approx(expected)
