"""How often the interval of the default run holds, with its blend and its dropping of models.

Each run gets a sample of a real table. The truth is the score of the model that it hands
over, on rows of that table that it did not get.
"""

import sys
import warnings

import joblib
import numpy as np
import reference_data
from measuring import table
from sklearn import metrics

import heldout

SAMPLES = (
    ("adult", 150),
    ("adult", 600),
    ("adult", 6_000),
    ("flights", 400),
    ("flights", 1_600),
    ("diamonds", 300),
    ("concrete", 200),
    ("segment", 200),
)
FRESH_ROWS = 5_000


def true_score(model, metric, X, y):
    if metric == "roc_auc":
        return metrics.roc_auc_score(y == model.classes_[1], model.predict_proba(X)[:, 1])
    scorer = {"accuracy": metrics.accuracy_score, "rmse": metrics.root_mean_squared_error}[metric]
    return scorer(y, model.predict(X))


def one_run(name, rows, seed):
    X, y = reference_data.required().xy(name)
    order = np.random.default_rng([seed, rows]).permutation(len(y))
    sample, fresh = order[:rows], order[rows : rows + FRESH_ROWS]
    with warnings.catch_warnings(action="ignore"):
        result = heldout.evaluate(
            "auto", X.iloc[sample], y.iloc[sample], mute="all", random_state=seed
        )
        summary, selected = result._summary, result.selected
        truth = true_score(result.model, summary.metric, X.iloc[fresh], y.iloc[fresh])
    return {
        "covered": selected.lower <= truth <= selected.upper,
        "optimism": summary.sign * (selected.estimate - truth),
        "half width": (selected.upper - selected.lower) / 2,
        "blend": result.best == "blend",
        "dropped": bool(summary.dropped()),
    }


def row_of(label, runs, optimism):
    covered, blend, dropped = (
        np.mean([run[key] for run in runs]) for key in ("covered", "blend", "dropped")
    )
    noise = np.std(optimism, ddof=1) / np.sqrt(len(runs))
    shown = f"{np.mean(optimism):+.2f} ± {noise:.2f}"
    return label, len(runs), f"{covered:.3f}", shown, f"{blend:.0%}", f"{dropped:.0%}"


def main(replications=40):
    rows, all_runs, all_optimism = [], [], []
    for name, size in SAMPLES:
        jobs = (joblib.delayed(one_run)(name, size, seed) for seed in range(replications))
        runs = joblib.Parallel(-1)(jobs)
        half_width = np.mean([run["half width"] for run in runs])
        optimism = [run["optimism"] / half_width for run in runs]
        rows.append(row_of(f"{name}, {size} rows", runs, optimism))
        all_runs += runs
        all_optimism += optimism
    header = [
        "sample",
        "runs",
        "coverage",
        "optimism, in half widths",
        "blend chosen",
        "any dropped",
    ]
    table(header, [*rows, row_of("all", all_runs, all_optimism)])


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
