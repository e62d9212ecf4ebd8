"""Reads one sheet of an Excel or OpenDocument workbook.

calamine holds a sheet as a full rectangle, so one stray cell can make it ask for gigabytes. So the
outline of each sheet, which says how far it reaches, is read from the XML before any is loaded.
"""

import functools
import io
import math
import posixpath
import re
import zipfile
from collections import Counter
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import IO, Any
from xml.etree import ElementTree
from xml.etree.ElementTree import ParseError

import numpy as np
import python_calamine as calamine

from heldout.data.reading.content import (
    BYTES_PER_CELL,
    MAX_COLUMNS,
    SMALL_BYTES,
    SMALL_CELLS,
    UNREADABLE,
    ZIP_START,
    check_growth,
    check_size,
    is_mostly_empty,
)
from heldout.data.reading.grid import Grid, grid_from_values
from heldout.data.reading.names import matching
from heldout.data.reading.options import ReadLog, ReadOptions
from heldout.errors import InputError, count, quote, quoted, unknown

_MAX_COVER_ROWS = 10
"""A sheet with no more rows than this is taken for a cover page."""

_MergedRange = tuple[tuple[int, int], tuple[int, int]]
"""The row and column, from 0, of the first cell and of the last."""

_BLOCK_BYTES = 1 << 22
_FILLED_CELL = re.compile(rb' r="([A-Z]+)(\d+)"[^>/]*>(?!</)')
_STYLED_CELL = rb' r="([A-Z]+)\d+"[^>/]* s="(?:%s)"[^>/]*>(?!</)'
_SHARED_TEXT_CELL = re.compile(rb' t="s"[^>]*>\s*<(?:\w+:)?v>(\d+)')
_START_OF_SHARED_TEXT = re.compile(rb"<(?:\w+:)?si\b")
_ODS_TABLE = "{urn:oasis:names:tc:opendocument:xmlns:table:1.0}"


@dataclass
class _Outline:
    """The rectangle from A1 that holds all of a sheet's values."""

    height: int = 0
    width: int = 0
    n_values: int = 0
    text_bytes: int = 0
    """The size of the texts that the file stores once, counted for each cell that shows one."""
    merged: list[_MergedRange] = field(default_factory=list)
    """Only of OpenDocument, whose merged cells calamine does not report."""
    percent_cells: Counter[int] = field(default_factory=Counter)
    """How many cells of each column, from 0, show their number as a percentage."""


def read_sheet(content: bytes, options: ReadOptions, log: ReadLog) -> Grid:
    """Read the sheet that was given, or else training's if the workbook has it."""
    if options.sheet is None and options.training.sheet is not None:
        with suppress(InputError):
            return _read_sheet(content, replace(options, sheet=options.training.sheet), log)
    return _read_sheet(content, options, log)


def _read_sheet(content: bytes, options: ReadOptions, log: ReadLog) -> Grid:
    """Read the sheet that the options name or number, or else the first that holds a table."""
    try:
        outlines, is_ods = _sheet_outlines(content)
        if is_ods:  # all of its sheets are loaded when it is opened
            for name, outline in outlines.items():
                _check_outline(name, outline, len(content))
        book = calamine.CalamineWorkbook.from_filelike(io.BytesIO(content))
        if options.sheet is None:
            name = _default_sheet(book, outlines, log)
        else:
            name = _find_sheet(str(options.sheet), book.sheet_names)
        outline = outlines.get(name) or _loaded_outline(book, name, len(content))
        _check_outline(name, outline, len(content))
        sheet = book.get_sheet_by_name(name, load_merged_cells=not is_ods)
        merged = outline.merged if is_ods else sheet.merged_cell_ranges or []
        rows = sheet.to_python(skip_empty_area=False)
        del sheet  # frees its memory before the cells are converted
    except (calamine.CalamineError, ParseError, KeyError, *UNREADABLE) as error:
        raise InputError(
            f"It is not a workbook, or it is damaged or has a password ({error})."
        ) from error
    log.facts["Sheet"] = quote(name)
    _fill_merged(rows, _flatten_header(rows, merged) if options.header is None else merged, log)
    grid = _as_grid(rows)
    percentages = (
        j
        for j, n in outline.percent_cells.items()
        if n > sum(isinstance(row[j], float | int) for row in rows) / 2
    )
    return replace(grid, percentages=frozenset(percentages))


