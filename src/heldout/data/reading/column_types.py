"""Types the columns of a grid, as declared or as the first kind that fits, in every format."""

from collections.abc import Collection, Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from heldout.data.reading.dates import as_dates
from heldout.data.reading.grid import Grid, map_in_threads
from heldout.data.reading.numbers import as_numbers, mark_of_column
from heldout.data.reading.options import ReadLog, ReadOptions
from heldout.data.reading.reading import DecimalMark, Notation, has_decimal_comma, numbers_among
from heldout.data.reading.text_column import (
    MISSING_AMONG_TEXT,
    TextColumn,
    any_match,
    are_codes,
    took_na,
    with_nulls,
)
from heldout.errors import InputError, quote, shell_word

_STORED_KINDS = {
    pa.types.is_nested: "nested",
    pa.types.is_binary: "nested",
    pa.types.is_large_binary: "nested",
    pa.types.is_integer: "number",
    pa.types.is_floating: "number",
    pa.types.is_decimal: "number",
    pa.types.is_duration: "number",
    pa.types.is_timestamp: "date",
    pa.types.is_date: "date",
    pa.types.is_boolean: "boolean",
    pa.types.is_dictionary: "category",
}
_BOOLEANS = {"true": True, "false": False}
DECLARED_BOOLEANS = _BOOLEANS | {
    "yes": True,
    "no": False,
    "1": True,
    "0": False,
    "1.0": True,
    "0.0": False,
}
_SUBTOTAL = r"(?i)(^|\s)(sub-?)?totals?:?$"


def typed_columns(
    names: list[str], grid: Grid, options: ReadOptions, log: ReadLog
) -> dict[str, Any]:
    """Return each column's values. ``options.types`` has those that the user or a model declares.

    A column keeps the type that the file stores, unless that is text or another kind is declared.
    """
    kinds = options.types
    columns = {}
    to_parse = {}
    for position, (name, cells) in enumerate(zip(names, grid.columns, strict=True)):
        stored = _stored_kind(cells.type)
        if stored == "nested":
            log.problems[name] = (
                f"Column {quote(name)} holds lists or bytes, and not single values. Leave it "
                f"out with --drop {shell_word(name)}."
            )
            columns[name] = cells.to_pandas()
        elif (
            stored != "text"
            and kinds.get(name, stored) == stored
            and (name in kinds or not _would_lose_digits(cells))
        ):
            columns[name] = _without_missing(_as_stored(cells), options.missing)
            if pa.types.is_duration(cells.type):
                log.columns[name] = Notation.HOURS_FIRST.value
        else:
            to_parse[name] = position

    columns |= _parse(to_parse, grid, options, log)
    for name in (names[position] for position in grid.percentages):
        if columns[name].dtype.kind in "iuf":
            log.columns.setdefault(name, Notation.PERCENT_FORMAT.value)
    return {name: columns[name] for name in names}


def verbatim_columns(names: list[str], grid: Grid, options: ReadOptions) -> dict[str, Any]:
    """Return the columns of text and of exact numbers, untyped.

    Only empty cells and the user's spellings are missing.
    """
    options = replace(options, not_missing=set(MISSING_AMONG_TEXT) - {"", *options.missing})
    columns = {}
    for name, cells in zip(names, grid.columns, strict=True):
        if pa.types.is_integer(cells.type) or pa.types.is_decimal(cells.type):
            columns[name] = cells.cast(pa.large_string()).to_pandas().array
        elif _stored_kind(cells.type) == "text":
            text = with_nulls(cells, options)
            column = TextColumn(name, text, grid.rows, DecimalMark.POINT, options)
            columns[name] = column.as_text().array
    return columns


def _parse(
    positions: Mapping[str, int], grid: Grid, options: ReadOptions, log: ReadLog
) -> dict[str, Any]:
    """Parse the columns at these positions as text.

    It takes two passes, since a column whose decimal mark is unclear follows the other columns.
    """
    raw = {name: grid.columns[position] for name, position in positions.items()}
    default_mark = grid.default_mark
    if default_mark is DecimalMark.UNCLEAR and options.training.has_any_decimal_comma:
        default_mark = DecimalMark.COMMA

    def clean(name: str) -> tuple[pa.Array, DecimalMark | None]:
        cells = with_nulls(raw[name], options, options.training.real.get(name, ()))
        if _stored_kind(raw[name].type) == "number" or positions[name] in grid.stored_numbers:
            return cells, None
        if options.decimal is not None:
            return cells, DecimalMark(options.decimal)
        mark = mark_of_column(cells)
        if mark is DecimalMark.UNCLEAR:
            in_training = options.training.written.get(name)
            # Cells such as 1,250 or 1.250 € cannot be the plain numbers that programs write.
            if has_decimal_comma(in_training) and any_match(cells, r"[^-+.\d]"):
                return cells, DecimalMark.COMMA
            if in_training == Notation.DECIMAL_POINT:
                return cells, DecimalMark.POINT
        return cells, mark

    cleaned = dict(zip(raw, map_in_threads(clean, raw), strict=True))
    marks = {name: mark for name, (_, mark) in cleaned.items()}
    shown = {DecimalMark.POINT, DecimalMark.COMMA}.intersection(marks.values())
    file_mark = DecimalMark.UNCLEAR if len(shown) > 1 else next(iter(shown), default_mark)

    def parse(name: str) -> tuple[Any, ReadLog]:
        cells, mark = cleaned[name]
        if mark is DecimalMark.UNCLEAR:
            mark = file_mark
        column = TextColumn(name, cells, grid.rows, mark or DecimalMark.POINT, options)
        values = _parse_column(column)
        is_text = isinstance(values, pd.Series) and values.count() > 0
        if is_text and "NA" not in options.missing and took_na(raw[name], cells):
            _log_na(column)
        return values, column.log

    columns = {}
    for name, (values, column_log) in zip(raw, map_in_threads(parse, raw), strict=True):
        columns[name] = values
        log.add(column_log)
        is_number = pd.api.types.is_float_dtype(values)
        if is_number and marks[name] is DecimalMark.POINT and file_mark is DecimalMark.UNCLEAR:
            log.columns.setdefault(name, Notation.DECIMAL_POINT.value)
    return columns


