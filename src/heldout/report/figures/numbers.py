"""The errors of a regression."""

from typing import Any

from heldout.drawing import MUTED, label
from heldout.report.figures.canvas import BLUE, canvas, floats, plain_numbers
from heldout.report.page import Summary


def predicted(summary: Summary, ax: Any) -> Any:
    actual, said = (floats(summary["residuals"][part]) for part in ("actual", "predicted"))
    ax = _points(summary, ax, f"actual {label(summary['target'])}", said, actual)
    ends = [min(actual.min(), said.min()), max(actual.max(), said.max())]
    ax.plot(ends, ends, color=MUTED, ls="--", lw=1)
    return ax


def residuals(summary: Summary, ax: Any) -> Any:
    actual, said = (floats(summary["residuals"][part]) for part in ("actual", "predicted"))
    ax = _points(summary, ax, "actual − predicted", said, actual - said)
    ax.axhline(0, color=MUTED, ls="--", lw=1)
    return ax


def _points(summary: Summary, ax: Any, title: str, x: Any, y: Any) -> Any:
    ax = canvas(ax, f"predicted {label(summary['target'])}", title)
    ax.plot(x, y, "o", ms=3.5, mew=0, color=BLUE, alpha=0.4 if len(x) > 200 else 0.8)
    ax.locator_params(nbins=5)
    plain_numbers(ax.xaxis)
    plain_numbers(ax.yaxis)
    return ax
