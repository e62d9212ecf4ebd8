"""Times of day and durations, such as ``8:24 pm``, ``0 days 20:24:00`` and ``1h 30m``."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from heldout.tables.dates import group_as_numbers, group_equals

ON_A_CLOCK = (
    r"^(?P<minus>-?)(?:(?P<days>\d{1,6}) days?,? \+?)?(?P<first>\d{1,6}):(?P<second>[0-5]\d)"
    r"(?::(?P<third>[0-5]\d))?(?P<fraction>\.\d+)? ?(?:(?P<half>[ap])\.?m\.?)?$"
)
AMOUNT = r"\d{1,6}(?:\.\d+)?"
IN_WORDS = (
    rf"^(?P<minus>-?)(?:(?P<days>{AMOUNT}) ?(?:d|days?)[, ]*)?"
    rf"(?:(?P<hours>{AMOUNT}) ?(?:h|hrs?|hours?)[, ]*)?"
    rf"(?:(?P<minutes>{AMOUNT}) ?(?:m|mins?|minutes?)[, ]*)?"
    rf"(?:(?P<seconds>{AMOUNT}) ?(?:s|secs?|seconds?))?$"
)
ISO_8601_START = r"^p(\d+d)?(?:t|$)"
LIKE_A_DURATION = (
    r"(?i)^-?(\d+ days?,? \+?)?\d+:\d\d|^p(\d+d)?t\d|^\d+ ?[dhm][a-z]*[, ]*\d+ ?[hms][a-z]*\b"
    r"|^\d\d?h[0-5]\d$|^\d\d? ?a\.?m\.?$|^\d+\.\d\d:\d\d:\d\d"
)
"""A single amount, such as ``5 m``, is not enough: it is a number with a unit."""
AS_ON_A_CLOCK = {
    r"^(\d\d?)h([0-5]\d)$": r"\1:\2:00",
    r"^(\d\d?) ?([ap]\.?m\.?)$": r"\1:00 \2",
    r"^(\d+)\.(\d\d:\d\d:\d\d)": r"\1 days \2",
    r"(:\d\d(?:\.\d+)?)z$": r"\1",
}
"""How to rewrite ``20h24``, ``8 pm``, .NET's ``3.07:03:14`` and ``20:24:00Z``."""
BEYOND_A_DAY_OR_WITH_FRACTION = r"^-?(2[5-9]|[3-9]\d|\d{3,}):\d\d$|^-?\d+:\d\d\.\d+$"
SECONDS_IN = {"days": 86_400, "hours": 3_600, "minutes": 60, "seconds": 1}


def may_be_durations(values: pa.Array) -> bool:
    return pc.match_substring_regex(values[:1000], LIKE_A_DURATION).true_count > 0


def are_minutes_and_seconds(values: pa.Array) -> bool:
    """Whether a value such as ``59:10`` or ``1:02.5`` shows that ``12:30`` is not in hours."""
    return pc.match_substring_regex(values, BEYOND_A_DAY_OR_WITH_FRACTION).true_count > 0


def parse_durations(values: pa.Array, *, minutes_first: bool) -> np.ndarray:
    """Return seconds, which for a time of day count from midnight. Any other value gives NaN."""
    values = pc.utf8_lower(values)
    seconds = _on_a_clock(values, minutes_first)
    unparsed = np.flatnonzero(np.isnan(seconds))
    others = values.take(unparsed)
    for pattern, replacement in AS_ON_A_CLOCK.items():
        others = pc.replace_substring_regex(others, pattern, replacement)
    on_a_clock = _on_a_clock(others, minutes_first)
    seconds[unparsed] = np.where(np.isnan(on_a_clock), _in_words(others), on_a_clock)
    return seconds


def _on_a_clock(values: pa.Array, minutes_first: bool) -> np.ndarray:
    matches = pc.extract_regex(values, ON_A_CLOCK)
    parts = matches.drop_null()
    days, first, second, third, fraction = (
        group_as_numbers(parts, name) for name in ("days", "first", "second", "third", "fraction")
    )
    has_no_half = group_equals(parts, "half", "")
    first = np.where(has_no_half, first, first % 12 + 12 * group_equals(parts, "half", "p"))
    in_minutes = minutes_first & has_no_half & group_equals(parts, "third", "")
    clock = np.where(in_minutes, 1, 60) * (60 * first + second) + third + fraction
    sign = np.where(group_equals(parts, "minus", "-"), -1, 1)
    # In "-1 days +23:00:00", as Python and pandas write it, only the days are negative.
    seconds = np.where(days > 0, sign * days * SECONDS_IN["days"] + clock, sign * clock)
    return _where_matched(matches, seconds)


def _in_words(values: pa.Array) -> np.ndarray:
    values = pc.replace_substring_regex(values, ISO_8601_START, r"\1")
    has_amount = pc.match_substring_regex(values, r"\d")
    matches = pc.extract_regex(pc.if_else(has_amount, values, None), IN_WORDS)
    parts = matches.drop_null()
    seconds = sum(length * group_as_numbers(parts, unit) for unit, length in SECONDS_IN.items())
    return _where_matched(matches, np.where(group_equals(parts, "minus", "-"), -seconds, seconds))


def _where_matched(matches: pa.StructArray, seconds: np.ndarray) -> np.ndarray:
    of_all = np.full(len(matches), np.nan)
    of_all[np.asarray(matches.is_valid())] = seconds
    return of_all
