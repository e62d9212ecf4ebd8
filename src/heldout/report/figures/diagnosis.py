"""The curves of a diagnosis."""

from collections.abc import Sequence
from math import isnan
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from heldout.drawing import FAINT, INK, MUTED, label
from heldout.report.figures.canvas import (
    BLUE,
    ORANGE,
    SKY,
    band,
    canvas,
    legend,
    metric_title,
    plain_numbers,
)
from heldout.report.losses import loss_parts, value_names
from heldout.report.wording import loss_name, setting_text
from heldout.summary.diagnosis import CurvePoint, DiagnosisSummary

PART_COLOURS = (FAINT, SKY, ORANGE)
"""Of noise, bias and variance. Where the first two are one part, it has the colour of bias."""


def learning_curve(summary: DiagnosisSummary, ax: Any) -> Any:
    points = summary.learning_curve
    ax = canvas(ax, "training rows", metric_title(summary))
    _draw_scores(ax, [point.rows for point in points], points)
    plain_numbers(ax.xaxis)
    legend(ax)
    return ax


def complexity_curve(summary: DiagnosisSummary, ax: Any) -> Any:
    points = summary.complexity_curve
    ax = canvas(ax, label(summary.param or ""), metric_title(summary))
    x = _place_evenly(ax, [setting_text(point.value) for point in points])
    _draw_scores(ax, x, points)
    ax.axhline(summary.score.estimate, color=MUTED, ls=":", label="as it is")
    legend(ax)
    return ax


def bias_variance(summary: DiagnosisSummary, ax: Any) -> Any:
    ax = canvas(ax, label(summary.param or ""), loss_name(summary))
    x = _place_evenly(ax, value_names(summary))
    parts = loss_parts(summary)
    total = np.zeros(len(x))
    for (name, heights), colour in zip(parts.items(), PART_COLOURS[-len(parts) :], strict=True):
        # The legend takes its patch from this empty bar, since a real one may be hatched.
        ax.bar(x[0], 0, color=colour, label=name)
        bars = ax.bar(x, heights, width=0.7, bottom=total, color=colour)
        for bar, height in zip(bars, heights, strict=True):
            if height < 0:
                bar.set(facecolor="none", edgecolor=colour, hatch="////")
        total = total + heights
    ax.plot(x, total, "o-", ms=4, color=INK, label="loss")
    plain_numbers(ax.yaxis)
    legend(ax, 4)
    return ax


def permutation_test(summary: DiagnosisSummary, ax: Any) -> Any:
    test = summary.permutation_test
    assert test is not None
    shuffled = [score for score in test.shuffled if not isnan(score)]
    bins = np.histogram_bin_edges([*shuffled, test.score], 30)
    ax = canvas(ax, metric_title(summary), "shuffles")
    ax.hist(shuffled, bins, color=SKY, label="shuffled target")
    ax.locator_params("y", integer=True)
    ax.axvline(test.score, color=INK, lw=2, label="real target")
    legend(ax)
    return ax


def _draw_scores(ax: Any, x: ArrayLike, points: Sequence[CurvePoint]) -> None:
    ax.plot(x, [point.estimate for point in points], "o-", ms=4, color=BLUE, label="held out")
    band(ax, x, [point.lower for point in points], [point.upper for point in points])
    ax.plot(x, [point.train for point in points], "s--", ms=3.5, color=ORANGE, label="training")
    plain_numbers(ax.yaxis)


def _place_evenly(ax: Any, names: list[str]) -> np.ndarray:
    """Label the x axis with a setting's values, and return their positions.

    They are evenly spaced, since values may be None, tuples or powers of ten.
    """
    x = np.arange(len(names))
    step = 1 + len(names) // 16
    shown = [label(name, 14) for name in names[::step]]
    if len(shown) * max(map(len, shown)) > 44:
        ax.set_xticks(x[::step], shown, rotation=45, ha="right")
    else:
        ax.set_xticks(x[::step], shown, rotation=0, ha="center")
    return x
