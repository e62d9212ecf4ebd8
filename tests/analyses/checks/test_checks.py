import check_rates
import numpy as np
import pandas as pd
import pytest
from planted import FAULTS, plant
from samples import codes, customers, linear
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.naive_bayes import GaussianNB
from sklearn.tree import DecisionTreeClassifier

import heldout as h


def clean(classes=2, rows=400):
    X, y = linear(rows, 5, classes)
    return (
        pd.DataFrame(X)
        .add_prefix("x")
        .assign(y=np.array(["no", "yes", "maybe"])[y] if classes else y)
    )


def finding(result, code):
    [found] = [each for each in result.findings if each.code == code]
    return found


@pytest.mark.parametrize("classes", [0, 2, 3])
def test_clean_data_has_no_finding(classes):
    assert codes(h.evaluate("linear", clean(classes), "y", cv=5)) == []


@pytest.mark.parametrize(
    ("code", "fault"), [(code, each) for code, faults in FAULTS.items() for each in faults]
)
def test_a_planted_fault_is_found(code, fault):
    frame = plant(fault, clean(), 1)
    keep = frame.columns.drop("y") if code == "identifier-column" else ()
    assert code in codes(h.evaluate("stump", frame, "y", cv=3, mute="underfitting", keep=keep))


@pytest.mark.parametrize("code", FAULTS)
def test_a_finding_can_be_muted(code):
    frame = plant(FAULTS[code][0], clean(), 1)
    assert code not in codes(h.evaluate("stump", frame, "y", cv=3, mute=["underfitting", code]))


def test_the_faults_of_the_reference_sets_are_found(reference):
    assert [found for *_, found in check_rates.known_faults(reference)] == [True] * 3


def test_an_error_comes_first_and_qualifies_the_headline():
    result = h.evaluate("linear", clean().assign(refund=lambda f: f.y == "yes"), "y", cv=3)
    leak = finding(result, "target-leak")
    assert (leak.severity, leak.columns) == ("error", ("refund",))
    assert "--drop refund" in leak.advice
    assert repr(result).startswith("Error: target-leak")
    assert "Do not trust this" in repr(result)


def test_a_strong_honest_predictor_is_no_leak():
    assert codes(h.evaluate("linear", *linear(400, noise=0.05), cv=3)) == []


def test_declaring_a_role_settles_its_finding():
    visits = plant(FAULTS["repeated-entity"][0], clean(), 0)
    undeclared = finding(h.evaluate("knn", visits, "y", cv=5), "repeated-entity")
    assert undeclared.severity == "error"
    assert "by group" in undeclared.message
    assert codes(h.evaluate("knn", visits, "y", groups="PatientID", cv=5)) == []
    assert "undeclared-time" not in codes(h.evaluate("linear", customers(), "churn", time="joined"))
    assert "few-groups" in codes(
        h.evaluate("linear", clean(), "y", groups=np.arange(400) % 10, cv=5)
    )


def test_the_score_by_group_is_the_one_that_declaring_the_group_gives():
    rng = np.random.default_rng(0)
    marker, patient = rng.normal(size=80), np.repeat(np.arange(80), 5)
    ill = marker + rng.normal(size=80) > 0
    names = [f"P{number}" for number in patient]
    visits = pd.DataFrame({"marker": marker[patient], "patient": names, "y": ill[patient]})
    declared = h.evaluate("stump", visits, "y", groups="patient", cv=5).selected
    said = finding(h.evaluate("stump", visits, "y", cv=5), "repeated-entity").message
    assert f"by group, ROC AUC {declared.estimate:.2f} " in said


def test_copies_on_one_side_of_every_split_are_harmless():
    twice = pd.concat([clean()] * 2, ignore_index=True)
    found = finding(h.evaluate("linear", twice, "y", cv=3), "duplicate-rows")
    assert set(found.rows) <= set(twice.index)
    assert codes(h.evaluate("linear", twice, "y", groups=np.arange(800) % 400, cv=3)) == []


def test_accuracy_that_guessing_reaches():
    X, y = np.random.default_rng(0).normal(size=(400, 2)), np.arange(400) < 12
    result = h.evaluate(LogisticRegression(), X, y, metric="accuracy", cv=3)
    assert "97.0%" in finding(result, "class-imbalance").message
    assert "no-better-than-baseline" in codes(result)


def test_overfitting_and_underfitting():
    X, y = linear(600, 10, classes=2, noise=1.5)
    assert "overfitting" in codes(h.evaluate(DecisionTreeClassifier(), X, y, cv=5))
    assert "overfitting" not in codes(h.evaluate("forest", X, y, cv=2))
    assert "underfitting" in codes(h.evaluate(LinearRegression(), X, X[:, 0] ** 2 + y / 9, cv=5))
    assert "underfitting" not in codes(h.evaluate(GaussianNB(), X, y, cv=5))


def test_labels_that_differ_by_case_are_one_class_unless_they_are_declared():
    frame = clean().assign(y=lambda f: f.y.mask(f.index < 30, f.y.str.title()))
    merged = h.evaluate("linear", frame, "y", cv=3)
    assert merged.selected == h.evaluate("linear", clean(), "y", cv=3).selected
    declared = h.evaluate("linear", frame.astype({"y": "category"}), "y", cv=3)
    assert '"No" and "no"' in finding(declared, "similar-labels").message
    assert len(declared.confusion_matrix()) == 4


def test_an_unknown_code_cannot_be_muted():
    with pytest.raises(h.InputError, match='Did you mean "target-leak"'):
        h.evaluate("linear", clean(), "y", mute="target_leak")
