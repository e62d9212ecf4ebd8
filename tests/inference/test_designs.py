"""What is estimated under groups, time and costs, and whether its interval holds."""

import numpy as np
import pandas as pd
import pytest
from coverage_of_intervals import cells
from coverage_settings import Setting
from samples import Echo, EchoNumber, customers, linear, score_of
from scipy import stats
from sklearn import metrics
from sklearn.linear_model import LinearRegression, LogisticRegression
from worlds import WORLDS

import heldout as h


def sample(world, rows, seed=0):
    X, y, roles, _ = WORLDS[world](np.random.default_rng(seed), rows)
    return X, y, roles | {"mute": "all"}


def test_with_groups_the_auc_pairs_rows_of_all_groups():
    X, y, options = sample("5 sites", 500)
    result = h.evaluate(LogisticRegression(), X, y, **options)
    repeats = result.predictions().groupby("repeat")
    pooled = np.mean([metrics.roc_auc_score(r.actual, r.proba_1) for _, r in repeats])
    assert result.selected.estimate == pytest.approx(pooled)
    roc = result.table("roc")
    assert np.trapezoid(roc.sensitivity, roc.false_positive_rate) == pytest.approx(pooled, abs=2e-3)


@pytest.mark.parametrize(
    "setting",
    [
        Setting("5 sites", 500),
        Setting("regression, panel of 12 periods", 1200),
        Setting("regression, trend", 300),
        Setting("rare dear misses", 300, design="score"),
    ],
    ids=str,
)
@pytest.mark.slow
def test_the_interval_holds_where_rows_are_not_alike(setting):
    assert cells([setting], 40, n_jobs=1).heldout.min() >= 0.85


def test_a_panel_is_no_surer_than_its_periods_or_its_groups():
    X, y, options = sample("regression, panel of 12 periods", 1200)
    result = h.evaluate(EchoNumber(), X, y, metric="mse", **options)
    errors = result.predictions().assign(loss=lambda f: (f.actual - f.predicted) ** 2)
    by_period = errors.groupby(options["time"][errors.row]).loss.mean()
    width = result.selected.upper - result.selected.lower
    assert width > 2 * 1.96 * stats.sem(by_period)
    assert score_of(result, "mse").method == "variance over groups and time, with refits"


def test_with_time_rows_are_compared_within_their_period():
    X, y, options = sample("regression, trend", 400)
    result = h.evaluate(LinearRegression(), X, y, metric="r2", **options)
    held_out = result.predictions()
    within = held_out.actual - held_out.groupby("fold").actual.transform("mean")
    expected = 1 - ((held_out.actual - held_out.predicted) ** 2).sum() / (within**2).sum()
    assert result.selected.estimate == pytest.approx(expected)


@pytest.mark.parametrize("metric", ["kappa", "mcc", "roc_auc"])
def test_following_the_seasons_is_no_skill_within_one(metric):
    rng, time = np.random.default_rng(0), np.arange(2000)
    share = np.where(time // 200 % 2, 0.85, 0.15)
    y, proba = (rng.random(2000) < share).astype(int), (rng.random(2000) < share) * 0.8 + 0.1
    selected = h.evaluate(Echo(), proba[:, None], y, time=time, metric=metric, mute="all").selected
    assert selected.estimate == pytest.approx(0.5 if metric == "roc_auc" else 0, abs=0.06)


def test_average_precision_with_time_is_a_mean_over_periods():
    X, y = linear(400, classes=2)
    result = h.evaluate(LogisticRegression(), X, y, time=np.arange(400), metric="average_precision")
    periods = [each for _, each in result.predictions().groupby("fold")]
    scores = [metrics.average_precision_score(each.actual, each.proba_1) for each in periods]
    expected = np.average(scores, weights=[each.actual.sum() for each in periods])
    assert result.selected.estimate == pytest.approx(expected)


def test_the_interval_of_a_cost_allows_for_a_mistake_not_yet_seen():
    y = np.repeat([1, 0, 0], [30, 24, 246])
    labels = np.repeat([1, 1, 0], [30, 24, 246])
    selected = h.score(y, y_pred=labels, costs={(1, 0): 50}).selected
    assert selected.estimate == pytest.approx(0.08)
    assert selected.upper > 0.08 + 3 * 50 / 300  # the rule of three


def test_three_folds_are_not_much_wider_than_the_default():
    X, y = linear(200, classes=2)
    three, default = (h.evaluate(LogisticRegression(), X, y, cv=cv) for cv in (3, "auto"))
    assert np.ptp([three.selected.lower, three.selected.upper]) < 1.5 * np.ptp(
        [default.selected.lower, default.selected.upper]
    )
    assert three.compare().verdict.tolist() == ["worse"]


def test_a_subgroup_that_is_one_group_has_an_interval_over_its_rows():
    X, y, options = sample("5 sites", 2000)
    result = h.evaluate(Echo(), stats.norm.cdf(X), y, by=options["groups"], cv=5, **options)
    for row in result.scores(by="subgroup").query("metric == 'accuracy'").itertuples():
        binomial = stats.binomtest(round(row.estimate * 400), 400).proportion_ci(method="wilson")
        assert 1 < (row.upper - row.lower) / (binomial.high - binomial.low) < 1.5
        assert "this group's rows" in row.note


def test_several_columns_give_subgroups_of_each(cli):
    frame = customers()
    both = h.evaluate("stump", frame, "churn", by=["plan", "member"], cv=2).scores(by="subgroup")
    alone = [
        h.evaluate("stump", frame, "churn", by=name, cv=2)
        .scores(by="subgroup")
        .assign(subgroup=lambda f, name=name: f"{name} = " + f.subgroup)
        for name in ("plan", "member")
    ]
    pd.testing.assert_frame_equal(both, pd.concat(alone, ignore_index=True))
    frame.to_csv("t.csv", index=False)
    words = [
        "evaluate",
        "t.csv",
        "--target",
        "churn",
        "--models",
        "knn",
        "--models",
        "stump",
        "--cv",
        "2",
        "--out",
        "run",
    ]
    ran = cli(*words, "--by", "plan", "--by", "member")
    assert {"plan = pro", "member = True"} <= set(h.load("run").scores(by="subgroup").subgroup)
    assert "--models takes one value, so only the last counts" in ran.stderr


def test_the_threshold_table_and_the_confusion_matrix_count_the_same_rows():
    result = h.evaluate(LogisticRegression(), *linear(classes=2), cv=h.Bootstrap(10))
    at_half = result.table("threshold").set_index("threshold").loc[0.5]
    expected = result.confusion_matrix().to_numpy().ravel()
    assert at_half[["tn", "fp", "fn", "tp"]].tolist() == pytest.approx(expected)
    assert result.table("calibration").rows.sum() == pytest.approx(expected.sum())


@pytest.mark.slow
def test_whatever_is_promised_of_the_best_of_many_is_corrected():
    expected, naive, promised = [], [], []
    for seed in range(8):
        X, y = np.random.default_rng(seed).random((200, 20)), np.arange(200) % 2
        guessers = {f"guess {j}": Echo(j) for j in range(20)}
        result = h.evaluate(guessers, X, y, metric="accuracy", cv=2, mute="all")
        expected += [
            each["estimate"] for each in result.to_dict()["expected"] if each["metric"] == "f1"
        ]
        naive.append(score_of(result, "f1").estimate)
        promised.append(result.test(X, y, metric="f1").to_dict()["promised"]["estimate"])
    assert np.mean(naive) > 0.55
    assert np.mean(expected) == pytest.approx(0.5, abs=0.03)
    assert promised == expected
