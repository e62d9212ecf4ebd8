import numpy as np
import pytest
from samples import EchoNumber, codes, linear, score_of
from scipy.signal import lfilter
from sklearn import metrics
from sklearn.dummy import DummyRegressor
from sklearn.linear_model import LogisticRegression

import heldout as h

NOISE = np.random.default_rng(0).normal(size=(400, 3))
QUARTER = (np.arange(400) % 4 == 0).astype(int)
SKEWED = np.random.default_rng(1).lognormal(size=400)
TREE = h.TreeClassifier(pruning="none")


def baseline_of(result):
    return score_of(result, result.to_dict()["metric"], "baseline")


@pytest.mark.slow
@pytest.mark.parametrize(
    ("y", "metric", "expected"),
    [
        (QUARTER, "f1", 2 * 0.25 / 1.25),  # always the rare class
        (QUARTER, "precision", 0.25),
        (QUARTER, "accuracy", 0.75),
        (QUARTER, "mcc", 0),  # no constant has one, so it guesses
        (np.arange(400) % 4, "f1", 0.25),  # guessing beats any constant's 0.1
        (
            QUARTER,
            h.Metric(
                "f2", lambda y, p, w: metrics.fbeta_score(y, p, beta=2), greater_is_better=True
            ),
            0.625,
        ),
    ],
)
def test_noise_does_not_beat_the_best_guess_for_its_metric(y, metric, expected):
    result = h.evaluate(TREE, NOISE, y, metric=metric, cv=h.CrossValidation(4, 3))
    assert baseline_of(result).estimate == pytest.approx(expected, abs=0.04)
    assert "no-better-than-baseline" in codes(result)


def pinball(y, predicted, weights):
    return metrics.mean_pinball_loss(y, predicted, alpha=0.9)


@pytest.mark.parametrize(
    ("metric", "constant"),
    [
        ("mae", DummyRegressor(strategy="median")),
        (
            h.Metric("pinball", pinball, greater_is_better=False),
            DummyRegressor(strategy="quantile", quantile=0.9),
        ),
    ],
)
def test_a_constant_does_not_beat_the_baseline(metric, constant):
    result = h.evaluate(constant, NOISE, SKEWED, metric=metric, cv=4, mute="all")
    assert baseline_of(result).estimate == pytest.approx(result.selected.estimate, rel=0.01)
    tested = result.test(NOISE, SKEWED, mute="all")
    assert baseline_of(tested).estimate == pytest.approx(tested.selected.estimate, rel=0.01)


def test_the_test_has_the_baseline_of_its_metric():
    result = h.evaluate(TREE, NOISE, QUARTER, cv=2, mute="all")
    assert baseline_of(result.test(NOISE, QUARTER, metric="f1")).estimate == pytest.approx(0.4)


@pytest.mark.parametrize("roles", [{}, {"groups": np.arange(120) // 20}, {"time": np.arange(120)}])
def test_what_is_certain_of_a_constant_has_no_interval(roles):
    X, y = linear(classes=3)
    result = h.evaluate(LogisticRegression(), X, y == 0, **roles)
    for metric, value in (("roc_auc", 0.5), ("balanced_accuracy", 0.5), ("kappa", 0)):
        score = score_of(result, metric, "baseline")
        assert [score.lower, score.estimate, score.upper] == pytest.approx([value] * 3)
    assert score_of(result, "accuracy", "baseline").upper > 0.7


@pytest.mark.parametrize("gap", [0, 3])
def test_the_last_value_is_that_known_at_each_row(gap):
    y = lfilter([1], [1, -0.9], np.random.default_rng(0).normal(size=300))
    lagged = np.roll(y, 1 + gap)[:, None]
    cv = h.ForwardChaining(gap=gap)
    result = h.evaluate(EchoNumber(), lagged, y, time=np.arange(300), cv=cv)
    np.testing.assert_allclose(result.predictions("baseline_last").predicted, lagged[150:, 0])
    assert "no-better-than-baseline" in codes(result)


def test_the_last_value_is_the_groups_own_where_it_has_one():
    group, time = np.divmod(np.arange(240), 12)
    kept = (group != 0) | (time >= 9)  # the first group starts late
    y = 100.0 * group + time
    result = h.evaluate(
        EchoNumber(), NOISE[:240][kept], y[kept], groups=group[kept], time=time[kept]
    )
    last = result.predictions("baseline_last").set_index("row").sort_index()
    np.testing.assert_allclose(last.predicted[1:], last.actual[1:] - 1)
    assert last.predicted[0] == pytest.approx(y[(time == 8) & (group > 0)].mean())


def test_the_last_class_is_the_likeliest_of_the_last_time():
    time = np.repeat(np.arange(40), 3)
    y = np.where(np.arange(120) % 3 == 0, 2, time % 2)
    result = h.evaluate(TREE, NOISE[:120], y, time=time, mute="all")
    last = result.predictions("baseline_last")
    assert last.predicted.tolist() == ((time[last.row] - 1) % 2).tolist()
