"""Checks need no names, and a refit that refutes the score takes its place."""

import numpy as np
import pandas as pd
import pytest
from samples import codes, linear
from scipy.signal import lfilter
from scipy.special import expit

import heldout as h


def severities(result):
    return {finding.code: finding.severity for finding in result.findings}


def words_of(result):
    return " ".join(str(result).split())


@pytest.fixture
def rng():
    return np.random.default_rng(3)


def panel(rng, n_series=20, n_times=60):
    series, time = np.tile(range(n_series), n_times), np.repeat(range(n_times), n_series)
    frame = pd.DataFrame({"c1": [f"S{k}" for k in series], "c2": time})
    return frame.assign(c3=rng.normal(size=len(frame))), series


class TestEntities:
    @pytest.mark.parametrize("spell", [lambda who: who, lambda who: [f"{k:x}q" for k in who]])
    def test_the_headline_gives_the_score_on_new_ones(self, rng, spell, tmp_path):
        who = rng.permutation(np.repeat(rng.choice(10_000, 80, replace=False), 8))
        own = pd.factorize(who)[0]
        frame = pd.DataFrame(rng.normal(size=(80, 3))[own], columns=["c1", "c2", "c3"])
        frame += rng.normal(0, 0.05, frame.shape)
        frame = frame.assign(c4=spell(who), y=3 * rng.normal(size=80)[own] + rng.normal(size=640))
        result = h.load(h.evaluate("tree", frame, "y", cv=5).save(tmp_path))
        assert severities(result)["repeated-entity"] == "error"
        assert result.selected.naive < 2 < frame.y.std() < result.selected.upper
        assert (
            f'On new values of "c4", tree scores RMSE {result.selected.estimate:.1f}'
            in words_of(result)
        )

    def test_a_gate_is_not_passed_on_the_scores_that_were_refuted(self, rng, cli):
        who = np.repeat(range(60), 6)
        frame = pd.DataFrame({"c1": [f"k{k}z" for k in who], "y": 5 * rng.normal(size=60)[who]})
        frame.assign(y=frame.y + rng.normal(size=360), c2=1.0 * who % 2).to_csv(
            "t.csv", index=False
        )
        flags = ["--target", "y", "--models", "linear", "--cv", 3, "--jobs", 1]
        for requirement in ("rmse<=2.5", "mae<=2.5"):
            cli("evaluate", "t.csv", *flags, "--require", requirement, code=3)

    def test_a_threefold_error_is_no_note_whatever_the_column_is(self, rng):
        kind = rng.integers(60, size=900)
        frame = pd.DataFrame({"c1": [f"k{k}z" for k in kind], "c2": rng.normal(size=900)})
        frame["y"] = 3 * rng.normal(size=60)[kind] + rng.normal(size=900)
        assert severities(h.evaluate("linear", frame, "y", cv=5))["repeated-entity"] == "error"

    def test_a_town_that_matters_a_little_is_no_alarm(self, rng):
        town = rng.integers(60, size=900)
        frame = pd.DataFrame({"c1": [f"k{k}z" for k in town], "c2": rng.normal(size=900)})
        frame["y"] = 0.5 * rng.normal(size=60)[town] + frame.c2 + rng.normal(size=900)
        assert set(severities(h.evaluate("linear", frame, "y", cv=5)).values()) <= {"note"}


