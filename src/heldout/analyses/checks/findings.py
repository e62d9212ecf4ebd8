"""What a check reports."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, Literal

from heldout.plain_data import Number

Severity = Literal["error", "warning", "note"]
SEVERITIES: tuple[Severity, ...] = ("error", "warning", "note")


@dataclass(frozen=True)
class Refit:
    """The chosen model's score by the metric that ranks, once a check has removed the fault."""

    how: str
    """How it was scored, as the start of a sentence: "Trained only on earlier rows"."""
    estimate: Number
    lower: Number
    upper: Number


@dataclass(frozen=True)
class Finding:
    code: str
    severity: Severity
    message: str
    advice: str
    columns: tuple[str, ...] = ()
    rows: tuple[Any, ...] = ()
    """The first hundred at most: by the input's index, or as a spreadsheet numbers a file's."""
    refit: Refit | None = None
    """For an error whose check has shown the run's own score to be too good."""


def worst_refit(findings: Iterable[Finding], sign: int) -> Refit | None:
    """Return the refit that stands in for the run's own score, if there is any."""
    refits = (finding.refit for finding in findings if finding.refit is not None)
    return min(refits, key=lambda refit: sign * refit.estimate, default=None)
