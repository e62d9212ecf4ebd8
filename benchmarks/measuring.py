"""Timing, memory and tables for all benchmarks."""

import os
import subprocess
import sys
import time

from threadpoolctl import threadpool_limits

NO_BYTECODE = "PYTHONDONTWRITEBYTECODE"


def fastest(work, runs=3):
    """The least of several wall times, on one thread."""
    times = []
    with threadpool_limits(1):
        for _ in range(runs):
            started = time.perf_counter()
            work()
            times.append(time.perf_counter() - started)
    return min(times)


def race(name, ours, peer, peer_runs=1):
    """A table row. A first run of ours loads the compiled kernels, and is not the fastest."""
    a, b = fastest(ours), fastest(peer, peer_runs)
    return [name, f"{a:.3g} s", f"{b:.3g} s", f"{b / a:.3g}"]


def in_new_process(*command, cwd=None, env=None):
    """Wall seconds, and the peak of the summed memory of the process and its children in GB."""
    import psutil

    started, peak = time.perf_counter(), 0
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    # As after a usual install, Python may keep the bytecode that it compiles.
    env = {name: value for name, value in (env or os.environ).items() if name != NO_BYTECODE}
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
