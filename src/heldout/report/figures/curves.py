"""The curves of a diagnosis."""

from typing import Any

import numpy as np

from heldout.drawing import FAINT, INK, MUTED, label
from heldout.report.choices import value_text
from heldout.report.figures.canvas import (
    BLUE,
    ORANGE,
    SKY,
    band,
    canvas,
    columns_of,
    floats,
    legend,
    plain_numbers,
)
from heldout.report.figures.standings import axis_title
from heldout.report.page import Summary


def learning_curve(summary: Summary, ax: Any) -> Any:
    table = columns_of(summary["learning_curve"])
    ax = _scores(canvas(ax, "training rows", axis_title(summary)), table["rows"], table)
    plain_numbers(ax.xaxis)
    legend(ax)
    return ax


def complexity_curve(summary: Summary, ax: Any) -> Any:
    table = columns_of(summary["complexity_curve"])
    ax = canvas(ax, label(summary["param"]), axis_title(summary))
    _scores(ax, _value_ticks(ax, table["value"]), table)
    ax.axhline(summary["score"]["estimate"], color=MUTED, ls=":", label="as it is")
    legend(ax)
    return ax


def bias_variance(summary: Summary, ax: Any) -> Any:
    table = columns_of(summary["bias_variance"])
    ax = canvas(
        ax,
        label(summary["param"] or ""),
        "error rate" if summary["classes"] else "mean squared error",
    )
    x = _value_ticks(ax, table["value"] if summary["param"] else [summary["model"]])
    layers = (
        [("noise", FAINT), ("bias", SKY)]
        if any(v is not None for v in table["bias"])
        else [("bias_and_noise", SKY)]
    )
    below = np.zeros(len(x))
    for part, colour in [*layers, ("variance", ORANGE)]:
        heights = floats(table[part])
        ax.bar(x[0], 0, color=colour, label=part.replace("_", " "))
        bars = ax.bar(x, heights, 0.7, below, color=colour)
        for bar in (bar for bar, height in zip(bars, heights, strict=True) if height < 0):
            bar.set(facecolor="none", edgecolor=colour, hatch="////")
        below = below + heights
    ax.plot(x, below, "o-", ms=4, color=INK, label="loss")
    plain_numbers(ax.yaxis)
    legend(ax, 4)
    return ax


def permutation_test(summary: Summary, ax: Any) -> Any:
    test, ax = summary["permutation_test"], canvas(ax, axis_title(summary), "shuffles")
    shuffled = [score for score in test["shuffled"] if score is not None]
    bins = np.histogram_bin_edges([*shuffled, test["score"]], 30)
    ax.hist(shuffled, bins, color=SKY, label="shuffled target")
    ax.locator_params("y", integer=True)
    ax.axvline(test["score"], color=INK, lw=2, label="real target")
    legend(ax)
    return ax


def _scores(ax: Any, x: Any, table: dict[str, Any]) -> Any:
    ax.plot(x, floats(table["estimate"]), "o-", ms=4, color=BLUE, label="held out")
    band(ax, x, table)
    ax.plot(x, floats(table["train"]), "s--", ms=3.5, color=ORANGE, label="training")
    plain_numbers(ax.yaxis)
    return ax


def _value_ticks(ax: Any, values: list[Any]) -> np.ndarray:
    """Evenly spaced, since values may be None, tuples or powers of ten."""
    x, step = np.arange(len(values)), 1 + len(values) // 16
    names = [label(value_text(value), 14) for value in values[::step]]
    turned = len(names) * max(map(len, names)) > 44
    ax.set_xticks(x[::step], names, rotation=45 * turned, ha="right" if turned else "center")
    return x
