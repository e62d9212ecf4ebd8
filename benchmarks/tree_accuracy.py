"""Every way to prune, beside Weka, rpart and scikit-learn on the same ten folds."""

import itertools

import numpy as np
import pandas as pd
import reference_data
from measuring import table
from sklearn.base import clone

import heldout


def cross_validated(model, reference, name):
    """Pooled accuracy or RMSE, and the mean number of leaves."""
    (X, y), fold = reference.xy(name), reference.folds(name)
    said, leaves = y.astype(object), []
    for k in range(10):
        fitted = clone(model).fit(X[fold != k], y[fold != k])
        said[fold == k] = fitted.predict(X[fold == k])
        leaves.append(fitted.get_n_leaves())
    regression = reference.manifest[name]["task"] == "regression"
    return np.sqrt(((said - y) ** 2).mean()) if regression else (said == y).mean(), np.mean(leaves)


def standings(reference, task, models):
    """For each tool, the mean over the sets of accuracy, or of RMSE over the best peer's."""
    peers = pd.read_csv(reference.folder / "reference" / "trees.csv")
    peers = peers[(peers.task == task) & (peers.dataset != "weather")]
    best = peers.groupby("dataset").value.min()
    ours = [
        (n, tool, *cross_validated(m, reference, n))
        for tool, m in models.items()
        for n in best.index
    ]
    rows = pd.concat(
        [pd.DataFrame(ours, columns=["dataset", "tool", "value", "mean_leaves"]), peers]
    )
    if task == "regression":
        rows["value"] /= rows.dataset.map(best)
    return rows.groupby("tool", sort=False).agg(
        value=("value", "mean"), leaves=("mean_leaves", "median")
    )


def first_bit(model, runs=10):
    X, scores = np.array(list(itertools.product([0, 1], repeat=12))), []
    for seed in range(runs):
        train, test = X[:, 0] ^ (np.random.default_rng(seed).random((2, len(X))) < 0.25)
        scores.append((model.fit(X, train).score(X, test), model.get_n_leaves()))
    return f"{np.mean(scores, axis=0)[0]:.3f}", f"{np.median(scores, axis=0)[1]:.0f}"


def main():
    classifiers = {
        method: heldout.TreeClassifier(pruning=method)
        for method in heldout.TreeClassifier._prunings
    }
    c45 = {"criterion": "gain_ratio", "splits": "multiway", "min_samples_leaf": 2}
    classifiers |= {
        "cart": heldout.TreeClassifier(rule="one_se"),
        "c45": heldout.TreeClassifier(pruning="pessimistic", **c45),
        "rules": heldout.RuleClassifier(),
    }
    table(
        ["first bit", "accuracy", "median leaves"],
        ([n, *first_bit(m)] for n, m in classifiers.items()),
    )
    reference = reference_data.find()
    if reference is None:
        print(f"\nThe rest is skipped: {reference_data.UNSET}.")
        return
    regressors = {
        method: heldout.TreeRegressor(pruning=method) for method in heldout.TreeRegressor._prunings
    }
    for task, models, what in (
        ("classification", classifiers, "mean accuracy"),
        ("regression", regressors, "RMSE over the best peer's"),
    ):
        rows = standings(reference, task, models).itertuples()
        table(
            [task, what, "median leaves"], ([n, f"{v:.3f}", f"{size:.0f}"] for n, v, size in rows)
        )


if __name__ == "__main__":
    main()
