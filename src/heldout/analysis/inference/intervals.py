"""The interval of a score, matched to the way that the rows were split.

A score has two estimates of its variance: between folds, which sees how unstable the learner is,
and over rows, which is steadier. Each gives an interval on its own degrees of freedom, and the
interval reported is their union.
"""

from dataclasses import dataclass

import numpy as np
from scipy import special

from heldout.analysis.inference.ranges import within_bounds
from heldout.analysis.inference.statistic import Statistic
from heldout.metrics.measure import effective_size
from heldout.splits.splits import Splits
from heldout.summary.scores import Method

FLOOR = {"leave-one-out": 2.0, "fixed": 1.0}
DEFAULT_FLOOR = 1.5
"""Refitted models make the rows' errors depend on each other, so the variance over rows alone is
too small, and is multiplied by this."""
FEWEST_DEGREES = 3
FEW_DEGREES = 8
ENOUGH_DEGREES = 50
HEAVY_TAILS = 4
"""The mean square of the losses over their squared mean. Normal errors, squared, give 3."""


@dataclass(frozen=True)
class Term:
    """One estimate of a variance, with its degrees of freedom."""

    variance: float
    degrees: float
    trials: float | None = None
    """For a proportion, the number of independent trials that it rests on."""

    def quantile(self, level: float) -> float:
        """Return the number of standard errors in half an interval."""
        return float(special.stdtrit(self.degrees, (1 + level) / 2))

    def half_width(self, level: float) -> float:
        return self.quantile(level) * float(np.sqrt(self.variance))


@dataclass(frozen=True)
class Spread:
    """How uncertain an estimate is. The term that gives the widest interval counts."""

    terms: tuple[Term, ...]
    method: Method

    def half_width(self, level: float) -> float:
        return max(term.half_width(level) for term in self.terms)


def spread_of(statistic: Statistic, *, plain: bool = False) -> Spread:
    """Estimate the uncertainty of a score.

    ``plain`` asks for the published corrected t, with no floor, wherever it is defined.
    """
    splits, units = statistic.study.splits, statistic.units
    if plain and has_corrected_t(splits, statistic.split_scores):
        term = fold_term(statistic.split_scores, splits, len(splits))
        return Spread((term,), Method.CORRECTED_T)
    terms = [_row_term_with_trials(statistic)]
    if has_fold_term(splits):
        terms.append(fold_term(statistic.pseudo_values, splits, units.count))
    return Spread(tuple(terms), method_of(statistic))


def interval(
    statistic: Statistic, estimate: float, spread: Spread, level: float
) -> tuple[float, float]:
    """Return the interval's ends as users see them. ``estimate`` is before any root is taken."""
    measure, half_width = statistic.measure, spread.half_width(level)
    low, high = measure.bounds(statistic.study.target)
    fits_in_range = half_width > 0 and low < estimate - half_width and estimate + half_width < high
    if statistic.units.count < 2:
        lower, upper = low, high
    elif spread.method is Method.CORRECTED_T or (spread.method is Method.DELONG and fits_in_range):
        # As published, these two are symmetric.
        lower, upper = max(low, estimate - half_width), min(high, estimate + half_width)
    else:
        lower, upper = _union_within_bounds(statistic, estimate, spread, level)
    return measure.shown(lower), measure.shown(upper)


def method_of(statistic: Statistic) -> Method:
    """Choose the method that fits the splits, the units and the metric."""
    splits = statistic.study.splits
    if has_fold_term(splits):
        return Method.CORRECTED_T_WITH_FLOOR
    if splits.kind != "fixed":
        return Method.INFLATED_VARIANCE
    if statistic.influence is None:
        return Method.BOOTSTRAP
    if statistic.is_textbook_case and statistic.trials is not None:
        return Method.DELONG if statistic.measure.ranks else Method.WILSON
    return Method.VARIANCE


def fold_term(scores: np.ndarray, splits: Splits, n_units: int) -> Term:
    """Estimate the variance of the mean of scores whose training sets overlap.

    This is Nadeau and Bengio's (2003) correction.
    """
    n_scores = max(1, int(np.isfinite(scores).sum()))
    variance = sample_variance(scores) * (1 / n_scores + splits.test_share)
    return Term(variance, max(1, min(n_scores, n_units) - 1))


