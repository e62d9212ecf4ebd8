"""Sources of data whose truth is known. Each gives a sample, its roles, and fresh rows."""

from functools import cache

import numpy as np
import pandas as pd
import reference_data

FRESH = 10_000


def _independent(draw):
    return lambda rng, rows: (*draw(rng, rows), {}, (*draw(rng, FRESH), None))


def _classes(signal, columns=8):
    def draw(rng, rows):
        X = rng.normal(size=(rows, columns))
        return X, (signal(X) + rng.logistic(size=rows) > 0).astype(int)

    return draw


def _numbers(noise, columns=8):
    def draw(rng, rows):
        X = rng.normal(size=(rows, columns))
        return X, _slope(X) + noise(rng, rows)

    return draw


def _slope(X):
    return X @ (1 / np.arange(1, X.shape[1] + 1))


def _five_classes(rng, rows):
    y = rng.integers(5, size=rows)
    return rng.normal(size=(rows, 8)) + 1.5 * np.eye(5, 8)[y], y


def _weighted(rng, rows):
    (X, y), (new_X, new_y) = (_classes(_slope)(rng, size) for size in (rows, FRESH))
    return X, y, {"sample_weight": np.exp(0.7 * X[:, 0])}, (new_X, new_y, np.exp(0.7 * new_X[:, 0]))


def _grouped(mean_size, classes):
    def draw(rng, rows):
        sizes = 1 + rng.poisson(mean_size - 1, rows // mean_size)
        group = np.repeat(np.arange(len(sizes)), sizes)
        X = 0.7 * (rng.normal(size=(len(sizes), 8))[group] + rng.normal(size=(len(group), 8)))
        y = _slope(X) + rng.normal(size=len(sizes))[group] + rng.normal(size=len(group))
        return X, (y > 0).astype(int) if classes else y, group

    def world(rng, rows):
        X, y, group = draw(rng, rows)
        return X, y, {"groups": group}, (*draw(rng, 4 * FRESH)[:2], None)

    return world


def _drifting(classes):
    """The slope turns steadily. The truth is the score over the next tenth of the time."""

    def draw(rng, when):
        X = rng.normal(size=(len(when), 8))
        y = (
            1.5 * (np.cos(when) * X[:, 0] + np.sin(when) * X[:, 1])
            + X[:, 2]
            + rng.logistic(size=len(when))
        )
        return X, (y > 0).astype(int) if classes else y

    def world(rng, rows):
        fresh = draw(rng, np.linspace(1, 1.1, FRESH))
        return *draw(rng, np.linspace(0, 1, rows)), {"time": np.arange(rows)}, (*fresh, None)

    return world


@cache
def _real_rows(name):
    X, y = reference_data.find().xy(name)
    X = X.select_dtypes("number").to_numpy(float)
    y = y.to_numpy(float) if y.dtype.kind in "if" else pd.factorize(y, sort=True)[0]
    y = (y < 13).astype(int) if name == "letter" else y  # A to M against N to Z
    return (X - X.mean(axis=0)) / (X.std(axis=0) + 1e-9), y


def _real(name):
    def world(rng, rows):
        X, y = _real_rows(name)
        sample, rest = np.split(rng.permutation(len(y))[: rows + FRESH], [rows])
        return X[sample], y[sample], {}, (X[rest], y[rest], None)

    return world


REAL = ("letter", "segment", "ames", "chicago")
WORLDS = {
    "linear": _independent(_classes(lambda X: 1.5 * _slope(X))),
    "non-linear": _independent(_classes(lambda X: 3 * X[:, 0] * X[:, 1] + X[:, 2])),
    "noise": _independent(_classes(lambda X: 0 * X[:, 0])),
    "10% prevalence": _independent(_classes(lambda X: 1.2 * _slope(X) - 2.9)),
    "near-perfect": _independent(_classes(lambda X: 25 * X[:, 0], columns=3)),
    "many features": _independent(_classes(lambda X: 1.5 * _slope(X), columns=50)),
    "five classes": _independent(_five_classes),
    "regression": _independent(_numbers(lambda rng, rows: rng.normal(size=rows))),
    "heavy tails": _independent(_numbers(lambda rng, rows: rng.standard_t(3, rows))),
    "regression, many features": _independent(
        _numbers(lambda rng, rows: rng.normal(size=rows), 50)
    ),
    "weights": _weighted,
    "groups of 5": _grouped(5, classes=True),
    "groups of 20": _grouped(20, classes=True),
    "regression, groups of 5": _grouped(5, classes=False),
    "drift": _drifting(classes=True),
    "regression, drift": _drifting(classes=False),
    **{name: _real(name) for name in REAL},
}
