"""Phrases that several sections and figures share."""

from heldout.dataset.target import spelling
from heldout.digits import percent, significant
from heldout.summary.set_up import SetUp
from heldout.summary.values import Setting


def interval_heading(summary: SetUp) -> str:
    return f"{percent(summary.level)} interval"


def class_names(summary: SetUp) -> list[str]:
    return [spelling(label) for label in summary.classes or []]


def better_direction(summary: SetUp) -> str:
    return "higher is better" if summary.greater_is_better else "lower is better"


def loss_name(summary: SetUp) -> str:
    """Name the loss that bias and variance add up to."""
    return "mean squared error" if summary.task == "regression" else "error rate"


def setting_text(value: Setting) -> str:
    return significant(value, 4) if isinstance(value, float) else str(value)
