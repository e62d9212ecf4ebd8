"""Whether one model is better than another."""

from collections.abc import Mapping
from itertools import combinations

import numpy as np
from msgspec.structs import replace

from heldout.analysis.inference.differences import difference
from heldout.analysis.scoreboard import Scoreboard
from heldout.predictions import BASELINE, LAST_VALUE
from heldout.summary.scores import Comparison, ComparisonVerdict, Score


def holm(p_values: np.ndarray) -> np.ndarray:
    """Adjust p-values by Holm's (1979) step-down method."""
    order = np.argsort(p_values)
    adjusted = np.empty(len(order))
    adjusted[order] = np.maximum.accumulate(p_values[order] * np.arange(len(order), 0, -1))
    return np.minimum(adjusted, 1)


def comparisons(board: Scoreboard) -> list[Comparison]:
    """Compare each model with the best.

    The best was picked from the same data, so p-values are adjusted for all pairs of models, and
    not only for these.
    """
    scored = [name for name in board.ranking if not board.statistic(name).undefined]
    if board.best not in scored:
        return []
    others = [name for name in scored if name != board.best]
    pairs = [(name, board.best) for name in others] + list(combinations(others, 2))
    differences = [
        difference(board.statistic(first), board.statistic(second), board.level, board.plain)
        for first, second in pairs
    ]
    p_values = holm(np.array([each.p_value for each in differences]))
    rows = [
        Comparison(
            model=name,
            against=board.best,
            difference=gap.estimate,
            lower=gap.lower,
            upper=gap.upper,
            p_value=float(p_value),
            verdict=_verdict(board, gap.estimate, p_value),
            method=gap.method,
        )
        for name, gap, p_value in zip(others, differences, p_values, strict=False)
    ]
    return with_margin(rows, board.judging.margin)


def with_margin(rows: list[Comparison], margin: float | None) -> list[Comparison]:
    """Call a model equivalent where the whole interval of its difference is within the margin."""
    if margin is None:
        return rows
    return [
        replace(row, verdict="equivalent") if -margin < row.lower <= row.upper < margin else row
        for row in rows
    ]


def unbeaten_baselines(rows: list[Comparison], scores: Mapping[str, Score]) -> list[Comparison]:
    """Return the comparisons in which the best model is not shown to beat a baseline.

    ``scores`` is in the order of rank. A baseline is also beaten if it ranks lower and the two
    intervals do not touch. The test of a difference can miss that where a baseline swings from
    split to split, as the last known value does.
    """
    ranking = list(scores)

    def is_beaten(row: Comparison) -> bool:
        baseline, best = scores[row.model], scores[row.against]
        apart = np.maximum(baseline.lower, best.lower) > np.minimum(baseline.upper, best.upper)
        ranks_lower = ranking.index(row.model) > ranking.index(row.against)
        return row.verdict == "worse" or (apart and ranks_lower)

    return [row for row in rows if row.model in (BASELINE, LAST_VALUE) and not is_beaten(row)]


def _verdict(board: Scoreboard, gap: float, p_value: float) -> ComparisonVerdict:
    if p_value >= 1 - board.level:
        return "cannot tell"
    return "better" if board.measure.sign * gap > 0 else "worse"
