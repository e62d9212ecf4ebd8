"""How a column's values were written, where that is not the plain way.

A run stores the notations of its training file, and new files are read by them. So their stored
text must never change.
"""

from enum import StrEnum


class Notation(StrEnum):
    """Every notation other than a unit."""

    DECIMAL_COMMA = "decimal comma"
    CODES = "codes"
    DAY_FIRST = "day first"
    MONTH_FIRST = "month first"
    YEAR_FIRST = "year first"


NOTATION_OF_DATE_ORDER = {
    "dmy": Notation.DAY_FIRST,
    "mdy": Notation.MONTH_FIRST,
    "ymd": Notation.YEAR_FIRST,
}

_UNIT_PREFIX = "in "


def notation_of_unit(unit: str) -> str:
    """Return the stored notation of numbers that are written with this unit."""
    return _UNIT_PREFIX + unit


def unit_of(notation: str | None) -> str | None:
    """Return the unit that a stored notation names, if it names one."""
    if notation is None or not notation.startswith(_UNIT_PREFIX):
        return None
    return notation.removeprefix(_UNIT_PREFIX)
