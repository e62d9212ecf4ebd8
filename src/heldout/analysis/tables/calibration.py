"""For two classes: whether probabilities mean what they say, and what a prediction is worth."""

from typing import Any

import numpy as np
from scipy.special import expit, logit

from heldout.analysis.inference.intervals import floor_of
from heldout.analysis.inference.ranges import within_bounds
from heldout.analysis.scoreboard import Row, Scoreboard
from heldout.metrics.measure import effective_size
from heldout.metrics.thresholds import positive_scores

MOST_BINS, ROWS_A_BIN, EDGE = 10, 25, 1e-6


def calibration_curve(board: Scoreboard, model: str) -> dict[str, Any]:
    """Bins of about equal numbers of rows. Equal probabilities stay in one bin."""
    cases, splits = board.cases(model), board.study.splits
    p, hit, repeats = (
        positive_scores(cases),
        cases.target.values == cases.target.positive,
        splits.repeat[-1] + 1,
    )
    bins = int(np.clip(len(cases) / repeats // ROWS_A_BIN, 2, MOST_BINS))
    bin_of = np.searchsorted(np.quantile(p, np.arange(1, bins) / bins), p)
    rows = []
    for inside in (bin_of == b for b in np.unique(bin_of)):
        w = cases.weights * inside
        observed = w @ hit / w.sum()
        trials = effective_size(w) / repeats / floor_of(splits)
        variance = _variance(board, w * (hit - observed) / w.sum())
        ends = within_bounds(observed, variance, board.quantile, (0, 1), trials, trials)
        rows.append((w @ p / w.sum(), observed, *ends, inside.sum() / repeats))
    return dict(
        zip(
            ("predicted", "observed", "lower", "upper", "rows"),
            zip(*rows, strict=True),
            strict=True,
        )
    )


def calibration_line(board: Scoreboard, model: str) -> list[Row]:
    """Cox's (1958) logistic regression of the outcome on the log-odds, with sandwich intervals.

    ``intercept`` is fitted together with the slope, and ``in_the_large`` with the slope held at 1.
    """
    cases = board.cases(model)
    p, hit = positive_scores(cases), cases.target.values == cases.target.positive
    odds, ones = logit(np.clip(p, EDGE, 1 - EDGE)), np.ones(len(p))
    clipped = f"probabilities beyond {EDGE:g} of 0 or 1 are clipped" * bool(
        (np.abs(p - 0.5) > 0.5 - EDGE).any()
    )
    rows = []
    for names, design, offset in (
        (("slope", "intercept"), np.column_stack([odds, ones]), 0 * odds),
        (("in_the_large",), ones[:, None], odds),
    ):
        fitted = _logistic(design, offset, hit, cases.weights)
        for j, name in enumerate(names):
            if fitted is None:
                rows.append(
                    _row(
                        name,
                        np.nan,
                        np.nan,
                        "undefined: the probabilities are constant, or part the classes",
                    )
                )
            else:
                reach = board.quantile * np.sqrt(_variance(board, fitted[1][:, j]))
                rows.append(_row(name, fitted[0][j], reach, clipped))
    return rows


def likelihood_ratios(board: Scoreboard, model: str) -> list[Row]:
    """With intervals on the log scale (Simel, Samsa and Matchar, 1991)."""
    cases = board.cases(model)
    positive, w = cases.target.values == cases.target.positive, cases.weights
    called, rows = cases.pred == cases.target.positive, []
    for name, said in (("lr_positive", called), ("lr_negative", ~called)):
        parts = [w * kind for kind in (positive & said, positive, ~positive & said, ~positive)]
        if not all(part.any() for part in parts):
            rows.append(
                _row(name, np.nan, np.nan, "undefined: a cell of the confusion matrix is empty")
            )
            continue
        signs = (1, -1, -1, 1)
        estimate = sum(sign * np.log(part.sum()) for sign, part in zip(signs, parts, strict=True))
        influence = np.dot(signs, [part / part.sum() for part in parts])
        row = _row(name, estimate, board.quantile * np.sqrt(_variance(board, influence)), "")
        rows.append(row | {key: np.exp(row[key]) for key in ("estimate", "lower", "upper")})
    return rows


def _row(name: str, estimate: float, reach: float, note: str) -> Row:
    return {
        "measure": name,
        "estimate": estimate,
        "lower": estimate - reach,
        "upper": estimate + reach,
        "note": note,
    }


def _variance(board: Scoreboard, influence: np.ndarray) -> float:
    units, splits = board.units, board.study.splits
    by_unit = np.bincount(units.of_row[splits.rows], influence)
    few = units.count / max(1, units.count - 1) if units.clustered else 1
    return float(by_unit @ by_unit) * few * floor_of(splits)


def _logistic(
    design: np.ndarray, offset: np.ndarray, hit: np.ndarray, w: np.ndarray
) -> tuple[np.ndarray, np.ndarray] | None:
    """Coefficients, and each row's influence on them. scikit-learn's takes no offset."""
    beta = np.zeros(design.shape[1])
    for _ in range(40):
        p = expit(design @ beta + offset)
        information = design.T * (w * p * (1 - p)) @ design
        if not np.linalg.cond(information) < 1e12:
            return None
        step = np.linalg.solve(information, design.T @ (w * (hit - p)))
        if np.abs(step).max() < 1e-10:
            return beta, design * (w * (hit - p))[:, None] @ np.linalg.inv(information)
        beta += step / max(1, np.abs(step).max())
    return None
