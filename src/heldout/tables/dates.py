"""Dates in their usual spellings."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

MONTHS = ["jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec"]
NAMED = rf"(?P<m>(?:{'|'.join(MONTHS)})(?:uary|ruary|ch|il|e|y|ust|t|tember|ober|ember)?)\.?"
DAY, YEAR = r"(?P<d>\d\d?)(?:st|nd|rd|th|\.)?", r"(?P<y>\d{4}|\d\d)"
WEEKDAY = r"(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? )?"
TIME = (
    r"(?:[ t,]+(?P<hour>\d\d?):(?P<minute>\d\d)(?::(?P<second>\d\d(?:\.\d+)?))? ?(?P<half>[ap]m)? ?"
    r"(?:z|utc|gmt|(?P<sign>[-+])(?P<hours>\d\d):?(?P<minutes>\d\d)?)?)?"
)
CLEAR = (
    r"(?P<y>\d{4})[-/.](?P<m>\d\d?)[-/.](?P<d>\d\d?)",
    r"(?P<y>\d{4})年(?P<m>\d\d?)月(?P<d>\d\d?)日",
    rf"{WEEKDAY}{DAY}[-/ ]?{NAMED}[-/, ]*{YEAR}",
    rf"{WEEKDAY}{NAMED}[- ]{DAY}[-, ]+{YEAR}",
)
MONTHLY = (
    r"(?P<y>(?:19|20)\d\d)-(?P<m>\d\d)",
    rf"{NAMED}[- ](?P<y>\d{{4}})",
    r"(?P<m>\d\d?)/(?P<y>(?:19|20)\d\d)",
)
ORDERS = {
    "dmy": rf"(?P<d>\d\d?)[-/.](?P<m>\d\d?)[-/.]{YEAR}",
    "mdy": rf"(?P<m>\d\d?)[-/.](?P<d>\d\d?)[-/.]{YEAR}",
    "ymd": r"(?P<y>\d\d)[-/.](?P<m>\d\d)[-/.](?P<d>\d\d)",
}
LIKE_A_DATE = (
    r"(?i)\d[-/.年]\d\d?[-/.月]\d|^\d{4}-\d\d$|^\d\d?/\d{4}$"
    rf"|(?:{'|'.join(MONTHS)})[a-z.]*[-/ ]?\d"
)
LIKE_A_VERSION = r"^(\d\.\d\d?|\d\d\.\d)\.\d\d$"


def readings(values: pa.Array, order: str | None) -> dict[str, np.ndarray]:
    """The dates under each order of day and month that reads the most of them, where these differ.

    A value that is no date gives NaT. A time with an offset is given in UTC.
    """
    if not pc.any(pc.match_substring_regex(values[:1000], LIKE_A_DATE)).as_py():
        return {"": np.full(len(values), "NaT", "datetime64[us]")}
    values = pc.utf8_lower(values)
    found = _filled_in(np.full(len(values), "NaT", "datetime64[us]"), values, *CLEAR)
    if not np.isnat(monthly := _filled_in(found, values, *MONTHLY)).any():  # 2012-13 is a season
        return {"": monthly}
    if order is None and pc.any(pc.match_substring_regex(values, LIKE_A_VERSION)).as_py():
        return {"": found}
    dashed = pc.any(pc.match_substring_regex(values, r"^\d\d-\d\d-\d\d\b")).as_py()
    orders = [order] if order else ["dmy", "mdy", *["ymd"] * bool(dashed)]
    tried = {each: _filled_in(found, values, ORDERS[each]) for each in orders}
    fewest = min(np.isnat(dates).sum() for dates in tried.values())
    best = {
        dates.tobytes(): each
        for each, dates in reversed(tried.items())
        if np.isnat(dates).sum() == fewest
    }
    return {
        each if fewest < np.isnat(found).sum() else "": tried[each]
        for each in sorted(best.values())
    }


def _filled_in(dates: np.ndarray, values: pa.Array, *patterns: str) -> np.ndarray:
    dates = dates.copy()
    for pattern in patterns:
        open_ = np.flatnonzero(np.isnat(dates))
        parts = pc.extract_regex(values.take(open_), f"^{pattern}{TIME}$")
        if parts.null_count < len(parts):
            dates[open_[np.asarray(parts.is_valid())]] = _assembled(parts.drop_null())
    return dates


def _assembled(parts: pa.StructArray) -> np.ndarray:
    def number(name: str, default: float = 0) -> np.ndarray:
        if name not in parts.type.names:
            return np.full(len(parts), default)
        text = parts.field(name)
        given = pc.cast(pc.if_else(pc.equal(text, ""), None, text), pa.float64())
        return np.asarray(given.fill_null(default))

    def holds(name: str, text: str) -> np.ndarray:
        return np.asarray(pc.equal(parts.field(name), text))

    named = pc.index_in(
        pc.utf8_slice_codeunits(parts.field("m"), 0, 3), pa.array(MONTHS, pa.large_string())
    )
    year, hour, minute, second = map(number, ("y", "hour", "minute", "second"))
    year = np.where(year < 100, year + np.where(year < 69, 2000, 1900), year)  # as POSIX has it
    month = number("m") if named.null_count else np.asarray(named) + 1
    days = pd.to_datetime({"year": year, "month": month, "day": number("d", 1)}, errors="coerce")
    hour = np.where(holds("half", ""), hour, hour % 12 + 12 * holds("half", "pm"))
    offset = (60 * number("hours") + number("minutes")) * np.where(holds("sign", "-"), -1, 1)
    seconds = 60 * (60 * hour + minute - offset) + second
    instants = days.to_numpy("datetime64[us]") + np.round(seconds * 1e6).astype("timedelta64[us]")
    return np.where((hour <= 24) & (minute < 60) & (second < 61), instants, np.datetime64("NaT"))
