"""SQL that reads the columns of a table as an ``InputSpec`` encodes them, or finds that it cannot.

A database takes ``$8,103`` for 0, or a level with a tab after it for a new one, and goes on. Such a
row must get NULL, and never another number than ``predict`` gives.
"""

from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass, replace
from math import isnan

import numpy as np

from heldout.data.column import MICROSECONDS_A_DAY, Column
from heldout.data.input_spec import (
    InputSpec,
    is_trimmed,
    known_spellings,
    untidy_characters,
    untidy_patterns,
)
from heldout.data.reading.reading import has_decimal_comma
from heldout.data.reading.zones import SECONDS_A_DAY, zone_changes
from heldout.data.sql_dialects import DIALECTS, STANDARD, Dialect
from heldout.data.units import LIKE_A_CODE, MANY_VALUES, sizes_in_other_scale
from heldout.errors import InputError, quote, quoted

FAR = 10**12
"""Seconds, beyond any date."""
FIRST_DAY, LAST_DAY = -719_162, 2_932_896
"""Since 1970, of the years that have four digits."""


@dataclass(frozen=True)
class Cells:
    dialect: Dialect
    spec: InputSpec

    def double(self, column: Column) -> str:
        """Return a number as the table holds it."""
        return self.dialect.double.format(self.dialect.identifier(column.name))

    def number(self, column: Column) -> str:
        """Return a number, or a date's days since 1970. It is NULL for a gap or a far value."""
        if column.empty:
            return "NULL"
        if column.kind == "date":
            return self._days(column, in_utc=True)
        number, literal = self.double(column), self.dialect.literal
        if column.extent.limits is None:
            number = self.dialect.finite.format(number)
        else:
            lowest, highest = map(literal, column.extent.limits)
            number = f"CASE WHEN {number} BETWEEN {lowest} AND {highest} THEN {number} END"
        for gap in (*self.spec.reading.missing_numbers, *column.extent.gap_codes):
            number = f"NULLIF({number}, {literal(gap)})"
        return number

    def local_days(self, column: Column) -> str:
        """Return a date's days since 1970 on the clock of its zone."""
        return self._days(column, in_utc=False)

    def compared(self, column: Column, operator: str, bound: float) -> str:
        """Compare a number or a date. Standard SQL cannot count days, so it compares their text."""
        if column.kind != "date" or self.dialect is not STANDARD:
            return f"{self.number(column)} {operator} {self.dialect.literal(float(bound))}"
        if column.zones:
            raise self.needs_dialect(f"Databases differ in how they hold {quote(column.name)}.")
        days = np.clip(bound, FIRST_DAY, LAST_DAY)
        time = np.datetime64(round(days * MICROSECONDS_A_DAY), "us")
        return f"{self.text(column)} {operator} '{str(time).replace('T', ' ')}'"

    def text(self, column: Column) -> str:
        """Return a category in the form that ``known_texts`` has."""
        text = self.dialect.text.format(self.dialect.identifier(column.name))
        if is_trimmed(column):
            return f"TRIM({text})"
        if self.dialect.ignores_last_spaces and any(each.endswith(" ") for each in column.levels):
            raise InputError(
                f"A level of {quote(column.name)} ends in a space, which this database ignores. "
                "Remove such spaces, and refit."
            )
        return text

    def known_texts(self, column: Column) -> dict[str, float]:
        """Return the code of each known cell, or NaN for a gap, by its literal."""
        codes = known_spellings(column, self.spec)
        return {self.dialect.literal(text): code for text, code in codes.items()}

    def is_among(self, column: Column, codes: Collection[int]) -> str:
        known, text = self.known_texts(column), self.text(column)
        if column.code_of_others in codes:
            others = [each for each, code in known.items() if code not in codes]
            return f"{text} NOT IN ({', '.join(others)})"
        return f"{text} IN ({', '.join(each for each, code in known.items() if code in codes)})"

    def is_gap(self, column: Column) -> str:
        is_null = f"{self.dialect.identifier(column.name)} IS NULL"
        if column.categorical:
            texts = [text for text, code in self.known_texts(column).items() if isnan(code)]
            return (
                f"({is_null} OR {self.text(column)} IN ({', '.join(texts)}))" if texts else is_null
            )
        if column.kind == "text" or (column.kind == "date" and self.dialect is STANDARD):
            return is_null
        return f"{self.number(replace(column, zones=()))} IS NULL"

    def needs_dialect(self, reason: str) -> InputError:
        return InputError(f"{reason} Pass --dialect (dialect=) with {quoted(DIALECTS, 'or')}.")

    def _days(self, column: Column, *, in_utc: bool) -> str:
        days = f"({self._seconds(column, in_utc=in_utc)} / 86400e0)"
        if column.extent.limits is None:
            return days
        lowest, highest = (round(limit * SECONDS_A_DAY) for limit in column.extent.limits)
        seconds = self._seconds(replace(column, zones=()), in_utc=True)
        return f"CASE WHEN {seconds} BETWEEN {lowest} AND {highest} THEN {days} END"

    def _seconds(self, column: Column, *, in_utc: bool) -> str:
        """Return seconds since 1970, in UTC or on the clock. With no zone, those are the same."""
        if self.dialect.seconds is None:
            raise self.needs_dialect(
                f"Databases differ in how they take a date such as {quote(column.name)} apart."
            )
        seconds = self.dialect.seconds.format(self.dialect.identifier(column.name))
        has_offsets = self.dialect.has_offset is not None
        if column.zones is not None and len(column.zones) > 1 and has_offsets:
            raise InputError(
                f"The times in {quote(column.name)} have offsets of no one zone, so the model "
                "takes each as its own clock shows it, which a database does not keep. Convert "
                "them to one zone, and refit."
            )
        if column.zone is None or in_utc == has_offsets:
            return seconds
        changes, sign = zone_changes(column.zone), "-" if in_utc else "+"
        if not len(changes.instants):
            return f"({seconds} {sign} ({changes.offsets[0]}))"
        starts = changes.clocks if in_utc else changes.instants
        pairs = zip([-FAR, *starts], changes.offsets, strict=True)
        offset = self.dialect.offset.format(
            seconds=seconds,
            column=self.dialect.identifier(column.name),
            zone=self.dialect.literal(column.zone),
            starts=",".join(map(str, starts)),
            offsets=",".join(map(str, changes.offsets)),
            pairs=",".join(f"({start},{offset})" for start, offset in pairs),
        )
        return f"({seconds} {sign} {offset})"


