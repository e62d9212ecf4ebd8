"""Whatever a flag can do, a keyword can: the command and the call give the same run."""

import json
import shlex
from pathlib import Path

import pandas as pd
import pytest
from samples import customers

import heldout as h
from heldout.cli import main
from heldout.cli.options import gather

COMMON = "c.csv --target churn --cv 3 --jobs 1 --json"


@pytest.fixture
def table(cli):
    frame = customers(120).assign(shop=lambda rows: rows.index // 4)
    pd.concat([frame, frame[:10]]).to_csv("c.csv", index=False)
    return h.read_table("c.csv")


def printed(cli, line):
    return json.loads(cli(*shlex.split(line)).stdout)


def assert_same(by_command, by_call, *keys):
    summary = by_call.to_dict()
    for key in ("rows", "features", "recipes", *keys):
        assert by_command[key] == summary[key], key


@pytest.mark.parametrize(
    ("flags", "models", "keywords"),
    [
        (
            "--models stump --drop Plan --drop shop --by plan --drop-duplicates --seed 3",
            "stump",
            {"drop": ["plan", "shop"], "by": "plan", "drop_duplicates": True, "random_state": 3},
        ),
        (
            "--models stump,naive_bayes --group shop --weight income --positive stayed --level 0.9 "
            "--cost left stayed 4 --interval corrected_t --prefer simple --margin 0.1",
            ["stump", "naive_bayes"],
            {
                "groups": "shop",
                "sample_weight": "income",
                "pos_label": "stayed",
                "level": 0.9,
                "costs": {("left", "stayed"): 4},
                "interval": "corrected_t",
                "prefer": "simple",
                "margin": 0.1,
            },
        ),
        (
            "--models linear --impute mean --scale robust --select 3 --features a=age,plan,member",
            h.Prepared("linear", impute="mean", scale="robust", select=3),
            {"feature_sets": {"a": ["age", "plan", "member"]}},
        ),
        (
            "--models naive_bayes --calibrate sigmoid --threshold best --metric f1",
            h.Tuned("naive_bayes", calibrate="sigmoid", threshold="best"),
            {"metric": "f1"},
        ),
        (
            "--models knn --config run.toml",
            h.Tuned(h.Prepared("knn", scale=None), {"n_neighbors": [3, 9]}, rule="one_se"),
            {},
        ),
    ],
    ids=["rows and columns", "judging", "preparation", "decision", "configuration"],
)
def test_evaluate(cli, table, flags, models, keywords):
    settings = 'rule = "one_se"\nscale = "none"\n[grids.knn]\nn_neighbors = [3, 9]\n'
    Path("run.toml").write_text(settings)
    by_command = printed(cli, f"evaluate {COMMON} {flags}")
    by_call = h.evaluate(models, table, "churn", cv=3, **keywords)
    assert_same(by_command, by_call, "id", "scores", "comparisons", "subgroup_scores")


def test_tree(cli, table):
    by_command = printed(cli, f"tree {COMMON} --criterion entropy --one-se --drop shop")
    tree = h.TreeClassifier(criterion="entropy", rule="one_se", loss="brier")
    by_call = h.evaluate({"tree": tree}, table, "churn", cv=3, drop="shop")
    assert_same(by_command, by_call, "scores", "tree")


def test_diagnose(cli, table):
    flags = "--model stump --rounds 5 --drop shop --drop-duplicates --interval corrected_t"
    keywords = {"rounds": 5, "drop": "shop", "drop_duplicates": True, "interval": "corrected_t"}
    by_command = printed(cli, f"diagnose {COMMON} {flags}")
    by_call = h.diagnose("stump", table, "churn", cv=3, **keywords)
    assert_same(by_command, by_call, "id", "score", "learning_curve", "bias_variance")


def test_the_stored_command_makes_the_same_run(cli, table):
    flags = "--models stump --rows 2: --cost left stayed 4 --drop-duplicates --type shop category"
    first = printed(cli, f"evaluate {COMMON} {flags} --out 'my run'")
    again = printed(cli, f"{first['command'].removeprefix('heldout')} --json --jobs 1")
    assert (again["id"], again["command"]) == (first["id"], first["command"])
    assert "--out" not in first["command"]


@pytest.mark.parametrize(
    "command",
    ["evaluate", "score", "tree", "diagnose", "inspect", "split", "test", "monitor", "predict"],
)
def test_no_flag_is_lost_on_its_way_into_the_options(command):
    flags = {each.name: f"<{each.name}>" for each in main.commands[command].params}
    gathered = repr(gather(main.commands[command].callback, flags))
    assert [name for name, value in flags.items() if value not in gathered] == []


@pytest.mark.slow
def test_the_demo_evaluates_auto_and_saves_a_run_that_predicts(cli):
    from sklearn.datasets import load_breast_cancer

    ran = cli("demo")

    [folder] = Path("heldout-runs").glob("demo-*")
    result = h.load(folder)
    assert ran.stdout.startswith(f"Use {result.best}. On new data it finds 9")
    assert "to score ROC AUC 0.99" in ran.stdout
    assert set(result.scores().model) == {
        *("linear", "knn", "tree", "forest", "boosting"),
        *("additive", "kernel", "extra_boosting", "blend", "baseline"),
    }
    assert result.to_dict()["command"] == "heldout demo"
    assert "<svg" in (folder / "report.html").read_text(encoding="utf-8")
    cancer = load_breast_cancer(as_frame=True)
    assert (result.model.predict(cancer.data) == cancer.target_names[cancer.target]).mean() > 0.97
