"""``class-imbalance``: one class is so common that accuracy says little."""

from collections.abc import Iterator

from heldout.checks.evidence import Evidence
from heldout.errors import quote
from heldout.metrics.confusion import BALANCED_ACCURACY
from heldout.metrics.means import ACCURACY, ERROR
from heldout.summary.findings import Finding

CODE = "class-imbalance"
COMMON = 0.85


def check(evidence: Evidence) -> Iterator[Finding]:
    target, board = evidence.data.target, evidence.board
    if target.n_classes < 2 or (shares := target.shares(evidence.data.weights)).max() < COMMON:
        return
    message = (
        f"Always guessing {quote(target.class_names[shares.argmax()])} gives an accuracy of "
        f"{shares.max():.1%}."
    )
    misleads = False
    if board is not None and board.study.outcomes[board.best].held_out.pred is not None:
        accuracy, balanced = (
            board.score(board.best, m).estimate for m in (ACCURACY, BALANCED_ACCURACY)
        )
        message += (
            f" {board.best} reaches {accuracy:.1%}, and {balanced:.1%} with the classes counted "
            "equally."
        )
        misleads = board.measure in (ACCURACY, ERROR) or (
            target.costs is None and accuracy - balanced > 0.15
        )
    advice = (
        "Judge by --metric balanced_accuracy or average_precision, or say what each mistake "
        "costs: --cost ACTUAL PREDICTED VALUE."
    )
    yield Finding(CODE, "warning" if misleads else "note", message, advice, (target.name,))
