"""The search for a short rule under which some amount is high."""

import keyword
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from typing import Any

import numpy as np
import pandas as pd

from heldout.analyses.checks.columns import ColumnSample
from heldout.tasks.metrics.measure import ratio

BINS, MOST_LEVELS, COLUMNS_TO_COMBINE, STARTS, MOST_CONDITIONS = 40, 40, 12, 2, 3
FEWEST_ROWS_A_LEVEL, LARGEST_SHARE = 10, 0.6
PRICE_OF_A_CONDITION, PRICE_OF_A_BOUND = 14, 6
"""What each must add to the squared z-score of a rule. Chance mostly adds less."""


@dataclass(frozen=True, eq=False)
class Binned:
    """A column, cut at ``edges`` or with a bin for each of ``levels``. The last bin is for gaps."""

    name: str
    cells: pd.Series
    edges: Sequence[Any] = ()
    levels: Sequence[Any] = ()

    @property
    def gaps(self) -> int:
        return len(self.edges or self.levels) + 1

    def bins(self, rows: np.ndarray) -> np.ndarray:
        cells = self.cells.take(rows)
        if self.levels:
            found = pd.Index(self.levels, object).get_indexer(cells.astype(object))
            found[found < 0] = len(self.levels)
        elif cells.dtype.kind == "M":
            found = pd.DatetimeIndex(self.edges).searchsorted(pd.DatetimeIndex(cells).as_unit("us"))
        else:
            found = np.searchsorted(self.edges, cells.to_numpy(float, na_value=np.nan))
        return np.where(cells.isna(), self.gaps, found)

    def choices(self, sums: np.ndarray, sizes: np.ndarray) -> np.ndarray:
        """Return the sets of bins to choose from, as rows of flags. Gaps are a set of their own."""
        if not self.levels:
            return _ranges_of(self.gaps)
        means = sums[: len(self.levels)] / np.maximum(sizes[: len(self.levels)], 1e-300)
        rank = np.append(np.argsort(np.argsort(-means, kind="stable")), [self.gaps] * 2)
        sets = rank <= np.arange(len(self.levels))[:, None]
        return np.vstack([sets, np.arange(self.gaps + 1) == self.gaps])

    def prices(self, sets: np.ndarray) -> np.ndarray:
        if self.levels:  # which are put in order by what they are then judged on
            return np.full(len(sets), len(self.levels) / 2)
        return PRICE_OF_A_BOUND * ~(sets[:, 0] | sets[:, -2] | sets[:, -1])

    def expression(self, chosen: np.ndarray) -> str:
        """Return the test for these bins, as ``DataFrame.query`` takes it."""
        is_plain = self.name.isidentifier() and not keyword.iskeyword(self.name)
        name = self.name if is_plain else "`" + self.name.replace("`", "``") + "`"
        bins = np.flatnonzero(chosen).tolist()
        if bins[0] == self.gaps:
            return f"{name}.isna()"
        if self.levels:
            levels = [self.levels[k] for k in bins]
            return f"{name} == {levels[0]!r}" if len(levels) == 1 else f"{name} in {levels!r}"
        above = [f"{name} > {_literal(self.edges[bins[0] - 1])}"] if bins[0] else []
        below = [f"{name} <= {_literal(edge)}" for edge in self.edges[bins[-1] :][:1]]
        return " and ".join(above + below) or f"{name}.notna()"


@cache
def _ranges_of(n_bins: int) -> np.ndarray:
    """Return every run of so many bins, and then the bin after them by itself."""
    first, last = (np.append(ends, n_bins)[:, None] for ends in np.triu_indices(n_bins))
    return (np.arange(n_bins + 1) >= first) & (np.arange(n_bins + 1) <= last)


Rule = dict[Binned, np.ndarray]
"""For each column that it tests, which of its bins pass."""


def binned(columns: Sequence[ColumnSample], rows: np.ndarray) -> Iterator[Binned]:
    """Cut each column by its values in these rows. Rare levels are never named."""
    for column in columns:
        known = column.cells.take(rows).dropna() if len(column.cells) else column.cells
        if not len(known) or column.kind == "text":
            continue
        if column.kind in ("category", "boolean"):
            counts = known.astype(object).value_counts()[:MOST_LEVELS]
            levels = counts.index[counts >= FEWEST_ROWS_A_LEVEL]
            plain = [each.item() if isinstance(each, np.generic) else each for each in levels]
            if plain and all(isinstance(each, str | int | float) for each in plain):
                yield Binned(column.name, column.cells, levels=plain)
        elif known.dtype.kind in "iufM":
            yield Binned(column.name, column.cells, edges=_edges(known))


