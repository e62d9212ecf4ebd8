"""The text in a frame, given to the typing step that reads files."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
from msgspec import structs

from heldout.data.cells import named_columns
from heldout.data.column import Extent
from heldout.data.features import Features, as_frame, dtype_kinds, take_columns, take_rows
from heldout.data.reading.column_types import typed_columns
from heldout.data.reading.grid import Grid
from heldout.data.reading.options import ReadLog, ReadOptions
from heldout.data.reading.reading import DecimalMark, Notation, Reading
from heldout.data.reading.text_column import MISSING_AMONG_TEXT
from heldout.data.text import is_declared_text
from heldout.errors import FILE_ROW, quoted
from heldout.tasks.catalogue import kind_of_target
from heldout.tasks.target import is_quantity, spelling

_READ_AS_TEXT = {"string", "time", "timedelta"}
_MIXED = {"mixed", "mixed-integer"}
_KINDS_IN_WORDS = {"numbers": "iuf", "dates": "M", "true and false": "b"}


@dataclass(frozen=True, eq=False)
class Typing:
    """How the cells of a table of features were read."""

    given: Features | None = None
    """The table as the user gave it, if that differs. A user's own estimator gets this one."""
    reading: Reading = field(default_factory=Reading)
    extents: Mapping[str, Extent] = field(default_factory=dict)
    """Of the columns of numbers and dates, if their far values have been taken as gaps."""
    notes: tuple[str, ...] = ()
    problems: tuple[str, ...] = ()
    """Of the columns that stayed text because they are ambiguous or faulty."""
    pools_rare_levels: bool = False
    of_the_time: tuple[str, ...] = ()
    """The features that come from the declared time or a series' past. No check looks at them."""

    def take(self, rows: np.ndarray) -> "Typing":
        return self if self.given is None else replace(self, given=take_rows(self.given, rows))

    def as_given(self, X: Features) -> Features:
        """The columns of the typed table ``X``, as the user gave them."""
        if self.given is None:
            return X
        if not isinstance(X, pd.DataFrame) or X.columns.equals(as_frame(self.given[:0]).columns):
            return self.given
        return take_columns(self.given, X.columns.tolist())


def typed_features(X: Features, reading: Reading) -> tuple[Features, Typing]:
    """Type the columns of text as those of a file are. The caller's table is left alone.

    ``reading`` is how it was read before, if it comes from a file.
    """
    if not _may_hold_text(X):
        return X, Typing(reading=_with_stored_types(reading, X))
    frame, given = as_frame(X).copy(deep=False), named_columns(X)
    declared = {name: "text" for name, cells in given.items() if is_declared_text(cells)}
    changed, log = parse_text(given, declared, ReadOptions(not_missing=reading.not_missing))
    for position, name in enumerate(given):
        if name in changed:
            frame.isetitem(position, changed[name])
    notes = [*_notes_on_types(given, changed), *log.notes]
    problems = [
        f"{problem} So the column is taken as categories. Correct or convert it, or make it "
        "categorical if that is meant."
        for problem in log.problems.values()
    ]
    durations = [name for name, cells in given.items() if cells.dtype.kind == "m"]
    written = log.columns | dict.fromkeys(durations, Notation.HOURS_FIRST.value)
    reading = _with_stored_types(reading.with_notations(written), frame)
    typing = Typing(X if changed else None, reading, notes=tuple(notes), problems=tuple(problems))
    return frame if changed else X, typing


def typed_column(
    cells: pd.Series, kind: str | None, options: ReadOptions
) -> tuple[pd.Series, ReadLog]:
    """Type one column, such as the target or the time, as this kind or as any that fits."""
    if not _may_hold_text(cells):
        return cells, ReadLog()
    name = str(cells.name)
    changed, log = parse_text({name: cells}, {} if kind is None else {name: kind}, options)
    if kind is None or not log.problems:
        log.notes[:0] = _notes_on_types({name: cells}, changed)
    return changed.get(name, cells), log


