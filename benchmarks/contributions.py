"""Contributions beside the shap library's exact ones, and the time of reasons and of one row.

shap is given the run's own background rows. The error is the root mean square of the differences,
over that of the exact contributions.
"""

import time
import warnings

import numpy as np
import pandas as pd
import reference_data
import shap
from measuring import fastest, table
from sklearn.datasets import make_classification

import heldout

ROWS = 10


def predictor_of(result, columns):
    def predict(matrix):
        frame = result.predict(pd.DataFrame(matrix, columns=columns))
        return frame.iloc[:, -1].to_numpy(dtype=float)

    return predict


def beside_shap(name, model, X, y):
    positive = None if y.dtype.kind == "f" else max(y)
    result = heldout.evaluate(model, X, y, pos_label=positive, mute="all", n_jobs=-1)
    rows, background = X.sample(ROWS, random_state=0), result._run.background.to_numpy(dtype=float)
    ours = result.explain(rows).to_numpy()[:, :-1]
    masker = shap.maskers.Independent(background, len(background))
    predict = predictor_of(result, X.columns)
    if X.shape[1] <= 10:
        theirs = shap.ExactExplainer(predict, masker)(rows.to_numpy(float), silent=True).values
    else:  # 200 orders of the columns, each against all background rows
        explainer = shap.PermutationExplainer(predict, masker, seed=0)
        theirs = explainer(rows.to_numpy(float), max_evals=4_100, silent=True).values
    error = np.sqrt(((ours - theirs) ** 2).mean() / (theirs**2).mean())
    largest = np.abs(ours).argmax(axis=1) == np.abs(theirs).argmax(axis=1)
    return name, X.shape[1], result.best, f"{error:.1%}", f"{largest.sum()} of {ROWS}"


def time_of_reasons(name, X, y):
    result = heldout.evaluate("auto", X, y, mute="all", n_jobs=-1)
    result.predict(X[:1], reasons=3)
    started = time.perf_counter()
    result.predict(X[:1_000], reasons=3)
    seconds, row = time.perf_counter() - started, X.dropna()[:1]
    [of_a_row] = fastest(lambda: result.predict(row), runs=20)
    times = f"{seconds:.1f} s", f"{1_000 * of_a_row:.1f} ms"
    return name, f"{len(X):,}", X.shape[1], result.best, *times


def simulated(n_rows):
    X, y = make_classification(n_rows, 20, n_informative=10, flip_y=0.1, random_state=0)
    return pd.DataFrame(X).add_prefix("x"), pd.Series(y)


def main():
    reference = reference_data.required()
    concrete, diabetes = reference.xy("concrete"), reference.xy("diabetes")
    narrow = concrete[0][["cement", "water", "age", "blast_furnace_slag"]], concrete[1]
    cases = [
        ("concrete", "auto", *narrow),
        ("concrete", "auto", *concrete),
        ("diabetes", "linear", *diabetes),
        ("diabetes", "auto", *diabetes),
        ("simulated", "auto", *simulated(1_000)),
    ]
    header = ["data", "columns", "model", "error", "same largest"]
    table(header, (beside_shap(*case) for case in cases))
    cases = [
        ("credit-g", *reference.xy("credit-g")),
        ("adult", *reference.xy("adult")),
        ("segment", *reference.xy("segment")),
        ("concrete", *narrow),
        ("simulated", *simulated(1_000)),
        ("simulated", *simulated(10_000)),
    ]
    header = ["data", "training rows", "columns", "model", "reasons for 1,000 rows", "one row"]
    table(header, (time_of_reasons(*case) for case in cases))


if __name__ == "__main__":
    with warnings.catch_warnings(action="ignore"):
        main()
