"""A parent, a worker or a scheduler that goes away in the middle of a run."""

import json
import os
import sys
from pathlib import Path

import psutil
import pytest
from processes import HELDOUT, finished_fits, has_ended, running, wait_until
from samples import customers

import heldout as h

pytestmark = pytest.mark.slow

EVALUATE = ["evaluate", "c.csv", "--target", "churn", "--models", "tree", "--cv", 40]
EVALUATE += ["--out", "run", "--json"]
DASK = [sys.executable, "-m", "dask"]
LOCAL = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]


@pytest.fixture(autouse=True)
def table(cli):
    customers().to_csv("c.csv", index=False)


@pytest.fixture
def scheduler(table):
    """Its process and its address."""
    file = Path("scheduler.json")
    words = [*DASK, "scheduler", *LOCAL, "--port", 0, "--scheduler-file", file]
    with running(*words, stderr=None) as process:
        wait_until(lambda: file.exists() and file.read_text().endswith("}"))
        yield process, json.loads(file.read_text())["address"]


def worker(address):
    return running(*DASK, "worker", address, *LOCAL, "--nthreads", 1, "--no-nanny", stderr=None)


def test_workers_end_when_the_command_is_killed():
    with running(*HELDOUT, *EVALUATE, "--jobs", 2) as command:
        wait_until(finished_fits)
        children = psutil.Process(command.pid).children(recursive=True)
        command.kill()
        assert len(children) >= 2
        wait_until(lambda: all(map(has_ended, children)))


OWN_ESTIMATORS = """
import os
from sklearn.dummy import DummyClassifier

class Crashing(DummyClassifier):
    def fit(self, X, y):
        os._exit(1)

class WithLambda(DummyClassifier):
    def fit(self, X, y):
        self.function_ = lambda: None
        return super().fit(X, y)
"""
CONFIG = """
[estimators.crashing]
class = "own.Crashing"
[estimators.with_lambda]
class = "own.WithLambda"
"""


def test_the_command_survives_a_model_that_kills_its_worker_and_one_that_holds_a_lambda():
    Path("own.py").write_text(OWN_ESTIMATORS)
    Path("own.toml").write_text(CONFIG)
    options = ["--config", "own.toml", "--trust", "own.Crashing", "--trust", "own.WithLambda"]
    options += ["--models", "crashing,with_lambda,linear", "--cv", 3, "--jobs", 2]
    folders = os.pathsep.join([str(Path.cwd()), *sys.path])
    with running(*HELDOUT, *EVALUATE, *options, env=os.environ | {"PYTHONPATH": folders}) as run:
        printed, errors = run.communicate()
    assert (run.returncode, "Traceback" in errors) == (0, False), errors
    failures = {model["name"]: model["failure"] for model in json.loads(printed)["models"]}
    assert "its worker process died" in failures.pop("crashing")
    assert failures["with_lambda"] is failures["linear"] is None


def test_a_run_says_that_it_waits_for_a_worker_and_then_goes_on(scheduler):
    _, address = scheduler
    log = Path("log")
    with (
        log.open("w") as errors,
        worker(address) as first,
        running(*HELDOUT, *EVALUATE, "--scheduler", address, stderr=errors) as command,
    ):
        wait_until(finished_fits)
        first.kill()
        wait_until(lambda: "Waiting for one to join" in log.read_text())
        with worker(address):
            printed = command.communicate()[0]
    assert command.returncode == 0, log.read_text()
    alone = h.evaluate("tree", customers(), "churn", cv=40)
    assert json.loads(printed)["scores"] == alone.to_dict()["scores"]


@pytest.mark.parametrize("end", ["kill", "terminate"])
def test_a_lost_scheduler_gives_a_message_and_keeps_the_fits(cli, scheduler, end):
    process, address = scheduler
    with worker(address), running(*HELDOUT, *EVALUATE, "--scheduler", address) as command:
        wait_until(finished_fits)
        getattr(process, end)()
        errors = command.communicate()[1]
    assert command.returncode == 2
    assert "connection to the scheduler was lost" in errors
    assert "Traceback" not in errors
    assert "Reused" in cli(*EVALUATE, "--jobs", 1).stderr
