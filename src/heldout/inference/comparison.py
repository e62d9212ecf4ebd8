"""Whether one model is better than another, allowing for all that were compared."""

import dataclasses
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache

import numpy as np
from msgspec.structs import replace
from scipy import optimize, special

from heldout.inference.differences import Difference, difference
from heldout.inference.scoreboard import Scoreboard
from heldout.inference.scores import Comparison, ComparisonVerdict, Method
from heldout.inference.statistic import Statistic
from heldout.inference.study import BASELINE, BASELINES, Outcome

MANY_VALUES = 20

_GRID = np.linspace(-40, 10, 5_001)

WORTH_HAVING = 0.03
"""The least gain in skill that matters."""
ONE_SIDED_90 = 0.8
"""The level of a two-sided interval, each end of which holds nine times in ten."""


def compare_with_best(board: Scoreboard) -> list[Comparison]:
    """Compare each model with the best.

    The best was picked from the same data, so intervals and p-values allow for every comparison
    that might have been made: all pairs of models, and each model against a baseline.
    """
    scored = [name for name in board.ranking if not board.statistic(name).undefined]
    if board.best not in scored:
        return []
    return [compare(board, name, board.best) for name in scored if name != board.best]


def compare(board: Scoreboard, model: str, against: str) -> Comparison:
    """Compare two models, on the splits that the first was fitted on."""
    n_models = len(board.contenders)
    family = AllPairs(n_models) if model in board.contenders else EachAgainstOne(n_models)
    if model in board.study.candidates and model not in board.contenders:  # against a primary one
        family = EachAgainstOne(max(1, len(board.study.candidates) - 1))
    shared = board.as_far_as(model)
    statistic, level = shared.statistic(model), family.level_of_each(board.level)
    if _are_one_model(statistic.outcome, shared.statistic(against).outcome):
        return Comparison(model, against, 0.0, 0.0, 0.0, 1.0, "equivalent", Method.EXACT.value)
    gap = difference(statistic, shared.statistic(against), level, board.plain)
    if board.is_exact(model, statistic):
        gap = _within_reach(gap, statistic)
    ends, p_value = (gap.estimate, gap.lower, gap.upper), family.adjusted(gap.p_value)
    row = Comparison(model, against, *ends, p_value, "cannot tell", gap.method)
    return with_verdicts([row], board.measure.sign, board.level, board.judging.margin)[0]


def with_verdicts(
    rows: Sequence[Comparison], sign: int, level: float, margin: float | None
) -> list[Comparison]:
    """Judge each difference. It is equivalent if its whole interval lies within the margin."""
    return [
        replace(row, verdict="equivalent")
        if _is_within(row, margin)
        else replace(row, verdict=_direction(row, sign, level))
        for row in rows
    ]


def unbeaten_baselines(
    rows: Sequence[Comparison], sign: int, level: float, given: Sequence[str] = ()
) -> list[Comparison]:
    """Return the comparisons in which the best model is not shown to beat a baseline."""
    baselines = [row for row in rows if row.model in (*BASELINES, *given)]
    return [row for row in with_verdicts(baselines, sign, level, None) if row.verdict != "worse"]


def _is_within(row: Comparison, margin: float | None) -> bool:
    if row.lower == row.upper == 0:
        return True
    return margin is not None and -margin < row.lower <= row.upper < margin


def _are_one_model(first: Outcome, second: Outcome) -> bool:
    """Whether both predict the same, and so finely that this is no agreement on a few labels."""
    own, others = vars(first.held_out).values(), vars(second.held_out).values()
    if not all(map(np.array_equal, own, others)):
        return False
    is_blend_of_one = 1 in (len(first.weights), len(second.weights))
    fine = (part for part in own if part is not None and part.dtype.kind == "f")
    return is_blend_of_one or any(len(np.unique(part)) > MANY_VALUES for part in fine)


def _within_reach(gap: Difference, exact: Statistic) -> Difference:
    """Cut the interval to what an exact score minus any possible score can be."""
    low, high = exact.measure.bounds(exact.study.target)
    return dataclasses.replace(
        gap,
        lower=max(gap.lower, exact.estimate - high),
        upper=min(gap.upper, exact.estimate - low),
    )


def _direction(row: Comparison, sign: int, level: float) -> ComparisonVerdict:
    if not row.p_value < 1 - level:
        return "cannot tell"
    return "better" if sign * row.difference > 0 else "worse"


@dataclass(frozen=True)
class AllPairs:
    """Tukey's (1953) method for all pairs of some models, by the range of so many normals."""

    n_models: int

    def adjusted(self, p_value: float) -> float:
        if self.n_models <= 2 or p_value <= 0:
            return p_value
        return _range_exceeds(-np.sqrt(2) * special.ndtri(p_value / 2), self.n_models)

    @cache  # noqa: B019 (there are few such values, and they hold nothing)
    def level_of_each(self, level: float) -> float:
        """Return the level at which one interval leaves out zero just if the adjusted test does."""
        alpha = 1 - level
        if self.n_models <= 2:
            return level
        fewest = alpha / self.n_models**2
        return 1 - optimize.brentq(lambda p: self.adjusted(p) - alpha, fewest, alpha, xtol=1e-14)


@dataclass(frozen=True)
class EachAgainstOne:
    """Bonferroni's rule, for each of some models against one that is fixed."""

    n_models: int

    def adjusted(self, p_value: float) -> float:
        return min(1.0, p_value * self.n_models)

    def level_of_each(self, level: float) -> float:
        return 1 - (1 - level) / self.n_models


def _range_exceeds(width: float, n: int) -> float:
    """Return the chance that the range of n standard normals is over ``width``.

    Given that the least is x, it is the chance that not all others lie below x + width.
    """
    above = special.ndtr(-_GRID)
    density_of_least = n * np.exp(-(_GRID**2) / 2) / np.sqrt(2 * np.pi) * above ** (n - 1)
    with np.errstate(divide="ignore"):
        all_within = (n - 1) * np.log1p(-special.ndtr(-_GRID - width) / above)
    return min(1.0, float(np.trapezoid(density_of_least * -np.expm1(all_within), _GRID)))


def room(board: Scoreboard) -> float:
    """Return a perfect score minus the baseline's, or NaN if that is zero or unbounded."""
    perfect = board.measure.perfect(board.study.target)
    distance = float(perfect - board.statistic(BASELINE).estimate)
    return distance if np.isfinite(distance) and distance != 0 else np.nan


def skills(board: Scoreboard, model: str) -> tuple[float, float]:
    """Return the model's skill on its training rows, and on the held-out ones."""
    statistic = board.statistic(model)
    return _skill(board, statistic.training), _skill(board, statistic.estimate)


def clearly_better(board: Scoreboard, model: str, than: str) -> bool:
    """Say whether a model leads by enough to matter, and by more than chance would explain."""
    first, second = board.statistic(model), board.statistic(than)
    if first.undefined or second.undefined:
        return False
    gain = board.measure.sign * (first.estimate - second.estimate)
    worth_having = np.nan_to_num(WORTH_HAVING * abs(room(board)))
    p_value = difference(first, second, ONE_SIDED_90, plain=False).p_value
    return bool(gain > worth_having and p_value < 1 - ONE_SIDED_90)


def _skill(board: Scoreboard, score: float) -> float:
    """Convert a score, before any root is taken. NaN where the metric has no best value."""
    return (score - board.statistic(BASELINE).estimate) / room(board)
