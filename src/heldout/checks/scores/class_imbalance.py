"""``class-imbalance``: one class is so common that accuracy says little."""

from collections.abc import Iterator

from heldout.checks.evidence import Evidence
from heldout.digits import metric_name
from heldout.errors import quote
from heldout.summary.findings import Finding, Severity
from heldout.tasks.metrics.confusion import BALANCED_ACCURACY
from heldout.tasks.metrics.means import ACCURACY, ERROR

CODE = "class-imbalance"
COMMON = 0.85
"""The least share of the commonest class that is reported."""
WIDE_GAP = 0.15
"""The labels neglect a class where accuracy is this far above balanced accuracy."""


def check(evidence: Evidence) -> Iterator[Finding]:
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
    yield Finding(CODE, severity, message, _advice(evidence, neglects_a_class), (target.name,))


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
