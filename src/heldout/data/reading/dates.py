"""Reads text as dates, or as times of day and durations such as ``8:24 pm`` and ``1h 30m``."""

import re
from datetime import date
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from heldout.data.reading.reading import NOTATION_OF_DATE_ORDER, Notation
from heldout.data.reading.text_column import TextColumn, any_match
from heldout.data.reading.zones import DAYLIGHT_SAVING_ZONES, NO_TIME, SECONDS_A_DAY, column_of
from heldout.errors import quote

_FOUR_DIGIT_YEAR = r"^[^:]*\d{4}"
_MONTH_AND_TWO_DIGITS = r"[A-Za-z]+\W*\d\d"
_NEAR_YEARS = 10
"""So far ahead, a year of two digits is the near future, and not a century ago."""

_MONTHS = ["jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec"]
_MONTH_ENDINGS = "uary|ruary|ch|il|e|y|ust|t|tember|ober|ember"
_MONTH_NAME = rf"(?P<m>(?:{'|'.join(_MONTHS)})(?:{_MONTH_ENDINGS})?)\.?"
_DAY = r"(?P<d>\d\d?)(?:st|nd|rd|th|\.)?"
_YEAR = r"(?P<y>\d{4}|\d\d)"
_WEEKDAY = r"(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? )?"
_TIME_OF_DAY = (
    r"(?:[ t,]+(?P<hour>\d\d?):(?P<minute>\d\d)(?::(?P<second>\d\d(?:\.\d+)?))? ?(?P<half>[ap]m)? ?"
    r"(?P<zone>z|utc|gmt|(?:utc|gmt)?[-+](?:[01]?\d|2[0-3]):?(?:[0-5]\d)?)?)?"
)
_UNAMBIGUOUS = (
    r"(?P<y>\d{4})[-/.](?P<m>\d\d?)[-/.](?P<d>\d\d?)",
    r"(?P<y>\d{4})年(?P<m>\d\d?)月(?P<d>\d\d?)日",
    rf"{_WEEKDAY}{_DAY}[-/ ]?{_MONTH_NAME}[-/, ]*{_YEAR}",
    rf"{_WEEKDAY}{_MONTH_NAME}[- ]{_DAY}[-, ]+{_YEAR}",
)
_YEAR_AND_MONTH = (
    r"(?P<y>(?:19|20)\d\d)[-/m](?P<m>\d\d)",
    rf"{_MONTH_NAME}[-/, ]*(?P<y>\d{{4}})",
    r"(?P<m>\d\d?)[-/](?P<y>(?:19|20)\d\d)",
    rf"(?P<y>\d{{4}})[-/ ]?{_MONTH_NAME}",
    r"(?P<y>\d{4})年(?P<m>\d\d?)月",
)
_MONTH_AND_SHORT_YEAR = rf"{_MONTH_NAME}(?:[-/]| ?')?(?P<y>\d\d)"
_PATTERN_OF_ORDER = {
    "dmy": rf"(?P<d>\d\d?)[-/.](?P<m>\d\d?)[-/.]{_YEAR}",
    "mdy": rf"(?P<m>\d\d?)[-/.](?P<d>\d\d?)[-/.]{_YEAR}",
    "ymd": r"(?P<y>\d\d)[-/.](?P<m>\d\d)[-/.](?P<d>\d\d)",
}
_LIKE_A_DATE = (
    r"(?i)\d[-/.年]\d\d?[-/.月]\d|^\d{4}[-/m年]\d\d?月?$|^\d\d?[-/]\d{4}$"
    rf"|(?:{'|'.join(_MONTHS)})[a-z.]*[-/,' ]*\d|^\d{{4}}[-/ ]?(?:{'|'.join(_MONTHS)})"
)
_COMPACT = r"(?P<y>(?:1[89]|20)\d\d)(?P<m>\d\d)(?P<d>\d\d)"
_SERIAL = r"^(?P<days>[1-9]\d{4}(?:\.\d+)?)$"
"""A spreadsheet's count of days. It has five digits from 1927 to 2173, and so is no year."""
_SERIAL_EPOCH = np.datetime64("1899-12-30", "us")
LAST_YEAR_OF_POSIX = 2068
_LIKE_A_VERSION = r"^(\d\.\d\d?|\d\d\.\d)\.\d\d$"

