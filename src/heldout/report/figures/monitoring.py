"""The figures of a monitoring."""

from typing import Any

import numpy as np

from heldout.drawing import MUTED, label
from heldout.report.figures.canvas import (
    BLUE,
    ORANGE,
    SKY,
    canvas,
    legend,
    metric_title,
    plain_numbers,
)
from heldout.report.figures.intervals import MOST_COLUMNS, dots, shade_promise
from heldout.report.sections.monitoring import output_name
from heldout.summary.monitoring import MonitoringSummary


def shifts(summary: MonitoringSummary, ax: Any) -> Any:
    rows = summary.shifts[:MOST_COLUMNS]
    ax = canvas(ax, "size of the shift", height=0.9 + 0.3 * len(rows))
    colours = [ORANGE if row.shifted else SKY for row in rows]
    ax.barh(np.arange(len(rows)), [row.size for row in rows], color=colours)
    ax.set_yticks(np.arange(len(rows)), [label(row.column) for row in rows])
    ax.set_ylim(len(rows) - 0.4, -0.6)
    ax.set_xlim(0, max(0.25, *(row.size for row in rows)))
    return ax


def predictions(summary: MonitoringSummary, ax: Any) -> Any:
    shift = summary.predictions
    ax = canvas(ax, label(output_name(summary), 40), "share of the rows")
    ax.stairs(
        shift.shares_in_training, shift.edges, fill=True, color=MUTED, alpha=0.3, label="held out"
    )
    ax.stairs(shift.shares, shift.edges, color=BLUE, lw=2, label="new rows")
    ax.locator_params("x", nbins=5)
    plain_numbers(ax.xaxis)
    legend(ax)
    return ax


def expected(summary: MonitoringSummary, ax: Any) -> Any:
    names, scores = zip(*((each.period, each.expected) for each in summary.periods), strict=True)
    ax = dots(ax, metric_title(summary), list(names), scores, [BLUE] * len(names))
    shade_promise(summary, ax)
    return ax
