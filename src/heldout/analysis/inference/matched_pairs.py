"""The exact test and interval for two shares of the same rows."""

from dataclasses import dataclass

import numpy as np
from scipy import optimize, special

QUADRATURE_POINTS = 400


@dataclass(frozen=True)
class MatchedPairs:
    """Of ``n_rows``, how many only the first model gets right, and how many only the second."""

    only_first: int
    only_second: int
    n_rows: int

    def p_value(self) -> float:
        """Return that of McNemar's (1947) exact test."""
        fewer = min(self.only_first, self.only_second)
        return min(1.0, 2 * float(special.bdtr(fewer, self.only_first + self.only_second, 0.5)))

    def interval(self, level: float) -> tuple[float, float]:
        """Return Fay and Lumbard's (2021) interval of the first share minus the second.

        It leaves out zero exactly where the test rejects it.
        """
        swapped = MatchedPairs(self.only_second, self.only_first, self.n_rows)
        return -swapped._upper_end(level), self._upper_end(level)

    def _upper_end(self, level: float) -> float:
        """The difference is β(2θ - 1), with β the share of rows on which the models disagree, and
        θ the first's share of those. Each gets the cautious side of its Clopper-Pearson
        distribution, and the end is a quantile of the product.
        """
        wins, losses, wanted = self.only_first, self.only_second, (1 + level) / 2
        disagreeing, agreeing = wins + losses, self.n_rows - wins - losses
        is_positive = losses == 0 or special.betainc(wins + 1, losses, 0.5) < wanted
        shape = (disagreeing + 1, agreeing) if is_positive else (disagreeing, agreeing + 1)
        if losses == 0:  # θ is 1
            return float(special.betaincinv(*shape, wanted)) if agreeing else 1.0
        midpoints = (np.arange(QUADRATURE_POINTS) + 0.5) / QUADRATURE_POINTS
        beta = special.betaincinv(*shape, midpoints) if shape[1] else np.ones(1)

        def excess(difference: float) -> float:
            theta = np.clip((difference / beta + 1) / 2, 0, 1)
            return float(special.betainc(wins + 1, losses, theta).mean() - wanted)

        return float(optimize.brentq(excess, -1, 1, xtol=1e-12))
