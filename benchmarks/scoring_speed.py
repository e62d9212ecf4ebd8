"""The bootstrap of AUC against a scikit-learn loop, and ``heldout score`` on a million rows."""

import tempfile
from functools import partial

import numpy as np
import pandas as pd
from measuring import fastest, in_new_process, table
from sklearn.metrics import roc_auc_score

from heldout.inference.units import MAX_BUNDLES, bootstrap_draws
from heldout.tasks.metrics.measure import Cases
from heldout.tasks.metrics.ranking import ROC_AUC
from heldout.tasks.target import Predicted, Target

ROWS, DRAWS = 100_000, 2_000


def predictions(rows):
    rng = np.random.default_rng(0)
    p = rng.random(rows)
    return (rng.random(rows) < p).astype(int), p


def main():
    (y, p), rng = predictions(ROWS), np.random.default_rng(1)
    cases = Cases(
        Target(y, np.arange(2), 1), Predicted(proba=np.column_stack([1 - p, p])), np.ones(ROWS)
    )

    def loop():
        drawn = (rng.integers(ROWS, size=ROWS) for _ in range(DRAWS))
        spreads["loop"] = np.std([roc_auc_score(y[rows], p[rows]) for rows in drawn])

    def ours(units):
        spreads[units] = ROC_AUC.over(
            cases, rng.permutation(ROWS) % units, bootstrap_draws(units, DRAWS, 0)
        ).std()

    spreads = {}
    ways = {
        f"{MAX_BUNDLES:,} random bundles of rows, as heldout draws": MAX_BUNDLES,
        "single rows": ROWS,
    }
    peer, *times = fastest(loop, *(partial(ours, units) for units in ways.values()), runs=2)
    rows = [["scikit-learn loop", f"{peer:.3g} s", "", f"{spreads['loop']:.5f}"]]
    for (name, units), seconds in zip(ways.items(), times, strict=True):
        rows.append([name, f"{seconds:.3g} s", f"{peer / seconds:.0f}", f"{spreads[units]:.5f}"])
    table(["2,000 draws of AUC on 100,000 rows", "time", "times faster", "standard error"], rows)

    with tempfile.TemporaryDirectory() as folder:
        pd.DataFrame(dict(zip("yp", predictions(1_000_000), strict=True))).to_csv(
            f"{folder}/p.csv", index=False
        )
        seconds, memory = in_new_process(
            "-m", "heldout", "score", "p.csv", "--target", "y", "--proba", "p", cwd=folder
        )
    print(f"\n`heldout score` on a million rows: {seconds:.1f} s, {memory:.2f} GB.")


if __name__ == "__main__":
    main()