_ON_A_CLOCK = (
    r"^(?P<minus>-?)(?:(?P<days>\d{1,6}) days?,? \+?)?(?P<first>\d{1,6}):(?P<second>[0-5]\d)"
    r"(?::(?P<third>[0-5]\d))?(?P<fraction>\.\d+)? ?(?:(?P<half>[ap])\.?m\.?)?$"
)
_AMOUNT = r"\d{1,6}(?:\.\d+)?"
_IN_WORDS = (
    rf"^(?P<minus>-?)(?:(?P<days>{_AMOUNT}) ?(?:d|days?)[, ]*)?"
    rf"(?:(?P<hours>{_AMOUNT}) ?(?:h|hrs?|hours?)[, ]*)?"
    rf"(?:(?P<minutes>{_AMOUNT}) ?(?:m|mins?|minutes?)[, ]*)?"
    rf"(?:(?P<seconds>{_AMOUNT}) ?(?:s|secs?|seconds?))?$"
)
_ISO_8601_START = r"^p(\d+d)?(?:t|$)"
_LIKE_A_DURATION = (
    r"(?i)^-?(\d+ days?,? \+?)?\d+:\d\d|^p(\d+d)?t\d|^\d+ ?[dhm][a-z]*[, ]*\d+ ?[hms][a-z]*\b"
    r"|^\d\d?h[0-5]\d$|^\d\d? ?a\.?m\.?$|^\d+\.\d\d:\d\d:\d\d"
)
"""A single amount, such as ``5 m``, is not enough: it is a number with a unit."""
_AS_ON_A_CLOCK = {
    r"^(\d\d?)h([0-5]\d)$": r"\1:\2:00",
    r"^(\d\d?) ?([ap]\.?m\.?)$": r"\1:00 \2",
    r"^(\d+)\.(\d\d:\d\d:\d\d)": r"\1 days \2",
    r"(:\d\d(?:\.\d+)?)z$": r"\1",
}
"""How to rewrite ``20h24``, ``8 pm``, .NET's ``3.07:03:14`` and ``20:24:00Z``."""
_BEYOND_A_DAY_OR_WITH_FRACTION = r"^-?(2[5-9]|[3-9]\d|\d{3,}):\d\d$|^-?\d+:\d\d\.\d+$"
"""A value such as ``59:10`` or ``1:02.5``, which shows that ``12:30`` is not in hours."""
_SECONDS_IN = {"days": SECONDS_A_DAY, "hours": 3_600, "minutes": 60, "seconds": 1}


def as_dates(column: TextColumn) -> Any:
    known_last_year = column.options.last_year or _last_year_after_training(column)
    by_order = _by_order(column, known_last_year or LAST_YEAR_OF_POSIX)
    clocks = {order: times["clock"] for order, times in by_order.items()}
    parsed, present = ~np.isnat(next(iter(clocks.values()))), column.counts > 0
    column.check_unparsed("date", parsed)
    if not parsed[present].all() or not (column.declared or present.any()):
        return None
    order = _choose_date_order(column, clocks)
    if known_last_year is None and _are_of_the_last_century(column, clocks[order]):
        by_order = _by_order(column, date.today().year)
    if order is not None:
        column.log.columns[column.name] = NOTATION_OF_DATE_ORDER[order].value
    dates = column_of(column.by_row(by_order[order], NO_TIME))
    if not column.declared:
        _note_months(column, by_order[order]["clock"])
        if (zone := str(getattr(dates, "tz", None))) in DAYLIGHT_SAVING_ZONES:
            column.log.notes.append(
                f"Took {quote(column.name)} to be in the time zone {zone}, whose offsets it has."
            )
    return dates


