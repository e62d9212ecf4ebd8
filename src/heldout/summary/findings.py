"""What a check reports."""

from dataclasses import dataclass
from typing import Any, Literal

Severity = Literal["error", "warning", "note"]
SEVERITIES: tuple[Severity, ...] = ("error", "warning", "note")
MOST_ROWS = 100


@dataclass(frozen=True)
class Finding:
    code: str
    severity: Severity
    message: str
    advice: str
    columns: tuple[str, ...] = ()
    rows: tuple[Any, ...] = ()
    """The first hundred at most: by the input's index, or as a spreadsheet numbers a file's."""
