"""Holds a table that was read, with the log of how, and joins a further one to it."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd
from msgspec import structs

from heldout.data.reading.names import find_column, matching
from heldout.data.reading.reading import attach, reading_of
from heldout.data.reading.sentences import DECLARED_TEXT
from heldout.errors import InputError, count, quote, quoted


@dataclass
class ReadLog:
    """What the reader found and decided."""

    facts: dict[str, str] = field(default_factory=dict)
    """The format, the encoding, the header's row and so on, for ``heldout inspect``."""
    notes: list[str] = field(default_factory=list)
    """What was left out or changed, which a user should see without asking."""
    columns: dict[str, str] = field(default_factory=dict)
    """The notation of each column that has one, as it is stored."""
    problems: dict[str, str] = field(default_factory=dict)
    """A message for each column that stayed text because it is ambiguous or faulty."""
    took_na: list[str] = field(default_factory=list)
    """The columns of text in which NA was taken as missing, though nobody had said that it is."""
    header: list[str] = field(default_factory=list)
    """The names by their places, for a format in which they are a row that a file may lack."""
    delimiter: str | None = None
    """That of delimited text with more than one column."""

    def add(self, other: "ReadLog") -> None:
        """Append the entries of another log."""
        self.facts |= other.facts
        self.notes += other.notes
        self.columns |= other.columns
        self.problems |= other.problems
        self.took_na += other.took_na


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