def test_long_random_numbers_are_an_identifier_and_amounts_are_not(rng):
    X, y = linear(300)
    frame = pd.DataFrame(X).add_prefix("x").assign(y=y, c1=rng.choice(10**9 // 2, 300))
    frame["c2"] = rng.lognormal(17, 1, 300).round()
    found = [
        each.columns
        for each in h.evaluate("stump", frame, "y", cv=2).findings
        if "identifier" in each.code
    ]
    assert found == [("c1",)]


class TestBatches:
    def result(self, rng, levels, **options):
        is_case = rng.random(200) < 0.5
        frame = pd.DataFrame({"c1": rng.normal(size=200) + 2 * is_case, "c2": levels(is_case)})
        return h.evaluate("linear", frame, np.where(is_case, "case", "control"), cv=3, **options)

    def test_one_that_is_left_out_is_found(self, rng):
        result = self.result(rng, lambda is_case: np.where(is_case, "Kim", "Lee"), drop="c2")
        assert severities(result)["batch-effect"] == "warning"

    def test_one_among_the_features_is_noted(self, rng):
        result = self.result(
            rng, lambda is_case: 2 * (is_case ^ (rng.random(200) < 0.08)) + np.arange(200) % 2
        )
        assert severities(result)["batch-effect"] == "note"

    def test_a_copy_of_the_target_that_is_left_out_is_none(self, rng):
        result = self.result(rng, lambda is_case: np.where(is_case, "Case!", "Control!"), drop="c2")
        assert "batch-effect" not in codes(result)


class TestOrder:
    def test_series_with_no_drift_are_scored_forward(self, rng):
        series = lfilter([1], [1, -0.85], rng.normal(size=(3_000, 13)), axis=0)
        result = h.evaluate("knn", series[:, 1:], series[:, 0], metric="r2", cv=5)
        assert severities(result)["undeclared-time"] == "error"
        assert result.selected.estimate < 0 < result.selected.naive

    def test_rows_that_are_sorted_by_a_column_keep_their_score(self):
        X, y = linear(600, noise=0.2)
        order = np.argsort(X[:, 0])
        result = h.evaluate("tree", X[order], y[order], cv=5)
        assert result.selected.estimate == result.selected.naive

    def test_nor_is_a_sorted_dose_or_a_large_amount_taken_for_a_time(self, rng):
        dose, assets = np.repeat(range(1, 21), 15), rng.normal(1.5e9, 2e8, 300).round()
        for column, y in [(dose, dose**2 / 20), (assets, assets / 1e8)]:
            frame = pd.DataFrame({"c1": column, "c2": rng.normal(size=300)})
            result = h.evaluate("knn", frame, y + rng.normal(size=300), cv=5)
            assert "error" not in severities(result).values()

    @pytest.mark.parametrize("first", [1_600_000_000, 1_600_000_000_000])
    def test_timestamps_in_no_order(self, rng, first):
        share = rng.random(600)
        frame = pd.DataFrame({"c1": (first * (1 + share / 50)).round(), "c2": rng.normal(size=600)})
        result = h.evaluate("tree", frame, 30 * share + rng.normal(size=600), cv=5)
        assert severities(result)["undeclared-time"] == "error"


class TestOverlappingLabels:
    def table(self, rng, window):
        frame, _ = panel(rng, 120, 70)
        events = rng.random((70 + window, 120)) < 0.6 / window
        frame["y"] = np.ravel([events[t + 1 : t + window + 1].any(axis=0) for t in range(70)])
        return frame

    def test_the_window_is_found_and_the_score_is_that_with_a_gap(self, rng):
        result = h.evaluate("linear", self.table(rng, 24), "y", time="c2")
        [found] = [each for each in result.findings if each.code == "overlapping-labels"]
        assert (found.severity, "--gap 24" in found.advice) == ("error", True)
        assert result.selected.lower < 0.5 < 0.6 < result.selected.naive

    def test_the_flag_that_it_advises_settles_it(self, rng, cli):
        self.table(rng, 24).to_csv("t.csv", index=False)
        flags = ["--target", "y", "--time", "c2", "--models", "linear", "--jobs", 1]
        cli("evaluate", "t.csv", *flags, "--gap", 24, "--out", "run")
        assert "with a gap of 24" in words_of(h.load("run"))
        assert "overlapping-labels" not in codes(h.load("run"))

    def test_a_sum_over_one_series(self, rng):
        y = np.convolve(rng.normal(size=1_009), np.ones(10), "valid")
        result = h.evaluate("linear", rng.normal(size=(1_000, 2)), y, time=np.arange(1_000))
        assert "sum up 10 times" in words_of(result)

    @pytest.mark.parametrize("shape", [lambda t: t % 7 > 4, lambda t: np.sin(t), np.sqrt])
    def test_seasons_and_trends_are_no_window(self, rng, shape):
        time = np.arange(800)
        y = 5 * shape(time) + rng.normal(size=800).cumsum() / 3
        result = h.evaluate("linear", rng.normal(size=(800, 2)), y, time=time)
        assert "overlapping-labels" not in codes(result)


class TestNoLeak:
    def sales(self, rng):
        frame, series = panel(rng)
        level = rng.normal(500, 100, 20) + rng.normal(0, 3, (60, 20)).cumsum(axis=0)
        return frame.assign(y=level.ravel() - 2 * frame.c3), series

    @pytest.mark.parametrize("name", ["c1", "site"])
    def test_the_key_of_a_series_and_its_last_value(self, rng, name):
        frame, series = self.sales(rng)
        frame = frame.assign(c4=frame.y.groupby(series).shift()).rename(columns={"c1": name})
        assert not {"target-leak", "batch-effect"} & set(
            codes(h.evaluate("linear", frame, "y", time="c2"))
        )

    def test_the_last_known_value_is_that_of_the_rows_own_series(self, rng):
        frame, series = self.sales(rng)
        said = h.evaluate("linear", frame, "y", time="c2").predictions("baseline_last")
        np.testing.assert_allclose(said.predicted, frame.y.groupby(series).shift()[said.row])

    def test_but_a_copy_of_the_target_in_a_series_is_one(self, rng):
        frame, _ = self.sales(rng)
        result = h.evaluate("linear", frame.assign(c4=1.2 * frame.y), "y", time="c2")
        assert [each.columns for each in result.findings if each.code == "target-leak"] == [("c4",)]

    @pytest.mark.parametrize("classes", [True, False])
    def test_all_columns_at_once(self, rng, classes):
        X = rng.normal(size=(500, 3))
        X = X[np.abs(X.sum(axis=1)) > 0.3]
        result = h.evaluate("linear", X, X.sum(axis=1) > 0 if classes else X.sum(axis=1), cv=3)
        assert "target-leak" not in codes(result)
        assert severities(result)["near-perfect-score"] == "note"


def test_a_perfect_score_on_few_rows_of_picked_columns(rng):
    y, noise = np.arange(36) % 2, rng.normal(size=(36, 8_000))
    picked = np.argsort(-np.abs((y - 0.5) @ noise))[:40]
    assert (
        severities(h.evaluate("linear", noise[:, picked], y, cv=4))["near-perfect-score"]
        == "warning"
    )


def test_probabilities_that_run_the_wrong_way_are_called_reversed(rng):
    log_odds = rng.normal(size=500)
    said = words_of(h.score(rng.random(500) < expit(log_odds), y_proba=expit(-2 * log_odds)))
    assert "are reversed" in said
    assert "too extreme" not in said
