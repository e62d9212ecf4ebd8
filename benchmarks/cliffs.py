"""The CPU time of "auto" with ten times the rows, columns, classes, levels, groups or words.

Each time includes the summary that is printed. Then some runs are given a time limit.
"""

import sys
import time
import warnings

import numpy as np
import pandas as pd
from measuring import table

import heldout

USUAL = {"rows": 2_000, "columns": 20, "classes": 3, "levels": 20, "groups": 40, "words": 10}
LIMITS = [(3, {"classes": 150}), (3, {}), (5, {"rows": 100_000}), (5, {"columns": 1_000})]


def simulated(rows=2_000, columns=20, classes=2, levels=0, groups=0, words=0):
    """Return a table in which each class has a centre, and the keywords of its roles."""
    rng = np.random.default_rng(0)
    y = rng.integers(classes, size=rows)
    centres = rng.normal(size=(classes, columns)) * (np.arange(columns) < 10) / 2
    frame = pd.DataFrame(centres[y] + rng.normal(size=(rows, columns))).add_prefix("x")
    for name in "abc" if levels else "":
        frame[name] = [
            f"level {k}" for k in (rng.integers(levels // 2, size=rows) + y) * 2 % levels
        ]
    if words:
        terms = rng.zipf(1.3, (rows, words)) % (100 * words) + y[:, None] * (np.arange(words) < 2)
        frame["text"] = [" ".join(f"word{term}" for term in row) for row in terms]
    roles = {"groups": rng.integers(groups, size=rows)} if groups else {}
    return frame.assign(y=[f"class {k}" for k in y]), roles


def seconds(clock, sizes, **options):
    frame, roles = simulated(**sizes)
    started = clock()
    str(heldout.evaluate("auto", frame, "y", **roles, **options))
    return clock() - started


def cliff(name):
    usual, large = (seconds(time.process_time, {name: USUAL[name] * k}) for k in (1, 10))
    return name, f"{USUAL[name]:,}", f"{usual:.1f} s", f"{large:.1f} s", f"{large / usual:.1f}"


def limited(limit, sizes):
    taken = seconds(time.perf_counter, sizes, time_limit=limit)
    return sizes or "usual", f"{limit} s", f"{taken:.1f} s", f"{taken / limit:.2f}"


def main(*names):
    seconds(time.process_time, {"rows": 100})  # compiles the kernels
    header = ["ten times the", "usual number", "usual time", "time", "ratio"]
    table(header, (cliff(name) for name in names or USUAL if name in USUAL))
    if not names or "limits" in names:
        table(["table", "limit", "time", "ratio"], (limited(*case) for case in LIMITS))


if __name__ == "__main__":
    with warnings.catch_warnings(action="ignore"):
        main(*sys.argv[1:])