def row_term(first: Statistic, second: Statistic | None = None) -> Term:
    """Estimate the variance that comes from which units were sampled.

    It is that of the first score, or of the difference if a second is given.
    """
    n_units, floor = first.units.count, floor_of(first.study.splits)
    degrees: float = max(1, n_units - 1)
    if first.influence is None:
        drawn = first.drawn if second is None else first.drawn - second.drawn
        return Term(floor * sample_variance(drawn) * n_units / degrees, degrees)
    influence = first.influence
    if second is not None and second.influence is not None:
        influence = influence - second.influence
    squares = influence**2
    if first.trials is None or first.units.clustered:
        degrees = min(degrees, tail_degrees(squares))
    elif first.is_textbook_case:
        degrees = np.inf
    return Term(floor * float(squares.sum()), degrees)


def floor_of(splits: Splits) -> float:
    """Return the factor by which the variance over rows is multiplied under these splits."""
    return FLOOR.get(splits.kind, DEFAULT_FLOOR)


def has_fold_term(splits: Splits) -> bool:
    return splits.kind not in ("leave-one-out", "holdout") and len(splits) > 1


def has_corrected_t(splits: Splits, scores: np.ndarray) -> bool:
    return has_fold_term(splits) and np.isfinite(scores).sum() > 1


def sample_variance(values: np.ndarray) -> float:
    """Return the variance of the finite values, or zero if there are fewer than two."""
    defined = values[np.isfinite(values)]
    return float(defined.var(ddof=1)) if len(defined) > 1 else 0.0


def tail_degrees(squares: np.ndarray) -> float:
    """Return Satterthwaite's (1946) degrees of freedom of a variance that sums these squares.

    They are few where a few units make up most of it: heavy tails, or a few large groups.
    """
    if not squares.any():
        return np.inf
    unevenness = len(squares) * (squares / squares.sum()).var()
    return max(FEWEST_DEGREES, 2 / unevenness) if unevenness > 0 else np.inf


def cautions(statistic: Statistic) -> list[str]:
    """Return a caution where the benchmark finds that the interval covers less than it should.

    With heavy tails it misses on the samples that happen to hold no extreme row. Those have more
    degrees of freedom, so the shape of their losses has to give them away.
    """
    low, high = statistic.measure.bounds(statistic.study.target)
    if np.isfinite(high - low) or statistic.influence is None:
        return []
    degrees = tail_degrees(statistic.influence**2)
    few_units_dominate = degrees < min(FEW_DEGREES, statistic.units.count / 10)
    may_hide_tails = statistic.study.target.classes is None and degrees < ENOUGH_DEGREES
    if few_units_dominate or (may_hide_tails and _has_heavy_tails(statistic)):
        return [
            f"a few {statistic.units.noun} make up much of the error, so new data may be worse "
            "than the interval"
        ]
    return []


def _has_heavy_tails(statistic: Statistic) -> bool:
    measure, cases = statistic.measure, statistic.cases
    fraction = measure.fraction(cases)
    assert fraction is not None
    numerator, denominator = fraction
    low, high = measure.bounds(cases.target)
    perfect = high if measure.greater_is_better else low
    loss = numerator - perfect * denominator
    mean = np.average(loss, weights=cases.weights)
    mean_square = np.average(loss**2, weights=cases.weights)
    return bool(mean_square > HEAVY_TAILS * mean**2)


def _row_term_with_trials(statistic: Statistic) -> Term:
    """Return the row term of one score, with the number of trials if the score is a proportion."""
    term, trials, units = row_term(statistic), statistic.trials, statistic.units
    if trials is None:
        return term
    variance = term.variance
    counts_rows = statistic.influence is not None and not statistic.measure.ranks
    if counts_rows and not units.clustered and statistic.study.roles.weights is None:
        # The variance of a binomial share follows from its trials.
        variance = 0.0
    if units.clustered and variance < 1e-20:
        # With no variance to say how alike the rows of a unit are, they count as one.
        trials = min(trials, statistic.trials_of_units, units.count)
    return Term(variance, term.degrees, trials / floor_of(statistic.study.splits))


def _union_within_bounds(
    statistic: Statistic, estimate: float, spread: Spread, level: float
) -> tuple[float, float]:
    """Make an interval inside the metric's range for each term, and return their union."""
    study = statistic.study
    bounds = statistic.measure.bounds(study.target)
    n_rows = min(effective_size(statistic.repeats[0].weights), statistic.units.count)
    n_rows /= floor_of(study.splits)
    over_rows, *others = spread.terms
    # A variance that is only rounding error says nothing.
    terms = [over_rows, *(term for term in others if term.variance > 1e-24 * estimate**2)]
    intervals = [
        within_bounds(estimate, term.variance, term.quantile(level), bounds, term.trials, n_rows)
        for term in terms
    ]
    return min(lower for lower, _ in intervals), max(upper for _, upper in intervals)
