"""``optimistic-bootstrap``: an estimate that rewards a model for memorising its training rows."""

from collections.abc import Iterator
from dataclasses import replace

from heldout.checks.change import matters, refuting, shown_score
from heldout.checks.evidence import Evidence, score_text
from heldout.inference.scoreboard import Scoreboard
from heldout.summary.findings import Finding

CODE = "optimistic-bootstrap"
AT_RISK = {".632": "The .632 estimate", "optimism": "The optimism-corrected estimate"}


def check(evidence: Evidence) -> Iterator[Finding]:
    board = evidence.board
    if board is None or board.study.splits.estimate not in AT_RISK:
        return
    # .632+ allows for memorising (Efron and Tibshirani, 1997), so the gap to it measures that.
    corrected, best = _estimated_as(".632+", board), board.best
    estimate, honest = board.study.splits.estimate, shown_score(corrected, best)
    if matters(board, shown_score(board, best), honest):
        refit = refuting(board, corrected, best, "By the .632+ bootstrap")
        yield Finding(
            CODE,
            "error" if refit else "warning",
            f"{AT_RISK[estimate]} is too optimistic for a model that memorises its training rows, "
            f"as {best} does. Out of bag it scores "
            f"{score_text(_estimated_as('oob', board), best)}, and by .632+ "
            f"{score_text(corrected, best)}.",
            "Use cross-validation, which is the default, or --cv .632+.",
            refit=refit,
        )


def _estimated_as(estimate: str, board: Scoreboard) -> Scoreboard:
    study = replace(board.study, splits=replace(board.study.splits, estimate=estimate))
    return Scoreboard(study, board.measure, board.judging)