def _loaded_outline(book: calamine.CalamineWorkbook, name: str, file_bytes: int) -> _Outline:
    """Return the outline of a sheet in a binary format, where a value takes at least a byte."""
    last_row, last_column = book.get_sheet_by_name(name, load_merged_cells=False).end or (-1, -1)
    return _Outline(last_row + 1, last_column + 1, n_values=file_bytes)


def _check_outline(name: str, outline: _Outline, file_bytes: int) -> None:
    n_cells = outline.height * outline.width
    if is_mostly_empty(n_cells, outline.n_values):
        raise InputError(
            f"The sheet {quote(name)} reaches to row {outline.height:,} and column "
            f"{_column_letters(outline.width)}, but is nearly all empty, and would take too much "
            "memory. Delete the stray cells beyond its table."
        )
    check_size(n_cells * BYTES_PER_CELL)
    check_growth(outline.text_bytes, file_bytes, "Save it without the column of long texts.")


def _as_grid(rows: list[list[Any]]) -> Grid:
    """Return the grid of the rows. The blank ones, which may be a million, are converted once."""
    filled = [i for i, row in enumerate(rows) if row.count("") < len(row)]
    blank = [""] * max(map(len, rows), default=0)
    distinct = grid_from_values(zip(blank, *(rows[i] for i in filled), strict=True), rows=())
    choice = np.zeros(len(rows), int)
    choice[filled] = np.arange(1, len(filled) + 1)
    columns = [cells.take(choice) for cells in distinct.columns]
    return replace(distinct, columns=columns, rows=np.arange(1, len(rows) + 1))


def _default_sheet(
    book: calamine.CalamineWorkbook, outlines: Mapping[str, _Outline], log: ReadLog
) -> str:
    """Return the first visible sheet that is not a cover page or, if all are, the largest."""
    sizes = {}
    for metadata in book.sheets_metadata:
        if metadata.visible == calamine.SheetVisibleEnum.Visible:
            height, width = _sheet_size(
                book, metadata.name, outlines.get(metadata.name, _Outline())
            )
            if height:
                sizes[metadata.name] = (height, width)
    if not sizes:
        return book.sheet_names[0]
    tables = [name for name, (rows, width) in sizes.items() if rows > _MAX_COVER_ROWS and width > 1]
    chosen = tables[0] if tables else max(sizes, key=lambda name: math.prod(sizes[name]))
    if others := [name for name in sizes if name != chosen]:
        log.notes.append(
            f"Read the sheet {quote(chosen)}. For {quoted(others, 'or')}, pass --sheet (sheet=)."
        )
    return chosen


def _sheet_size(book: calamine.CalamineWorkbook, name: str, outline: _Outline) -> tuple[int, int]:
    """Return a sheet's height and width; from its outline, if it is too large to load for that."""
    if outline.height * outline.width > SMALL_CELLS or outline.text_bytes > SMALL_BYTES:
        return outline.height, outline.width
    sheet = book.get_sheet_by_name(name, load_merged_cells=False)
    return sheet.height, sheet.width


def _find_sheet(sheet: str, names: list[str]) -> str:
    if (name := matching(sheet, names)) is not None:
        return name
    if sheet.isdecimal() and 1 <= int(sheet) <= len(names):
        return names[int(sheet) - 1]
    raise unknown("sheet", sheet, names)


