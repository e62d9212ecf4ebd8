"""The values that some series have had, which a model of them keeps and forecasts from."""

from collections.abc import Mapping
from typing import Any

import msgspec
import numpy as np
import pandas as pd
from msgspec import structs

from heldout.errors import InputError, quote, series
from heldout.plain_data import (
    AnyValue,
    Count,
    PositiveCount,
    require,
    require_indices,
    require_numbers,
)
from heldout.series.spacing import Spacing
from heldout.tasks.target import Target, spelling

MOST_PERIODS = 50_000_000
"""Of all series together, from each one's first to its last."""


class Timing(msgspec.Struct, frozen=True):
    """How far ahead a model looks, and how far back it may. All are in periods."""

    horizon: PositiveCount
    season: PositiveCount
    gap: Count = 0
    """Between the last known period and the first step."""
    least_lag: PositiveCount = 1
    """How old a label must be to be known, where it sums up later periods."""

    def known_until(self, periods: np.ndarray, steps: np.ndarray) -> np.ndarray:
        """Return the last period whose target a forecast may use."""
        return periods - np.maximum(steps + self.gap, self.least_lag)


class History(msgspec.Struct, frozen=True, eq=False):
    """The arrays have a place for each known value, in the order of series and then of period."""

    timing: Timing
    spacing: Spacing
    time: str
    """The name of the column."""
    keys: AnyValue
    """For each column that names the series, a list with its cell for each series."""
    constants: AnyValue
    """The same for the features that never change within a series."""
    series: np.ndarray
    periods: np.ndarray
    values: np.ndarray
    columns: dict[str, np.ndarray]
    """Of the features whose own past is looked at."""
    made: tuple[str, ...] = ()
    """The names of the features that are made from it."""
    is_personal: bool = False
    """Whether the series are people, whom no report may name."""

    @property
    def n_series(self) -> int:
        return len(self.names)

    @property
    def names(self) -> list[str]:
        return [
            " / ".join(map(spelling, key)) for key in zip(*self.keys.value.values(), strict=True)
        ] or ["all"]

    @property
    def end(self) -> int:
        return int(self.periods.max())

    @property
    def last_periods(self) -> np.ndarray:
        """That of each series that has a value."""
        return self.periods[np.diff(self.series, append=-1) != 0]

    def numbering(self, keys: pd.DataFrame) -> tuple["History", np.ndarray]:
        """Return the number of each row's series, and the history with the keys of any new ones."""
        if not self.keys.value:
            return self, np.zeros(len(keys), dtype=np.int64)
        old = pd.DataFrame(self.keys.value, dtype=object)
        numbers, cells = number_series(pd.concat([old, keys.astype(object)], ignore_index=True))
        return structs.replace(self, keys=AnyValue(cells)), numbers[len(old) :]

    def extended(
        self,
        series: np.ndarray,
        periods: np.ndarray,
        values: np.ndarray,
        columns: Mapping[str, np.ndarray],
    ) -> "History":
        """Return it with further values, which replace any of the same series and period."""
        series, periods = np.append(self.series, series), np.append(self.periods, periods)
        order = np.lexsort((periods, series))
        is_last = (np.diff(series[order], append=-1) != 0) | (
            np.diff(periods[order], append=0) != 0
        )
        kept = order[is_last]
        extended = structs.replace(
            self,
            series=series[kept],
            periods=periods[kept],
            values=np.append(self.values, values)[kept],
            columns={
                name: np.append(old, columns[name])[kept] for name, old in self.columns.items()
            },
        )
        if extended.n_periods > MOST_PERIODS:
            raise InputError(
                f"The series span {extended.n_periods:,} periods in all, of which nearly all have "
                f"no row. Look for a mistyped {quote(self.time)}, or sum the rows into longer "
                "periods."
            )
        return extended

    @property
    def n_periods(self) -> int:
        """Of all series together, from each one's first to its last."""
        firsts = self.periods[np.diff(self.series, prepend=-1) != 0]
        return int((self.last_periods - firsts + 1).sum())

    def check(self) -> None:
        """Raise ``DamagedError`` unless the parts of a stored history fit together."""
        for by_series in (self.keys.value, self.constants.value):
            require(isinstance(by_series, dict), "the series' cells must be by column")
            require(
                all(isinstance(each, list) for each in by_series.values()), "they must be lists"
            )
        sizes = set(map(len, [*self.keys.value.values(), *self.constants.value.values()]))
        require(len(sizes) <= 1, "each series must have each cell")
        require_numbers("the history", self.values, (None,))
        shape = self.values.shape
        require(
            shape > (0,) and all(each.shape == shape for each in self.columns.values()),
            "each known period must have its values",
        )
        require_indices("its series", self.series, shape, self.n_series)
        require_indices("its periods", self.periods, shape, 2**40)
        ranks = self.series * (self.end + 1) + self.periods
        require(
            (np.diff(ranks) > 0).all() and self.n_periods <= MOST_PERIODS,
            "the history must be in order",
        )


def numbers_of(target: Target) -> np.ndarray:
    """Return the values as a history has them. Of two classes, the positive one is 1."""
    return (target.values if target.positive is None else target.values == target.positive) * 1.0


def number_series(keys: pd.DataFrame) -> tuple[np.ndarray, dict[str, list[Any]]]:
    """Number the series as they first occur, and return each column's cell for each of them."""
    numbers = np.zeros(len(keys), dtype=np.int64)
    for _, cells in keys.items():
        codes, distinct = pd.factorize(cells)
        by_spelling = pd.factorize(np.array([spelling(each) for each in distinct], dtype=object))[0]
        numbers = pd.factorize(numbers * len(distinct) + by_spelling[codes])[0]
    return numbers, plain_cells(keys.take(np.unique(numbers, return_index=True)[1]))


def plain_cells(frame: pd.DataFrame) -> dict[str, list[Any]]:
    """Return each column as a list of what JSON can hold."""

    def plain(cell: Any) -> Any:
        cell = cell.item() if isinstance(cell, np.number | np.bool_) else cell
        if pd.isna(cell):
            return None
        return cell if isinstance(cell, bool | int | float) else str(cell)

    return {str(name): [plain(cell) for cell in cells] for name, cells in frame.items()}


def check_keys(keys: pd.DataFrame) -> None:
    for name, cells in keys.items():
        if cells.isna().any():
            raise InputError(
                f"Column {quote(name)} is empty in row {cells.index[cells.isna().argmax()]}, and "
                "every row needs its series. Fill it in, or remove the row."
            )


def check_one_row_each(
    numbers: np.ndarray, periods: np.ndarray, keys: pd.DataFrame, times: pd.Series, advice: str
) -> None:
    """Refuse two rows for one series and period."""
    cell = pd.DataFrame({"series": numbers, "period": periods})
    if (is_again := cell.duplicated().to_numpy()).any():
        second = int(is_again.argmax())
        first = int((cell == cell.iloc[second]).all(axis=1).argmax())
        when = str(times.iloc[second]).removesuffix(" 00:00:00")
        where = [f"{name} {quote(spelling(cells.iloc[second]))}" for name, cells in keys.items()]
        raise InputError(
            f"Rows {times.index[first]} and {times.index[second]} are both for "
            f"{series([*where, f'{times.name} {when}'])}, and a series has one row at each time. "
            f"{advice}"
        )
