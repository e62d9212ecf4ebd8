"""The confusion matrix, and the curves of two classes."""

from typing import Any

import numpy as np
from matplotlib import colormaps

from heldout.dataset.target import spelling
from heldout.drawing import INK, MUTED, label, text_width
from heldout.report.figures.canvas import (
    BLUE,
    FONT,
    GREEN,
    ORANGE,
    PINK,
    RED,
    band,
    canvas,
    floats,
    guide,
    legend,
)
from heldout.report.page import Summary

MOST_CLASSES, ROOMY = 40, 7
SQUARE = {"xlim": (-0.01, 1.01), "ylim": (-0.01, 1.01)}


def confusion_matrix(summary: Summary, ax: Any) -> Any:
    counts = floats(summary["confusion"])
    shares = counts / np.maximum(counts.sum(axis=1, keepdims=True), 1e-300)
    kept = np.sort(np.argsort(-counts.sum(axis=1), kind="stable")[:MOST_CLASSES])
    some = f" (the {len(kept)} commonest classes)" * (len(kept) < len(counts))
    counts, shares = counts[np.ix_(kept, kept)], shares[np.ix_(kept, kept)]
    names = [label(spelling(summary["classes"][k])) for k in kept]
    n, longest = len(names), 0.075 * max(map(text_width, names))
    roomy, digits = n <= ROOMY, len(f"{counts.max():,.0f}")
    cell = max(0.6, 2.2 / n, 0.085 * digits) if roomy else max(0.3, 0.065 * digits + 0.08)
    turned = longest > cell - 0.05
    ax = canvas(
        ax,
        f"predicted{some}",
        "actual",
        n * cell + longest + 0.6,
        n * cell * (0.75 if roomy else 0.9) + 0.6 + longest * turned,
    )
    rows, columns = np.nonzero(counts > 0)
    # The root makes rare confusions visible beside a full diagonal.
    depth = np.sqrt(shares)
    ax.bar(
        columns,
        0.96,
        0.96,
        rows - 0.48,
        color=colormaps["Blues"](0.05 + 0.85 * depth[rows, columns]),
    )
    for a, p in np.argwhere(counts > (-1 if roomy else 0)):
        shown = f"{counts[a, p]:,.0f}" if counts[a, p] >= 0.5 or not counts[a, p] else "<1"
        ax.text(
            p,
            a,
            shown + f"\n{shares[a, p]:.0%}" * roomy,
            ha="center",
            va="center",
            size=FONT if roomy else 7.5,
            color="white" if depth[a, p] > 0.62 else INK,
            in_layout=False,
        )
    ax.set_xticks(range(n), names, rotation=90 * turned)
    ax.set_yticks(range(n), names)
    ax.set(xlim=(-0.5, n - 0.5), ylim=(n - 0.5, -0.5))
    ax.set_axisbelow(True)
    if not roomy:
        ax.grid(color="#eef1f4", lw=0.6)
    return ax


def roc(summary: Summary, ax: Any) -> Any:
    table, ax = summary["tables"]["roc"], canvas(ax, "1 − specificity", "sensitivity")
    ax.plot(
        table["false_positive_rate"], table["sensitivity"], color=BLUE, label=label(summary["best"])
    )
    band(ax, table["false_positive_rate"], table)
    guide(ax, [0, 1], [0, 1], "chance")
    return _square(ax)


def precision_recall(summary: Summary, ax: Any) -> Any:
    table = {
        name: [values[0], *values] for name, values in summary["tables"]["precision_recall"].items()
    }
    x, ax = [0, *table["sensitivity"][1:]], canvas(ax, "sensitivity (recall)", "precision")
    ax.step(x, table["precision"], where="pre", color=BLUE, label=label(summary["best"]))
    band(ax, x, table, step="pre")
    guide(ax, [0, 1], [_prevalence(summary)] * 2, "chance")
    return _square(ax)


def calibration(summary: Summary, ax: Any) -> Any:
    table, positive = summary["tables"]["calibration"], label(spelling(summary["pos_label"]), 20)
    ax = canvas(ax, f"predicted probability of {positive}", f"share that were {positive}")
    ax.plot(
        table["predicted"], table["observed"], "o-", ms=4, color=BLUE, label=label(summary["best"])
    )
    band(ax, table["predicted"], table)
    guide(ax, [0, 1], [0, 1], "perfect")
    return _square(ax)


def threshold(summary: Summary, ax: Any) -> Any:
    table, ax = summary["tables"]["threshold"], canvas(ax, "threshold")
    for name, colour, style in (
        ("sensitivity", BLUE, "-"),
        ("specificity", ORANGE, "--"),
        ("precision", GREEN, ":"),
    ):
        ax.plot(table["threshold"], floats(table[name]), style, color=colour, label=name)
    legend(ax)
    return ax


def cost(summary: Summary, ax: Any) -> Any:
    table, ax = summary["tables"]["threshold"], canvas(ax, "threshold", "mean cost")
    ax.plot(table["threshold"], floats(table["cost"]), color=RED)
    return ax


def net_benefit(summary: Summary, ax: Any) -> Any:
    table, ax = summary["tables"]["threshold"], canvas(ax, "threshold", "net benefit")
    steps, prevalence = np.linspace(0, 0.99, 100), _prevalence(summary)
    ax.plot(
        table["threshold"],
        floats(table["net_benefit"]),
        color=BLUE,
        label=label(summary["best"], 14),
    )
    ax.plot(
        steps,
        prevalence - (1 - prevalence) * steps / (1 - steps),
        ":",
        color=PINK,
        label="act on all",
    )
    ax.axhline(0, color=MUTED, ls="--", lw=1, label="on none")
    ax.set(xlim=(0, 1), ylim=(-0.2 * prevalence, 1.08 * prevalence))
    legend(ax)
    return ax


def _prevalence(summary: Summary) -> float:
    tp, fn, fp, tn = (summary["tables"]["threshold"][cell][0] for cell in ("tp", "fn", "fp", "tn"))
    return (tp + fn) / (tp + fn + fp + tn)


def _square(ax: Any) -> Any:
    ax.set(**SQUARE)
    legend(ax)
    return ax
