"""The ROC and precision-recall curves, with their bands."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING, Any

import numpy as np

from heldout.analyses.analysis import HOW_GOOD, Analysis, Columns, Plot, TwoClassTable
from heldout.analyses.page import Section
from heldout.drawing import (
    BLUE,
    COLOURS,
    band,
    canvas,
    canvas_of_shares,
    label,
    reference_line,
    unit_square,
)
from heldout.inference.intervals import wilson
from heldout.inference.scoreboard import Scoreboard
from heldout.inference.units import Units
from heldout.plain_data import Number
from heldout.tasks.metrics.confusion import all_thresholds, cells_at, positive_scores
from heldout.tasks.metrics.measure import Cases, class_sizes, ratio
from heldout.tasks.target import spelling

if TYPE_CHECKING:
    from heldout.analyses.calibration import ClassCurves
    from heldout.analyses.summary import ResultSummary

MOST_POINTS = 300
COARSE_POINTS = 40
BAND_BINS = 100
BAND_DRAWS = 300
"""The band around a curve comes from so many bootstrap draws, of scores in so many bins."""
MOST_NAMED, NAMED_OF_MANY = 6, 3
GREY = "#b8c0cc"

Heights = Callable[[np.ndarray, np.ndarray], np.ndarray]
"""From the true and the false positives at each threshold to the heights of a curve."""


class RocLine(Columns, frozen=True):
    false_positive_rate: list[Number]
    sensitivity: list[Number]


class RocCurve(RocLine, frozen=True):
    lower: list[Number]
    upper: list[Number]


class PrecisionRecallCurve(Columns, frozen=True):
    sensitivity: list[Number]
    precision: list[Number]
    lower: list[Number]
    upper: list[Number]


def roc_curve(board: Scoreboard, model: str) -> RocCurve:
    """Return the ROC curve with its band. Tied scores give a diagonal."""
    cases = board.cases(model)
    x, y = roc_line(cases)

    def heights(tp: np.ndarray, fp: np.ndarray) -> np.ndarray:
        return np.interp(x, ratio(fp, fp[-1]), ratio(tp, tp[-1]))

    lower, upper = _band(board, cases, heights, y, _effective_positives(board, cases))
    return RocCurve(x.tolist(), y.tolist(), lower, upper)


def roc_line(cases: Cases) -> tuple[np.ndarray, np.ndarray]:
    """Return the false positive rates and the sensitivities of the target's positive class."""
    if cases.fold is not None:
        folds = [cases.take(np.flatnonzero(cases.fold == each)) for each in np.unique(cases.fold)]
        if folds := [each for each in folds if _pairs(each) > 0]:
            return _roc_over_folds(folds)
    return _thinned(*_roc_points(cases))


def precision_recall_curve(board: Scoreboard, model: str) -> PrecisionRecallCurve:
    """Return the precision-recall curve with its band.

    A point's precision holds from the previous point's recall up to its own.
    """
    cases = board.cases(model)
    # From the highest threshold that calls any row positive, downwards.
    tp, fn, fp, _ = (cell[-2::-1] for cell in cells_at(cases, all_thresholds(cases)))
    rises = np.diff(tp, prepend=0) > 0
    recall, precision = _thinned((tp / (tp + fn))[rises], (tp / (tp + fp))[rises])

    def heights(tp: np.ndarray, fp: np.ndarray) -> np.ndarray:
        step = np.searchsorted(tp, recall * tp[-1] * (1 - 1e-12))
        return ratio(tp, tp + fp)[step.clip(max=len(tp) - 1)]

    called_positive = _effective_positives(board, cases) * recall / precision
    lower, upper = _band(board, cases, heights, precision, called_positive)
    return PrecisionRecallCurve(recall.tolist(), precision.tolist(), lower, upper)


def _roc_points(cases: Cases) -> tuple[np.ndarray, np.ndarray]:
    tp, fn, fp, tn = (cell[::-1] for cell in cells_at(cases, all_thresholds(cases)))
    return fp / (fp + tn), tp / (tp + fn)


