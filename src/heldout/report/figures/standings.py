"""Dots with their intervals: of models, of periods and of columns."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from heldout.digits import metric_name
from heldout.drawing import MUTED, label
from heldout.predictions import BASELINE, LAST_VALUE
from heldout.report.figures.canvas import (
    BLUE,
    ORANGE,
    SKY,
    canvas,
    columns_of,
    floats,
    legend,
    plain_numbers,
)
from heldout.report.headline import ranked_scores
from heldout.report.page import Summary

MOST_COLUMNS = 20


def leaderboard(summary: Summary, ax: Any) -> Any:
    scores = {
        name: row for name, row in ranked_scores(summary).items() if row["estimate"] is not None
    }
    colours = [
        BLUE if name == summary["best"] else MUTED if name in (BASELINE, LAST_VALUE) else SKY
        for name in scores
    ]
    ax = _dots(ax, axis_title(summary), list(scores), list(scores.values()), colours)
    if BASELINE in scores:
        ax.axvline(scores[BASELINE]["estimate"], color=MUTED, ls="--", lw=1, zorder=0)
    _promise(summary, ax)
    return ax


def periods(summary: Summary, ax: Any) -> Any:
    rows = summary["period_scores"]
    ax = _dots(ax, axis_title(summary), [row["period"] for row in rows], rows, [BLUE] * len(rows))
    _promise(summary, ax)
    return ax


def importance(summary: Summary, ax: Any) -> Any:
    rows = summary["importance"][:MOST_COLUMNS]
    title = f"{label(metric_name(summary['metric']))} lost when shuffled"
    ax = _dots(ax, title, [row["column"] for row in rows], rows, [BLUE] * len(rows))
    ax.axvline(0, color=MUTED, ls="--", lw=1, zorder=0)
    return ax


def axis_title(summary: Summary) -> str:
    better = "higher" if summary["greater_is_better"] else "lower"
    return f"{label(metric_name(summary['metric']))} ({better} is better)"


def _dots(ax: Any, title: str, names: list[str], rows: Sequence[Any], colours: list[str]) -> Any:
    ax = canvas(ax, title, height=0.9 + 0.3 * len(rows))
    table, y = columns_of(rows), np.arange(len(rows))
    ax.hlines(y, floats(table["lower"]), floats(table["upper"]), colours, lw=2)
    ax.scatter(floats(table["estimate"]), y, 36, colours, zorder=3)
    ax.set_yticks(y, [label(name) for name in names])
    ax.set_ylim(len(rows) - 0.4, -0.6)
    ax.locator_params("x", nbins=4)
    plain_numbers(ax.xaxis)
    return ax


def _promise(summary: Summary, ax: Any) -> None:
    promised = summary.get("promised")
    if promised and None not in (promised["lower"], promised["upper"]):
        ax.axvspan(
            promised["lower"],
            promised["upper"],
            color=ORANGE,
            alpha=0.25,
            lw=0,
            zorder=0,
            label="promised",
        )
        legend(ax)
