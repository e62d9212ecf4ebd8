"""Whether predictions mean what they say.

Probabilities are checked in bins, as a smooth curve and as a line. Predicted classes have their
likelihood ratios: how much a positive or a negative prediction changes the odds.
"""

from __future__ import annotations

from dataclasses import replace
from typing import TYPE_CHECKING, Any, Literal

import numpy as np
from msgspec import Struct, field
from scipy.special import expit, logit

from heldout.analyses.analysis import HOW_GOOD, Analysis, Columns, Plot, TwoClassTable
from heldout.analyses.curves import GREY, RocLine, coarse_roc, styled_by_rank
from heldout.analyses.page import Section, as_details
from heldout.analyses.set_up import class_in_words
from heldout.digits import with_interval
from heldout.drawing import (
    BLUE,
    FAINT,
    FONT,
    MUTED,
    ORANGE,
    band,
    canvas,
    canvas_of_shares,
    label,
    legend,
    reference_line,
    unit_square,
)
from heldout.inference.intervals import within_bounds
from heldout.inference.scoreboard import (
    Scoreboard,
    half_width,
    sandwich_variance,
    sandwich_variances,
)
from heldout.inference.statistic import cases_of, optimism_corrected
from heldout.plain_data import Label, Number, Weight
from heldout.tasks.metrics.confusion import positive_scores
from heldout.tasks.metrics.measure import Cases, effective_size
from heldout.tasks.target import Predicted

if TYPE_CHECKING:
    from heldout.analyses.summary import ResultSummary

Diagnostic = Literal[
    "slope", "intercept", "in_the_large", "observed_over_expected", "lr_positive", "lr_negative"
]
WithInterval = tuple[float, float, float]

LINE: tuple[Diagnostic, ...] = ("slope", "intercept", "in_the_large")
DIAGNOSTIC_NAMES: dict[Diagnostic, str] = {
    "lr_positive": "likelihood ratio +",
    "lr_negative": "likelihood ratio -",
    "slope": "calibration slope (ideally 1)",
    "intercept": "its intercept (ideally 0)",
    "in_the_large": "intercept at slope 1 (ideally 0)",
    "observed_over_expected": "observed over expected (ideally 1)",
}
CLIP = 1e-6
"""Probabilities are kept this far from 0 and 1, where the log-odds are infinite."""

MOST_BINS = 10
ROWS_PER_BIN = 25
MOST_CLASSES = 40
POINTS, FINE_BINS, HISTOGRAM_BINS = 40, 200, 40
BANDWIDTH = 0.45
"""The kernel's standard deviation, in ranges of the probabilities, times the rows' fifth root."""
FEWEST_ROWS = 5
"""A point of the curve rests on at least so many effective rows."""
HISTOGRAM_HEIGHT = 0.13
"""Of each of its halves, as a share of the curve's height."""


class SmoothCalibration(Columns, frozen=True):
    predicted: list[Number]
    observed: list[Number]
    lower: list[Number]
    upper: list[Number]


class CalibrationCurve(SmoothCalibration, frozen=True):
    rows: list[Weight]


class Histogram(Columns, frozen=True):
    """The rows by their probability of a class, in even bins from 0 on."""

    upper_edge: list[float]
    of_class: list[Weight]
    of_others: list[Weight]


class ClassCurves(Struct, frozen=True):
    """Of one class against the rest. Two classes have their ROC curve among their tables."""

    label: Label = field(name="class")
    roc: RocLine | None
    calibration: SmoothCalibration | None
    histogram: Histogram | None


class DiagnosticEstimate(Struct, frozen=True):
    """A coefficient of the calibration line, or a likelihood ratio."""

    measure: Diagnostic
    estimate: Number
    lower: Number
    upper: Number
    note: str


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
        observed = share_of_positives(board, positive, weights)
        points.append((predicted, *observed, inside.sum() / repeats))
    return CalibrationCurve(*np.transpose(points).tolist())


def share_of_positives(
    board: Scoreboard, positive: np.ndarray, weights: np.ndarray
) -> WithInterval:
    """Return the weighted share of positives."""
    share = float(weights @ positive / weights.sum())
    trials = effective_size(weights) / board.study.splits.times_held_out / board.inflation
    variance = sandwich_variance(board, weights * (positive - share) / weights.sum())
    return share, *within_bounds(share, variance, board.quantile, (0, 1), trials, trials)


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


