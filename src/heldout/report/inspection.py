"""The page of ``heldout inspect``."""

from typing import Any

from heldout.errors import count
from heldout.report.page import Page, Section, Summary, Table

MOST_COLUMNS, VALUES_WIDTH = 300, 30


def inspection_page(summary: Summary) -> Page:
    columns = summary["columns"]
    rows = [
        [c["name"], _type(c), f"{c['missing']:,}", f"{c['distinct']:,}", _values(c)]
        for c in columns[:MOST_COLUMNS]
    ]
    table = Table(["column", "type", "missing", "distinct", "values"], rows, "llrrl")
    more = [f"The first {MOST_COLUMNS} are shown; --json has all."] * (len(columns) > MOST_COLUMNS)
    sections = [
        Section("Read as", facts=list(summary["read_as"].items())),
        Section("Columns", table, more),
    ]
    if problems := [column["problem"] for column in columns if column["problem"]]:
        sections.append(Section("To settle before these columns can be used", text=problems))
    headline = f"{count(summary['rows'], 'row')} and {count(len(columns), 'column')}."
    return Page(
        "",
        headline,
        [] if summary["findings"] else ["The checks found nothing."],
        summary["findings"],
        sections,
    )


def _type(column: dict[str, Any]) -> str:
    written = f" ({column['written']})" if column["written"] else ""
    return "unclear" if column["problem"] else column["type"] + written


def _values(column: dict[str, Any]) -> str:
    if column["range"] is not None:
        ends = (
            e.removesuffix(" 00:00:00")
            if isinstance(e, str)
            else "infinity"
            if e is None
            else f"{e:.{10 if abs(e) >= 1e5 else 5}g}"
            for e in column["range"]
        )
        return " to ".join(ends)
    listed = ", ".join(column["commonest"])
    whole = len(listed) <= VALUES_WIDTH and column["distinct"] == len(column["commonest"])
    return listed if whole else listed[: VALUES_WIDTH - 3] + "..."
