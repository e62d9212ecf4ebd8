"""Weka's ARFF files, dense or sparse.

liac-arff cuts the lines into values. It is told that every attribute is a string, since it has no
dates, rounds long integers, and names no column when a value is faulty.
"""

import contextlib
import itertools
import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from typing import Any

import arff
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from heldout.errors import InputError, count, quote, shell_word
from heldout.tables.grid import Grid
from heldout.tables.java_dates import as_iso
from heldout.tables.limits import check_shape
from heldout.tables.log import ReadLog
from heldout.tables.names import tidy
from heldout.tables.stored_columns import categories, without

ARFF_START = re.compile(r"(?:\s*+%[^\r\n]*+)*+\s*+@relation\s", re.IGNORECASE)
QUOTED = r"""'(?:[^'\\]|\\.)*+'|"(?:[^"\\]|\\.)*+\""""
COMMENT = re.compile(rf"({QUOTED})|%.*")
SEPARATOR = re.compile(rf"({QUOTED})|\s*,\s*|\s+")
WEIGHT = re.compile(r",\s*\{\s*[-+.\deE]+\s*\}$")
ATTRIBUTE = re.compile(
    rf"""@attribute\s+(?P<name>{QUOTED}|[^\s{{]+)\s*
    (?: \{{(?P<levels>.*)\}}
      | (?P<type>numeric|real|integer|string|date|relational)\b\s*(?P<pattern>.*) )""",
    re.IGNORECASE | re.VERBOSE,
)
NUMERIC = ("numeric", "real", "integer")
BATCH_CELLS = 100_000


@dataclass(frozen=True)
class Attribute:
    """A column, as the header declares it."""

    name: str
    type: str
    levels: tuple[str, ...] = ()
    date_pattern: str = ""

    @property
    def omitted_value(self) -> str | None:
        """The value of a cell that a sparse row leaves out."""
        return "0" if self.type in NUMERIC else next(iter(self.levels), None)


def read_arff(text: str, missing: Collection[str], log: ReadLog) -> tuple[list[str], Grid]:
    """Return the names and the columns. Rows are numbered as the lines of the file."""
    lines = _significant_lines(text)
    attributes = _read_header(lines)
    data = dict(lines)
    weighted = [number for number, line in data.items() if line[-1] == "}" and WEIGHT.search(line)]
    if weighted:
        data |= {number: WEIGHT.sub("", data[number]) for number in weighted}
        log.notes.append(
            f"Left out the weights in braces that end some rows, such as row {weighted[0]:,}. To "
            "use them, make them an attribute."
        )
    n_values = sum(
        line.count(",") + 1 if line[0] == "{" else len(attributes) for line in data.values()
    )
    check_shape(len(data), len(attributes), n_values, "In Python, pass a sparse matrix instead.")

    rows = np.fromiter(data, int)
    columns = [
        _as_declared(without(cells, missing), attribute, rows)
        for attribute, cells in zip(attributes, _text_columns(data, attributes), strict=True)
    ]
    return [attribute.name for attribute in attributes], Grid(columns, rows)


def _significant_lines(text: str) -> Iterator[tuple[int, str]]:
    """Yield the lines that are not blank, with their numbers and without comments."""
    for number, line in enumerate(re.split(r"\r\n?|\n", text), 1):
        uncommented = COMMENT.sub(r"\1", line) if "%" in line else line
        if stripped := uncommented.strip().removesuffix(",").rstrip("\x1a"):
            yield number, stripped


def _read_header(lines: Iterator[tuple[int, str]]) -> list[Attribute]:
    """Take the lines up to ``@data``, and return the attributes."""
    attributes: list[Attribute] = []
    for number, line in lines:
        if line.lower() == "@data" and attributes:
            return attributes
        if not line.lower().startswith(("@relation", "@input", "@output")):
            attributes.append(_attribute(number, line))
    raise InputError("It is an ARFF file, but it has no line @data.")


def _attribute(number: int, line: str) -> Attribute:
    fault = InputError(
        f"Line {number:,} is {quote(line)}, and not an attribute such as "
        '"@attribute age numeric". Quote names and values that hold spaces.'
    )
    if (found := ATTRIBUTE.fullmatch(line)) is None:
        raise fault
    name = _unquoted(found["name"])
    if found["levels"] is not None:
        declaration = f"@attribute a {{{_with_commas(found['levels'].strip())}}}"
        try:
            [(_, levels)] = arff.load(["@relation r", declaration, "@data"])["attributes"]
        except (arff.ArffException, IndexError):
            raise fault from None
        return Attribute(name, "nominal", tuple(level for level in levels if level is not None))
    if found["type"].lower() == "relational":
        raise InputError(
            f"The attribute {quote(name)} is relational: each of its cells holds a table. Save the "
            "data with one value in a cell."
        )
    return Attribute(name, found["type"].lower(), date_pattern=_unquoted(found["pattern"]))


