"""Dates in their usual spellings."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

MONTHS = ["jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec"]
MONTH_ENDINGS = "uary|ruary|ch|il|e|y|ust|t|tember|ober|ember"
MONTH_NAME = rf"(?P<m>(?:{'|'.join(MONTHS)})(?:{MONTH_ENDINGS})?)\.?"
DAY = r"(?P<d>\d\d?)(?:st|nd|rd|th|\.)?"
YEAR = r"(?P<y>\d{4}|\d\d)"
WEEKDAY = r"(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? )?"
TIME = (
    r"(?:[ t,]+(?P<hour>\d\d?):(?P<minute>\d\d)(?::(?P<second>\d\d(?:\.\d+)?))? ?(?P<half>[ap]m)? ?"
    r"(?:z|utc|gmt|(?P<sign>[-+])(?P<offset_hours>\d\d):?(?P<offset_minutes>\d\d)?)?)?"
)
UNAMBIGUOUS = (
    r"(?P<y>\d{4})[-/.](?P<m>\d\d?)[-/.](?P<d>\d\d?)",
    r"(?P<y>\d{4})年(?P<m>\d\d?)月(?P<d>\d\d?)日",
    rf"{WEEKDAY}{DAY}[-/ ]?{MONTH_NAME}[-/, ]*{YEAR}",
    rf"{WEEKDAY}{MONTH_NAME}[- ]{DAY}[-, ]+{YEAR}",
)
YEAR_AND_MONTH = (
    r"(?P<y>(?:19|20)\d\d)-(?P<m>\d\d)",
    rf"{MONTH_NAME}[- ](?P<y>\d{{4}})",
    r"(?P<m>\d\d?)/(?P<y>(?:19|20)\d\d)",
)
PATTERN_OF_ORDER = {
    "dmy": rf"(?P<d>\d\d?)[-/.](?P<m>\d\d?)[-/.]{YEAR}",
    "mdy": rf"(?P<m>\d\d?)[-/.](?P<d>\d\d?)[-/.]{YEAR}",
    "ymd": r"(?P<y>\d\d)[-/.](?P<m>\d\d)[-/.](?P<d>\d\d)",
}
LIKE_A_DATE = (
    r"(?i)\d[-/.年]\d\d?[-/.月]\d|^\d{4}-\d\d$|^\d\d?/\d{4}$"
    rf"|(?:{'|'.join(MONTHS)})[a-z.]*[-/ ]?\d"
)
LIKE_A_VERSION = r"^(\d\.\d\d?|\d\d\.\d)\.\d\d$"


def parse_dates(values: pa.Array, order: str | None) -> dict[str | None, np.ndarray]:
    """Parse dates under each order of day and month that reads the most of them.

    Orders that give the same dates count as one. The only key is None if no value depends on the
    order. A value that is not a date gives NaT, and a time with an offset is given in UTC.
    """
    no_dates = np.full(len(values), "NaT", "datetime64[us]")
    if not _any_match(values[:1000], LIKE_A_DATE):
        return {None: no_dates}
    values = pc.utf8_lower(values)
    unambiguous = _fill_in(no_dates, values, *UNAMBIGUOUS)
    with_months = _fill_in(unambiguous, values, *YEAR_AND_MONTH)
    if not _count_unparsed(with_months):  # only then, since 2011-12 beside 2012-13 is a season
        return {None: with_months}
    if order is None and _any_match(values, LIKE_A_VERSION):
        return {None: unambiguous}

    orders = [order] if order else ["dmy", "mdy"]
    if order is None and _any_match(values, r"^\d\d-\d\d-\d\d\b"):
        orders.append("ymd")
    tried = {name: _fill_in(unambiguous, values, PATTERN_OF_ORDER[name]) for name in orders}
    fewest_unparsed = min(map(_count_unparsed, tried.values()))
    if fewest_unparsed == _count_unparsed(unambiguous):
        return {None: unambiguous}
    best: dict[str | None, np.ndarray] = {}
    for name, dates in tried.items():
        is_new = not any(np.array_equal(dates, other, equal_nan=True) for other in best.values())
        if is_new and _count_unparsed(dates) == fewest_unparsed:
            best[name] = dates
    return best


def _any_match(values: pa.Array, pattern: str) -> bool:
    return pc.match_substring_regex(values, pattern).true_count > 0


def _count_unparsed(dates: np.ndarray) -> int:
    return int(np.isnat(dates).sum())


def _fill_in(dates: np.ndarray, values: pa.Array, *patterns: str) -> np.ndarray:
    """Return the dates with each NaT replaced where its value matches one of the patterns."""
    dates = dates.copy()
    for pattern in patterns:
        unparsed = np.flatnonzero(np.isnat(dates))
        parts = pc.extract_regex(values.take(unparsed), f"^{pattern}{TIME}$")
        if parts.null_count < len(parts):
            matched = unparsed[np.asarray(parts.is_valid())]
            dates[matched] = _instants(parts.drop_null())
    return dates


def _instants(parts: pa.StructArray) -> np.ndarray:
    """Return the instants that the groups of a pattern spell, or NaT where there is none."""
    hour, minute, second = (_number(parts, name) for name in ("hour", "minute", "second"))
    on_24_hour_clock = _equals(parts, "half", "")
    hour = np.where(on_24_hour_clock, hour, hour % 12 + 12 * _equals(parts, "half", "pm"))
    offset = 60 * _number(parts, "offset_hours") + _number(parts, "offset_minutes")
    offset = np.where(_equals(parts, "sign", "-"), -offset, offset)
    seconds = 60 * (60 * hour + minute - offset) + second
    instants = _days(parts) + np.round(seconds * 1e6).astype("timedelta64[us]")
    is_a_time = (hour <= 24) & (minute < 60) & (second < 61)
    return np.where(is_a_time, instants, np.datetime64("NaT"))


def _days(parts: pa.StructArray) -> np.ndarray:
    year = _number(parts, "y")
    century = np.where(year < 69, 2000, 1900)  # as POSIX reads a year of two digits
    year = np.where(year < 100, century + year, year)
    abbreviation = pc.utf8_slice_codeunits(parts.field("m"), 0, 3)
    month_index = pc.index_in(abbreviation, pa.array(MONTHS, pa.large_string()))
    month = _number(parts, "m") if month_index.null_count else np.asarray(month_index) + 1
    day = _number(parts, "d", default=1)
    days = pd.to_datetime({"year": year, "month": month, "day": day}, errors="coerce")
    return days.to_numpy("datetime64[us]")


def _number(parts: pa.StructArray, group: str, default: float = 0) -> np.ndarray:
    """Return a group as numbers, with the default where it is empty or not in the pattern."""
    if group not in parts.type.names:
        return np.full(len(parts), default)
    text = parts.field(group)
    numbers = pc.cast(pc.if_else(pc.equal(text, ""), None, text), pa.float64())
    return np.asarray(numbers.fill_null(default))


def _equals(parts: pa.StructArray, group: str, text: str) -> np.ndarray:
    return np.asarray(pc.equal(parts.field(group), text))
