"""The typing step that all formats share: a column of text becomes numbers, dates or categories."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from heldout.errors import InputError, count, quote, quoted, shell_word
from heldout.tables import dates
from heldout.tables.names import tidy
from heldout.tables.numbers import as_numbers, plain_numbers, with_units
from heldout.tables.octets import may_hold_space
from heldout.tables.reading import Reading, ReadLog

MISSING = {
    *("", "na", "n/a", "n.a.", "nan", "null", "?", "<na>", "\\n", "nat"),
    *("#n/a", "#div/0!", "#value!", "#ref!", "#name?", "#num!", "#null!", "#nv"),
}
"""Among numbers and dates, in any case."""
MISSING_AMONG_TEXT = (
    "",
    "NA",
    "N/A",
    "n/a",
    "NaN",
    "nan",
    "NULL",
    "null",
    "?",
    "<NA>",
    "\\N",
    "#N/A",
)
"""Exactly so, since Na is an element and Nan a name."""
PLACEHOLDERS = ("-", "--", "–", "—", ".")
"""Missing among numbers and dates only."""
TRUTHS = {"true": True, "false": False}
TOLD_TRUTHS = TRUTHS | {"1": True, "0": False, "yes": True, "no": False, "1.0": True, "0.0": False}
SUBTOTAL = r"(?i)(^|\s)(sub-?)?totals?:?$"
MANY = 12
"""More distinct numbers than this are a quantity, and not the codes of categories."""
DECIMAL_COMMA, UNIT = "decimal comma", "in "
ORDER_NAMES = {"dmy": "day first", "mdy": "month first", "ymd": "year first", "": ""}


def without_missing(cells: pa.Array, reading: Reading) -> pa.Array:
    cells = cells.cast(pa.large_string())
    if may_hold_space(cells):
        cells = pc.utf8_trim_whitespace(cells)
    spellings = {*MISSING_AMONG_TEXT, *map(str.strip, reading.missing)} - {*reading.not_missing}
    longest = max((len(each.encode()) for each in spellings), default=0)
    short = pc.less_equal(pc.binary_length(cells), longest).fill_null(False)
    missing = pc.is_in(cells.filter(short), pa.array(spellings, pa.large_string()))
    if not missing.true_count:
        return cells
    # Not if_else on the cells, which in pyarrow 20 corrupts the last text of a sliced array.
    keep = pc.if_else(pc.replace_with_mask(short, short, missing), None, True)
    return cells.filter(keep, null_selection_behavior="emit_null")


def lost_a_code(raw: pa.Array, cells: pa.Array) -> bool:
    """Whether an NA that was taken as missing stands among such codes as EU and APAC."""
    if not cells.null_count or raw.type != cells.type:
        return False
    others = cells[:1000].drop_null().unique()
    codes = len(others) > 1 and pc.all(pc.match_substring_regex(others, "^[A-Z]{2,4}$")).as_py()
    return bool(codes and pc.any(pc.equal(raw.filter(cells.is_null()), "NA")).as_py())


@dataclass(eq=False)
class TextColumn:
    name: str
    cells: pa.Array
    """Trimmed, and null where missing."""
    rows: np.ndarray
    decimal: str | None
    """None where it cannot be told."""
    reading: Reading
    log: ReadLog

    def typed(self, kind: str | None) -> Any:
        """``kind`` is what the user or a model says that it is."""
        try:
            for each, attempt in (
                ("number", self._numbers),
                ("boolean", self._truths),
                ("date", self._dates),
            ):
                if kind in (None, each) and (found := attempt(kind is not None)) is not None:
                    return found
        except InputError as error:
            self.log.problems[self.name] = str(error)
        if kind is None:
            self._note_sums()
        return self._values.take(self._codes).to_pandas()

    @cached_property
    def _encoded(self) -> pa.DictionaryArray:
        return self.cells.dictionary_encode()

    @property
    def _codes(self) -> pa.Array:
        return self._encoded.indices

    @cached_property
    def _values(self) -> pa.Array:
        """The distinct cells, tidied."""
        values = self._encoded.dictionary
        untidy = pc.match_substring_regex(values, r"^'|[^ -~]")
        if not untidy.true_count:
            return values
        tidied = [tidy(value) or None for value in values.filter(untidy).to_pylist()]
        return pc.replace_with_mask(values, untidy, pa.array(tidied, pa.large_string()))

    @cached_property
    def _sizes(self) -> np.ndarray:
        """How many cells have each value; none for what is missing among numbers and dates."""
        sizes = np.bincount(np.asarray(self._codes.drop_null()), minlength=len(self._values))
        spellings = {*MISSING, *PLACEHOLDERS} - {each.lower() for each in self.reading.not_missing}
        missing = pc.is_in(
            pc.utf8_lower(self._values.fill_null("")), pa.array(spellings, pa.large_string())
        )
        return np.where(missing, 0, sizes)

    def _by_row(self, values: np.ndarray, missing: Any) -> np.ndarray:
        return np.append(values, missing)[np.asarray(self._codes.fill_null(-1))]

    def _numbers(self, told: bool) -> np.ndarray | None:
        numbers = plain_numbers(self.cells, self.decimal or ".")
        if numbers is None:
            numbers = self._written_numbers(told)
        if numbers is None:
            return None
        whole = not (np.floor(numbers) < numbers).any()
        if whole and not told and self._are_codes(numbers):
            return None
        if self.decimal is None:
            row = pc.index(pc.match_substring_regex(self.cells, "[.,]"), True).as_py()
            raise InputError(
                f"In column {quote(self.name)}, the mark in {quote(self.cells[row].as_py())} "
                f"(row {self.rows[row]}) "
                'could be for decimals or for thousands. Pass --decimal "," or --decimal "." '
                "(decimal=)."
            )
        if self.decimal == "," and not whole:
            self.log.columns.setdefault(self.name, DECIMAL_COMMA)
        self._check_unit(numbers)
        if not whole or not (np.abs(numbers) < 2**63).all():
            return numbers
        exact = (
            np.abs(numbers).max(initial=0) < 2**53
            or not pc.all(pc.ascii_is_decimal(self.cells)).as_py()
        )
        return numbers.astype(np.int64) if exact else np.asarray(pc.cast(self.cells, pa.int64()))

    def _check_unit(self, numbers: np.ndarray) -> None:
        """A spreadsheet stores 45% as 0.45."""
        before, now = (each.get(self.name, "") for each in (self.reading.written, self.log.columns))
        if not before.startswith(UNIT) or now == before or np.isnan(numbers).all():
            return
        if now.startswith(UNIT) or (before == f"{UNIT}%" and np.nanmax(np.abs(numbers)) <= 1):
            found = now if now.startswith(UNIT) else "has fractions of 1"
            raise InputError(
                f"Column {quote(self.name)} was {before} in training, and here "
                f"{'is ' * now.startswith(UNIT)}{found}. Write it as it was in training."
            )

    def _note_sums(self) -> None:
        sums = np.asarray(pc.match_substring_regex(self._values, SUBTOTAL).fill_null(False))
        if sums.any() and self._sizes[sums].sum() <= len(self.cells) / 5:
            row, value = self._first(sums)
            self.log.notes.append(
                f"Row {row} has {quote(value)} in {quote(self.name)}. If such rows are sums, "
                "remove them."
            )

    def _are_codes(self, numbers: np.ndarray) -> bool:
        """Leading zeros would be lost, or digits beyond those of a float."""
        padded = pc.and_(
            pc.starts_with(self.cells, "0"), pc.greater(pc.binary_length(self.cells), 1)
        )
        digits = pc.ascii_is_decimal(self.cells)
        codes = pc.and_(padded, digits).true_count or (
            not digits.false_count
            and np.nanmax(numbers, initial=0) >= (2**53 if digits.null_count else 2**63)
        )
        if codes:
            self.log.columns[self.name] = "codes"
        return bool(codes)

    def _written_numbers(self, told: bool) -> np.ndarray | None:
        decimal, sizes = self.decimal or ".", self._sizes
        numbers = as_numbers(self._values, decimal)
        words = np.isnan(numbers) & (sizes > 0)
        if not words.any():
            return self._by_row(numbers, np.nan) if told or sizes.any() else None
        measured, units = with_units(self._values, decimal)
        found = ~np.isnan(measured)
        varied = told or found.sum() > min(MANY, max(1, sizes.sum() / 2))
        if varied and len(units) == 1 and units[0]:
            numbers, words = measured, ~found & (sizes > 0)
            if not words.any():
                self.log.columns[self.name] = UNIT + units[0]
                self.log.notes.append(
                    f"Read {quote(self.name)} as numbers, without the unit {quote(units[0])}."
                )
                return self._by_row(numbers, np.nan)
        elif found.sum() > MANY and 1 < len(units) < 4 and all(units) and found[sizes > 0].all():
            raise InputError(
                f"Column {quote(self.name)} mixes the units {quoted(units)}. Use one, or pass "
                f"{self._as_category}."
            )
        if not told and pc.any(pc.match_substring_regex(self._values, r"^0\d+$")).as_py():
            return None
        self._refuse_strays(~np.isnan(numbers), words, "is numeric", told)
        return None

    def _truths(self, told: bool) -> Any:
        known = TOLD_TRUTHS if told else TRUTHS
        if len(self._values) > 20 and not told:
            return None
        values = [known.get((value or "").lower()) for value in self._values.to_pylist()]
        others = np.array([value is None for value in values], bool)
        if told:
            self._refuse_strays(~others, others & (self._sizes > 0), "holds true and false", told)
        elif others.any():
            return None
        truths = pd.array(self._by_row(np.array(values, object), None), "boolean")
        return truths if truths.isna().any() else truths.to_numpy(bool)

    def _dates(self, told: bool) -> np.ndarray | None:
        (order, found), *others = dates.readings(self._values, self.reading.dates).items()
        words = np.isnat(found) & (self._sizes > 0)
        self._refuse_strays(~np.isnat(found), words, "holds dates", told)
        if words.any() or not (told or self._sizes.any()):
            return None
        as_before = (
            (each, dates)
            for each, dates in others
            if ORDER_NAMES[each] == self.reading.written.get(self.name)
        )
        order, found = next(as_before, (order, found))
        if others and ORDER_NAMES[order] != self.reading.written.get(self.name):
            row, value = self._first((found != others[0][1]) & ~np.isnat(found))
            raise InputError(
                f"In column {quote(self.name)}, day and month cannot be told apart: row {row} "
                "holds "
                f"{quote(value)}. Pass --dates {order} or --dates {others[0][0]} (dates=)."
            )
        short = np.asarray(
            pc.match_substring_regex(self._values, r"^\D*(\d\d?\D+){1,2}\d\d$").fill_null(False)
        )
        if (late := short & (found > np.datetime64("today") + np.timedelta64(3653, "D"))).any():
            row, value = self._first(late)
            self.log.notes.append(
                f"In {quote(self.name)}, two-digit years below 69 are read as 20xx, as in "
                f"{quote(value)} (row {row}). If that is wrong, write all four digits."
            )
        if order:
            self.log.columns[self.name] = ORDER_NAMES[order]
        return self._by_row(found, np.datetime64("NaT"))

    def _refuse_strays(
        self, fitting: np.ndarray, words: np.ndarray, claim: str, told: bool
    ) -> None:
        """A few words among numbers are mistakes; 0, 1, 2 and a common 3+ are categories."""
        if not words.any():
            return
        good, bad = int(self._sizes[fitting].sum()), int(self._sizes[words].sum())
        rare = fitting.sum() > 1 and bad < good and bad <= max(1, 0.02 * good)
        few = fitting.sum() > MANY and words.sum() <= max(3, fitting.sum() / 10)
        row, value = self._first(words)
        if told or rare or few or (claim == "holds dates" and good > bad):
            more = f" (and {count(bad - 1, 'more row')} hold{'s' * (bad == 2)} other text)" * (
                bad > 1
            )
            raise InputError(
                f"Column {quote(self.name)} {claim}, but row {row} holds "
                f"{quote(value)}{more}. Correct it, or "
                f"pass --missing {quote(value)}{f' or {self._as_category}' * (not told)}."
            )
        if good > bad and fitting.sum() > 1:
            self.log.notes.append(
                f"Read {quote(self.name)} as categories, since beside numbers it has "
                f"{quote(value)} (row {row})."
            )

    @property
    def _as_category(self) -> str:
        return f"--type {shell_word(self.name)} category"

    def _first(self, among: np.ndarray) -> tuple[int, str]:
        place = int(self._by_row(among, False).argmax())
        return self.rows[place], self.cells[place].as_py()
