"""Numbers and metric names as people read them, to as many digits as an interval supports."""

import math
from collections.abc import Mapping
from typing import Any

METRIC_NAMES = {
    "roc_auc": "ROC AUC",
    "average_precision": "average precision",
    "balanced_accuracy": "balanced accuracy",
    "log_loss": "log loss",
    "brier": "Brier score",
    "error": "error rate",
    "cost": "mean cost",
    "r2": "R²",
} | {name: name.upper() for name in ("rmse", "mse", "mae", "mcc", "npv", "f1")}


def metric_name(metric: str) -> str:
    return METRIC_NAMES.get(metric, metric)


def decimals(score: Mapping[str, Any]) -> int:
    """Enough places for one or two digits of the interval's half-width; negative for tens."""
    estimate = score.get("estimate", score.get("difference"))
    ends = [end for end in (score["lower"], score["upper"]) if _known(end)]
    reach = min((abs(end - estimate) for end in ends if end != estimate), default=0)
    if len(ends) == 2:
        reach = min((ends[1] - ends[0]) / 2, 4 * reach)
    reach = reach or (abs(estimate) / 100 if _known(estimate) else 0)
    if _known(estimate) and abs(estimate) > reach / 10:
        reach = min(
            reach, abs(estimate) / 3
        )  # however wide the interval, two digits of the estimate
    return math.ceil(math.log10(5 / reach)) if reach else 3


def number(value: float | None, places: int, *, signed: bool = False) -> str:
    if value is None or not _known(value):
        return "-"
    rounded, sign = round(value, places) + 0.0, "+" if signed else ""
    if abs(value) >= 1e12 or (places > 8 and value):
        digits = places + math.floor(math.log10(abs(value)))
        return f"{value:{sign}.{min(4, max(1, digits))}e}"
    return f"{rounded:{sign},.{min(8, max(0, places))}f}"


def span(score: Mapping[str, Any], places: int, *, signed: bool = False) -> str:
    if not (_known(score["lower"]) or _known(score["upper"])):
        return "-"
    ends = (number(score[end], places, signed=signed) for end in ("lower", "upper"))
    return " to ".join("unbounded" if end == "-" else end for end in ends)


def with_interval(score: Mapping[str, Any], places: int | None = None) -> str:
    if not _known(score["estimate"]):
        return "undefined"
    places = decimals(score) if places is None else places
    return f"{number(score['estimate'], places)} ({span(score, places)})"


def percent(level: float) -> str:
    return f"{level * 100:.4g}%"


def p_value(value: float) -> str:
    return "<0.001" if value < 0.001 else f"{value:.3f}" if value < 0.1 else f"{value:.2f}"


def seconds(value: float | None) -> str:
    if value is None:
        return "-"
    return f"{value * 1000:.0f} ms" if value < 0.9995 else f"{value:,.1f} s"


def _known(value: float | None) -> bool:
    return value is not None and math.isfinite(value)