def _fill_merged(rows: list[list[Any]], merged: list[_MergedRange], log: ReadLog) -> None:
    """Copy the value of each merged range to its other cells.

    A row with no value outside the range is left alone. It is a title, a footnote, or the lower
    part of one tall row.
    """
    filled = []
    for (top, left), (bottom, right) in _with_a_value(rows, merged):
        for i, row in enumerate(rows[top : bottom + 1], top):
            if any(value != "" for value in row[:left] + row[right + 1 :]):
                columns = range(left, min(right + 1, len(row)))
                filled += [(i, j) for j in columns if row[j] == ""]
                row[left : columns.stop] = [rows[top][left]] * len(columns)
    if filled:
        i, j = filled[0]
        log.notes.append(
            f"Filled {count(len(filled), 'merged cell')} with the value shown there, such as "
            f"{_column_letters(j + 1)}{i + 1} with {quote(rows[i][j])}."
        )


def _flatten_header(rows: list[list[Any]], merged: list[_MergedRange]) -> list[_MergedRange]:
    """Put all the names of a header of two levels in its lower row, and return the other ranges.

    Such a header is the first row with several values, if some of them span columns, as the
    headings of groups, and some are words that span rows, as the names of columns in no group.
    """
    first = next((i for i, row in enumerate(rows) if len(row) - row.count("") > 1), None)
    in_first = [(start, end) for start, end in _with_a_value(rows, merged) if start[0] == first]
    tall = [(start, end) for start, end in in_first if start[1] == end[1] and end[0] < len(rows)]
    if not 0 < len(tall) < len(in_first):
        return merged
    if not all(isinstance(rows[top][left], str) for (top, left), _ in tall):
        return merged
    for (top, column), (bottom, _) in tall:
        rows[bottom][column], rows[top][column] = rows[top][column], ""
    return [cells for cells in merged if cells not in in_first]


def _with_a_value(rows: list[list[Any]], merged: list[_MergedRange]) -> list[_MergedRange]:
    """Return the ranges that are not empty, from the top down."""
    return [
        ((top, left), end)
        for (top, left), end in sorted(merged)
        if top < len(rows) and left < len(rows[top]) and rows[top][left] != ""
    ]


def _sheet_outlines(content: bytes) -> tuple[dict[str, _Outline], bool]:
    """Return each sheet's outline by name (none for .xls and .xlsb), and whether it is .ods."""
    if not content.startswith(ZIP_START):
        return {}, False
    archive = zipfile.ZipFile(io.BytesIO(content))
    if "content.xml" in archive.namelist():
        return _ods_outlines(archive.open("content.xml")), True
    return _xlsx_outlines(archive) if "xl/workbook.xml" in archive.namelist() else {}, False


def _column_letters(number: int) -> str:
    """Return the name of the column with this number from 1: A to Z, then AA."""
    before, last = divmod(number - 1, 26)
    return (_column_letters(before) if before else "") + chr(ord("A") + last)


def _xlsx_outlines(archive: zipfile.ZipFile) -> dict[str, _Outline]:
    links = ElementTree.fromstring(archive.read("xl/_rels/workbook.xml.rels"))
    path_of = {
        link.get("Id"): posixpath.join("xl", link.get("Target", "")).lstrip("/") for link in links
    }
    text_sizes = []
    if "xl/sharedStrings.xml" in archive.namelist():
        _, *texts = _START_OF_SHARED_TEXT.split(archive.read("xl/sharedStrings.xml"))
        text_sizes = list(map(len, texts))
    outlines, percent_styles = {}, _percent_styles(archive)
    for sheet in ElementTree.fromstring(archive.read("xl/workbook.xml")).iterfind(".//{*}sheet"):
        link = next((value for key, value in sheet.items() if key.endswith("}id")), None)
        if path_of.get(link) in archive.namelist():
            xml = archive.open(path_of[link])
            outlines[sheet.get("name", "")] = _xlsx_outline(xml, text_sizes, percent_styles)
    return outlines


