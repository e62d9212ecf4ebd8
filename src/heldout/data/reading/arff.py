"""Reads Weka's ARFF files, dense or sparse.

SciPy's reader has no strings and no sparse rows, and names no column when a value is faulty.
"""

import contextlib
import datetime
import itertools
import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from heldout.data.reading.content import check_shape
from heldout.data.reading.grid import Grid, categories, without
from heldout.data.reading.names import tidy
from heldout.data.reading.options import ReadLog
from heldout.errors import InputError, count, quote, shell_word

ARFF_START = re.compile(r"(?:\s*+%[^\r\n]*+)*+\s*+@relation\s", re.IGNORECASE)
_QUOTED = r"""'(?:[^'\\]|\\.)*+'|"(?:[^"\\]|\\.)*+\""""
_COMMENT = re.compile(rf"({_QUOTED})|%.*")
_SEPARATOR = re.compile(rf"({_QUOTED})|\s*,\s*|\s+")
_VALUE = rf"""{_QUOTED}|[^,\s"'{{}}]++"""
_DENSE_ROW = re.compile(rf"(?:,\s*+(?:{_VALUE})?\s*+)++")
_DENSE_CELL = re.compile(rf",\s*({_VALUE}|)")
_SPARSE_CELL = re.compile(rf"(\d+)\s+({_VALUE})")
_SPARSE_ROW = re.compile(rf"\{{\s*(?:{_SPARSE_CELL.pattern}\s*(?:,\s*(?=\d)|(?=\}})))*\}}")
_NOT_PLAIN = re.compile(r"""["'{}\s]""")
_ESCAPE = re.compile(r"\\(?:([0-7]{1,3})|u([0-9a-f]{4})|(.))")
_ESCAPED = dict(zip("tnrbf\\\"'%", "\t\n\r\b\f\\\"'%", strict=True))
_WEIGHT = re.compile(r",\s*\{\s*[-+.\deE]+\s*\}$")
_ATTRIBUTE = re.compile(
    rf"""@attribute\s+(?P<name>{_QUOTED}|[^\s{{]+)\s*
    (?: \{{(?P<levels>.*)\}}
      | (?P<type>numeric|real|integer|string|date|relational)\b\s*(?P<pattern>.*) )""",
    re.IGNORECASE | re.VERBOSE,
)
_NUMERIC = ("numeric", "real", "integer")
_BATCH_CELLS = 100_000

_JAVA_FIELD = re.compile(r"'([^']*)'|([A-Za-z])\2*|%")
_UTC_NAME = re.compile(r"(?:UTC|GMT)([-+][\d:]+)?")
_DIRECTIVE_OF_FIELD = {"yy": "%y", "MMM": "%b", "MMMM": "%B", "EEEE": "%A", "%": "%%"}
_DIRECTIVE_OF_LETTER = {
    **{"y": "%Y", "Y": "%Y", "M": "%m", "d": "%d", "D": "%j", "E": "%a"},
    **{"H": "%H", "h": "%I", "a": "%p", "m": "%M", "s": "%S", "S": "%f"},
    **{"Z": "%z", "X": "%z", "z": "%z"},
}


@dataclass(frozen=True)
class _Attribute:
    """A column, as the header declares it."""

    name: str
    type: str
    levels: tuple[str, ...] = ()
    date_pattern: str = ""

    @property
    def omitted_value(self) -> str | None:
        """The value of a cell that a sparse row leaves out."""
        return "0" if self.type in _NUMERIC else next(iter(self.levels), None)


def read_arff(text: str, missing: Collection[str], log: ReadLog) -> tuple[list[str], Grid]:
    """Return the names and the columns. Rows are numbered as the lines of the file."""
    lines = _significant_lines(text)
    attributes = _read_header(lines)
    data = dict(lines)
    weighted = [number for number, line in data.items() if line[-1] == "}" and _WEIGHT.search(line)]
    if weighted:
        data |= {number: _WEIGHT.sub("", data[number]) for number in weighted}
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
        uncommented = _COMMENT.sub(r"\1", line) if "%" in line else line
        if stripped := uncommented.strip().removesuffix(",").rstrip("\x1a"):
            yield number, stripped


def _read_header(lines: Iterator[tuple[int, str]]) -> list[_Attribute]:
    """Take the lines up to ``@data``, and return the attributes."""
    attributes: list[_Attribute] = []
    for number, line in lines:
        if line.lower() == "@data" and attributes:
            return attributes
        if not line.lower().startswith(("@relation", "@input", "@output")):
            attributes.append(_attribute(number, line))
    raise InputError("It is an ARFF file, but it has no line @data.")


def _attribute(number: int, line: str) -> _Attribute:
    fault = InputError(
        f"Line {number:,} is {quote(line)}, and not an attribute such as "
        '"@attribute age numeric". Quote names and values that hold spaces.'
    )
    if (found := _ATTRIBUTE.fullmatch(line)) is None:
        raise fault
    name = _unquoted(found["name"])
    if found["levels"] is not None:
        try:
            levels = _dense_values(_with_commas(found["levels"].strip()).strip("{} "))
        except ValueError:
            raise fault from None
        return _Attribute(name, "nominal", tuple(level for level in levels if level is not None))
    if found["type"].lower() == "relational":
        raise InputError(
            f"The attribute {quote(name)} is relational: each of its cells holds a table. Save the "
            "data with one value in a cell."
        )
    return _Attribute(name, found["type"].lower(), date_pattern=_unquoted(found["pattern"]))


