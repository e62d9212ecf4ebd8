"""SQL that reads the columns of a table as an ``InputSpec`` encodes them, in each dialect.

A database takes ``$8,103`` for 0, or a level with a tab after it for a new one, and goes on. Such a
row must get NULL, and never another number than ``predict`` gives.
"""

import math
import re
import string
from collections.abc import Callable, Collection, Iterable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from itertools import accumulate

import numpy as np

from heldout.data.column import MICROSECONDS_A_DAY, Column
from heldout.data.input_spec import (
    InputSpec,
    is_trimmed,
    known_spellings,
    untidy_characters,
    untidy_patterns,
)
from heldout.data.new_rows import LIKE_A_CODE, MANY_VALUES, sizes_in_other_scale
from heldout.data.reading.zones import SECONDS_A_DAY, zone_changes
from heldout.errors import InputError, quote, quoted, unknown

FAR = 10**12
"""Seconds, beyond any date."""
FIRST_DAY, LAST_DAY = -719_162, 2_932_896
"""Since 1970, of the years that have four digits."""

ONLY_FINITE = "NULLIF(NULLIF(NULLIF({}, 'NaN'), 'Infinity'), '-Infinity')"
PRINTABLE = f"{string.ascii_letters}{string.digits} !#$&''()*+,-./:<=>@[]_"
MYSQL_TEXT = (
    "REPLACE(REPLACE(CONVERT({0} USING utf8mb4), CHAR(0 USING utf8mb4), '0'), "
    "CHAR(1 USING utf8mb4), '1') COLLATE utf8mb4_bin"
)
"""A column of the type ``BIT`` converts to a byte, and not to a digit."""
TSQL_TYPE = "CAST(SQL_VARIANT_PROPERTY({0}, 'BaseType') AS VARCHAR(30))"
TSQL_CONSTANTS, TSQL_DEPTH = 65_535, 10
"""The most names and constants, and levels of ``CASE``, in an expression: errors 8632 and 125."""
TSQL_TOKEN = re.compile(r"'(?:[^']|'')*'|\[(?:[^]]|]])*]|\b\d[\d.]*(?:e[-+]?\d+)?|\b(?:CASE|END)\b")


@dataclass(frozen=True)
class Dialect:
    """What differs between databases. sqlglot quotes the names and the texts.

    The templates have a place for one expression.
    """

    name: str
    """sqlglot's."""
    title: str
    double: str
    """Makes a number a double."""
    finite: str
    """Makes NaN and infinity NULL."""
    text: str
    """Reads a column as text that is compared letter for letter."""
    holds_any: Callable[[str, list[int]], str]
    """Whether a text has any of these code points."""
    is_text: str | None
    """Whether the column's type is one of text."""
    seconds: str | None
    """Reads a column of times as seconds since 1970. They are in UTC if it has offsets."""
    month: str | None
    """From whole days since 1970 to the month, from 1."""
    is_number: str | None = None
    """Whether a cell is a plain number. It is None where reading any other is an error."""
    is_date: str | None = None
    """The same for a date in the form of ISO 8601."""
    has_offset: str | None = None
    """Whether a time has an offset from UTC. It is None where none can have one."""
    offset: str = ""
    """The offset of a zone at a time, in seconds: by its name, or from a list of its changes."""
    ignores_last_spaces: bool = False
    larger_and_smaller: tuple[str, str] | None = ("GREATEST", "LEAST")
    logarithm: str = "LN"
    booleans: tuple[str, str] = ("FALSE", "TRUE")

    def identifier(self, name: str) -> str:
        from sqlglot import exp

        # SQLite takes a name in double quotes for a text if no column has it.
        quoting = "mysql" if self.name == "sqlite" else self.name
        return exp.to_identifier(name, quoted=True).sql(quoting)

    @property
    def comment(self) -> str:
        """The start of a comment that names the dialect.

        MySQL would take the quoted names of standard SQL for texts. It runs a comment that begins
        with ``!``, and so stops at this one.
        """
        return f"/*{'!' if self is STANDARD else ''} {self.title}"

    def check(self, expression: str) -> None:
        """Refuse an expression that is too large for SQL Server."""
        if self.name != "tsql":
            return
        steps = [{"CASE": 1, "END": -1}.get(each, 0) for each in TSQL_TOKEN.findall(expression)]
        if steps.count(0) > TSQL_CONSTANTS or max(accumulate(steps), default=0) > TSQL_DEPTH:
            raise InputError(
                f"SQL Server takes at most {TSQL_CONSTANTS:,} constants and {TSQL_DEPTH} levels of "
                "CASE in an expression, and this model needs more. Export it as ONNX."
            )

    def literal(self, value: bool | int | float | str) -> str:
        """Write a value. A float has an exponent, without which it would be an exact decimal."""
        from sqlglot import exp

        if isinstance(value, str):
            prefix = "N" if self.name == "tsql" else ""
            return prefix + exp.Literal.string(value).sql(self.name)
        if isinstance(value, bool):
            return self.booleans[value]
        text = repr(float(value)) if isinstance(value, float) else repr(value)
        is_decimal = isinstance(value, float) and "e" not in text and self is not STANDARD
        return f"{text}e0" if is_decimal else text

    def clipped(self, value: str, lower: float, upper: float) -> str:
        """Hold a value that is never NULL between two numbers, of which one may be infinite."""
        ends = {
            side: self.literal(float(end))
            for side, end in enumerate([lower, upper])
            if math.isfinite(end)
        }
        if self.larger_and_smaller is None:
            beyond = (f"WHEN {value} {'<>'[side]} {end} THEN {end}" for side, end in ends.items())
            return f"CASE {' '.join(beyond)} ELSE {value} END"
        for side, end in ends.items():
            value = f"{self.larger_and_smaller[side]}({value}, {end})"
        return value


