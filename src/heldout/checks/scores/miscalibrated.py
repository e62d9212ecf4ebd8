"""``miscalibrated``: probabilities that are too high, too low, too extreme or too timid."""

from collections.abc import Iterator

import numpy as np

from heldout.analysis.scoreboard import Scoreboard
from heldout.analysis.tables.calibration import calibration_line
from heldout.analysis.tables.sandwich import half_width
from heldout.checks.evidence import Evidence
from heldout.digits import with_interval
from heldout.errors import quote
from heldout.metrics.measure import Cases
from heldout.metrics.thresholds import positive_scores
from heldout.summary.findings import Finding, Severity

CODE = "miscalibrated"
FEWEST_ROWS = 10
"""Of a class, and of the others. With fewer, the intervals here do not hold."""
LEAST_EXCESS = 0.15
"""The least error of a mean probability, as a share of its class or, if rarer, of the others."""
LEAST_OVERCONFIDENCE = 0.05
FAIR_SLOPES = (0.8, 1.25)
NARROW_RANGE = 0.25
"""Risks hardly vary if nine in ten lie within this share of their mean from each other."""


def check(evidence: Evidence) -> Iterator[Finding]:
    board = evidence.board
    if board is None or board.study.outcomes[board.best].held_out.proba is None:
        return
    target, cases = board.study.target, board.cases(board.best)
    sizes = np.bincount(target.values[np.unique(board.study.splits.rows)], None, target.n_classes)
    is_common = np.minimum(sizes, sizes.sum() - sizes) >= FEWEST_ROWS
    if not is_common.any():
        return
    if target.positive is None:
        on_average = _off_on_average(board, cases, np.flatnonzero(is_common).tolist())
        in_spread = _off_in_confidence(board, cases)
    else:
        on_average = _off_on_average(board, cases, [target.positive])
        in_spread = _off_in_slope(board) or _hardly_vary(board, cases)
    if not (on_average or in_spread):
        return
    # Probabilities that are too extreme or too timid leave their order, and most labels, alone.
    score_depends_on_them = board.measure.needs == "proba" or target.costs is not None
    severity: Severity = "warning" if on_average or score_depends_on_them else "note"
    message = " ".join(sentence for sentence in (on_average, in_spread) if sentence)
    advice = "Before you read them as risks, calibrate them"
    if evidence.chosen is None:
        advice += " on other rows than these."
    else:
        advice += ": --calibrate sigmoid (calibrate= of Tuned)."
    yield Finding(CODE, severity, message, advice)


def _off_on_average(board: Scoreboard, cases: Cases, classes: list[int]) -> str | None:
    """Describe the first class whose mean probability is clearly not its share of the rows."""
    assert cases.predicted.proba is not None
    for k in classes:
        predicted, observed, least_gap = _compare(
            board, cases, cases.predicted.proba[:, k], cases.target.values == k
        )
        if least_gap > LEAST_EXCESS * min(observed, 1 - observed):
            return (
                f"The probabilities of {quote(cases.target.class_names[k])} that {board.best} "
                f"gives are too {'high' if predicted > observed else 'low'}: {predicted:.1%} on "
                f"average, against {observed:.1%} observed."
            )
    return None


def _off_in_confidence(board: Scoreboard, cases: Cases) -> str | None:
    proba = cases.predicted.proba
    assert proba is not None
    is_right = proba.argmax(axis=1) == cases.target.values
    predicted, observed, least_gap = _compare(board, cases, proba.max(axis=1), is_right)
    if not least_gap > LEAST_OVERCONFIDENCE:
        return None
    return (
        f"The probabilities of {board.best} are too "
        f"{'extreme' if predicted > observed else 'timid'}: it gives its likeliest class "
        f"{predicted:.0%} on average, and that class is right in {observed:.0%} of the rows."
    )


def _off_in_slope(board: Scoreboard) -> str | None:
    slope, (least, most) = calibration_line(board, board.best)[0], FAIR_SLOPES
    if slope.upper < least and _err_more_than_they_promise(board.cases(board.best)):
        fault = "extreme"
    elif slope.lower > most:
        fault = "timid"
    else:
        return None
    return (
        f"The probabilities of {board.best} are too {fault}: their calibration slope is "
        f"{with_interval(slope)}, where 1 is right."
    )


def _err_more_than_they_promise(cases: Cases) -> bool:
    """Whether the Brier score is a tenth above p(1 - p), which right probabilities would have.

    The slope alone also falls for one wrong 0 or 1, and for risks that are all about the same.
    """
    risk, positive = positive_scores(cases), cases.target.values == cases.target.positive
    return bool(cases.weights @ (risk - positive) ** 2 > 1.1 * cases.weights @ (risk * (1 - risk)))


def _hardly_vary(board: Scoreboard, cases: Cases) -> str | None:
    """Describe risks that are nearly the same for all rows, although their order means something.

    Then the slope over all splits is of no use: the risks differ more between two fits than
    between two rows. So the rows are compared within each split, above and below its median.
    """
    risk, positive = positive_scores(cases), cases.target.values == cases.target.positive
    low, high = np.quantile(risk, [0.05, 0.95])
    splits = board.study.splits
    is_higher = np.zeros(len(risk), bool)
    spreads = []
    for j in range(len(splits)):
        own = risk[splits.span(j)]
        is_higher[splits.span(j)] = own > np.median(own)
        spreads.append(np.ptp(np.quantile(own, [0.05, 0.95])))
    mean = risk.mean()
    if np.median(spreads) > NARROW_RANGE * min(mean, 1 - mean) or not is_higher.any():
        return None
    in_higher, in_lower = (
        np.average(positive[half], weights=cases.weights[half]) for half in (is_higher, ~is_higher)
    )
    share, n_rows = positive.mean(), len(risk) / splits.times_held_out
    by_chance = 2 * np.sqrt(share * (1 - share) / (n_rows * is_higher.var()))
    promised = risk[is_higher].mean() - risk[~is_higher].mean()
    if in_higher - in_lower < max(by_chance, 2 * promised):
        return None
    return (
        f"The probabilities of {board.best} are too timid: nine in ten lie between {low:.1%} and "
        f"{high:.1%}, yet {in_lower:.1%} of the lower half of the rows are positive, and "
        f"{in_higher:.1%} of the higher half."
    )


def _compare(
    board: Scoreboard, cases: Cases, proba: np.ndarray, happened: np.ndarray
) -> tuple[float, float, float]:
    """Return the mean probability, the share observed, and the least gap that the rows allow."""
    weights = cases.weights / cases.weights.sum()
    predicted, observed = float(weights @ proba), float(weights @ happened)
    gap = predicted - observed
    return predicted, observed, abs(gap) - half_width(board, weights * (proba - happened - gap))
