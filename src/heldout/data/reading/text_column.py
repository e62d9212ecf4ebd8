"""Holds a column of text for parsing: its missing cells, distinct values and faulty rows."""

import re
from collections.abc import Collection, Iterable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from heldout.data.reading.names import tidy
from heldout.data.reading.options import ReadLog, ReadOptions
from heldout.data.reading.reading import DecimalMark
from heldout.errors import InputError, count, flag_value, quote, shell_word

MAX_CODES = 12
"""More distinct numbers than this are a quantity, and not the codes of categories."""
_MAX_OFFERED = 10
"""The most spellings of a missing cell that a message offers as flags."""
_KIND_IN_WORDS = {
    "number": "is numeric",
    "duration": "holds times",
    "boolean": "holds true and false",
    "date": "holds dates",
}

MISSING_AMONG_TEXT = frozenset(
    {"", "NA", "N/A", "n/a", "NaN", "nan", "NULL", "null", "?", "<NA>", "\\N", "#N/A"}
)
"""Missing in any column. Case matters, since Na is an element and Nan a name."""
_SPREADSHEET_ERRORS = frozenset(
    {"#n/a", "#div/0!", "#value!", "#ref!", "#name?", "#num!", "#null!", "#nv"}
)
MISSING_AMONG_NUMBERS = _SPREADSHEET_ERRORS.union(
    {"", "na", "n/a", "n.a.", "nan", "null", "?", "<na>", "\\n", "nat"}
)
"""Missing among numbers and dates, in upper or lower case."""
_PLACEHOLDERS = frozenset({"-", "--", "–", "—", "."})
"""Missing among numbers and dates too, though a header or a row of units may also hold them."""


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

    @property
    def declared(self) -> bool:
        """Whether the user or a model says which kind it is."""
        return self.name in self.options.types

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
        return np.where(_missing_among_numbers(self.distinct, self.options), 0, counts)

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

    def fault(self, fact: str, remedy: str, flags: str | None = None) -> InputError:
        """Return an error that offers a remedy, these flags, or reading it as categories."""
        as_categories = None if self.declared else self.type_flag("category")
        offered = " or ".join(filter(None, [flags, as_categories]))
        return self.problem(fact, f"{remedy}, or pass {offered}." if offered else f"{remedy}.")

    def check_unparsed(self, kind: str, parsed: np.ndarray) -> None:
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
        if self.declared or few_rows or few_values or (kind == "date" and mostly_good):
            fact = f"{_KIND_IN_WORDS[kind]}, but row {row} holds {quote(text)}"
            if bad_rows > 1:
                others = count(bad_rows - 1, "more row holds", "more rows hold")
                fact += f" (and {others} other text)"
            flags = self._missing_flags(unparsed)
            raise self.fault(f"Column {quote(self.name)} {fact}.", "Correct it", flags)
        if mostly_good and good_values > 1:
            self.log.notes.append(
                f"Read {quote(self.name)} as categories, since beside numbers it has "
                f"{quote(text)} (row {row})."
            )

    def _missing_flags(self, among: np.ndarray) -> str | None:
        """Return the flags that make all of these distinct values missing, if one can type them."""
        if among.sum() > _MAX_OFFERED:
            return None
        values = [flag_value(text) for text in self._encoded.dictionary.filter(among).to_pylist()]
        return None if None in values else " ".join(f"--missing {value}" for value in values)


def spellings_of_missing(missing: Collection[str], not_missing: Collection[str]) -> set[str]:
    """Return the texts that are missing in any column."""
    spellings = {*(MISSING_AMONG_TEXT - {*not_missing}), *map(str.strip, missing)}
    # A column with fractions writes the code -999 as -999.0.
    codes = [each for each in spellings if each.removeprefix("-").isdecimal()]
    return spellings | {f"{code}.{'0' * places}" for code in codes for places in (1, 2, 3)}


def with_nulls(cells: pa.Array, options: ReadOptions, real: Collection[str] = ()) -> pa.Array:
    """Return the cells as trimmed text, with null for the missing ones. ``real`` are not those."""
    cells = cells.cast(pa.large_string())
    # Bytes beyond ASCII are negative as signed numbers, and so count as possible spaces.
    if _as_bytes(cells).view(np.int8).min(initial=127) <= ord(" "):
        cells = pc.utf8_trim_whitespace(cells)
    spellings = spellings_of_missing(options.missing, {*options.not_missing, *real})
    # Comparing lengths first is quicker than looking every cell up.
    longest = max((len(spelling.encode()) for spelling in spellings), default=0)
    is_short = pc.less_equal(pc.binary_length(cells), longest).fill_null(False)
    short_is_missing = pc.is_in(cells.filter(is_short), pa.array(spellings, pa.large_string()))
    if not short_is_missing.true_count:
        return cells
    is_missing = pc.replace_with_mask(is_short, is_short, short_is_missing)
    # Not if_else on the cells, which in pyarrow 20 corrupts the last text of a sliced array.
    return cells.filter(pc.if_else(is_missing, None, True), null_selection_behavior="emit_null")


def _missing_among_numbers(values: pa.Array, options: ReadOptions) -> pa.BooleanArray:
    """Return which values are missing if their column holds numbers or dates."""
    real_values = {spelling.lower() for spelling in options.not_missing}
    spellings = (MISSING_AMONG_NUMBERS | _PLACEHOLDERS) - real_values
    return pc.is_in(pc.utf8_lower(values.fill_null("")), pa.array(spellings, pa.large_string()))


def took_na(raw: pa.Array, cells: pa.Array) -> bool:
    """Whether ``with_nulls`` made these cells of the raw ones by taking an NA as missing."""
    if not cells.null_count or raw.type != cells.type:
        return False
    return pc.equal(pc.utf8_trim_whitespace(raw.filter(cells.is_null())), "NA").true_count > 0


def are_codes(labels: Iterable[str]) -> bool:
    """Whether these are like EU and APAC, so that NA may be one of them."""
    return all(re.fullmatch("[A-Z]{2,5}", label) for label in labels)


def any_match(values: pa.Array, pattern: str) -> bool:
    """Whether a regular expression is found in some value."""
    return pc.match_substring_regex(values, pattern).true_count > 0


def may_hold(cells: pa.LargeStringArray, characters: str) -> bool:
    """Return False only if no cell has any of these ASCII characters.

    Searching the cells as one run of bytes is many times quicker than cell by cell.
    """
    text = _as_bytes(cells)
    return any((text == ord(character)).any() for character in characters)


def _as_bytes(cells: pa.LargeStringArray) -> np.ndarray:
    """Return a view of the text, which may also hold the former text of cells that are now null."""
    if not len(cells):
        return np.empty(0, np.uint8)
    _, offsets, text = cells.buffers()
    start, end = np.frombuffer(offsets, np.int64)[[cells.offset, cells.offset + len(cells)]]
    return np.frombuffer(text or b"", np.uint8)[start:end]
