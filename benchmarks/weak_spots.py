"""How often weak segments are found, rightly and wrongly; and wrong labels, beside cleanlab."""

import sys
import time

import numpy as np
import pandas as pd
import reference_data
from joblib import Parallel, delayed
from measuring import table

import heldout
from heldout.api import evaluate as verb

RUNS, FLIPPED = 100, 0.05
PLANTED = {
    "none": None,
    "a tail": "x3 > 1.28",
    "a band": "x3 > -0.126 and x3 <= 0.126",
    "a level": "kind == 'k0'",
    "two columns": "x3 > 0.48 and x4 <= -0.48",
}
KINDS = ("numbers", "heavy tails", "groups", "classes", "a shift")
"""The noise is 2.5 times as large there, or the class is a toss-up, or the mean is higher. A linear
model learns the shift of a level, which leaves nothing to find."""


def found(kind, planted, n_rows, seed):
    """Say whether a rule is mostly the planted one, or with none planted whether there is any."""
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(rng.normal(size=(n_rows, 8))).add_prefix("x")
    X["kind"] = [f"k{k}" for k in rng.integers(10, size=n_rows)]
    groups, noise = None, rng.standard_t(3 if kind == "heavy tails" else 1e6, n_rows)
    if kind == "groups":
        groups = np.arange(n_rows) // 10
        X["x5"], noise = X.x5[groups].to_numpy(), (noise + noise[::-1][groups]) / np.sqrt(2)
    inside = X.eval(PLANTED[planted]) if PLANTED[planted] else np.zeros(n_rows, bool)
    y = X.x0 + X.x1 + noise * (1 + 1.5 * inside)
    if kind == "classes":
        y = (X.x0 + X.x1 + X.x2 + X.x5 + X.x6 + X.x7 > 0) ^ (
            rng.random(n_rows) < 0.1 + 0.4 * inside
        )
    elif kind == "a shift":
        y = X.x0 + X.x1 + noise + 1.5 * inside
    result = heldout.evaluate("linear", X, y, groups=groups, cv=5, mute="all", progress=False)
    rules = result.table("segments").rule.tolist()
    if not PLANTED[planted]:
        return bool(rules)
    overlaps = [(X.eval(rule) & inside).sum() / (X.eval(rule) | inside).sum() for rule in rules]
    return max(overlaps, default=0) >= 0.5


def segments():
    rows = []
    for kind in KINDS:
        for n_rows in (1_000, 3_000):
            shares = []
            for planted in PLANTED:
                n_runs = RUNS if planted == "none" else RUNS // 4
                jobs = (delayed(found)(kind, planted, n_rows, seed) for seed in range(n_runs))
                shares.append(f"{np.mean(Parallel(-1)(jobs)):.2f}")
            rows.append([kind, n_rows, *shares])
    table(["target", "rows", *PLANTED], rows)


def labels():
    from cleanlab.filter import find_label_issues
    from cleanlab.rank import get_label_quality_scores

    rows = []
    for name in ("breast-cancer", "vote", "ionosphere", "segment", "diabetes", "credit-g"):
        X, y = reference_data.find().xy(name)
        rng, codes = np.random.default_rng(0), pd.factorize(y, sort=True)[0]
        flipped = rng.permutation(len(y))[: round(FLIPPED * len(y))]
        codes[flipped] = (codes[flipped] + rng.integers(1, y.nunique(), len(flipped))) % y.nunique()
        result = heldout.evaluate("extra_boosting", X, codes, cv=5, mute="all", progress=False)
        proba = result.predictions().set_index("row").sort_index().filter(like="proba_").to_numpy()
        ours = result.table("suspects")
        rankings = (
            ours.row.to_numpy(),
            np.argsort(get_label_quality_scores(codes, proba), kind="stable"),
        )
        precisions = [f"{np.isin(each[: len(flipped)], flipped).mean():.2f}" for each in rankings]
        theirs = int(find_label_issues(codes, proba, n_jobs=1).sum())
        rows.append(
            [name, *precisions, len(flipped), round(ours.attrs["wrong"]["estimate"]), theirs]
        )
    table(["data", "precision", "cleanlab's", "flipped", "estimated", "by cleanlab"], rows)


def cost():
    spent, search = [], verb.find_segments

    def timed(*arguments):
        started = time.perf_counter()
        found = search(*arguments)
        spent.append(time.perf_counter() - started)
        return found

    verb.find_segments, rows = timed, []
    for name in ("credit-g", "concrete", "ames"):
        started = time.perf_counter()
        result = heldout.evaluate(
            "auto", *reference_data.find().xy(name), n_jobs=-1, progress=False
        )
        result.to_dict()
        ended = time.perf_counter()
        result.table("suspects")
        rows.append([name, f"{(spent[-1] + time.perf_counter() - ended) / (ended - started):.1%}"])
    table(["data", "share of the default run"], rows)


if __name__ == "__main__":
    for part in sys.argv[1:] or ("segments", "labels", "cost"):
        {"segments": segments, "labels": labels, "cost": cost}[part]()
