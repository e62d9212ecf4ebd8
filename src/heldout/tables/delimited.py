"""CSV and its relatives: the dialect from a sample, and the cells by Arrow's parser."""

import csv
import io
import itertools
import re
from collections import Counter
from collections.abc import Callable
from typing import Any

import clevercsv
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from heldout.errors import InputError
from heldout.tables.grid import Grid, each_column
from heldout.tables.limits import MAX_CELL_BYTES, MAX_COLUMNS, check_width
from heldout.tables.octets import may_hold
from heldout.tables.reading import ReadLog

NONE = "\x1f"
"""Stands in for the delimiter of a file with one column."""
NAMES = {",": "comma", ";": "semicolon", "\t": "tab", "|": "bar", " ": "space", NONE: "none"}
SAMPLE_LINES, SAMPLE_WIDTH = 60, 1_000
BLOCK, BLOCK_A_COLUMN = 1 << 22, 200
"""Bytes. A block must hold a whole row, and a small one is quicker to parse."""


def read_delimited(text: str, delimiter: str | None, log: ReadLog) -> Grid:
    if told := re.match(r'"?sep=(.)"?(?=[\r\n])', text):  # Excel's own line
        delimiter, text = delimiter or told[1], text[told.end() :]
    lines = [found[0] for found in itertools.islice(re.finditer(r"[^\r\n]+", text), SAMPLE_LINES)]
    delimiter, quote = _dialect(lines, delimiter)
    log.facts["Delimiter"] = NAMES.get(delimiter, delimiter)
    if delimiter == " " or f"{delimiter} {quote}" in text[: 1 << 20]:
        text, lines = (
            _unpadded(text, delimiter, quote),
            [_unpadded(each, delimiter, quote) for each in lines],
        )
    width = _width("\n".join(lines), delimiter, quote)
    check_width(width)
    odd: dict[int, str] = {}
    table = _parse(text, width, delimiter, quote, lambda row: odd.setdefault(row.number, row.text))
    columns = each_column(pa.ChunkedArray.combine_chunks, table.columns)
    rows, uneven = np.arange(1, len(table) + len(odd) + 1), dict[int, int]()
    if odd:
        columns, uneven = _with_odd_rows(columns, odd, delimiter, quote)
    _check_cells(columns, delimiter, quote in text)
    return Grid(columns, rows, uneven, decimal=None if delimiter == ";" else ".")


def _dialect(lines: list[str], delimiter: str | None) -> tuple[str, str]:
    sample = "\n".join(line[:SAMPLE_WIDTH] for line in lines).replace("\0", "")
    offered = [delimiter] if delimiter else [each for each in ",;\t|" if each in sample]
    found = clevercsv.Detector().detect(sample, delimiters=offered) if offered else None
    if delimiter is None:
        delimiter = (
            found.delimiter if found and found.delimiter in offered else _commonest(lines, offered)
        )
    # An apostrophe quotes, as Weka's does, only where it stands around a whole cell.
    around = rf"(?m)(^|{re.escape(delimiter)})'[^'=+@\n-][^'\n]*'($|{re.escape(delimiter)})"
    single = found and found.quotechar == "'" and '"' not in sample and re.search(around, sample)
    return delimiter, "'" if single else '"'


def _commonest(lines: list[str], offered: list[str]) -> str:
    """Where rows are too uneven for a dialect, one that most lines have lets a message say so."""
    found = {each: sum(each in re.sub('"[^"]*"', "", line) for line in lines) for each in offered}
    best = max(found, key=found.__getitem__, default=NONE)
    return best if found.get(best, 0) > len(lines) / 2 else NONE


def _unpadded(text: str, delimiter: str, quote: str) -> str:
    """Arrow sees a quote only at the very start of a cell."""
    gap = re.escape(delimiter)
    padding = r"(?<![^ \r\n]) +| +(?![^\r\n])" if delimiter == " " else rf"(?<={gap}) +(?={quote})"
    quoted = rf"(?<![^ {gap}\r\n]){quote}[^{quote}]*(?:{quote}{quote}[^{quote}]*)*{quote}"
    return re.sub(rf"({quoted})|{padding}", r"\1", text)


