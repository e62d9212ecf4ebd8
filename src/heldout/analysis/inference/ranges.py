"""Intervals that stay inside a metric's range."""

import numpy as np


def wilson(share: float, trials: float, quantile: float) -> tuple[float, float]:
    """Wilson's (1927) score interval. The number of trials need not be whole."""
    if trials <= 0:
        return 0.0, 1.0
    pull = quantile**2 / trials
    centre = (share + pull / 2) / (1 + pull)
    half = np.sqrt(pull * share * (1 - share) + pull**2 / 4) / (1 + pull)
    return float(max(0, min(centre - half, share))), float(min(1, max(centre + half, share)))


def within_bounds(
    estimate: float,
    variance: float,
    quantile: float,
    bounds: tuple[float, float],
    trials: float | None,
    rows: float,
) -> tuple[float, float]:
    """Wilson's interval between two bounds, a log scale from one, and plain with none.

    Between two bounds the effective size is the smaller of ``trials`` and what the variance
    implies; where there is neither, as for a perfect score, it is ``rows``.
    """
    low, high = bounds
    if np.isfinite(low) and np.isfinite(high):
        share = float(np.clip((estimate - low) / (high - low), 0, 1))
        spread = share * (1 - share) * (high - low) ** 2
        sizes = [] if trials is None else [trials]
        if spread > 0 and variance > 1e-20 * spread:
            sizes.append(spread / variance)
        lower, upper = wilson(share, min(sizes, default=rows), quantile)
        return low + lower * (high - low), low + upper * (high - low)
    half = quantile * np.sqrt(variance)
    if not (np.isfinite(low) or np.isfinite(high)):
        return estimate - half, estimate + half
    edge = low if np.isfinite(low) else high
    if estimate == edge:
        return max(low, estimate - half), min(high, estimate + half)
    factor = np.exp(min(half / abs(estimate - edge), 50))
    ends = sorted([edge + (estimate - edge) / factor, edge + (estimate - edge) * factor])
    return float(ends[0]), float(ends[1])
