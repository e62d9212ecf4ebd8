"""``near-perfect-score``: almost no error, and no few columns to blame for it."""

from collections.abc import Iterator

from heldout.checks.data import target_leak
from heldout.checks.evidence import Evidence, score_text
from heldout.checks.reliance import is_nearly_perfect
from heldout.summary.findings import Finding

CODE = "near-perfect-score"
ROWS_A_FEATURE = 4


def check(evidence: Evidence) -> Iterator[Finding]:
    board = evidence.board
    if board is None or not is_nearly_perfect(evidence):
        return
    is_wide = evidence.data.X.shape[1] > len(evidence.data) / ROWS_A_FEATURE
    if evidence.chosen is None:
        advice = "Make sure that the model never saw these rows, nor a column made from the target."
    elif any(target_leak.check(evidence)):
        return
    elif is_wide:
        advice = (
            "If these columns were picked from more by how well they fit the target, even noise "
            "scores so. Then pass all columns, and let each split pick: --select (Prepared)."
        )
    else:
        advice = (
            "Make sure that all columns are known before the outcome, and that no rows are near "
            "copies of each other."
        )
    message = f"{board.best} is nearly perfect, at {score_text(board, board.best)}."
    yield Finding(CODE, "warning" if is_wide and evidence.chosen else "note", message, advice)
