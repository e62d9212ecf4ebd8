"""The error of the model that "auto" hands over, beside CatBoost's defaults.

The error is 1 - ROC AUC for two classes, log loss for more, and RMSE for numbers. Each tool sees
only the training rows of each fixed split.
"""

import sys
import time
import warnings

import numpy as np
import pandas as pd
import reference_data
from measuring import table
from scipy.stats import gmean
from sklearn.metrics import roc_auc_score

import heldout

LEAST_PROBABILITY = 1e-6


def is_regression(y):
    return y.dtype.kind in "if" and y.nunique() > 20


def error_of(model, X, y):
    if is_regression(y):
        return float(np.sqrt(np.mean((model.predict(X) - y) ** 2)))
    proba = model.predict_proba(X)
    is_own_class = y.to_numpy()[:, None] == np.asarray(model.classes_)
    if y.nunique() == 2:
        return 1 - float(roc_auc_score(is_own_class[:, 1], proba[:, 1]))
    return -float(np.log(np.maximum((proba * is_own_class).sum(axis=1), LEAST_PROBABILITY)).mean())


def mean_error(fit, X, y, folds):
    errors = []
    for fold in range(folds.max() + 1):
        test = folds == fold
        errors.append(error_of(fit(X[~test], y[~test]), X[test], y[test]))
    return float(np.mean(errors))


def for_catboost(X):
    """CatBoost takes no gap in a category, so a gap becomes one more level."""
    categories = [name for name in X if not pd.api.types.is_numeric_dtype(X[name])]
    return X.assign(**{name: X[name].astype(object).fillna("?") for name in categories}), categories


def fit_catboost(X, y, categories, threads=-1):
    from catboost import CatBoostClassifier, CatBoostRegressor

    make = CatBoostRegressor if is_regression(y) else CatBoostClassifier
    quiet = {"verbose": 0, "allow_writing_files": False, "thread_count": threads}
    return make(random_seed=0, cat_features=categories, **quiet).fit(X, y)


def catboost_error(X, y, folds):
    X, categories = for_catboost(X)
    return mean_error(lambda X, y: fit_catboost(X, y, categories), X, y, folds)


def auto_error(X, y, folds):
    return mean_error(lambda X, y: fit_auto(X, y, n_jobs=-1), X, y, folds)


def main(*names):
    reference = reference_data.required()
    rows, ratios = [], []
    for name in names or reference.outer_names():
        data = *reference.xy(name), reference.outer_folds(name)
        peer = catboost_error(*data)
        started = time.perf_counter()
        ratios.append(auto_error(*data) / peer)
        seconds = time.perf_counter() - started
        rows.append([name, f"{peer:.4g}", f"{ratios[-1]:.3f}", f"{seconds:.0f} s"])
    rows.append(["geometric mean", "", f"{gmean(ratios):.3f}", ""])
    table(["data", "CatBoost's error", "auto over it", "auto's time"], rows)


if __name__ == "__main__":
    main(*sys.argv[1:])


def fit_auto(X, y, n_jobs=None):
    task = "regression" if is_regression(y) else "classification"
    metric = "log_loss" if task == "classification" and y.nunique() > 2 else "auto"
    with warnings.catch_warnings(action="ignore"):
        result = heldout.evaluate("auto", X, y, task=task, metric=metric, mute="all", n_jobs=n_jobs)
    return result.model
