"""``class-imbalance``: one class is so common that accuracy says little."""

from collections.abc import Iterator

from heldout.checks.evidence import Evidence
from heldout.errors import quote
from heldout.metrics.confusion import BALANCED_ACCURACY
from heldout.metrics.means import ACCURACY, ERROR
from heldout.summary.findings import Finding, Severity

CODE = "class-imbalance"
COMMON = 0.85
"""The least share of the commonest class that is reported."""
WIDE_GAP = 0.15
"""Accuracy misleads where it is this far above balanced accuracy."""
ADVICE = (
    "Judge by --metric balanced_accuracy or average_precision, or say what each mistake "
    "costs: --cost ACTUAL PREDICTED VALUE."
)


def check(evidence: Evidence) -> Iterator[Finding]:
    target, board = evidence.data.target, evidence.board
    if target.n_classes < 2:
        return
    shares = target.shares(evidence.data.weights)
    if shares.max() < COMMON:
        return
    message = (
        f"Always guessing {quote(target.class_names[shares.argmax()])} gives an accuracy of "
        f"{shares.max():.1%}."
    )
    severity: Severity = "note"
    if board is not None and board.study.outcomes[board.best].held_out.pred is not None:
        accuracy = board.score(board.best, ACCURACY).estimate
        balanced = board.score(board.best, BALANCED_ACCURACY).estimate
        message += (
            f" {board.best} reaches {accuracy:.1%}, and {balanced:.1%} with the classes counted "
            "equally."
        )
        ranks_by_accuracy = board.measure in (ACCURACY, ERROR)
        neglects_a_class = target.costs is None and accuracy - balanced > WIDE_GAP
        if ranks_by_accuracy or neglects_a_class:
            severity = "warning"
    yield Finding(CODE, severity, message, ADVICE, (target.name,))
