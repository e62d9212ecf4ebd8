"""The difference between two models on the same rows."""

from dataclasses import dataclass, replace

import numpy as np
from scipy import special

from heldout.analysis.inference.intervals import (
    Spread,
    Term,
    floor_of,
    fold_term,
    has_corrected_t,
    has_fold_term,
    method_of,
    row_term,
)
from heldout.analysis.inference.statistic import Statistic
from heldout.metrics.ranking import ROC_AUC
from heldout.summary.scores import Method


@dataclass(frozen=True)
class Difference:
    """First minus second, in the units that users see."""

    estimate: float
    lower: float
    upper: float
    p_value: float
    method: str


def difference(first: Statistic, second: Statistic, level: float, plain: bool) -> Difference:
    """Estimate the first score minus the second, with an interval and a two-sided test."""
    gap = first.estimate - second.estimate
    spread = paired_spread(first, second, plain=plain)
    half_width, method = spread.half_width(level), spread.method
    p_value = max(_t_test(gap, term) for term in spread.terms)
    if first.units.count < 2:
        half_width, p_value = np.inf, 1.0
    elif (exact := _mcnemar(first, second)) is not None:
        p_value, method = exact, Method.MCNEMAR
    low, high = first.measure.bounds(first.study.target)
    lower, upper = np.clip([gap - half_width, gap + half_width], low - high, high - low)
    divisor = _divisor_for_roots(first, second)
    return Difference(
        estimate=float(gap / divisor),
        lower=float(lower / divisor),
        upper=float(upper / divisor),
        p_value=p_value,
        method=method.text(first.units.noun),
    )


def paired_spread(first: Statistic, second: Statistic, *, plain: bool = False) -> Spread:
    """Estimate the uncertainty of a difference, as ``spread_of`` does that of a score."""
    splits = first.study.splits
    if plain:
        gaps = first.split_scores - second.split_scores
        if has_corrected_t(splits, gaps):
            return Spread((fold_term(gaps, splits, len(splits)),), Method.CORRECTED_T)
    terms = [_paired_row_term(first, second)]
    if has_fold_term(splits):
        gaps = first.pseudo_values - second.pseudo_values
        terms.append(fold_term(gaps, splits, first.units.count))
    method = method_of(first)
    if method is Method.WILSON:
        # Wilson's interval is for one proportion, and not for a difference.
        method = Method.VARIANCE
    return Spread(tuple(terms), method)


def _paired_row_term(first: Statistic, second: Statistic) -> Term:
    """Return the row term of a difference, made more cautious for proportions of few trials."""
    term, trials, splits = row_term(first, second), first.trials, first.study.splits
    if not trials:
        return term
    if method_of(first) is not Method.DELONG or term.variance == 0:
        # Models that agree on every row so far may still differ on the next one.
        low, high = first.measure.bounds(first.study.target)
        least_variance = floor_of(splits) * ((high - low) / trials) ** 2
        term = replace(term, variance=max(term.variance, least_variance))
    if splits.kind != "fixed":
        # The variance is learned from the rows of the rarer class, which may be very few.
        n_rows = trials / 3 if first.measure is ROC_AUC else trials
        term = replace(term, degrees=min(term.degrees, max(1, n_rows - 1)))
    return term


def _t_test(gap: float, term: Term) -> float:
    if term.variance == 0:
        return 1.0 if gap == 0 else 0.0
    return float(2 * special.stdtr(term.degrees, -abs(gap) / np.sqrt(term.variance)))


def _divisor_for_roots(first: Statistic, second: Statistic) -> float:
    """Return what turns a difference of squares into that of their roots, where users see roots.

    √a - √b = (a - b) / (√a + √b), so the test on squares carries over.
    """
    if not first.measure.root:
        return 1.0
    sum_of_roots = np.sqrt(first.estimate) + np.sqrt(second.estimate)
    return 1.0 if sum_of_roots == 0 else sum_of_roots


def _mcnemar(first: Statistic, second: Statistic) -> float | None:
    """Return the p-value of McNemar's (1947) exact test, or None where it does not apply.

    It needs a share of rows that is out of the same rows for both models.
    """
    if method_of(first) is not Method.WILSON:
        return None
    first_fraction = first.measure.fraction(first.cases)
    second_fraction = second.measure.fraction(second.cases)
    if first_fraction is None or second_fraction is None:
        return None
    first_hits, first_counted = first_fraction
    second_hits, second_counted = second_fraction
    if (first_counted != second_counted).any() or first_counted.max() > 1:
        return None
    only_first = int((first_hits > second_hits).sum())
    only_second = int((first_hits < second_hits).sum())
    one_sided = special.bdtr(min(only_first, only_second), only_first + only_second, 0.5)
    return min(1.0, 2 * float(one_sided))
