"""Reads JSON with a record on each line, or with one list of records."""

import json
import re
from collections.abc import Iterator
from typing import Any

from heldout.data.reading.content import check_shape
from heldout.data.reading.grid import Grid, grid_from_values
from heldout.data.reading.options import ReadLog
from heldout.errors import InputError, count

_ESCAPED_SURROGATE = re.compile(r"\\u[dD][89a-fA-F]")
_SURROGATE = re.compile(r"[\ud800-\udfff]")


def read_json(text: str, log: ReadLog) -> tuple[list[str], Grid]:
    """Return the names and the columns. A record inside another gives ``outer.inner``."""
    records = _records(text)
    for row, record in records.items():
        if not isinstance(record, dict):
            raise InputError(f'Row {row:,} is not a record such as {{"age": 40}}.')
        records[row] = dict(_flatten(record))
    if _ESCAPED_SURROGATE.search(text):
        _replace_half_characters(records, log)
    names = list(dict.fromkeys(name for record in records.values() for name in record))
    n_values = sum(map(len, records.values()))
    check_shape(len(records), len(names), n_values, "Give the records the same keys.")
    columns = ([record.get(name) for record in records.values()] for name in names)
    return names, grid_from_values(columns, rows=records.keys())


def _records(text: str) -> dict[int, Any]:
    """Return the items of a list by their numbers, or the value of each line by its number."""
    if text.lstrip().startswith("["):
        return dict(enumerate(_parse(text, 1), 1))
    lines = text.replace("\r\n", "\n").replace("\r", "\n").split("\n")
    return {number: _parse(line, number) for number, line in enumerate(lines, 1) if line.strip()}


def _parse(text: str, first_line: int) -> Any:
    try:
        return json.loads(text)
    except (ValueError, RecursionError) as error:  # or a number or nesting beyond Python's limits
        line = first_line + getattr(error, "lineno", 1) - 1
        raise InputError(
            f"Line {line:,} is not a whole JSON record. Write one record per line."
        ) from None


def _replace_half_characters(records: dict[int, dict[str, Any]], log: ReadLog) -> None:
    """Put U+FFFD for half of a UTF-16 pair, which is left where a text was cut within an emoji."""

    def whole(value: Any) -> Any:
        return _SURROGATE.sub("\ufffd", value) if isinstance(value, str) else value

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


def _flatten(record: dict[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for name, value in record.items():
        if isinstance(value, dict):
            yield from _flatten(value, f"{prefix}{name}.")
        else:
            yield prefix + name, value
