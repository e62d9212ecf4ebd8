"""``no-better-than-baseline``: the features have not been shown to help."""

from collections.abc import Iterator

from heldout.analysis.inference.comparison import comparisons, unbeaten_baselines
from heldout.checks.evidence import Evidence, score_text
from heldout.predictions import BASELINE, LAST_VALUE
from heldout.summary.findings import Finding

CODE = "no-better-than-baseline"
METRICS_OF_ONE_CLASS = ("sensitivity", "specificity")
WHAT_BASELINES_DO = {
    BASELINE: "Ignoring the features",
    LAST_VALUE: "Repeating the last known value",
}


def check(evidence: Evidence) -> Iterator[Finding]:
    board = evidence.board
    if board is None or BASELINE not in board.study.outcomes:
        return
    unbeaten = unbeaten_baselines(comparisons(board), board.measure.sign, board.level)
    if not unbeaten:
        return
    baseline = unbeaten[0].model
    message = (
        f"{WHAT_BASELINES_DO[baseline]} scores {score_text(board, baseline)}, and {board.best} is "
        "not shown to do better."
    )
    if board.measure.name in METRICS_OF_ONE_CLASS:
        advice = (
            "By this metric alone, always guessing one class can be perfect. Compare by "
            "--metric balanced_accuracy, or give costs."
        )
    else:
        advice = "The features may say little about the target, or the rows may be too few to tell."
    yield Finding(CODE, "warning", message, advice)
