"""The main job, from a CSV file to its report, as the rows grow."""

import sys
import tempfile
from pathlib import Path

import pandas as pd
from measuring import in_new_process, table
from sklearn.datasets import make_classification


def measured(rows):
    X, y = make_classification(rows, 20, n_informative=10, flip_y=0.1, random_state=0)
    with tempfile.TemporaryDirectory() as folder:
        pd.DataFrame(X.round(6)).add_prefix("x").assign(y=y).to_csv(f"{folder}/t.csv", index=False)
        seconds, memory = in_new_process(
            "-m", "heldout", "evaluate", "t.csv", "--target", "y", "--out", "run", cwd=folder
        )
        report = Path(folder, "run", "report.html").stat().st_size
    return f"{rows:,}", f"{seconds:.0f} s", f"{memory:.1f} GB", f"{report / 1000:.0f} kB"


if __name__ == "__main__":
    sizes = map(int, sys.argv[1:]) if sys.argv[1:] else (10_000, 100_000, 1_000_000)
    table(["rows of 20 columns", "time", "memory, all processes", "report"], map(measured, sizes))
