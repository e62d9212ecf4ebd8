"""One sheet of an Excel or OpenDocument workbook."""

import io
import math

import python_calamine as calamine

from heldout.errors import InputError, quote, quoted, unknown
from heldout.tables.grid import Grid, grid_of
from heldout.tables.names import matching
from heldout.tables.reading import ReadLog

COVER_ROWS = 10
"""A sheet with no more rows than this gives way to a larger one."""


def read_sheet(content: bytes, sheet: str | int | None, log: ReadLog) -> Grid:
    """By its name or its number from 1; by default the first visible one that is no cover."""
    try:
        book = calamine.CalamineWorkbook.from_filelike(io.BytesIO(content))
        name = _first(book, log) if sheet is None else _named(book.sheet_names, str(sheet))
        rows = book.get_sheet_by_name(name).to_python(skip_empty_area=False)
    except calamine.CalamineError as error:
        raise InputError(
            f"It is no workbook, or it is damaged or has a password ({error})."
        ) from error
    log.facts["Sheet"] = quote(name)
    return grid_of(zip(*rows, strict=True), range(1, len(rows) + 1))


def _first(book: calamine.CalamineWorkbook, log: ReadLog) -> str:
    shown = [
        each.name
        for each in book.sheets_metadata
        if each.visible == calamine.SheetVisibleEnum.Visible
    ]
    sheets = {name: book.get_sheet_by_name(name) for name in shown}
    sizes = {name: (s.height, s.width) for name, s in sheets.items() if s.height}
    if not sizes:
        return book.sheet_names[0]
    tables = [name for name, (rows, columns) in sizes.items() if rows > COVER_ROWS and columns > 1]
    chosen = tables[0] if tables else max(sizes, key=lambda name: math.prod(sizes[name]))
    if others := [name for name in sizes if name != chosen]:
        log.notes.append(
            f"Read the sheet {quote(chosen)}. For {quoted(others, 'or')}, pass --sheet (sheet=)."
        )
    return chosen


def _named(names: list[str], sheet: str) -> str:
    if (name := matching(sheet, names)) is not None:
        return name
    if sheet.isdecimal() and 1 <= int(sheet) <= len(names):
        return names[int(sheet) - 1]
    raise unknown("sheet", sheet, names)
