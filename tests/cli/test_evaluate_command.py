import io
import json
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest
from samples import customers

import heldout as h

QUICK = ["--models", "naive_bayes,stump", "--cv", "3", "--jobs", "1", "--mute", "underfitting"]


@pytest.fixture
def table(tmp_path):
    customers().to_csv(tmp_path / "customers.csv", index=False)
    return "customers.csv"


def test_the_answer_comes_first_and_the_run_predicts(cli, table):
    ran = cli("evaluate", table, "--target", "churn", *QUICK, "--cv", 10, "--full")
    assert ran.stdout.startswith("Use ")
    for words in (
        "95% interval",
        "allows for picking the best",
        "actual \\ predicted",
        '"left" (assumed)',
        "10-fold",
    ):
        assert words in " ".join(ran.stdout.split())
    assert max(map(len, ran.stdout.splitlines())) <= 80
    assert "Fitting" in ran.stderr

    [run] = Path("heldout-runs").glob("customers-*")
    said = pd.read_csv(io.StringIO(cli("predict", run, table, "--keep", "age").stdout))
    assert said.columns.tolist() == ["age", "predicted", "proba_left", "proba_stayed"]
    assert said.predicted.tolist() == h.load(run).model.predict(customers()).tolist()


def test_the_json_is_the_librarys(cli, table):
    printed = json.loads(cli("evaluate", table, "--target", "churn", *QUICK, "--json").stdout)
    own = h.evaluate(["naive_bayes", "stump"], customers(), "churn", cv=3).to_dict()
    for key in (
        "format",
        "task",
        "rows",
        "metric",
        "pos_label",
        "best",
        "selected",
        "scores",
        "comparisons",
    ):
        assert printed[key] == own[key]


@pytest.mark.slow
def test_a_different_run_gets_its_own_folder_or_is_refused_before_fitting(cli, table):
    for seed in (0, 0, 1):
        cli("evaluate", table, "--target", "churn", *QUICK, "--seed", seed)
    first, _ = sorted(Path("heldout-runs").glob("customers-*"))
    refused = cli("evaluate", table, "--target", "churn", "--out", first, code=2)
    assert "--force" in refused.stderr
    assert "Fitting" not in refused.stderr


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["nothing.csv", "--target", "churn"], "nothing.csv"),
        (["customers.csv", "--target", "chrun"], 'Did you mean "churn"?'),
        (["customers.csv", "--target", "churn", "--drop", "aeg"], 'Did you mean "age"?'),
        (["customers.csv", "--target", "churn", "--cv", "many"], "--cv must be"),
        (["customers.csv", "--target", "churn", "--time", "joined", "--cv", "5x5"], "future"),
    ],
)
def test_bad_input_exits_2_with_one_line(cli, table, words, message):
    ran = cli("evaluate", *words, code=2)
    assert message in ran.stderr
    assert (ran.stdout, len(ran.stderr.splitlines())) == ("", 1)


def test_importing_and_help_load_no_heavy_library():
    code = (
        "import sys, heldout.cli; print({'numpy', 'pandas', 'sklearn', 'rich'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"


@pytest.mark.slow
def test_every_reference_set_runs(cli, reference):
    for name, entry in reference.manifest.items():
        roles = [
            word for r in ("target", "group", "time") if r in entry for word in (f"--{r}", entry[r])
        ]
        roles += [word for column in entry["drop"] for word in ("--drop", column)]
        options = [*QUICK, "--models", "stump", "--cv", "2", "--json"]
        summary = json.loads(cli("evaluate", reference.path(name), *roles, *options).stdout)
        assert (summary["task"], summary["best"]) == (entry["task"], "stump")
