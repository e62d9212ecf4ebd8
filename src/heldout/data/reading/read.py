"""Reads a file as a typed table: the one reader behind ``read_table`` and every command.

The content tells the format, whose module cuts it into a ``Grid`` of cells. ``layout`` finds the
table among the cells of text and sheets, and ``column_types`` types the columns of every format.
"""

import re
import warnings
from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from os import PathLike

import pandas as pd
import pyarrow as pa

from heldout.data.reading.arff import ARFF_START, read_arff
from heldout.data.reading.column_types import typed_columns, verbatim_columns
from heldout.data.reading.content import FEWER_ROWS, ZIP_START, decode, find_file, read_content
from heldout.data.reading.delimited import read_delimited
from heldout.data.reading.grid import Grid
from heldout.data.reading.json_lines import read_json
from heldout.data.reading.layout import find_table
from heldout.data.reading.names import find_column, matching, respell, tidy
from heldout.data.reading.options import ReadLog, ReadOptions, as_spellings
from heldout.data.reading.parquet import read_parquet
from heldout.data.reading.reading import DateOrder, DecimalOption, Reading, attach
from heldout.data.reading.statistics_packages import STATISTICS_PACKAGES, with_labels
from heldout.data.reading.table import TypedTable
from heldout.data.reading.workbook import read_sheet
from heldout.data.text import DECLARED_TEXT, is_text
from heldout.errors import FILE_ROW, InputError, flag_value, quote, quoted, series

_XLS_START = b"\xd0\xcf\x11\xe0"
_JSON_START = re.compile(r'\s*(\[\s*)?\{\s*["}]|(.*\n){1,3}\{\s*"[^\t\n]*\}\r?\n')
"""Records that follow a comment count as JSON too, so that the message names the comment's line."""

_SAMPLE_CELLS = 50
_WORD_OF_DELIMITER = {" ": "space", "\t": "tab"}


def read_table(
    path: str | PathLike[str],
    *,
    encoding: str | None = None,
    delimiter: str | None = None,
    sheet: str | int | None = None,
    header: int | None = None,
    rows: tuple[int | None, int | None] | None = None,
    decimal: DecimalOption | None = None,
    dates: DateOrder | None = None,
    last_year: int | None = None,
    missing: str | Collection[str] = (),
    not_missing: str | Collection[str] = (),
    types: Mapping[str, str] | None = None,
) -> pd.DataFrame:
    """Read a table from a file, as people save it.

    The format is told from the content: delimited text such as CSV, an Excel or OpenDocument
    workbook, Parquet, JSON Lines, ARFF, Stata (.dta), SAS (.sas7bdat, .xpt) or SPSS (.sav, .zsav,
    .por). Nominal attributes and value labels give categorical columns in the file's order, and
    codes that the file declares missing are missing.

    What is ambiguous raises ``InputError``, and what is left out gives a warning. Rows are
    numbered as a spreadsheet shows them, from 1. The frame carries how it was read in its
    ``attrs``, so a model that is trained on it reads new rows alike.

    Parameters
    ----------
    path : path
        It may be compressed with gzip, bzip2, xz or zip. ``"-"`` is standard input.
    encoding, delimiter : str, optional
    sheet : str or int, optional
    header : int, optional
        The row of the column names, or 0 for none.
    rows : (first, last), optional
        The rows that hold data; either may be None. No row is then taken for units or totals.
    decimal : {".", ","}, optional
    dates : {"dmy", "mdy", "ymd"}, optional
    last_year : int, optional
        The latest year that one of two digits can stand for.
    missing, not_missing : str or list of str
        Further spellings of a missing cell; and usual ones, such as ``NA`` or 9999, that are real.
    types : dict, optional
        From a column to ``"number"``, ``"category"``, ``"date"``, ``"boolean"`` or ``"text"``.
        For a column with value labels, ``"number"`` gives the codes.
    """
    options = ReadOptions(
        encoding=encoding,
        delimiter=delimiter,
        sheet=sheet,
        header=header,
        rows=rows,
        decimal=decimal,
        dates=dates,
        last_year=last_year,
        missing=as_spellings(missing),
        not_missing=as_spellings(not_missing),
        types=types or {},
    )
    table = read(path, options)
    for name in options.types:
        find_column(name, table.frame.columns)
    frame = table.usable(table.frame.columns)
    for note in table.log.notes:
        warnings.warn(note, stacklevel=2)
    return frame.reset_index(drop=True)


def read(path: str | PathLike[str], options: ReadOptions) -> TypedTable:
    """Read a file. A column that cannot be typed stays text, and the log has its problem."""
    file = find_file(path)
    log = ReadLog()
    try:
        header, grid = _read_cells(read_content(file), options, log)
    except InputError as error:
        raise InputError(f"Cannot read {quote(path, 200)}. {error}") from error
    except MemoryError:
        raise InputError(f"Cannot read {quote(path, 200)}. Memory ran out. {FEWER_ROWS}") from None
    names = respell(_column_names(header, log), like=options.expected)
    _note_one_column(names, grid, options, log)
    kinds = {name: kind for name, kind in options.expected.items() if kind is not None}
    declared = {matching(name, names) or name: kind for name, kind in options.types.items()}
    kinds |= declared
    grid = with_labels(names, grid, kinds, log)
    frame = pd.DataFrame(typed_columns(names, grid, replace(options, types=kinds), log), copy=False)
    _mark_declared(frame, declared, options.not_missing)

    empty = [name for name, cells in frame.items() if name not in kinds and not cells.count()]
    if empty and len(frame):
        log.notes.append(f"There is no value in {quoted(empty)}.")
    index = pd.Index(grid.rows, name=FILE_ROW)
    verbatim = verbatim_columns(names, grid, options) if options.verbatim else {}
    del grid
    pa.default_memory_pool().release_unused()  # it would keep several times the table's size
    frame = frame.set_axis(index)
    attach(_reading(options, declared, log), frame)
    return TypedTable(frame, log, pd.DataFrame(verbatim, index))