def typed_target(cells: pd.Series, task: str, options: ReadOptions) -> tuple[pd.Series, ReadLog]:
    """Type a target if it is a quantity. Labels keep their spelling, unless that means missing."""
    named = cells.rename("y") if cells.name is None else cells
    kind = kind_of_target(task)
    typed, log = typed_column(named, kind, options)
    if typed is named:
        return cells, log
    if kind == "number" or is_quantity(typed.dropna()):
        return typed, log
    labels = cells.mask(typed.isna().to_numpy())
    notes = _note_on_gaps({str(named.name): cells}, {str(named.name): labels})
    return labels, ReadLog(notes=notes, problems=log.problems, took_na=log.took_na)


def parse_text(
    columns: Mapping[str, pd.Series], kinds: Mapping[str, str], options: ReadOptions
) -> tuple[dict[str, pd.Series], ReadLog]:
    """Return the columns that typing changes, as these kinds or as any that fits, and its log."""
    texts = {name: text for name, cells in columns.items() if (text := _text(cells)) is not None}
    log = ReadLog()
    if not texts:
        return {}, log
    index = next(iter(columns.values())).index
    with_numbers = [j for j, name in enumerate(texts) if _held(columns[name]) in _MIXED]
    had_comma = options.training.has_any_decimal_comma
    grid = Grid(
        list(texts.values()),
        index.to_flat_index().to_numpy(),
        stored_numbers=frozenset(with_numbers),
        default_mark=DecimalMark.COMMA if had_comma else DecimalMark.POINT,
    )
    parsed = typed_columns(list(texts), grid, replace(options, types=kinds, of_frame=True), log)
    changed = {}
    for name, values in parsed.items():
        cells = pd.Series(values, name=columns[name].name).set_axis(index)
        if _held(cells) != "string" or not pa.array(cells, pa.large_string()).equals(texts[name]):
            changed[name] = cells
    return changed, log


def _may_hold_text(X: Features) -> bool:
    """Whether it can hold text that has not been typed. The reader's own frames cannot."""
    if isinstance(X, pd.DataFrame | pd.Series):
        return X.index.name != FILE_ROW and not dtype_kinds(X).isdisjoint("OUm")
    return not dtype_kinds(X).isdisjoint("OU")


def _with_stored_types(reading: Reading, X: Features) -> Reading:
    """Add what dates and categorical columns know, and new rows of text would not show."""
    if dtype_kinds(X).isdisjoint("MO"):
        return reading
    years, real = {}, {}
    for name, cells in named_columns(X).items():
        if cells.dtype.kind == "M" and cells.count():
            years[name] = cells.min().year, cells.max().year
        elif isinstance(cells.dtype, pd.CategoricalDtype):
            levels = (MISSING_AMONG_TEXT - {""}).intersection(cells.dropna().unique())
            if levels:
                real[name] = tuple(sorted(levels))
    return structs.replace(reading, years=years, real=real)


def _held(cells: pd.Series) -> str | None:
    return pd.api.types.infer_dtype(cells) if cells.dtype.kind in "OU" else None


def _text(cells: pd.Series) -> Any:
    """Return the cells as Arrow's text, or None if they have a type or are not single values."""
    held = _held(cells)
    if held not in _READ_AS_TEXT | _MIXED:
        return None
    try:
        if held == "string":
            text = pa.array(cells, pa.large_string(), from_pandas=True)
            return text.combine_chunks() if isinstance(text, pa.ChunkedArray) else text
        codes, distinct = pd.factorize(cells)
        spelled = pa.array(map(spelling, distinct.tolist()), pa.large_string())
    except (TypeError, NotImplementedError, UnicodeError):
        return None
    return spelled.take(pa.array(codes, mask=codes < 0))


def _notes_on_types(given: Mapping[str, pd.Series], changed: Mapping[str, pd.Series]) -> list[str]:
    filled = {name: cells for name, cells in changed.items() if cells.count()}
    notes = []
    for words, kinds in _KINDS_IN_WORDS.items():
        if names := [name for name, cells in filled.items() if cells.dtype.kind in kinds]:
            notes.append(f"Read the text in {quoted(names)} as {words}.")
    return notes + _note_on_gaps(given, changed)


def _note_on_gaps(given: Mapping[str, pd.Series], changed: Mapping[str, pd.Series]) -> list[str]:
    names = [name for name, cells in changed.items() if cells.count() < given[name].count()]
    return [f'Took blank cells, "NA" and the like in {quoted(names)} as missing.'] if names else []