def _holds_by_pattern(test: str, escape: str, text: str, points: list[int]) -> str:
    """``test`` has places for the text and for the points, each of which fills ``escape``."""
    return test.format(text, "".join(map(escape.format, points)))


def _holds_in_standard(text: str, _: list[int]) -> str:
    """It has no way to write a code point, so all but the usual characters count."""
    return f"LTRIM({text}, '{PRINTABLE}') <> ''"


def _holds_in_sqlite(text: str, points: list[int]) -> str:
    """``GLOB`` ends a text at the character 0, and a function takes 127 arguments."""
    others = [point for point in points if point]
    parts = (",".join(map(str, others[k : k + 100])) for k in range(0, len(others), 100))
    listed = " || ".join(f"CHAR({part})" for part in parts)
    return f"{text} GLOB '*[' || {listed} || ']*' OR INSTR({text}, CHAR(0))"


STANDARD = Dialect(
    name="",
    title="standard SQL, which is not for MySQL",
    double="CAST({} AS DOUBLE PRECISION)",
    finite="CASE WHEN {0} BETWEEN -1e308 AND 1e308 THEN {0} END",
    text="CAST({} AS VARCHAR(4000))",
    holds_any=_holds_in_standard,
    is_text=None,
    seconds=None,
    month=None,
    is_number="CAST({0} AS DOUBLE PRECISION) = {0}",
    larger_and_smaller=None,
)
DIALECTS = {
    "sqlite": Dialect(
        name="sqlite",
        title="SQL for SQLite",
        double="CAST(NULLIF({}, '') AS REAL)",
        finite="NULLIF(NULLIF({}, 9e999), -9e999)",
        text="CAST({} AS TEXT) COLLATE BINARY",
        holds_any=_holds_in_sqlite,
        is_text="TYPEOF({}) = 'text'",
        seconds="(ROUND((JULIANDAY({}) - 2440587.5) * 86400000) / 1000)",
        month="CAST(STRFTIME('%m', {} + 2440588) AS INTEGER)",
        is_number="({0} = '' OR CAST({0} AS NUMERIC) = {0})",
        is_date="({0} = '' OR {0} LIKE '____-__-__%' AND JULIANDAY({0}) IS NOT NULL)",
        has_offset="SUBSTR({}, 11) GLOB '*[-+Zz]*'",
        offset="(WITH heldout_zone(heldout_start, heldout_offset) AS (VALUES {pairs}) "
        "SELECT heldout_offset FROM heldout_zone WHERE heldout_start <= {seconds} "
        "ORDER BY heldout_start DESC LIMIT 1)",
        larger_and_smaller=("MAX", "MIN"),
    ),
    "duckdb": Dialect(
        name="duckdb",
        title="SQL for DuckDB",
        double="CAST({} AS DOUBLE)",
        finite=ONLY_FINITE,
        text="CAST({} AS TEXT)",
        holds_any=partial(_holds_by_pattern, "REGEXP_MATCHES({}, '[{}]')", r"\x{{{:x}}}"),
        is_text="TYPEOF({}) = 'VARCHAR'",
        seconds="EPOCH({})",
        month="MONTH(DATE '1970-01-01' + CAST({} AS INTEGER))",
        has_offset="TYPEOF({}) LIKE '% WITH TIME ZONE'",
        offset="ROUND(EPOCH({column} AT TIME ZONE {zone}) - {seconds})",
    ),
    "postgres": Dialect(
        name="postgres",
        title="SQL for PostgreSQL",
        double="CAST({} AS DOUBLE PRECISION)",
        finite=ONLY_FINITE,
        text="CAST({} AS TEXT)",
        holds_any=partial(_holds_by_pattern, "{} ~ '[{}]'", r"\x{:x}"),
        is_text="CAST(PG_TYPEOF({}) AS TEXT) ~ 'text|char'",
        seconds="CAST(EXTRACT(EPOCH FROM {}) AS DOUBLE PRECISION)",
        month="EXTRACT(MONTH FROM DATE '1970-01-01' + CAST({} AS INTEGER))",
        has_offset="CAST(PG_TYPEOF({}) AS TEXT) LIKE '% with time zone'",
        # It would take the name of a zone such as CET for a fixed offset.
        offset="(CAST('{{{offsets}}}' AS INTEGER[]))"
        "[1 + WIDTH_BUCKET({seconds}, CAST('{{{starts}}}' AS DOUBLE PRECISION[]))]",
    ),
    "mysql": Dialect(
        name="mysql",
        title="SQL for MySQL and MariaDB",
        double="CAST({} AS DOUBLE)",
        finite="{}",
        text=MYSQL_TEXT,
        holds_any=partial(_holds_by_pattern, "{} REGEXP '[{}]'", r"\\x{{{:x}}}"),
        is_text="CHARSET({}) <> 'binary'",
        seconds="(TIMESTAMPDIFF(MICROSECOND, '1970-01-01', {}) / 1e6)",
        month="MONTH(DATE '1970-01-01' + INTERVAL {} DAY)",
        is_number=f"{MYSQL_TEXT} REGEXP '^ *[-+]?([0-9]+[.]?|[.][0-9])[0-9]*([eE][-+]?[0-9]+)? *$'",
        is_date="(CONCAT({0}) REGEXP '^[0-9]{{4}}-[0-9]{{2}}-[0-9]{{2}}([ T][0-9:.]+)?$' "
        "AND TO_DAYS({0}) IS NOT NULL)",
        offset="ELT(1 + INTERVAL({seconds}, {starts}), {offsets})",
        ignores_last_spaces=True,
    ),
    "tsql": Dialect(
        name="tsql",
        title="SQL for SQL Server",
        double="CAST({} AS FLOAT)",
        finite="{}",
        text="CAST({} AS NVARCHAR(4000)) COLLATE Latin1_General_BIN2",
        holds_any=partial(_holds_by_pattern, "{} LIKE N'%[' + {}N']%'", "NCHAR({}) + "),
        is_text=f"{TSQL_TYPE} LIKE '%char'",
        seconds="(DATEDIFF_BIG(MILLISECOND, '19700101', {}) / 1e3)",
        month="MONTH(DATEADD(DAY, {}, '19700101'))",
        is_number="CAST({} AS NVARCHAR(4000)) LIKE '%[0-9]%'",
        is_date=f"{TSQL_TYPE} LIKE '%date%'",
        has_offset=f"{TSQL_TYPE} = 'datetimeoffset'",
        offset="(SELECT TOP 1 heldout_offset FROM (VALUES {pairs}) "
        "AS heldout_zone(heldout_start, heldout_offset) WHERE heldout_start <= {seconds} "
        "ORDER BY heldout_start DESC)",
        ignores_last_spaces=True,
        larger_and_smaller=None,
        logarithm="LOG",
        booleans=("0", "1"),
    ),
}
OTHER_NAMES = {"postgresql": "postgres", "mariadb": "mysql", "sqlserver": "tsql", "mssql": "tsql"}


def find_dialect(name: str | None) -> Dialect:
    if name is None:
        return STANDARD
    folded = str(name).casefold()
    if (folded := OTHER_NAMES.get(folded, folded)) not in DIALECTS:
        raise unknown("dialect", name, DIALECTS)
    return DIALECTS[folded]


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
            texts = [text for text, code in self.known_texts(column).items() if math.isnan(code)]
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
    if cells.spec.reading.has_any_decimal_comma:  # then the text 1.250 is 1250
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
