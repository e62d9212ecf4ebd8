"""Dates in a pattern of Java's ``SimpleDateFormat``, such as ``dd/MM/yyyy``, which ARFF uses."""

import datetime
import re

import pyarrow as pa

FIELD = re.compile(r"'([^']*)'|([A-Za-z])\2*|%")
UTC_NAME = re.compile(r"(?:UTC|GMT)([-+][\d:]+)?")
DIRECTIVE_OF_FIELD = {"yy": "%y", "MMM": "%b", "MMMM": "%B", "EEEE": "%A", "%": "%%"}
DIRECTIVE_OF_LETTER = {
    **{"y": "%Y", "Y": "%Y", "M": "%m", "d": "%d", "D": "%j", "E": "%a"},
    **{"H": "%H", "h": "%I", "a": "%p", "m": "%M", "s": "%S", "S": "%f"},
    **{"Z": "%z", "X": "%z", "z": "%z"},
}


def as_iso(cells: pa.Array, pattern: str) -> pa.Array:
    """Return the dates as ISO 8601 text, with null for those that do not fit the pattern.

    Times of day without a date are returned as they are.
    """
    directives = FIELD.sub(_directive, pattern)
    if not re.search("%[yYmbBdj]", directives):
        return cells
    encoded = cells.dictionary_encode()
    dates = [_parse(text, directives) for text in encoded.dictionary.to_pylist()]
    return pa.array(dates, pa.large_string()).take(encoded.indices)


def _directive(field: re.Match[str]) -> str:
    """Return what stands for a field, or for quoted text, in a format of ``strptime``."""
    if field[1] is not None:
        return field[1].replace("%", "%%") or "'"
    return DIRECTIVE_OF_FIELD.get(field[0]) or DIRECTIVE_OF_LETTER.get(field[2], field[0])


def _parse(text: str, directives: str) -> str | None:
    with_offset = (
        UTC_NAME.sub(lambda found: found[1] or "+0000", text) if "%z" in directives else text
    )
    try:
        return datetime.datetime.strptime(with_offset, directives).isoformat()
    except (ValueError, re.error):  # the latter for a pattern that has a field twice
        return None
