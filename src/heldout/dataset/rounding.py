"""Undoing the rounding of new numbers, so that they fall into the bins that they would have."""

import numpy as np

FINE_STEP = 1e-3
"""The edges of bins may all be round by chance, so their own rounding counts only if it is fine."""
WIDEST_STEP = 1 / 8
"""As a share of the range of training. A coarser grid is a change of the column."""


def without_rounding(values: np.ndarray, bins: list[float], *, is_continuous: bool) -> np.ndarray:
    """Return the values as they may have been before they, or those of training, were rounded.

    Those of a continuous column are spread evenly over their step. Otherwise a value goes on the
    edge from which it differs only by the rounding.
    """
    edges = np.array([np.nextafter(bins[0], np.inf), *bins[1:]])  # from the least value on
    widest = WIDEST_STEP * edges[-1] - WIDEST_STEP * edges[0]
    step, of_edges = _step(values), _step(edges)
    step = step if step <= widest else 0.0
    if is_continuous and step > of_edges:
        spread = values + np.random.default_rng(0).uniform(-step / 2, step / 2, len(values))
        inside = np.clip(spread, edges[0], edges[-1])
        return np.where(np.abs(inside - values) <= step / 2, inside, values)
    slack = max(step, of_edges if of_edges <= FINE_STEP else 0) / 2
    nearest = edges[np.searchsorted(edges[:-1] / 2 + edges[1:] / 2, np.nan_to_num(values))]
    of_six_digits = np.minimum(6e-6 * np.abs(nearest), widest / 100)
    return np.where(np.abs(values - nearest) < np.maximum(slack, of_six_digits), nearest, values)


def _step(values: np.ndarray) -> float:
    """Return the step that these numbers are rounded to, such as 0.01 or 5, or else 0."""
    distinct = np.unique(values[np.abs(values) < 1e15])
    places = next((d for d in range(10) if np.array_equal(distinct, distinct.round(d))), None)
    if places is None:
        return 0.0
    units = (distinct * 10.0**places).round()
    is_a_grid = len(units) >= 5 and np.abs(units).max() < 2**53
    return float(np.gcd.reduce(units.astype(np.int64)) if is_a_grid else 1) / 10.0**places
