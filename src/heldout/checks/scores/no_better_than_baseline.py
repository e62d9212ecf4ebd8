"""``no-better-than-baseline``: the features have not been shown to help."""

from collections.abc import Iterator

from heldout.analysis.inference.comparison import comparisons, unbeaten_baselines
from heldout.checks.evidence import Evidence, score_text
from heldout.predictions import BASELINE, LAST_VALUE
from heldout.summary.findings import Finding

CODE = "no-better-than-baseline"
ONE_SIDED = ("sensitivity", "specificity")
YARDSTICKS = {BASELINE: "Ignoring the features", LAST_VALUE: "Repeating the last known value"}


def check(evidence: Evidence) -> Iterator[Finding]:
    board = evidence.board
    if board is None or BASELINE not in board.study.outcomes:
        return
    scores = {name: board.score(name, board.measure) for name in board.ranking}
    for row in unbeaten_baselines(comparisons(board), scores)[:1]:
        advice = "The features may say little about the target, or the rows may be too few to tell."
        if board.measure.name in ONE_SIDED:
            advice = (
                "By this metric alone, always guessing one class can be perfect. Compare by "
                "--metric balanced_accuracy, or give costs."
            )
        yield Finding(
            CODE,
            "warning",
            f"{YARDSTICKS[row.model]} scores {score_text(board, row.model)}, and "
            f"{board.best} is not shown to do better.",
            advice,
        )
