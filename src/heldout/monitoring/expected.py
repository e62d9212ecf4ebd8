"""The score to expect on rows without labels.

Targets are drawn again and again from what the predictions make likely, and scored. That assumes
that a prediction means what it did in training.
"""

from dataclasses import dataclass, replace

import numpy as np

from heldout.digits import Estimate
from heldout.explain.conformal import Conformal
from heldout.explain.output import outputs
from heldout.metrics.measure import Cases, Measure
from heldout.monitoring.outcomes import Outcomes
from heldout.predictions import Predicted
from heldout.splits.splits import at_most
from heldout.summary.monitoring import Expected

MOST_ROWS = 20_000
FEWEST_DRAWS, MOST_DRAWS, ROWS_IN_ALL_DRAWS = 60, 400, 1_000_000
BINS = 10
UNKNOWN = Expected(np.nan, np.nan, np.nan)


@dataclass(frozen=True, eq=False)
class Forecast:
    """What training knows of its model's score."""

    conformal: Conformal
    outcomes: Outcomes
    measure: Measure
    promise: Estimate
    optimism: float
    """What the held-out predictions' own score has over the promise."""
    level: float
    training_units: int

    def expected(self, predicted: Predicted, weights: np.ndarray, n_groups: int | None) -> Expected:
        """Estimate the score. Its interval allows for these rows' luck, and for training's."""
        if predicted.lacking(self.measure.needs) or not weights.any():
            return UNKNOWN
        rows = at_most(MOST_ROWS, np.arange(len(weights)))
        predicted, weights = predicted.take(rows), weights[rows]
        values = self._drawn_scores(predicted, weights)
        if not len(values):
            return UNKNOWN
        promise, (low, high) = self.promise, self.measure.bounds(self.conformal.cases.target)
        shown = np.array([self.measure.shown(value) for value in values])
        middle = self.measure.shown(float(values.mean()))
        of_draws = np.quantile(shown, [(1 - self.level) / 2, (1 + self.level) / 2])
        estimate = float(np.clip(middle - self.optimism, low, high))

        # The uncertainty of a loss grows with it, so that is carried over as a ratio.
        is_ratio = np.isinf(high) and min(promise.lower, estimate, of_draws[0]) > 0
        to_scale, from_scale = (np.log, np.exp) if is_ratio else (np.positive, np.positive)
        by_luck = np.abs(to_scale(of_draws) - to_scale(middle))
        of_training = np.abs(to_scale([promise.lower, promise.upper]) - to_scale(promise.estimate))
        if n_groups is not None:  # whose rows miss together
            by_luck = np.maximum(by_luck, of_training * np.sqrt(self.training_units / n_groups))
        reach = np.hypot(by_luck, of_training * np.sqrt(self._thinness(predicted)))
        lower, upper = np.clip(from_scale(to_scale(estimate) + reach * [-1, 1]), low, high)
        return Expected(estimate, float(lower), float(upper))

    def _drawn_scores(self, predicted: Predicted, weights: np.ndarray) -> np.ndarray:
        draw, rng = self.outcomes(predicted), np.random.default_rng(0)
        n_draws = int(np.clip(ROWS_IN_ALL_DRAWS // len(weights), FEWEST_DRAWS, MOST_DRAWS))
        targets = (replace(self.conformal.cases.target, values=draw(rng)) for _ in range(n_draws))
        values = np.array([self.measure.value(Cases(each, predicted, weights)) for each in targets])
        return values[np.isfinite(values)]

    def _thinness(self, predicted: Predicted) -> float:
        """Return how much less the held-out rows count for, once weighted to these predictions."""
        cases = self.conformal.cases
        before, now = (
            outputs(each, cases.target).max(axis=1) for each in (cases.predicted, predicted)
        )
        edges = np.unique(np.quantile(before, np.arange(1, BINS) / BINS))
        old, new = (
            np.bincount(np.searchsorted(edges, each), minlength=len(edges) + 1) / len(each)
            for each in (before, now)
        )
        return float((new**2 / np.maximum(old, 1 / BINS**2)).sum())