def _percent_styles(archive: zipfile.ZipFile) -> list[bytes]:
    """Return the numbers of the cell styles that show a percentage."""
    if "xl/styles.xml" not in archive.namelist():
        return []
    styles = ElementTree.fromstring(archive.read("xl/styles.xml"))
    formats = {"9", "10"}  # the built-in 0% and 0.00%
    for custom in styles.iterfind("{*}numFmts/*"):
        if "%" in re.sub(r'"[^"]*"|[\\_*].', "", custom.get("formatCode", "")):
            formats.add(custom.get("numFmtId", ""))
    of_cells = enumerate(styles.iterfind("{*}cellXfs/*"))
    return [b"%d" % number for number, style in of_cells if style.get("numFmtId") in formats]


def _xlsx_outline(xml: IO[bytes], text_sizes: list[int], percent_styles: list[bytes]) -> _Outline:
    """Search a sheet's XML as bytes, which takes a small part of the time that parsing it would."""
    outline = _Outline()
    for block in _blocks(xml):
        if cells := _FILLED_CELL.findall(block):
            columns, rows = zip(*cells, strict=True)
            outline.n_values += len(cells)
            outline.height = max(outline.height, *map(int, set(rows)))
            outline.width = max(outline.width, *map(_column_number, set(columns)))
        if percent_styles:
            styled = re.findall(_STYLED_CELL % b"|".join(percent_styles), block)
            outline.percent_cells.update(_column_number(letters) - 1 for letters in styled)
        shown = map(int, _SHARED_TEXT_CELL.findall(block))
        outline.text_bytes += sum(text_sizes[k] for k in shown if k < len(text_sizes))
    return outline


def _blocks(xml: IO[bytes]) -> Iterator[bytes]:
    """Yield the XML in blocks that end with a row, so that no cell is cut in two."""
    rest = b""
    while block := xml.read(_BLOCK_BYTES):
        rows, end, after = block.rpartition(b"row>")
        if end:
            yield rest + rows + end
            rest = b""
        rest += after
    yield rest


def _column_number(letters: bytes) -> int:
    return functools.reduce(lambda number, letter: 26 * number + letter - ord("@"), letters, 0)


def _ods_outlines(xml: IO[bytes]) -> dict[str, _Outline]:
    outlines = {}
    outline, row = _Outline(), 0
    for _, element in ElementTree.iterparse(xml):
        if element.tag == f"{_ODS_TABLE}table-row":
            n_rows = _ods_count(element, "rows-repeated")
            _add_ods_row(outline, element, row, n_rows)
            row += n_rows
            element.clear()
        elif element.tag == f"{_ODS_TABLE}table":
            outlines[element.get(f"{_ODS_TABLE}name", "")] = outline
            outline, row = _Outline(), 0
    return outlines


def _add_ods_row(outline: _Outline, cells: ElementTree.Element, row: int, n_rows: int) -> None:
    column = 0
    for cell in cells:
        n_columns = _ods_count(cell, "columns-repeated")
        if any(key.endswith("}value-type") for key in cell.attrib):
            outline.height = row + n_rows
            outline.width = max(outline.width, column + n_columns)
            outline.n_values += 1
            outline.text_bytes += n_rows * n_columns * sum(map(len, cell.itertext()))
            if "percentage" in cell.attrib.values():
                outline.percent_cells.update(
                    dict.fromkeys(range(column, column + min(n_columns, MAX_COLUMNS)), n_rows)
                )
            last_row = row + _ods_count(cell, "rows-spanned") - 1
            last_column = column + _ods_count(cell, "columns-spanned") - 1
            if (last_row, last_column) != (row, column):
                outline.merged.append(((row, column), (last_row, last_column)))
        column += n_columns


def _ods_count(element: ElementTree.Element, what: str) -> int:
    return int(element.get(f"{_ODS_TABLE}number-{what}", 1))
