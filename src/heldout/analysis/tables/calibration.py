"""Whether predictions mean what they say: probabilities of two classes, and numbers."""

import numpy as np
from scipy.special import expit, logit

from heldout.analysis.inference.optimism import optimism_corrected
from heldout.analysis.inference.ranges import within_bounds
from heldout.analysis.inference.statistic import cases_of
from heldout.analysis.scoreboard import Scoreboard
from heldout.analysis.tables.sandwich import half_width, sandwich_variance
from heldout.metrics.measure import Cases, effective_size
from heldout.metrics.thresholds import positive_scores
from heldout.predictions import Predicted
from heldout.summary.scores import SubgroupCalibration
from heldout.summary.tables import CalibrationCurve, Diagnostic, DiagnosticEstimate

MOST_BINS = 10
ROWS_PER_BIN = 25
CLIP = 1e-6
"""Probabilities are kept this far from 0 and 1, where the log-odds are infinite."""
FEWEST_EVENTS, FEWEST_UNITS = 10, 10
"""A subgroup with fewer gets no slope, or no interval: the sandwich variance would be too small."""

LINE: tuple[Diagnostic, ...] = ("slope", "intercept", "in_the_large")
WithInterval = tuple[float, float, float]


def calibration_curve(board: Scoreboard, model: str) -> CalibrationCurve:
    """Set the share of positives beside the mean probability, in bins of about equal size.

    Equal probabilities stay in one bin.
    """
    cases, splits = board.cases(model), board.study.splits
    proba = positive_scores(cases)
    positive = cases.target.values == cases.target.positive
    repeats = splits.times_held_out
    n_bins = int(np.clip(len(cases) / repeats // ROWS_PER_BIN, 2, MOST_BINS))
    bin_of_row = np.searchsorted(np.quantile(proba, np.arange(1, n_bins) / n_bins), proba)
    points = []
    for number in np.unique(bin_of_row):
        inside = bin_of_row == number
        weights = cases.weights * inside
        predicted = weights @ proba / weights.sum()
        points.append((predicted, *_share(board, positive, weights), inside.sum() / repeats))
    return CalibrationCurve(*np.transpose(points).tolist())


def calibration_of_subgroup(board: Scoreboard, name: str) -> SubgroupCalibration | None:
    """Set the mean target beside the mean prediction, on a board of just one subgroup's rows."""
    cases, study = board.cases(board.best), board.study
    target, weights, n_rows = cases.target, cases.weights, len(study.splits.tested)
    if target.classes is None:
        predicted = float(np.average(cases.pred, weights=weights))
        return SubgroupCalibration(name, n_rows, None, predicted, *_line_of_numbers(board, cases))
    if target.positive is None or cases.predicted.proba is None:
        return None
    events = int(np.count_nonzero(study.target.values[study.splits.tested] == target.positive))
    slope = (np.nan, np.nan, np.nan)
    if min(events, n_rows - events) >= FEWEST_EVENTS:
        line = calibration_line(board, board.best)[0]
        slope = line.estimate, line.lower, line.upper
    predicted = float(np.average(positive_scores(cases), weights=weights))
    observed = _share(board, target.values == target.positive, weights)
    return SubgroupCalibration(name, n_rows, events, predicted, *observed, *slope)


def _share(board: Scoreboard, positive: np.ndarray, weights: np.ndarray) -> WithInterval:
    """Return the weighted share of positives."""
    share = float(weights @ positive / weights.sum())
    trials = effective_size(weights) / board.study.splits.times_held_out / board.inflation
    variance = sandwich_variance(board, weights * (positive - share) / weights.sum())
    return share, *within_bounds(share, variance, board.quantile, (0, 1), trials, trials)


def _line_of_numbers(board: Scoreboard, cases: Cases) -> tuple[float, ...]:
    """Return the mean target and the slope of the targets on the predictions, with their ends.

    The mean's interval is that of the mean error, so it says whether the two means differ.
    """
    actual, shares = cases.target.values, cases.weights / cases.weights.sum()

    def with_ends(estimate: float, influence: np.ndarray) -> WithInterval:
        reach = half_width(board, influence) if board.units.count >= FEWEST_UNITS else np.nan
        return float(estimate), estimate - reach, estimate + reach

    errors = actual - cases.pred
    mean = with_ends(shares @ actual, shares * (errors - shares @ errors))
    x, y = cases.pred - shares @ cases.pred, actual - shares @ actual
    if np.ptp(cases.pred) == 0 or len(board.study.splits.tested) < FEWEST_UNITS:
        return *mean, np.nan, np.nan, np.nan
    slope = (shares @ (x * y)) / (shares @ x**2)
    return *mean, *with_ends(slope, shares * x * (y - slope * x) / (shares @ x**2))


def calibration_line(board: Scoreboard, model: str) -> list[DiagnosticEstimate]:
    """Fit Cox's (1958) logistic regression of the outcome on the log-odds.

    ``intercept`` is fitted together with the slope, and ``in_the_large`` with the slope held at 1.
    Under the optimism-corrected bootstrap all three are corrected as the scores are.
    """
    cases, study = board.cases(model), board.study
    estimates, influences = _line(cases)
    notes = []
    if (np.abs(positive_scores(cases) - 0.5) > 0.5 - CLIP).any():
        notes.append(f"probabilities beyond {CLIP:g} of 0 or 1 are clipped")

    def index(rows: np.ndarray, predicted: Predicted) -> np.ndarray:
        return _line(cases_of(study, rows, predicted))[0]

    corrected = np.full(len(LINE), np.nan)
    if study.splits.estimate == "optimism" and study.outcomes[model].apparent is not None:
        corrected = optimism_corrected(index, study.splits, study.outcomes[model])
    rows = []
    for name, own, better, influence in zip(LINE, estimates, corrected, influences, strict=True):
        if np.isnan(own):
            reason = "undefined: the probabilities are constant, or separate the classes perfectly"
            rows.append(DiagnosticEstimate(name, np.nan, np.nan, np.nan, reason))
            continue
        is_out_of_bag = np.isnan(better) and study.splits.estimate != "oob"
        note = "; ".join([*notes, *(["out of bag"] if is_out_of_bag else [])])
        estimate, reach = float(own if np.isnan(better) else better), half_width(board, influence)
        rows.append(DiagnosticEstimate(name, estimate, estimate - reach, estimate + reach, note))
    return rows


def _line(cases: Cases) -> tuple[np.ndarray, np.ndarray]:
    """Return the three figures, NaN where undefined, and each one's influences by row."""
    positive = cases.target.values == cases.target.positive
    log_odds, ones = logit(np.clip(positive_scores(cases), CLIP, 1 - CLIP)), np.ones(len(cases))
    estimates, influences = np.full(len(LINE), np.nan), np.zeros((len(LINE), len(cases)))
    for places, terms, offset in (([0, 1], [log_odds, ones], 0 * ones), ([2], [ones], log_odds)):
        if fitted := _logistic_regression(np.column_stack(terms), offset, positive, cases.weights):
            estimates[places], influences[places] = fitted[0], fitted[1].T
    return estimates, influences


def _logistic_regression(
    design: np.ndarray, offset: np.ndarray, y: np.ndarray, weights: np.ndarray
) -> tuple[np.ndarray, np.ndarray] | None:
    """Return the coefficients and each row's influence on them, or None if there is no optimum.

    This is Newton's method. scikit-learn's logistic regression takes no offset.
    """
    coefficients = np.zeros(design.shape[1])
    for _ in range(40):
        proba = expit(design @ coefficients + offset)
        information = design.T * (weights * proba * (1 - proba)) @ design
        if not np.linalg.cond(information) < 1e12:
            return None
        residuals = weights * (y - proba)
        step = np.linalg.solve(information, design.T @ residuals)
        if np.abs(step).max() < 1e-10:
            return coefficients, design * residuals[:, None] @ np.linalg.inv(information)
        coefficients += step / max(1, np.abs(step).max())
    return None
