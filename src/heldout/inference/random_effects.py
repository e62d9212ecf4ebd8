"""How much estimates of several sites differ beyond chance, and the range for one more."""

from dataclasses import dataclass

import numpy as np
from scipy import optimize, special

GRID = (np.arange(400) + 0.5) / 400
"""Quantiles of the prior of the standard deviation between sites."""


@dataclass(frozen=True)
class Between:
    """All is on the scale of the estimates."""

    mean: float
    lower: float
    upper: float
    share: float
    """Of the variance between the estimates, that which is beyond chance: I²."""
    p_value: float
    """Of Cochran's test that there is none."""


def between_sites(
    estimates: np.ndarray, variances: np.ndarray, scale: float, level: float
) -> Between:
    """Fit the normal model of random effects, and predict the estimate of a typical further site.

    A few sites say little of their own spread, so that is averaged over, under a half-Cauchy prior
    of this scale (Gelman, 2006).
    """
    between = (scale * np.tan(GRID * np.pi / 2)) ** 2
    weights = 1 / (variances + between[:, None])
    precisions = weights.sum(axis=1)
    means = weights @ estimates / precisions
    squares = (weights * (estimates - means[:, None]) ** 2).sum(axis=1)
    posterior = special.softmax((np.log(weights).sum(axis=1) - np.log(precisions) - squares) / 2)
    spreads = np.sqrt(between + 1 / precisions + np.median(variances))

    def quantile(share: float) -> float:
        reach = 10 * spreads.max()
        ends = means.min() - reach, means.max() + reach
        return optimize.brentq(
            lambda at: posterior @ special.ndtr((at - means) / spreads) - share, *ends
        )

    q = ((estimates - np.average(estimates, weights=1 / variances)) ** 2 / variances).sum()
    degrees = len(estimates) - 1
    return Between(
        quantile(0.5),
        quantile((1 - level) / 2),
        quantile((1 + level) / 2),
        share=float(max(0, 1 - degrees / q)) if q else 0.0,
        p_value=float(special.chdtrc(degrees, q)),
    )
