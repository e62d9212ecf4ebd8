"""Ranges and sets of classes: how often they hold on fresh rows, and what they promise."""

import numpy as np
import pandas as pd
import pytest
from samples import Echo, EchoNumber, linear
from scipy.stats import norm
from sklearn.base import BaseEstimator, ClassifierMixin

import heldout as h


def fitted(model, X, y, **options):
    return h.evaluate(model, X, y, **{"cv": 5, "mute": "all"} | options)


def fanning_out(rows, seed):
    """The errors grow with the prediction."""
    rng = np.random.default_rng(seed)
    X = rng.uniform(1, 10, size=(rows, 1))
    return X, 10 * X[:, 0] + X[:, 0] * rng.normal(size=rows)


def holds(ranges, y):
    return ((ranges.lower <= y) & (y <= ranges.upper)).to_numpy()


def test_ranges_are_the_true_quantiles_where_the_errors_fan_out():
    result = fitted("linear", *fanning_out(5_000, 0))
    ranges = result.predict([[2.0], [5.0], [9.0]], level=0.9)
    half_widths = norm.ppf(0.95) * np.array([2, 5, 9])
    np.testing.assert_allclose(ranges.upper - ranges.predicted, half_widths, rtol=0.12)
    np.testing.assert_allclose(ranges.predicted - ranges.lower, half_widths, rtol=0.12)


@pytest.mark.parametrize("model", ["linear", "forest"])
@pytest.mark.parametrize("level", [0.5, 0.9])
def test_ranges_hold_fresh_rows_as_often_as_they_say_also_among_the_highest(model, level):
    X, y = fanning_out(10_000, 1)
    held = holds(fitted(model, *fanning_out(1_500, 0)).predict(X, level=level), y)
    assert held.mean() == pytest.approx(level, abs=0.035)
    assert held[X[:, 0] > 8.2].mean() == pytest.approx(level, abs=0.06)


def test_skewed_errors_give_a_range_that_leans_and_stays_above_zero():
    rng = np.random.default_rng(0)
    X = rng.uniform(1, 5, size=(2_000, 1))
    ranges = fitted("linear", X, X[:, 0] * rng.exponential(size=2_000)).predict(X, level=0.9)
    assert (ranges.lower >= 0).all()
    assert (ranges.upper - ranges.predicted > 1.5 * (ranges.predicted - ranges.lower)).all()


def test_few_rows_reach_to_their_largest_errors_and_too_few_are_refused():
    X, errors = np.zeros((19, 1)), np.arange(19.0) - 7
    result = fitted(EchoNumber(), X, errors, task="regression")
    assert result.predict(X[:1], level=0.9).iloc[0].tolist() == [0, -7, 11]
    with pytest.raises(h.InputError, match="takes 39 held-out rows, and the run has 19"):
        result.predict(X, level=0.95)


def test_ranges_follow_the_weights():
    rng = np.random.default_rng(0)
    is_wild = np.arange(4_000) % 2 == 0
    X, y = np.zeros((4_000, 1)), rng.normal(size=4_000) * np.where(is_wild, 10, 1)
    result = fitted(EchoNumber(), X, y, sample_weight=np.where(is_wild, 1e-4, 1))
    assert result.predict(X[:1], level=0.9).upper[0] == pytest.approx(norm.ppf(0.95), rel=0.08)


def test_sets_hold_each_class_above_the_chance_that_gives_the_level():
    # With chances that are uniform and true, a row's own class has one under t in t² of the rows.
    rng = np.random.default_rng(0)
    chances = rng.random((20_000, 1))
    result = fitted(Echo(), chances, (rng.random(20_000) < chances[:, 0]).astype(int))
    found = result.predict([[0.28], [0.32], [0.68], [0.72]], level=1 - 0.3**2)
    assert found.possible_0.tolist() == [True, True, True, False]
    assert found.possible_1.tolist() == [False, True, True, True]


def test_sets_of_many_classes_hold_fresh_rows_and_the_predicted_class():
    X, y = linear(11_000, classes=5, noise=0.5)
    found = fitted("linear", X[:1_000], y[:1_000]).predict(X[1_000:], level=0.9)
    possible, rows = found.filter(like="possible_").to_numpy(), np.arange(10_000)
    assert possible[rows, y[1_000:]].mean() == pytest.approx(0.9, abs=0.03)
    assert possible[rows, found.predicted].all()


def test_sets_hold_a_rare_class_as_often_as_a_common_one():
    X, y = linear(8_000, noise=2)
    y = np.where(y > np.quantile(y, 0.93), "fraud", "fine")
    sets = fitted("linear", X[:3_000], y[:3_000]).predict(X[3_000:], level=0.9)
    assert sets.possible_fraud[y[3_000:] == "fraud"].mean() == pytest.approx(0.9, abs=0.05)
    assert sets.possible_fine[y[3_000:] == "fine"].mean() > 0.88
    assert sets.possible_fraud.mean() < 0.7


def test_a_class_with_too_few_rows_for_a_cut_of_its_own_is_always_possible():
    X, y = linear(300)
    y = np.where(y > np.sort(y)[-6], "fraud", "fine")
    assert fitted("linear", X, y).predict(X, level=0.9).possible_fraud.all()


@pytest.mark.parametrize(
    ("role", "words"), [("groups", "many new groups"), ("time", "errors of past periods")]
)
def test_the_promise_speaks_of_groups_and_time(role, words):
    X, y = linear(300)
    result = fitted("linear", X, y, cv="auto", **{role: np.arange(300) // 5})
    assert words in result.predict(X, level=0.9).attrs["promise"]


def test_a_model_with_only_labels_has_no_sets():
    class Sign(ClassifierMixin, BaseEstimator):
        def fit(self, X, y):
            self.classes_ = np.array([0, 1])
            return self

        def predict(self, X):
            return (X[:, 0] > 0).astype(int)

    X, y = linear(classes=2)
    with pytest.raises(h.InputError, match="no probabilities or scores"):
        fitted(Sign(), X, y, metric="accuracy").predict(X, level=0.9)


@pytest.mark.parametrize("level", [0, 1, 90, "high"])
def test_a_level_must_be_a_share(level):
    X, y = linear()
    with pytest.raises(h.InputError, match="level"):
        fitted("linear", X, y).predict(X, level=level)


def test_a_test_counts_how_often_the_ranges_held_and_says_when_they_fall_short():
    result, (X, y) = fitted("linear", *fanning_out(2_000, 0)), fanning_out(2_000, 1)
    for noise, falls_short in ((0, False), (20, True)):
        actual = y + noise * np.random.default_rng(2).normal(size=2_000)
        tested = result.test(X, actual, mute="all")
        checks = pd.DataFrame(tested.to_dict()["ranges"]).set_index("level")
        for level in (0.8, 0.9, 0.95):
            held = holds(result.predict(X, level=level), actual)
            assert checks.estimate[level] == pytest.approx(held.mean())
        assert ("less often than they should" in " ".join(str(tested).split())) == falls_short
