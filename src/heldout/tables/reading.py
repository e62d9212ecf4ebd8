"""What a user may say about how to read a file, and what comes of reading it."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field

import pandas as pd

from heldout.errors import InputError, check_choice, check_whole

KINDS = ("number", "category", "date", "boolean")


@dataclass(frozen=True)
class Reading:
    """The parameters of ``read_table``. None leaves a decision to the reader."""

    encoding: str | None = None
    delimiter: str | None = None
    sheet: str | int | None = None
    header: int | None = None
    rows: tuple[int | None, int | None] | None = None
    decimal: str | None = None
    dates: str | None = None
    missing: Collection[str] = ()
    not_missing: Collection[str] = ()
    types: Mapping[str, str] = field(default_factory=dict)
    expected: Mapping[str, str | None] = field(default_factory=dict)
    """A model's columns, with their kinds where known. The file's take their spelling."""
    written: Mapping[str, str] = field(default_factory=dict)
    """How a model's training file wrote its columns, as ``ReadLog.columns`` has it."""
    verbatim: bool = False
    """Whether to keep the cells' text too, for copying."""

    def __post_init__(self) -> None:
        check_choice("decimal", self.decimal, (None, ".", ","))
        check_choice("dates", self.dates, (None, "dmy", "mdy", "ymd"))
        for kind in self.types.values():
            check_choice("A column's type", kind, KINDS)
        if self.header is not None:
            check_whole("header", self.header, 0)
        if self.delimiter is not None and not (
            len(self.delimiter) == 1 and self.delimiter.isascii() and self.delimiter not in '"\r\n'
        ):
            raise InputError(f"The delimiter must be one plain character, not {self.delimiter!r}.")


@dataclass
class ReadLog:
    """How a file was read."""

    facts: dict[str, str] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    """What was left out or changed, which a user should see unasked."""
    columns: dict[str, str] = field(default_factory=dict)
    """How each was written, where that is not plain."""
    problems: dict[str, str] = field(default_factory=dict)
    """Columns that stayed text for want of an answer. Only using one is an error."""

    def add(self, other: "ReadLog") -> None:
        self.facts |= other.facts
        self.notes += other.notes
        self.columns |= other.columns
        self.problems |= other.problems


@dataclass(frozen=True, eq=False)
class Table:
    frame: pd.DataFrame
    """Its index numbers the rows as a spreadsheet does."""
    log: ReadLog
    verbatim: pd.DataFrame = field(default_factory=pd.DataFrame)

    def as_written(self, name: str) -> pd.Series:
        """So that a key such as 12E3 or +49151 can be copied."""
        return (self.verbatim if name in self.verbatim else self.frame)[name]

    def usable(self, columns: Collection[str | None]) -> pd.DataFrame:
        """The whole frame, if these columns could be read."""
        for name, problem in self.log.problems.items():
            if name in columns:
                raise InputError(problem)
        return self.frame
