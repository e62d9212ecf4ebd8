import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from samples import codes, customers, score_of
from sklearn.metrics import roc_auc_score

import heldout as h

OLD, NEW = customers(600).drop(columns="joined"), customers(400, seed=1).drop(columns="joined")
QUICK = ["--cv", "3", "--jobs", "1"]


@pytest.fixture(scope="module")
def trained():
    return h.evaluate("linear", OLD, "churn", cv=5)


def test_new_rows_are_scored_beside_the_promise(trained):
    tested = trained.test(NEW[NEW.columns[::-1]].assign(extra=1), "churn")
    expected = roc_auc_score(NEW.churn == "left", trained.model.predict_proba(NEW)[:, 0])
    assert tested.selected.estimate == pytest.approx(expected)
    assert score_of(tested, "roc_auc").method == "DeLong"
    assert tested.to_dict()["promised"]["lower"] == trained.selected.lower
    assert codes(tested) == []


def test_overlap_names_the_rows(trained):
    mixed = pd.concat([NEW, OLD[:40].astype({"plan": "category"})], ignore_index=True)
    [found] = trained.test(mixed, "churn").findings
    assert (found.code, found.severity, found.rows) == (
        "test-overlap",
        "error",
        tuple(range(400, 440)),
    )


def test_groups_that_were_trained_on_overlap():
    trained = h.evaluate(
        "linear", OLD.assign(home=np.arange(600) // 3), "churn", groups="home", cv=3
    )
    assert codes(trained.test(NEW.assign(home=200 + np.arange(400) // 3), "churn")) == []
    assert (
        "10 of the"
        in trained.test(NEW.assign(home=190 + np.arange(400) // 3), "churn").findings[0].message
    )


def test_shift_names_the_columns(trained):
    tested = trained.test(NEW.assign(income=NEW.income / 2), "churn")
    assert [f.columns for f in tested.findings if f.code == "test-shift"] == [("income",)]


def test_monitoring_finds_the_periods_that_broke_the_promise(trained):
    later = customers(1600, seed=2).assign(week=np.arange(1600) // 200)
    later.loc[later.week >= 6, "churn"] = later.churn[later.week >= 6].to_numpy()[::-1]
    tested = trained.test(later, "churn", time="week")
    assert (tested.scores(by="period").verdict == "worse").tolist() == [False] * 6 + [True] * 2
    assert "below-promise" in codes(tested)


def test_a_promise_within_periods_is_held_to_the_score_within_periods():
    rng, month = np.random.default_rng(0), np.repeat(range(30), 100)
    table = pd.DataFrame(
        {"month": month, "season": 5.0 * (month // 2 % 2), "x": rng.normal(size=3000)}
    )
    table["y"] = table.season + table.x + rng.normal(size=3000)
    old, new = table[month < 20], table[month >= 20]
    result = h.evaluate("linear", old, "y", time="month", metric="r2")
    tested = result.test(new, "y")
    squares = (new.y - result.model.predict(new[["season", "x"]])) ** 2
    spread = (new.y - new.groupby(new.month // 2).y.transform("mean")) ** 2
    promised = tested.to_dict()["promised"]
    assert promised["within_periods"] == pytest.approx(1 - squares.sum() / spread.sum(), abs=0.01)
    assert tested.selected.lower > promised["upper"]
    assert promised["verdict"] == "within"


def test_missing_columns_are_named(trained):
    with pytest.raises(h.InputError, match='lack "age" and "plan"'):
        trained.test(NEW.drop(columns=["age", "plan"]), "churn")


@pytest.mark.slow
def test_the_ledger_counts_distinct_models_and_widens_the_interval(cli):
    OLD.to_csv("c.csv", index=False)
    assert (
        cli("split", "c.csv", "--target", "churn").stdout
        == "c-train.csv: 480 rows\nc-test.csv: 120 rows\n"
    )
    assert "--force" in cli("split", "c.csv", "--target", "churn", code=2).stderr
    for model in ("linear", "stump"):
        cli(
            "evaluate",
            "c-train.csv",
            "--target",
            "churn",
            "--models",
            model,
            *QUICK,
            "--out",
            model,
        )
    pd.read_csv("c-test.csv")[::-1].to_csv("shuffled.csv", index=False, sep=";", decimal=",")
    first, again, other, last = (
        json.loads(cli("test", run, file, "--json").stdout)
        for run, file in [
            ("linear", "c-test.csv"),
            ("linear", "shuffled.csv"),
            ("stump", "shuffled.csv"),
            ("linear", "c-test.csv"),
        ]
    )
    assert [each["uses"] for each in (first, again, other, last)] == [1, 1, 2, 2]
    assert ([f["code"] for f in again["findings"]], [f["code"] for f in last["findings"]]) == (
        [],
        ["test-reused"],
    )
    reach = [each["selected"]["estimate"] - each["selected"]["lower"] for each in (first, last)]
    assert reach[1] / reach[0] == pytest.approx(2.241403 / 1.959964)
    assert list(Path("linear").glob("test-*/report.html"))
    cli("test", "linear", "c-test.csv", "--require", "roc_auc>=0.99", code=3)


@pytest.mark.parametrize("role", ["--group", "--time"])
def test_split_honours_the_roles_and_loses_no_row(cli, role):
    frame = OLD.assign(key=np.arange(600) // 7, churn=OLD.churn.mask(OLD.index < 3))
    frame.to_csv("c.csv", index=False)
    cli("split", "c.csv", "--target", "churn", role, "key")
    train, test = pd.read_csv("c-train.csv"), pd.read_csv("c-test.csv")
    assert sorted([*train.income, *test.income]) == sorted(frame.income)
    assert not set(train.dropna(subset="churn").key) & set(test.key)
    assert (train.key.max() < test.key.min()) == (role == "--time")


def test_split_keeps_copies_together(cli):
    pd.concat([OLD, OLD[:200]]).to_csv("c.csv", index=False)
    cli("split", "c.csv", "--target", "churn")
    assert not set(pd.read_csv("c-train.csv").income) & set(pd.read_csv("c-test.csv").income)


@pytest.mark.parametrize("metric", ["acuracy", "rmse"])
def test_a_wrong_metric_uses_no_entry_of_the_ledger(trained, cli, metric):
    trained.save("run")
    NEW.to_csv("new.csv", index=False)
    assert metric in cli("test", "run", "new.csv", "--metric", metric, code=2).stderr
    assert not Path("heldout-ledger").exists()
    cli("test", "run", "new.csv", "--metric", "accuracy")
    assert len(list(Path("heldout-ledger").glob("*/*.json"))) == 1
