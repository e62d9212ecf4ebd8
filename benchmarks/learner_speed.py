"""One fit of ``extra_boosting`` beside CatBoost's, and of ``forest`` beside scikit-learn's."""

import numpy as np
import reference_data
from measuring import cpu_seconds, table
from model_accuracy import fit_catboost, for_catboost
from scipy.stats import gmean
from sklearn.datasets import make_classification
from sklearn.ensemble import RandomForestClassifier
from sklearn.metrics import roc_auc_score

import heldout

RUNS = 2
LARGE = 10_000


def fit_extra_boosting(X, y):
    """With its early stopping, on the columns as they are. There is no grid to search."""
    return heldout.Tuned("extra_boosting").fit(X, y)


def boosting_rows(reference):
    ratios = {"small": [], "large": []}
    for name in reference.outer_names():
        X, y = reference.xy(name)
        train = reference.outer_folds(name) != 0
        X, y = X[train], y[train]
        ours, _ = cpu_seconds(fit_extra_boosting, X, y)
        with_levels, categories = for_catboost(X)
        peer, _ = cpu_seconds(fit_catboost, with_levels, y, categories, 1)
        ratios["large" if len(y) > LARGE else "small"].append(peer / ours)
        yield name, f"{len(y):,}", f"{ours:.3g} s", f"{peer:.3g} s", f"{peer / ours:.3g}"
    for size, found in ratios.items():
        yield f"geometric mean, {size} sets", "", "", "", f"{gmean(found):.3g}"


def forest_row(rows):
    X, y = make_classification(rows + 20_000, 20, n_informative=10, flip_y=0.1, random_state=0)
    runs, cells = RUNS if rows < LARGE else 1, []
    for forest in (heldout.Prepared("forest"), RandomForestClassifier(random_state=0)):
        seconds, fitted = cpu_seconds(forest.fit, X[:rows], y[:rows], runs=runs)
        cells.append((seconds, roc_auc_score(y[rows:], fitted.predict_proba(X[rows:])[:, 1])))
    (ours, our_auc), (peer, peer_auc) = cells
    times = f"{ours:.3g} s", f"{peer:.3g} s", f"{peer / ours:.3g}"
    return f"{rows:,}", *times, f"{our_auc:.4f}", f"{peer_auc:.4f}"


def main():
    heldout.Prepared("forest").fit(np.eye(4), [0, 1, 0, 1])  # loads the compiled kernels
    header = ["rows", "forest", "scikit-learn", "times faster", "AUC", "scikit-learn's"]
    table(header, map(forest_row, (1_000, 100_000)))
    header = ["data", "rows", "extra_boosting", "CatBoost", "times less CPU"]
    table(header, boosting_rows(reference_data.required()))


if __name__ == "__main__":
    main()