def _column_names(header: Sequence[str], log: ReadLog) -> list[str]:
    """Return a distinct name for each cell of the header, as pandas would give them."""
    names = [" ".join(tidy(cell).splitlines()) or f"Unnamed: {j}" for j, cell in enumerate(header)]
    taken = set(names)
    seen = set()
    original_of = {}
    for j, name in enumerate(names):
        if name in seen:
            number = 1
            while f"{name}.{number}" in taken:
                number += 1
            names[j] = f"{name}.{number}"
            taken.add(names[j])
            original_of[names[j]] = name
        seen.add(name)
    if original_of:
        repeated = dict.fromkeys(map(quote, original_of.values()))
        log.notes.append(
            f"More than one column is named {series(repeated)}; read the later ones as "
            f"{quoted(original_of)}."
        )
    return names


def _reading(options: ReadOptions, types: dict[str, str], log: ReadLog) -> Reading:
    return Reading(
        missing=tuple(options.missing),
        not_missing=tuple(options.not_missing),
        dates=options.dates,
        written=log.columns,
        took_na=tuple(log.took_na),
        columns=tuple(log.header),
        delimiter=log.delimiter,
        encoding=options.encoding,
        sheet=None if options.sheet is None else str(options.sheet),
        header=None if options.header is None else int(options.header),
        decimal=options.decimal,
        types=types,
    )


def _mark_declared(
    frame: pd.DataFrame, declared: Mapping[str, str], not_missing: Collection[str]
) -> None:
    """Make what the user said of columns of strings go along with the frame."""
    if texts := [name for name in frame if declared.get(name) == "text"]:
        frame.attrs[DECLARED_TEXT] = texts
    for name, cells in frame.items():
        has_kept_value = not_missing and cells.dtype.kind == "O" and cells.isin(not_missing).any()
        if declared.get(name) == "category" or (has_kept_value and not is_text(cells)):
            frame[name] = cells.astype("category")


def _read_cells(content: bytes, options: ReadOptions, log: ReadLog) -> tuple[list[str], Grid]:
    """Tell the format from the content, and return the header's cells and the data."""
    if content.startswith((ZIP_START, _XLS_START)):
        log.facts["Format"] = "workbook"
        return find_table(read_sheet(content, options, log), options, log)
    if options.sheet is not None:
        raise InputError("It is not a workbook, so it has no sheets.")
    if content.startswith(b"PAR1\x15") or content.endswith(b"\0PAR1"):
        log.facts["Format"] = "Parquet"
        return read_parquet(content)
    for package, (start, read_package) in STATISTICS_PACKAGES.items():
        if start.match(content):
            log.facts["Format"] = package
            return read_package(content, options)
    if not content:
        raise InputError("It is empty.")

    text, encoding = _decode(content, options)
    is_ascii = content.isascii() and len(text) == len(content)
    del content  # frees its memory before the text is parsed
    is_arff, is_json = ARFF_START.match(text), _JSON_START.match(text)
    log.facts["Format"] = "ARFF" if is_arff else "JSON" if is_json else "delimited text"
    log.facts["Encoding"] = "ASCII" if is_ascii else encoding.lower()
    if is_arff:
        return read_arff(text, options.missing, log)
    if is_json:
        return read_json(text, log)
    return find_table(read_delimited(text, options, log), options, log)


def _decode(content: bytes, options: ReadOptions) -> tuple[str, str]:
    """Decode with the encoding that was given, or else with training's unless it is Unicode."""
    if not options.encoding and options.training.encoding:
        with suppress(InputError):
            text, encoding = decode(content, None)
            if encoding.lower().startswith("utf"):
                return text, encoding
    return decode(content, options.encoding or options.training.encoding)


def _note_one_column(names: list[str], grid: Grid, options: ReadOptions, log: ReadLog) -> None:
    """Add a note if there is one column, unless it is all that a model needs."""
    if len(names) != 1 or (options.expected and options.expected.keys() <= set(names)):
        return
    note = f"There is only one column, {quote(names[0])}."
    if "Delimiter" in log.facts and not options.join_keys:
        header = [] if options.header == 0 else names
        lines = grid.columns[0][:_SAMPLE_CELLS].to_pylist() + header
        if delimiter := _likely_delimiter(lines):
            note += f" If it should be several, pass --delimiter {delimiter} (delimiter=)."
    log.notes.append(note)


def _likely_delimiter(lines: list[str]) -> str | None:
    """Return the commonest mark that every line has, as it is typed after the flag."""
    marks = [
        mark
        for mark in dict.fromkeys(lines[0] if lines else "")
        if not mark.isalnum() and mark != '"' and all(mark in line for line in lines)
    ]
    if not marks:
        return None
    mark = max(marks, key=lambda mark: min(line.count(mark) for line in lines))
    return _WORD_OF_DELIMITER.get(mark) or flag_value(mark)
