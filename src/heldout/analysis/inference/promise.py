"""What a run promises, and whether a score on new rows keeps it."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

ENDS = ("lower", "estimate", "upper")
TWINS: dict[tuple[str, str], Callable[[float], float]] = {
    ("accuracy", "error"): lambda value: 1 - value,
    ("error", "accuracy"): lambda value: 1 - value,
    ("rmse", "mse"): lambda value: value**2,
    ("mse", "rmse"): lambda value: value**0.5,
}


def against_promise(score: Mapping[str, Any], promise: Mapping[str, Any], sign: int) -> str:
    """``within`` the promised range; outside it by no more than so few rows allow, which is
    ``cannot tell``; or ``better`` or ``worse``.

    The two uncertainties add in squares, each taken on the side that faces the other score
    (Newcombe, 1998).
    """
    seen, promised = (
        {k: np.nan if each[k] is None else each[k] for k in ENDS} for each in (score, promise)
    )
    if promised["lower"] <= seen["estimate"] <= promised["upper"]:
        return "within"
    low, high = sorted((seen, promised), key=lambda each: each["estimate"])
    reach = np.hypot(low["upper"] - low["estimate"], high["estimate"] - high["lower"])
    if not high["estimate"] - low["estimate"] > reach:
        return "cannot tell"
    return "better" if (high is seen) == (sign > 0) else "worse"


def expected_score(summary: Mapping[str, Any], metric: str) -> dict[str, Any]:
    """Of the chosen model. The metric that chose it is corrected for that, under any name."""
    rows = (r for r in summary["scores"] if (r["model"], r["metric"]) == (summary["best"], metric))
    score, selected = next(rows, dict.fromkeys(ENDS)), summary["selected"]
    if metric == summary["metric"]:
        return score | selected
    convert = TWINS.get((summary["metric"], metric))
    if convert is None or None in selected.values():
        return score
    return score | dict(zip(ENDS, sorted(convert(selected[end]) for end in ENDS), strict=True))
