"""Two losses with no worst value, compared by their ratio.

A row or a period that is hard for both models leaves the ratio alone. And a model whose loss comes
from a few bad rows has a very uncertain difference from a good one, but a ratio that is far from 1.
"""

from dataclasses import dataclass

import numpy as np

from heldout.analysis.inference.statistic import Statistic
from heldout.analysis.inference.variance import Variance, variance_of

LARGEST_REACH = 100
"""Of the logarithm of a loss, so that an interval with no real end does not overflow."""
ANGLES = np.linspace(0, 2 * np.pi, 360, endpoint=False)


def loss_of(statistic: Statistic) -> float:
    """Return the distance from a perfect score, for a metric with no worst one. Else 0."""
    measure, target = statistic.measure, statistic.study.target
    perfect, is_open = measure.perfect(target), np.isinf(measure.bounds(target)).any()
    return abs(statistic.estimate - perfect) if np.isfinite(perfect) and is_open else 0.0


@dataclass(frozen=True)
class LossRatio:
    """Two scores of the same rows, whose losses are both above 0."""

    first: Statistic
    second: Statistic

    def p_value(self) -> float:
        """Test on both sides whether the ratio is 1."""
        return self._variance(1, -1).p_value(self._log_ratio())

    def interval(self, level: float) -> tuple[float, float]:
        """Return the ends of the first score minus the second, in the units that users see.

        They are the extremes over an ellipse around the logarithms of the losses' ratio and of
        their geometric mean. It holds a ratio of 1 exactly if the test does not reject.
        """
        of_ratio, of_mean = self._variance(1, -1), self._variance(0.5, 0.5)
        ratio_reach = min(LARGEST_REACH, of_ratio.half_width(level))
        mean_reach = min(LARGEST_REACH, of_mean.half_width(level))
        tilt = np.arccos(self._correlation(of_ratio, of_mean))

        log_mean = (np.log(loss_of(self.first)) + np.log(loss_of(self.second))) / 2
        log_means = log_mean + mean_reach * np.cos(ANGLES - tilt)
        log_ratios = self._log_ratio() + ratio_reach * np.cos(ANGLES)
        gaps = self._shown(log_means + log_ratios / 2) - self._shown(log_means - log_ratios / 2)
        return float(gaps.min()), float(gaps.max())

    def _log_ratio(self) -> float:
        return float(np.log(loss_of(self.first)) - np.log(loss_of(self.second)))

    def _variance(self, of_first: float, of_second: float) -> Variance:
        """Return the variance of the sum of the losses' logarithms, each times a coefficient."""
        first, second = self.first, self.second
        return variance_of(
            [(of_first / loss_of(first), first), (of_second / loss_of(second), second)]
        )

    def _correlation(self, of_ratio: Variance, of_mean: Variance) -> float:
        """Return the correlation between the logarithms of the ratio and of the mean."""
        covariance = (self._variance(1, 0).value - self._variance(0, 1).value) / 2
        spread = np.sqrt(of_ratio.value * of_mean.value)
        return float(np.clip(covariance / spread, -1, 1)) if spread > 0 else 0.0

    def _shown(self, log_losses: np.ndarray) -> np.ndarray:
        """Return the scores that users see, for the logarithms of losses."""
        measure = self.first.measure
        scores = measure.perfect(self.first.study.target) - measure.sign * np.exp(log_losses)
        return np.array([measure.shown(score) for score in scores])
