"""Parsing a column of text as numbers, booleans, dates or categories."""

import re
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from heldout.errors import InputError, count, quote, quoted, shell_word
from heldout.tables.dates import parse_dates
from heldout.tables.durations import are_minutes_and_seconds, may_be_durations, parse_durations
from heldout.tables.log import ReadLog
from heldout.tables.missing import missing_among_numbers
from heldout.tables.names import tidy
from heldout.tables.notation import NOTATION_OF_DATE_ORDER, Notation, notation_of_unit, unit_of
from heldout.tables.numbers import (
    DecimalMark,
    parse_money,
    parse_numbers,
    parse_plain_numbers,
    parse_with_units,
)
from heldout.tables.options import ReadOptions
from heldout.tables.zones import DAYLIGHT_SAVING_ZONES, NO_TIME, column_of

BOOLEANS = {"true": True, "false": False}
DECLARED_BOOLEANS = BOOLEANS | {
    "yes": True,
    "no": False,
    "1": True,
    "0": False,
    "1.0": True,
    "0.0": False,
}
SUBTOTAL = r"(?i)(^|\s)(sub-?)?totals?:?$"
TWO_DIGIT_YEAR = r"^\D*(\d\d?\D+){0,2}\d\d$"
MONTH_AND_TWO_DIGITS = r"[A-Za-z]+\W*\d\d"
LEADING_ZERO = r"^0\d+(\.\d+)?$"
DIAGNOSIS_CODE = r"^\d{3}(\.\d\d?)?$"
SAMPLE_CELLS = 2_000
TEN_YEARS = np.timedelta64(3653, "D")
MAX_CODES = 12
"""More distinct numbers than this are a quantity, and not the codes of categories."""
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

    def parse(self, kind: str | None) -> Any:
        """Return the values as the declared kind or, if that is None, as the first kind that fits.

        A column that is ambiguous or faulty stays text, and the log has its problem.
        """
        parsers = {"number": self._as_numbers, "boolean": self._as_booleans, "date": self._as_dates}
        try:
            for parsed_kind, parser in parsers.items():
                if kind in (None, parsed_kind):
                    values = parser(declared=kind is not None)
                    if values is not None:
                        return values
        except InputError as error:
            self.log.problems[self.name] = str(error)
        if kind is None:
            self._note_subtotals()
        return self._distinct.take(self._encoded.indices).to_pandas()

    @cached_property
    def _encoded(self) -> pa.DictionaryArray:
        return self.cells.dictionary_encode()

    @cached_property
    def _distinct(self) -> pa.Array:
        """The distinct values, tidied."""
        values = self._encoded.dictionary
        untidy = pc.match_substring_regex(values, r"^'|[^ -~]")
        if not untidy.true_count:
            return values
        tidied = [tidy(value) or None for value in values.filter(untidy).to_pylist()]
        return pc.replace_with_mask(values, untidy, pa.array(tidied, pa.large_string()))

    @cached_property
    def _counts(self) -> np.ndarray:
        """How many cells hold each distinct value; 0 for one that is missing among numbers."""
        codes = np.asarray(self._encoded.indices.drop_null())
        counts = np.bincount(codes, minlength=len(self._distinct))
        return np.where(missing_among_numbers(self._distinct, self.options), 0, counts)

    def _matches(self, pattern: str) -> np.ndarray:
        """Return which distinct values match a regular expression."""
        return np.asarray(pc.match_substring_regex(self._distinct, pattern).fill_null(False))

    def _by_row(self, by_distinct_value: np.ndarray, missing: Any) -> np.ndarray:
        """Expand an array that has an entry for each distinct value to one for each row."""
        codes = np.asarray(self._encoded.indices.fill_null(-1))
        return np.append(by_distinct_value, missing)[codes]

    def _first_cell(self, among: np.ndarray) -> tuple[int, str]:
        """Return the row and the text of the first cell that holds one of these distinct values."""
        position = int(self._by_row(among, False).argmax())
        return self.rows[position], self.cells[position].as_py()

    @property
    def _category_flag(self) -> str:
        return f"--type {shell_word(self.name)} category"

    def _problem(self, fact: str, advice: str) -> InputError:
        """Return an error with advice on flags, which a frame does not have."""
        return InputError(fact if self.options.of_frame else f"{fact} {advice}")

    def _as_numbers(self, declared: bool) -> np.ndarray | None:
        mark = DecimalMark.POINT if self.mark is DecimalMark.UNCLEAR else self.mark
        numbers = parse_plain_numbers(self.cells, mark)
        if numbers is None:
            if (durations := self._as_durations(declared)) is not None:
                return durations
            numbers = self._as_formatted_numbers(mark, declared)
        if numbers is None:
            return None
        whole = not (np.floor(numbers) < numbers).any()
        if not declared and (
            self._are_codes(numbers) if whole else self._are_dotted_codes(numbers)
        ):
            self.log.columns[self.name] = Notation.CODES.value
            return None
        if self.mark is DecimalMark.UNCLEAR:
            raise self._unclear_mark_error()
        if self.mark is DecimalMark.COMMA:
            self.log.columns.setdefault(self.name, Notation.DECIMAL_COMMA.value)
        self._check_unit(numbers)
        if whole and (np.abs(numbers) < 2**63).all():
            return self._as_integers(numbers)
        return numbers

    def _as_integers(self, numbers: np.ndarray) -> np.ndarray:
        """Convert whole numbers; from their text, if a float cannot hold all their digits."""
        too_long = np.abs(numbers).max(initial=0) >= 2**53
        if too_long and not pc.ascii_is_decimal(self.cells).false_count:
            return np.asarray(pc.cast(self.cells, pa.int64()))
        return numbers.astype(np.int64)

    def _are_codes(self, numbers: np.ndarray) -> bool:
        """Whether these whole numbers would lose leading zeros, or digits at the end."""
        only_digits = pc.ascii_is_decimal(self.cells)
        leading_zero = pc.and_(
            pc.starts_with(self.cells, "0"), pc.greater(pc.binary_length(self.cells), 1)
        )
        if pc.and_(leading_zero, only_digits).true_count:
            return True
        if only_digits.false_count:
            return False
        limit = 2**53 if self.cells.null_count else 2**63  # a missing cell needs a float column
        return bool(np.nanmax(numbers, initial=0) >= limit)

    def _are_dotted_codes(self, numbers: np.ndarray) -> bool:
        """Whether these fractions are codes: 007.1 would lose zeros, or 250.0 and 250.00 merge."""
        if self.mark is DecimalMark.COMMA:
            return False
        padded = self.cells.filter(pc.and_(pc.starts_with(self.cells, "0"), numbers >= 1))
        if len(padded) and pc.match_substring_regex(padded, LEADING_ZERO).true_count:
            example = f"such as {quote(padded[0].as_py())}"
        elif alike := self._equal_as_numbers(numbers):
            example = f"since it has both {quoted(alike)}"
            if pc.match_substring_regex(self.cells, DIAGNOSIS_CODE).false_count:
                self.log.notes.append(
                    f"Read {quote(self.name)} as numbers, so {quoted(alike)} are the same."
                )
                return False
        else:
            return False
        advice = f"pass --type {shell_word(self.name)} number"
        if self.options.of_frame:
            advice = "convert it with pandas.to_numeric"
        self.log.notes.append(
            f"Read {quote(self.name)} as codes, {example}. If it is a quantity, {advice}."
        )
        return True

    def _equal_as_numbers(self, numbers: np.ndarray) -> list[str]:
        """Return two spellings of one fraction, if the first rows have few values and hold such."""
        sample = numbers[:SAMPLE_CELLS]
        if len(pd.unique(sample)) > max(MAX_CODES, len(sample) / 2):
            return []
        spelling_of: dict[float, str] = {}
        for text in self.cells[:SAMPLE_CELLS].drop_null().unique().to_pylist():
            whole, _, fraction = text.partition(".")
            is_plain = whole.isdecimal() and fraction.isdecimal()
            if is_plain and spelling_of.setdefault(float(text), text) != text:
                return [spelling_of[float(text)], text]
        return []

    def _unclear_mark_error(self) -> InputError:
        position = pc.index(pc.match_substring_regex(self.cells, "[.,]"), True).as_py()
        return self._problem(
            f"In column {quote(self.name)}, the mark in {quote(self.cells[position].as_py())} "
            f"(row {self.rows[position]}) could be for decimals or for thousands.",
            'Pass --decimal "," or --decimal "." (decimal=).',
        )

    def _as_durations(self, declared: bool) -> np.ndarray | None:
        """Parse times of day and durations. Training's notation tells what 12:30 means."""
        notation = self.options.written.get(self.name)
        if notation not in (Notation.HOURS_FIRST, Notation.MINUTES_FIRST):
            if not may_be_durations(self._distinct):
                return None
            in_minutes = are_minutes_and_seconds(self._distinct)
            notation = Notation.MINUTES_FIRST if in_minutes else Notation.HOURS_FIRST
        seconds = parse_durations(self._distinct, minutes_first=notation == Notation.MINUTES_FIRST)
        parsed = ~np.isnan(seconds)
        if parsed.any():
            self._check_unparsed("duration", parsed, declared)
        if not parsed.any() or not parsed[self._counts > 0].all():
            return None
        self.log.columns[self.name] = str(notation)
        _, example = self._first_cell(parsed)
        self.log.notes.append(
            f"Read {quote(self.name)} as times of day or durations: {quote(example)} is "
            f"{seconds[parsed.argmax()]:,.10g} seconds."
        )
        return np.round(self._by_row(seconds, np.nan) * 1e6).astype("timedelta64[us]")

    def _check_unit(self, numbers: np.ndarray) -> None:
        """Refuse numbers whose unit is not that of the training file."""
        trained_unit = unit_of(self.options.written.get(self.name))
        unit = unit_of(self.log.columns.get(self.name))
        if trained_unit is None or unit == trained_unit or np.isnan(numbers).all():
            return
        if unit is not None:
            difference = f"is in {unit}"
        elif trained_unit == "%" and np.nanmax(np.abs(numbers)) <= 1:
            difference = "has fractions of 1"  # a spreadsheet stores 45% as 0.45
        else:
            return
        raise InputError(
            f"Column {quote(self.name)} was in {trained_unit} in training, and here {difference}. "
            "Write it as it was in training."
        )

    def _as_formatted_numbers(self, mark: DecimalMark, declared: bool) -> np.ndarray | None:
        """Parse numbers that have thousands marks or a unit, or other spellings of missing."""
        present = self._counts > 0
        numbers = parse_numbers(self._distinct, mark)
        if not (np.isnan(numbers) & present).any():
            return self._by_row(numbers, np.nan) if declared or present.any() else None

        trained_unit = unit_of(self.options.written.get(self.name))
        amounts, units = parse_money(self._distinct, mark, trained_unit)
        n_amounts = np.count_nonzero(~np.isnan(amounts))
        is_money = n_amounts > max(np.count_nonzero(~np.isnan(numbers)), present.sum() / 2)
        if is_money and not units and self._matches(r"[.,]|^\d+$").any():
            numbers = amounts  # negative as accountants write it, with no currency
            if not np.isnan(amounts[present]).any():
                return self._by_row(numbers, np.nan)
        elif not is_money:
            amounts, units = parse_with_units(self._distinct, mark)
            n_amounts = np.count_nonzero(~np.isnan(amounts))
        all_parsed = not np.isnan(amounts[present]).any()
        has_several_units = len(units) > 1 and all(units) and (is_money or len(units) <= 3)
        is_quantity = n_amounts > min(MAX_CODES, max(1, self._counts.sum() / 2))
        if (declared or is_money or is_quantity) and len(units) == 1 and units[0]:
            numbers = amounts
            if all_parsed:
                comma = self.mark is DecimalMark.COMMA
                self.log.columns[self.name] = notation_of_unit(units[0], decimal_comma=comma)
                self.log.notes.append(
                    f"Read {quote(self.name)} as numbers, without the unit {quote(units[0])}."
                )
                return self._by_row(numbers, np.nan)
        elif all_parsed and n_amounts > MAX_CODES and has_several_units:
            raise self._problem(
                f"Column {quote(self.name)} mixes the units {quoted(units)}.",
                f"Use one, or pass {self._category_flag}.",
            )
        has_codes = not declared and self._matches(LEADING_ZERO).any()
        if not has_codes:
            self._check_unparsed("number", ~np.isnan(numbers), declared)
        return None

    def _as_booleans(self, declared: bool) -> Any:
        if len(self._distinct) > 20 and not declared:
            return None
        spellings = DECLARED_BOOLEANS if declared else BOOLEANS
        values = [spellings.get((text or "").lower()) for text in self._distinct.to_pylist()]
        parsed = np.array([value is not None for value in values], bool)
        if declared:
            self._check_unparsed("boolean", parsed, declared)
        elif not parsed.all():
            return None
        booleans = pd.array(self._by_row(np.array(values, object), None), "boolean")
        return booleans if booleans.isna().any() else booleans.to_numpy(bool)

    def _as_dates(self, declared: bool) -> Any:
        present = self._counts > 0
        by_order = parse_dates(
            self._distinct.filter(present), self.options.dates, declared=declared
        )
        for order, of_present in by_order.items():
            by_order[order] = np.full(len(present), NO_TIME)
            by_order[order][present] = of_present
        clocks = {order: times["clock"] for order, times in by_order.items()}
        parsed = ~np.isnat(next(iter(clocks.values())))
        self._check_unparsed("date", parsed, declared)
        if not parsed[present].all() or not (declared or present.any()):
            return None
        order = self._choose_date_order(clocks)
        self._note_two_digit_years(clocks[order])
        if order is not None:
            self.log.columns[self.name] = NOTATION_OF_DATE_ORDER[order].value
        dates = column_of(self._by_row(by_order[order], NO_TIME))
        if not declared:
            self._note_months(clocks[order])
            self._note_changing_offsets(dates)
        return dates

    def _choose_date_order(self, by_order: dict[str | None, np.ndarray]) -> str | None:
        """Return the only order of day and month that fits, or else that of the training file."""
        if len(by_order) == 1:
            return next(iter(by_order))
        for order, notation in NOTATION_OF_DATE_ORDER.items():
            if order in by_order and notation == self.options.written.get(self.name):
                return order
        first, second, *_ = by_order
        differs = (by_order[first] != by_order[second]) & ~np.isnat(by_order[first])
        row, text = self._first_cell(differs)
        raise self._problem(
            f"In column {quote(self.name)}, day and month cannot be told apart: row {row} holds "
            f"{quote(text)}.",
            f"Pass --dates {first} or --dates {second} (dates=).",
        )

    def _note_months(self, dates: np.ndarray) -> None:
        first = int(np.argmax(~np.isnat(dates)))
        text = self._distinct[first].as_py()
        if re.fullmatch(MONTH_AND_TWO_DIGITS, text):
            self.log.notes.append(
                f"Read {quote(self.name)} as months: {quote(text)} is "
                f"{dates[first].astype('datetime64[M]')}."
            )

    def _note_changing_offsets(self, dates: Any) -> None:
        zone = str(getattr(dates, "tz", None))
        if zone in DAYLIGHT_SAVING_ZONES:
            self.log.notes.append(
                f"Took {quote(self.name)} to be in the time zone {zone}, whose offsets it has."
            )

    def _note_two_digit_years(self, dates: np.ndarray) -> None:
        """Add a note if a year of two digits was read as more than ten years from now."""
        doubtful = self._matches(TWO_DIGIT_YEAR) & (dates > np.datetime64("today") + TEN_YEARS)
        if doubtful.any():
            row, text = self._first_cell(doubtful)
            self.log.notes.append(
                f"In {quote(self.name)}, two-digit years below 69 are read as 20xx, as in "
                f"{quote(text)} (row {row}). If that is wrong, write all four digits."
            )

    def _note_subtotals(self) -> None:
        is_total = self._matches(SUBTOTAL)
        if is_total.any() and self._counts[is_total].sum() <= len(self.cells) / 5:
            row, text = self._first_cell(is_total)
            self.log.notes.append(
                f"Row {row} has {quote(text)} in {quote(self.name)}. If such rows are sums, "
                "remove them."
            )

    def _check_unparsed(self, kind: str, parsed: np.ndarray, declared: bool) -> None:
        """Raise ``InputError`` if the values that did not parse as this kind look like mistakes.

        A few words among numbers are mistakes, but 0, 1, 2 and a common 3+ are categories.
        """
        unparsed = ~parsed & (self._counts > 0)
        if not unparsed.any():
            return
        good_values, bad_values = parsed.sum(), unparsed.sum()
        good_rows, bad_rows = int(self._counts[parsed].sum()), int(self._counts[unparsed].sum())
        mostly_good = bad_rows < good_rows
        few_rows = mostly_good and good_values > 1 and bad_rows <= max(1, 0.02 * good_rows)
        few_values = good_values > MAX_CODES and bad_values <= max(3, good_values / 10)
        row, text = self._first_cell(unparsed)
        if declared or few_rows or few_values or (kind == "date" and mostly_good):
            problem = f"{KIND_IN_WORDS[kind]}, but row {row} holds {quote(text)}"
            if bad_rows > 1:
                others = count(bad_rows - 1, "more row holds", "more rows hold")
                problem += f" (and {others} other text)"
            flags = f"--missing {quote(text)}"
            if not declared:
                flags += f" or {self._category_flag}"
            raise self._problem(
                f"Column {quote(self.name)} {problem}.", f"Correct it, or pass {flags}."
            )
        if mostly_good and good_values > 1:
            self.log.notes.append(
                f"Read {quote(self.name)} as categories, since beside numbers it has "
                f"{quote(text)} (row {row})."
            )
