"""The default command, from a CSV file to its report."""

import os
import sys
import tempfile
from pathlib import Path
from unittest import mock

import numpy as np
import pandas as pd
import reference_data
from measuring import in_new_process, table
from sklearn.datasets import make_classification

SIZES = (10_000, 100_000, 1_000_000)


def one_run(path, target, is_first=False):
    """Seconds and GB, in a new folder so that no fit is reused. The first run has no kernels."""
    with tempfile.TemporaryDirectory() as folder:
        command = "-m", "heldout", "evaluate", path, "--target", target
        with mock.patch.dict(os.environ, {"NUMBA_CACHE_DIR": folder} if is_first else {}):
            return in_new_process(*command, cwd=folder)


def row_of(label, path, target, runs, is_first=False):
    """The median of some runs."""
    seconds, memory = np.median([one_run(path, target, is_first) for _ in range(runs)], axis=0)
    return [label, f"{seconds:.1f} s", f"{memory:.1f} GB"]


def simulated(rows, folder):
    X, y = make_classification(rows, 20, n_informative=10, flip_y=0.1, random_state=0)
    path = Path(folder, f"{rows}.csv")
    pd.DataFrame(X.round(6)).add_prefix("x").assign(y=y).to_csv(path, index=False)
    return path


def of_many_classes(folder):
    shape = {"n_informative": 20, "n_redundant": 10, "n_clusters_per_class": 1, "class_sep": 2}
    X, y = make_classification(1_907, 58, n_classes=32, flip_y=0.03, random_state=0, **shape)
    path = Path(folder, "classes.csv")
    pd.DataFrame(X.round(6)).add_prefix("x").assign(y=[f"c{k}" for k in y]).to_csv(
        path, index=False
    )
    return path


def rows_of_table(sizes, folder):
    one_run(simulated(200, folder), "y")  # compiles the kernels
    if reference := reference_data.find():
        credit = reference.path("credit-g").absolute(), "class"
        yield row_of("credit-g", *credit, 3)
        yield row_of("the same, first after installing", *credit, 1, is_first=True)
    yield row_of("1,907 rows of 58 columns in 32 classes", of_many_classes(folder), "y", 1)
    for rows in sizes:
        yield row_of(f"{rows:,} rows", simulated(rows, folder), "y", 1)


def main(*sizes):
    with tempfile.TemporaryDirectory() as folder:
        table(["data", "time", "memory"], rows_of_table(sizes or SIZES, folder))
    if reference_data.find() is None:
        print(f"\ncredit-g is skipped: {reference_data.UNSET}.")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
