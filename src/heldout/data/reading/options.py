"""Holds what a user may say about how to read a file, and the log of what the reader decided."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import pandas as pd

from heldout.data.reading.reading import DateOrder, DecimalOption, Reading
from heldout.errors import InputError, check_choice, check_whole

_KINDS = ("number", "category", "date", "boolean", "text")


@dataclass(frozen=True)
class ReadOptions:
    """The parameters of ``read_table``. None leaves a decision to the reader."""

    encoding: str | None = None
    delimiter: str | None = None
    sheet: str | int | None = None
    header: int | None = None
    rows: tuple[int | None, int | None] | None = None
    decimal: DecimalOption | None = None
    dates: DateOrder | None = None
    last_year: int | None = None
    missing: Collection[str] = ()
    not_missing: Collection[str] = ()
    types: Mapping[str, str] = field(default_factory=dict)
    expected: Mapping[str, str | None] = field(default_factory=dict)
    """A model's columns, with their kinds where known. The file's columns take their spelling."""
    target: str | None = None
    """That model's target, which a file with no header may lack."""
    training: Reading = field(default_factory=Reading)
    """How that model's training rows were read."""
    join_keys: Collection[str] = ()
    """The keys that join the file to another. Flags such as --header are then not for it."""
    verbatim: bool = False
    """Whether to keep the cells' text too, for copying."""
    of_frame: bool = False
    """Whether the cells are those of a frame, so that no message offers a flag."""

    def __post_init__(self) -> None:
        check_choice("decimal", self.decimal, (None, ".", ","))
        check_choice("dates", self.dates, (None, "dmy", "mdy", "ymd"))
        for kind in self.types.values():
            check_choice("A column's type", kind, _KINDS)
        if self.last_year is not None:
            check_whole("last_year", self.last_year, 1000)
        if self.header is not None:
            check_whole("header", self.header, 0)
        if self.delimiter is not None and not _is_plain_character(self.delimiter):
            raise InputError(f"The delimiter must be one plain character, not {self.delimiter!r}.")

    def as_in(self, training: Reading) -> "ReadOptions":
        """Add how a model's training rows were read. What these options say comes first."""
        still_missing = [text for text in training.missing if text not in self.not_missing]
        return replace(
            self,
            missing=tuple(dict.fromkeys([*self.missing, *still_missing])),
            not_missing=tuple(dict.fromkeys([*self.not_missing, *training.not_missing])),
            dates=self.dates or training.dates,
            training=training,
        )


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


def as_spellings(given: Any) -> tuple[str, ...]:
    """Return one spelling of a cell, or several, as texts."""
    return tuple(map(str, given if pd.api.types.is_list_like(given) else [given]))


def _is_plain_character(text: str) -> bool:
    return len(text) == 1 and text not in '"\r\n\0'
