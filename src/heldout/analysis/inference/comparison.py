"""Whether one model is better than another."""

import dataclasses
from collections.abc import Sequence

import numpy as np
from msgspec.structs import replace

from heldout.analysis.inference.differences import Difference, difference
from heldout.analysis.inference.multiplicity import AllPairs, EachAgainstOne
from heldout.analysis.inference.statistic import Statistic
from heldout.inference.scoreboard import Scoreboard
from heldout.inference.scores import Comparison, ComparisonVerdict, Method
from heldout.predictions import BASELINE, LAST_VALUE, Outcome

MANY_VALUES = 20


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


def unbeaten_baselines(rows: Sequence[Comparison], sign: int, level: float) -> list[Comparison]:
    """Return the comparisons in which the best model is not shown to beat a baseline."""
    baselines = [row for row in rows if row.model in (BASELINE, LAST_VALUE)]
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
