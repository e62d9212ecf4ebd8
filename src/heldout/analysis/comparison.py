"""Whether one model is better than another."""

from dataclasses import dataclass
from itertools import combinations
from typing import Any

import numpy as np
from scipy import special

from heldout.analysis.intervals import (
    Spread,
    corrected_variance,
    degrees_of_freedom,
    floor_of,
    has_fold_term,
    row_variance,
)
from heldout.analysis.scoreboard import Scoreboard
from heldout.analysis.statistic import Statistic
from heldout.errors import InputError


@dataclass(frozen=True)
class Difference:
    """First minus second, in the units that users see."""

    estimate: float
    lower: float
    upper: float
    p_value: float
    method: str


def difference(first: Statistic, second: Statistic, level: float, plain: bool) -> Difference:
    spread = _paired_spread(first, second, plain)
    gap, error = first.estimate - second.estimate, float(np.sqrt(spread.variance))
    if first.units.count < 2:
        error = np.inf
    p_value = 2 * special.stdtr(spread.degrees, -abs(gap) / error) if error else float(gap == 0)
    # √a - √b = (a - b) / (√a + √b), so the test on squares carries over to their roots.
    roots = np.sqrt(first.estimate) + np.sqrt(second.estimate) if first.measure.root else 1
    gap, half = gap / (roots or 1), spread.quantile(level) * error / (roots or 1)
    return Difference(
        float(gap), float(gap - half), float(gap + half), float(p_value), spread.method
    )


def _paired_spread(first: Statistic, second: Statistic, plain: bool) -> Spread:
    share = first.study.splits.test_share
    if plain:
        gaps = first.split_scores - second.split_scores
        return Spread(corrected_variance(gaps, share), max(1, len(gaps) - 1), "corrected t")
    variance, method = (
        floor_of(first) * row_variance(first, second),
        "paired t over " + first.units.noun,
    )
    if has_fold_term(first):
        gaps = first.pseudo_values - second.pseudo_values
        variance, method = (
            max(variance, corrected_variance(gaps, share)),
            "corrected t with a floor",
        )
    if first.trials:
        # Models that agree on every row so far may still differ on the next one.
        low, high = first.measure.bounds(first.study.target)
        variance = max(variance, floor_of(first) * ((high - low) / first.trials) ** 2)
    return Spread(variance, degrees_of_freedom(first), method)


def holm(p_values: np.ndarray) -> np.ndarray:
    """Holm's (1979) step-down adjustment."""
    order = np.argsort(p_values)
    adjusted = np.empty(len(order))
    adjusted[order] = np.maximum.accumulate(p_values[order] * np.arange(len(order), 0, -1))
    return np.minimum(adjusted, 1)


def comparisons(board: Scoreboard) -> list[dict[str, Any]]:
    """Each model against the best. The best was picked from the same data, so p-values are
    adjusted for all pairs and not only for these."""
    scored = [name for name in board.ranking if not board.statistic(name).undefined]
    others = [name for name in scored if name != board.best]
    pairs = [(name, board.best) for name in others] + list(combinations(others, 2))
    found = [
        difference(board.statistic(a), board.statistic(b), board.level, board.plain)
        for a, b in pairs
    ]
    adjusted = holm(np.array([each.p_value for each in found]))
    rows = []
    for name, each, p_value in zip(others, found, adjusted, strict=False):
        ahead = board.measure.sign * each.estimate > 0
        verdict = "cannot tell" if p_value >= 1 - board.level else "better" if ahead else "worse"
        rows.append(
            {
                "model": name,
                "against": board.best,
                "difference": each.estimate,
                "lower": each.lower,
                "upper": each.upper,
                "p_value": float(p_value),
                "verdict": verdict,
            }
        )
    return rows


def with_margin(rows: list[dict[str, Any]], margin: float | None) -> list[dict[str, Any]]:
    """Call a model equivalent where the whole interval of its difference is within the margin."""
    if margin is None:
        return rows
    if not margin > 0:
        raise InputError(f"margin must be a difference greater than zero, not {margin!r}.")

    def within(row: dict[str, Any]) -> bool:
        return (
            None not in (row["lower"], row["upper"])
            and -margin < row["lower"] <= row["upper"] < margin
        )

    return [row | {"verdict": "equivalent"} if within(row) else row for row in rows]
