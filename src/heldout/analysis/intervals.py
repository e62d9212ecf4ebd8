"""The interval of a score, matched to the way that the rows were split."""

from dataclasses import dataclass

import numpy as np
from scipy import special

from heldout.analysis.ranges import within_bounds
from heldout.analysis.statistic import Statistic
from heldout.metrics.measure import effective_size

FLOOR = {"leave-one-out": 2.0, "fixed": 1.0}
DEFAULT_FLOOR = 1.5
"""Refitted models make the rows' errors depend on each other, so the variance over rows alone is
too small. It is multiplied by this, and the variance is never taken to be less."""


@dataclass(frozen=True)
class Spread:
    """How uncertain an estimate is."""

    variance: float
    degrees: float
    method: str
    trials: float | None = None

    def quantile(self, level: float) -> float:
        return float(special.stdtrit(self.degrees, (1 + level) / 2))


def sample_variance(values: np.ndarray) -> float:
    defined = values[np.isfinite(values)]
    return float(defined.var(ddof=1)) if len(defined) > 1 else 0.0


def corrected_variance(scores: np.ndarray, test_share: float) -> float:
    """Nadeau and Bengio's (2003) variance of the mean of scores on overlapping training sets."""
    return sample_variance(scores) * (1 / max(1, np.isfinite(scores).sum()) + test_share)


def floor_of(statistic: Statistic) -> float:
    return FLOOR.get(statistic.study.splits.kind, DEFAULT_FLOOR)


def has_fold_term(statistic: Statistic) -> bool:
    splits = statistic.study.splits
    return splits.kind != "leave-one-out" and len(splits) > 1


def degrees_of_freedom(statistic: Statistic) -> float:
    splits, units = statistic.study.splits, statistic.units
    if splits.kind == "fixed" and not units.clustered and statistic.trials is not None:
        return np.inf
    return max(1, min(len(splits) if has_fold_term(statistic) else np.inf, units.count) - 1)


def row_variance(first: Statistic, second: Statistic | None = None) -> float:
    """The variance that comes from which units were sampled: of a score, or of a difference."""
    if first.influence is not None:
        other = 0 if second is None or second.influence is None else second.influence
        return float(((first.influence - other) ** 2).sum())
    units = min(first.units.count, len(first.units.draws.counts))
    drawn = first.drawn if second is None else first.drawn - second.drawn
    return sample_variance(drawn) * units / max(1, units - 1)


def spread_of(statistic: Statistic, *, plain: bool = False) -> Spread:
    """``plain`` asks for the published corrected t, with no floor."""
    splits, units = statistic.study.splits, statistic.units
    if plain:
        variance = corrected_variance(statistic.split_scores, splits.test_share)
        return Spread(
            variance, max(1, np.isfinite(statistic.split_scores).sum() - 1), "corrected t"
        )
    floor, trials = floor_of(statistic), statistic.trials
    proportion = trials is not None and statistic.influence is not None and not units.clustered
    variance = 0.0 if proportion else floor * row_variance(statistic)
    if has_fold_term(statistic):
        variance = max(variance, corrected_variance(statistic.pseudo_values, splits.test_share))
        method = "corrected t with a floor"
    else:
        method = f"inflated variance over {units.noun}"
    return Spread(variance, degrees_of_freedom(statistic), method, trials and trials / floor)


def interval(
    statistic: Statistic, estimate: float, spread: Spread, level: float
) -> tuple[float, float]:
    """The ends as users see them, around an estimate that is before any root."""
    measure, study = statistic.measure, statistic.study
    bounds, quantile = measure.bounds(study.target), spread.quantile(level)
    if statistic.units.count < 2:
        ends = bounds
    elif spread.method == "corrected t":
        half = quantile * np.sqrt(spread.variance)
        ends = max(bounds[0], estimate - half), min(bounds[1], estimate + half)
    else:
        rows = min(effective_size(statistic.pools[0].weights), statistic.units.count)
        ends = within_bounds(
            estimate, spread.variance, quantile, bounds, spread.trials, rows / floor_of(statistic)
        )
    return measure.shown(ends[0]), measure.shown(ends[1])
