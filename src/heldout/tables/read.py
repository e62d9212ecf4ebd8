"""The one reader behind ``read_table`` and every command."""

import re
import warnings
from collections.abc import Collection, Mapping
from dataclasses import replace
from os import PathLike
from typing import Any

import pandas as pd
import pyarrow as pa

from heldout.errors import FILE_ROW, InputError, quote, quoted
from heldout.tables.content import ZIP, as_text, find_file, read_content
from heldout.tables.delimited import read_delimited
from heldout.tables.grid import Grid, each_column
from heldout.tables.kinds import (
    DECIMAL_COMMA,
    MISSING_AMONG_TEXT,
    TextColumn,
    lost_a_code,
    without_missing,
)
from heldout.tables.layout import find_table
from heldout.tables.names import column_names, find_column, matching, spelled_as
from heldout.tables.numbers import decimal_mark, mark_of_file
from heldout.tables.reading import Reading, ReadLog, Table
from heldout.tables.records import read_json, read_parquet
from heldout.tables.workbook import read_sheet

OLD_EXCEL = b"\xd0\xcf\x11\xe0"
JSON_START = re.compile(r'\s*(\[\s*)?\{\s*["}]|(.*\n){1,3}\{\s*"[^\t\n]*\}\r?\n')
"""Records that follow a comment are JSON too, so that the message names the line in their way."""


def read_table(
    path: str | PathLike[str],
    *,
    encoding: str | None = None,
    delimiter: str | None = None,
    sheet: str | int | None = None,
    header: int | None = None,
    rows: tuple[int | None, int | None] | None = None,
    decimal: str | None = None,
    dates: str | None = None,
    missing: str | Collection[str] = (),
    not_missing: str | Collection[str] = (),
    types: Mapping[str, str] | None = None,
) -> pd.DataFrame:
    """Read CSV, TSV, Excel, Parquet or JSON Lines, as people save them.

    What is ambiguous raises ``InputError``, and what is left out gives a warning. Rows are
    numbered as a spreadsheet shows them, from 1.

    Parameters
    ----------
    path : path
        It may be packed with gzip, bzip2, xz or zip. ``"-"`` is standard input.
    encoding, delimiter : str, optional
    sheet : str or int, optional
    header : int, optional
        The row of the column names, or 0 for none.
    rows : (first, last), optional
        The rows that hold data; either may be None. No row is then taken for units or totals.
    decimal : {".", ","}, optional
    dates : {"dmy", "mdy", "ymd"}, optional
    missing, not_missing : str or list of str
        Further spellings of a missing cell; and usual ones, such as ``NA``, that are real values.
    types : dict, optional
        From a column to ``"number"``, ``"category"``, ``"date"`` or ``"boolean"``.
    """
    spellings = (
        [each] if isinstance(each, str) else list(map(str, each)) for each in (missing, not_missing)
    )
    table = read(
        path,
        Reading(
            encoding,
            delimiter,
            sheet,
            header,
            rows,
            decimal,
            dates,
            next(spellings),
            next(spellings),
            types or {},
        ),
    )
    for name in types or ():
        find_column(name, table.frame.columns)
    frame = table.usable(table.frame.columns)
    for note in table.log.notes:
        warnings.warn(note, stacklevel=2)
    return frame.reset_index(drop=True)


def read(path: str | PathLike[str], reading: Reading) -> Table:
    file, log = find_file(path), ReadLog()
    try:
        header, grid = _cells(read_content(file), reading, log)
    except InputError as error:
        raise InputError(f"Cannot read {quote(path, 200)}. {error}") from error
    names = spelled_as(reading.expected, column_names(header, log))
    kinds = {name: kind for name, kind in reading.expected.items() if kind is not None}
    kinds |= {matching(name, names) or name: kind for name, kind in reading.types.items()}
    frame = pd.DataFrame(_typed(names, grid, kinds, reading, log), copy=False)
    empty = [
        name
        for name, cells in frame.items()
        if len(frame) and name not in kinds and not cells.count()
    ]
    if empty:
        log.notes.append(f"There is no value in {quoted(empty)}.")
    index = pd.Index(grid.rows, name=FILE_ROW)
    verbatim = _verbatim(names, grid, reading) if reading.verbatim else {}
    return Table(frame.set_axis(index), log, pd.DataFrame(verbatim, index))


