"""The choice between models, and what that choice does to the winner's score."""

from dataclasses import replace

import numpy as np

from heldout.analysis.intervals import Spread, sample_variance
from heldout.analysis.statistic import Statistic
from heldout.metrics.measure import Draws


def winners(values: np.ndarray, sign: int) -> np.ndarray:
    """The best along the first axis. An undefined score never wins; a tie goes to the first."""
    return np.argmax(np.nan_to_num(sign * values, nan=-np.inf), axis=0)


def corrected(rivals: list[Statistic], chosen: int, spread: Spread) -> tuple[float, Spread]:
    """Bootstrap bias correction (Tsamardinos, Greasidou and Borboudakis, 2018).

    In each draw the winner is picked on the drawn units and scored on the others. Its shortfall
    is measured against the real winner on those same units, which takes out the noise of the
    draws: a model that wins them all is not corrected at all.
    """
    best = rivals[chosen]
    if len(rivals) == 1:
        return best.estimate, spread
    measure = best.measure
    picked = winners(np.array([rival.drawn for rival in rivals]), measure.sign)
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
    return float(estimate), replace(spread, variance=max(spread.variance, sample_variance(theirs)))