def _log_na(column: TextColumn) -> None:
    column.log.took_na.append(column.name)
    if len(column.distinct) > 1 and are_codes(column.distinct[:1000].drop_null().to_pylist()):
        advice = "pass --not-missing NA (not_missing=)"
        if column.options.of_frame:
            advice = "make the column categorical"
        column.log.notes.append(
            f"Took NA in {quote(column.name)} as missing. If it is a code, {advice}."
        )


def _stored_kind(stored: pa.DataType) -> str:
    """Return what a file holds in a column: a kind that a user can declare, or ``nested``."""
    return next((kind for test, kind in _STORED_KINDS.items() if test(stored)), "text")


def _would_lose_digits(cells: pa.Array) -> bool:
    """Whether these are whole numbers that pandas would hold as floats, but too long for that."""
    if pa.types.is_decimal(cells.type):
        held_as_floats = cells.type.scale == 0
    else:
        held_as_floats = pa.types.is_integer(cells.type) and cells.null_count > 0
    return held_as_floats and (pc.max(cells).as_py() or 0) >= 2**53


def _as_stored(cells: pa.Array) -> pd.Series:
    if pa.types.is_decimal(cells.type):
        cells = cells.cast(pa.float64())
    if pa.types.is_boolean(cells.type) and cells.null_count:
        return cells.to_pandas().astype("boolean")
    return cells.to_pandas(date_as_object=False)


def _without_missing(cells: pd.Series, missing: Collection[str]) -> pd.Series:
    """Empty the cells that the user calls missing, in a column whose type the file stores."""
    if not missing:
        return cells
    if isinstance(cells.dtype, pd.CategoricalDtype):
        levels = cells.cat.categories
        return cells.cat.remove_categories(levels[levels.astype(str).isin(missing)])
    if cells.dtype.kind in "iuf":
        precision = np.float32 if cells.dtype == np.float32 else float  # so that 999.9 is equal
        return cells.mask(cells.isin(np.array(numbers_among(missing), precision)))
    return cells.mask(cells.astype(str).isin(missing))


def _parse_column(column: TextColumn) -> Any:
    """Return the values as the declared kind or, if there is none, as the first kind that fits.

    A column that is ambiguous or faulty stays text, and the log has its problem.
    """
    kind = column.options.types.get(column.name)
    parsers = {"number": as_numbers, "boolean": _as_booleans, "date": as_dates}
    try:
        if kind == "number" and _holds_truths(column):
            column.log.columns[column.name] = Notation.TRUTHS.value
            return pd.array(_as_booleans(column)).to_numpy(float, na_value=np.nan)
        for parsed_kind, parser in parsers.items():
            if kind in (None, parsed_kind) and (values := parser(column)) is not None:
                return values
    except InputError as error:
        column.log.problems[column.name] = str(error)
    if kind is None:
        _note_subtotals(column)
    return column.as_text()


def _holds_truths(column: TextColumn) -> bool:
    """Whether it has words such as yes and false, and nothing else but 0 and 1."""
    if len(column.distinct) > len(DECLARED_BOOLEANS) * 3:
        return False
    texts = {text.lower() for text in column.cells.unique().drop_null().to_pylist()}
    return texts <= DECLARED_BOOLEANS.keys() and any(map(str.isalpha, texts))


def _as_booleans(column: TextColumn) -> Any:
    if len(column.distinct) > 20 and not column.declared:
        return None
    spellings = DECLARED_BOOLEANS if column.declared else _BOOLEANS
    values = [spellings.get((text or "").lower()) for text in column.distinct.to_pylist()]
    parsed = np.array([value is not None for value in values], bool)
    if column.declared:
        column.check_unparsed("boolean", parsed)
    elif not parsed.all():
        return None
    booleans = pd.array(column.by_row(np.array(values, object), None), "boolean")
    return booleans if booleans.isna().any() else booleans.to_numpy(bool)


def _note_subtotals(column: TextColumn) -> None:
    is_total = column.matches(_SUBTOTAL)
    if is_total.any() and column.counts[is_total].sum() <= len(column.cells) / 5:
        row, text = column.first_cell(is_total)
        column.log.notes.append(
            f"Row {row} has {quote(text)} in {quote(column.name)}. If such rows are sums, "
            "remove them."
        )
