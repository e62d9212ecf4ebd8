"""``no-better-than-baseline``: the features have not been shown to help."""

from collections.abc import Iterator

from heldout.analysis.inference.comparison import compare_with_best, unbeaten_baselines
from heldout.checks.change import matters, shown_score
from heldout.checks.evidence import Evidence, against_text
from heldout.inference.scoreboard import Scoreboard
from heldout.predictions import BASELINE, LAST_VALUE
from heldout.summary.findings import Finding, Severity

CODE = "no-better-than-baseline"
METRICS_OF_ONE_CLASS = ("sensitivity", "specificity")
WHAT_BASELINES_DO = {
    BASELINE: "ignoring the features",
    LAST_VALUE: "repeating the last known value",
}


def check(evidence: Evidence) -> Iterator[Finding]:
    board = evidence.board
    if board is None or BASELINE not in board.study.outcomes:
        return
    unbeaten = unbeaten_baselines(compare_with_best(board), board.measure.sign, board.level)
    if not unbeaten:
        return
    baseline = unbeaten[0].model
    message = (
        f"{board.best} is not shown to do better than {WHAT_BASELINES_DO[baseline]}: it scores "
        f"{against_text(board, board.best, baseline)}."
    )
    severity: Severity = "warning"
    if board.measure.name in METRICS_OF_ONE_CLASS:
        advice = (
            "By this metric alone, always guessing one class can be perfect. Compare by "
            "--metric balanced_accuracy, or give costs."
        )
    elif _halves_the_error(board, baseline):
        severity = "note"
        advice = "Its lead is wide, but the rows are too few, or too uneven, to be sure of it."
    else:
        advice = (
            "The features may say little about the target, the model may not suit them, or the "
            "rows may be too few to tell."
        )
    yield Finding(CODE, severity, message, advice)


def _halves_the_error(board: Scoreboard, baseline: str) -> bool:
    """Whether the model halves the error on numbers. On a few rows of classes, luck can do that."""
    own, of_baseline = shown_score(board, board.best), shown_score(board, baseline)
    return board.study.target.task.column_kind == "number" and matters(
        board, own, of_baseline, share=1
    )
