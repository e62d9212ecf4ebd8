"""Real processes for the tests that signal them, limit them or close their pipes."""

import contextlib
import subprocess
import sys
import time
from pathlib import Path

import psutil

HELDOUT = [sys.executable, "-m", "heldout"]


@contextlib.contextmanager
def running(*words, **options):
    """A process in a group of its own, as a shell starts it. It never outlives the block."""
    options = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True} | options
    with subprocess.Popen(list(map(str, words)), start_new_session=True, **options) as process:
        try:
            yield process
        finally:
            process.kill()


def wait_until(condition):
    """The limit only keeps a failing test from hanging."""
    limit = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < limit, "it never happened"
        time.sleep(0.01)


def finished_fits(folder="run"):
    return len(list(Path(folder).glob("checkpoint/[0-9a-f]*.npz")))


def has_ended(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True
