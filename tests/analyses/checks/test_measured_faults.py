"""Checks that warn only where their fault changes the score, each beside a harmless twin."""

import numpy as np
import pandas as pd
import pytest
from samples import codes, linear
from scipy.special import expit
from sklearn.datasets import load_breast_cancer
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.model_selection import KFold
from sklearn.neighbors import KNeighborsClassifier, KNeighborsRegressor
from sklearn.tree import DecisionTreeClassifier

import heldout as h


def finding(result, code):
    [found] = [each for each in result.findings if each.code == code]
    return found


def table(rows=400, **options):
    X, y = linear(rows, **options)
    return pd.DataFrame(X).add_prefix("x").assign(y=y)


@pytest.fixture
def rng():
    return np.random.default_rng(1)


class TestTime:
    def test_the_demos_slight_drift_is_not_reported(self):
        cancer = load_breast_cancer(as_frame=True).frame
        assert "undeclared-time" not in codes(h.evaluate("linear", cancer, "target", cv=5))

    @pytest.mark.parametrize("cv", [5, h.Bootstrap(5), h.Holdout()])
    def test_dates_are_an_error_only_where_later_rows_score_worse(self, rng, cv):
        frame = table(600).assign(day=pd.date_range("2020-01-01", periods=600))
        harmless = finding(h.evaluate("linear", frame, "y", cv=cv), "undeclared-time")
        assert harmless.severity == "note"
        frame["y"] += np.linspace(0, 30, 600)
        harmful = h.evaluate("tree", frame.sample(frac=1, random_state=rng), "y", cv=cv)
        assert finding(harmful, "undeclared-time").severity == "error"
        assert harmful.selected.estimate > 2 * harmful.selected.naive

    @pytest.mark.parametrize("roles", [{"time": np.arange(1600)}, {"cv": h.ForwardChaining()}])
    def test_a_worsening_score_gives_that_of_the_latest_period(self, rng, roles):
        X = rng.normal(size=(1600, 2))
        signal, noise = X @ [6, 6], rng.normal(size=1600)
        assert codes(h.evaluate(LinearRegression(), X, signal + noise, **roles)) == []
        y = signal + noise * np.linspace(0, 2, 1600) ** 2
        said = finding(h.evaluate(LinearRegression(), X, y, **roles), "worsening-score").message
        latest = float(said.partition("RMSE ")[2].split()[0])
        assert latest == pytest.approx(np.std((y - signal)[-100:]), rel=0.05)


class TestEqualRows:
    def test_copies_that_ones_own_splits_part_are_an_error_for_a_model_that_gains_by_them(self):
        frame = table()
        frame, cv = pd.concat([frame, frame[:200]], ignore_index=True), KFold(5, shuffle=True)
        for model, severity in [(KNeighborsRegressor(1), "error"), (LinearRegression(), "note")]:
            found = finding(h.evaluate(model, frame, "y", cv=cv), "duplicate-rows")
            assert found.severity == severity

    @pytest.mark.parametrize("encode", [lambda X: X, lambda X: pd.get_dummies(X.astype(str))])
    @pytest.mark.parametrize(("rows", "columns", "levels"), [(500, 3, 1), (300, 5, 3)])
    def test_related_coarse_columns_make_neither_copies_nor_conflicts(
        self, rng, encode, rows, columns, levels
    ):
        cause = rng.normal(size=(rows, 1))
        X = pd.DataFrame((levels * (cause + 0.2 * rng.normal(size=(rows, columns)))).round())
        y = cause[:, 0] + rng.normal(size=rows) > 0
        result = h.evaluate(DecisionTreeClassifier(), encode(X.add_prefix("x")), y, cv=3)
        assert not {"duplicate-rows", "conflicting-labels"} & set(codes(result))

    def test_numbers_that_nearly_agree_do_not_conflict(self):
        frame = table().assign(y=lambda f: (30 * f.y).round())
        again = frame[:40].assign(y=lambda f: f.y - 1)
        assert codes(h.evaluate("linear", pd.concat([frame, again]), "y", cv=3)) == []

    def test_rows_for_each_entity_are_a_plain_number(self):
        frame = table(1100).assign(patient=np.arange(1100) % 10)
        said = finding(h.evaluate("stump", frame, "y", cv=3), "repeated-entity").message
        assert "about 110 rows each" in said


