"""The difference between two models on the same rows."""

from dataclasses import dataclass

import numpy as np
from scipy import special

from heldout.analysis.intervals import (
    Spread,
    corrected_variance,
    degrees_of_freedom,
    floor_of,
    has_fold_term,
    row_variance,
)
from heldout.analysis.statistic import Statistic


@dataclass(frozen=True)
class Difference:
    """First minus second, in the units that users see."""

    estimate: float
    lower: float
    upper: float
    p_value: float
    method: str


def difference(first: Statistic, second: Statistic, level: float, plain: bool) -> Difference:
    spread = paired_spread(first, second, plain)
    gap, error = first.estimate - second.estimate, float(np.sqrt(spread.variance))
    if first.units.count < 2:
        error = np.inf
    p_value = 2 * special.stdtr(spread.degrees, -abs(gap) / error) if error else float(gap == 0)
    # √a - √b = (a - b) / (√a + √b), so the test on squares carries over to their roots.
    roots = np.sqrt(first.estimate) + np.sqrt(second.estimate) if first.measure.root else 1
    gap, half = gap / (roots or 1), spread.quantile(level) * error / (roots or 1)
    return Difference(
        float(gap), float(gap - half), float(gap + half), float(p_value), spread.method
    )


def paired_spread(first: Statistic, second: Statistic, plain: bool) -> Spread:
    share = first.study.splits.test_share
    if plain:
        gaps = first.split_scores - second.split_scores
        return Spread(corrected_variance(gaps, share), max(1, len(gaps) - 1), "corrected t")
    variance, method = (
        floor_of(first) * row_variance(first, second),
        "paired t over " + first.units.noun,
    )
    if has_fold_term(first):
        gaps = first.pseudo_values - second.pseudo_values
        variance, method = (
            max(variance, corrected_variance(gaps, share)),
            "corrected t with a floor",
        )
    if first.trials:
        # Models that agree on every row so far may still differ on the next one.
        low, high = first.measure.bounds(first.study.target)
        variance = max(variance, floor_of(first) * ((high - low) / first.trials) ** 2)
    return Spread(variance, degrees_of_freedom(first), method)
