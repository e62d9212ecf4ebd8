"""Allowing for the best model having been picked from several, in a test and in its interval."""

from dataclasses import dataclass
from functools import cache

import numpy as np
from scipy import optimize, special

_GRID = np.linspace(-40, 10, 5_001)


@dataclass(frozen=True)
class AllPairs:
    """Tukey's (1953) method for all pairs of some models, by the range of so many normals."""

    n_models: int

    def adjusted(self, p_value: float) -> float:
        if self.n_models <= 2 or p_value <= 0:
            return p_value
        return _range_exceeds(-np.sqrt(2) * special.ndtri(p_value / 2), self.n_models)

    @cache  # noqa: B019 (there are few such values, and they hold nothing)
    def level_of_each(self, level: float) -> float:
        """Return the level at which one interval leaves out zero just if the adjusted test does."""
        alpha = 1 - level
        if self.n_models <= 2:
            return level
        fewest = alpha / self.n_models**2
        return 1 - optimize.brentq(lambda p: self.adjusted(p) - alpha, fewest, alpha, xtol=1e-14)


@dataclass(frozen=True)
class EachAgainstOne:
    """Bonferroni's rule, for each of some models against one that is fixed."""

    n_models: int

    def adjusted(self, p_value: float) -> float:
        return min(1.0, p_value * self.n_models)

    def level_of_each(self, level: float) -> float:
        return 1 - (1 - level) / self.n_models


def _range_exceeds(width: float, n: int) -> float:
    """Return the chance that the range of n standard normals is over ``width``.

    Given that the least is x, it is the chance that not all others lie below x + width.
    """
    above = special.ndtr(-_GRID)
    density_of_least = n * np.exp(-(_GRID**2) / 2) / np.sqrt(2 * np.pi) * above ** (n - 1)
    with np.errstate(divide="ignore"):
        all_within = (n - 1) * np.log1p(-special.ndtr(-_GRID - width) / above)
    return min(1.0, float(np.trapezoid(density_of_least * -np.expm1(all_within), _GRID)))
