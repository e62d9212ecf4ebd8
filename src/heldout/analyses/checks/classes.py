"""Checks of classes: a very common or a rare one, reversed scores, and wrong probabilities."""

from collections.abc import Iterator

import numpy as np

from heldout.analyses.calibration import calibration_line
from heldout.analyses.checks.evidence import Evidence, row_names
from heldout.analyses.checks.findings import Finding, Severity
from heldout.data.features import take_rows
from heldout.digits import metric_name, with_interval
from heldout.errors import count, quote, quoted, series
from heldout.fitting.blending import AnyProcedure
from heldout.fitting.jobs import single_threaded
from heldout.inference.scoreboard import Scoreboard, half_width
from heldout.seeds import at_most
from heldout.tasks.metrics.confusion import BALANCED_ACCURACY, positive_scores
from heldout.tasks.metrics.means import ACCURACY, ERROR
from heldout.tasks.metrics.measure import Cases
from heldout.tasks.metrics.ranking import ROC_AUC

COMMON = 0.85
"""The least share of the commonest class that is reported."""
WIDE_GAP = 0.15
"""The labels neglect a class where accuracy is this far above balanced accuracy."""

FEW_ROWS = 10
VERY_FEW_ROWS = 5

FEWEST_TO_CALIBRATE = 10
"""Of a class, and of the others. With fewer, the intervals here do not hold."""
LEAST_EXCESS = 0.15
"""The least error of a mean probability, as a share of its class or, if rarer, of the others."""
LEAST_OVERCONFIDENCE = 0.05
LEAST_BRIER_EXCESS = 0.1
"""As a share of the Brier score of a constant risk."""
FAIR_SLOPES = (0.8, 1.25)
NARROW_RANGE = 0.25
"""Risks hardly vary if nine in ten lie within this share of their mean from each other."""
ROWS_TO_PREDICT = 500


def check_class_imbalance(evidence: Evidence) -> Iterator[Finding]:
    target, board = evidence.data.target, evidence.board
    if len(target.class_names) == 1 or target.top is not None:
        return
    shares = target.shares(evidence.data.weights)
    if shares.max() < COMMON:
        return
    message = (
        f"Always guessing {quote(target.class_names[shares.argmax()])} gives an accuracy of "
        f"{shares.max():.1%}."
    )
    neglects_a_class = False
    if board is not None and board.study.outcomes[board.best].held_out.pred is not None:
        cases = board.cases(board.best)
        accuracy, balanced = ACCURACY.value(cases), BALANCED_ACCURACY.value(cases)
        if board.study.splits.estimate != "oob":
            message += " Out of bag,"
        message += (
            f" {board.best} reaches {accuracy:.1%}, and {balanced:.1%} with the classes counted "
            "equally."
        )
        neglects_a_class = accuracy - balanced > WIDE_GAP
    ranks_by_accuracy = board is not None and board.measure in (ACCURACY, ERROR)
    # Advise only what the run has not done already.
    if board is not None and not ranks_by_accuracy:
        advice = f"This run ranks by {metric_name(board.measure.name)}, so ignore accuracy."
        has_threshold = board.measure.needs != "pred" and target.positive is not None
        if neglects_a_class and has_threshold and target.costs is None:
            advice += " If you need labels that find more of the rare class, set --threshold."
    elif target.costs is not None:
        advice = "Judge by the costs that you gave: --metric cost."
    else:
        advice = (
            "Judge by --metric balanced_accuracy or average_precision, or say what each mistake "
            "costs: --cost ACTUAL PREDICTED VALUE."
        )
    severity: Severity = "warning" if ranks_by_accuracy else "note"
    yield Finding("class-imbalance", severity, message, advice, (target.name,))