def _edges(known: pd.Series) -> list[Any]:
    """Return quantiles, rounded to where they read well."""
    places = (np.arange(1, BINS) * len(known)) // BINS
    if known.dtype.kind == "M":
        days = pd.DatetimeIndex(known).sort_values()[places].normalize()
        return days.as_unit("us").unique().tolist()
    edges = np.unique(np.sort(known.to_numpy(float))[places])
    edges = edges[np.isfinite(edges)]
    if len(edges) > BINS // 2:
        edges = np.unique(edges.round(1 - int(np.floor(np.log10(np.median(np.diff(edges)))))))
    return edges.tolist() or [0.0]


def _literal(edge: Any) -> str:
    if isinstance(edge, pd.Timestamp):
        return repr(edge.isoformat() if edge.tz else edge.date().isoformat())
    return repr(edge + 0.0).removesuffix(".0")


def holds(rule: Rule, rows: np.ndarray) -> np.ndarray:
    return np.all([chosen[column.bins(rows)] for column, chosen in rule.items()], axis=0)


def expression(rule: Rule) -> str:
    return " and ".join(column.expression(chosen) for column, chosen in rule.items())


@dataclass(frozen=True, eq=False)
class Search:
    """Some rows, with each one's bin in each column."""

    bins: dict[Binned, np.ndarray]
    amounts: np.ndarray
    weights: np.ndarray
    """They have a mean of 1."""
    fewest_rows: int

    def best_rule(self) -> tuple[Rule, float]:
        """Return the rule whose rows are highest, and its merit: a squared z-score."""
        everywhere = np.ones(len(self.amounts), bool)
        alone = {column: self._best_bins(column, everywhere) for column in self.bins}
        columns = sorted(alone, key=lambda column: -alone[column][1])[:COLUMNS_TO_COMBINE]
        grown = [
            self._grown({each: alone[each][0]}, alone[each][1], columns)
            for each in columns[:STARTS]
        ]
        return max(grown, key=lambda found: found[1] - PRICE_OF_A_CONDITION * len(found[0]))

    def _grown(self, rule: Rule, merit: float, columns: list[Binned]) -> tuple[Rule, float]:
        """Add conditions for as long as they pay."""
        while len(rule) < min(MOST_CONDITIONS, len(columns)) and merit > 0:
            inside = self._inside(rule)
            further = {each: self._best_bins(each, inside) for each in columns if each not in rule}
            column = max(further, key=lambda each: further[each][1])
            longer, gained = rule | {column: further[column][0]}, 0.0
            for each in [*longer] * 3:  # a bound that was best alone need not be so beside another
                others = {other: chosen for other, chosen in longer.items() if other is not each}
                longer[each], gained = self._best_bins(each, self._inside(others))
            # Where amounts are high they also vary more, and so does what chance adds.
            variance = max(1, np.var((self._weighted_scores / self.weights)[inside]))
            if gained < merit + PRICE_OF_A_CONDITION * variance:
                break
            rule, merit = longer, gained
        return rule, merit

    def _inside(self, rule: Rule) -> np.ndarray:
        return np.all([chosen[self.bins[column]] for column, chosen in rule.items()], axis=0)

    @cached_property
    def _weighted_scores(self) -> np.ndarray:
        centred = self.amounts - np.average(self.amounts, weights=self.weights)
        return self.weights * centred / (np.sqrt(np.mean(self.weights * centred**2)) or 1)

    def _best_bins(self, column: Binned, inside: np.ndarray) -> tuple[np.ndarray, float]:
        bins, n_bins, n_rows = self.bins[column][inside], column.gaps + 1, len(inside)
        sums = np.bincount(bins, self._weighted_scores[inside], n_bins)
        sizes = np.bincount(bins, self.weights[inside], n_bins)
        sets = column.choices(sums, sizes)
        tallies = np.column_stack([sums, sizes, np.bincount(bins, minlength=n_bins)])
        total, size, rows = (sets @ tallies).T
        is_fit = (total > 0) & (rows >= self.fewest_rows) & (size <= LARGEST_SHARE * n_rows)
        squares = ratio(total**2, size * (1 - size / n_rows))
        merits = np.where(is_fit, squares - column.prices(sets), -np.inf)
        return sets[merits.argmax()], float(merits.max())
