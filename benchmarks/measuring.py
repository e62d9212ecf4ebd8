"""Timing, memory and tables for all benchmarks."""

import os
import subprocess
import sys
import time

from threadpoolctl import threadpool_limits

NO_BYTECODE = "PYTHONDONTWRITEBYTECODE"


def fastest(*works, runs=3):
    """The least wall time of each, on one thread. They take turns, and all run equally often."""

    def seconds_of(work):
        started = time.perf_counter()
        work()
        return time.perf_counter() - started

    with threadpool_limits(1):
        rounds = [[seconds_of(work) for work in works] for _ in range(runs)]
    return [min(times) for times in zip(*rounds, strict=True)]


def cpu_seconds(fit, *arguments, runs=2):
    """The least of several runs on one thread, and what the last one gave."""
    times = []
    with threadpool_limits(1):
        for _ in range(runs):
            started = time.process_time()
            model = fit(*arguments)
            times.append(time.process_time() - started)
    return min(times), model


def race_row(name, ours, peer):
    """A table row from two times."""
    return [name, f"{ours:.3g} s", f"{peer:.3g} s", f"{peer / ours:.3g}"]


def in_new_process(*command, cwd=None):
    """Wall seconds, and the peak of the summed memory of the process and its children in GB."""
    import psutil

    started, peak = time.perf_counter(), 0
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    # As after a usual install, Python may keep the bytecode that it compiles.
    env = {name: value for name, value in os.environ.items() if name != NO_BYTECODE}
    process = psutil.Popen([sys.executable, *map(str, command)], cwd=cwd, env=env, **quiet)
    while process.poll() is None:
        try:
            family = [process, *process.children(recursive=True)]
            peak = max(peak, sum(each.memory_info().rss for each in family))
        except psutil.Error:
            pass  # one of them has just ended
        time.sleep(0.05)
    if process.returncode:
        raise RuntimeError(f"{command} exited with {process.returncode}")
    return time.perf_counter() - started, peak / 1e9


def table(header, rows):
    print()
    for row in [header, ["---"] * len(header)]:
        print("| " + " | ".join(row) + " |")
    for row in rows:
        print("| " + " | ".join(map(str, row)) + " |", flush=True)