def where_readable(expression: str, columns: Iterable[Column], cells: Cells) -> str:
    """Return the expression, but NULL for a row in which a cell that it reads is not plain."""
    dialect, tests = cells.dialect, []
    for column in columns:
        name = dialect.identifier(column.name)
        if name in expression and (of_cell := list(TESTS[column.kind](column, cells))):
            tests.append(f"({name} IS NULL OR {' AND '.join(of_cell)})")
    if tests:
        expression = "CASE WHEN " + "\n  AND ".join(tests) + f"\nTHEN {expression} END"
    dialect.check(expression)
    return expression


def _of_number(column: Column, cells: Cells) -> Iterator[str]:
    dialect, written = cells.dialect, cells.spec.reading.written
    name, size = dialect.identifier(column.name), f"ABS({cells.double(column)})"
    if dialect.is_number is not None:
        yield dialect.is_number.format(name)
    if any(map(has_decimal_comma, written.values())):  # then the text 1.250 is 1250
        if dialect.is_text is None:
            raise cells.needs_dialect("Standard SQL cannot tell the text 1.250 from the number.")
        yield f"NOT ({dialect.is_text.format(name)} AND {cells.text(column)} LIKE '%.___')"
    if sizes := sizes_in_other_scale(written.get(column.name), column.extent.largest):
        above, up_to = map(dialect.literal, sizes)
        largest = f"MAX(CASE WHEN {size} < {LIKE_A_CODE} THEN {size} ELSE 0 END) OVER ()"
        are_many = f"COUNT({name}) OVER () >= {MANY_VALUES}"
        yield f"NOT ({are_many} AND {largest} > {above} AND {largest} <= {up_to})"


def _of_date(column: Column, cells: Cells) -> Iterator[str]:
    dialect, name = cells.dialect, cells.dialect.identifier(column.name)
    if dialect is STANDARD:
        text = cells.text(column)
        yield f"({text} LIKE '____-__-__' OR {text} LIKE '____-__-__ __:__:__%')"
        yield f"LTRIM(SUBSTR({text}, 20), '.0123456789') = ''"
        if column.extent.limits is not None:
            yield cells.compared(column, ">", column.extent.limits[0])
            yield cells.compared(column, "<=", column.extent.limits[1])
    if dialect.is_date is not None:
        yield dialect.is_date.format(name)
    if dialect.has_offset is not None and column.zones is not None:
        if column.zone is None:
            yield f"NOT ({dialect.has_offset.format(name)})"
        elif zone_changes(column.zone).offsets.any():
            yield dialect.has_offset.format(name)


def _of_boolean(column: Column, cells: Cells) -> Iterator[str]:
    yield f"{cells.text(column)} IN ({', '.join(cells.known_texts(column))})"


def _of_category(column: Column, cells: Cells) -> Iterator[str]:
    dialect, text = cells.dialect, cells.text(column)
    marks = [f"{text} LIKE {dialect.literal(pattern)}" for pattern in untidy_patterns(column)]
    marks.append(dialect.holds_any(text, untidy_characters(column, cells.spec)))
    if dialect is STANDARD:
        # SQLite takes the name of a column that is not there for a text.
        if column.name in known_spellings(column, cells.spec):
            raise cells.needs_dialect(f"Column {quote(column.name)} has its name as a level.")
        marks.append(f"{text} = {dialect.literal(column.name)}")
        yield "'a' <> 'A'"  # as it is not by default in SQL Server
    [is_known] = _of_boolean(column, cells)
    yield f"({is_known} OR NOT ({' OR '.join(marks)}))"


def _of_text(column: Column, cells: Cells) -> Iterator[str]:
    """A tree asks only whether there is a text, and the reader takes a word such as NA for none."""
    yield f"{cells.text(column)} NOT IN ({', '.join(cells.known_texts(column))})"


TESTS = {
    "number": _of_number,
    "date": _of_date,
    "boolean": _of_boolean,
    "category": _of_category,
    "text": _of_text,
}