def _unquoted(word: str) -> str:
    return re.sub(r"\\(.)", r"\1", word[1:-1]) if word.startswith(("'", '"')) else word


def _with_commas(values: str) -> str:
    """Put commas between values, which Weka also lets white space separate."""
    return SEPARATOR.sub(lambda found: found[1] or ",", values)


def _parsed_rows(data: dict[int, str], width: int, layout: int) -> Iterator[Any]:
    """Yield each row's values: a list or, in the sparse layout, a dict by position."""
    header = ["@relation r", *(f"@attribute a{j} string" for j in range(width)), "@data"]
    lines = (
        _with_commas(line) if line[0] != "{" and ("\t" in line or "," not in line) else line
        for line in data.values()
    )
    rows = arff.load(itertools.chain(header, lines), return_type=layout)["data"]
    for number, line in data.items():
        try:
            yield next(rows)
        except (arff.ArffException, ValueError):
            raise InputError(
                f"Row {number:,} does not fit the {count(width, 'attribute')}: {quote(line)}. "
                "Give each one value, and quote those that hold spaces or commas."
            ) from None


def _text_columns(data: dict[int, str], attributes: list[Attribute]) -> Iterator[pa.Array]:
    """Yield each column as text. A file may have both dense rows and sparse ones."""
    dense = {number: line for number, line in data.items() if line[0] != "{"}
    sparse = {number: line for number, line in data.items() if line[0] == "{"}
    file_order = np.argsort(np.array([*dense, *sparse], int), kind="stable")
    for parts in zip(
        _dense_columns(dense, len(attributes)), _sparse_columns(sparse, attributes), strict=True
    ):
        yield pa.concat_arrays(parts).take(file_order)


def _dense_columns(data: dict[int, str], width: int) -> Iterator[pa.Array]:
    values = itertools.chain.from_iterable(_parsed_rows(data, width, arff.DENSE_GEN))
    batches = [pa.array([], pa.large_string())]
    while batch := list(itertools.islice(values, BATCH_CELLS)):
        batches.append(pa.array(batch, pa.large_string()))
    cells = pa.concat_arrays(batches)
    return (cells.take(np.arange(j, len(cells), width)) for j in range(width))


def _sparse_columns(data: dict[int, str], attributes: list[Attribute]) -> Iterator[pa.Array]:
    given: list[dict[int, str | None]] = [{} for _ in attributes]
    for row, values in enumerate(_parsed_rows(data, len(attributes), arff.LOD_GEN)):
        for j, value in values.items():
            given[j][row] = value
    for attribute, by_row in zip(attributes, given, strict=True):
        choice = np.zeros(len(data), int)
        choice[list(by_row)] = np.arange(1, len(by_row) + 1)
        yield pa.array([attribute.omitted_value, *by_row.values()], pa.large_string()).take(choice)


def _as_declared(cells: pa.Array, attribute: Attribute, rows: np.ndarray) -> pa.Array:
    if attribute.type in NUMERIC:
        return _as_numbers(cells)
    if attribute.type == "nominal":
        codes = pc.index_in(cells, pa.array(attribute.levels, pa.large_string()))
        _check_none_lost(cells, codes, attribute, rows, "is not among its declared values")
        return categories(codes, [tidy(level) for level in attribute.levels])
    if attribute.type == "date" and attribute.date_pattern:
        dates = as_iso(cells, attribute.date_pattern)
        fault = f"does not fit its pattern {quote(attribute.date_pattern)}"
        _check_none_lost(cells, dates, attribute, rows, fault)
        return dates
    return cells


def _as_numbers(cells: pa.Array) -> pa.Array:
    """Return numbers or, if some are not, the text, whose fault the typing step then names."""
    are_whole = cells.null_count < len(cells) and not (
        pc.ascii_is_decimal(pc.ascii_ltrim(cells, "-")).false_count
    )
    with contextlib.suppress(pa.ArrowInvalid):
        return cells.cast(pa.int64() if are_whole else pa.float64())
    return cells


def _check_none_lost(
    cells: pa.Array, parsed: pa.Array, attribute: Attribute, rows: np.ndarray, fault: str
) -> None:
    if parsed.null_count > cells.null_count:
        position = pc.index(pc.and_(parsed.is_null(), cells.is_valid()), True).as_py()
        value = cells[position].as_py()
        raise InputError(
            f"In column {quote(attribute.name)}, row {rows[position]:,} holds {quote(value)}, "
            f"which {fault}. Correct it, or pass --missing {shell_word(value)} (missing=)."
        )
