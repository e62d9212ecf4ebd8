"""Dots with their intervals: of models, of periods and of columns."""

from collections.abc import Sequence
from itertools import chain
from math import isnan
from typing import Any

import numpy as np

from heldout.digits import Estimate
from heldout.drawing import MUTED, label
from heldout.predictions import BASELINE, LAST_VALUE
from heldout.report.drivers import ranked_drivers, score_lost
from heldout.report.figures.canvas import (
    BLUE,
    ORANGE,
    SKY,
    canvas,
    legend,
    metric_title,
    plain_numbers,
)
from heldout.summary.format import Summary
from heldout.summary.monitoring import MonitoringSummary
from heldout.summary.result import FinalTestSummary, ResultSummary

MOST_COLUMNS = 15


def leaderboard(summary: ResultSummary, ax: Any) -> Any:
    scores = [score for score in summary.ranked_scores().values() if not isnan(score.estimate)]
    names = [score.model for score in scores]
    special_colours = {BASELINE: MUTED, LAST_VALUE: MUTED, summary.best: BLUE}
    colours = [special_colours.get(name, SKY) for name in names]
    ax = dots(ax, metric_title(summary), names, scores, colours)
    if BASELINE in names:
        ax.axvline(scores[names.index(BASELINE)].estimate, color=MUTED, ls="--", lw=1, zorder=0)
    shade_promise(summary, ax)
    return ax


def periods(summary: ResultSummary, ax: Any) -> Any:
    scores = summary.period_scores
    names = [score.period for score in scores]
    ax = dots(ax, metric_title(summary), names, scores, [BLUE] * len(scores))
    shade_promise(summary, ax)
    return ax


def importance(summary: Summary, ax: Any) -> Any:
    rows = list(chain(*ranked_drivers(summary)))[:MOST_COLUMNS]
    title = f"{label(score_lost(summary))} when shuffled"
    ax = dots(ax, title, [row.column for row in rows], rows, [BLUE] * len(rows))
    ax.axvline(0, color=MUTED, ls="--", lw=1, zorder=0)
    return ax


def dots(
    ax: Any, title: str, names: list[str], rows: Sequence[Estimate], colours: list[str]
) -> Any:
    """Draw each estimate on its interval, in a row of its own."""
    ax = canvas(ax, title, height=0.9 + 0.3 * len(rows))
    y = np.arange(len(rows))
    ax.hlines(y, [row.lower for row in rows], [row.upper for row in rows], colours, lw=2)
    ax.scatter([row.estimate for row in rows], y, s=36, c=colours, zorder=3)
    ax.set_yticks(y, [label(name) for name in names])
    ax.set_ylim(len(rows) - 0.4, -0.6)
    ax.locator_params("x", nbins=4)
    plain_numbers(ax.xaxis)
    return ax


def shade_promise(summary: Summary, ax: Any) -> None:
    if not isinstance(summary, FinalTestSummary | MonitoringSummary):
        return
    lower, upper = summary.promised.lower, summary.promised.upper
    if not (isnan(lower) or isnan(upper)):
        ax.axvspan(lower, upper, color=ORANGE, alpha=0.25, lw=0, zorder=0, label="promised")
        legend(ax)
