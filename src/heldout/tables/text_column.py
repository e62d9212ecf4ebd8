"""A column of text to be parsed, and the messages that name its cells."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from heldout.errors import InputError, count, flag_value, quote, shell_word
from heldout.tables.log import ReadLog
from heldout.tables.missing import missing_among_numbers
from heldout.tables.names import tidy
from heldout.tables.numbers import DecimalMark
from heldout.tables.options import ReadOptions

MAX_CODES = 12
"""More distinct numbers than this are a quantity, and not the codes of categories."""
MAX_OFFERED = 10
"""The most spellings of a missing cell that a message offers as flags."""
KIND_IN_WORDS = {
    "number": "is numeric",
    "duration": "holds times",
    "boolean": "holds true and false",
    "date": "holds dates",
}


@dataclass(eq=False)
class TextColumn:
    """A column of text to be parsed. Most of the work is done once for each distinct value."""

    name: str
    cells: pa.Array
    """Trimmed, and null where missing."""
    rows: np.ndarray
    """The number of each cell's row in the file."""
    mark: DecimalMark
    options: ReadOptions
    log: ReadLog = field(default_factory=ReadLog)

    @cached_property
    def _encoded(self) -> pa.DictionaryArray:
        return self.cells.dictionary_encode()

    @cached_property
    def distinct(self) -> pa.Array:
        """The distinct values, tidied."""
        values = self._encoded.dictionary
        untidy = pc.match_substring_regex(values, r"^'|[^ -~]")
        if not untidy.true_count:
            return values
        tidied = [tidy(value) or None for value in values.filter(untidy).to_pylist()]
        return pc.replace_with_mask(values, untidy, pa.array(tidied, pa.large_string()))

    @cached_property
    def counts(self) -> np.ndarray:
        """How many cells hold each distinct value; 0 for one that is missing among numbers."""
        codes = np.asarray(self._encoded.indices.drop_null())
        counts = np.bincount(codes, minlength=len(self.distinct))
        return np.where(missing_among_numbers(self.distinct, self.options), 0, counts)

    def as_text(self) -> pd.Series:
        """Return the cells as tidied text."""
        return self.distinct.take(self._encoded.indices).to_pandas()

    def matches(self, pattern: str) -> np.ndarray:
        """Return which distinct values match a regular expression."""
        return np.asarray(pc.match_substring_regex(self.distinct, pattern).fill_null(False))

    def by_row(self, by_distinct_value: np.ndarray, missing: Any) -> np.ndarray:
        """Expand an array that has an entry for each distinct value to one for each row."""
        codes = np.asarray(self._encoded.indices.fill_null(-1))
        return np.append(by_distinct_value, missing)[codes]

    def first_cell(self, among: np.ndarray) -> tuple[int, str]:
        """Return the row and the text of the first cell that holds one of these distinct values."""
        position = int(self.by_row(among, False).argmax())
        return self.rows[position], self.cells[position].as_py()

    def type_flag(self, kind: str) -> str:
        """Return the flag that declares this column. A tab in its name is typed as a space."""
        return f"--type {shell_word(' '.join(self.name.split()))} {kind}"

    def problem(self, fact: str, advice: str) -> InputError:
        """Return an error with advice on flags, which a frame does not have."""
        return InputError(fact if self.options.of_frame else f"{fact} {advice}")

    def check_unparsed(self, kind: str, parsed: np.ndarray, declared: bool) -> None:
        """Raise ``InputError`` if the values that did not parse as this kind look like mistakes.

        A few words among numbers are mistakes, but 0, 1, 2 and a common 3+ are categories.
        """
        unparsed = ~parsed & (self.counts > 0)
        if not unparsed.any():
            return
        good_values, bad_values = parsed.sum(), unparsed.sum()
        good_rows, bad_rows = int(self.counts[parsed].sum()), int(self.counts[unparsed].sum())
        mostly_good = bad_rows < good_rows
        few_rows = mostly_good and good_values > 1 and bad_rows <= max(1, 0.02 * good_rows)
        few_values = good_values > MAX_CODES and bad_values <= max(3, good_values / 10)
        row, text = self.first_cell(unparsed)
        if declared or few_rows or few_values or (kind == "date" and mostly_good):
            problem = f"{KIND_IN_WORDS[kind]}, but row {row} holds {quote(text)}"
            if bad_rows > 1:
                others = count(bad_rows - 1, "more row holds", "more rows hold")
                problem += f" (and {others} other text)"
            flags = [
                self._missing_flags(unparsed),
                None if declared else self.type_flag("category"),
            ]
            offered = " or ".join(filter(None, flags))
            advice = f"Correct it, or pass {offered}." if offered else "Correct it."
            raise self.problem(f"Column {quote(self.name)} {problem}.", advice)
        if mostly_good and good_values > 1:
            self.log.notes.append(
                f"Read {quote(self.name)} as categories, since beside numbers it has "
                f"{quote(text)} (row {row})."
            )

    def _missing_flags(self, among: np.ndarray) -> str | None:
        """Return the flags that make all of these distinct values missing, if one can type them."""
        if among.sum() > MAX_OFFERED:
            return None
        values = [flag_value(text) for text in self._encoded.dictionary.filter(among).to_pylist()]
        return None if None in values else " ".join(f"--missing {value}" for value in values)
