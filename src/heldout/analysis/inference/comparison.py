"""Whether one model is better than another."""

from collections.abc import Mapping
from itertools import combinations
from typing import Any

import numpy as np

from heldout.analysis.inference.differences import difference
from heldout.analysis.scoreboard import Scoreboard
from heldout.predictions import BASELINE, LAST_VALUE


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
    if board.best not in scored:
        return []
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
                "method": each.method,
            }
        )
    return with_margin(rows, board.judging.margin)


def with_margin(rows: list[dict[str, Any]], margin: float | None) -> list[dict[str, Any]]:
    """Call a model equivalent where the whole interval of its difference is within the margin."""
    if margin is None:
        return rows

    def within(row: dict[str, Any]) -> bool:
        return (
            None not in (row["lower"], row["upper"])
            and -margin < row["lower"] <= row["upper"] < margin
        )

    return [row | {"verdict": "equivalent"} if within(row) else row for row in rows]


def unbeaten_baselines(
    rows: list[dict[str, Any]], scores: Mapping[str, Mapping[str, Any]]
) -> list[dict[str, Any]]:
    """The comparisons in which the best model is not shown to beat a baseline.

    ``scores`` has the best first.

    Intervals that do not even touch show it too. The test of a difference can miss that where a
    baseline swings from split to split, as the last known value does.
    """

    def apart(row: dict[str, Any]) -> bool:
        pair = (scores[row["model"]], scores[row["against"]])
        ends = np.array([[each["lower"], each["upper"]] for each in pair], dtype=float)
        return bool(ends[:, 0].max() > ends[:, 1].min())

    order = list(scores)
    return [
        row
        for row in rows
        if row["model"] in (BASELINE, LAST_VALUE)
        and row["verdict"] != "worse"
        and not (apart(row) and order.index(row["model"]) > order.index(row["against"]))
    ]