def _pairs(cases: Cases) -> float:
    """The weighted number of pairs of a positive and a negative row."""
    is_positive = cases.target.values == cases.target.positive
    return float(np.bincount(is_positive, cases.weights, 2).prod())


def _roc_over_folds(folds: list[Cases]) -> tuple[np.ndarray, np.ndarray]:
    """Average the folds' curves vertically.

    Each is weighted by its pairs of a positive and a negative row, so that the area under the mean
    is the AUC that is reported.
    """
    x = np.linspace(0, 1, MOST_POINTS + 1)
    # Each point is the mean height around it, which keeps the area under steps.
    around = np.clip(x[:, None] + np.linspace(-0.45, 0.45, 10) / MOST_POINTS, 1e-12, 1 - 1e-12)
    heights = [np.interp(around, *_roc_points(each)).mean(axis=1) for each in folds]
    y = np.average(heights, axis=0, weights=[_pairs(each) for each in folds])
    return np.append(0, x), np.append(0, y)


def _thinned(x: np.ndarray, y: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Keep the points at even steps along a long curve, and both ends of each longer step."""
    if len(x) <= MOST_POINTS:
        return x, y
    distance = x + y if (np.diff(y) >= 0).all() else x
    crossing = np.flatnonzero(np.diff(np.floor(distance / distance[-1] * MOST_POINTS / 2)))
    kept = np.unique([0, *crossing, *(crossing + 1), len(x) - 1])
    return x[kept], y[kept]


def _effective_positives(board: Scoreboard, cases: Cases) -> float:
    """The number of independent trials that the positive rows are worth."""
    assert cases.target.positive is not None
    positives = class_sizes(cases)[cases.target.positive]
    return positives / board.study.splits.times_held_out / board.inflation


def _band(
    board: Scoreboard, cases: Cases, heights: Heights, y: np.ndarray, trials: np.ndarray | float
) -> tuple[list[float], list[float]]:
    """Return the lower and upper ends of Wilson's interval at each point of a curve.

    It is on ``trials``, or on fewer where the bootstrap variance of the heights implies fewer.
    """

    def over(units: Units) -> np.ndarray:
        drawn = list(map(heights, *_drawn_counts(board, cases, units)))
        return np.ma.masked_invalid(drawn).var(axis=0).filled(0)

    options = [np.sum([over(units) for units in each], axis=0) for each in board.dependence.sources]
    variance = board.inflation * np.max(options, axis=0)
    implied = np.where((y > 0) & (y < 1), ratio(y * (1 - y), variance), np.inf)
    points = zip(y.clip(0, 1), np.fmin(trials, implied), strict=True)
    ends = [wilson(share, size, board.quantile) for share, size in points]
    return [lower for lower, _ in ends], [upper for _, upper in ends]


def _drawn_counts(board: Scoreboard, cases: Cases, units: Units) -> tuple[np.ndarray, np.ndarray]:
    """Count true and false positives as the threshold falls. Each bootstrap draw is one row."""
    scores = positive_scores(cases)
    positive = cases.target.values == cases.target.positive
    shares = np.linspace(0, 1, BAND_BINS // 2)
    edges = np.unique(
        [np.quantile(scores[rows], shares, method="nearest") for rows in (positive, ~positive)]
    )
    n_bins = len(edges) + 1
    bin_from_top = n_bins - np.searchsorted(edges, scores, side="right")
    bundle = units.bundle_of_row[board.study.splits.rows]
    draws = units.first_draws(BAND_DRAWS)
    tp = draws.total_by(bundle, bin_from_top, n_bins, cases.weights * positive)
    fp = draws.total_by(bundle, bin_from_top, n_bins, cases.weights * ~positive)
    return tp.cumsum(axis=0).T, fp.cumsum(axis=0).T


def coarse_roc(cases: Cases) -> RocLine:
    """Keep points at even steps along the curve, and its corners."""
    x, y = roc_line(cases)
    along = x + y
    kept = np.searchsorted(along, np.linspace(0, along[-1], COARSE_POINTS))
    kept = np.unique([*kept.clip(max=len(x) - 1), np.argmax(y - x)])
    return RocLine(x[kept].tolist(), y[kept].tolist())


def _draw_roc(summary: ResultSummary, ax: Any) -> Any:
    curve = summary.tables.roc
    if curve is None:
        return _draw_by_class(summary, ax)
    ax = canvas_of_shares(ax, "1 − specificity", "sensitivity")
    ax.plot(curve.false_positive_rate, curve.sensitivity, color=BLUE, label=label(summary.best))
    band(ax, curve.false_positive_rate, curve.lower, curve.upper)
    reference_line(ax, [0, 1], [0, 1], "chance")
    return unit_square(ax)


def _draw_precision_recall(summary: ResultSummary, ax: Any) -> Any:
    curve, thresholds = summary.tables.precision_recall, summary.tables.threshold
    assert curve is not None and thresholds is not None
    # The first point's precision holds from a recall of zero.
    recall = [0, *curve.sensitivity]
    precision, lower, upper = ([y[0], *y] for y in (curve.precision, curve.lower, curve.upper))
    ax = canvas_of_shares(ax, "sensitivity (recall)", "precision")
    ax.step(recall, precision, where="pre", color=BLUE, label=label(summary.best))
    band(ax, recall, lower, upper, step="pre")
    reference_line(ax, [0, 1], [thresholds.prevalence] * 2, "chance")
    return unit_square(ax)


def _draw_by_class(summary: ResultSummary, ax: Any) -> Any:
    ax = canvas(ax, "1 − specificity", "sensitivity", height=4)
    auc = {each.label: each.estimate for each in summary.class_scores if each.metric == "roc_auc"}
    hardest_first = sorted(summary.class_curves, key=lambda curves: auc.get(curves.label, 1))
    for curves, style in styled_by_rank(hardest_first, "with a higher AUC"):
        if curves.roc is not None:
            ax.plot(curves.roc.false_positive_rate, curves.roc.sensitivity, **style)
    reference_line(ax, [0, 1], [0, 1], "_chance")
    return unit_square(ax)


def styled_by_rank(
    ranked: list[ClassCurves], rest: str
) -> Iterator[tuple[ClassCurves, dict[str, Any]]]:
    """Yield each class's curves with the style of its line. ``rest`` describes the unnamed ones."""
    n_named = len(ranked) if len(ranked) <= MOST_NAMED else NAMED_OF_MANY
    for place, curves in enumerate(ranked):
        if place < n_named:
            # The space keeps matplotlib from hiding a name that begins with an underscore.
            name = f" {label(spelling(curves.label), 20)}"
            yield curves, {"color": COLOURS[place], "label": name, "zorder": 3}
        else:
            name = f" {len(ranked) - n_named} {rest}" if place == n_named else ""
            yield curves, {"color": GREY, "label": name, "lw": 0.8}


CURVES = Analysis(
    HOW_GOOD,
    lambda _: [
        Section("Ranking and probabilities", figures=["roc", "precision_recall", "calibration"])
    ],
    figures={
        "roc": Plot(
            "ROC curve",
            "The nearer to the top left corner, the better a class's rows are ranked above the "
            "others. A band is the interval at each point.",
            _draw_roc,
            lambda summary: summary.tables.roc or any(each.roc for each in summary.class_curves),
            overlays=True,
        ),
        "precision_recall": Plot(
            "Precision and recall",
            "To catch the share of positives on the horizontal axis, expect this share of the "
            "alarms to be right.",
            _draw_precision_recall,
            lambda summary: summary.tables.precision_recall,
            overlays=True,
        ),
    },
    tables={
        "roc": TwoClassTable(roc_curve, "score"),
        "precision_recall": TwoClassTable(precision_recall_curve, "score"),
    },
    only_for="curves",
    of_any_model=True,
)
