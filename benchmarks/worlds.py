"""Sources of data whose truth is known. Each gives a sample, its roles, and fresh rows.

The fresh rows come with their own `weights` or `period`, where they have any.
"""

from functools import cache, partial

import numpy as np
import pandas as pd
import reference_data
from scipy.signal import lfilter

FRESH = 10_000


def _independent(draw):
    return lambda rng, rows: (*draw(rng, rows), {}, (*draw(rng, FRESH), {}))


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


def _rarely_missed(rng, rows):
    """A tenth of the rows are positive, and the feature gives away all but 3% of those."""
    y = (rng.random(rows) < 0.1).astype(int)
    looks_positive = np.where(y == 1, rng.random(rows) < 0.97, rng.random(rows) < 0.09)
    return np.column_stack([8.0 * looks_positive + rng.normal(size=rows), rng.normal(size=rows)]), y


def _weighted(rng, rows, draw=None):
    (X, y), (new_X, new_y) = ((draw or _classes(_slope))(rng, size) for size in (rows, FRESH))
    return (
        X,
        y,
        {"sample_weight": np.exp(0.7 * X[:, 0])},
        (new_X, new_y, {"weights": np.exp(0.7 * new_X[:, 0])}),
    )


def _grouped(mean_size, classes):
    def draw(rng, rows):
        sizes = 1 + rng.poisson(mean_size - 1, rows // mean_size)
        group = np.repeat(np.arange(len(sizes)), sizes)
        X = 0.7 * (rng.normal(size=(len(sizes), 8))[group] + rng.normal(size=(len(group), 8)))
        y = _slope(X) + rng.normal(size=len(sizes))[group] + rng.normal(size=len(group))
        return X, (y > 0).astype(int) if classes else y, group

    def world(rng, rows):
        X, y, group = draw(rng, rows)
        return X, y, {"groups": group}, (*draw(rng, 4 * FRESH)[:2], {})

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
        return *draw(rng, np.linspace(0, 1, rows)), {"time": np.arange(rows)}, (*fresh, {})

    return world


def _sites(n_sites, classes, *, unexplained=0.0):
    """A feature of the site, and a weaker one of the row. The truth is on rows of new sites."""

    def draw(rng, sites, size):
        site = np.repeat(np.arange(sites), size)
        X = np.column_stack([rng.normal(size=sites)[site], rng.normal(size=(len(site), 2))])
        y = 1.5 * X[:, 0] + 0.3 * X[:, 1] + unexplained * rng.normal(size=sites)[site]
        y = y + rng.logistic(size=len(site))
        return X, (y > 0).astype(int) if classes else y, site

    def world(rng, rows):
        X, y, site = draw(rng, n_sites, rows // n_sites)
        return X, y, {"groups": site}, (*draw(rng, FRESH, 1)[:2], {})

    return world


def _panel(n_periods, classes):
    """Units over periods, each with an effect. The truth is on new units in many new periods."""

    def draw(rng, unit, period):
        X = rng.normal(size=(len(unit), 4))
        effects = (
            rng.normal(size=unit.max() + 1)[unit] / 2 + rng.normal(size=period.max() + 1)[period]
        )
        y = _slope(X) + effects + rng.normal(size=len(unit))
        return X, (y > 0).astype(int) if classes else y

    def world(rng, rows):
        unit, period = np.divmod(np.arange(rows), n_periods)
        new_period = np.arange(4 * FRESH) // 100
        fresh = *draw(rng, np.arange(4 * FRESH), new_period), {"period": new_period}
        return *draw(rng, unit, period), {"groups": unit, "time": period}, fresh

    return world


def _series(rng, rows):
    """Errors that follow each other. The truth is over many later periods."""
    X = rng.normal(size=(rows + FRESH, 4))
    y = _slope(X) + lfilter([0.6], [1, -0.8], rng.normal(size=len(X)))
    fresh = X[rows:], y[rows:], {"period": np.arange(FRESH) // (rows // 10)}
    return X[:rows], y[:rows], {"time": np.arange(rows)}, fresh


def _trend(rng, rows):
    """A steady rise, with the time as a feature. The truth is over the next tenth of the time."""

    def draw(when):
        X = np.column_stack([20 * when, rng.normal(size=(len(when), 2))])
        return X, X[:, 0] + X[:, 1] / 2 + rng.normal(size=len(when))

    fresh = draw(np.linspace(1, 1.1, FRESH))
    return *draw(np.linspace(0, 1, rows)), {"time": np.arange(rows)}, (*fresh, {})


def _copied(draw, most_copies):
    """Each row is there up to so many times. The truth is on rows that are no copies."""

    def world(rng, rows):
        X, y = draw(rng, 2 * rows // (1 + most_copies))
        copied = np.repeat(np.arange(len(y)), rng.integers(1, most_copies + 1, len(y)))
        copied = rng.permutation(copied)
        return X[copied], y[copied], {}, (*draw(rng, FRESH), {})

    return world


def _uneven_periods(n_periods, classes):
    """Each period has its own noise. The truth is on many new periods, each as large as those."""

    def draw(rng, period):
        X = rng.normal(size=(len(period), 4))
        noise = rng.lognormal(0, 0.3, period.max() + 1)[period] * rng.normal(size=len(period))
        y = _slope(X) + noise
        return X, (y > 0).astype(int) if classes else y

    def world(rng, rows):
        period, new_period = (np.arange(size) // (rows // n_periods) for size in (rows, 8 * FRESH))
        fresh = *draw(rng, new_period), {"period": new_period}
        return *draw(rng, period), {"time": period}, fresh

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
        return X[sample], y[sample], {}, (X[rest], y[rest], {})

    return world


REAL = ("letter", "segment", "ames", "chicago", "concrete", "diamonds")
SLOPES = {
    "linear": 1.5,
    "10% prevalence": 1.2,
    "many features": 1.5,
    "regression": 1,
    "heavy tails": 1,
}
"""The worlds in which the true coefficient of the k-th column is this number over k."""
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
    "rare dear misses": _independent(_rarely_missed),
    "weights": _weighted,
    "regression, weights": partial(_weighted, draw=_numbers(lambda rng, n: rng.normal(size=n))),
    "groups of 5": _grouped(5, classes=True),
    "groups of 20": _grouped(20, classes=True),
    "regression, groups of 5": _grouped(5, classes=False),
    "drift": _drifting(classes=True),
    "regression, drift": _drifting(classes=False),
    "5 sites": _sites(5, classes=True),
    "8 unlike sites": _sites(8, classes=True, unexplained=0.7),
    "10 sites": _sites(10, classes=True),
    "15 unlike sites": _sites(15, classes=True, unexplained=1.0),
    "20 sites": _sites(20, classes=True),
    "regression, 6 unlike sites": _sites(6, classes=False, unexplained=1.0),
    "regression, 12 unlike sites": _sites(12, classes=False, unexplained=1.0),
    "panel of 12 periods": _panel(12, classes=True),
    "panel of 24 periods": _panel(24, classes=True),
    "regression, panel of 8 periods": _panel(8, classes=False),
    "regression, panel of 12 periods": _panel(12, classes=False),
    "regression, panel of 40 periods": _panel(40, classes=False),
    "copies": _copied(_classes(lambda X: 1.5 * _slope(X)), 5),
    "regression, copies": _copied(_numbers(lambda rng, rows: rng.normal(size=rows)), 8),
    "24 uneven periods": _uneven_periods(24, classes=True),
    "regression, 10 uneven periods": _uneven_periods(10, classes=False),
    "regression, 40 uneven periods": _uneven_periods(40, classes=False),
    "regression, series": _series,
    "regression, trend": _trend,
    **{name: _real(name) for name in REAL},
}
