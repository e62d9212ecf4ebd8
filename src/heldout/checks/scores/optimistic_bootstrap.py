"""``optimistic-bootstrap``: the .632 estimate rewards a model for memorising its training rows."""

from collections.abc import Iterator
from dataclasses import replace

from heldout.analysis.scoreboard import Scoreboard
from heldout.checks.change import matters, shown_score
from heldout.checks.evidence import Evidence, score_text
from heldout.summary.findings import Finding

CODE = "optimistic-bootstrap"


def check(evidence: Evidence) -> Iterator[Finding]:
    board = evidence.board
    if board is None or board.study.splits.estimate != ".632":
        return
    # .632+ is .632 corrected for memorising (Efron and Tibshirani, 1997), so their gap measures it.
    corrected, best = _estimated_as(".632+", board), board.best
    if matters(board, shown_score(board, best), shown_score(corrected, best)):
        yield Finding(
            CODE,
            "warning",
            f"The .632 estimate is too optimistic for a model that memorises its training rows, as "
            f"{best} does. Out of bag it scores {score_text(_estimated_as('oob', board), best)}, "
            f"and by .632+ {score_text(corrected, best)}.",
            "Use cross-validation, which is the default, or --cv .632+.",
        )


def _estimated_as(estimate: str, board: Scoreboard) -> Scoreboard:
    study = replace(board.study, splits=replace(board.study.splits, estimate=estimate))
    return Scoreboard(study, board.measure, board.judging)
