"""The choice between models, and what that choice does to the winner's scores."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from heldout.inference.differences import paired_variance
from heldout.inference.statistic import Statistic
from heldout.inference.variance import variance_of
from heldout.tasks.metrics.measure import Draws


@dataclass(frozen=True)
class Preference:
    """Take the least expensive of the models that are little worse than the best."""

    expense: np.ndarray
    """Each model's size, its time to fit, or 0 for a blend and 1 for any other."""
    allowances: np.ndarray
    """How far each model (down) may lie behind each other one (across), if that is the best."""


def prefer_least(
    expense: list[float], rivals: list[Statistic], level: float, margin: float | None
) -> Preference:
    allowances = [[allowance(other, best, level, margin) for best in rivals] for other in rivals]
    return Preference(np.array(expense), np.array(allowances))


def prefer_blends(is_blend: list[bool], rivals: list[Statistic]) -> Preference:
    """Keep to a blend, unless another model leads it by a standard error or two.

    The highest of many single scores is partly luck, while a blend's own already pays for the
    choice of its weights. So a small lead over it is seldom kept on new rows.
    """
    allowances, study = np.zeros((len(rivals), len(rivals))), rivals[0].study
    for blend in np.flatnonzero(is_blend):
        for single in np.flatnonzero(np.logical_not(is_blend)):
            allowances[blend, single] = np.sqrt(
                paired_variance(rivals[blend], rivals[single]).value
            )
    return Preference(
        np.logical_not(is_blend),
        allowances * study.target.task.lead_over_blend(study.splits.n_rows),
    )


def allowance(other: Statistic, best: Statistic, level: float, margin: float | None) -> float:
    """Allow a model to lie behind the best by the margin, or else by one standard error.

    That is the standard error of the best's score, as in Breiman and others (1984), so that a model
    gains nothing by being erratic. Nor may it be shown to be worse.
    """
    if margin is not None:
        shown = best.measure.shown(best.estimate)
        return (shown + margin) ** 2 - shown**2 if best.measure.root else margin
    standard_error = float(np.sqrt(variance_of([(1, best)]).value))
    return min(standard_error, paired_variance(other, best).half_width(level))


def winners(values: np.ndarray, sign: int, preference: Preference | None) -> np.ndarray:
    """Return the winner of each draw, from scores with a row a model and a column a draw.

    An undefined score never wins, and a tie goes to the first.
    """
    merit = np.nan_to_num(sign * values, nan=-np.inf)
    best = merit.argmax(axis=0)
    if preference is None:
        return best
    near = merit >= merit.max(axis=0) - preference.allowances[:, best]
    expense = np.broadcast_to(preference.expense[:, None], merit.shape)
    return np.lexsort((-merit, expense, ~near), axis=0)[0]


def optimism(statistic_of: Callable[[int], Statistic], chosen: int, picked: np.ndarray) -> float:
    """Estimate by how much the choice has made one score of the chosen model too good.

    This is bootstrap bias correction (Tsamardinos, Greasidou and Borboudakis, 2018). ``picked`` has
    the winner on the drawn units of each draw, which is then scored on the other units. Its
    shortfall is measured against the real winner on those same units, which takes out the noise of
    the draws: a model that wins them all is not corrected at all.
    """
    own = statistic_of(chosen)
    units = own.units
    left_out = (units.draws.counts[:, : len(picked)] == 0).view(np.uint8)
    shortfalls = np.zeros(len(picked))
    for number in set(picked.tolist()) - {chosen}:
        other, won = statistic_of(number), picked == number
        draws = Draws(np.ascontiguousarray(left_out[:, won]))
        if other.undefined:
            shortfalls[won] = np.nan
        else:
            shortfalls[won] = own.measure.sign * (own.over(draws, units) - other.over(draws, units))
    defined = shortfalls[np.isfinite(shortfalls)]
    return max(0.0, float(defined.mean())) if len(defined) else 0.0
