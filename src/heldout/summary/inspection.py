"""The summary of ``heldout inspect``. It is printed, and never stored."""

from typing import Literal

from msgspec import Struct

from heldout.plain_data import Count, PositiveCount
from heldout.summary.findings import Finding


class ColumnSummary(Struct, frozen=True):
    name: str
    type: str | None
    written: str | None
    """How the file wrote it, where that is not plain."""
    problem: str | None
    """What must be settled before it can be used."""
    missing: Count
    distinct: Count
    range: list[int | float | str | None] | None
    """The least and the greatest of numbers or dates. None stands for an infinite end."""
    commonest: list[str] | None
    """The commonest values of a column that has no range."""


class InspectionSummary(Struct, frozen=True):
    format: PositiveCount
    kind: Literal["inspect"]
    rows: Count
    read_as: dict[str, str]
    notes: list[str]
    columns: list[ColumnSummary]
    findings: list[Finding]
