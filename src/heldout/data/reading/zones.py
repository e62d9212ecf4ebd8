"""Converts times between zones. A time is what a clock shows, and its offset from UTC, if any.

A zone is named as in the IANA database, or by a fixed offset such as ``+10:00``.
"""

import contextlib
import datetime
from dataclasses import dataclass
from functools import cache
from typing import Any
from zoneinfo import ZoneInfo

import numpy as np
import pandas as pd
import pyarrow as pa

from heldout.errors import InputError, quote

TIME = np.dtype([("clock", "datetime64[us]"), ("offset", "timedelta64[us]")])
NO_TIME = np.array((np.datetime64("NaT", "us"), np.timedelta64("NaT", "us")), TIME)

DAYLIGHT_SAVING_ZONES = (
    "Europe/London",
    "Europe/Berlin",
    "Europe/Athens",
    "America/New_York",
    "America/Chicago",
    "America/Denver",
    "America/Los_Angeles",
    "America/Anchorage",
    "America/Halifax",
    "America/St_Johns",
    "America/Mexico_City",
    "America/Santiago",
    "America/Sao_Paulo",
    "Australia/Sydney",
    "Australia/Adelaide",
    "Pacific/Auckland",
    "Asia/Jerusalem",
    "Africa/Cairo",
)
"""One zone for each of the common rules by which offsets change."""

_FIRST_YEAR, _LAST_YEAR = "1900", "2100"
SECONDS_A_DAY = 86_400


def _zone_named(name: str) -> datetime.tzinfo | None:
    try:
        if name.startswith(("+", "-")):
            return datetime.datetime.strptime(name, "%z").tzinfo
        return ZoneInfo(name)
    except (ValueError, KeyError, OSError):
        raise InputError(f"The time zone {quote(name)} is not known on this machine.") from None


def zones_of(cells: pd.Series) -> tuple[str, ...]:
    """Return the zone of a column of times or, if it has no single one, the offsets in it."""
    zone = getattr(cells.infer_objects().dtype, "tz", None)
    if isinstance(cells.dtype, pd.ArrowDtype):
        zone = getattr(cells.dtype.pyarrow_dtype, "tz", None)
    if zone is not None:
        with contextlib.suppress(ValueError):  # a user's own tzinfo has no name that we know
            name = pa.timestamp("us", zone).tz
            _zone_named(name)
            return (name,)
    return offset_names(times_of(cells))


def offset_names(times: np.ndarray) -> tuple[str, ...]:
    return tuple(_offset_name(offset) for offset in _distinct_offsets(times))


def times_of(cells: pd.Series) -> np.ndarray:
    """Return a column of dates or datetimes as an array of ``TIME``."""
    times = np.full(len(cells), NO_TIME)
    cells = cells.infer_objects()
    if isinstance(cells.dtype, pd.PeriodDtype):
        cells = cells.dt.to_timestamp()
    if cells.dtype.kind != "M":
        known = cells.notna().to_numpy()
        times[known] = [_time_of(cell) for cell in cells[known]]
        return times
    dates = pd.DatetimeIndex(cells)
    times["clock"] = dates.tz_localize(None)
    if dates.tz is not None:
        times["offset"] = times["clock"] - dates.tz_convert(None).to_numpy("datetime64[us]")
    return times


def column_of(times: np.ndarray) -> Any:
    """Return an array of ``TIME`` as the values of a column, with every offset as it is.

    They are datetimes in one zone if any explains the offsets, and otherwise objects.
    """
    offsets = _distinct_offsets(times)
    if not len(offsets):
        return times["clock"].copy()
    in_utc = times["clock"] - times["offset"]
    changing = DAYLIGHT_SAVING_ZONES if len(offsets) == 2 else ()
    for zone in [_offset_name(offsets[0])] if len(offsets) == 1 else changing:
        is_possible = np.array_equal(clocks_in(in_utc[:100], zone), times["clock"][:100], True)
        if is_possible and np.array_equal(clocks_in(in_utc, zone), times["clock"], True):
            return in_zone(in_utc, zone).array
    objects = times["clock"].astype(object)
    for offset in offsets:
        rows = times["offset"] == offset
        objects[rows] = in_zone(in_utc[rows], _offset_name(offset)).to_pydatetime()
    return pd.array(objects, object)


def instants(times: np.ndarray, zone: str = "+00:00") -> np.ndarray:
    """Return an array of ``TIME`` in UTC. A time with no offset is on the clock of the zone."""
    in_utc = times["clock"] - times["offset"]
    local = np.isnat(times["offset"])
    # Of an hour that the clock repeats, this takes the first.
    placed = pd.DatetimeIndex(times["clock"][local]).tz_localize(
        _zone_named(zone), ambiguous=np.ones(local.sum(), bool), nonexistent="shift_forward"
    )
    in_utc[local] = placed.tz_convert(None)
    return in_utc


def in_zone(in_utc: np.ndarray, zone: str) -> pd.DatetimeIndex:
    return pd.DatetimeIndex(in_utc).tz_localize("UTC").tz_convert(_zone_named(zone))


def clocks_in(in_utc: np.ndarray, zone: str) -> np.ndarray:
    """Return what the clocks of a zone show at these instants."""
    return in_zone(in_utc, zone).tz_localize(None).to_numpy("datetime64[us]")


def _time_of(cell: Any) -> tuple[Any, Any]:
    if isinstance(cell, datetime.datetime):
        return cell.replace(tzinfo=None), cell.utcoffset()
    return cell, None


def _distinct_offsets(times: np.ndarray) -> np.ndarray:
    offsets = times["offset"]
    return np.sort(pd.unique(offsets[~np.isnat(offsets)]))


def _offset_name(offset: np.timedelta64) -> str:
    midnight = datetime.time(tzinfo=datetime.timezone(pd.Timedelta(offset).to_pytimedelta()))
    return midnight.isoformat().removeprefix("00:00:00")


@dataclass(frozen=True, eq=False)
class ZoneChanges:
    """All in seconds."""

    instants: np.ndarray
    """Since 1970 in UTC, ascending."""
    offsets: np.ndarray
    """From UTC: before the first change, and then after each."""

    @property
    def clocks(self) -> np.ndarray:
        """What the clock shows as it reaches each change. Of a repeated hour, the first counts."""
        return self.instants + self.offsets[:-1]


@cache
def zone_changes(zone: str) -> ZoneChanges:
    """Find the days on which the offset changes, and then the second by bisection."""

    def offsets_at(seconds: np.ndarray) -> np.ndarray:
        clocks = clocks_in(seconds.astype("datetime64[s]").astype("datetime64[us]"), zone)
        return clocks.astype("datetime64[s]").astype(np.int64) - seconds

    days = (
        np.arange(_FIRST_YEAR, _LAST_YEAR, dtype="datetime64[D]").astype(np.int64) * SECONDS_A_DAY
    )
    offsets = offsets_at(days)
    changes = np.flatnonzero(np.diff(offsets))
    before, after = days[changes], days[changes + 1]
    while (after - before > 1).any():
        middle = (before + after) // 2
        is_before = offsets_at(middle) == offsets[changes]
        before, after = np.where(is_before, middle, before), np.where(is_before, after, middle)
    return ZoneChanges(after, offsets[np.append(0, changes + 1)])
