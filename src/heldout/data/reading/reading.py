"""Records how a table was read. That goes along with the frame, into a model trained on it."""

import math
from enum import StrEnum
from typing import Annotated, Any, Literal

import msgspec
import numpy as np
import pandas as pd
from msgspec import Struct, structs

DateOrder = Literal["dmy", "mdy", "ymd"]
DecimalOption = Literal[".", ","]

_READING = "heldout_reading"
"""The key in a frame's ``attrs``. It holds JSON, so that the frame can still be saved."""


class DecimalMark(StrEnum):
    """What separates the whole part of a number from its fraction."""

    POINT = "."
    COMMA = ","
    UNCLEAR = "?"
    """It could be either, as in 1,234."""


class Notation(StrEnum):
    """Every notation other than a unit."""

    DECIMAL_COMMA = "decimal comma"
    DECIMAL_POINT = "decimal point"
    """Only beside columns that have a decimal comma."""
    CODES = "codes"
    PERCENT_FORMAT = "fractions shown as percent"
    """A workbook's, which stores 20% as 0.2."""
    TRUTHS = "true or false"
    """In a column of numbers, for 1 or 0."""
    DAY_FIRST = "day first"
    MONTH_FIRST = "month first"
    YEAR_FIRST = "year first"
    HOURS_FIRST = "hours and minutes"
    MINUTES_FIRST = "minutes and seconds"


NOTATION_OF_DATE_ORDER = {
    "dmy": Notation.DAY_FIRST,
    "mdy": Notation.MONTH_FIRST,
    "ymd": Notation.YEAR_FIRST,
}

_UNIT_PREFIX = "in "
_COMMA_SUFFIX = f", {Notation.DECIMAL_COMMA}"


class Reading(Struct, frozen=True):
    """What holds for new rows too, where they do not show that they differ."""

    missing: tuple[str, ...] = ()
    not_missing: tuple[str, ...] = ()
    dates: DateOrder | None = None
    written: dict[str, str] = {}
    """The notation of each column, where that is not plain."""
    years: dict[str, tuple[int, int]] = {}
    """The first and last year of each column of dates, which give two digits their century."""
    real: dict[str, tuple[str, ...]] = {}
    """The levels of a categorical column, such as NA, that are missing cells in other columns."""
    took_na: tuple[str, ...] = ()
    """The columns of text in which NA was taken as missing, though nobody had said that it is."""
    columns: tuple[str, ...] = ()
    """The names in the file's order, for a new file that has no header."""
    delimiter: str | None = None
    """As it was given or found. The rest are flags, and None or empty if they were not given."""
    encoding: str | None = None
    sheet: str | None = None
    header: Annotated[int, msgspec.Meta(ge=0)] | None = None
    decimal: DecimalOption | None = None
    types: dict[str, str] = {}

    @property
    def missing_numbers(self) -> list[float]:
        """Those spellings of a missing cell that are numbers, such as -999."""
        return numbers_among(self.missing)

    @property
    def has_any_decimal_comma(self) -> bool:
        return any(map(has_decimal_comma, self.written.values()))

    def with_notations(self, written: dict[str, str]) -> "Reading":
        return structs.replace(self, written=self.written | written)


class _Carried(Struct):
    reading: Reading
    sums: dict[str, float]
    """Of each column that had a unit. They show whether it has been converted since."""


def attach(reading: Reading, frame: pd.DataFrame) -> None:
    """Make a frame, and all that pandas derives from it, carry how it was read."""
    with_units = {name for name, notation in reading.written.items() if unit_of(notation)}
    sums = _sums(frame, with_units)
    frame.attrs[_READING] = msgspec.json.encode(_Carried(reading, sums)).decode()


def reading_of(*tables: Any) -> Reading:
    """Return how the first of these frames or series that came from the reader was read.

    A column's unit counts only while its values are as they were read.
    """
    frames = [table for table in tables if isinstance(table, pd.DataFrame | pd.Series)]
    text = next((frame.attrs[_READING] for frame in frames if _READING in frame.attrs), None)
    if text is None:
        return Reading()
    carried = msgspec.json.decode(text, type=_Carried)
    unchanged = {
        name
        for frame in frames
        for name, total in _sums(pd.DataFrame(frame), set(carried.sums)).items()
        if math.isclose(total, carried.sums[name])
    }
    written = {
        name: notation
        for name, notation in carried.reading.written.items()
        if name in unchanged or not unit_of(notation)
    }
    return structs.replace(carried.reading, written=written)


def notation_of_unit(unit: str, *, decimal_comma: bool) -> str:
    """Return the stored notation of numbers that are written with this unit."""
    return _UNIT_PREFIX + unit + (_COMMA_SUFFIX if decimal_comma else "")


def unit_of(notation: str | None) -> str | None:
    """Return the unit that a stored notation names, if it names one."""
    if notation == Notation.PERCENT_FORMAT:
        return "%"
    if notation is None or not notation.startswith(_UNIT_PREFIX):
        return None
    return notation.removeprefix(_UNIT_PREFIX).removesuffix(_COMMA_SUFFIX)


def has_decimal_comma(notation: str | None) -> bool:
    return notation is not None and notation.endswith(Notation.DECIMAL_COMMA)


def numbers_among(spellings: Any) -> list[float]:
    """Return the finite numbers that some of these texts spell."""
    numbers = pd.to_numeric(pd.Series(list(spellings), dtype=object), errors="coerce")
    return [float(number) for number in numbers if np.isfinite(number)]


def _sums(frame: pd.DataFrame, names: set[str]) -> dict[str, float]:
    sums = {}
    for name in names.intersection(frame.columns):
        if frame[name].dtype.kind in "iuf":
            values = frame[name].to_numpy(dtype=float, na_value=np.nan)
            sums[name] = float(np.abs(values[np.isfinite(values)]).sum())
    return sums
