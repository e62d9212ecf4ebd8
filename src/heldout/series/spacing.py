"""How far apart the times of a table are: from a time to the number of its period, and back."""

from typing import Any, Literal

import msgspec
import numpy as np
import pandas as pd
from msgspec import structs

from heldout.data.column import MICROSECONDS_A_DAY
from heldout.data.reading.zones import clocks_in, in_zone
from heldout.digits import significant
from heldout.errors import InputError, quote, shell_word

Unit = Literal["number", "day", "month"]
DAYS_A_MONTH, SECONDS_A_DAY, MONTH_END = 365.25 / 12, 86_400, 31
LEEWAY = 0.3
"""The share of a period by which a time may be early or late."""
ROUND_SECONDS = (1, 2, 5, 10, 15, 20, 30, 60, 120, 300, 600, 900, 1_200, 1_800, 3_600)
ROUND_LENGTHS = (
    *(each / SECONDS_A_DAY for each in ROUND_SECONDS),
    1 / 12,
    1 / 8,
    1 / 6,
    1 / 4,
    1 / 2,
    1,
    7,
)
"""In days. Times that are about so far apart are taken to be meant so."""
FEWEST_CYCLES, FILLED_SLOTS = 3, 0.7
LONGEST_SEASON = 400
NAMES: dict[tuple[Unit, float], str] = {
    ("month", 1): "month",
    ("month", 3): "quarter",
    ("month", 12): "year",
    ("day", 7): "week",
    ("day", 1): "day",
    ("day", 1 / 24): "hour",
    ("day", 60 / SECONDS_A_DAY): "minute",
}


class Spacing(msgspec.Struct, frozen=True):
    """Periods of equal length, of which only some ``slots`` of each ``cycle`` may be in use.

    Business days use five slots of seven, and months that are written as 202412 twelve of 100.
    """

    unit: Unit
    start: float
    """The position of the first time, in the unit."""
    length: float
    cycle: int = 1
    slots: tuple[int, ...] = (0,)
    day: int = 1
    """Of the month, where that is the unit."""
    roll: Literal["forward", "backward"] | None = None
    """How that day moves off a weekend."""
    zone: str | None = None

    def __post_init__(self) -> None:
        if not (
            self.length > 0 and self.slots and 0 <= min(self.slots) <= max(self.slots) < self.cycle
        ):
            raise ValueError("A spacing needs a length, and slots within its cycle")

    @property
    def name(self) -> str:
        """What one period is called."""
        return NAMES.get((self.unit, self.length), "period")

    @property
    def season(self) -> int:
        """The periods of a year; of a week, for days; and of a day, for shorter ones."""
        if self.unit == "number":
            return len(self.slots)
        if self.unit == "month":
            return round(12 / self.length) if 12 % self.length == 0 else 1
        if self.length >= 1:
            return (
                len(self.slots)
                if self.cycle > 1
                else {1: 7, 7: 52, 14: 26, 28: 13}.get(round(self.length), 1)
            )
        a_day = round(1 / self.length)
        if not np.isclose(a_day * self.length, 1) or a_day > LONGEST_SEASON:
            return 1
        return a_day if self.cycle == 1 else len({slot % a_day for slot in self.slots})

    @property
    def long_season(self) -> int | None:
        """The periods of 52 weeks, for days; and of a week, for shorter ones."""
        if self.unit != "day" or self.length > 1:
            return None
        a_week = len(self.slots) if self.cycle > 1 else round(7 / self.length)
        return 52 * a_week if self.length == 1 else a_week

    def periods(self, times: np.ndarray, cells: pd.Series) -> np.ndarray:
        """Return the period of each time. ``cells`` has them as the user knows them."""
        if (times.dtype.kind == "M") == (self.unit == "number"):
            held = "numbers" if self.unit == "number" else "dates"
            raise InputError(f"The time {quote(cells.name)} held {held} in training. Write it so.")
        exact = (self._positions(times) - self.start) / self.length
        cycles, slots = np.divmod(np.round(exact).astype(np.int64), self.cycle)
        is_between = (np.abs(exact - np.round(exact)) > LEEWAY) | ~np.isin(slots, self.slots)
        if is_between.any():
            row, unit = int(is_between.argmax()), "" if self.unit == "number" else f" {self.unit}"
            unit += "s" if unit and self.length != 1 else ""
            raise InputError(
                f"A forecast needs evenly spaced times. Those of {quote(cells.name)} are "
                f"{significant(self.length, 3)}{unit} apart, but {cells.iloc[row]} in row "
                f"{cells.index[row]} falls between them. Sum or average the rows into periods."
            )
        return cycles * len(self.slots) + np.searchsorted(self.slots, slots)

    def times(self, periods: np.ndarray) -> pd.Series:
        """Return the time of each period."""
        cycles, places = np.divmod(periods, len(self.slots))
        offsets = (cycles * self.cycle + np.array(self.slots)[places]) * self.length
        if self.unit == "number":
            is_whole = self.start % 1 == self.length % 1 == 0
            return pd.Series(
                (self.start + offsets).round(9).astype(np.int64 if is_whole else float)
            )
        if self.unit == "month":
            clocks = self._days_of((np.floor(self.start) + offsets).astype(int).astype("M8[M]"))
        else:
            clocks = (
                np.round((self.start + offsets) * SECONDS_A_DAY * 1000).astype(int).astype("M8[ms]")
            )
        times = pd.Series(clocks.astype("M8[us]"))
        if self.zone is None:
            return times
        if not self._goes_by_the_clock:
            return pd.Series(in_zone(times.to_numpy(), self.zone))
        zone: Any = in_zone(clocks[:0], self.zone).tz
        return times.dt.tz_localize(zone, ambiguous=True, nonexistent="shift_forward")

    @property
    def _goes_by_the_clock(self) -> bool:
        """Hours go on evenly when the clocks change, and days do not."""
        return self.unit == "month" or self.length >= 1

    def _positions(self, times: np.ndarray) -> np.ndarray:
        if self.unit == "number":
            return times.astype(float)
        if self.zone is not None and self._goes_by_the_clock:
            times = clocks_in(times, self.zone)
        if self.unit == "day":
            return times.astype(np.int64) / MICROSECONDS_A_DAY
        months = times.astype("M8[M]")
        return months.astype(int) + (times - months) / np.timedelta64(MONTH_END, "D")

    def _days_of(self, months: np.ndarray) -> np.ndarray:
        days = np.minimum(months.astype("M8[D]") + self.day - 1, (months + 1).astype("M8[D]") - 1)
        return days if self.roll is None else np.busday_offset(days, 0, self.roll)


