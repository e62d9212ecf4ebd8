"""The difference between two models on the same rows."""

from dataclasses import dataclass, replace

import numpy as np
from scipy import special

from heldout.analysis.inference.intervals import (
    Spread,
    floor_of,
    fold_term,
    has_corrected_t,
    has_fold_term,
    method_of,
    row_term,
)
from heldout.analysis.inference.statistic import Statistic
from heldout.metrics.ranking import ROC_AUC


@dataclass(frozen=True)
class Difference:
    """First minus second, in the units that users see."""

    estimate: float
    lower: float
    upper: float
    p_value: float
    method: str


def difference(first: Statistic, second: Statistic, level: float, plain: bool) -> Difference:
    spread, gap = paired_spread(first, second, plain), first.estimate - second.estimate
    reach, method = spread.reach(level), spread.method
    p_value = max(
        2 * special.stdtr(term.degrees, -abs(gap) / np.sqrt(term.variance))
        if term.variance
        else gap == 0
        for term in spread.terms
    )
    if first.units.count < 2:
        reach, p_value = np.inf, 1.0
    elif (exact := _mcnemar(first, second)) is not None:
        p_value, method = exact, "McNemar"
    # √a - √b = (a - b) / (√a + √b), so the test on squares carries over to their roots.
    roots = (np.sqrt(first.estimate) + np.sqrt(second.estimate) if first.measure.root else 1) or 1
    low, high = first.measure.bounds(first.study.target)
    ends = np.clip([gap - reach, gap + reach], low - high, high - low) / roots
    return Difference(float(gap / roots), float(ends[0]), float(ends[1]), float(p_value), method)


def paired_spread(first: Statistic, second: Statistic, plain: bool) -> Spread:
    splits = first.study.splits
    if plain and has_corrected_t(splits, gaps := first.split_scores - second.split_scores):
        return Spread((fold_term(gaps, splits, len(splits)),), "corrected t")
    terms, method = [row_term(first, second)], method_of(first)
    if first.trials and not (method == "DeLong" and terms[0].variance):
        # Models that agree on every row so far may still differ on the next one.
        low, high = first.measure.bounds(first.study.target)
        least = floor_of(splits) * ((high - low) / first.trials) ** 2
        terms[0] = replace(terms[0], variance=max(terms[0].variance, least))
    if first.trials and splits.kind != "fixed":
        # The variance is learned from the rows of the rarer class, which may be very few.
        rows = first.trials / (3 if first.measure is ROC_AUC else 1)
        terms[0] = replace(terms[0], degrees=min(terms[0].degrees, max(1, rows - 1)))
    if has_fold_term(splits):
        terms.append(
            fold_term(first.pseudo_values - second.pseudo_values, splits, first.units.count)
        )
    return Spread(tuple(terms), "variance over rows" if method == "Wilson" else method)


def _mcnemar(first: Statistic, second: Statistic) -> float | None:
    """McNemar's (1947) exact test, for a share of rows that is out of the same rows for both."""
    if method_of(first) != "Wilson":
        return None
    ours, theirs = (each.measure.fraction(each.cases) for each in (first, second))
    if ours is None or theirs is None or (ours[1] != theirs[1]).any() or ours[1].max() > 1:
        return None
    ahead, behind = int((ours[0] > theirs[0]).sum()), int((ours[0] < theirs[0]).sum())
    return min(1.0, 2 * float(special.bdtr(min(ahead, behind), ahead + behind, 0.5)))