def _unquoted(word: str) -> str:
    return re.sub(r"\\(.)", r"\1", word[1:-1]) if word.startswith(("'", '"')) else word


def _with_commas(values: str) -> str:
    """Put commas between values, which Weka also lets white space separate."""
    return _SEPARATOR.sub(lambda found: found[1] or ",", values)


def _text_columns(data: dict[int, str], attributes: list[_Attribute]) -> Iterator[pa.Array]:
    """Yield each column as text. The values pass to Arrow in batches, which bounds the memory."""
    values = itertools.chain.from_iterable(_rows(data, attributes))
    batches = [pa.array([], pa.large_string())]
    while batch := list(itertools.islice(values, _BATCH_CELLS)):
        batches.append(pa.array(batch, pa.large_string()))
    cells, width = pa.concat_arrays(batches), len(attributes)
    return (cells.take(np.arange(j, len(cells), width)) for j in range(width))


def _rows(data: dict[int, str], attributes: list[_Attribute]) -> Iterator[list[str | None]]:
    """Yield the values of each row. A file may have both dense rows and sparse ones."""
    omitted = [attribute.omitted_value for attribute in attributes]
    for number, line in data.items():
        try:
            if _SPARSE_ROW.fullmatch(line):
                values = omitted.copy()
                for position, word in _SPARSE_CELL.findall(line):
                    values[int(position)] = _value(word)
            else:
                values = _dense_values(
                    _with_commas(line) if "\t" in line or "," not in line else line
                )
        except (ValueError, IndexError):
            values = []
        if len(values) != len(attributes):
            raise InputError(
                f"Row {number:,} does not fit the {count(len(attributes), 'attribute')}: "
                f"{quote(line)}. Give each one value, and quote those that hold spaces or commas."
            )
        yield values


def _dense_values(line: str) -> list[str | None]:
    """Return the values between the commas, or raise ``ValueError``."""
    if line and not _NOT_PLAIN.search(line):
        return [None if word in ("?", "") else word for word in line.split(",")]
    if not line or not _DENSE_ROW.fullmatch(f",{line}"):
        raise ValueError(line)
    return list(map(_value, _DENSE_CELL.findall(f",{line}")))


def _value(word: str) -> str | None:
    if word.startswith(("'", '"')):
        return _ESCAPE.sub(_unescaped, word[1:-1])
    return None if word in ("?", "") else word


def _unescaped(escape: re.Match[str]) -> str:
    octal, hexadecimal, character = escape.groups()
    if character is None:
        return chr(int(octal, 8) if octal else int(hexadecimal, 16))
    if character not in _ESCAPED:
        raise ValueError(escape[0])
    return _ESCAPED[character]


def _as_declared(cells: pa.Array, attribute: _Attribute, rows: np.ndarray) -> pa.Array:
    if attribute.type in _NUMERIC:
        return _as_numbers(cells)
    if attribute.type == "nominal":
        codes = pc.index_in(cells, pa.array(attribute.levels, pa.large_string()))
        _check_none_lost(cells, codes, attribute, rows, "is not among its declared values")
        return categories(codes, [tidy(level) for level in attribute.levels])
    if attribute.type == "date" and attribute.date_pattern:
        dates = _as_iso(cells, attribute.date_pattern)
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
    cells: pa.Array, parsed: pa.Array, attribute: _Attribute, rows: np.ndarray, fault: str
) -> None:
    if parsed.null_count > cells.null_count:
        position = pc.index(pc.and_(parsed.is_null(), cells.is_valid()), True).as_py()
        value = cells[position].as_py()
        raise InputError(
            f"In column {quote(attribute.name)}, row {rows[position]:,} holds {quote(value)}, "
            f"which {fault}. Correct it, or pass --missing {shell_word(value)} (missing=)."
        )


def _as_iso(cells: pa.Array, pattern: str) -> pa.Array:
    """Return the dates as ISO 8601 text, with null for those that do not fit the pattern.

    Times of day without a date are returned as they are.
    """
    directives = _JAVA_FIELD.sub(_directive, pattern)
    if not re.search("%[yYmbBdj]", directives):
        return cells
    encoded = cells.dictionary_encode()
    dates = [_iso_date(text, directives) for text in encoded.dictionary.to_pylist()]
    return pa.array(dates, pa.large_string()).take(encoded.indices)


def _directive(field: re.Match[str]) -> str:
    """Return what stands for a field, or for quoted text, in a format of ``strptime``."""
    if field[1] is not None:
        return field[1].replace("%", "%%") or "'"
    return _DIRECTIVE_OF_FIELD.get(field[0]) or _DIRECTIVE_OF_LETTER.get(field[2], field[0])


def _iso_date(text: str, directives: str) -> str | None:
    with_offset = (
        _UTC_NAME.sub(lambda found: found[1] or "+0000", text) if "%z" in directives else text
    )
    try:
        return datetime.datetime.strptime(with_offset, directives).isoformat()
    except (ValueError, re.error):  # the latter for a pattern that has a field twice
        return None
