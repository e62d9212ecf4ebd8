"""Whether one model is better than another."""

import dataclasses
from collections.abc import Sequence

from msgspec.structs import replace

from heldout.analysis.inference.differences import Difference, difference
from heldout.analysis.inference.multiplicity import AllPairs, EachAgainstOne
from heldout.analysis.inference.statistic import Statistic
from heldout.analysis.scoreboard import Scoreboard
from heldout.predictions import BASELINE, LAST_VALUE
from heldout.summary.scores import Comparison, ComparisonVerdict


def comparisons(board: Scoreboard) -> list[Comparison]:
    """Compare each model with the best.

    The best was picked from the same data, so intervals and p-values allow for every comparison
    that might have been made: all pairs of models, and each model against a baseline.
    """
    scored = [name for name in board.ranking if not board.statistic(name).undefined]
    if board.best not in scored:
        return []
    rows, best = [], board.statistic(board.best)
    for name in scored:
        if name == board.best:
            continue
        n_models = len(board.rivals)
        family = AllPairs(n_models) if name in board.rivals else EachAgainstOne(n_models)
        statistic = board.statistic(name)
        gap = difference(statistic, best, family.level_of_each(board.level), board.plain)
        if board.is_exact(name, statistic):
            gap = _within_reach(gap, statistic)
        p_value = family.adjusted(gap.p_value)
        ends = gap.estimate, gap.lower, gap.upper
        rows.append(Comparison(name, board.best, *ends, p_value, "cannot tell", gap.method))
    return with_verdicts(rows, board.measure.sign, board.level, board.judging.margin)


def with_verdicts(
    rows: Sequence[Comparison], sign: int, level: float, margin: float | None
) -> list[Comparison]:
    """Judge each difference. It is equivalent if its whole interval lies within the margin."""
    return [
        replace(row, verdict="equivalent")
        if margin is not None and -margin < row.lower <= row.upper < margin
        else replace(row, verdict=_direction(row, sign, level))
        for row in rows
    ]


def unbeaten_baselines(rows: Sequence[Comparison], sign: int, level: float) -> list[Comparison]:
    """Return the comparisons in which the best model is not shown to beat a baseline."""
    baselines = [row for row in rows if row.model in (BASELINE, LAST_VALUE)]
    return [row for row in with_verdicts(baselines, sign, level, None) if row.verdict != "worse"]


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
