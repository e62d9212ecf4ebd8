"""For two classes: the ROC and precision-recall curves, and the table of thresholds."""

import numpy as np

from heldout.analysis.inference.intervals import floor_of
from heldout.analysis.inference.ranges import wilson
from heldout.analysis.scoreboard import Scoreboard
from heldout.metrics import confusion, means
from heldout.metrics.measure import Cases, Measure, class_sizes, ratio
from heldout.metrics.thresholds import (
    all_thresholds,
    best_threshold,
    cells_at,
    of_cells,
    positive_scores,
)
from heldout.splits.splits import Splits
from heldout.summary.tables import PrecisionRecallCurve, RocCurve, ThresholdTable

MOST_POINTS = 300
BAND_BINS = 100
BAND_DRAWS = 300
"""The band around a curve comes from so many bootstrap draws, of scores in so many bins."""


def roc_curve(board: Scoreboard, model: str) -> RocCurve:
    """Return the ROC curve with its band. Tied scores give a diagonal."""
    cases = board.cases(model)
    if cases.fold is None:
        x, y = _thinned(*_roc_points(cases))
    else:
        x, y = _roc_over_folds(cases, board.study.splits)
    drawn = [
        np.interp(x, ratio(fp, fp[-1]), ratio(tp, tp[-1]))
        for tp, fp in zip(*_drawn_counts(board, cases), strict=True)
    ]
    trials = np.full(len(x), _effective_positives(board, cases))
    lower, upper = _band(board, y, np.array(drawn), trials)
    return RocCurve(x.tolist(), y.tolist(), lower, upper)


def precision_recall_curve(board: Scoreboard, model: str) -> PrecisionRecallCurve:
    """Return the precision-recall curve with its band.

    A point's precision holds from the previous point's recall up to its own.
    """
    cases = board.cases(model)
    # From the highest threshold that calls any row positive, downwards.
    tp, fn, fp, _ = (cell[-2::-1] for cell in cells_at(cases, all_thresholds(cases)))
    rises = np.diff(tp, prepend=0) > 0
    recall, precision = _thinned((tp / (tp + fn))[rises], (tp / (tp + fp))[rises])
    drawn = []
    for drawn_tp, drawn_fp in zip(*_drawn_counts(board, cases), strict=True):
        step = np.searchsorted(drawn_tp, recall * drawn_tp[-1] * (1 - 1e-12))
        drawn.append(ratio(drawn_tp, drawn_tp + drawn_fp)[step.clip(max=len(drawn_tp) - 1)])
    called_positive = _effective_positives(board, cases) * recall / precision
    lower, upper = _band(board, precision, np.array(drawn), called_positive)
    return PrecisionRecallCurve(recall.tolist(), precision.tolist(), lower, upper)


def threshold_table(board: Scoreboard, model: str) -> ThresholdTable:
    """Return the confusion matrix and its metrics at about a hundred thresholds.

    One row is marked ``picked``: the best threshold on these very rows, whose scores are therefore
    too optimistic.
    """
    cases = board.cases(model)
    has_probabilities = cases.predicted.proba is not None
    steps = np.arange(101) / 100
    if not has_probabilities:
        scores = positive_scores(cases)
        steps = np.quantile(scores[np.isfinite(scores)], steps, method="nearest")
    aim = board.measure if board.measure.needs == "pred" else confusion.BALANCED_ACCURACY
    picked = best_threshold(aim, cases)
    thresholds = np.unique(np.append(steps, picked))
    repeats = board.study.splits.repeat[-1] + 1
    cells = confusion.Cells(*np.array(cells_at(cases, thresholds)) / repeats)

    def column(measure: Measure) -> list[float]:
        return of_cells(measure, cases.target, cells).tolist()

    return ThresholdTable(
        threshold=thresholds.tolist(),
        tp=cells.tp.tolist(),
        fn=cells.fn.tolist(),
        fp=cells.fp.tolist(),
        tn=cells.tn.tolist(),
        sensitivity=column(confusion.SENSITIVITY),
        specificity=column(confusion.SPECIFICITY),
        precision=column(confusion.PRECISION),
        npv=column(confusion.NPV),
        f1=column(confusion.F1),
        accuracy=column(means.ACCURACY),
        cost=column(means.COST) if means.COST.applies(cases.target) else None,
        net_benefit=_net_benefit(cells, thresholds).tolist() if has_probabilities else None,
        picked=np.where(thresholds == picked, f"best {aim.name} on these rows", "").tolist(),
    )


