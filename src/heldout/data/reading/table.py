"""Holds a table that was read, joins a further one to it, and writes it as CSV.

That CSV is for people to open, so no text in it can act as a formula.
"""

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd
from msgspec import structs

from heldout.data.reading.names import find_column, matching
from heldout.data.reading.options import ReadLog
from heldout.data.reading.reading import attach, reading_of
from heldout.data.text import DECLARED_TEXT
from heldout.errors import InputError, count, quote, quoted, shell_word

_FORMULA = re.compile(r"'*[=+@-].|[\t\r]", re.DOTALL)
_SIGNED_NUMBER = re.compile(r"[-+]\d*\.?\d+(e[-+]?\d+)?", re.IGNORECASE)


@dataclass(frozen=True, eq=False)
class TypedTable:
    """A file's columns with their types, and how they were read."""

    frame: pd.DataFrame
    """Its index numbers the rows as a spreadsheet does."""
    log: ReadLog
    verbatim: pd.DataFrame = field(default_factory=pd.DataFrame)
    """The columns of text and of exact numbers, untyped, if ``ReadOptions.verbatim`` was set."""

    def as_written(self, name: str) -> pd.Series:
        """Return a column as the file has it, so that a key such as 12E3 can be copied."""
        if name in self.verbatim:
            return self.verbatim[name]
        return self.frame[name]

    def usable(self, columns: Collection[str | None]) -> pd.DataFrame:
        """Return the whole frame, or raise ``InputError`` if one of these columns has a problem."""
        for name, problem in self.log.problems.items():
            if name in columns:
                raise InputError(problem)
        return self.frame


def join(table: TypedTable, other: TypedTable, on: Sequence[str], file: str) -> TypedTable:
    """Add the columns of ``other``, which was read from ``file``.

    Every row of ``table`` stays, once. An empty key matches nothing.
    """
    key_columns = [find_column(name, table.frame.columns) for name in on]
    other_key_columns = [matching(name, other.frame.columns) for name in on]
    if None in other_key_columns:
        absent = on[other_key_columns.index(None)]
        raise InputError(f"{quote(file, 200)} has no column {quote(absent)} to join on.")
    keys = _keys(table.frame[key_columns])
    other_keys = _keys(other.frame[other_key_columns])
    _check_distinct(other_keys, file)
    match = pd.Index(other_keys).get_indexer(keys.reindex(table.frame.index))
    if len(match) and (match < 0).all():
        raise InputError(
            f"No row has a match in {quote(file, 200)}: the keys are like {quoted(keys[:2])} "
            f"here, and like {quoted(other_keys[:2])} there."
        )

    def aligned(columns: pd.DataFrame) -> pd.DataFrame:
        with_key = columns.loc[other_keys.index].reset_index(drop=True)
        return with_key.reindex(match).set_axis(table.frame.index)

    added = aligned(other.frame.drop(columns=other_key_columns))
    renamed = {name: f"{name} ({file})" for name in added if name in table.frame}
    frame = pd.concat([table.frame, added.rename(columns=renamed)], axis=1)
    texts = [renamed.get(name, name) for name in other.frame.attrs.get(DECLARED_TEXT, ())]
    if texts := [*table.frame.attrs.get(DECLARED_TEXT, ()), *texts]:
        frame.attrs[DECLARED_TEXT] = texts

    written = {
        renamed.get(name, name): other.log.columns[name]
        for name in added
        if name in other.log.columns
    }
    reading = reading_of(table.frame).with_notations(written)
    attach(structs.replace(reading, types=reading_of(other.frame).types | reading.types), frame)

    notes = table.log.notes + [f"{file}: {note}" for note in other.log.notes]
    notes += _notes_on_unmatched(table, other, match, file)
    if renamed:
        notes.append(
            f"Both files have some names; the joined columns are {quoted(renamed.values())}."
        )
    problems = dict(table.log.problems)
    for name, problem in other.log.problems.items():
        if name in added:
            problems[renamed.get(name, name)] = f"{file}: {problem}"
    texts = aligned(other.verbatim.filter(added.columns)).rename(columns=renamed)
    verbatim = pd.concat([table.verbatim, texts], axis=1)
    log = replace(table.log, notes=notes, columns=reading.written, problems=problems)
    return TypedTable(frame, log, verbatim)


