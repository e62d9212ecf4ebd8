"""What the history of its series says of each row, from the row's own origin.

Nothing after that origin is read, and nothing is fitted across series. So these features are the
same whether they are made inside a split, once for all splits, or for new rows.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from heldout.series.history import History
from heldout.series.smoothing import Smoothed, smooth
from heldout.series.spacing import Spacing
from heldout.tasks.metrics.measure import ratio
from heldout.tasks.target import OUTLOOK

LAST, SEASON_AGO, MEAN = "past: last value", "past: last season", "past: mean"
"""The features that are also the baselines."""
RECENT, FEWEST_IN_A_WINDOW, SEASONS = 3, 8, 4
SHORT_HISTORY = 6
"""With fewer values, a series' errors so far say too little, and its size stands in."""
LEAST_SPREAD = 1e-9
"""As a share of the forecast, for a series that has never changed."""


def past_of(column: str) -> str:
    """Name the feature that says how far a column is from its recent mean."""
    return f"past: rise of {column}"


@dataclass(frozen=True, eq=False)
class Grid:
    """A cell for every period from each series' first value to its last, end to end."""

    history: History

    @cached_property
    def firsts(self) -> np.ndarray:
        """Each series' first period. One with no value begins after any."""
        history = self.history
        firsts = np.full(history.n_series, np.iinfo(np.int32).max)
        np.minimum.at(firsts, history.series, history.periods)
        return firsts

    @cached_property
    def lengths(self) -> np.ndarray:
        history, lengths = self.history, np.zeros(len(self.firsts), dtype=np.int64)
        np.maximum.at(lengths, history.series, history.periods - self.firsts[history.series] + 1)
        return lengths

    @cached_property
    def starts(self) -> np.ndarray:
        return np.cumsum(self.lengths) - self.lengths

    @cached_property
    def series(self) -> np.ndarray:
        return np.repeat(np.arange(len(self.lengths)), self.lengths)

    @cached_property
    def periods(self) -> np.ndarray:
        return np.arange(len(self.series)) + (self.firsts - self.starts)[self.series]

    @cached_property
    def values(self) -> np.ndarray:
        return self.spread_out(self.history.values)

    def spread_out(self, of_history: np.ndarray) -> np.ndarray:
        """Return an array of the history by cell, with NaN for a missing period."""
        history, cells = self.history, np.full(len(self.series), np.nan)
        cells[(self.starts - self.firsts)[history.series] + history.periods] = of_history
        return cells

    def cell(self, series: np.ndarray, periods: np.ndarray) -> np.ndarray:
        """Return the cell of each period, or -1 where the series has none."""
        place = periods - self.firsts[series]
        return np.where(
            (place >= 0) & (place < self.lengths[series]), self.starts[series] + place, -1
        )

    def latest(self, series: np.ndarray, periods: np.ndarray) -> np.ndarray:
        """Return the last cell that has a value by each period, or -1."""
        last = self.firsts[series] + self.lengths[series] - 1
        cells = self.cell(series, np.minimum(periods, last))
        return np.where(cells < 0, -1, self._last_known[cells])

    def mean_until(
        self, values: np.ndarray, cells: np.ndarray, window: int | None = None
    ) -> np.ndarray:
        """Return the mean of so many periods up to each cell, or of all."""
        is_known = ~np.isnan(values)
        # Each series is summed by itself, so that no other's later values can round its sums.
        sums = (
            pd.DataFrame({0: np.nan_to_num(values), 1: is_known * 1.0})
            .groupby(self.series)
            .cumsum()
            .to_numpy()
        )
        totals = sums[cells] * (cells >= 0)[:, None]
        if window is not None:
            has_more = (cells - window >= self.starts[self.series[cells]]) & (cells >= 0)
            totals[has_more] -= sums[cells[has_more] - window]
        return ratio(*totals.T)

    @cached_property
    def _last_known(self) -> np.ndarray:
        return np.maximum.accumulate(np.arange(len(self.values)) * ~np.isnan(self.values))


