"""Two runs on the same rows: their paired difference, what changed, and the gate."""

import json
import re

import numpy as np
import pandas as pd
import pytest
from samples import EchoNumber, customers, linear
from scipy import stats

import heldout as h

FRAME = customers(400)
NUMBERS = ["difference", "lower", "upper", "p_value"]


def fitted(model="linear", frame=FRAME, y="churn", **options):
    return h.evaluate(model, frame, y, **{"cv": 5, "mute": "all"} | options)


def test_it_is_the_difference_that_one_run_of_both_gives_also_once_saved(tmp_path):
    both = fitted(feature_sets={"all": list(FRAME.columns[:-1]), "few": ["plan", "member"]})
    few, whole = fitted(frame=FRAME[["plan", "member", "churn"]]), fitted()
    found = h.load(few.save(tmp_path)).compare(whole)
    expected = both.compare().set_index("model").loc["linear[few]"]
    assert list(found.columns) == list(both.compare().columns)
    np.testing.assert_allclose(
        found[NUMBERS].iloc[0], expected[NUMBERS].astype(float), rtol=0.05, atol=1e-6
    )
    assert found.verdict[0] == "worse"
    assert 'columns: lacks "age", "income" and "joined"' in found.attrs["changes"]
    assert whole.compare(few).difference[0] == pytest.approx(-found.difference[0])


def test_fixed_predictions_get_the_paired_t():
    rng = np.random.default_rng(0)
    y = rng.normal(size=2_000)
    first, second = y + rng.normal(size=2_000), y + 1.1 * rng.normal(size=2_000)
    runs = [h.score(y, y_pred=each, metric="mae") for each in (first, second)]
    expected = stats.ttest_rel(np.abs(first - y), np.abs(second - y)).confidence_interval()
    np.testing.assert_allclose(
        runs[0].compare(runs[1]).iloc[0][["lower", "upper"]].astype(float), expected, rtol=0.02
    )


def test_classes_in_another_order_are_paired_by_their_names():
    reordered = FRAME.assign(churn=pd.Categorical(FRAME.churn, ["stayed", "left"]))
    folds = [(np.arange(200), np.arange(200, 400))]
    found = fitted(cv=folds).compare(fitted(frame=reordered, cv=folds), margin=0.05)
    assert (found.difference[0], found.verdict[0]) == (pytest.approx(0, abs=1e-9), "equivalent")


@pytest.mark.slow
def test_the_best_of_many_equal_models_does_not_beat_one_of_them():
    gaps = []
    for seed in range(12):
        rng = np.random.default_rng(seed)
        X, y = rng.normal(size=(60, 41)), rng.normal(size=60)
        many = fitted({f"m{k}": EchoNumber(k) for k in range(40)}, X, y)
        one = fitted(EchoNumber(40), X, y)
        [row] = many.compare(one).itertuples()
        assert row.difference == pytest.approx(many.selected.estimate - one.selected.estimate)
        assert (row.p_value < 0.05) == (row.lower > 0 or row.upper < 0)
        gaps.append(row.verdict)
    assert gaps.count("better") <= 1


def test_fewer_repeats_are_paired_on_the_splits_that_both_have():
    longer, shorter = fitted(cv=h.CrossValidation(5, 2)), fitted("stump")
    assert longer.compare(shorter).difference[0] == pytest.approx(
        fitted().compare(shorter).difference[0]
    )


@pytest.mark.parametrize(
    ("other", "reason"),
    [
        ({"frame": FRAME[:300]}, "one has 400 rows, and the other 300"),
        ({"frame": FRAME[::-1].reset_index(drop=True)}, "their targets differ"),
        ({"y": "income"}, "one is of classification"),
        ({"random_state": 1}, "by another seed"),
        ({"cv": 3}, "5-fold cross-validation, stratified and by 3-fold"),
        ({"sample_weight": 1 + np.arange(400) % 2}, "only one of them declares weights"),
    ],
)
def test_runs_that_cannot_be_paired_get_the_reason(other, reason):
    with pytest.raises(h.InputError, match=f"cannot be paired: .*{reason}"):
        fitted().compare(fitted(**other))


def test_settings_and_values_that_changed_are_named():
    X, y = linear()
    tuned = fitted(h.Prepared("linear", select=2), X * [1, 1, 1, 100], y)
    changes = tuned.compare(fitted("linear", X, y)).attrs["changes"]
    assert {'other values in "x3"', "select: 2, against none"} <= set(changes)


@pytest.fixture
def runs(cli):
    fitted().save("whole")
    fitted(drop="income").save("without income")
    fitted(drop="age").save("without age")


@pytest.mark.slow
@pytest.mark.parametrize(
    ("first", "second", "margin", "code"),
    [
        ("without income", "whole", 0.05, 0),
        ("without income", "whole", 1e-6, 3),
        ("without age", "whole", 0.05, 3),
        ("whole", "without age", 1e-6, 0),
    ],
)
@pytest.mark.usefixtures("runs")
def test_the_gate_opens_only_for_a_run_that_is_shown_to_be_no_worse(
    cli, first, second, margin, code
):
    cli("compare", first, second, "--margin", margin, "--strict", code=code)
    cli("compare", first, second, "--margin", margin)


@pytest.mark.slow
@pytest.mark.usefixtures("runs")
def test_the_command_compares_the_first_with_each_other(cli):
    printed = " ".join(cli("compare", "whole", "without age", "without income").stdout.split())
    assert "whole is better than without age" in printed
    assert 'columns: adds "income"' in printed
    summary = json.loads(cli("compare", "whole", "without age", "--json").stdout)
    expected = h.load("whole").compare(h.load("without age")).difference[0]
    assert summary["comparisons"][0]["difference"] == pytest.approx(expected)
    assert "needs --margin" in cli("compare", "whole", "without age", "--strict", code=2).stderr


@pytest.mark.slow
def test_strict_fails_on_an_error_in_every_command(cli):
    FRAME.assign(copy=FRAME.churn).to_csv("leak.csv", index=False)
    FRAME.to_csv("clean.csv", index=False)
    options = "--target", "churn", "--models", "linear", "--cv", 5
    cli("evaluate", "clean.csv", *options, "--strict", "--out", "clean")
    cli("evaluate", "leak.csv", *options, "--require", "roc_auc>0.9", "--out", "leak")
    for command in (
        ("evaluate", "leak.csv", *options, "--out", "leak"),
        ("inspect", "leak.csv", "--target", "churn"),
        ("test", "leak", "leak.csv"),
        ("monitor", "leak", "leak.csv"),
        ("compare", "leak", "clean", "--margin", 0.01),
    ):
        assert re.search(
            "--strict fails on .*target-leak", cli(*command, "--strict", code=3).stderr
        )
