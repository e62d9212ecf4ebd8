"""How often the intervals of a budget, of gaps and of a new site hold, on simulated rows.

The truth is the final model's figure on many other rows, or its score at one further site.
"""

import sys

import numpy as np
import pandas as pd
from joblib import Parallel, delayed
from measuring import table
from scipy import special
from sklearn.metrics import roc_auc_score

import heldout

RUNS = 200


def rows_of(rng, n_rows, intercept=-2.0, slope=1.0):
    X = pd.DataFrame(rng.normal(size=(n_rows, 4))).add_prefix("x")
    return X, rng.random(n_rows) < special.expit(intercept + slope * (X.x0 + 0.7 * X.x1))


def fitted(model, X, y, **options):
    return heldout.evaluate(model, X, y, cv=5, mute="all", progress=False, **options)


def budget(rng, n_rows, top, slope, model):
    result = fitted(model, *rows_of(rng, n_rows, slope=slope), top=top)
    X, y = rows_of(rng, 20_000, slope=slope)
    risk = result.model.predict_proba(X)[:, 1]
    truth = y[np.argsort(-risk, kind="stable")[: round(top * len(y))]].mean()
    return result.selected.lower <= truth <= result.selected.upper


def gaps(rng, n_rows, n_levels, per_group, difference):
    """Say whether all gaps hold together. With no difference, that is whether none is flagged."""

    def drawn(n_rows):
        unit = np.arange(n_rows) // per_group
        level, own = rng.integers(n_levels, size=n_rows)[unit], rng.normal(size=n_rows)[unit]
        x = (rng.normal(size=n_rows) + own) / np.sqrt(2) + difference * (level == 1)
        y = rng.random(n_rows) < special.expit(-0.5 + 1.5 * x + 0.5 * own)
        return pd.DataFrame(
            {"y": y, "p": special.expit(-0.5 + 1.5 * x), "level": level, "unit": unit}
        )

    rows, many = drawn(n_rows), drawn(400_000 if difference else 0)
    groups = rows.unit if per_group > 1 else None
    found = heldout.score(rows.y, y_proba=rows.p, by=rows.level, groups=groups, mute="all").table(
        "gaps"
    )
    truth = 0.0
    if difference:
        many["called"], many["error"] = many.p >= 0.5, many.p - many.y
        means = {
            "selection_rate": many.groupby("level").called.mean(),
            "sensitivity": many[many.y].groupby("level").called.mean(),
            "false_positive_rate": many[~many.y].groupby("level").called.mean(),
            "precision": many[many.called].groupby("level").y.mean(),
            "calibration": many.groupby("level").error.mean(),
        }
        truth = [
            means[g.metric][int(g.level)] - means[g.metric][int(g.against)]
            for g in found.itertuples()
        ]
    return ((found.lower <= truth) & (found.upper >= truth)).all()


def sites(rng, n_sites, n_rows, spread, metric):
    def site():
        return rows_of(rng, n_rows, -1 + spread * rng.normal(), np.exp(spread * rng.normal() / 2))

    X, y = (
        pd.concat(parts, ignore_index=True)
        for parts in zip(*(site() for _ in range(n_sites)), strict=True)
    )
    result = heldout.evaluate(
        "linear",
        X,
        y,
        groups=np.arange(len(y)) // n_rows,
        cv=min(5, n_sites),
        metric=metric,
        mute="all",
    )
    X, y = site()
    risk, new = result.model.predict_proba(X)[:, 1], result.table("sites").iloc[-1]
    truth = roc_auc_score(y, risk) if metric == "roc_auc" else np.mean((risk - y) ** 2)
    return new.lower <= truth <= new.upper


CELLS = {
    budget: [
        (300, 0.1, 1, "linear"),
        (1000, 0.02, 1, "linear"),
        (1000, 0.05, 3, "linear"),
        (1000, 0.3, 3, "linear"),
        (600, 0.1, 1.5, "tree"),
    ],
    gaps: [(200, 2, 1, 0), (1000, 6, 1, 0), (1000, 3, 20, 0), (600, 3, 1, 0.7), (1000, 2, 10, 0.7)],
    sites: [
        (4, 150, 0.6, "roc_auc"),
        (10, 100, 0, "roc_auc"),
        (12, 150, 0.6, "roc_auc"),
        (8, 150, 0.6, "brier"),
    ],
}


def holds(kind, cell, seed):
    return kind(np.random.default_rng(seed), *cell)


def main(runs=RUNS):
    def rows():
        for kind, cells in CELLS.items():
            for cell in cells:
                held = Parallel(-1)(delayed(holds)(kind, cell, seed) for seed in range(int(runs)))
                yield kind.__name__, cell, f"{np.mean(held):.3f}"

    table(["interval", "setting", "coverage"], rows())


if __name__ == "__main__":
    main(*sys.argv[1:])
