"""How often the 95% interval holds the true score of the final model, beside what is done today.

A cell is one setting and one metric. The formulas were settled on DEVELOPED alone.
"""

import sys
import warnings
import zlib

import joblib
import numpy as np
import pandas as pd
import reference_data
from learners import Linear, lineup
from measuring import table
from scipy import stats
from worlds import REAL, WORLDS

import heldout
from heldout.analysis.scoreboard import Judging, Scoreboard
from heldout.foreign.predict import predict
from heldout.metrics.catalogue import MEASURES
from heldout.metrics.measure import Cases

METRICS = {0: ("rmse", "r2"), 2: ("accuracy", "roc_auc", "f1", "sensitivity", "log_loss", "cost")}
SCHEMES = {
    "auto": "auto",
    "holdout": heldout.Holdout(),
    "bootstrap": heldout.Bootstrap(25),
    "loo": heldout.LeaveOneOut(),
    "5 folds": 5,
}

# The world, its rows, the learner, the scheme and, for the best of 30, the metric that chooses.
DEVELOPED = [
    ("linear", 60, "linear", "auto"),
    ("linear", 2000, "linear", "auto"),
    ("non-linear", 300, "tree", "auto"),
    ("noise", 100, "linear", "auto"),
    ("10% prevalence", 200, "linear", "auto"),
    ("near-perfect", 200, "linear", "auto"),
    ("five classes", 200, "linear", "auto"),
    ("many features", 100, "linear", "auto"),
    ("regression", 60, "linear", "auto"),
    ("heavy tails", 200, "linear", "auto"),
    ("regression, many features", 100, "linear", "auto"),
    ("weights", 300, "linear", "auto"),
    ("groups of 5", 300, "linear", "auto"),
    ("drift", 500, "linear", "auto"),
    ("linear", 200, "linear", "holdout"),
    ("noise", 100, "best of 30", "5 folds", "accuracy"),
    ("linear", 200, "best of 30", "5 folds", "roc_auc"),
]
CONFIRMED = [
    ("linear", 100, "tree", "auto"),
    ("10% prevalence", 1000, "linear", "auto"),
    ("near-perfect", 100, "tree", "auto"),
    ("regression", 500, "tree", "auto"),
    ("heavy tails", 2000, "linear", "auto"),
    ("groups of 20", 300, "linear", "auto"),
    ("regression, groups of 5", 500, "linear", "auto"),
    ("regression, drift", 500, "linear", "auto"),
    ("linear", 100, "linear", "loo"),
    ("linear", 200, "linear", "bootstrap"),
    ("letter", 300, "linear", "auto"),
    ("segment", 150, "tree", "auto"),
    ("ames", 300, "linear", "auto"),
    ("chicago", 200, "linear", "auto"),
    ("letter", 200, "best of 30", "auto", "accuracy"),
    ("10% prevalence", 300, "best of 30", "5 folds", "f1"),
    ("groups of 5", 300, "best of 30", "5 folds", "roc_auc"),
    ("drift", 500, "best of 30", "auto", "log_loss"),
    ("regression", 100, "best of 30", "5 folds", "r2"),
]
METHODS = ("heldout", "corrected t", "row bootstrap", "t over folds")


def rivals(study, model, measure):
    """What users do today, around the chosen model's own uncorrected score."""
    statistic = Scoreboard(study, measure, Judging()).statistic(model)
    drawn = statistic.drawn ** (0.5 if measure.root else 1)
    found = {"row bootstrap": np.nanquantile(drawn, [0.025, 0.975])}
    folds = statistic.split_scores ** (0.5 if measure.root else 1)
    folds = folds[np.isfinite(folds)]
    if len(folds) > 1 and study.splits.kind != "leave-one-out":
        reach = stats.t.ppf(0.975, len(folds) - 1) * folds.std(ddof=1) * np.array([-1, 1])
        found["t over folds"] = folds.mean() + reach / np.sqrt(len(folds))
        found["corrected t"] = folds.mean() + reach * np.sqrt(
            1 / len(folds) + study.splits.test_share
        )
    return found


