"""The first step of a preparation: from encoded columns with gaps to a complete matrix."""

import calendar
from collections.abc import Mapping, Sequence

import msgspec
import numpy as np

from heldout.data.column import MICROSECONDS_A_DAY, Column
from heldout.data.reading.zones import clocks_in
from heldout.plain_data import require, require_indices, require_numbers

MONTHS, WEEKDAYS = tuple(calendar.month_abbr)[1:], tuple(calendar.day_abbr)
PARTS_OF_A_DATE = 3


class OneHot(msgspec.Struct, frozen=True, eq=False):
    """A column of categories as columns of 0 and 1."""

    source: int
    output_of_slot: np.ndarray
    """For each level, then missing, then unseen: its output column, or -1 for none."""
    width: int

    def transform(self, values: np.ndarray) -> np.ndarray:
        slot = slots(values[:, self.source], len(self.output_of_slot) - 2)
        return self.output_of_slot[slot, None] == np.arange(self.width)


class TargetMeans(msgspec.Struct, frozen=True, eq=False):
    """A column of many categories as the mean target of each."""

    source: int
    means: np.ndarray
    """A row for each level, then missing, then unseen. With many classes, a column for each."""

    def transform(self, values: np.ndarray) -> np.ndarray:
        return self.means[slots(values[:, self.source], len(self.means) - 2)]


class Cleaning(msgspec.Struct, frozen=True, eq=False, tag="cleaning", tag_field="step"):
    """Gives the numbers, then the target means, then the flags of gaps, then the one-hot columns.

    All positions but ``dates`` and ``kept`` count the input with the parts of its dates appended.
    """

    dates: np.ndarray
    numbers: np.ndarray
    fills: np.ndarray | None
    """What a gap in each of ``numbers`` becomes; None for a predictor that takes gaps."""
    flagged: np.ndarray
    """The numbers that had gaps in training."""
    target_means: list[TargetMeans]
    one_hot: list[OneHot]
    kept: np.ndarray
    """The output columns that were neither constant nor a copy in training."""
    zones: dict[int, str] = {}
    """The time zone of each of ``dates`` that has one. Its parts follow that zone's clock."""

    @property
    def assembled_width(self) -> int:
        of_means = sum(encoding.means.shape[1] for encoding in self.target_means)
        of_levels = sum(one_hot.width for one_hot in self.one_hot)
        return len(self.numbers) + of_means + len(self.flagged) + of_levels

    def transform(self, matrix: np.ndarray) -> np.ndarray:
        values = with_date_parts(matrix, self.dates, self.zones)
        means = [each.transform(values) for each in self.target_means]
        return self.keep(self.assemble(values, means))

    def assemble(self, values: np.ndarray, target_means: list[np.ndarray]) -> np.ndarray:
        """All output columns. Training rows bring target means of their own, cross-fitted."""
        numbers = values[:, self.numbers]
        if self.fills is not None:
            numbers = np.where(np.isnan(numbers), self.fills, numbers)
        blocks = [numbers, *target_means]
        if len(self.flagged):
            blocks.append(np.isnan(values[:, self.flagged]))
        blocks += [each.transform(values) for each in self.one_hot]
        return np.hstack(blocks) if len(blocks) > 1 else blocks[0]

    def keep(self, assembled: np.ndarray) -> np.ndarray:
        return assembled if len(self.kept) == assembled.shape[1] else assembled[:, self.kept]

    def sources(self, of_inputs: np.ndarray) -> np.ndarray:
        """Return for each output what ``of_inputs`` has for the input that it is made of."""
        of_values = np.append(of_inputs, np.repeat(of_inputs[self.dates], PARTS_OF_A_DATE))
        of_means = [each.source for each in self.target_means for _ in each.means.T]
        of_levels = [each.source for each in self.one_hot for _ in range(each.width)]
        inputs = np.array([*self.numbers, *of_means, *self.flagged, *of_levels], int)
        return of_values[inputs[self.kept]]

    def check(self, width: int) -> int:
        require_indices("dates", self.dates, (None,), width)
        width += PARTS_OF_A_DATE * len(self.dates)
        require_indices("numbers", self.numbers, (None,), width)
        if self.fills is not None:
            require_numbers("fills", self.fills, self.numbers.shape)
        require_indices("flagged", self.flagged, (None,), width)
        for encoding in self.target_means:
            require(0 <= encoding.source < width, "target means must be of a column")
            require_numbers("target means", encoding.means, (None, None))
            require(len(encoding.means) >= 2, "target means must allow for gaps and new levels")
        for one_hot in self.one_hot:
            require(0 <= one_hot.source < width, "one-hot columns must be of a column")
            require_indices("one-hot outputs", one_hot.output_of_slot, (None,), one_hot.width, -1)
            n_slots = len(one_hot.output_of_slot)
            require(n_slots >= max(2, one_hot.width), "one-hot columns must each have a level")
        require_indices("kept", self.kept, (None,), self.assembled_width)
        return len(self.kept)


def slots(codes: np.ndarray, levels: int) -> np.ndarray:
    """Each category's own code, ``levels`` for a gap, and ``levels + 1`` for an unknown one."""
    otherwise = np.where(np.isnan(codes), levels, levels + 1)
    return np.where((codes >= 0) & (codes < levels), codes, otherwise).astype(int)


def dates_among(columns: Sequence[Column]) -> tuple[np.ndarray, dict[int, str]]:
    """The positions of the dates, and the zone of each that has one."""
    dates = np.flatnonzero([column.kind == "date" for column in columns])
    return dates, {j: column.zone for j, column in enumerate(columns) if column.zone is not None}


def with_date_columns(columns: Sequence[Column]) -> list[Column]:
    """The columns, and then those that ``with_date_parts`` appends."""
    extended = list(columns)
    for date in (column for column in columns if column.kind == "date"):
        extended += [
            Column(f"{date.name} (month)", "category", MONTHS),
            Column(f"{date.name} (weekday)", "category", WEEKDAYS),
            Column(f"{date.name} (hour)", "number"),
        ]
    return extended


def with_date_parts(matrix: np.ndarray, dates: np.ndarray, zones: Mapping[int, str]) -> np.ndarray:
    """The matrix, and then the month, weekday and hour of each of its dates."""
    parts = [part for j in dates for part in _date_parts(_local(matrix[:, j], zones.get(j)))]
    return np.column_stack([matrix, *parts]) if parts else matrix


def _local(days: np.ndarray, zone: str | None) -> np.ndarray:
    """Days in UTC as days on the zone's clock. Rounding keeps local midnight on its own day."""
    if zone is None:
        return days
    milliseconds = np.round(np.nan_to_num(days) * (MICROSECONDS_A_DAY / 1000)).astype(np.int64)
    clocks = clocks_in((milliseconds * 1000).astype("datetime64[us]"), zone)
    return np.where(np.isnan(days), np.nan, clocks.astype(np.int64) / MICROSECONDS_A_DAY)


def _date_parts(days: np.ndarray) -> list[np.ndarray]:
    whole = np.floor(days)
    months = np.nan_to_num(whole).astype(int).astype("datetime64[D]").astype("datetime64[M]")
    month = np.where(np.isnan(days), np.nan, months.astype(int) % 12)
    weekday = (whole + 3) % 7  # 1970 began on a Thursday
    return [month, weekday, (days - whole) * 24]
