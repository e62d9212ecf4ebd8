"""Intervals that stay inside a metric's range."""

import numpy as np


def wilson(share: float, trials: float, quantile: float) -> tuple[float, float]:
    """Return Wilson's (1927) score interval. The number of trials need not be whole."""
    if trials <= 0:
        return 0.0, 1.0
    shrinkage = quantile**2 / trials
    centre = (share + shrinkage / 2) / (1 + shrinkage)
    half_width = np.sqrt(shrinkage * share * (1 - share) + shrinkage**2 / 4) / (1 + shrinkage)
    lower = max(0, min(centre - half_width, share))
    upper = min(1, max(centre + half_width, share))
    return float(lower), float(upper)


def within_bounds(
    estimate: float,
    variance: float,
    quantile: float,
    bounds: tuple[float, float],
    trials: float | None,
    rows: float,
) -> tuple[float, float]:
    """Return Wilson's interval between two bounds, a log-scale one from one, or a symmetric one.

    Between two bounds the effective size is the smaller of ``trials`` and what the variance
    implies; where there is neither, as for a perfect score, it is ``rows``.
    """
    low, high = bounds
    if np.isfinite(low) and np.isfinite(high):
        share = float(np.clip((estimate - low) / (high - low), 0, 1))
        variance_of_one_trial = share * (1 - share) * (high - low) ** 2
        sizes = [] if trials is None else [trials]
        if variance_of_one_trial > 0 and variance > 1e-20 * variance_of_one_trial:
            sizes.append(variance_of_one_trial / variance)
        lower, upper = wilson(share, min(sizes, default=rows), quantile)
        return low + lower * (high - low), low + upper * (high - low)
    half_width = quantile * np.sqrt(variance)
    if not np.isfinite(low) and not np.isfinite(high):
        return estimate - half_width, estimate + half_width
    bound = low if np.isfinite(low) else high
    distance = estimate - bound
    if distance == 0:
        return max(low, estimate - half_width), min(high, estimate + half_width)
    factor = np.exp(min(half_width / abs(distance), 50))
    lower, upper = sorted([bound + distance / factor, bound + distance * factor])
    return float(lower), float(upper)


def reach_with_one_more(variance: float, quantile: float, effect: float) -> float:
    """Return how far an estimate may lie below the truth, if rare events each add ``effect``.

    A truth that is higher by d has d / effect more such events, and so a variance greater by
    d · effect. This is the d that lies ``quantile`` of its own standard errors away. With no event
    seen it is the score interval's end for a Poisson count of zero.
    """
    shift = quantile**2 * effect / 2
    return float(shift + np.sqrt(quantile**2 * variance + shift**2))
