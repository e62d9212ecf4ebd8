"""The choice between models, and what that choice does to the winner's score."""

from dataclasses import dataclass, replace
from itertools import combinations

import numpy as np

from heldout.analysis.inference.differences import paired_spread
from heldout.analysis.inference.intervals import Spread, Term, sample_variance
from heldout.analysis.inference.statistic import Statistic
from heldout.metrics.measure import Draws


@dataclass(frozen=True)
class Preference:
    """Take the smallest or quickest of the models that are about as good as the best."""

    expense: np.ndarray
    """Each model's size, or its time to fit."""
    margins: np.ndarray
    """For each two models, the smallest difference that tells them apart."""


def prefer_least(expense: list[float], rivals: list[Statistic], level: float) -> Preference:
    margins = np.zeros((len(rivals), len(rivals)))
    for (i, first), (j, second) in combinations(enumerate(rivals), 2):
        margins[i, j] = margins[j, i] = paired_spread(first, second).half_width(level)
    return Preference(np.array(expense), margins)


def winners(values: np.ndarray, sign: int, preference: Preference | None) -> np.ndarray:
    """Return the winner of each draw, from scores with a row a model and a column a draw.

    An undefined score never wins, and a tie goes to the first.
    """
    merit = np.nan_to_num(sign * values, nan=-np.inf)
    best = merit.argmax(axis=0)
    if preference is None:
        return best
    near = merit >= merit.max(axis=0) - preference.margins[:, best]
    expense = np.broadcast_to(preference.expense[:, None], merit.shape)
    return np.lexsort((-merit, expense, ~near), axis=0)[0]


def corrected(
    rivals: list[Statistic], chosen: int, spread: Spread, preference: Preference | None
) -> tuple[float, Spread]:
    """Correct the chosen model's estimate and spread for the choice.

    This is bootstrap bias correction (Tsamardinos, Greasidou and Borboudakis, 2018). In each draw
    the winner is picked on the drawn units and scored on the others. Its shortfall is measured
    against the real winner on those same units, which takes out the noise of the draws: a model
    that wins them all is not corrected at all.
    """
    best = rivals[chosen]
    if len(rivals) == 1:
        return best.estimate, spread
    measure = best.measure
    picked = winners(np.array([rival.drawn for rival in rivals]), measure.sign, preference)
    left_out = Draws((best.units.first_draws(measure.max_draws).counts == 0).view(np.uint8))
    own = best.over(left_out)
    theirs = own.copy()
    for other in set(picked.tolist()) - {chosen}:
        draws = picked == other
        theirs[draws] = rivals[other].over(Draws(np.ascontiguousarray(left_out.counts[:, draws])))
    shortfall = measure.sign * (own - theirs)
    shortfall = shortfall[np.isfinite(shortfall)]
    optimism = max(0.0, float(shortfall.mean())) if len(shortfall) else 0.0
    estimate = np.clip(best.estimate - measure.sign * optimism, *measure.bounds(best.study.target))
    of_choice = Term(sample_variance(theirs), max(1, best.units.count - 1))
    return float(estimate), replace(spread, terms=(*spread.terms, of_choice))
