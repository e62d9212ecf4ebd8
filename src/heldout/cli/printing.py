"""Results go to standard output and notes to standard error; a verdict sets the exit code."""

import sys
from collections.abc import Sequence
from typing import TYPE_CHECKING

import click

from heldout.errors import printable, series

if TYPE_CHECKING:
    from heldout.analyses.checks.findings import Finding
    from heldout.analyses.page import Page

NOT_MET = 3
Verdict = tuple[bool, str]
"""Whether a condition is met, and a sentence that says so."""


def say(text: str) -> None:
    click.echo(printable(text))


def note(text: str) -> None:
    click.echo(printable(text), err=True)


def print_summary(summary: object, page: "Page", *, as_json: bool) -> None:
    """Print a summary as JSON, or else the page that was made of it."""
    from heldout.report.terminal import show
    from heldout.run.result_file import dumps

    if as_json:
        click.echo(dumps(summary), nl=False)
    else:
        show(page, sys.stdout)
    sys.stdout.flush()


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
