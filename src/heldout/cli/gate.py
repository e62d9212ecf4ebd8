"""Ending a command with the exit code that ``--require`` and ``--strict`` ask for."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import click

from heldout.cli.printing import note
from heldout.errors import series

if TYPE_CHECKING:
    from heldout.summary.findings import Finding

NOT_MET = 3
Verdict = tuple[bool, str]
"""Whether a condition is met, and a sentence that says so."""


def strict_verdicts(findings: Sequence["Finding"]) -> list[Verdict]:
    """Fail on an error, and on the shifts that only a monitoring finds."""
    from heldout.analyses.monitoring.shifts import COLUMN_SHIFT, PREDICTION_SHIFT

    codes = [
        finding.code
        for finding in findings
        if finding.severity == "error" or finding.code in (COLUMN_SHIFT, PREDICTION_SHIFT)
    ]
    return [(False, f"--strict fails on {series(dict.fromkeys(codes))}.")] if codes else []


def end_by(verdicts: Sequence[Verdict]) -> None:
    for _, sentence in verdicts:
        note(sentence)
    if not all(is_met for is_met, _ in verdicts):
        click.get_current_context().exit(NOT_MET)