class TestLeaks:
    @pytest.mark.parametrize("is_midpoint", [True, False])
    def test_a_minimum_and_a_maximum_are_both_named(self, rng, is_midpoint):
        price, below, above = rng.normal(50, 10, 400), *rng.uniform(0, 12, (2, 400))
        frame = table().assign(
            y=price, low=price - below, high=price + (below if is_midpoint else above)
        )
        leak = finding(h.evaluate("stump", frame, "y", cv=3), "target-leak")
        assert leak.columns == ("low", "high")
        assert "--drop low --drop high" in leak.advice

    @pytest.mark.parametrize("formula", [np.subtract, np.multiply, np.divide])
    def test_the_columns_of_a_formula_are_named(self, rng, formula):
        a, b = rng.lognormal(size=(2, 400))
        frame = table().assign(a=a, b=b, y=formula(a, b))
        assert finding(h.evaluate("stump", frame, "y", cv=3), "target-leak").columns == ("a", "b")

    def test_two_noisy_copies_of_a_class_are_both_named(self, rng):
        frame = table(1000, classes=2)
        a, b = frame.y.to_numpy() ^ (rng.random((2, 1000)) < 0.035)
        result = h.evaluate("stump", frame.assign(a=a, b=b), "y", cv=3)
        assert finding(result, "target-leak").columns == ("a", "b")

    def test_two_noisy_copies_of_a_number_are_both_named(self, rng):
        frame = table(1000)
        a, b = frame.y.to_numpy() + rng.normal(0, 0.25 * frame.y.std(), (2, 1000))
        result = h.evaluate("stump", frame.assign(a=a, b=b), "y", cv=3)
        assert finding(result, "target-leak").columns == ("a", "b")
        in_other_units = h.evaluate("stump", frame.assign(a=9 * a + 50, b=b / 9 + 7), "y", cv=3)
        assert "target-leak" not in codes(in_other_units)

    def test_a_nearly_perfect_score_is_traced_to_its_columns(self):
        frame = table(3000).assign(y=lambda f: (f.x1 > 0) & (f.x2 > 0))
        result = h.evaluate("tree", frame, "y", cv=3)
        assert set(finding(result, "target-leak").columns) == {"x1", "x2"}
        assert "near-perfect-score" not in codes(result)

    def test_a_nearly_perfect_score_with_no_culprit_is_noted(self):
        X, _ = linear(200, 8)
        assert codes(h.evaluate(LinearRegression(), X, X.sum(axis=1))) == ["near-perfect-score"]
        assert codes(h.score(X[:, 0], y_pred=X[:, 0])) == ["near-perfect-score"]


