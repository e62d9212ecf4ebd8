"""How often ``monitor`` raises a false shift or misses a real one, and how good its estimate is.

Each set is split at random. For a shift of the features alone, new rows are drawn with a chance
that depends on one of the model's three most important columns, and on nothing else.
"""

import sys
import warnings

import joblib
import numpy as np
import pandas as pd
import reference_data
from measuring import table

import heldout

SETS = ("adult", "ames", "concrete", "credit-g", "diamonds", "flights", "segment", "soybean")
MODELS = ("linear", "extra_boosting", "forest")
MOST_TRAINING_ROWS, MOST_NEW_ROWS = 1_500, 6_000


def tilted(rows, column, rng):
    """Keep each row with a chance that rises, or falls, with one column."""
    cells = rows[column]
    if cells.dtype.kind not in "iuf":
        cells = pd.Series(rng.random(cells.nunique() + 1)[pd.factorize(cells)[0]])
    ranks = cells.rank(pct=True).fillna(0.5).to_numpy()
    return rng.random(len(rows)) < (ranks if rng.random() < 0.5 else 1 - ranks) ** 2


def is_found(result, rows, column):
    return result.monitor(rows).shifts().set_index("column").shifted[column]


def found_faults(result, rows, rng):
    """Whether a changed unit, and a category that is gone, are found; NaN where there is none."""
    numbers = [name for name in rows.select_dtypes("number") if rows[name].nunique() > 10]
    shares = {
        name: rows[name].value_counts(normalize=True)
        for name in rows.select_dtypes(exclude="number")
    }
    levels = [
        (name, level)
        for name in shares
        for level in shares[name].index[shares[name].between(0.08, 0.5)]
    ]
    unit = gone = np.nan
    if numbers:
        name = numbers[rng.integers(len(numbers))]
        unit = is_found(result, rows.assign(**{name: rows[name] * 10}), name)
    if levels:
        name, level = levels[rng.integers(len(levels))]
        gone = is_found(result, rows[rows[name] != level], name)
    return unit, gone


def one_split(name, seed):
    rng, (X, y) = np.random.default_rng(seed), reference_data.required().xy(name)
    order, n_training = rng.permutation(len(y)), min(MOST_TRAINING_ROWS, len(y) // 2)
    training, new = order[:n_training], order[n_training:][:MOST_NEW_ROWS]
    with warnings.catch_warnings(action="ignore"):
        model = MODELS[seed % len(MODELS)]
        result = heldout.evaluate(model, X.iloc[training], y.iloc[training], cv=5, mute="all")
        X, y = X.iloc[new], y.iloc[new]
        alarms = [bool(result.monitor(X[:size]).findings) for size in (20, 100, len(y))]
        scores = []
        for column in result.table("importance").column[:3]:
            kept = tilted(X, column, rng)
            truth = result.test(X[kept], y[kept], mute="all").selected.estimate
            expected = result.monitor(X[kept]).expected
            errors = np.subtract([expected.estimate, result.selected.estimate], truth)
            scores.append([*np.abs(errors), expected.lower <= truth <= expected.upper])
        return np.mean(alarms), *found_faults(result, X, rng), *np.nanmean(scores, axis=0)


def rows_of_table(n_splits):
    found = []
    for name in SETS:
        runs = joblib.Parallel(-1)(joblib.delayed(one_split)(name, k) for k in range(n_splits))
        *rates, own_error, error_of_training, held = np.mean(runs, axis=0)
        found.append([*rates, own_error / error_of_training, held])
        yield name, *(f"{each:.2f}" for each in found[-1])
    yield "mean", *(f"{each:.3f}" for each in np.nanmean(found, axis=0))


def main(n_splits=6):
    header = ["data", "false shifts", "unit found", "category found"]
    table([*header, "error over training's", "interval holds"], rows_of_table(n_splits))


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
