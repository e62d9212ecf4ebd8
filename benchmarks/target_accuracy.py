"""The error of "auto" on times to an event, counts and ordered classes, beside the best peer's.

Each tool sees only the training rows of each fixed split. The best peer is picked for each set,
after seeing its errors.
"""

import sys
import warnings

import numpy as np
import pandas as pd
import reference_data
from measuring import table
from scipy.stats import gmean

import heldout

METRICS = {"survival": "brier", "count": "poisson_deviance", "ordered": "rps"}
ROLES = ("event", "horizon", "exposure", "order", "groups")


def error_of(models, frame, entry, is_test):
    """Run with the default metric, and score the model that is handed over."""
    roles = {role: entry[role] for role in ROLES if role in entry}
    target, task = entry["target"], entry["kind"]
    with warnings.catch_warnings(action="ignore"):
        result = heldout.evaluate(
            models, frame[~is_test], target, task=task, mute="all", n_jobs=-1, **roles
        )
        tested = result.test(frame[is_test], target, metric=METRICS[task], mute="all")
    return tested.selected.estimate


def main(*names):
    reference = reference_data.required()
    folder = reference.folder / "targets"
    peers = pd.read_csv(folder / "peers.csv").groupby(["set", "metric", "peer"]).value.mean()
    rows = []
    for task, metric in METRICS.items():
        ratios = []
        for name, entry in reference.targets.items():
            if entry["kind"] != task or (names and name not in names):
                continue
            frame, folds = reference.frame(name), pd.read_csv(folder / "outer" / f"{name}.csv").fold
            error = np.mean([error_of("auto", frame, entry, folds == k) for k in range(3)])
            own = peers[name, metric]
            ratios.append(error / own.min())
            rows.append([name, metric, own.idxmin(), f"{own.min():.4f}", f"{ratios[-1]:.3f}"])
        if ratios:
            rows.append(["geometric mean", metric, "", "", f"{gmean(ratios):.3f}"])
    table(["data", "metric", "best peer", "its error", "auto over it"], rows)


if __name__ == "__main__":
    main(*sys.argv[1:])
