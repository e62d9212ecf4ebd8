"""Ctrl-C, closed pipes and failed writes, in real processes."""

import os
import pty
import re
import resource
import shlex
import signal
import subprocess
import sys
from functools import partial
from pathlib import Path

import pandas as pd
import psutil
import pytest
from processes import HELDOUT, finished_fits, has_ended, running, wait_until
from samples import customers, linear

import heldout as h

pytestmark = pytest.mark.slow

TABLE = ["c.csv", "--target", "churn"]
QUICK = [*TABLE, "--cv", 2, "--jobs", 1, "--out", "run"]
EVALUATE = ["evaluate", *QUICK, "--models", "naive_bayes"]


@pytest.fixture(autouse=True)
def table(cli):
    customers(600).to_csv("c.csv", index=False)


def file_size_limit(size, **variables):
    """The options of a process that can write no larger file.

    It must write no bytecode, which Python would cut short and then fail to import.
    """
    return {
        "preexec_fn": lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (size, size)),
        "env": os.environ | {"PYTHONDONTWRITEBYTECODE": "1"} | variables,
    }


def finish(*words, **options):
    """The exit code, and what went to standard error."""
    with running(*words, **options) as process:
        errors = process.communicate()[1]
    return process.returncode, errors


INTERRUPT_AT = """
import runpy, signal, sys
event, word = sys.argv.pop(1), sys.argv.pop(1)

def hook(name, details):
    global event
    if name == event and word in str(details[0]):
        event = None
        try:
            signal.raise_signal(signal.SIGINT)
        except BaseException as error:  # as compiled code does
            raise ImportError from error

sys.addaudithook(hook)
runpy.run_module("heldout", run_name="__main__")
"""


@pytest.mark.parametrize(
    ("event", "word", "command"),
    [
        ("import", "click", ["--help"]),
        ("import", "pandas", ["inspect", "c.csv"]),
        ("open", "c.csv", ["split", *TABLE]),
        ("os.rename", ".partial", ["split", *TABLE]),
        ("os.rename", ".partial", EVALUATE),
        ("import", "matplotlib", EVALUATE),
        ("open", ".heldout-partial/predictions", EVALUATE),
        ("os.rename", ".heldout-ready/predictions", EVALUATE),
    ],
)
def test_ctrl_c_exits_130_at_any_moment(event, word, command):
    code, errors = finish(sys.executable, "-c", INTERRUPT_AT, event, word, *command)
    assert code == 130
    assert "Traceback" not in errors
    assert not list(Path().rglob("*.partial*"))
    assert not [path for path in Path().rglob(".heldout-*") if path.is_dir()]


AS_IF_LARGE = """
import runpy
from heldout.fitting import executors
executors.MOST_CELLS_TO_COPY = 0
runpy.run_module("heldout", run_name="__main__")
"""
HELDOUT_AS_IF_LARGE = [sys.executable, "-P", "-c", AS_IF_LARGE]


@pytest.mark.parametrize("moment", ["workers start", "fits finish"])
@pytest.mark.parametrize(
    ("heldout", "others"), [(HELDOUT, 2), (HELDOUT_AS_IF_LARGE, 3)], ids=["forks", "joblib"]
)
def test_ctrl_c_in_a_terminal_ends_the_workers_quietly(heldout, others, moment):
    """The other children are the resource trackers, and the process that forks workers."""
    long_run = ["evaluate", *TABLE, "--models", "naive_bayes", "--cv", 300, "--jobs", 2]
    with running(*heldout, *long_run, "--out", "run") as command:
        family = partial(psutil.Process(command.pid).children, recursive=True)
        wait_until(finished_fits if moment == "fits finish" else lambda: len(family()) > others + 1)
        children = family()
        os.killpg(command.pid, signal.SIGINT)
        errors = command.communicate()[1]
    assert command.returncode == 130
    assert {line.split()[0] for line in errors.splitlines()} == {"Fitting:", "Stopped."}
    wait_until(lambda: all(map(has_ended, children)))


def test_ctrl_c_gives_the_terminal_its_cursor_back():
    hide, show = b"\x1b[?25l", b"\x1b[?25h"
    screen, terminal = pty.openpty()
    words, environment = [*HELDOUT, *EVALUATE, "--cv", 300], os.environ | {"TERM": "xterm"}
    with running(*words, stderr=terminal, env=environment) as command:
        wait_until(finished_fits)
        command.send_signal(signal.SIGINT)
        shown = b""
        while b"Stopped" not in shown:
            shown += os.read(screen, 65536)
        assert command.wait() == 130
    os.close(screen)
    os.close(terminal)
    assert shown.rindex(show) > shown.rindex(hide)


@pytest.mark.parametrize("unbuffered", ["1", ""])
@pytest.mark.parametrize(
    "command", [["predict", "run", "c.csv"], ["inspect", "c.csv", "--json"], ["--help"]]
)
def test_a_short_write_to_standard_output_is_an_error(cli, command, unbuffered):
    cli(*EVALUATE)
    limited = file_size_limit(200, PYTHONUNBUFFERED=unbuffered)
    with Path("out").open("w") as out:
        code, errors = finish(*HELDOUT, *command, stdout=out, **limited)
    assert (code, errors) == (2, "Error: Cannot write to standard output: File too large.\n")


