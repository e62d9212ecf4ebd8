"""The default command, from a CSV file to its report, beside the last release's."""

import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
import reference_data
import release
from measuring import in_new_process, table
from sklearn.datasets import make_classification

SIZES = (10_000, 100_000, 1_000_000)


def one_run(path, target, environment=None):
    """Seconds and GB, in a new folder so that no fit is reused."""
    with tempfile.TemporaryDirectory() as folder:
        command = "-m", "heldout", "evaluate", path, "--target", target
        return in_new_process(*command, cwd=folder, env=environment)


def row_of(label, path, target, runs):
    """The median of some runs, which take turns."""
    environments = [None, release.environment()] if release.environment() else [None]
    measured = [[one_run(path, target, each) for each in environments] for _ in range(runs)]
    (seconds, memory), *before = np.median(measured, axis=0)
    cells = [label, f"{seconds:.1f} s", f"{memory:.1f} GB"]
    for old_seconds, old_memory in before:
        cells += [f"{old_seconds:.1f} s", f"{old_memory:.1f} GB", f"{old_seconds / seconds:.2f}"]
    return cells


def simulated(rows, folder):
    X, y = make_classification(rows, 20, n_informative=10, flip_y=0.1, random_state=0)
    path = Path(folder, f"{rows}.csv")
    pd.DataFrame(X.round(6)).add_prefix("x").assign(y=y).to_csv(path, index=False)
    return path


def rows_of_table(sizes, folder):
    for environment in (None, release.environment()):  # compiles the kernels
        one_run(simulated(200, folder), "y", environment)
    if reference := reference_data.find():
        yield row_of("credit-g", reference.path("credit-g").absolute(), "class", 3)
    for rows in sizes:
        yield row_of(f"{rows:,} rows", simulated(rows, folder), "y", 1)


def main(*sizes):
    header = ["data", "time", "memory", "the release's time", "memory", "times faster"]
    with tempfile.TemporaryDirectory() as folder:
        table(header, rows_of_table(sizes or SIZES, folder))
    if reference_data.find() is None:
        print(f"\ncredit-g is skipped: {reference_data.UNSET}.")
    if release.environment() is None:
        print(f"\nThe release is skipped: {release.ABSENT}.")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
