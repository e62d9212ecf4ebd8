"""JSON with a record on each line, or with one list of records."""

import json
from collections.abc import Iterator
from typing import Any

from heldout.errors import InputError
from heldout.tables.grid import Grid, grid_from_values
from heldout.tables.limits import check_width


def read_json(text: str) -> tuple[list[str], Grid]:
    """Return the names and the columns. A record inside another gives ``outer.inner``."""
    records = _parse_list(text) if text.lstrip().startswith("[") else _parse_lines(text)
    for row, record in records.items():
        if not isinstance(record, dict):
            raise InputError(f'Row {row:,} is not a record such as {{"age": 40}}.')
        records[row] = dict(_flatten(record))
    names = list(dict.fromkeys(name for record in records.values() for name in record))
    check_width(len(names))
    columns = ([record.get(name) for record in records.values()] for name in names)
    return names, grid_from_values(columns, rows=records.keys())


def _parse_list(text: str) -> dict[int, Any]:
    """Return the items of a list by their numbers, from 1."""
    try:
        return dict(enumerate(json.loads(text), 1))
    except json.JSONDecodeError as error:
        raise _syntax_error(error.lineno) from None
    except (ValueError, RecursionError):  # a number or a nesting beyond Python's limits
        raise _syntax_error(1) from None


def _parse_lines(text: str) -> dict[int, Any]:
    """Return the value on each line that is not blank, by the number of the line."""
    lines = text.replace("\r\n", "\n").replace("\r", "\n").split("\n")
    values = {}
    for number, line in enumerate(lines, 1):
        if line.strip():
            try:
                values[number] = json.loads(line)
            except (ValueError, RecursionError):
                raise _syntax_error(number) from None
    return values


def _syntax_error(line: int) -> InputError:
    return InputError(f"Line {line:,} is not a whole JSON record. Write one record per line.")


def _flatten(record: dict[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for name, value in record.items():
        if isinstance(value, dict):
            yield from _flatten(value, f"{prefix}{name}.")
        else:
            yield prefix + name, value
