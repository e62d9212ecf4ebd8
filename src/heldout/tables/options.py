"""What a user may say about how to read a file."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field

from heldout.errors import InputError, check_choice, check_whole

KINDS = ("number", "category", "date", "boolean", "text")


@dataclass(frozen=True)
class TrainingFile:
    """How a model's training file was read. It holds for a new file that does not differ."""

    columns: Sequence[str] = ()
    """Its ``ReadLog.header``."""
    target: str | None = None
    encoding: str | None = None
    delimiter: str | None = None
    sheet: str | None = None
    header: int | None = None
    decimal: str | None = None


@dataclass(frozen=True)
class ReadOptions:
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
    """A model's columns, with their kinds where known. The file's columns take their spelling."""
    written: Mapping[str, str] = field(default_factory=dict)
    """The notation of each column in a model's training file, from its ``ReadLog.columns``."""
    training: TrainingFile = TrainingFile()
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
            check_choice("A column's type", kind, KINDS)
        if self.header is not None:
            check_whole("header", self.header, 0)
        if self.delimiter is not None and not _is_plain_character(self.delimiter):
            raise InputError(f"The delimiter must be one plain character, not {self.delimiter!r}.")


def _is_plain_character(text: str) -> bool:
    return len(text) == 1 and text not in '"\r\n\0'