def find_spacing(times: np.ndarray, zone: str | None, series: np.ndarray, name: str) -> Spacing:
    """Find it from how each series' times follow each other. No two of one series are equal."""
    order = np.lexsort((times, series))
    is_date = times.dtype.kind == "M"
    positions = times.astype(np.int64) / MICROSECONDS_A_DAY if is_date else times.astype(float)
    distances = np.diff(positions[order])[np.diff(series[order]) == 0]
    if not len(distances):
        raise InputError("No series has two rows, so there is no history to forecast from.")
    length = float(np.median(distances[distances <= 1.5 * np.quantile(distances, 0.05)]))
    distinct = np.unique(times)
    if not is_date:
        return _of_numbers(distinct, length, name)
    clocks = distinct if zone is None else clocks_in(distinct, zone)
    spacing = _of_months(clocks, length) or Spacing("day", 0, _rounded(length))
    spacing = structs.replace(spacing, zone=zone)
    spacing = structs.replace(spacing, start=float(spacing._positions(distinct[:1])[0]))
    a_week = 7 / spacing.length
    if spacing.unit == "day" and spacing.length <= 1 and np.isclose(a_week, round(a_week)):
        return _with_slots(spacing, distinct, round(a_week))
    return spacing


def _rounded(days: float) -> float:
    nearest = min(ROUND_LENGTHS, key=lambda each: abs(np.log(each / days)))
    return (
        nearest
        if abs(nearest / days - 1) < 0.05
        else round(days * SECONDS_A_DAY, 3) / SECONDS_A_DAY
    )


def _of_numbers(distinct: np.ndarray, length: float, name: str) -> Spacing:
    first, last = distinct[0].item(), distinct[-1].item()
    if (distinct % 1).any():  # such as 2024.083, whose rounding must not add up
        length = (last - first) / max(1, np.round(np.diff(distinct) / length).sum())
    elif first > 1900_00_00 and last < 2200_00_00 and np.isin(distinct % 100, range(1, 32)).all():
        raise InputError(
            f"The time {quote(name)} seems to hold dates such as {first:.0f}. Pass --type "
            f"{shell_word(name)} date, or convert the column."
        )
    spacing = Spacing("number", float(first), length)
    for cycle in (10, 100):  # a year and its quarter; or its month or week
        if (
            length == 1
            and 1900 <= first // cycle < last // cycle < 2200
            and (distinct % cycle).all()
        ):
            highest = int((distinct % cycle).max())
            slots = (np.arange(1, highest + 1) - int(first)) % cycle
            return structs.replace(spacing, cycle=cycle, slots=tuple(sorted(slots.tolist())))
    return spacing


def _of_months(clocks: np.ndarray, days: float) -> Spacing | None:
    """Return None unless the times follow the calendar's months, and no number of days."""
    n_months, dates = round(days / DAYS_A_MONTH), pd.DatetimeIndex(clocks)
    if not n_months or abs(days - n_months * DAYS_A_MONTH) > 3:
        return None
    day = np.where(dates.is_month_end & (dates.day.nunique() > 1), MONTH_END, dates.day)
    if np.ptp(day) == 0:
        return Spacing("month", 0, n_months, day=int(day[0]))
    if np.allclose((np.diff(clocks) / np.timedelta64(1, "D") + 0.5) % round(days), 0.5, atol=0.1):
        return None
    usual = Spacing("month", 0, n_months, day=int(np.bincount(day).argmax()))
    if dates.day_of_week.max() > 4:
        return usual
    return structs.replace(usual, roll="backward" if np.median(day) > 25 else "forward")


def _with_slots(spacing: Spacing, distinct: np.ndarray, cycle: int) -> Spacing:
    """Leave out the times of the week that never occur, such as weekends or nights."""
    periods = np.round((spacing._positions(distinct) - spacing.start) / spacing.length).astype(int)
    slots, n_cycles = np.unique(periods % cycle), (periods[-1] + 1) / cycle
    is_regular = len(np.unique(periods)) >= FILLED_SLOTS * n_cycles * len(slots)
    if len(slots) == cycle or n_cycles < FEWEST_CYCLES - 0.5 or not is_regular:
        return spacing
    return structs.replace(spacing, cycle=cycle, slots=tuple(slots.tolist()))
