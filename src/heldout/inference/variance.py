"""The variance of a score, or of a difference between scores: c·a + 2·b.

``a`` comes from which units were sampled, and ``b`` from how much a refit changes the model. The
factor ``c`` allows for refitted models making the rows' errors depend on each other. The constants
rest on the coverage benchmark; ``docs/methods.md`` has it.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy import special

from heldout.data.splits import Splits
from heldout.inference.statistic import Shifts, Statistic
from heldout.inference.units import Dependence, Units

WITH_REPEATS, WITH_ONE_PASS, WITH_LITTLE_TO_GO_ON = 1.15, 1.5, 2.0
"""The values of ``c``. The better that ``b`` is known, the less ``c`` has to allow for."""
OF_A_TREE, OF_A_TREE_WITH_REPEATS = 1.8, 1.2
"""Further factors on ``c``."""
OF_A_STABLE_MODEL = 1.05
ROWS_A_FEATURE, MUCH_OVERFIT = 5, 0.3
INSTABILITY_FACTOR = 2.0
FEW_GROUPS, FEWEST_REPEATS = 30, 3
FEWEST_DEGREES = 3

Contrast = Sequence[tuple[float, Statistic]]
"""A sum of statistics of one metric and one study, each times a coefficient."""

UNSEEN_GROUP = 0.7
"""How far a group may lie from the others, as a share of how far one row may."""
BEYOND_CHANCE = 0.95


@dataclass(frozen=True)
class Variance:
    """An estimate of a variance, with its degrees of freedom."""

    value: float
    degrees: float
    skewness: float = 0.0
    """Of the estimate, as far as its units show it."""

    def quantile(self, level: float) -> float:
        """Return the number of standard errors in half an interval."""
        return float(special.stdtrit(self.degrees, (1 + level) / 2))

    def half_width(self, level: float) -> float:
        return self.quantile(level) * float(np.sqrt(self.value))

    def p_value(self, gap: float) -> float:
        """Test on both sides whether a difference of this variance is zero."""
        if self.value == 0:
            return 1.0 if gap == 0 else 0.0
        return float(2 * special.stdtr(self.degrees, -abs(gap) / np.sqrt(self.value)))


def variance_of(
    contrast: Contrast, factor: float | None = None, instability_factor: float = INSTABILITY_FACTOR
) -> Variance:
    """Estimate the variance. Where time can be cut in two ways, the wider interval's counts.

    ``factor`` is ``c``, which by default follows from the splits alone.
    """
    first = contrast[0][1]
    factor = factor or inflation(first.study.splits, first.dependence)
    instability = instability_factor * _instability(contrast)
    options = []
    for sources in first.dependence.sources:
        sampling = _sum([_sampling_variance(contrast, units) for units in sources])
        options.append(
            Variance(factor * sampling.value + instability, sampling.degrees, sampling.skewness)
        )
    return max(options, key=lambda variance: variance.half_width(0.95))


def inflation(splits: Splits, dependence: Dependence) -> float:
    """Return ``c``, the factor on the variance over units."""
    if splits.kind == "fixed":
        return 1.0
    groups, n_repeats = dependence.groups, splits.repeat[-1] + 1
    if groups is not None and (groups.count < FEW_GROUPS or dependence.in_time):
        return WITH_LITTLE_TO_GO_ON
    if splits.kind == "leave-one-out" or not _repeats_are_whole(splits):
        return WITH_LITTLE_TO_GO_ON
    return WITH_REPEATS if n_repeats >= FEWEST_REPEATS else WITH_ONE_PASS


def inflation_of_score(statistic: Statistic) -> float:
    """Return ``c`` for one model's score, which also follows how much a refit may change it.

    A single tree may come out quite otherwise on all rows, and a model of a wide table much better.
    A model that fits its training rows hardly better than new ones changes little.
    """
    splits, dependence = statistic.study.splits, statistic.dependence
    factor = inflation(splits, dependence)
    if splits.kind == "fixed":
        return factor
    if any(fit.leaves for fit in statistic.outcome.details):
        return factor * (OF_A_TREE_WITH_REPEATS if factor == WITH_REPEATS else OF_A_TREE)
    if statistic.study.n_features > splits.n_rows / ROWS_A_FEATURE:
        return max(factor, WITH_ONE_PASS)
    if dependence.groups and (dependence.in_time or dependence.groups.count < FEW_GROUPS):
        return factor
    if statistic.study.target.outlook is not None:  # whose smoothing changes with every origin
        return factor
    return OF_A_STABLE_MODEL + (factor - OF_A_STABLE_MODEL) * min(
        1.0, statistic.outcome.overfit / MUCH_OVERFIT
    )


def corrected_t(scores: np.ndarray, splits: Splits) -> Variance | None:
    """Return Nadeau and Bengio's (2003) variance of the mean of scores of overlapping fits.

    None where under two splits have a score, or the splits are no folds.
    """
    n_scores = int(np.isfinite(scores).sum())
    if not has_folds(splits) or n_scores < 2:
        return None
    return Variance(sample_variance(scores) * (1 / n_scores + splits.test_share), n_scores - 1)


def has_folds(splits: Splits) -> bool:
    return splits.kind not in ("leave-one-out", "holdout") and len(splits) > 1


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


def _sampling_variance(contrast: Contrast, units: Units) -> Variance:
    """Return ``a`` for one kind of unit."""
    first, shifts = contrast[0][1], _shifts(contrast, units)
    squares = shifts.values**2
    value, degrees = float(squares.sum()), float(max(1, units.count - 1))
    if shifts.by_draw:
        return Variance(value, degrees)
    if first.trials is not None and not units.clustered:
        return Variance(value, np.inf if first.is_textbook_case else degrees)
    skewness = float(((shifts.values / np.sqrt(value)) ** 3).sum()) if value > 0 else 0.0
    return Variance(value, min(degrees, tail_degrees(squares)), skewness)


def _instability(contrast: Contrast) -> float:
    """Return ``b``: the variance of the repeats' scores or, in one repeat, what the folds add."""
    first = contrast[0][1]
    splits = first.study.splits
    if splits.kind != "folds" or not _repeats_are_whole(splits):
        return 0.0
    if len(first.repeats) > 1:
        by_repeat = [coefficient * each.repeat_scores for coefficient, each in contrast]
        return sample_variance(np.sum(by_repeat, axis=0))
    over_folds = (_shifts(contrast, first.dependence.folds).values ** 2).sum()
    over_units = (_shifts(contrast, first.units).values ** 2).sum()
    return max(0.0, float(over_folds - over_units))


