"""What drivers, effects and coefficients, with their figures, add to the default command."""

import sys
import tempfile

import numpy as np
import reference_data
from measuring import in_new_process, table
from whole_command import simulated

SIZES = (10_000, 100_000)
COMMAND = """
import importlib
from heldout.__main__ import main
module = importlib.import_module("heldout.api.evaluate")
if not {explains}:
    module.explain_run = lambda *_: None
main()
"""


def seconds_of(path, target, explains):
    with tempfile.TemporaryDirectory() as folder:
        script = COMMAND.format(explains=explains)
        return in_new_process("-c", script, "evaluate", path, "--target", target, cwd=folder)[0]


def row_of(label, path, target, runs):
    """The median of some runs, which take turns."""
    measured = [[seconds_of(path, target, each) for each in (True, False)] for _ in range(runs)]
    whole, without = np.median(measured, axis=0)
    return label, f"{whole:.1f} s", f"{without:.1f} s", f"{whole / without - 1:.0%}"


def rows_of_table(sizes, folder):
    seconds_of(simulated(200, folder), "y", True)  # compiles the kernels
    if reference := reference_data.find():
        yield row_of("credit-g", reference.path("credit-g").absolute(), "class", 5)
    for rows in sizes:
        yield row_of(f"{rows:,} rows", simulated(rows, folder), "y", 3 if rows <= 10_000 else 1)


def main(*sizes):
    with tempfile.TemporaryDirectory() as folder:
        table(["data", "time", "without", "added"], rows_of_table(sizes or SIZES, folder))
    if reference_data.find() is None:
        print(f"\ncredit-g is skipped: {reference_data.UNSET}.")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
