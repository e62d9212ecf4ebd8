"""How often 90% ranges and sets of classes hold fresh rows, beside MAPIE's cross-conformal ranges.

Each set is split at random several times. Both tools get the same model and five folds. The
interval score (Gneiting and Raftery, 2007) is the width, plus 20 times any distance outside.
"""

import sys
import warnings

import joblib
import numpy as np
import pandas as pd
import reference_data
from mapie.regression import CrossConformalRegressor
from measuring import table
from scipy.stats import gmean
from sklearn.base import clone
from sklearn.model_selection import KFold

import heldout

LEVEL = 0.9
NUMBERS = ("ames", "chicago", "concrete", "cpu.with.vendor", "diamonds", "hotel")
CLASSES = ("adult", "credit-g", "diabetes", "flights", "glass", "letter", "soybean", "vote")
MODELS = ("linear", "extra_boosting")
MOST_ROWS = 3_000


def fitted(name, model, seed):
    """A run on 70% of a sample of the set, with its training rows and the fresh ones."""
    X, y = reference_data.required().xy(name)
    rows = np.random.default_rng(seed).permutation(len(y))[:MOST_ROWS]
    train, fresh = np.split(rows, [int(0.7 * len(rows))])
    result = heldout.evaluate(model, X.iloc[train], y.iloc[train], cv=5, mute="all")
    return result, (X.iloc[train], y.iloc[train]), (X.iloc[fresh], y.iloc[fresh].to_numpy())


def judged(y, predicted, lower, upper):
    held = (lower <= y) & (y <= upper)
    outside = np.maximum(lower - y, 0) + np.maximum(y - upper, 0)
    score = np.mean(upper - lower + 2 / (1 - LEVEL) * outside)
    return held.mean(), held[predicted >= np.quantile(predicted, 0.8)].mean(), score


def one_split_of_numbers(name, model, seed):
    with warnings.catch_warnings(action="ignore"):
        result, training, (X, y) = fitted(name, model, seed)
        predicted, lower, upper = result.predict(X, level=LEVEL).to_numpy().T
        folds = KFold(5, shuffle=True, random_state=0)
        peer = CrossConformalRegressor(clone(result.model), LEVEL, cv=folds)
        ends = peer.fit_conformalize(*training).predict_interval(X)[1][:, :, 0]
    return [*judged(y, predicted, lower, upper), *judged(y, predicted, *ends.T)]


def one_split_of_classes(name, model, seed):
    with warnings.catch_warnings(action="ignore"):
        result, _, (X, y) = fitted(name, model, seed)
        frame = result.predict(X, level=LEVEL)
    possible = frame.filter(like="possible_")
    is_own = possible.columns.to_numpy() == np.char.add("possible_", y.astype(str))[:, None]
    held = pd.Series((possible.to_numpy() & is_own).any(axis=1)).groupby(y)
    return (
        (possible.to_numpy() & is_own).any(axis=1).mean(),
        held.mean()[held.size() >= 10].min(),
        possible.sum(axis=1).mean(),
        (frame.predicted == y).mean(),
    )


def mean_over_splits(one_split, name, n_splits):
    jobs = (joblib.delayed(one_split)(name, m, seed) for m in MODELS for seed in range(n_splits))
    return np.mean(joblib.Parallel(-1)(jobs), axis=0)


def rows_of_numbers(n_splits):
    found = []
    for name in NUMBERS:
        is_small = name == "cpu.with.vendor"
        held, top, score, *peer = mean_over_splits(
            one_split_of_numbers, name, n_splits * (1 + 4 * is_small)
        )
        found.append([held, top, *peer[:2], score / peer[2]])
        yield name, *(f"{each:.3f}" for each in found[-1])
    means = *np.mean(found, axis=0)[:4], gmean(found)[4]
    yield "mean", *(f"{each:.3f}" for each in means)


def main(n_splits=3):
    header = ["data", "held", "of the highest fifth", "MAPIE: held", "of the highest fifth"]
    table([*header, "interval score over MAPIE's"], rows_of_numbers(n_splits))
    rows = (
        [name, *(f"{each:.3f}" for each in mean_over_splits(one_split_of_classes, name, n_splits))]
        for name in CLASSES
    )
    table(["data", "held", "of the worst class", "classes in a set", "accuracy"], rows)


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
