"""How often two models are told apart: when they are equal, and when one is better.

Each model sees one informative feature of its own, and two of noise. Where they are nested, both
see the first model's features, and the second has one more, which is noise or half as strong.
"""

import sys

import joblib
import numpy as np
from learners import Linear
from measuring import table
from sklearn.ensemble import RandomForestClassifier

import heldout
from heldout.analyses.scores import comparisons

CASES = {
    "100 rows, accuracy": {"rows": 100, "metric": "accuracy"},
    "100 rows, accuracy, 5 folds": {"rows": 100, "metric": "accuracy", "cv": 5},
    "100 rows, accuracy, five models": {"rows": 100, "metric": "accuracy", "n_models": 5},
    "200 rows, AUC": {"rows": 200, "metric": "roc_auc"},
    "120 rows, AUC, 10 folds": {"rows": 120, "metric": "roc_auc", "cv": 10},
    "250 rows, a tenth positive, AUC": {"rows": 250, "metric": "roc_auc", "intercept": -3.2},
    "400 rows, AUC, nested": {"rows": 400, "metric": "roc_auc", "nested": True},
    "300 rows, AUC, nested, 5 folds": {"rows": 300, "metric": "roc_auc", "nested": True, "cv": 5},
    "1,200 rows, 7% positive, AUC, nested": {
        "rows": 1200,
        "metric": "roc_auc",
        "nested": True,
        "intercept": -3,
    },
    "200 rows, AUC, forests": {"rows": 200, "metric": "roc_auc", "forests": True, "cv": 5},
    "200 rows, F1": {"rows": 200, "metric": "f1"},
    "200 rows, log loss": {"rows": 200, "metric": "log_loss"},
    "200 rows, RMSE": {"rows": 200, "metric": "rmse"},
    "200 rows with heavy tails, RMSE": {"rows": 200, "metric": "rmse", "heavy_tails": True},
    "300 rows in time, RMSE": {"rows": 300, "metric": "rmse", "role": "time"},
    "300 rows in 15 groups, AUC": {"rows": 300, "metric": "roc_auc", "role": "groups"},
}


def forest(columns):
    return heldout.Prepared(RandomForestClassifier(20), columns=columns)


def told_apart(
    edge,
    number,
    *,
    rows,
    metric,
    cv="auto",
    n_models=2,
    role=None,
    heavy_tails=False,
    intercept=0,
    nested=False,
    forests=False,
):
    """Whether any model is called worse, when the second's feature is ``edge`` times as strong."""
    rng = np.random.default_rng([rows, number])
    shape = rows, 3 * n_models
    X = rng.standard_t(2.5, shape) if heavy_tails else rng.normal(size=shape)
    group = np.arange(rows) // 20
    if role == "groups":
        X = (X + rng.normal(size=X.shape)[group]) / np.sqrt(2)
    signal = X[:, ::3].sum(axis=1) + (edge - 1) * X[:, 3]
    columns = [[3 * k, 3 * k + 1, 3 * k + 2] for k in range(n_models)]
    if nested:
        signal, columns = X[:, 0] + (edge - 1) / 2 * X[:, 3], [[0, 1, 2], [0, 1, 2, 3]]
    y = intercept + signal + rng.logistic(size=rows)
    models = {str(k): (forest if forests else Linear)(columns=own) for k, own in enumerate(columns)}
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
