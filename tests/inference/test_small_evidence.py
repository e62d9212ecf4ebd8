"""Where the evidence is thinner than the number of rows suggests."""

import numpy as np
import pytest
from samples import score_of
from scipy import stats
from sklearn.ensemble import BaggingClassifier
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.model_selection import LeavePOut, cross_val_score
from sklearn.neighbors import KNeighborsClassifier
from sklearn.tree import DecisionTreeClassifier

import heldout as h


def noise(rows, seed=0):
    return np.random.default_rng(seed).normal(size=(rows, 2))


def against_baseline(result):
    return result.compare().set_index("model").verdict["baseline"]


def test_a_perfect_score_on_groups_counts_the_groups():
    groups = np.repeat(range(60), 20)
    lower = h.score(groups % 2, y_pred=groups % 2, groups=groups, metric="accuracy").selected.lower
    assert lower == pytest.approx(60 / (60 + stats.t.ppf(0.975, 59) ** 2))  # Wilson's, at 1


def test_as_many_folds_as_rows_are_leave_one_out():
    X, y = noise(60), np.arange(60) % 2
    folds, each = (
        h.evaluate(LogisticRegression(), X, y, cv=cv).scores() for cv in (60, h.LeaveOneOut())
    )
    assert folds.equals(each)


@pytest.mark.parametrize("groups", [6, 10, 12])
def test_noise_does_not_beat_the_baseline_when_each_group_has_one_class(groups):
    group = np.repeat(range(groups), 12)
    result = h.evaluate(LogisticRegression(), noise(len(group)), group % 2, groups=group)
    assert result.scores().query("model == 'baseline'").estimate.iloc[0] == pytest.approx(0.5)
    assert against_baseline(result) != "worse"


@pytest.mark.slow
def test_noise_seldom_beats_the_baseline_on_three_positive_rows():
    y = np.arange(300) < 3
    results = (
        h.evaluate(LogisticRegression(), noise(300, k), y, cv=5, mute="all") for k in range(30)
    )
    assert sum(against_baseline(result) == "worse" for result in results) <= 2


@pytest.mark.parametrize("interval", ["auto", "corrected_t"])
def test_periods_of_steady_data_have_like_intervals(interval):
    X = noise(600)
    result = h.evaluate(Ridge(), X[:, :1], X.sum(axis=1), time=np.arange(600), interval=interval)
    periods = result.scores(by="period")
    assert (periods.upper / periods.lower).between(1.1, 3).all()


def test_a_class_that_some_repeats_never_predict_is_named():
    y = np.repeat([0, 1, 2], [45, 45, 10])
    notes = []
    for seed in range(8):
        X = noise(100, seed) + 3 * (y == 1)[:, None]
        result = h.evaluate(KNeighborsClassifier(9), X, y, metric="precision", mute="all")
        called = result.predictions().groupby("repeat").predicted.nunique()
        notes.append(result.scores().note.iloc[0])
        assert ("2 of 3 classes" in notes[-1]) == (called < 3).any()
    assert any("in some repeats" in note for note in notes)


def test_overlapping_splits_count_equally():
    X, cv = noise(12), LeavePOut(2)
    X, y = X[:, :1], X.sum(axis=1)
    peer = -cross_val_score(Ridge(), X, y, cv=cv, scoring="neg_mean_squared_error").mean()
    assert h.evaluate(Ridge(), X, y, cv=cv, metric="mse").selected.estimate == pytest.approx(peer)


def test_the_bootstrap_with_a_metric_that_ignores_weights():
    own = h.Metric("own", lambda y, said, _: np.mean(y != said), greater_is_better=False)
    cv, y = h.Bootstrap(10, ".632+"), np.arange(100) < 15
    result = h.evaluate(KNeighborsClassifier(1), noise(100), y, metric=own, cv=cv, mute="all")
    scores = result.scores().query("model != 'baseline'").set_index("metric").estimate
    assert scores["own"] == pytest.approx(scores["error"])
    assert result.confusion_matrix().sum().sum() == pytest.approx(
        result.predictions().row.nunique()
    )


def test_a_holdout_of_a_panel_tests_every_group():
    groups, time, X = np.repeat(range(30), 20), np.tile(range(20), 30), noise(600)
    result = h.evaluate(Ridge(), X, X.sum(axis=1), groups=groups, time=time, cv=h.Holdout())
    assert sorted(result.predictions().row) == np.flatnonzero(time >= 15).tolist()


def test_heavy_tails_are_allowed_for_even_where_the_sample_holds_no_extreme_row():
    def score(errors):
        y = np.random.default_rng(0).normal(size=300)
        return h.score(y, y_pred=y + errors.ppf(np.linspace(0.003, 0.997, 300))).selected

    assert score(stats.t(3)).upper > stats.t(3).std() > 1.1 * score(stats.t(3)).estimate
    assert score(stats.norm).upper < 1.15 * score(stats.norm).estimate


def of_counts(tp, fn, fp, tn, metric):
    counts = [tp, fn, fp, tn]
    actual, predicted = np.repeat([1, 1, 0, 0], counts), np.repeat([1, 0, 1, 0], counts)
    return score_of(h.score(actual, y_pred=predicted), metric)


@pytest.mark.parametrize(("hits", "tolerance"), [(0, 1e-9), (3, 0.02), (15, 0.02), (40, 1e-9)])
def test_the_interval_of_f1_is_that_of_the_share_of_hits(hits, tolerance):
    # F1 is 2J / (1 + J), and J is a binomial share of the rows that are or are predicted positive.
    false_alarms = (40 - hits) // 2
    score = of_counts(hits, 40 - hits - false_alarms, false_alarms, 360, "f1")
    share = np.array(stats.binomtest(hits, 40).proportion_ci(method="wilson"))
    assert [score.lower, score.upper] == pytest.approx(2 * share / (1 + share), abs=tolerance)


@pytest.mark.parametrize("metric", ["mcc", "kappa"])
def test_agreement_that_rests_on_few_hits_says_so(metric):
    assert "too narrow" in of_counts(4, 36, 5, 355, metric).note
    assert of_counts(25, 15, 5, 355, metric).note == ""


def test_a_single_tree_gets_a_wider_interval_than_the_same_predictions_by_another_model():
    X, y = noise(300), noise(300)[:, 0] + noise(300)[::-1, 1] > 0
    tree = DecisionTreeClassifier(max_features=None, random_state=0)
    same = BaggingClassifier(tree, n_estimators=1, bootstrap=False)
    own, other = (h.evaluate(each, X, y, cv=5, metric="accuracy").selected for each in (tree, same))
    assert own.estimate == pytest.approx(other.estimate, abs=0.03)
    assert own.upper - own.lower > 1.1 * (other.upper - other.lower)
