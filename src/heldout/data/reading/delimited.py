"""Cuts CSV and its relatives into cells. Arrow parses them, once ``dialect`` has tidied them."""

import csv
import io
from collections import Counter
from collections.abc import Callable
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from heldout.data.reading.content import MAX_CELL_BYTES, MAX_COLUMNS, check_width
from heldout.data.reading.dialect import Dialect, as_plain_csv, first_lines, open_quote_error
from heldout.data.reading.grid import Grid, map_in_threads
from heldout.data.reading.options import ReadLog, ReadOptions
from heldout.data.reading.reading import DecimalMark, Reading
from heldout.errors import InputError

# Arrow parses a block at a time. A block must hold a whole row, and a small one is quicker.
_BLOCK_BYTES = 1 << 22
_BLOCK_BYTES_PER_COLUMN = 200


def read_delimited(text: str, options: ReadOptions, log: ReadLog) -> Grid:
    """Cut text into cells. Every row is kept, and one of another width is padded or cut to fit."""
    text, dialect = as_plain_csv(text, options, log)
    width = _usual_width("\n".join(first_lines(text)), dialect)
    check_width(width)

    skipped: dict[int, str] = {}
    table = _parse(text, width, dialect, lambda row: skipped.setdefault(row.number, row.text))
    columns = map_in_threads(pa.ChunkedArray.combine_chunks, table.columns)
    uneven: dict[int, int] = {}
    if skipped:
        columns, uneven = _with_skipped_rows(columns, skipped, dialect)
    for cells in columns:
        _check_cell_sizes(cells)
    default_mark = _default_mark(log.delimiter, options.training)
    return Grid(columns, np.arange(1, len(columns[0]) + 1), uneven, default_mark=default_mark)


def _default_mark(delimiter: str | None, training: Reading) -> DecimalMark:
    """Return how to read 1.234 where nothing else tells."""
    if training.decimal and delimiter and delimiter == training.delimiter:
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
    block_size = _BLOCK_BYTES + _BLOCK_BYTES_PER_COLUMN * (width if width > 1 else MAX_COLUMNS)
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
