"""The curves of two classes."""

from typing import Any

import numpy as np

from heldout.dataset.target import spelling
from heldout.drawing import MUTED, label
from heldout.report.figures.canvas import (
    BLUE,
    GREEN,
    ORANGE,
    PINK,
    RED,
    band,
    canvas,
    legend,
    reference_line,
)
from heldout.summary.result import ResultSummary
from heldout.summary.tables import ThresholdTable


def roc(summary: ResultSummary, ax: Any) -> Any:
    curve = summary.tables.roc
    assert curve is not None
    ax = canvas(ax, "1 − specificity", "sensitivity")
    ax.plot(curve.false_positive_rate, curve.sensitivity, color=BLUE, label=label(summary.best))
    band(ax, curve.false_positive_rate, curve.lower, curve.upper)
    reference_line(ax, [0, 1], [0, 1], "chance")
    return _unit_square(ax)


def precision_recall(summary: ResultSummary, ax: Any) -> Any:
    curve = summary.tables.precision_recall
    assert curve is not None
    # The first point's precision holds from a recall of zero.
    recall = [0, *curve.sensitivity]
    precision, lower, upper = ([y[0], *y] for y in (curve.precision, curve.lower, curve.upper))
    ax = canvas(ax, "sensitivity (recall)", "precision")
    ax.step(recall, precision, where="pre", color=BLUE, label=label(summary.best))
    band(ax, recall, lower, upper, step="pre")
    prevalence = _prevalence(_threshold_table(summary))
    reference_line(ax, [0, 1], [prevalence, prevalence], "chance")
    return _unit_square(ax)


def calibration(summary: ResultSummary, ax: Any) -> Any:
    curve = summary.tables.calibration
    assert curve is not None
    positive = label(spelling(summary.pos_label), 20)
    ax = canvas(ax, f"predicted probability of {positive}", f"share that were {positive}")
    ax.plot(curve.predicted, curve.observed, "o-", ms=4, color=BLUE, label=label(summary.best))
    band(ax, curve.predicted, curve.lower, curve.upper)
    reference_line(ax, [0, 1], [0, 1], "perfect")
    return _unit_square(ax)


def threshold(summary: ResultSummary, ax: Any) -> Any:
    table = _threshold_table(summary)
    ax = canvas(ax, "threshold")
    ax.plot(table.threshold, table.sensitivity, "-", color=BLUE, label="sensitivity")
    ax.plot(table.threshold, table.specificity, "--", color=ORANGE, label="specificity")
    ax.plot(table.threshold, table.precision, ":", color=GREEN, label="precision")
    legend(ax)
    return ax


def cost(summary: ResultSummary, ax: Any) -> Any:
    table = _threshold_table(summary)
    ax = canvas(ax, "threshold", "mean cost")
    ax.plot(table.threshold, table.cost, color=RED)
    return ax


def net_benefit(summary: ResultSummary, ax: Any) -> Any:
    table = _threshold_table(summary)
    prevalence = _prevalence(table)
    steps = np.linspace(0, 0.99, 100)
    of_acting_on_all = prevalence - (1 - prevalence) * steps / (1 - steps)
    ax = canvas(ax, "threshold", "net benefit")
    ax.plot(table.threshold, table.net_benefit, color=BLUE, label=label(summary.best, 14))
    ax.plot(steps, of_acting_on_all, ":", color=PINK, label="act on all")
    ax.axhline(0, color=MUTED, ls="--", lw=1, label="on none")
    ax.set(xlim=(0, 1), ylim=(-0.2 * prevalence, 1.08 * prevalence))
    legend(ax)
    return ax


def _threshold_table(summary: ResultSummary) -> ThresholdTable:
    assert summary.tables.threshold is not None
    return summary.tables.threshold


def _prevalence(table: ThresholdTable) -> float:
    positives = table.tp[0] + table.fn[0]
    return positives / (positives + table.fp[0] + table.tn[0])


def _unit_square(ax: Any) -> Any:
    ax.set(xlim=(-0.01, 1.01), ylim=(-0.01, 1.01))
    legend(ax)
    return ax