def as_durations(column: TextColumn) -> np.ndarray | None:
    """Parse times of day and durations. Training's notation tells what 12:30 means."""
    notation = column.options.training.written.get(column.name)
    if notation not in (Notation.HOURS_FIRST, Notation.MINUTES_FIRST):
        if not any_match(column.distinct[:1000], _LIKE_A_DURATION):
            return None
        in_minutes = any_match(column.distinct, _BEYOND_A_DAY_OR_WITH_FRACTION)
        notation = Notation.MINUTES_FIRST if in_minutes else Notation.HOURS_FIRST
    seconds = _parse_durations(column.distinct, minutes_first=notation == Notation.MINUTES_FIRST)
    parsed = ~np.isnan(seconds)
    if parsed.any():
        column.check_unparsed("duration", parsed)
    if not parsed.any() or not parsed[column.counts > 0].all():
        return None
    column.log.columns[column.name] = str(notation)
    _, example = column.first_cell(parsed)
    column.log.notes.append(
        f"Read {quote(column.name)} as times of day or durations: {quote(example)} is "
        f"{seconds[parsed.argmax()]:,.10g} seconds."
    )
    return np.round(column.by_row(seconds, np.nan) * 1e6).astype("timedelta64[us]")


def _by_order(column: TextColumn, last_year: int) -> dict[str | None, np.ndarray]:
    """Return the date of each distinct value, under each order of day and month that fits."""
    present, order = column.counts > 0, column.options.dates
    values = column.distinct.filter(present)
    by_order = _parse_dates(values, order, last_year, declared=column.declared)
    for each, of_present in by_order.items():
        by_order[each] = np.full(len(present), NO_TIME)
        by_order[each][present] = of_present
    return by_order


def _choose_date_order(column: TextColumn, by_order: dict[str | None, np.ndarray]) -> str | None:
    """Return the only order of day and month that fits, or else that of the training file."""
    if len(by_order) == 1:
        return next(iter(by_order))
    for order, notation in NOTATION_OF_DATE_ORDER.items():
        if order in by_order and notation == column.options.training.written.get(column.name):
            return order
    first, second, *_ = by_order
    differs = (by_order[first] != by_order[second]) & ~np.isnat(by_order[first])
    row, text = column.first_cell(differs)
    raise column.problem(
        f"In column {quote(column.name)}, day and month cannot be told apart: row {row} holds "
        f"{quote(text)}.",
        f"Pass --dates {first} or --dates {second} (dates=).",
    )


def _note_months(column: TextColumn, dates: np.ndarray) -> None:
    first = int(np.argmax(~np.isnat(dates)))
    text = column.distinct[first].as_py()
    if re.fullmatch(_MONTH_AND_TWO_DIGITS, text):
        column.log.notes.append(
            f"Read {quote(column.name)} as months: {quote(text)} is "
            f"{dates[first].astype('datetime64[M]')}."
        )


