"""Checks of the classes: one that is very common, one that is rare, and scores of the wrong one."""

from collections.abc import Iterator

import numpy as np

from heldout.analyses.checks.evidence import Evidence
from heldout.analyses.checks.findings import Finding, Severity
from heldout.digits import metric_name
from heldout.errors import count, quote, quoted, series
from heldout.tasks.metrics.confusion import BALANCED_ACCURACY
from heldout.tasks.metrics.means import ACCURACY, ERROR
from heldout.tasks.metrics.ranking import ROC_AUC

CLASS_IMBALANCE = "class-imbalance"
COMMON = 0.85
"""The least share of the commonest class that is reported."""
WIDE_GAP = 0.15
"""The labels neglect a class where accuracy is this far above balanced accuracy."""

RARE_CLASS = "rare-class"
FEW_ROWS = 10
VERY_FEW_ROWS = 5

REVERSED_SCORES = "reversed-scores"


def check_class_imbalance(evidence: Evidence) -> Iterator[Finding]:
    target, board = evidence.data.target, evidence.board
    if len(target.class_names) == 1:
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
    severity: Severity = "warning" if ranks_by_accuracy else "note"
    yield Finding(
        CLASS_IMBALANCE, severity, message, _advice(evidence, neglects_a_class), (target.name,)
    )


def _advice(evidence: Evidence, neglects_a_class: bool) -> str:
    """Advise only what the run has not done already."""
    target, board = evidence.data.target, evidence.board
    if board is None or board.measure in (ACCURACY, ERROR):
        if target.costs is not None:
            return "Judge by the costs that you gave: --metric cost."
        return (
            "Judge by --metric balanced_accuracy or average_precision, or say what each mistake "
            "costs: --cost ACTUAL PREDICTED VALUE."
        )
    advice = f"This run ranks by {metric_name(board.measure.name)}, so ignore accuracy."
    goes_by_scores = board.measure.needs != "pred"
    if neglects_a_class and goes_by_scores and target.positive is not None and target.costs is None:
        advice += " If you need labels that find more of the rare class, set --threshold."
    return advice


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
        advice += " If the target is a count, pass --task regression."
    is_serious = untrained.any() or sizes[rare].min() < VERY_FEW_ROWS
    severity: Severity = "warning" if is_serious else "note"
    rows = evidence.row_names(np.flatnonzero(np.isin(target.values, rare)))
    yield Finding(RARE_CLASS, severity, message, advice, (target.name,), rows)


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
                REVERSED_SCORES,
                "error",
                f"{quote(name)} is taken to be high for {positive}, but it is clearly lower there "
                f"(ROC AUC {auc.estimate:.2f}).",
                f"If it is for {other}, pass --positive {other} (pos_label={other}).",
            )
