"""When a zone's clocks change, for programs that have no database of zones."""

from dataclasses import dataclass
from functools import cache

import numpy as np

from heldout.tables.zones import clocks_in

FIRST_YEAR, LAST_YEAR = "1900", "2100"
SECONDS_A_DAY = 86_400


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

    days = np.arange(FIRST_YEAR, LAST_YEAR, dtype="datetime64[D]").astype(np.int64) * SECONDS_A_DAY
    offsets = offsets_at(days)
    changes = np.flatnonzero(np.diff(offsets))
    before, after = days[changes], days[changes + 1]
    while (after - before > 1).any():
        middle = (before + after) // 2
        is_before = offsets_at(middle) == offsets[changes]
        before, after = np.where(is_before, middle, before), np.where(is_before, after, middle)
    return ZoneChanges(after, offsets[np.append(0, changes + 1)])