@dataclass(frozen=True, eq=False)
class Past:
    """Some rows, each with its series, its period and how many steps ahead that is."""

    history: History
    series: np.ndarray
    periods: np.ndarray
    steps: np.ndarray
    is_smoothed: bool
    """Whether the target is a number, which models then predict as an adjustment to smoothing."""

    @property
    def has_any(self) -> np.ndarray:
        """Whether the series of each row has a value by its origin."""
        return self._latest >= 0

    @cached_property
    def outlook(self) -> np.ndarray:
        outlook = np.zeros(len(self.series), OUTLOOK)
        outlook["series"], outlook["step"] = self.series, self.steps
        outlook["origin"] = self.periods - self.steps
        outlook["spread"], outlook["growth"], outlook["floor"] = 1, 1, -np.inf
        if self.is_smoothed:
            outlook["anchor"], outlook["spread"] = self._anchors_and_spreads()
            outlook["growth"], outlook["scale"] = self._smoothed.growths, self._scales()
            first_negative = self.history.periods[self.history.values < 0].min(initial=2**62)
            outlook["floor"][self._known_until < first_negative] = 0
            outlook["anchor"] = np.maximum(outlook["anchor"], outlook["floor"])
        return outlook

    def features(self, columns: dict[str, np.ndarray]) -> dict[str, np.ndarray | pd.Categorical]:
        """Return them by name. ``columns`` has these rows' values of the history's columns.

        All are numbers, which any estimator takes. What is unknown is 0, so as expected.
        """
        anchor, spread = self.outlook["anchor"], self.outlook["spread"]
        found = {name: (values - anchor) / spread for name, values in self._values()}
        found["past: periods since"] = self.periods - _at(self._grid.periods, self._latest)
        if self.is_smoothed:
            found |= {name: errors / spread for name, errors in self._errors()}
            found["past: shared error"] = self._shared_errors()
            found["past: size"] = np.arcsinh(anchor / spread)
        for name, values in self.history.columns.items():
            usual = self._grid.mean_until(self._grid.spread_out(values), self._latest, self._window)
            found[past_of(name)] = columns[name] - usual
        calendar = dict(_calendar(self.history.spacing, self._season, self.periods))
        return {name: np.nan_to_num(values) for name, values in found.items()} | calendar

    def _values(self) -> Iterator[tuple[str, np.ndarray]]:
        grid, latest = self._grid, self._latest
        last = _at(grid.values, latest)
        yield LAST, last
        before = np.where(self.has_any, grid.latest(self.series, grid.periods[latest] - 1), -1)
        yield "past: value before that", _at(grid.values, before)
        yield "past: last few", grid.mean_until(grid.values, latest, RECENT)
        yield "past: recent mean", grid.mean_until(grid.values, latest, self._window)
        yield MEAN, grid.mean_until(grid.values, latest)
        if self._season > 1:
            seasons = pd.DataFrame(
                {k: _at(grid.values, self._in_phase(self._season, k)) for k in range(SEASONS)}
            )
            latest_known = seasons.bfill(axis=1)[0].to_numpy()
            yield SEASON_AGO, np.where(np.isnan(latest_known), last, latest_known)
            yield "past: recent seasons", seasons.median(axis=1).to_numpy()

    def _errors(self) -> Iterator[tuple[str, np.ndarray]]:
        """Those of the smoothing, one period ahead."""
        errors = self._smoothed.errors
        yield "past: last error", _at(errors, self._latest)
        yield "past: recent error", self._grid.mean_until(errors, self._latest, self._window)
        if self._season > 1:
            yield "past: error last season", _at(errors, self._in_phase(self._season))
        if long_season := self.history.spacing.long_season:
            is_daily = self.history.spacing.length == 1
            yield (
                f"past: error last {'year' if is_daily else 'week'}",
                _at(errors, self._in_phase(long_season)),
            )

    def _shared_errors(self) -> np.ndarray:
        """Return the mean over all series of how far each was off at the origin, for its size."""
        grid, errors = self._grid, self._smoothed.errors
        scaled = ratio(errors, grid.mean_until(np.abs(errors), np.arange(len(errors))))
        return pd.Series(scaled).groupby(grid.periods).mean().reindex(self._known_until).to_numpy()

    @cached_property
    def _smoothed(self) -> Smoothed:
        grid, latest = self._grid, self._latest
        forecasts, spreads, growths = np.ones((3, len(latest)))
        errors = np.full(len(grid.values), np.nan)
        order = np.flatnonzero(self.has_any)[np.argsort(self.series[self.has_any], kind="stable")]
        sizes = np.bincount(self.series[order], minlength=len(grid.starts))
        distances = self.periods - grid.periods[latest]
        for start, length, rows in zip(
            grid.starts, grid.lengths, np.split(order, np.cumsum(sizes)), strict=False
        ):
            if length:
                cells = slice(start, start + length)
                forecasts[rows], spreads[rows], growths[rows], errors[cells] = smooth(
                    grid.values[cells], self._season, latest[rows] - start, distances[rows]
                )
        return Smoothed(forecasts, spreads, growths, errors)

    def _anchors_and_spreads(self) -> tuple[np.ndarray, np.ndarray]:
        """A series with no value yet is expected to be like the others."""
        anchors, spreads, history = self._smoothed.forecasts, self._smoothed.spreads, self.history
        n_known = self._n_known
        by_size = np.abs(anchors) * np.where(
            n_known < SHORT_HISTORY, 0.5 ** (n_known + 1.0), LEAST_SPREAD
        )
        by_period = pd.Series(history.values).groupby(history.periods)
        others = pd.DataFrame({share: by_period.quantile(share) for share in (0.05, 0.5, 0.95)})
        low, middle, high = others.reindex(self._known_until, method="ffill").fillna(0).to_numpy().T
        of_others = np.maximum.reduce([high - middle, middle - low, np.abs(middle)]) / 2
        spreads = np.where(
            self.has_any, np.maximum(spreads, by_size * self._smoothed.growths), of_others
        )
        return np.where(self.has_any, anchors, middle), np.where(spreads > 0, spreads, LEAST_SPREAD)

    def _scales(self) -> np.ndarray:
        """Return the mean change over a season; failing that, since the last value; or else 0."""
        grid = self._grid
        earlier = (
            grid.cell(grid.series, grid.periods - self._season),
            grid.latest(grid.series, grid.periods - 1),
        )
        seasonal, plain = (
            grid.mean_until(np.abs(grid.values - _at(grid.values, cells)), self._latest)
            for cells in earlier
        )
        return np.nan_to_num(np.where(seasonal > 0, seasonal, plain))

    def _in_phase(self, cycle: int, further: int = 0) -> np.ndarray:
        """Return the latest known cell that is whole cycles before each row, or a further one."""
        n_cycles = -((self._known_until - self.periods) // cycle) + further
        return self._grid.cell(self.series, self.periods - n_cycles * cycle)

    @cached_property
    def _grid(self) -> Grid:
        return Grid(self.history)

    @cached_property
    def _known_until(self) -> np.ndarray:
        return self.history.timing.known_until(self.periods, self.steps)

    @cached_property
    def _latest(self) -> np.ndarray:
        return self._grid.latest(self.series, self._known_until)

    @cached_property
    def _n_known(self) -> np.ndarray:
        counts = np.append(0, np.cumsum(~np.isnan(self._grid.values)))
        return (counts[self._latest + 1] - counts[self._grid.starts[self.series]]) * self.has_any

    @property
    def _season(self) -> int:
        return self.history.timing.season

    @property
    def _window(self) -> int:
        """Whole seasons."""
        return self._season * -(-FEWEST_IN_A_WINDOW // self._season)


def _at(values: np.ndarray, cells: np.ndarray) -> np.ndarray:
    return np.where(cells < 0, np.nan, values[cells])


def _calendar(
    spacing: Spacing, season: int, periods: np.ndarray
) -> Iterator[tuple[str, np.ndarray | pd.Categorical]]:
    if season > 1 and (spacing.unit == "number" or season != spacing.season):
        yield "calendar: place in the season", (periods % season).astype(float)
    if spacing.unit == "number" or spacing.name == "year":
        return
    distinct, places = np.unique(periods, return_inverse=True)
    dates = spacing.times(distinct).dt
    yield "calendar: month", pd.Categorical(dates.month)[places]
    if spacing.unit == "day" and spacing.length <= 7:
        yield "calendar: day of the month", dates.day.to_numpy(float)[places]
    if spacing.unit == "day" and spacing.length <= 1:
        yield "calendar: weekday", pd.Categorical(dates.day_of_week + 1)[places]
    if spacing.unit == "day" and spacing.length < 1:
        yield "calendar: hour", (dates.hour + dates.minute / 60).to_numpy(float)[places]