def _shifts(contrast: Contrast, units: Units) -> Shifts:
    parts = [coefficient * each.shifts(units).values for coefficient, each in contrast]
    return Shifts(np.sum(parts, axis=0), contrast[0][1].shifts(units).by_draw)


def _sum(variances: list[Variance]) -> Variance:
    """Add independent variances, with Satterthwaite's degrees of freedom."""
    total = sum(each.value for each in variances)
    if len(variances) == 1 or total == 0:
        return min(variances, key=lambda each: each.degrees)
    degrees = 1 / sum((each.value / total) ** 2 / each.degrees for each in variances)
    skewness = sum((each.value / total) ** 1.5 * each.skewness for each in variances)
    return Variance(total, degrees, skewness)


def _repeats_are_whole(splits: Splits) -> bool:
    """Whether each repeat holds out the same rows, so that only the fits differ between them."""
    return splits.times_held_out == splits.repeat[-1] + 1


def for_an_unseen_group(statistic: Statistic) -> float:
    """Return the variance from one more group, which is unlike the others.

    A few groups may happen to be alike, and then show little of how groups differ. With G groups
    this falls as 1/G², and it is left out once the groups are many.
    """
    groups = statistic.dependence.groups
    if groups is None or groups.count >= FEW_GROUPS:
        return 0.0
    low, high = statistic.measure.bounds(statistic.study.target)
    distances = [
        each for each in (statistic.estimate - low, high - statistic.estimate) if each < np.inf
    ]
    if not distances:
        return 0.0
    of_one_row = distances[0] * distances[-1]
    return float(of_one_row * (UNSEEN_GROUP / groups.count) ** 2)


def for_an_erratic_fit(statistic: Statistic) -> float:
    """Return the variance between the folds' models, as far as it is beyond chance.

    A tree's cut, or a tuned threshold, can trade sensitivity for specificity from one fit to the
    next. The estimate averages that out, but the final model is a single fit.
    """
    splits, units, cases = statistic.study.splits, statistic.units, statistic.cases
    n_repeats = len(statistic.repeats)
    n_folds, degrees = len(splits) / n_repeats, len(splits) - n_repeats
    if splits.kind != "folds" or degrees == 0 or units.count < FEW_GROUPS:
        return 0.0
    fraction = statistic.measure.fraction(cases)
    if fraction is None:
        return 0.0
    numerator, denominator = (part * cases.weights for part in fraction)
    residuals = numerator - numerator.sum() / denominator.sum() * denominator
    residuals /= denominator.sum() / n_repeats

    split = splits.split_of_prediction
    unit_in_repeat = splits.repeat[split] * units.count + units.of_row[splits.rows]
    between_folds = (np.bincount(split, residuals) ** 2).sum() / degrees * n_folds
    by_chance = (np.bincount(unit_in_repeat, residuals) ** 2).sum() / n_repeats
    most_by_chance = by_chance * special.chdtri(degrees, 1 - BEYOND_CHANCE) / degrees
    return float(n_folds * max(0.0, between_folds - most_by_chance))