def likelihood_ratios(board: Scoreboard, model: str) -> list[DiagnosticEstimate]:
    """Return both ratios, with intervals on the log scale (Simel, Samsa and Matchar, 1991)."""
    cases = board.cases(model)
    positive = cases.target.values == cases.target.positive

    def ratio(name: Diagnostic, called: np.ndarray) -> DiagnosticEstimate:
        """The share of the positive rows that get this call, over that of the negative rows."""
        # The log of the ratio adds up the logs of these four total weights, with these signs.
        subsets = (positive & called, positive, ~positive & called, ~positive)
        signs = (1, -1, -1, 1)
        weights = [cases.weights * subset for subset in subsets]
        if not all(each.any() for each in weights):
            note = "undefined: a cell of the confusion matrix is empty"
            return DiagnosticEstimate(name, np.nan, np.nan, np.nan, note)
        log_ratio = np.sum(signs * np.log([each.sum() for each in weights]))
        reach = half_width(board, np.dot(signs, [each / each.sum() for each in weights]))
        estimate, lower, upper = np.exp([log_ratio, log_ratio - reach, log_ratio + reach]).tolist()
        return DiagnosticEstimate(name, estimate, lower, upper, note="")

    called_positive = cases.pred == cases.target.positive
    return [ratio("lr_positive", called_positive), ratio("lr_negative", ~called_positive)]


def class_curves(board: Scoreboard) -> list[ClassCurves]:
    """Return the chosen model's curves: of the positive class, or else of each common one."""
    cases = board.cases(board.best)
    target = cases.target
    if cases.predicted.ranking is None or np.ptp(target.values) == 0:
        return []
    sizes = np.bincount(target.values)
    commonest = np.sort(np.argsort(-sizes, kind="stable")[:MOST_CLASSES])
    curves = []
    for k in commonest[sizes[commonest] > 0] if target.positive is None else [target.positive]:
        of_class = replace(cases, target=replace(target, positive=int(k)))
        has_probabilities = cases.predicted.proba is not None
        curves.append(
            ClassCurves(
                label=target.class_labels[k],
                roc=coarse_roc(of_class) if target.positive is None else None,
                calibration=smooth_calibration(board, of_class) if has_probabilities else None,
                histogram=_histogram(board, of_class) if has_probabilities else None,
            )
        )
    return curves


def smooth_calibration(board: Scoreboard, cases: Cases) -> SmoothCalibration | None:
    """Set the share of positives beside the mean probability, in a window that slides.

    The window is a Gaussian kernel on the angle arcsin √p, on which a share is equally precise
    everywhere. Both means take the same weights, so true probabilities give the diagonal in
    expectation, however wide the window is.
    """
    proba, weights = positive_scores(cases), cases.weights
    positive = cases.target.values == cases.target.positive
    repeats = board.study.splits.times_held_out
    angle = np.arcsin(np.sqrt(proba.clip(0, 1)))
    place = (angle - angle.min()) / (np.ptp(angle) or 1)
    bin_of_row = (place * (FINE_BINS - 1)).round().astype(int)

    def by_bin(values: np.ndarray) -> np.ndarray:
        return np.bincount(bin_of_row, values, FINE_BINS)

    distance = np.linspace(0, 1, POINTS)[:, None] - np.linspace(0, 1, FINE_BINS)
    width = BANDWIDTH * (len(cases) / repeats) ** -0.2
    kernels = np.exp(-0.5 * (distance / width) ** 2)
    # A window with next to no row in it would only repeat the nearest rows.
    kernels = kernels[kernels @ by_bin(np.ones(len(cases))) / repeats >= 1]
    kernels /= (kernels @ by_bin(weights))[:, None]
    effective_rows = 1 / (kernels**2 @ by_bin(weights**2)) / repeats
    has_enough = effective_rows >= FEWEST_ROWS
    kernels, effective_rows = kernels[has_enough], effective_rows[has_enough]
    if not len(kernels):
        return None
    predicted, observed = kernels @ by_bin(weights * proba), kernels @ by_bin(weights * positive)
    variances = sandwich_variances(board, weights * (positive - proba), bin_of_row, kernels)
    ends = [
        within_bounds(share, variance, board.quantile, (0, 1), trials, trials)
        for share, variance, trials in zip(
            observed, variances, effective_rows / board.inflation, strict=True
        )
    ]
    return SmoothCalibration(predicted.tolist(), observed.tolist(), *np.transpose(ends).tolist())


def _histogram(board: Scoreboard, cases: Cases) -> Histogram:
    proba = positive_scores(cases)
    positive = cases.target.values == cases.target.positive
    edges = np.linspace(0, max(min(1, proba.max()), 1e-12), HISTOGRAM_BINS + 1)
    weights = cases.weights / board.study.splits.times_held_out
    of_class, _ = np.histogram(proba.clip(0, 1), edges, weights=weights * positive)
    of_others, _ = np.histogram(proba.clip(0, 1), edges, weights=weights * ~positive)
    return Histogram(edges[1:].tolist(), of_class.tolist(), of_others.tolist())


