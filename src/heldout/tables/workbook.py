"""One sheet of an Excel or OpenDocument workbook."""

import io
import math

import python_calamine as calamine

from heldout.errors import InputError, quote, quoted, unknown
from heldout.tables.grid import Grid, grid_from_values
from heldout.tables.log import ReadLog
from heldout.tables.names import matching

MAX_COVER_ROWS = 10
"""A sheet with no more rows than this is taken for a cover page."""


def read_sheet(content: bytes, sheet: str | int | None, log: ReadLog) -> Grid:
    """Read the sheet with this name or this number from 1, or else the first that holds a table."""
    try:
        book = calamine.CalamineWorkbook.from_filelike(io.BytesIO(content))
        if sheet is None:
            name = _default_sheet(book, log)
        else:
            name = _find_sheet(str(sheet), book.sheet_names)
        rows = book.get_sheet_by_name(name).to_python(skip_empty_area=False)
    except calamine.CalamineError as error:
        raise InputError(
            f"It is not a workbook, or it is damaged or has a password ({error})."
        ) from error
    log.facts["Sheet"] = quote(name)
    return grid_from_values(zip(*rows, strict=True), range(1, len(rows) + 1))


def _default_sheet(book: calamine.CalamineWorkbook, log: ReadLog) -> str:
    """Return the first visible sheet that is not a cover page or, if all are, the largest."""
    sizes = {}
    for metadata in book.sheets_metadata:
        if metadata.visible == calamine.SheetVisibleEnum.Visible:
            sheet = book.get_sheet_by_name(metadata.name)
            if sheet.height:
                sizes[metadata.name] = (sheet.height, sheet.width)
    if not sizes:
        return book.sheet_names[0]
    tables = [name for name, (rows, width) in sizes.items() if rows > MAX_COVER_ROWS and width > 1]
    chosen = tables[0] if tables else max(sizes, key=lambda name: math.prod(sizes[name]))
    if others := [name for name in sizes if name != chosen]:
        log.notes.append(
            f"Read the sheet {quote(chosen)}. For {quoted(others, 'or')}, pass --sheet (sheet=)."
        )
    return chosen


def _find_sheet(sheet: str, names: list[str]) -> str:
    if (name := matching(sheet, names)) is not None:
        return name
    if sheet.isdecimal() and 1 <= int(sheet) <= len(names):
        return names[int(sheet) - 1]
    raise unknown("sheet", sheet, names)