@pytest.mark.parametrize(
    ("command", "redirection", "code"),
    [
        ([*EVALUATE, "--jobs", 2], "2>&1 | head -1", 2),
        (["tree", *QUICK], "2>&1 | true", 2),
        (["diagnose", *QUICK, "--model", "naive_bayes", "--rounds", 5], "> /dev/full", 2),
        (["score", *TABLE, "--pred", "churn", "--out", "run", "--json"], ">&-", 2),
        ([*EVALUATE, "--jobs", 2], "2>&-", 0),
    ],
)
def test_a_run_is_saved_whatever_becomes_of_its_output(command, redirection, code):
    line = shlex.join(map(str, [*HELDOUT, *command]))
    ended, errors = finish("bash", "-o", "pipefail", "-c", f"{line} {redirection}")
    assert (ended, "Traceback" in errors) == (code, False)
    assert h.load("run").to_dict()["kind"] == command[0]


@pytest.mark.parametrize(
    "command",
    [
        ["evaluate", *QUICK, "--models", "linear"],
        ["score", *TABLE, "--pred", "churn", "--out", "run"],
    ],
)
def test_a_full_disk_keeps_the_old_run_whole(cli, command):
    cli(*EVALUATE)
    cli("test", "run", "c.csv")
    before = {path: path.read_bytes() for path in Path("run").rglob("*") if path.is_file()}
    code, errors = finish(*HELDOUT, *command, "--force", **file_size_limit(5000))
    assert (code, errors.splitlines()[-1]) == (2, 'Error: Cannot write "run": File too large.')
    assert {path: path.read_bytes() for path in before} == before


def test_a_full_disk_costs_only_the_cache_of_a_kernel():
    Path("script.py").write_text(
        "from heldout.compiled import kernel\n"
        "@kernel\ndef twice(x):\n    return 2 * x\n"
        "assert twice(2) == 4\n"
    )
    assert finish(sys.executable, "script.py", **file_size_limit(2000)) == (0, "")


def test_a_full_disk_does_not_bring_back_the_cache_of_an_older_kernel():
    script = "from heldout.compiled import kernel\n@kernel\ndef f():\n    return {0}\n"
    script += "assert f() == {0}\n"
    Path("script.py").write_text(script.format(1))
    assert finish(sys.executable, "script.py") == (0, "")
    Path("script.py").write_text(script.format(22))
    assert finish(sys.executable, "script.py", **file_size_limit(2000)) == (0, "")
    assert finish(sys.executable, "script.py") == (0, "")


def test_of_two_different_runs_on_one_folder_one_is_refused(cli):
    with running(*HELDOUT, *EVALUATE, "--cv", 100, "--force") as slower:
        wait_until(finished_fits)
        slower.send_signal(signal.SIGSTOP)
        cli(*EVALUATE, "--force")
        slower.send_signal(signal.SIGCONT)
        errors = slower.communicate()[1]
    assert (slower.returncode, "while this one was under way" in errors) == (2, True)
    assert h.load("run").predictions().fold.nunique() == 2


def test_a_failed_split_replaces_neither_file(cli):
    cli("split", *TABLE)
    before = {path: path.read_bytes() for path in Path().iterdir()}
    words = ["split", *TABLE, "--fraction", 0.9, "--force"]
    code, errors = finish(*HELDOUT, *words, **file_size_limit(8000))
    assert (code, 'Cannot write "c-test.csv"' in errors) == (2, True)
    assert {path: path.read_bytes() for path in Path().iterdir()} == before


def test_predictions_go_through_a_named_pipe_without_replacing_it(cli):
    cli(*EVALUATE)
    os.mkfifo("pipe")
    with running("cat", "pipe", stderr=subprocess.DEVNULL) as reader:
        cli("predict", "run", "c.csv", "--out", "pipe")
        assert Path("pipe").is_fifo()
        assert reader.communicate()[0] == cli("predict", "run", "c.csv").stdout


def test_workers_share_large_arrays_quietly_and_give_the_same_report():
    """Above a megabyte, joblib maps an array into its workers."""
    X, y = linear(30_000, 8)
    pd.DataFrame(X).add_prefix("x").assign(y=y).to_csv("large.csv", index=False)
    Path("numbers.py").write_text("raise SystemExit('imported from the current folder')")
    heldout = sys.executable, "-P", "-m", "heldout"
    runs = []
    for name, words, jobs in (("1", heldout, 1), ("2", heldout, 2), ("3", HELDOUT_AS_IF_LARGE, 2)):
        options = "--models", "linear,extra_boosting,blend", "--jobs", jobs, "--out", name
        code, errors = finish(*words, "evaluate", "large.csv", "--target", "y", *options)
        assert code == 0
        assert all(
            line.startswith(("Fitting", "Shuffling", "Saved"))
            for line in errors.split("\n")
            if line
        )
        runs.append(h.load(name))
    for run in runs[1:]:
        pd.testing.assert_frame_equal(runs[0].scores(), run.scores(), check_exact=True)
    figures = [
        re.findall("<svg.*?</svg>", Path(name, "report.html").read_text(), re.S) for name in "123"
    ]
    assert figures[0] == figures[1] == figures[2] != []
