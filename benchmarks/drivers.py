"""Whether importance finds known drivers in order, and how often it clears a column of noise.

The target depends on three columns, by 3, 2 and 1 times a step. Five more are noise: a number, a
category of many levels, and three that follow the groups or drift in time, where there are any.
"""

import sys
import warnings

import joblib
import numpy as np
import pandas as pd
from measuring import table

import heldout

DRIVERS = ["strong", "medium", "weak"]
CASES = (
    ("linear", "numbers", "rows", 150),
    ("linear", "numbers", "rows", 1_000),
    ("linear", "two classes", "rows", 150),
    ("linear", "two classes", "rows", 1_000),
    ("linear", "three classes", "rows", 400),
    ("linear", "rare class", "rows", 20_000),
    ("extra_boosting", "numbers", "rows", 400),
    ("extra_boosting", "two classes", "rows", 400),
    ("forest", "two classes", "rows", 400),
    ("tree", "numbers", "rows", 400),
    ("linear", "numbers", "groups", 600),
    ("forest", "numbers", "groups", 600),
    ("extra_boosting", "two classes", "groups", 600),
    ("linear", "numbers", "time", 600),
    ("extra_boosting", "numbers", "time", 600),
)


def shared_within(unit, n_rows, rng):
    """Values that are equal within a group of 15 rows, or that wander slowly in time."""
    if unit == "groups":
        return np.repeat(rng.normal(size=n_rows // 15), 15)
    values = rng.normal(size=n_rows)
    if unit == "time":
        for row in range(1, n_rows):
            values[row] = 0.9 * values[row - 1] + np.sqrt(1 - 0.9**2) * values[row]
    return values


def world(task, unit, n_rows, seed):
    rng = np.random.default_rng([seed, n_rows])
    X = pd.DataFrame(rng.normal(size=(n_rows, 4)), columns=[*DRIVERS, "noise"])
    X["noisy levels"] = rng.choice(list("abcdefghij"), n_rows)
    for k in range(3):
        X[f"noise {k}"] = shared_within(unit, n_rows, rng)
    errors = (shared_within(unit, n_rows, rng) + rng.normal(size=n_rows)) / np.sqrt(2)
    y = X[DRIVERS] @ [1.5, 1.0, 0.5] + errors
    if task != "numbers":
        shares = {"two classes": [0.6], "three classes": [0.33, 0.67], "rare class": [0.99]}[task]
        y = np.digitize(y, np.quantile(y, shares))
    roles = {"groups": {"groups": np.arange(n_rows) // 15}, "time": {"time": np.arange(n_rows)}}
    return X, y, roles.get(unit, {})


def one_run(model, task, unit, n_rows, seed):
    X, y, roles = world(task, unit, n_rows, seed)
    with warnings.catch_warnings(action="ignore"):
        found = heldout.evaluate(model, X, y, mute="all", **roles).table("importance")
    noise = found[~found.column.isin(DRIVERS)]
    holds_zero = (noise.lower <= 0) & (noise.upper >= 0)
    return list(found.column[:3]) == DRIVERS, holds_zero.mean(), (noise.lower > 0).mean()


def row_of(case, replications):
    runs = joblib.Parallel(-1)(joblib.delayed(one_run)(*case, seed) for seed in range(replications))
    return *case[:3], f"{case[3]:,}", *(f"{each:.3f}" for each in np.mean(runs, axis=0))


def main(replications=16):
    header = ["model", "target", "independent", "rows", "in order", "noise holds 0", "is above 0"]
    table(header, (row_of(case, replications) for case in CASES))


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