def replicate(setting, number):
    world, rows, learner, scheme, *chooser = setting
    rng = np.random.default_rng([zlib.crc32(repr(setting).encode()), number])
    X, y, roles, (new_X, new_y, weights) = WORLDS[world](rng, rows)
    classes = 0 if y.dtype.kind == "f" else len(set(new_y))
    metrics = chooser or METRICS.get(classes, ("accuracy", "roc_auc", "f1", "log_loss"))
    if learner == "tree":  # its probabilities are all 0 or 1, so log loss is only the clipping
        metrics = [name for name in metrics if name != "log_loss"]
    options = {"costs": {(1, 0): 4}} if classes == 2 else {}
    result = heldout.evaluate(
        lineup(learner, X, y, rng),
        X,
        y,
        metric=metrics[0],
        cv=SCHEMES[scheme],
        random_state=number,
        mute="all",
        **roles,
        **options,
    )
    study = result._run.study
    target = study.target.take(np.zeros(len(new_y), int))
    target.values[:] = study.target.encode(new_y) if classes else new_y
    fresh = Cases(
        target,
        predict(result.model, new_X, target),
        np.ones(len(new_y)) if weights is None else weights,
    )
    own = {} if chooser else result.scores().query("model == @result.best").set_index("metric")
    for name in metrics:
        measure, score = MEASURES[name], result.selected if chooser else own.loc[name]
        truth = measure.shown(measure.value(fresh))
        row = {
            "setting": setting,
            "metric": name,
            "warned": "interval"
            in " ".join([*result._summary.notes, "" if chooser else score.note]),
        }
        if chooser:
            row |= {
                "optimism": measure.sign * (score.estimate - truth),
                "naive": measure.sign * (score.naive - truth),
            }
        ends = {"heldout": (score.lower, score.upper), **rivals(study, result.best, measure)}
        for method, (lower, upper) in ends.items():
            row |= {method: float(lower <= truth <= upper), f"{method} width": upper - lower}
        yield row | {"unwarned miss": not (row["heldout"] or row["warned"])}


def cells(settings, replications, n_jobs=-1):
    def quietly(*task):
        with warnings.catch_warnings(action="ignore"):
            return list(replicate(*task))

    tasks = [(setting, number) for setting in settings for number in range(replications)]
    done = joblib.Parallel(n_jobs)(joblib.delayed(quietly)(*task) for task in tasks)
    frame = pd.DataFrame([row for rows in done for row in rows])
    means = frame.groupby(["setting", "metric"], sort=False).mean()
    return means.assign(
        **{f"{m} width": means[f"{m} width"] / means["corrected t width"] for m in METHODS}
    )


def declared(rows, edge, metric, number):
    """Whether two models are told apart, when the second's feature is ``edge`` times as strong."""
    rng = np.random.default_rng([rows, number])
    X = rng.normal(size=(rows, 6))
    y = (X[:, 0] + edge * X[:, 3] + rng.logistic(size=rows) > 0).astype(int)
    models = {"a": Linear(columns=[0, 1, 2]), "b": Linear(columns=[3, 4, 5])}
    verdicts = heldout.evaluate(
        models, X, y, metric=metric, random_state=number, mute="all"
    ).compare()
    return verdicts.query("model != 'baseline'").verdict.iloc[0] != "cannot tell"


def report(title, found):
    print(f"\n{title}: {len(found)} cells")
    header = [
        "method",
        "mean coverage",
        "worst",
        "cells at 0.92 or more",
        "width over corrected t's",
    ]
    figures = ((m, found[m].dropna(), found[f"{m} width"].mean()) for m in METHODS)
    table(
        header,
        (
            [m, f"{c.mean():.3f}", f"{c.min():.2f}", f"{(c >= 0.92).mean():.0%}", f"{w:.2f}"]
            for m, c, w in figures
        ),
    )
    short = found[found.heldout < 0.92].iterrows()
    table(
        ["below 0.92", "metric", "coverage", "warned", "missed with no warning"],
        (
            [s, m, f"{r.heldout:.2f}", f"{r.warned:.0%}", f"{r['unwarned miss']:.0%}"]
            for (s, m), r in short
        ),
    )
    chosen = found.dropna(subset="optimism").iterrows()
    header = ["best of 30", "metric", "coverage", "optimism", "uncorrected"]
    table(
        header,
        (
            [s, m, f"{r.heldout:.2f}", f"{r.optimism:+.3f}", f"{r.naive:+.3f}"]
            for (s, m), r in chosen
        ),
    )


def main(replications=300):
    confirmed = [s for s in CONFIRMED if s[0] not in REAL or reference_data.find()]
    report("Developed on", cells(DEVELOPED, replications))
    report("Confirmed on", cells(confirmed, replications))

    def share(*case):
        calls = (joblib.delayed(declared)(*case, number) for number in range(replications))
        return f"{np.mean(joblib.Parallel(-1)(calls)):.1%}"

    cases = [(100, "accuracy"), (500, "roc_auc")]
    rows = ([n, metric, share(n, 1, metric), share(n, 2, metric)] for n, metric in cases)
    table(
        [
            "rows",
            "metric",
            "equal models told apart",
            "told apart when one feature is twice as strong",
        ],
        rows,
    )


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
