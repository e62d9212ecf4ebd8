"""Checkpoints, dying workers and clusters: the numbers never depend on them."""

import errno
import json
import os
import re
import signal
import subprocess
import sys
import time
from pathlib import Path

import pandas as pd
import pytest
from distributed import Client, LocalCluster
from samples import Counted, Fatal, codes, customers, linear
from sklearn.linear_model import Ridge

import heldout as h
from heldout.fitting import checkpoint

X, y = linear()


@pytest.fixture
def fits(tmp_path):
    """Runs with a checkpoint, and gives the scores and how many folds were fitted."""

    def run(models=("a",), X=X, alpha=1.0, **options):
        (log := tmp_path / "log").write_text("")
        named = {name: Counted(str(log), alpha) for name in models}
        result = h.evaluate(
            named, X, y, **{"cv": 4, **options}, mute="all", checkpoint=tmp_path / "kept"
        )
        return result.scores().to_json(), len(log.read_text()) - 1

    return run


def test_finished_fits_are_reused_and_stale_ones_never(fits, monkeypatch):
    scores, fitted = fits()
    assert (fitted, fits()) == (4, (scores, 0))
    assert fits(("a", "b"))[1] == 4
    changed = X.copy()
    changed[5, 1] += 1e-9
    for change in (
        {"X": changed},
        {"alpha": 2.0},
        {"random_state": 1},
        {"sample_weight": 2 + (y > 0)},
    ):
        assert fits(**change)[1] == 4
    monkeypatch.setattr(checkpoint, "_code", lambda: "another version")
    assert fits() == (scores, 4)


def test_damaged_files_are_recomputed(fits, tmp_path):
    scores, _ = fits()
    # Each fold has a second job, and to lose both of one fold would cost only one fit.
    cut, flipped, *_ = (f for f in (tmp_path / "kept").iterdir() if b"seconds" in f.read_bytes())
    cut.write_bytes(cut.read_bytes()[:200])
    content = bytearray(flipped.read_bytes())
    content[content.index(b"NUMPY") + 130] ^= 1  # in the first array, after its header
    flipped.write_bytes(content)
    assert fits() == (scores, 2)


def test_a_full_disk_costs_only_the_checkpoint(fits, monkeypatch):
    def full(path, content):
        path.write_text("half")
        raise OSError(errno.ENOSPC, "")

    with monkeypatch.context() as patch, pytest.warns(UserWarning, match="No space left"):
        patch.setattr(Path, "write_bytes", full)
        scores, _ = fits()
    assert fits() == (scores, 4)


@pytest.mark.slow
def test_a_model_that_kills_its_worker_fails_alone():
    result = h.evaluate([Ridge(), Fatal()], X, y, cv=2, n_jobs=2)
    assert "worker process died" in result.findings[0].message
    assert result.selected == h.evaluate(Ridge(), X, y, cv=2).selected


COMMAND = ["evaluate", "c.csv", "--target", "churn", "--models", "tree", "--cv", "12", "--json"]


def started(*more):
    words = [sys.executable, "-m", "heldout", *COMMAND, "--jobs", "1", *more]
    return subprocess.Popen(words, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True)


@pytest.mark.slow
@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGKILL])
def test_a_stopped_command_goes_on_to_the_same_numbers(cli, stop):
    customers().to_csv("c.csv", index=False)
    process = started()
    while (
        len(list(Path().glob("heldout-runs/*/checkpoint/[0-9a-f]*.npz"))) < 2
        and process.poll() is None
    ):
        time.sleep(0.01)
    os.kill(process.pid, stop)
    said = process.communicate()[1]
    assert "Traceback" not in said
    assert ("the same command goes on" in said) == (stop == signal.SIGINT)
    resumed = cli(*COMMAND, "--jobs", 1)
    assert "Reused" in resumed.stderr
    assert (
        json.loads(resumed.stdout)["scores"]
        == h.evaluate("tree", customers(), "churn", cv=12).to_dict()["scores"]
    )
    with_stump = cli(*COMMAND, "--jobs", 1, "--models", "tree,stump").stderr
    assert re.search(r"Reused 1[2-4] finished", with_stump)  # 12 splits, a refit and a trial


@pytest.mark.slow
def test_two_runs_on_one_folder(cli):
    customers().to_csv("c.csv", index=False)
    both = [started("--out", "run") for _ in range(2)]
    first, second = (json.loads(each.communicate()[0]) for each in both)
    assert [each.returncode for each in both] == [0, 0]
    assert first["scores"] == second["scores"] == h.load("run").to_dict()["scores"]
    assert len(h.load("run").model.predict(customers())) == len(h.load("run").predictions())


@pytest.fixture(scope="module")
def client():
    with (
        LocalCluster(
            n_workers=2,
            threads_per_worker=1,
            host="127.0.0.1",
            dashboard_address=None,
            scheduler_kwargs={"allowed_failures": 1},
        ) as cluster,
        Client(cluster) as client,
    ):
        yield client


@pytest.mark.slow
def test_a_cluster_gives_the_numbers_of_one_machine(client, cli):
    customers().to_csv("c.csv", index=False)
    ran = cli(
        *COMMAND, "--models", "linear,tree", "--cv", 2, "--scheduler", client.scheduler.address
    )
    assert (
        json.loads(ran.stdout)["scores"]
        == h.evaluate(["linear", "tree"], customers(), "churn", cv=2).to_dict()["scores"]
    )


@pytest.mark.slow
def test_a_cluster_outlives_a_killed_worker(client, tmp_path):
    once = {"a": Fatal(str(tmp_path / "has died"))}
    result = h.evaluate(once, X, y, cv=6, client=client, mute="underfitting")
    assert (tmp_path / "has died").exists()
    pd.testing.assert_frame_equal(result.scores(), h.evaluate(once, X, y, cv=6).scores())
    assert "model-failed" in codes(h.evaluate([Ridge(), Fatal()], X, y, cv=2, client=client))
