"""The MASE of "auto" on three public panels, over AutoETS's and over that of the last season.

Each tool sees only the periods before each of three fixed origins. The 90% ranges are held against
the same later values.
"""

import sys
import warnings

import numpy as np
import pandas as pd
import reference_data
from measuring import table
from scipy.stats import gmean

import heldout

LEVEL = 0.9


def from_origin(frame, entry, split):
    """Return the MASE, and for each row its step and whether its range held."""
    dates, horizon = np.sort(frame[entry["time"]].unique()), entry["horizon"]
    origin = len(dates) - (split + 1) * horizon
    earlier = frame[frame[entry["time"]].isin(dates[:origin])]
    later = frame[frame[entry["time"]].isin(dates[origin : origin + horizon])]
    options = {name: entry[name] for name in ("time", "series", "horizon")}
    with warnings.catch_warnings(action="ignore"):
        result = heldout.evaluate(
            "auto", earlier, entry["target"], mute="all", n_jobs=-1, **options
        )
        ranges = result.predict(later.drop(columns=entry["target"]), level=LEVEL)
        mase = result.test(later, entry["target"], mute="all").selected.estimate
    held = later[entry["target"]].between(ranges.lower, ranges.upper)
    return mase, pd.DataFrame(
        {"first": held[ranges.step == 1], "last": held[ranges.step == horizon], "all": held}
    )


def main(*names):
    reference = reference_data.required()
    peers = pd.read_csv(reference.folder / "targets" / "peers.csv").query("metric == 'mase'")
    peers, rows = peers.groupby(["set", "peer"]).value.mean(), []
    for name, entry in reference.targets.items():
        if entry["kind"] == "series" and (not names or name in names):
            errors, held = zip(
                *(from_origin(reference.frame(name), entry, k) for k in range(3)), strict=True
            )
            ratios = [
                np.mean(errors) / peers[name, peer] for peer in ("auto_ets", "seasonal_naive")
            ]
            rows.append([name, *ratios, *pd.concat(held).astype(float).mean()])
    figures = np.array([row[1:] for row in rows])
    rows.append(["all", *gmean(figures[:, :2]), *figures[:, 2:].mean(axis=0)])
    header = [
        "data",
        "over AutoETS",
        "over the last season",
        "held at step 1",
        "at the last",
        "at all",
    ]
    table(header, ([name, *(f"{each:.3f}" for each in row)] for name, *row in rows))


if __name__ == "__main__":
    main(*sys.argv[1:])