class TestCalibration:
    @pytest.mark.parametrize(
        ("slope", "shift", "fault"),
        [
            (1, 1, "too high"),
            (1, -1, "too low"),
            (2.5, 0, "too extreme"),
            (0.4, 0, "too cautious"),
            (0.01, 0, "too cautious"),
        ],
    )
    def test_each_fault_is_named(self, rng, slope, shift, fault):
        log_odds = rng.normal(0, 1.5, 2000)
        y = rng.random(2000) < expit(log_odds)
        result = h.score(y, y_proba=expit(slope * log_odds + shift))
        assert fault in finding(result, "miscalibrated").message

    @pytest.mark.parametrize("rows", [60, 300, 3000])
    def test_true_risks_are_seldom_faulted(self, rng, rows):
        risks = expit(rng.normal(-1, 1.5, (20, rows)))
        found = [codes(h.score(rng.random(rows) < risk, y_proba=risk)) for risk in risks]
        assert sum("miscalibrated" in each for each in found) <= 1

    def test_resampling_inflates_risks(self):
        frame = table(600).assign(y=lambda f: f.y > 2)
        result = h.evaluate(h.Prepared("linear", resample="over"), frame, "y", cv=3)
        found = finding(result, "miscalibrated")
        assert found.severity == "warning"
        assert f"against {frame.y.mean():.1%} observed" in found.message

    def test_a_final_model_whose_risks_hardly_vary(self, rng):
        X, y = rng.normal(size=(400, 3)), rng.random(400) < 0.2
        result = h.evaluate(LogisticRegression(C=1e-3), X, y, cv=5)
        risks = result.model.predict_proba(X)[:, 1]
        assert np.ptp(risks) < 0.03
        assert "nearly the same probability" in finding(result, "miscalibrated").message

    def test_a_few_sure_mistakes_are_no_fault(self):
        y = np.arange(1000) % 2
        assert "miscalibrated" not in codes(h.score(y, y_proba=1.0 * (y ^ (np.arange(1000) < 10))))

    def test_calibrating_is_not_advised_twice(self, rng):
        X = rng.normal(size=(1500, 2))
        y = rng.random(1500) < expit(X[:, 0] + 2 * (np.arange(1500) >= 1000))
        split = np.arange(1000), np.arange(1000, 1500)
        model = h.Tuned(LogisticRegression(), calibrate="sigmoid")
        found = finding(h.evaluate(model, X, y, cv=[split]), "miscalibrated")
        assert "too low" in found.message
        assert "--calibrate" not in found.advice

    def test_many_classes(self):
        result = h.evaluate(KNeighborsClassifier(1), table(classes=3), "y", cv=3)
        assert "too extreme" in finding(result, "miscalibrated").message


def test_similar_classes_are_a_warning_unless_the_model_tells_them_apart(rng):
    frame = table(600, classes=3, noise=0.5)
    distinct = frame.assign(y=np.array(["hid", "hId", "had"])[frame.y])
    lower = np.where(rng.random(600) < 0.5, "no", "No")
    misspelt = frame.assign(y=pd.Categorical(np.where(frame.y == 2, "yes", lower)))
    for data, severity in [(distinct, "note"), (misspelt, "warning")]:
        found = finding(h.evaluate("linear", data, "y", cv=3), "similar-labels")
        assert found.severity == severity


def test_a_measurement_that_rows_share_is_no_entity(reference):
    result = h.evaluate("tree", *reference.xy("segment"), cv=5)
    assert "repeated-entity" not in codes(result)


def test_a_wide_but_unsure_lead_is_not_blamed_on_the_features(reference):
    result = h.evaluate(["linear", "tree"], *reference.xy("cpu.with.vendor"), cv=5)
    assert not [found for found in result.findings if "may say little" in found.advice]


def test_the_632_estimate_is_faulted_only_for_a_model_that_memorises(rng):
    X, y = rng.normal(size=(100, 3)), rng.permutation(100) < 50
    plain, plus = h.Bootstrap(10, ".632"), h.Bootstrap(10, ".632+")
    found = finding(h.evaluate(KNeighborsClassifier(1), X, y, cv=plain), "optimistic-bootstrap")
    assert found.severity == "error"
    assert "optimistic-bootstrap" not in codes(h.evaluate(KNeighborsClassifier(1), X, y, cv=plus))
    honest = h.evaluate(LogisticRegression(), *linear(300, classes=2), cv=plain)
    assert "optimistic-bootstrap" not in codes(honest)


@pytest.mark.parametrize(
    ("options", "severity", "advice"),
    [
        ({"metric": "accuracy"}, "warning", "--metric balanced_accuracy"),
        ({"metric": "accuracy", "costs": {(True, False): 5}}, "warning", "--metric cost."),
        ({"costs": {(True, False): 5}}, "note", "ranks by mean cost"),
        ({}, "note", "--threshold"),
    ],
)
def test_the_advice_on_a_rare_class_fits_the_run(options, severity, advice):
    frame = table().assign(y=lambda f: f.y > 2)
    result = h.evaluate(LogisticRegression(), frame, "y", cv=3, **options)
    found = finding(result, "class-imbalance")
    assert (found.severity, advice in found.advice) == (severity, True)
    assert ("--cost" in found.advice) == (options == {"metric": "accuracy"})
    assert ("--metric" in found.advice) == ("metric" in options)
