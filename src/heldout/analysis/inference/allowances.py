"""What the variance of one score misses in two situations, and so has added to it."""

import numpy as np
from scipy import special

from heldout.analysis.inference.statistic import Statistic
from heldout.analysis.inference.variance import FEW_GROUPS

UNSEEN_GROUP = 0.7
"""How far a group may lie from the others, as a share of how far one row may."""
BEYOND_CHANCE = 0.95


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