def _net_benefit(cells: confusion.Cells, thresholds: np.ndarray) -> np.ndarray:
    """True positives less false ones times the threshold's odds (Vickers and Elkin, 2006)."""
    return (cells.tp - cells.fp * ratio(thresholds, 1 - thresholds)) / sum(cells)


def _roc_points(cases: Cases) -> tuple[np.ndarray, np.ndarray]:
    tp, fn, fp, tn = (cell[::-1] for cell in cells_at(cases, all_thresholds(cases)))
    return fp / (fp + tn), tp / (tp + fn)


def _roc_over_folds(cases: Cases, splits: Splits) -> tuple[np.ndarray, np.ndarray]:
    """Average the folds' curves vertically.

    Each is weighted by its pairs of a positive and a negative row, so that the area under the mean
    is the AUC that is reported.
    """
    folds = [cases.take(splits.span(j)) for j in range(len(splits))]
    folds = [fold for fold in folds if np.ptp(fold.target.values) > 0]
    pairs = [np.prod(np.bincount(fold.target.values, fold.weights)) for fold in folds]
    x = np.linspace(0, 1, MOST_POINTS + 1)
    # Each point is the mean height around it, which keeps the area under steps.
    around = np.clip(x[:, None] + np.linspace(-0.45, 0.45, 10) / MOST_POINTS, 1e-12, 1 - 1e-12)
    heights = [np.interp(around, *_roc_points(fold)).mean(axis=1) for fold in folds]
    y = np.average(heights, axis=0, weights=pairs)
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
    splits = board.study.splits
    assert cases.target.positive is not None
    positives = class_sizes(cases)[cases.target.positive]
    return positives / (splits.repeat[-1] + 1) / floor_of(splits)


def _drawn_counts(board: Scoreboard, cases: Cases) -> tuple[np.ndarray, np.ndarray]:
    """Count true and false positives as the threshold falls. Each bootstrap draw is one row."""
    scores = positive_scores(cases)
    positive = cases.target.values == cases.target.positive
    shares = np.linspace(0, 1, BAND_BINS // 2)
    edges = np.unique(
        [np.quantile(scores[rows], shares, method="nearest") for rows in (positive, ~positive)]
    )
    n_bins = len(edges) + 1
    bin_from_top = n_bins - np.searchsorted(edges, scores, side="right")
    bundle = board.units.bundle_of_row[board.study.splits.rows]
    draws = board.units.first_draws(BAND_DRAWS)
    tp = draws.total_by(bundle, bin_from_top, n_bins, cases.weights * positive)
    fp = draws.total_by(bundle, bin_from_top, n_bins, cases.weights * ~positive)
    return tp.cumsum(axis=0).T, fp.cumsum(axis=0).T


def _band(
    board: Scoreboard, y: np.ndarray, drawn: np.ndarray, trials: np.ndarray
) -> tuple[list[float], list[float]]:
    """Return the lower and upper ends of Wilson's interval at each point of a curve.

    It is on ``trials``, or on fewer where the variance of the ``drawn`` curves implies fewer.
    """
    variance = np.ma.masked_invalid(drawn).var(axis=0).filled(0) * floor_of(board.study.splits)
    implied = np.where((y > 0) & (y < 1), ratio(y * (1 - y), variance), np.inf)
    points = zip(y.clip(0, 1), np.fmin(trials, implied), strict=True)
    ends = [wilson(share, size, board.quantile) for share, size in points]
    return [lower for lower, _ in ends], [upper for _, upper in ends]