def diagnostics(summary: ResultSummary) -> Section | None:
    rows = [*(summary.tables.likelihood_ratios or []), *(summary.tables.calibration_line or [])]
    if not rows:
        return None
    facts = [(DIAGNOSTIC_NAMES[row.measure], with_interval(row)) for row in rows]
    notes = dict.fromkeys(row.note for row in rows if row.note)
    text = [f"{note[0].upper()}{note[1:]}." for note in notes]
    return Section("Likelihood ratios and calibration", facts=facts, text=text)


def _draw(summary: ResultSummary, ax: Any) -> Any:
    if summary.pos_label is None:
        return _draw_by_class(summary, ax)
    own = summary.class_curves[0] if summary.class_curves else None
    curve = (own and own.calibration) or summary.tables.calibration  # or else the one in bins
    assert curve is not None
    positive = label(class_in_words(summary, summary.pos_label), 24)
    histogram = own and own.histogram
    # Where all probabilities are low, the axes end where they do.
    end = min(1.0, max(1.05 * histogram.upper_edge[-1], *curve.upper)) if histogram else 1.0
    ax = canvas_of_shares(ax, f"predicted probability of {positive}", "observed share", end)
    marker = "o" if np.ptp(curve.predicted) < 0.01 else ""
    ax.plot(curve.predicted, curve.observed, marker=marker, color=BLUE, label=label(summary.best))
    band(ax, curve.predicted, curve.lower, curve.upper)
    reference_line(ax, [0, end], [0, end], "perfect")
    ax.set(xlim=(-0.01 * end, 1.01 * end), ylim=(-0.01 * end, 1.01 * end))
    if histogram:
        _histogram_below(ax, histogram, end)
    legend(ax)
    return ax


def _histogram_below(ax: Any, histogram: Histogram, end: float) -> None:
    """Draw the positive rows upwards and the others downwards, each to its own scale."""
    height = HISTOGRAM_HEIGHT * end
    middle, edges = -1.25 * height, [0, *histogram.upper_edge]
    ax.set_yticks([tick for tick in ax.get_yticks() if 0 <= tick <= end])
    sides = (
        (histogram.of_class, 1, ORANGE, "positive"),
        (histogram.of_others, -1, MUTED, "negative"),
    )
    for rows, direction, colour, name in sides:
        bars = middle + direction * height * np.divide(rows, max(rows) or 1)
        ax.stairs(bars, edges, baseline=middle, fill=True, color=colour, alpha=0.75)
        place = (-0.025 * end, middle + direction * height / 2)
        ax.text(*place, name, ha="right", va="center", size=FONT, color=MUTED)
    ax.axhline(0, color=FAINT, lw=0.8, zorder=0)
    ax.set_ylim(middle - 1.1 * height, 1.01 * end)


def _draw_by_class(summary: ResultSummary, ax: Any) -> Any:
    ax = canvas(ax, "predicted probability of a class", "observed share", height=4)
    worst_first = sorted(summary.class_curves, key=_largest_gap, reverse=True)
    for curves, style in styled_by_rank(worst_first, "less clearly off"):
        if (curve := curves.calibration) is None:
            continue
        ax.plot(curve.predicted, curve.observed, **style)
        if style["color"] != GREY:
            band(ax, curve.predicted, curve.lower, curve.upper, color=style["color"], alpha=0.09)
    reference_line(ax, [0, 1], [0, 1], "_perfect")
    return unit_square(ax)


def _largest_gap(curves: ClassCurves) -> float:
    """How far a calibration curve gets from the diagonal, in widths of its band."""
    if (curve := curves.calibration) is None:
        return 0.0
    gaps = np.abs(np.subtract(curve.observed, curve.predicted))
    return (gaps / np.maximum(np.subtract(curve.upper, curve.lower), 1e-9)).max()


def _has_curve(summary: ResultSummary) -> bool:
    is_smoothed = any(each.calibration for each in summary.class_curves)
    return is_smoothed or summary.tables.calibration is not None


CALIBRATION = Analysis(
    HOW_GOOD,
    lambda summary: as_details(diagnostics(summary)),  # its figure stands beside the curves
    lambda subject: {"class_curves": class_curves(subject.board)},
    figures={
        "calibration": Plot(
            "Calibration",
            "Where a band holds the diagonal, the probabilities can be taken at face value. Any "
            "bars show where those of each class lie.",
            _draw,
            _has_curve,
        ),
    },
    tables={
        "calibration": TwoClassTable(calibration_curve, "proba"),
        "calibration_line": TwoClassTable(calibration_line, "proba"),
        "likelihood_ratios": TwoClassTable(likelihood_ratios, "pred"),
    },
    only_for="calibration",
    of_any_model=True,
)
