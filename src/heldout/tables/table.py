"""The outcome of reading a file."""

from collections.abc import Collection
from dataclasses import dataclass, field

import pandas as pd

from heldout.errors import InputError
from heldout.tables.log import ReadLog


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
