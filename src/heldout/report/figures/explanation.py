"""What a model has learned: effects, telling words, components and selection."""

from typing import Any

import numpy as np

from heldout.drawing import COLOURS, MUTED, label
from heldout.report.drivers import (
    effects_in,
    explanation_in,
    output_name,
    value_text,
    word_changes,
)
from heldout.report.figures.canvas import (
    BLUE,
    FONT,
    ORANGE,
    band,
    canvas,
    legend,
    metric_title,
    plain_numbers,
)
from heldout.report.wording import class_names
from heldout.summary.explanation import Effect
from heldout.summary.result import EvaluationSummary

MOST_PANELS, PANELS_A_ROW, MOST_CLASSES = 6, 3, 5
PANEL_WIDTH, PANEL_HEIGHT = 3.4, 2.7
ROOM_FOR_A_LEGEND = 0.5
ROOM_AT_THE_LEFT, ROOM_ABOVE, ROOM_BELOW, ROOM_BETWEEN = 1.0, 0.45, 0.75, 0.25
"""Inches. Fixed margins draw twice as fast as a layout that measures every label."""


def effects(summary: EvaluationSummary, ax: Any) -> Any:
    """Draw a panel for each of the most important columns; on given axes, only the first."""
    shown = effects_in(summary, of_text=False)[: MOST_PANELS if ax is None else 1]
    has_classes = len(shown[0].predictions[0]) > 1
    panels = _panels(len(shown), ROOM_FOR_A_LEGEND * has_classes) if ax is None else [ax]
    heights = np.concatenate([np.ravel(effect.predictions) for effect in shown])
    margin = 0.08 * np.ptp(heights)
    movement = sum(np.ptp(effect.predictions, axis=0) for effect in shown)
    drawn = sorted(np.argsort(-movement, kind="stable")[:MOST_CLASSES].tolist())
    for place, (panel, effect) in enumerate(zip(panels, shown, strict=True)):
        is_first_in_row = place % PANELS_A_ROW == 0
        canvas(panel, "", label(output_name(summary), 30) if is_first_in_row else "")
        panel.set_title(label(effect.column, 34), size=FONT + 1, loc="left", y=1)
        panel.set_ylim(heights.min() - margin, heights.max() + margin)
        panel.locator_params("y", nbins=4)
        plain_numbers(panel.yaxis)
        panel.tick_params(labelleft=is_first_in_row)
        lines = _draw_effect(panel, effect, drawn)
    if has_classes:
        names = [label(class_names(summary)[k], 20) for k in drawn]
        above = {"loc": "upper center", "ncols": max(2, min(len(shown), PANELS_A_ROW) * 2 - 1)}
        style = {"frameon": False, "fontsize": FONT, "handlelength": 1}
        (ax or panels[0].figure).legend(lines, names, **above, **style)
    return panels[0]


def words(summary: EvaluationSummary, ax: Any) -> Any:
    effect = effects_in(summary, of_text=True)[0]
    changes, names = word_changes(effect, summary), [label(word, 20) for word in effect.values]
    if changes.shape[1] > 1:
        classes = [class_names(summary)[k] for k in changes.argmax(axis=1)]
        names = [f"{word} ({label(each, 14)})" for word, each in zip(names, classes, strict=True)]
    gains = changes.max(axis=1)
    ax = canvas(ax, f"change in {label(output_name(summary), 36)}", height=0.9 + 0.2 * len(names))
    ax.barh(np.arange(len(names)), gains, color=np.where(gains > 0, BLUE, ORANGE))
    ax.set_yticks(np.arange(len(names)), names)
    ax.set_ylim(len(names) - 0.4, -0.6)
    ax.locator_params("x", nbins=4)
    plain_numbers(ax.xaxis)
    return ax


def scree(summary: EvaluationSummary, ax: Any) -> Any:
    explanation = explanation_in(summary)
    assert explanation is not None and explanation.components is not None
    shares = explanation.components.shares
    x = 1 + np.arange(len(shares))
    ax = canvas(ax, "component", "share of the variance")
    ax.stairs(shares, np.append(x, x[-1] + 1) - 0.5, fill=True, color=BLUE, label="its own")
    ax.plot(x, np.cumsum(shares), "o-", ms=3 * (len(x) <= 40), color=ORANGE, label="so far")
    ax.set_ylim(0, 1.02)
    ax.locator_params("x", integer=True, min_n_ticks=1)
    legend(ax)
    return ax


def selection(summary: EvaluationSummary, ax: Any) -> Any:
    explanation = explanation_in(summary)
    assert explanation is not None and explanation.selection is not None
    curve = explanation.selection.curve
    x = [point.features for point in curve]
    ax = canvas(ax, "features", metric_title(summary))
    ax.plot(x, [point.estimate for point in curve], "o-", ms=4, color=BLUE, label="held out")
    band(ax, x, [point.lower for point in curve], [point.upper for point in curve])
    ax.axvline(len(explanation.selection.order), color=MUTED, ls=":", label="kept")
    ax.locator_params("x", integer=True, min_n_ticks=1)
    plain_numbers(ax.yaxis)
    legend(ax)
    return ax


def _panels(n_panels: int, room_on_top: float) -> list[Any]:
    from matplotlib.figure import Figure

    n_columns, n_rows = min(n_panels, PANELS_A_ROW), -(-n_panels // PANELS_A_ROW)
    width, height = ROOM_AT_THE_LEFT + n_columns * PANEL_WIDTH, n_rows * PANEL_HEIGHT + room_on_top
    figure, panels = Figure(figsize=(width, height)), []
    for row, column in (divmod(place, PANELS_A_ROW) for place in range(n_panels)):
        left, bottom = ROOM_AT_THE_LEFT + column * PANEL_WIDTH, (n_rows - row - 1) * PANEL_HEIGHT
        size = PANEL_WIDTH - ROOM_BETWEEN, PANEL_HEIGHT - ROOM_ABOVE - ROOM_BELOW
        inches = np.array([left, bottom + ROOM_BELOW, *size])
        panels.append(figure.add_axes(tuple(inches / [width, height, width, height])))
    return panels


def _draw_effect(ax: Any, effect: Effect, outputs: list[int]) -> list[Any]:
    """Draw a curve over numbers or dates, with a dashed line for a gap; or a dot for each level."""
    predictions, values = np.array(effect.predictions), effect.values
    is_ordered = effect.kind in ("number", "date")
    n_known = len(values) - (is_ordered and values[-1] is None)
    is_numeric = all(isinstance(value, float) for value in values[:n_known])
    x = values[:n_known] if is_numeric else np.arange(n_known)
    lines = []
    for k, colour in zip(outputs, COLOURS, strict=False):
        lines += ax.plot(x, predictions[:n_known, k], "o-" if is_ordered else "o", ms=4, c=colour)
        if n_known < len(values):
            ax.axhline(predictions[-1, k], color=colour, ls="--", lw=1)
    if is_numeric:
        ax.locator_params("x", nbins=4)
        plain_numbers(ax.xaxis)
    else:
        step = 2 if is_ordered else 1
        names = [label(value_text(value), 12) for value in values[:n_known:step]]
        slanted = {"rotation": 35, "ha": "right"} if len(names) * max(map(len, names)) > 36 else {}
        ax.set_xticks(x[::step], names, **slanted)
        ax.set_xlim(-0.5, n_known - 0.5)
    return lines
