"""JSON with a record on each line, or with one list of records."""

import json
import re
from collections.abc import Iterator
from typing import Any

from heldout.errors import InputError, count
from heldout.tables.grid import Grid, grid_from_values
from heldout.tables.limits import check_shape
from heldout.tables.log import ReadLog

ESCAPED_SURROGATE = re.compile(r"\\u[dD][89a-fA-F]")
SURROGATE = re.compile(r"[\ud800-\udfff]")


def read_json(text: str, log: ReadLog) -> tuple[list[str], Grid]:
    """Return the names and the columns. A record inside another gives ``outer.inner``."""
    records = _parse_list(text) if text.lstrip().startswith("[") else _parse_lines(text)
    for row, record in records.items():
        if not isinstance(record, dict):
            raise InputError(f'Row {row:,} is not a record such as {{"age": 40}}.')
        records[row] = dict(_flatten(record))
    if ESCAPED_SURROGATE.search(text):
        _replace_half_characters(records, log)
    names = list(dict.fromkeys(name for record in records.values() for name in record))
    n_values = sum(map(len, records.values()))
    check_shape(len(records), len(names), n_values, "Give the records the same keys.")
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


def _replace_half_characters(records: dict[int, dict[str, Any]], log: ReadLog) -> None:
    """Put U+FFFD for half of a UTF-16 pair, which is left where a text was cut within an emoji."""

    def whole(value: Any) -> Any:
        return SURROGATE.sub("\ufffd", value) if isinstance(value, str) else value

    changed = []
    for row, record in records.items():
        records[row] = {whole(name): whole(value) for name, value in record.items()}
        if records[row] != record:
            changed.append(row)
    if changed:
        log.notes.append(
            f'Read half a character, as of an emoji that was cut, as "\ufffd" in '
            f"{count(len(changed), 'row')} (the first is row {changed[0]:,})."
        )


def _syntax_error(line: int) -> InputError:
    return InputError(f"Line {line:,} is not a whole JSON record. Write one record per line.")


def _flatten(record: dict[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for name, value in record.items():
        if isinstance(value, dict):
            yield from _flatten(value, f"{prefix}{name}.")
        else:
            yield prefix + name, value
