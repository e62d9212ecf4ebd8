"""How often ``monitor`` and ``below-promise`` raise a false alarm in each design, and a true one.

Each sample is one long table. A run gets its first part, and the rest is the new file: as it is,
and with a shift planted in it. The first size of each design was used to settle the rules.
"""

import sys
import warnings

import joblib
import numpy as np
import pandas as pd
from measuring import table
from scipy.signal import lfilter

import heldout

DESIGNS = ("plain rows", "weights", "groups", "time", "groups with time")
SIZES = {
    "1,200 rows, then 300; numbers": {"rows": 1200, "new": 300, "size": 10, "memory": 0.9},
    "2,400 rows, then 160; classes": {
        "rows": 2400,
        "new": 160,
        "size": 40,
        "memory": 0.7,
        "classes": True,
    },
}
"""``size`` is the rows of a group, and of a time. ``memory`` is the correlation of two times."""


def draw(design, rng, rows, new, size, memory, classes=False, noise=1.0):
    """Return the table and its roles. ``noise`` multiplies that of the new rows."""
    n = rows + new
    time = np.arange(n) // size
    group = np.arange(n) // size
    if design == "groups with time":  # a panel, whose new rows are of new groups
        group = np.arange(n) % size + size * (np.arange(n) >= rows)

    def values():
        parts = [rng.normal(size=n)]
        if "groups" in design:
            parts.append(rng.normal(size=group.max() + 1)[group])
        if "time" in design:
            shocks = rng.normal(size=time.max() + 51)
            parts.append(lfilter([np.sqrt(1 - memory**2)], [1, -memory], shocks)[50:][time])
        return np.sum(parts, axis=0) / np.sqrt(len(parts))

    frame = pd.DataFrame({name: values() for name in "abc"})
    frame["kind"] = np.array(list("pqrs"))[np.searchsorted([-0.5, 0.3, 1], values())]
    frame["c"] = frame.c.mask(values() > 1.3)
    spread = np.exp(0.25 * values()) * np.where(np.arange(n) < rows, 1, noise)
    y = frame.a + frame.b / 2 + (frame.kind == "p") + spread * values()
    frame["y"] = (y > 0.5).astype(int) if classes else y
    roles = {"weights": {"sample_weight": np.exp(0.7 * frame.a)}}.get(design, {})
    roles |= {"groups": group} if "groups" in design else {}
    roles |= {"time": time} if "time" in design else {}
    return frame.assign(**roles), {role: role for role in roles}


def one_sample(design, number, case):
    def warns(result, code=None):
        return any(f.severity != "note" and code in (None, f.code) for f in result.findings)

    frame, roles = draw(design, np.random.default_rng(number), **case)
    noisier, _ = draw(design, np.random.default_rng(number), **case, noise=2)
    old, new = frame[: case["rows"]], frame[case["rows"] :]
    with warnings.catch_warnings(action="ignore"):
        run = heldout.evaluate("linear", old, "y", mute="all", **roles)
        bare = new.drop(columns=list(roles))
        return [
            warns(run.monitor(new)),
            warns(run.monitor(bare)),
            *(warns(run.monitor(new.assign(a=new.a + shift))) for shift in (1, 3)),
            warns(run.test(new, "y"), "below-promise"),
            warns(run.test(bare, "y"), "below-promise"),
            warns(run.test(noisier[case["rows"] :], "y"), "below-promise"),
        ]


def main(replications=200):
    header = ["monitor: no shift", "no roles given", "a column moves by 1 SD", "by 3 SD"]
    header += ["below-promise: no change", "no roles given", "twice the noise"]
    for title, case in SIZES.items():
        rows = []
        for design in DESIGNS:
            calls = (joblib.delayed(one_sample)(design, k, case) for k in range(replications))
            shares = np.mean(joblib.Parallel(-1)(calls), axis=0)
            rows.append([design, *(f"{share:.1%}" for share in shares)])
        table([title, *header], rows)


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
