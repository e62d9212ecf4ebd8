"""The errors of a regression."""

from typing import Any

import numpy as np

from heldout.drawing import MUTED, label
from heldout.report.figures.canvas import BLUE, canvas, plain_numbers
from heldout.summary.result import ResultSummary


def predicted(summary: ResultSummary, ax: Any) -> Any:
    points = summary.residuals
    assert points is not None
    ax = _scatter(summary, ax, f"actual {label(summary.target)}", points.predicted, points.actual)
    values = [*points.actual, *points.predicted]
    diagonal = [min(values), max(values)]
    ax.plot(diagonal, diagonal, color=MUTED, ls="--", lw=1)
    return ax


def residuals(summary: ResultSummary, ax: Any) -> Any:
    points = summary.residuals
    assert points is not None
    errors = np.subtract(points.actual, points.predicted).tolist()
    ax = _scatter(summary, ax, "actual − predicted", points.predicted, errors)
    ax.axhline(0, color=MUTED, ls="--", lw=1)
    return ax


def _scatter(summary: ResultSummary, ax: Any, y_title: str, x: list[float], y: list[float]) -> Any:
    ax = canvas(ax, f"predicted {label(summary.target)}", y_title)
    ax.plot(x, y, "o", ms=3.5, mew=0, color=BLUE, alpha=0.4 if len(x) > 200 else 0.8)
    ax.locator_params(nbins=5)
    plain_numbers(ax.xaxis)
    plain_numbers(ax.yaxis)
    return ax
