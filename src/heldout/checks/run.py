"""Which checks run when."""

from collections.abc import Iterable

from heldout.analysis.scoreboard import Scoreboard
from heldout.checks import model_failed, reversed_scores
from heldout.checks.finding import SEVERITIES, Finding


def check_scores(board: Scoreboard) -> list[Finding]:
    return _gravest_first(
        f for module in (model_failed, reversed_scores) for f in module.check(board)
    )


def _gravest_first(findings: Iterable[Finding]) -> list[Finding]:
    return sorted(findings, key=lambda finding: SEVERITIES.index(finding.severity))