def _width(sample: str, delimiter: str, quote: str) -> int:
    """The number of cells a row that accounts for the most cells."""
    widths: Counter[int] = Counter({1: 0})
    _parse(sample, 1, delimiter, quote, lambda row: widths.update([row.actual_columns]))
    return max(widths, key=lambda width: (min(width, 8) * widths[width], width))


def _parse(
    text: str, width: int, delimiter: str, quote: str, on_odd: Callable[[Any], Any]
) -> pa.Table:
    def set_aside(row: Any) -> str:
        on_odd(row)
        return "skip"

    names = [str(j) for j in range(width)]
    # A width of 1 is also how the sample is parsed, before the real width is known.
    block = BLOCK + BLOCK_A_COLUMN * (width if width > 1 else MAX_COLUMNS)
    try:
        return pa.csv.read_csv(
            pa.BufferReader(text.encode() or b"\n"),
            # On one thread, Arrow knows the number of each row.
            pa.csv.ReadOptions(use_threads=False, block_size=block, column_names=names),
            pa.csv.ParseOptions(
                delimiter=delimiter,
                quote_char=quote,
                newlines_in_values=True,
                ignore_empty_lines=False,
                invalid_row_handler=set_aside,
            ),
            pa.csv.ConvertOptions(
                check_utf8=False, column_types=dict.fromkeys(names, pa.large_string())
            ),
        )
    except pa.ArrowInvalid as error:
        raise InputError(f"A row never ends, as when a quote is left open ({error}).") from error


def _with_odd_rows(
    columns: list[pa.Array], odd: dict[int, str], delimiter: str, quote: str
) -> tuple[list[pa.Array], dict[int, int]]:
    """Rows of another width go back in their places: a title, a footnote or a fault."""
    width, uneven, fitted = len(columns), {}, []
    for number, text in odd.items():
        try:
            cells = next(
                csv.reader(io.StringIO(text, newline=""), delimiter=delimiter, quotechar=quote), []
            )
        except csv.Error:
            raise InputError(
                f"Row {number:,} opens a quote that it does not close. Correct it."
            ) from None
        if "".join(cells[width:] if len(cells) > width else cells).strip():
            uneven[number] = len(cells)
        fitted.append((cells + [""] * width)[:width])
    is_odd = np.zeros(len(columns[0]) + len(odd), bool)
    is_odd[np.array(list(odd)) - 1] = True
    order = np.argsort(np.argsort(is_odd, kind="stable"))
    extra = (pa.array(cells, pa.large_string()) for cells in zip(*fitted, strict=True))
    return [pa.concat_arrays(pair).take(order) for pair in zip(columns, extra, strict=True)], uneven


def _check_cells(columns: list[pa.Array], delimiter: str, quoted: bool) -> None:
    gap = re.escape(delimiter)
    whole_row = rf"[\r\n]([^{gap}\r\n]*{gap}){{{min(len(columns) - 1, 50)}}}"
    for cells in columns:
        if (
            row := pc.index(pc.greater(pc.binary_length(cells), MAX_CELL_BYTES), True).as_py()
        ) >= 0:
            raise InputError(
                f"A cell in row {row + 1:,} is longer than the limit of {MAX_CELL_BYTES:,} bytes. "
                "Check that its quotes are closed."
            )
        if not quoted or len(columns) < 3 or not may_hold(cells, "\r\n"):
            continue
        for row in np.flatnonzero(pc.match_substring_regex(cells, whole_row)):
            lines = cells[row].as_py().splitlines()[1:]
            # Prose has a space after its commas, and rows that a quote has swallowed do not.
            if len(lines) > 1 and all(
                line.count(delimiter) == len(columns) - 1 and f"{delimiter} " not in line
                for line in lines[:-1]
            ):
                raise InputError(
                    f"Row {row + 1:,} opens a quote that it does not close. Correct it."
                )