def check_rare_class(evidence: Evidence) -> Iterator[Finding]:
    target = evidence.data.target
    sizes = np.bincount(target.values, minlength=target.n_classes)
    untrained = _absent_from_some_training(evidence, sizes)
    rare = np.flatnonzero(((sizes < FEW_ROWS) | untrained) & (sizes > 0))
    if len(rare) == 0:
        return
    listed = [f"{quote(target.class_names[k])} ({count(sizes[k], 'row')})" for k in rare]
    message = f"There is little to learn from, or to judge by, for {series(listed, limit=5)}."
    if untrained.any():
        names = quoted((target.class_names[k] for k in np.flatnonzero(untrained)), "or", limit=5)
        message += f" Some training folds have no {names}, which then gets a probability of 0."
    advice = "Collect more of them, or merge them with a class that is like them."
    if target.may_be_counts:
        advice += " If the target is a count, pass --task count."
    is_serious = untrained.any() or sizes[rare].min() < VERY_FEW_ROWS
    severity: Severity = "warning" if is_serious else "note"
    rows = row_names(evidence.source.index, np.flatnonzero(np.isin(target.values, rare)))
    yield Finding("rare-class", severity, message, advice, (target.name,), rows)


def _absent_from_some_training(evidence: Evidence, sizes: np.ndarray) -> np.ndarray:
    """Say for each class whether the training rows of some split lack it."""
    absent = np.zeros(len(sizes), dtype=bool)
    if evidence.board is None:
        return absent
    splits = evidence.board.study.splits
    if splits.leaves_each_row_out:
        return sizes == 1
    if splits.kind != "fixed":
        for train, _ in splits:
            absent |= np.bincount(evidence.data.target.values[train], minlength=len(sizes)) == 0
    return absent


def check_reversed_scores(evidence: Evidence) -> Iterator[Finding]:
    target, board = evidence.data.target, evidence.board
    has_features = evidence.data.X.shape[1] > 0
    if board is None or has_features or target.positive is None:
        return
    positive = quote(target.class_names[target.positive])
    other = quote(target.class_names[1 - target.positive])
    for name in board.study.candidates:
        auc = board.score(name, ROC_AUC)
        if auc.upper < 0.5:
            yield Finding(
                "reversed-scores",
                "error",
                f"{quote(name)} is taken to be high for {positive}, but it is clearly lower there "
                f"(ROC AUC {auc.estimate:.2f}).",
                f"If it is for {other}, pass --positive {other} (pos_label={other}).",
            )


def check_miscalibrated(evidence: Evidence) -> Iterator[Finding]:
    board = evidence.board
    if board is None or board.study.outcomes[board.best].held_out.proba is None:
        return
    target, cases = board.study.target, board.cases(board.best)
    sizes = np.bincount(target.values[board.study.splits.tested], None, target.n_classes)
    is_common = np.minimum(sizes, sizes.sum() - sizes) >= FEWEST_TO_CALIBRATE
    if not is_common.any():
        return
    if target.positive is None:
        on_average = _off_on_average(board, cases, np.flatnonzero(is_common).tolist())
        in_spread = _off_in_confidence(board, cases)
    else:
        on_average = _off_on_average(board, cases, [target.positive])
        in_spread = _off_in_slope(board) or _hardly_vary(board, cases)
    if not (on_average or in_spread):
        yield from _flat_after_refitting(evidence, board)
        return
    # Probabilities that are too extreme or too cautious leave their order, and most labels, alone.
    score_depends_on_them = board.measure.needs == "proba" or target.costs is not None
    severity: Severity = "warning" if on_average or score_depends_on_them else "note"
    message = " ".join(sentence for sentence in (on_average, in_spread) if sentence)
    yield Finding("miscalibrated", severity, message, _calibration_advice(evidence.chosen))


def _calibration_advice(chosen: AnyProcedure | None) -> str:
    """Advise only what the run has not done already."""
    if chosen is None:
        return "Before you read them as risks, calibrate them on other rows than these."
    if chosen.tuning is not None and chosen.tuning.calibrate is not None:
        return "Calibrating has not fixed that, so do not read them as risks."
    return (
        "Before you read them as risks, calibrate them: heldout evaluate --calibrate sigmoid "
        "(calibrate= of Tuned)."
    )


