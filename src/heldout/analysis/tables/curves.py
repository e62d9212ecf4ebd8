"""For two classes: the ROC and precision-recall curves, and the table of thresholds."""

from typing import Any

import numpy as np

from heldout.analysis.inference.intervals import floor_of
from heldout.analysis.inference.ranges import wilson
from heldout.analysis.scoreboard import Scoreboard
from heldout.metrics import confusion, means
from heldout.metrics.measure import Cases, class_sizes, ratio
from heldout.metrics.thresholds import (
    all_thresholds,
    best_threshold,
    cells_at,
    of_cells,
    positive_scores,
)

Columns = dict[str, Any]
MOST_POINTS, BINS, BAND_DRAWS = 300, 100, 300


def roc_curve(board: Scoreboard, model: str) -> Columns:
    """Tied scores give a diagonal. Over folds, the curves are averaged vertically and weighted by
    their pairs, so that the area is the AUC that is reported."""
    cases, splits = board.cases(model), board.study.splits
    if cases.fold is None:
        x, y = _thinned(*_roc_points(cases))
    else:
        folds = [cases.take(splits.span(j)) for j in range(len(splits))]
        folds = [fold for fold in folds if np.ptp(fold.target.values) > 0]
        pairs = [np.prod(np.bincount(fold.target.values, fold.weights)) for fold in folds]
        x = np.linspace(0, 1, MOST_POINTS + 1)
        # Each point is the mean height around it, which keeps the area under steps.
        around = np.clip(x[:, None] + np.linspace(-0.45, 0.45, 10) / MOST_POINTS, 1e-12, 1 - 1e-12)
        y = np.average([np.interp(around, *_roc_points(f)).mean(axis=1) for f in folds], 0, pairs)
        x, y = np.append(0, x), np.append(0, y)
    tp, fp = _drawn_counts(board, cases)
    heights = (np.interp(x, ratio(b, b[-1]), ratio(a, a[-1])) for a, b in zip(tp, fp, strict=True))
    trials = np.full(len(x), _trials(board, cases))
    return {
        "false_positive_rate": x,
        "sensitivity": y,
        **_band(board, y, np.array(list(heights)), trials),
    }


def precision_recall_curve(board: Scoreboard, model: str) -> Columns:
    """A point's precision holds from the previous point's recall up to its own."""
    cases = board.cases(model)
    tp, fn, fp, _ = (cell[-2::-1] for cell in cells_at(cases, all_thresholds(cases)))
    rises = np.diff(tp, prepend=0) > 0
    x, y = _thinned((tp / (tp + fn))[rises], (tp / (tp + fp))[rises])
    heights = [
        ratio(a, a + b)[np.searchsorted(a, x * a[-1] * (1 - 1e-12)).clip(max=len(a) - 1)]
        for a, b in zip(*_drawn_counts(board, cases), strict=True)
    ]
    called = _trials(board, cases) * x / y
    return {"sensitivity": x, "precision": y, **_band(board, y, np.array(heights), called)}


def threshold_table(board: Scoreboard, model: str) -> Columns:
    """One row is marked ``picked``: the best threshold on these very rows, whose scores flatter."""
    cases = board.cases(model)
    probabilities = cases.predicted.proba is not None
    steps = np.arange(101) / 100
    if not probabilities:
        scores = positive_scores(cases)
        steps = np.quantile(scores[np.isfinite(scores)], steps, method="nearest")
    aim = board.measure if board.measure.needs == "pred" else confusion.BALANCED_ACCURACY
    picked = best_threshold(aim, cases)
    thresholds = np.unique(np.append(steps, picked))
    cells = confusion.Cells(
        *np.array(cells_at(cases, thresholds)) / (board.study.splits.repeat[-1] + 1)
    )
    shown = [
        confusion.SENSITIVITY,
        confusion.SPECIFICITY,
        confusion.PRECISION,
        confusion.NPV,
        confusion.F1,
        means.ACCURACY,
        means.COST,
    ]
    table = {"threshold": thresholds, **cells._asdict()}
    table |= {m.name: of_cells(m, cases.target, cells) for m in shown if m.applies(cases.target)}
    if probabilities:  # Vickers and Elkin (2006)
        table["net_benefit"] = (cells.tp - cells.fp * ratio(thresholds, 1 - thresholds)) / sum(
            cells
        )
    return table | {"picked": np.where(thresholds == picked, f"best {aim.name} on these rows", "")}


def _roc_points(cases: Cases) -> tuple[np.ndarray, np.ndarray]:
    tp, fn, fp, tn = (cell[::-1] for cell in cells_at(cases, all_thresholds(cases)))
    return fp / (fp + tn), tp / (tp + fn)


def _thinned(x: np.ndarray, y: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Of a long curve, the points at even steps along it, and both ends of each longer step."""
    if len(x) <= MOST_POINTS:
        return x, y
    along = x + (y if (np.diff(y) >= 0).all() else 0)
    crossing = np.flatnonzero(np.diff(np.floor(along / along[-1] * MOST_POINTS / 2)))
    kept = np.unique([0, *crossing, *(crossing + 1), len(x) - 1])
    return x[kept], y[kept]


def _trials(board: Scoreboard, cases: Cases) -> float:
    splits = board.study.splits
    return (
        class_sizes(cases)[cases.target.positive or 0] / (splits.repeat[-1] + 1) / floor_of(splits)
    )


def _drawn_counts(board: Scoreboard, cases: Cases) -> tuple[np.ndarray, np.ndarray]:
    """True and false positives in each bootstrap draw, as the threshold falls: draws by steps."""
    scores, positive = positive_scores(cases), cases.target.values == cases.target.positive
    steps = np.linspace(0, 1, BINS // 2)
    edges = np.unique(
        [np.quantile(scores[kind], steps, method="nearest") for kind in (positive, ~positive)]
    )
    falling = len(edges) + 1 - np.searchsorted(edges, scores, side="right")
    unit, draws = (
        board.units.bundle_of_row[board.study.splits.rows],
        board.units.first_draws(BAND_DRAWS),
    )
    tp, fp = (
        draws.total_by(unit, falling, len(edges) + 1, cases.weights * kind)
        for kind in (positive, ~positive)
    )
    return tp.cumsum(axis=0).T, fp.cumsum(axis=0).T


def _band(board: Scoreboard, y: np.ndarray, drawn: np.ndarray, trials: np.ndarray) -> Columns:
    """Pointwise: Wilson's interval, on the fewer of the trials and those that the draws imply."""
    variance = np.ma.masked_invalid(drawn).var(axis=0).filled(0) * floor_of(board.study.splits)
    sizes = np.fmin(trials, np.where((y > 0) & (y < 1), ratio(y * (1 - y), variance), np.inf))
    ends = np.array(
        [wilson(*point, board.quantile) for point in zip(y.clip(0, 1), sizes, strict=True)]
    )
    return {"lower": ends[:, 0], "upper": ends[:, 1]}
