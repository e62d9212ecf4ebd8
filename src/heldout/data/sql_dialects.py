"""What differs between databases. sqlglot quotes the names and the texts."""

import math
import re
import string
from collections.abc import Callable
from dataclasses import dataclass
from itertools import accumulate

from heldout.errors import InputError, unknown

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
    """The templates have a place for one expression."""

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


def _each(form: str, points: list[int], between: str = "") -> str:
    return between.join(map(form.format, points))


def _holds_in_standard(text: str, _: list[int]) -> str:
    """It has no way to write a code point, so all but the usual characters count."""
    return f"LTRIM({text}, '{PRINTABLE}') <> ''"


def _holds_in_sqlite(text: str, points: list[int]) -> str:
    """``GLOB`` ends a text at the character 0, and a function takes 127 arguments."""
    others = [point for point in points if point]
    parts = (_each("{}", others[k : k + 100], ",") for k in range(0, len(others), 100))
    listed = " || ".join(f"CHAR({part})" for part in parts)
    return f"{text} GLOB '*[' || {listed} || ']*' OR INSTR({text}, CHAR(0))"


def _holds_in_duckdb(text: str, points: list[int]) -> str:
    return "REGEXP_MATCHES({}, '[{}]')".format(text, _each(r"\x{{{:x}}}", points))


def _holds_in_postgres(text: str, points: list[int]) -> str:
    return "{} ~ '[{}]'".format(text, _each(r"\x{:x}", points))


def _holds_in_mysql(text: str, points: list[int]) -> str:
    return "{} REGEXP '[{}]'".format(text, _each(r"\\x{{{:x}}}", points))


def _holds_in_tsql(text: str, points: list[int]) -> str:
    return f"{text} LIKE N'%[' + {_each('NCHAR({})', points, ' + ')} + N']%'"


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
        holds_any=_holds_in_duckdb,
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
        holds_any=_holds_in_postgres,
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
        holds_any=_holds_in_mysql,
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
        holds_any=_holds_in_tsql,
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
