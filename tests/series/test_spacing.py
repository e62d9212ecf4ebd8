"""The spacing and the season of times, against pandas' own calendars."""

import numpy as np
import pandas as pd
import pytest

import heldout as h
from heldout.data.roles import read_times
from heldout.series.spacing import find_spacing


def spacing_of(cells):
    cells = pd.Series(cells, name="t")
    times, zone = read_times(cells)
    spacing = find_spacing(times, zone, np.zeros(len(times), dtype=int), "t")
    return spacing, spacing.periods(times, cells)


@pytest.mark.parametrize(
    ("frequency", "season"),
    [
        *[("D", 7), ("B", 5), ("W-WED", 52), ("2W", 26), ("28D", 13), ("h", 24), ("bh", 8)],
        *[("15min", 96), ("MS", 12), ("ME", 12), ("BME", 12), ("BMS", 12), ("QE", 4), ("YS", 1)],
    ],
)
@pytest.mark.parametrize("zone", [None, "Europe/Berlin"])
def test_the_next_times_are_those_of_the_calendar(frequency, season, zone):
    zone = None if frequency == "bh" else zone
    # Under pandas 2, a zone has no summer time after 2037.
    times = pd.date_range("1990-03-21", periods=170, freq=frequency, tz=zone, unit="us")
    kept = np.delete(np.arange(150), [3, 40, 41])
    spacing, periods = spacing_of(times[kept])
    assert spacing.season == season
    np.testing.assert_array_equal(periods, kept)
    assert spacing.times(np.arange(150, 170)).tolist() == times[150:].tolist()


@pytest.mark.parametrize(
    ("times", "season", "following"),
    [
        (np.arange(1990, 2020), 1, 2020),
        (np.arange(0, 100, 5), 1, 100),
        ([100 * year + month for year in (2022, 2023) for month in range(1, 13)][2:], 12, 202401),
        (
            [10 * year + quarter for year in (2021, 2022, 2023) for quarter in (1, 2, 3, 4)],
            4,
            20241,
        ),
    ],
)
def test_numbers_that_count_periods(times, season, following):
    spacing, periods = spacing_of(times)
    np.testing.assert_array_equal(periods, np.arange(len(times)))
    assert (spacing.season, spacing.times(periods[-1:] + 1)[0]) == (season, following)


def test_readings_that_are_some_seconds_late_are_hourly():
    late = pd.to_timedelta(np.random.default_rng(0).integers(0, 90, 100), "s")
    spacing, periods = spacing_of(pd.date_range("2021", periods=100, freq="h") + late)
    assert (spacing.name, periods.tolist()) == ("hour", list(range(100)))


@pytest.mark.parametrize(
    ("times", "message"),
    [
        (pd.Timestamp("2020") + pd.to_timedelta(np.arange(30) ** 1.5, "D"), "evenly spaced"),
        ([20240130, 20240131, 20240201], "seems to hold dates"),
    ],
)
def test_other_times_are_refused(times, message):
    with pytest.raises(h.InputError, match=message):
        spacing_of(times)
