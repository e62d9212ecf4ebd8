"""How often two models are told apart: when they are equal, and when one is better.

Each model sees one informative feature of its own, and two of noise.
"""

import sys

import joblib
import numpy as np
from learners import Linear
from measuring import table

import heldout
from heldout.analysis.inference.comparison import comparisons

CASES = {
    "100 rows, accuracy": {"rows": 100, "metric": "accuracy"},
    "100 rows, accuracy, 5 folds": {"rows": 100, "metric": "accuracy", "cv": 5},
    "100 rows, accuracy, five models": {"rows": 100, "metric": "accuracy", "n_models": 5},
    "200 rows, AUC": {"rows": 200, "metric": "roc_auc"},
    "200 rows, F1": {"rows": 200, "metric": "f1"},
    "200 rows, log loss": {"rows": 200, "metric": "log_loss"},
    "200 rows, RMSE": {"rows": 200, "metric": "rmse"},
    "200 rows with heavy tails, RMSE": {"rows": 200, "metric": "rmse", "heavy_tails": True},
    "300 rows in time, RMSE": {"rows": 300, "metric": "rmse", "role": "time"},
    "300 rows in 15 groups, AUC": {"rows": 300, "metric": "roc_auc", "role": "groups"},
}


def told_apart(edge, number, *, rows, metric, cv="auto", n_models=2, role=None, heavy_tails=False):
    """Whether any model is called worse, when the second's feature is ``edge`` times as strong."""
    rng = np.random.default_rng([rows, number])
    shape = rows, 3 * n_models
    X = rng.standard_t(2.5, shape) if heavy_tails else rng.normal(size=shape)
    group = np.arange(rows) // 20
    if role == "groups":
        X = (X + rng.normal(size=X.shape)[group]) / np.sqrt(2)
    y = X[:, ::3].sum(axis=1) + (edge - 1) * X[:, 3] + rng.logistic(size=rows)
    models = {str(k): Linear(columns=[3 * k, 3 * k + 1, 3 * k + 2]) for k in range(n_models)}
    roles = {role: group if role == "groups" else np.arange(rows)} if role else {}
    y = y if metric == "rmse" else (y > 0).astype(int)
    result = heldout.evaluate(
        models, X, y, metric=metric, cv=cv, random_state=number, mute="all", **roles
    )
    return any(
        row.verdict == "worse" for row in comparisons(result._run._board) if row.model in models
    )


def main(replications=1000):
    def share(edge, case):
        calls = (joblib.delayed(told_apart)(edge, n, **case) for n in range(replications))
        return f"{np.mean(joblib.Parallel(-1)(calls)):.1%}"

    rows = ([name, share(1, case), share(2, case)] for name, case in CASES.items())
    table(["case", "equal features", "one twice as strong"], rows)


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