def _keys(columns: pd.DataFrame) -> pd.Series:
    """Return each whole key as text, so that 7 matches among integers, floats and codes."""
    texts = []
    for _, cells in columns.dropna().items():
        text = cells.astype(str)
        if cells.dtype.kind == "f":
            text = text.str.removesuffix(".0")
        texts.append(text.str.removesuffix(" 00:00:00"))
    first, *others = texts
    return first.str.cat(others, sep=" | ") if others else first


def _check_distinct(keys: pd.Series, file: str) -> None:
    repeated = keys[keys.duplicated()]
    if len(repeated):
        key = repeated.iloc[0]
        first, second = keys.index[keys == key][:2]
        raise InputError(
            f"In {quote(file, 200)}, rows {first} and {second} both have the key {quote(key)}, so "
            "joining would multiply rows. Keep one row per key there, or add a further --on."
        )


def _notes_on_unmatched(
    table: TypedTable, other: TypedTable, match: np.ndarray, file: str
) -> list[str]:
    notes = []
    unmatched = table.frame.index[match < 0]
    if len(unmatched):
        notes.append(
            f"{count(len(unmatched), 'row')} found no match in {quote(file, 200)} (the first is "
            f"row {unmatched[0]}); its columns are empty there."
        )
    if n_unused := len(other.frame) - len(set(match) - {-1}):
        notes.append(f"{count(n_unused, 'row')} of {quote(file, 200)} matched no row.")
    return notes


def as_csv(frame: pd.DataFrame) -> str:
    """Return a frame as CSV.

    Text that a spreadsheet would run gets a leading apostrophe, which our reader takes off again.
    """
    escaped = frame.copy(deep=False)
    for j, (_, cells) in enumerate(frame.items()):
        if cells.dtype.kind not in "iufbmM":
            escaped.isetitem(j, cells.astype(object).map(_escape_formula))
    return escaped.rename(columns=_escape_formula).to_csv(index=False, lineterminator="\n")


def for_copying(table: TypedTable) -> pd.DataFrame:
    """Return the frame with the text of its cells, such as ``1.10`` or ``NA``, where that is safe.

    Dates, and numbers with marks or units, are written plainly instead, since a part of the rows
    may not show how to read them.
    """
    copy = table.frame.copy(deep=False)
    for name, text in table.verbatim.items():
        cells = table.frame[name]
        if cells.dtype.kind in "iuf":
            numbers = pd.to_numeric(text, errors="coerce").to_numpy(float, na_value=np.nan)
            if np.allclose(numbers, cells, rtol=1e-12, atol=0, equal_nan=True):
                copy[name] = text
        elif cells.dtype.kind not in "bM":
            copy[name] = text
    return copy


def notes_on_copying(frame: pd.DataFrame) -> list[str]:
    """Return a note if some categories would be read back from CSV as numbers."""
    numbered = [
        name
        for name, cells in frame.select_dtypes("category").items()
        if cells.count() and pd.to_numeric(cells.cat.categories, errors="coerce").notna().all()
    ]
    if not numbered:
        return []
    return [
        f"CSV cannot say that the numbers in {quoted(numbered)} are categories. When you read the "
        f"new files, pass a flag for each, such as --type {shell_word(numbered[0])} category."
    ]


def _escape_formula(cell: Any) -> Any:
    if isinstance(cell, str) and _FORMULA.match(cell) and not _SIGNED_NUMBER.fullmatch(cell):
        return f"'{cell}"
    return cell
