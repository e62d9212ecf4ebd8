"""How far a column's values reach, and which lie so far beyond the others that they are gaps.

A value such as 999999 or -9999 would decide a fit, and later get a wild prediction with a narrow
range. But many real columns have a long tail, so the longer the tail, the farther a value must be.
"""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

REACH = 6
"""A far value is at least so many times as far from the median as the last usual one is."""
REACH_OF_ONE_VALUE = 60
"""Divided by the number of distinct values, it is the reach of a column that has under ten."""
REACH_OF_DATES = 30 * 365.25
"""In days. Dates go on, so a model is used well after its last one."""
ENOUGH_TO_JUDGE = 20
"""With fewer distinct values beside it, a value of training is a gap only if it is a usual code."""
MOST_CODES, MOST_STRAYS = 3, 0.01
"""More distinct values, which also fill more than this share of the rows, are real ones."""
SAMPLE_ROWS = 5_000
USUAL_CODE = re.compile(r"9{2,}[678]?|7{3,}|8{3,}")
"""The digits of 99, 999.9, 9998 and 8888."""


@dataclass(frozen=True)
class Extent:
    """What training knows of a column's encoded values. The bounds are rounded, and name no row."""

    largest: float | None = None
    """The size of the largest value, which tells percentages from fractions."""
    limits: tuple[float, float] | None = None
    """A value beyond these is too far from training to predict from, and counts as a gap."""
    gap_codes: tuple[float, ...] = ()
    """The values, such as -9999, that training had for a gap."""

    def is_far(self, values: np.ndarray) -> np.ndarray:
        """Return which values lie beyond the limits, other than the codes for a gap."""
        if self.limits is None:
            return np.zeros(len(values), dtype=bool)
        lowest, highest = self.limits
        return ((values < lowest) | (values > highest)) & ~np.isin(values, self.gap_codes)

    def is_gap(self, values: np.ndarray) -> np.ndarray:
        """Return which values are far, or codes for a gap."""
        return self.is_far(values) | np.isin(values, self.gap_codes)


def learn_extent(values: np.ndarray, real: Sequence[float] = (), *, dates: bool = False) -> Extent:
    """Find the limits and the codes of a column. ``real`` has values that the user vouches for."""
    values = values[np.isfinite(values)]
    distinct = _distinct_values(values)
    if not len(distinct):
        return Extent()
    least = REACH_OF_DATES if dates else 0.0
    usual = distinct[~np.isin(distinct, real)]
    codes = [] if dates else _usual_codes(usual, nearest=1)
    usual = usual[~np.isin(usual, codes)]
    strays = [*_strays(usual, values, least), *-_strays(-usual[::-1], -values, least)]
    if len(strays) <= MOST_CODES:
        codes += [stray for stray in strays if np.count_nonzero(values == stray) > 1]
    kept = distinct[~np.isin(distinct, [*codes, *strays])]
    limits = None
    if len(kept) > 1 or dates:
        lowest, highest = -_limit(-kept[::-1], least), _limit(kept, least)
        limits = (lowest, highest) if np.isfinite(highest - lowest) else None
    largest = float(np.abs(kept).max())
    return Extent(_round_up(largest, largest), limits, tuple(sorted(map(float, codes))))


def codes_in_target(values: np.ndarray, real: Sequence[float] = ()) -> list[float]:
    """Return the usual codes for a gap that lie far beyond all other values."""
    distinct = _distinct_values(values)
    return _usual_codes(distinct[~np.isin(distinct, real)], nearest=REACH / 2)


def _distinct_values(values: np.ndarray) -> np.ndarray:
    """Return those of a sample, in order, with all that lie beyond the sample's usual ones."""
    if len(values) <= SAMPLE_ROWS:
        return np.unique(values)
    sample = np.unique(values[np.random.default_rng(0).integers(len(values), size=SAMPLE_ROWS)])
    inner = sample[MOST_CODES:-MOST_CODES]
    if len(inner) < ENOUGH_TO_JUDGE:
        return np.unique(values)
    return np.union1d(inner, values[(values < inner[0]) | (values > inner[-1])])


def _usual_codes(distinct: np.ndarray, nearest: float) -> list[float]:
    """Return the values such as 999 that lie apart from the others, by so many of their widths.

    Beside few others they must lie farther apart, and -99 need only be the one negative value.
    """
    ends = {*distinct[:MOST_CODES], *distinct[-MOST_CODES:]}
    codes = [float(value) for value in ends if abs(value) >= 99 and _is_written_as_code(value)]
    if not codes:
        return []
    others = distinct[~np.isin(distinct, codes)]
    if len(others) < 2 or np.mean(np.floor(others) % 10 == 9) > 0.5:  # prices end in 9 too
        return []
    apart = (others[-1] - others[0]) * (nearest if len(others) >= 10 else max(nearest, 5))
    lowest = 0 if others[0] >= 0 else others[0] - apart
    return [code for code in codes if code < lowest or code > others[-1] + apart]


def _is_written_as_code(value: float) -> bool:
    return USUAL_CODE.fullmatch(f"{abs(value):.15g}".replace(".", "")) is not None


def _strays(distinct: np.ndarray, values: np.ndarray, least: float) -> np.ndarray:
    """Return the highest values, if they are few and lie beyond the limit of all below them."""
    most = max(MOST_CODES, int(MOST_STRAYS * len(values)))
    first = max(ENOUGH_TO_JUDGE, len(distinct) - most, len(distinct) * 3 // 4)
    if first >= len(distinct):
        return distinct[:0]
    with np.errstate(over="ignore"):
        above_middle = distinct[first - 1 :] - distinct[first // 2]
        jumps = np.flatnonzero(above_middle[1:] > REACH / 2 * above_middle[:-1]) + first
    for cut in jumps.tolist():
        share = np.mean(values >= distinct[cut])
        is_few = share <= MOST_STRAYS or (len(distinct) - cut <= MOST_CODES and share < 0.5)
        if is_few and distinct[cut] > _limit(distinct[:cut], least):
            return distinct[cut:]
    return distinct[:0]


def _limit(distinct: np.ndarray, least: float) -> float:
    """Return the highest value that is not far from these, and at least ``least`` above them."""
    half, three_quarters = ((len(distinct) - 1) * share for share in (0.5, 0.75))
    median, quartile = np.interp(
        [half, three_quarters], np.arange(len(distinct)), distinct
    ).tolist()
    highest = float(distinct[-1])
    # Few rows can happen to crowd at one end, so the other end has a say.
    above = max(highest - median, (median - float(distinct[0])) / 2)
    tail = above / (quartile - median) if quartile > median else 1.0
    reach = max(above * max(REACH, REACH_OF_ONE_VALUE / len(distinct), tail), above + least)
    return _round_up(median + reach, reach)


def _round_up(value: float, size: float) -> float:
    """Round up to the place of the second digit of ``size``."""
    if not (1e-300 < size < 1e300 and abs(value) < 1e300):
        return value if size < 1 else math.inf
    place = math.floor(math.log10(size)) - 1
    return round(math.ceil(value / 10.0**place) * 10.0**place, -place)
