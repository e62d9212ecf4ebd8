"""What ``heldout inspect`` gives: its summary, which is printed and never stored, and its page."""

from typing import Literal

from msgspec import Struct

from heldout.analyses.checks.findings import Finding
from heldout.analyses.page import Page, Section, TextTable
from heldout.errors import count
from heldout.plain_data import Count, PositiveCount

MOST_COLUMNS = 300
VALUES_WIDTH = 30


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


def inspection_page(summary: InspectionSummary) -> Page:
    columns = summary.columns
    sections = [Section("Read as", facts=list(summary.read_as.items())), _columns(columns)]
    problems = [column.problem for column in columns if column.problem]
    if problems:
        sections.append(Section("To settle before these columns can be used", text=problems))
    headline = f"{count(summary.rows, 'row')} and {count(len(columns), 'column')}."
    qualifiers = [] if summary.findings or problems else ["The checks found nothing."]
    return Page("", headline, qualifiers, summary.findings, sections)


def _columns(columns: list[ColumnSummary]) -> Section:
    rows = [
        [column.name, _type(column), f"{column.missing:,}", f"{column.distinct:,}", _values(column)]
        for column in columns[:MOST_COLUMNS]
    ]
    table = TextTable(["column", "type", "missing", "distinct", "values"], rows, "llrrl")
    text = []
    if len(columns) > MOST_COLUMNS:
        text.append(f"The first {MOST_COLUMNS} are shown; --json has all.")
    return Section("Columns", table, text)


def _type(column: ColumnSummary) -> str:
    if column.problem or column.type is None:
        return "unclear"
    return f"{column.type} ({column.written})" if column.written else column.type


def _values(column: ColumnSummary) -> str:
    if column.range is not None:
        return " to ".join(_end_of_range(end) for end in column.range)
    commonest = column.commonest or []
    listed = ", ".join(commonest)
    if len(listed) <= VALUES_WIDTH and column.distinct == len(commonest):
        return listed
    return listed[: VALUES_WIDTH - 3] + "..."


def _end_of_range(end: float | str | None) -> str:
    if end is None:
        return "infinity"
    if isinstance(end, str):
        return end.removesuffix(" 00:00:00")
    digits = 10 if abs(end) >= 1e5 else 5
    return f"{end:.{digits}g}"
