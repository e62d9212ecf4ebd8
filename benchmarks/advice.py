"""Whether a diagnosis's first advice helps a model that is handicapped in a known way.

The advice is carried out as a user would, and scored on rows that the diagnosis never saw.
"""

import ast
import sys
import warnings

import numpy as np
import pandas as pd
import reference_data
from joblib import Parallel, delayed
from measuring import table
from model_accuracy import is_regression
from sklearn import ensemble, neighbors, svm, tree
from sklearn.base import clone
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import train_test_split

import heldout
from heldout.fitting.complexity import TO_SEARCH

MOST_ROWS, FEW_ROWS, NOISE_COLUMNS = 500, 50, 60
HANDICAPS = ("too deep", "too shallow", "badly tuned", "too few rows", "noise columns")


def handicapped(handicap, of_numbers):
    single = tree.DecisionTreeRegressor if of_numbers else tree.DecisionTreeClassifier
    nearest = neighbors.KNeighborsRegressor if of_numbers else neighbors.KNeighborsClassifier
    forest = ensemble.ExtraTreesRegressor if of_numbers else ensemble.ExtraTreesClassifier
    return heldout.Prepared(
        {
            "too deep": single(random_state=0),
            "too shallow": single(max_depth=1),
            "badly tuned": (svm.SVR if of_numbers else svm.SVC)(gamma=5.0, C=0.1),
            "too few rows": forest(30, random_state=0),
            "noise columns": nearest(),
        }[handicap]
    )


def changed(model, change, of_numbers):
    kind, _, detail = change.partition(": ")
    if kind in ("simpler", "richer"):
        name, _, value = detail.partition("=")
        return clone(model).set_params(**{f"model__{name}": ast.literal_eval(value)})
    if kind == "tuned":
        names = [name for name in TO_SEARCH if name in detail.replace(",", "").split()]
        grid = {f"model__{name}": TO_SEARCH[name] for name in names}
        return heldout.Tuned(model, grid, cv=3)
    if kind == "bagged":
        bagging = ensemble.BaggingRegressor if of_numbers else ensemble.BaggingClassifier
        return heldout.Prepared(bagging(model.model, 15, random_state=0))
    if kind == "fewer features":
        return clone(model).set_params(select=float(detail.partition("=")[2]))
    return heldout.Tuned(detail) if kind == "another learner" else model


def merit(model, X, y):
    """Return the score that a diagnosis goes by, so that higher is better."""
    if is_regression(y):
        return -np.mean((model.predict(X) - y) ** 2)
    if y.nunique() > 2:
        return np.mean(model.predict(X) == y)
    has_proba = hasattr(model, "predict_proba")
    scores = model.predict_proba(X)[:, 1] if has_proba else model.decision_function(X)
    return roc_auc_score(y == model.classes_[1], scores)


def one_case(name, handicap, seed):
    warnings.simplefilter("ignore")
    X, y = reference_data.find().xy(name)
    if handicap == "noise columns":
        noise = np.random.default_rng(seed).normal(size=(len(X), NOISE_COLUMNS))
        X = X.join(pd.DataFrame(noise, X.index).add_prefix("noise"))
    of_numbers, strata = is_regression(y), None if is_regression(y) else y
    pool, test = train_test_split(X.index, test_size=0.4, random_state=seed, stratify=strata)
    n_rows, test = FEW_ROWS if handicap == "too few rows" else MOST_ROWS, test[:3000]

    def score(model, rows):
        fitted = clone(model).fit(X.loc[pool[:rows]], y[pool[:rows]])
        return merit(fitted, X.loc[test], y[test])

    model, own = handicapped(handicap, of_numbers), pool[:n_rows]
    options = {"cv": 5, "rounds": 5, "sizes": [0.5], "mute": "all", "progress": False}
    diagnosis = heldout.diagnose(model, X.loc[own], y[own], **options)
    [first, *_] = diagnosis.to_dict()["advice"]
    trials = diagnosis.trials()
    change = next((each for each in trials.change if names_it(first, each)), "none")
    more = 2 * n_rows if change == "more rows" else n_rows
    return (
        name,
        handicap,
        change,
        score(changed(model, change, of_numbers), more) > score(model, n_rows),
    )


def names_it(advice, change):
    kind, _, detail = change.partition(": ")
    word = {"bagged": "Bag it", "more rows": "more rows", "fewer features": "fewer features"}
    return word.get(kind, detail) in advice


def main(seed=0):
    names = reference_data.find().outer_names()
    jobs = (delayed(one_case)(name, each, int(seed)) for name in names for each in HANDICAPS)
    cases = pd.DataFrame(Parallel(-1)(jobs), columns=["data", "handicap", "advice", "helped"])
    table(cases.columns, cases[~cases.helped].to_numpy())
    counts = cases.assign(advised=cases.advice != "none").groupby("handicap")[["advised", "helped"]]
    table(["handicap", f"advised, of {len(names)}", "helped"], counts.sum().itertuples())


if __name__ == "__main__":
    main(*sys.argv[1:])