def _off_on_average(board: Scoreboard, cases: Cases, classes: list[int]) -> str | None:
    """Describe the first class whose mean probability is clearly not its share of the rows."""
    assert cases.predicted.proba is not None
    for k in classes:
        predicted, observed, least_gap = _compare(
            board, cases, cases.predicted.proba[:, k], cases.target.values == k
        )
        least = LEAST_EXCESS * min(observed, 1 - observed)
        # A test is where risks are first off on average, so there it takes less to say so.
        is_given = board.study.splits.kind == "fixed" and len(classes) == 1
        if least_gap > (least / 3 if is_given and abs(predicted - observed) > least else least):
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
        f"{'extreme' if predicted > observed else 'cautious'}: it gives its likeliest class "
        f"{predicted:.0%} on average, and that class is right in {observed:.0%} of the rows."
    )


def _off_in_slope(board: Scoreboard) -> str | None:
    slope, (least, most) = calibration_line(board, board.best)[0], FAIR_SLOPES
    if slope.upper < least and _err_more_than_they_promise(board.cases(board.best)):
        fault = "are too extreme" if slope.estimate > 0 else "do not rise with the risk"
        fault = "are reversed" if slope.upper < 0 else fault
    elif slope.lower > most:
        fault = "are too cautious"
    else:
        return None
    return (
        f"The probabilities of {board.best} {fault}: their calibration slope is "
        f"{with_interval(slope)}, where 1 is right."
    )


def _err_more_than_they_promise(cases: Cases) -> bool:
    """Whether the Brier score is well above p(1 - p), which right probabilities would have.

    The slope alone also falls for one wrong 0 or 1, and for risks that are all about the same.
    """
    risk, positive = positive_scores(cases), cases.target.values == cases.target.positive
    excess = np.average((risk - positive) ** 2 - risk * (1 - risk), weights=cases.weights)
    share = np.average(positive, weights=cases.weights)
    return bool(excess > LEAST_BRIER_EXCESS * share * (1 - share))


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
    if not (_is_narrow(float(np.median(spreads)), risk.mean()) and is_higher.any()):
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
        f"The probabilities of {board.best} are too cautious: nine in ten lie between {low:.1%} "
        f"and {high:.1%}, yet {in_lower:.1%} of the lower half of the rows are positive, and "
        f"{in_higher:.1%} of the higher half."
    )


def _flat_after_refitting(evidence: Evidence, board: Scoreboard) -> Iterator[Finding]:
    """Report a final model whose risks hardly vary, which held-out predictions need not show.

    A search by a metric of order may end at any penalty, however flat that makes the risks, and
    at another on all rows than in the splits.
    """
    data, model = evidence.data, evidence.model
    if model is None or data.target.positive is None or board.measure.needs == "proba":
        return
    rows = at_most(ROWS_TO_PREDICT, np.arange(len(data)))
    with single_threaded():
        proba = model.predict(take_rows(data.X, rows), data.target).proba
    if proba is None:
        return
    risk = proba[:, data.target.positive]
    low, high = np.quantile(risk, [0.05, 0.95])
    if low == high or not _is_narrow(high - low, risk.mean()):
        return
    yield Finding(
        "miscalibrated",
        "note",
        f"Refitted on all rows, {board.best} gives every row nearly the same probability of "
        f"{quote(data.target.class_names[data.target.positive])}: nine in ten lie between "
        f"{low:.1%} and {high:.1%}.",
        "That may put rows in order, but says little of any one row's risk. If you need risks, "
        "choose by a metric that judges them: --metric log_loss.",
    )


def _is_narrow(spread: float, mean: float) -> bool:
    return bool(spread <= NARROW_RANGE * min(mean, 1 - mean))


def _compare(
    board: Scoreboard, cases: Cases, proba: np.ndarray, happened: np.ndarray
) -> tuple[float, float, float]:
    """Return the mean probability, the share observed, and the least gap that the rows allow."""
    weights = cases.weights / cases.weights.sum()
    predicted, observed = float(weights @ proba), float(weights @ happened)
    gap = predicted - observed
    return predicted, observed, abs(gap) - half_width(board, weights * (proba - happened - gap))