def _verbatim(names: list[str], grid: Grid, reading: Reading) -> dict[str, Any]:
    """Of the columns that the file holds as text. Only what the user calls missing is blanked."""
    literal = replace(reading, not_missing={*MISSING_AMONG_TEXT} - {"", *reading.missing})
    return {
        name: TextColumn(name, without_missing(cells, literal), grid.rows, ".", literal, ReadLog())
        .typed("category")
        .array
        for name, cells in zip(names, grid.columns, strict=True)
        if _stored_kind(cells.type) == "text"
    }


def _cells(content: bytes, reading: Reading, log: ReadLog) -> tuple[list[str], Grid]:
    if content.startswith((ZIP, OLD_EXCEL)):
        log.facts["Format"] = "workbook"
        return find_table(read_sheet(content, reading.sheet, log), reading, log)
    if reading.sheet is not None:
        raise InputError("It is no workbook, so it has no sheets.")
    if content.startswith(b"PAR1\x15") or content.endswith(b"\0PAR1"):
        log.facts["Format"] = "Parquet"
        return read_parquet(content)
    if not content:
        raise InputError("It is empty.")
    text, encoding = as_text(content, reading.encoding)
    is_json = JSON_START.match(text)
    log.facts |= {
        "Format": "JSON" if is_json else "delimited text",
        "Encoding": "ASCII"
        if content.isascii() and len(text) == len(content)
        else encoding.lower(),
    }
    del content
    if is_json:
        return read_json(text)
    return find_table(read_delimited(text, reading.delimiter, log), reading, log)


def _typed(
    names: list[str], grid: Grid, kinds: Mapping[str, str], reading: Reading, log: ReadLog
) -> dict[str, Any]:
    columns: dict[str, Any] = dict(zip(names, grid.columns, strict=True))
    given, exact = {}, set()
    for j, (name, cells) in enumerate(columns.items()):
        stored = _stored_kind(cells.type)
        if stored == "nested":
            log.problems[name] = (
                f"Column {quote(name)} holds lists or bytes, and not single values. Leave it "
                "out with --drop."
            )
            columns[name] = cells.to_pandas()
        elif stored != "text" and kinds.get(name, stored) == stored:
            columns[name] = _as_stored(cells)
        else:
            given[name] = cells
            if j in grid.stored or stored == "number":
                exact.add(name)

    def looked_at(name: str) -> tuple[pa.Array, str | None]:
        cells = without_missing(given[name], reading)
        return cells, "stored" if name in exact else reading.decimal or decimal_mark(cells)

    texts = dict(zip(given, each_column(looked_at, given), strict=True))
    trained = "," if DECIMAL_COMMA in reading.written.values() else None
    usual = mark_of_file((mark for _, mark in texts.values()), grid.decimal or trained)

    def typed(name: str) -> tuple[Any, ReadLog]:
        (cells, mark), own = texts[name], ReadLog()
        if "NA" not in reading.missing and lost_a_code(given[name], cells):
            own.notes.append(
                f"Took NA in {quote(name)} as missing. If it is a code, pass --not-missing NA "
                "(not_missing=)."
            )
        mark = {"?": usual, "stored": ".", None: "."}.get(mark, mark)
        return TextColumn(name, cells, grid.rows, mark, reading, own).typed(kinds.get(name)), own

    for name, (values, own) in zip(texts, each_column(typed, texts), strict=True):
        columns[name] = values
        log.add(own)
    return columns


def _stored_kind(stored: pa.DataType) -> str:
    is_ = pa.types
    if is_.is_nested(stored) or is_.is_binary(stored) or is_.is_large_binary(stored):
        return "nested"
    if (
        is_.is_integer(stored)
        or is_.is_floating(stored)
        or is_.is_decimal(stored)
        or is_.is_duration(stored)
    ):
        return "number"
    if is_.is_timestamp(stored) or is_.is_date(stored):
        return "date"
    return (
        "boolean" if is_.is_boolean(stored) else "category" if is_.is_dictionary(stored) else "text"
    )


def _as_stored(cells: pa.Array) -> pd.Series:
    if pa.types.is_decimal(cells.type):
        cells = cells.cast(pa.float64())
    if pa.types.is_boolean(cells.type) and cells.null_count:
        return cells.to_pandas().astype("boolean")
    return cells.to_pandas(date_as_object=False)
