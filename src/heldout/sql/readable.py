"""The test that a row's cells mean the same to the database as to heldout.

A database takes ``$8,103`` for 0, or a level with a tab after it for a new one, and goes on. Such a
row must get NULL, and never another number than ``predict`` gives.
"""

from collections.abc import Iterable, Iterator

from heldout.dataset.column import Column
from heldout.dataset.spellings import known_spellings, untidy_characters, untidy_patterns
from heldout.dataset.units import LIKE_A_CODE, MANY_VALUES, sizes_in_other_scale
from heldout.errors import quote
from heldout.sql.cells import Cells
from heldout.sql.dialects import STANDARD
from heldout.tables.reading import has_decimal_comma
from heldout.tables.zones import zone_changes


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
