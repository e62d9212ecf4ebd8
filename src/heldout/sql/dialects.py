"""What differs between databases. sqlglot quotes the names and the texts."""

from dataclasses import dataclass

from heldout.errors import unknown

ONLY_FINITE = "NULLIF(NULLIF(NULLIF({}, 'NaN'), 'Infinity'), '-Infinity')"


@dataclass(frozen=True)
class Dialect:
    """The templates have a place for one expression."""

    name: str
    """sqlglot's."""
    title: str
    double: str
    """Makes a number a double."""
    number: str
    """Reads a column as doubles, in which NaN and infinity are NULL."""
    text: str
    """Reads a column as text that is compared letter for letter."""
    seconds: str | None
    """Reads a column of times as seconds since 1970. They are in UTC if it has offsets."""
    month: str | None
    """From whole days since 1970 to the month, from 1."""
    offset: str = ""
    """The offset of a zone at a time, in seconds: by its name, or from a list of its changes."""
    has_offsets: bool = True
    """False where a column of times holds only what the clock showed."""
    between: str | None = "LEAST(GREATEST({}, {}), {})"
    logarithm: str = "LN"
    booleans: tuple[str, str] = ("FALSE", "TRUE")

    def identifier(self, name: str) -> str:
        from sqlglot import exp

        return exp.to_identifier(name, quoted=True).sql(self.name)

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
        """Hold a value that is never NULL between two numbers."""
        low, high = self.literal(float(lower)), self.literal(float(upper))
        if self.between is not None:
            return self.between.format(value, low, high)
        beyond = f"WHEN {value} < {low} THEN {low} WHEN {value} > {high} THEN {high}"
        return f"CASE {beyond} ELSE {value} END"


STANDARD = Dialect(
    name="",
    title="standard SQL, which MySQL misreads",
    double="CAST({} AS DOUBLE PRECISION)",
    number="{}",
    text="{}",
    seconds=None,
    month=None,
    between=None,
)
DIALECTS = {
    "sqlite": Dialect(
        name="sqlite",
        title="SQL for SQLite",
        double="CAST({} AS REAL)",
        number="NULLIF(NULLIF(CAST(NULLIF({}, '') AS REAL), 9e999), -9e999)",
        text="CAST({} AS TEXT) COLLATE BINARY",
        seconds="(ROUND((JULIANDAY({}) - 2440587.5) * 86400000) / 1000)",
        month="CAST(STRFTIME('%m', {} + 2440588) AS INTEGER)",
        offset="(WITH heldout_zone(heldout_start, heldout_offset) AS (VALUES {pairs}) "
        "SELECT heldout_offset FROM heldout_zone WHERE heldout_start <= {seconds} "
        "ORDER BY heldout_start DESC LIMIT 1)",
        between="MIN(MAX({}, {}), {})",
    ),
    "duckdb": Dialect(
        name="duckdb",
        title="SQL for DuckDB",
        double="CAST({} AS DOUBLE)",
        number=ONLY_FINITE.format("CAST({} AS DOUBLE)"),
        text="CAST({} AS TEXT)",
        seconds="EPOCH({})",
        month="MONTH(DATE '1970-01-01' + CAST({} AS INTEGER))",
        offset="ROUND(EPOCH({column} AT TIME ZONE {zone}) - {seconds})",
    ),
    "postgres": Dialect(
        name="postgres",
        title="SQL for PostgreSQL",
        double="CAST({} AS DOUBLE PRECISION)",
        number=ONLY_FINITE.format("CAST({} AS DOUBLE PRECISION)"),
        text="CAST({} AS TEXT)",
        seconds="CAST(EXTRACT(EPOCH FROM {}) AS DOUBLE PRECISION)",
        month="EXTRACT(MONTH FROM DATE '1970-01-01' + CAST({} AS INTEGER))",
        offset="ROUND(EXTRACT(EPOCH FROM {column} AT TIME ZONE {zone}) - {seconds})",
    ),
    "mysql": Dialect(
        name="mysql",
        title="SQL for MySQL and MariaDB",
        double="CAST({} AS DOUBLE)",
        number="CAST({} AS DOUBLE)",
        text="CONVERT({} USING utf8mb4) COLLATE utf8mb4_bin",
        seconds="(TIMESTAMPDIFF(MICROSECOND, '1970-01-01', {}) / 1e6)",
        month="MONTH(DATE '1970-01-01' + INTERVAL {} DAY)",
        offset="ELT(1 + INTERVAL({seconds}, {starts}), {offsets})",
        has_offsets=False,
    ),
    "tsql": Dialect(
        name="tsql",
        title="SQL for SQL Server",
        double="CAST({} AS FLOAT)",
        number="CAST({} AS FLOAT)",
        text="CAST({} AS NVARCHAR(4000)) COLLATE Latin1_General_BIN2",
        seconds="(DATEDIFF_BIG(MILLISECOND, '19700101', {}) / 1e3)",
        month="MONTH(DATEADD(DAY, {}, '19700101'))",
        offset="(SELECT TOP 1 heldout_offset FROM (VALUES {pairs}) "
        "AS heldout_zone(heldout_start, heldout_offset) WHERE heldout_start <= {seconds} "
        "ORDER BY heldout_start DESC)",
        between=None,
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
