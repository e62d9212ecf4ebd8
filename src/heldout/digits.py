"""Numbers and metric names as people read them, to as many digits as an interval supports."""

import math
from typing import NamedTuple, Protocol, Self

METRIC_NAMES = {
    "roc_auc": "ROC AUC",
    "average_precision": "average precision",
    "balanced_accuracy": "balanced accuracy",
    "log_loss": "log loss",
    "brier": "Brier score",
    "error": "error rate",
    "cost": "mean cost",
    "r2": "R²",
    "poisson_deviance": "Poisson deviance",
    "quadratic_kappa": "quadratic kappa",
    "harrell_c": "Harrell's C",
    "mase": "MASE",
    "precision_at_top": "top precision",
    "recall_at_top": "top recall",
    "lift_at_top": "top lift",
} | {
    name: name.upper()
    for name in ("rmse", "mse", "mae", "wape", "mape", "rmsle", "mcc", "npv", "f1", "rps")
}


class Interval(Protocol):
    """Two ends. One that is NaN or infinite is unbounded."""

    @property
    def lower(self) -> float: ...

    @property
    def upper(self) -> float: ...


class Estimate(Interval, Protocol):
    """A number with its interval. It is NaN where it is undefined."""

    @property
    def estimate(self) -> float: ...


class Estimated(NamedTuple):
    """The plainest ``Estimate``."""

    estimate: float
    lower: float
    upper: float


class Shown(str):
    """Figures as people read them, which keep their exact values for other programs."""

    values: dict[str, float]
    """By what each adds to the name of its column: nothing, or such as "lower"."""

    def __new__(cls, text: str, value: float | None = None, **others: float) -> Self:
        shown = super().__new__(cls, text)
        shown.values = ({} if value is None else {"": value}) | others
        return shown


def metric_name(metric: str) -> str:
    return METRIC_NAMES.get(metric, metric)


def decimals(score: Estimate) -> int:
    """Return enough places for one or two digits of the interval's half-width.

    The result is negative where even the units are noise: -1 rounds to tens.
    """
    estimate = score.estimate
    if not math.isfinite(estimate):
        return 3
    ends = [end for end in (score.lower, score.upper) if math.isfinite(end)]
    half_width = min((abs(end - estimate) for end in ends if end != estimate), default=0)
    if len(ends) == 2:
        half_width = min(abs(ends[1] - ends[0]) / 2, 4 * half_width)
    if half_width == 0:
        half_width = abs(estimate) / 100
    if abs(estimate) > half_width / 10:
        # However wide the interval, show two digits of the estimate.
        half_width = min(half_width, abs(estimate) / 3)
    if half_width == 0:
        return 3
    return math.ceil(math.log10(5 / min(max(half_width, 1e-307), 1e307)))  # where floats end


def number(value: float | None, places: int, *, signed: bool = False) -> str:
    """Format a number to so many decimal places, or as a dash if it is undefined."""
    if value is None or not math.isfinite(value):
        return "-"
    sign = "+" if signed else ""
    if abs(value) >= 1e12 or (places > 8 and value != 0):
        digits = places + math.floor(math.log10(abs(value)))
        return Shown(f"{value:{sign}.{min(4, max(1, digits))}e}", value)
    rounded = round(value, places) + 0.0  # adding zero turns -0.0 into 0.0
    return Shown(f"{rounded:{sign},.{min(8, max(0, places))}f}", value)


def share(value: float, places: int = 0) -> str:
    """Format a share as a percentage, or as a dash if it is undefined."""
    return Shown(f"{value:.{places}%}", value) if math.isfinite(value) else "-"


def significant(value: float, digits: int = 6) -> str:
    """Format a number to so many digits, with an exponent only if it is huge or tiny."""
    text = f"{value:.{digits}g}"
    return Shown(f"{float(text):,.0f}" if "e+" in text and abs(value) < 1e12 else text, value)


def span(interval: Interval, places: int, *, signed: bool = False) -> str:
    """Format an interval, such as ``0.75 to 0.83``."""
    ends = (interval.lower, interval.upper)
    if not any(map(math.isfinite, ends)):
        return "-"
    text = " to ".join(
        number(end, places, signed=signed) if math.isfinite(end) else "unbounded" for end in ends
    )
    return Shown(text, lower=interval.lower, upper=interval.upper)


def with_interval(score: Estimate, places: int | None = None) -> str:
    """Format an estimate and its interval, such as ``0.79 (0.75 to 0.83)``."""
    if not math.isfinite(score.estimate):
        return "undefined"
    if places is None:
        places = decimals(score)
    text = f"{number(score.estimate, places)} ({span(score, places)})"
    return Shown(text, score.estimate, lower=score.lower, upper=score.upper)


def percent(level: float) -> str:
    return Shown(f"{level * 100:.4g}%", level)


def p_value(value: float) -> str:
    if value < 0.001:
        return Shown("<0.001", value)
    return Shown(f"{value:.3f}" if value < 0.1 else f"{value:.2f}", value)


def seconds(value: float | None) -> str:
    if value is None:
        return "-"
    return Shown(f"{value * 1000:.0f} ms" if value < 0.9995 else f"{value:,.1f} s", seconds=value)


def out_of(share: float) -> str:
    """Return a share as ``41 of 100``."""
    whole = _whole_for(share)
    return f"{_part(share, whole)} of {whole:,}"


def counted(share: Estimate, noun: str) -> str:
    """Such as ``41 of 100 rows (34 to 49)``."""
    whole, text = _whole_for(share.estimate), f"{out_of(share.estimate)} {noun}"
    if not (math.isfinite(share.lower) and math.isfinite(share.upper)):
        return text
    return f"{text} ({_part(share.lower, whole)} to {_part(share.upper, whole)})"


def _whole_for(share: float) -> int:
    """Count in larger wholes where a share would otherwise be rounded to all, or to none."""
    for whole in (100, 1_000, 10_000, 100_000):
        if min(share, 1 - share) < 1e-9 or 0 < round(share * whole) < whole:
            break
    return whole


def _part(share: float, whole: int) -> str:
    return number(share * whole, 0)
