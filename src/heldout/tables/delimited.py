"""CSV and its relatives, parsed by Arrow."""

import csv
import io
import itertools
import re
from collections import Counter
from collections.abc import Callable
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from heldout.errors import InputError
from heldout.tables.dialect import NO_DELIMITER, Dialect, find_dialect
from heldout.tables.grid import Grid, map_in_threads
from heldout.tables.limits import MAX_CELL_BYTES, MAX_COLUMNS, check_width
from heldout.tables.log import ReadLog
from heldout.tables.numbers import DecimalMark
from heldout.tables.options import ReadOptions
from heldout.tables.plain_csv import as_plain_csv
from heldout.tables.reading import Reading
from heldout.tables.stray_quotes import open_quote_error
from heldout.tables.white_space import ANY_GAP, WIDE_GAP

DELIMITER_NAMES = {
    ",": "comma",
    ";": "semicolon",
    "\t": "tab",
    "|": "bar",
    ANY_GAP: "space",
    WIDE_GAP: "two or more spaces",
    NO_DELIMITER: "none",
}
EXCEL_SEP_LINE = re.compile(r'(?i)"?sep=(?P<delimiter>\\t|[^"\r\n\0])"?[,;\t ]*(?=[\r\n])')
"""A spreadsheet that saves the file again may quote this line, or pad it with empty cells."""
SAMPLE_LINES = 60
# Arrow parses a block at a time. A block must hold a whole row, and a small one is quicker.
BLOCK_BYTES = 1 << 22
BLOCK_BYTES_PER_COLUMN = 200


def read_delimited(text: str, options: ReadOptions, log: ReadLog) -> Grid:
    """Cut text into cells. Every row is kept, and one of another width is padded or cut to fit."""
    given = options.delimiter
    if sep_line := EXCEL_SEP_LINE.match(text):
        given = given or sep_line["delimiter"].replace("\\t", "\t")
        text = text[sep_line.end() :]
    found = find_dialect(_first_lines(text), given, options)
    log.facts["Delimiter"] = DELIMITER_NAMES.get(found.delimiter, found.delimiter)
    log.delimiter = None if found.delimiter == NO_DELIMITER else found.delimiter
    text, dialect = as_plain_csv(text, found, log)
    lines = _first_lines(text)
    width = _usual_width("\n".join(lines), dialect)
    check_width(width)

    skipped: dict[int, str] = {}
    table = _parse(text, width, dialect, lambda row: skipped.setdefault(row.number, row.text))
    columns = map_in_threads(pa.ChunkedArray.combine_chunks, table.columns)
    uneven: dict[int, int] = {}
    if skipped:
        columns, uneven = _with_skipped_rows(columns, skipped, dialect)
    for cells in columns:
        _check_cell_sizes(cells)
    default_mark = _default_mark(found.delimiter, options.training)
    return Grid(columns, np.arange(1, len(columns[0]) + 1), uneven, default_mark=default_mark)


def _first_lines(text: str) -> list[str]:
    return [line[0] for line in itertools.islice(re.finditer(r"[^\r\n]+", text), SAMPLE_LINES)]


def _default_mark(delimiter: str, training: Reading) -> DecimalMark:
    """Return how to read 1.234 where nothing else tells."""
    if training.decimal is not None and delimiter == training.delimiter:
        return DecimalMark(training.decimal)
    # Semicolons are usual where the comma is the decimal mark.
    return DecimalMark.UNCLEAR if delimiter == ";" else DecimalMark.POINT


def _usual_width(sample: str, dialect: Dialect) -> int:
    """Return the width of row that accounts for the most cells, counting at most 8 in a row."""
    n_rows: Counter[int] = Counter({1: 0})
    _parse(sample, 1, dialect, lambda row: n_rows.update([row.actual_columns]))
    return max(n_rows, key=lambda width: (min(width, 8) * n_rows[width], width))


def _parse(text: str, width: int, dialect: Dialect, on_skip: Callable[[Any], Any]) -> pa.Table:
    """Parse the rows that have this many cells, and pass each of the others to ``on_skip``."""

    def skip(row: Any) -> str:
        on_skip(row)
        return "skip"

    names = [str(j) for j in range(width)]
    # A width of 1 is also how the sample is parsed, before the real width is known.
    block_size = BLOCK_BYTES + BLOCK_BYTES_PER_COLUMN * (width if width > 1 else MAX_COLUMNS)
    try:
        return pa.csv.read_csv(
            pa.BufferReader(text.encode() or b"\n"),
            # On one thread, Arrow knows the number of each row.
            pa.csv.ReadOptions(use_threads=False, block_size=block_size, column_names=names),
            pa.csv.ParseOptions(
                delimiter=dialect.delimiter,
                quote_char=dialect.quote,
                newlines_in_values=True,
                ignore_empty_lines=False,
                invalid_row_handler=skip,
            ),
            pa.csv.ConvertOptions(
                check_utf8=False, column_types=dict.fromkeys(names, pa.large_string())
            ),
        )
    except pa.ArrowInvalid as error:
        raise InputError(f"A row never ends, as when a quote is left open ({error}).") from error


def _with_skipped_rows(
    columns: list[pa.Array], skipped: dict[int, str], dialect: Dialect
) -> tuple[list[pa.Array], dict[int, int]]:
    """Put back the rows of another width: titles, footnotes and faulty rows.

    Also returns ``Grid.uneven``. A row is not in it if it is blank, or only its extra cells are.
    """
    width = len(columns)
    uneven = {}
    fitted_rows = []
    for row, text in skipped.items():
        cells = _split_row(text, row, dialect)
        significant = cells[width:] if len(cells) > width else cells
        if "".join(significant).strip():
            uneven[row] = len(cells)
        fitted_rows.append((cells + [""] * width)[:width])

    was_skipped = np.zeros(len(columns[0]) + len(skipped), bool)
    was_skipped[np.array(list(skipped)) - 1] = True
    file_order = np.argsort(np.argsort(was_skipped, kind="stable"))
    whole_columns = [
        pa.concat_arrays([parsed, pa.array(extra, pa.large_string())]).take(file_order)
        for parsed, extra in zip(columns, zip(*fitted_rows, strict=True), strict=True)
    ]
    return whole_columns, uneven


def _split_row(text: str, row: int, dialect: Dialect) -> list[str]:
    stream = io.StringIO(text, newline="")
    try:
        return next(csv.reader(stream, delimiter=dialect.delimiter, quotechar=dialect.quote), [])
    except csv.Error:
        raise open_quote_error(row) from None


def _check_cell_sizes(cells: pa.Array) -> None:
    position = pc.index(pc.greater(pc.binary_length(cells), MAX_CELL_BYTES), True).as_py()
    if position >= 0:
        raise InputError(
            f"A cell in row {position + 1:,} is longer than the limit of {MAX_CELL_BYTES:,} bytes. "
            "Check that its quotes are closed."
        )