def _last_year_after_training(column: TextColumn) -> int | None:
    """Return the end of a century that holds the years of training, and some that follow."""
    if column.name not in column.options.training.years:
        return None
    first, last = column.options.training.years[column.name]
    now, end = max(last, date.today().year), max(last, first + 99)
    return min(end, now + (end - now) // 3)


def _are_of_the_last_century(column: TextColumn, dates: np.ndarray) -> bool:
    """Whether the two-digit years that were read as far ahead lie in the past instead.

    They do if the years are then one unbroken run. Raises ``InputError`` if that is unclear.
    """
    is_short = ~column.matches(_FOUR_DIGIT_YEAR) & ~np.isnat(dates)
    as_read, now = dates.astype("datetime64[Y]").astype(int) + 1970, date.today().year
    is_far_ahead = is_short & (as_read > now + _NEAR_YEARS)
    if not is_far_ahead.any():
        return False
    years = 2000 + np.unique(as_read[is_short] % 100)
    gaps = np.diff(years, append=years[0] + 100)
    gap_of_now = gaps[np.searchsorted(years, now, side="right") - 1]
    may_begin_now = years[0] <= now + _NEAR_YEARS and years[-1] <= LAST_YEAR_OF_POSIX
    row, text = column.first_cell(is_far_ahead)
    if may_begin_now or gaps.max() > max(gap_of_now, _NEAR_YEARS):
        raise column.problem(
            f"In column {quote(column.name)}, the century cannot be told: row {row} holds "
            f"{quote(text)}.",
            f"Pass the latest year that can occur, such as --last-year {now} or --last-year "
            f"{LAST_YEAR_OF_POSIX} (last_year=).",
        )
    column.log.notes.append(
        f"Read the two-digit years of {quote(column.name)}, as in {quote(text)}, as past ones. If "
        "they lie ahead, pass --last-year (last_year=)."
    )
    return True


def _parse_dates(
    values: pa.Array, order: str | None, last_year: int, *, declared: bool
) -> dict[str | None, np.ndarray]:
    """Parse dates under each order of day and month that reads the most of them.

    Orders that give the same dates count as one. The only key is None if no value depends on the
    order. The dates are arrays of ``zones.TIME``, with NaT for a value that is not a date.
    A year of two digits is no later than ``last_year``. A mere number is a date only if declared.
    """
    dates = np.full(len(values), NO_TIME)
    if not declared and not any_match(values[:1000], _LIKE_A_DATE):
        return {None: dates}
    values = pc.utf8_lower(values)
    fill_in = partial(_fill_in, values, last_year)
    if declared:
        days = _group_as_numbers(pc.extract_regex(values, _SERIAL), "days", default=np.nan)
        dates["clock"] = _SERIAL_EPOCH + np.round(days * SECONDS_A_DAY).astype("timedelta64[s]")
        dates = fill_in(dates, _COMPACT)
    unambiguous = fill_in(dates, *_UNAMBIGUOUS)
    with_months = fill_in(unambiguous, *_YEAR_AND_MONTH)
    if declared or not _are_days_of_months(values):
        with_months = fill_in(with_months, _MONTH_AND_SHORT_YEAR)
    if not _count_unparsed(with_months):  # only then, since 2011-12 beside 2012-13 is a season
        return {None: with_months}
    if order is None and any_match(values, _LIKE_A_VERSION):
        return {None: unambiguous}

    orders = [order] if order else ["dmy", "mdy"]
    if order is None and any_match(values, r"^\d\d-\d\d-\d\d\b"):
        orders.append("ymd")
    tried = {name: fill_in(unambiguous, _PATTERN_OF_ORDER[name]) for name in orders}
    fewest_unparsed = min(map(_count_unparsed, tried.values()))
    if fewest_unparsed == _count_unparsed(unambiguous):
        return {None: unambiguous}
    best: dict[str | None, np.ndarray] = {}
    for name, dates in tried.items():
        is_new = not any(dates.tobytes() == other.tobytes() for other in best.values())
        if is_new and _count_unparsed(dates) == fewest_unparsed:
            best[name] = dates
    return best


def _are_days_of_months(values: pa.Array) -> bool:
    """Whether the 15 of ``Jan-15`` is a day: the numbers reach the end of a month, and no more."""
    if len(values) > 366:
        return False
    numbers = _group_as_numbers(pc.extract_regex(values, r"\pL\W*(?P<n>\d\d)$").drop_null(), "n")
    return bool(len(numbers) and numbers.min() > 0 and 28 <= numbers.max() <= 31)


def _count_unparsed(dates: np.ndarray) -> int:
    return int(np.isnat(dates["clock"]).sum())


def _fill_in(values: pa.Array, last_year: int, dates: np.ndarray, *patterns: str) -> np.ndarray:
    """Return the dates with each NaT replaced where its value matches one of the patterns."""
    dates = dates.copy()
    for pattern in patterns:
        unparsed = np.flatnonzero(np.isnat(dates["clock"]))
        if not len(unparsed):
            break
        parts = pc.extract_regex(values.take(unparsed), f"^{pattern}{_TIME_OF_DAY}$")
        if parts.null_count < len(parts):
            matched = unparsed[np.asarray(parts.is_valid())]
            parts = parts.drop_null()
            dates["clock"][matched] = _clocks(parts, last_year)
            dates["offset"][matched] = _offsets(parts.field("zone"))
    return dates


def _clocks(parts: pa.StructArray, last_year: int) -> np.ndarray:
    """Return the times that the groups of a pattern spell, or NaT where there is none."""
    hour, minute, second = (_group_as_numbers(parts, name) for name in ("hour", "minute", "second"))
    on_24_hour_clock = _group_equals(parts, "half", "")
    hour = np.where(on_24_hour_clock, hour, hour % 12 + 12 * _group_equals(parts, "half", "pm"))
    seconds = 60 * (60 * hour + minute) + second
    clocks = _days(parts, last_year) + np.round(seconds * 1e6).astype("timedelta64[us]")
    is_a_time = (hour <= 24) & (minute < 60) & (second < 61)
    return np.where(is_a_time, clocks, np.datetime64("NaT", "us"))


def _offsets(zones: pa.Array) -> np.ndarray:
    encoded = zones.dictionary_encode()
    minutes = [_offset_in_minutes(zone) for zone in encoded.dictionary.to_pylist()]
    return np.array(minutes, "timedelta64[m]")[np.asarray(encoded.indices)]


def _offset_in_minutes(zone: str) -> int | None:
    if found := re.search(r"([-+])(\d\d??):?(\d\d)?$", zone):
        sign, hours, minutes = found.groups("0")
        return int(sign + hours) * 60 + int(sign + minutes)
    return 0 if zone else None


def _days(parts: pa.StructArray, last_year: int) -> np.ndarray:
    year = _group_as_numbers(parts, "y")
    year = np.where(year < 100, last_year - (last_year - year) % 100, year)
    abbreviation = pc.utf8_slice_codeunits(parts.field("m"), 0, 3)
    month_index = pc.index_in(abbreviation, pa.array(_MONTHS, pa.large_string()))
    month = _group_as_numbers(parts, "m") if month_index.null_count else np.asarray(month_index) + 1
    day = _group_as_numbers(parts, "d", default=1)
    days = pd.to_datetime({"year": year, "month": month, "day": day}, errors="coerce")
    return days.to_numpy("datetime64[us]")


def _group_as_numbers(parts: pa.StructArray, group: str, default: float = 0) -> np.ndarray:
    """Return a group as numbers, with the default where it is empty or not in the pattern."""
    if group not in parts.type.names:
        return np.full(len(parts), default)
    text = pc.struct_field(parts, group)
    numbers = pc.cast(pc.if_else(pc.equal(text, ""), None, text), pa.float64())
    return np.asarray(numbers.fill_null(default))


def _group_equals(parts: pa.StructArray, group: str, text: str) -> np.ndarray:
    return np.asarray(pc.equal(pc.struct_field(parts, group), text).fill_null(False))


def _parse_durations(values: pa.Array, *, minutes_first: bool) -> np.ndarray:
    """Return seconds, which for a time of day count from midnight. Any other value gives NaN."""
    values = pc.utf8_lower(values)
    seconds = _on_a_clock(values, minutes_first)
    unparsed = np.flatnonzero(np.isnan(seconds))
    others = values.take(unparsed)
    for pattern, replacement in _AS_ON_A_CLOCK.items():
        others = pc.replace_substring_regex(others, pattern, replacement)
    on_a_clock = _on_a_clock(others, minutes_first)
    seconds[unparsed] = np.where(np.isnan(on_a_clock), _in_words(others), on_a_clock)
    return seconds


def _on_a_clock(values: pa.Array, minutes_first: bool) -> np.ndarray:
    parts = pc.extract_regex(values, _ON_A_CLOCK)
    days, first, second, third, fraction = (
        _group_as_numbers(parts, name) for name in ("days", "first", "second", "third", "fraction")
    )
    has_no_half = _group_equals(parts, "half", "")
    first = np.where(has_no_half, first, first % 12 + 12 * _group_equals(parts, "half", "p"))
    in_minutes = minutes_first & has_no_half & _group_equals(parts, "third", "")
    clock = np.where(in_minutes, 1, 60) * (60 * first + second) + third + fraction
    sign = np.where(_group_equals(parts, "minus", "-"), -1, 1)
    # In "-1 days +23:00:00", as Python and pandas write it, only the days are negative.
    seconds = np.where(days > 0, sign * days * _SECONDS_IN["days"] + clock, sign * clock)
    return np.where(parts.is_valid(), seconds, np.nan)


def _in_words(values: pa.Array) -> np.ndarray:
    values = pc.replace_substring_regex(values, _ISO_8601_START, r"\1")
    has_amount = pc.match_substring_regex(values, r"\d")
    parts = pc.extract_regex(pc.if_else(has_amount, values, None), _IN_WORDS)
    seconds = sum(length * _group_as_numbers(parts, unit) for unit, length in _SECONDS_IN.items())
    sign = np.where(_group_equals(parts, "minus", "-"), -1, 1)
    return np.where(parts.is_valid(), sign * seconds, np.nan)
