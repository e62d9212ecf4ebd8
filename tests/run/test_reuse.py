"""Reuse of a test set and of a table is counted without being asked for."""

import json

import pytest
from samples import codes, customers

import heldout as h
from heldout.run.ledger import SEEN_IN_THIS_PROCESS


def run(model, **options):
    return h.evaluate(model, customers(), "churn", cv=3, **options)


def uses(result, **options):
    return result.test(customers(seed=1), "churn", **options).to_dict()["uses"]


def test_a_process_counts_the_models_of_a_test_set(tmp_path):
    first, second = run("linear"), run("stump")
    assert [uses(first), uses(first), uses(second), uses(first)] == [1, 1, 2, 2]
    assert "test-reused" in codes(second.test(customers(seed=1), "churn"))
    assert uses(second, ledger=False) == uses(second, ledger=tmp_path) == 1
    assert second.test(customers(seed=2), "churn").to_dict()["uses"] == 1


def test_runs_in_one_folder_are_counted_across_processes(tmp_path):
    for expected, model in enumerate(["linear", "stump"], 1):
        SEEN_IN_THIS_PROCESS.clear()
        assert uses(h.load(run(model).save(tmp_path / model))) == expected


def test_a_process_counts_the_runs_on_a_table():
    assert "has been used" not in str(run("linear")) + str(run("linear"))
    assert "has been used in 2 runs" in str(run("linear", drop="age"))
    assert "has been used in 3 runs" in str(run("linear", random_state=1))
    assert not h.evaluate("linear", customers(seed=1), "churn", cv=3).to_dict()["other_runs"]


@pytest.mark.slow
@pytest.mark.parametrize("out", [[], ["--out", "run", "--force"]])
def test_the_command_counts_them_by_the_folders_beside_its_own(cli, out):
    customers().to_csv("c.csv", index=False)
    for n_others, model in enumerate(["linear", "stump", "cart"]):
        SEEN_IN_THIS_PROCESS.clear()
        words = ["--target", "churn", "--models", model, "--cv", 3, "--jobs", 1, "--json", *out]
        assert len(json.loads(cli("evaluate", "c.csv", *words).stdout)["other_runs"]) == n_others
