"""What is independent of what: rows, groups or blocks of time, and bootstrap draws of them."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from heldout.data.splits import SplitKind, Splits
from heldout.inference.scores import Unit
from heldout.inference.study import Study
from heldout.tasks.metrics.measure import Draws

MAX_BUNDLES = 5_000
"""More units than this are bundled at random before they are drawn.

Bundles of independent units are independent, so the variance is the same, and it is known to
within 2%: better than the draws themselves can tell it.
"""
FEWEST_TIMES = 10
"""With fewer distinct times, a test set or a period is scored for those times, by its rows."""
FEWEST_ROWS_A_PERIOD, FEWEST_JOINED_PERIODS = 30, 5
BLOCKS_TO_JOIN = 20
MOST_DRAWS = 1_000
FEWEST_DRAWS = 250
SCORES_TO_SWEEP = 5e8
"""Between those two limits, the draws times the held-out scores come to about this."""


@dataclass(frozen=True, eq=False)
class Units:
    """The independent units of the held-out rows."""

    of_row: np.ndarray
    """The unit of each row of the dataset; -1 for a row that is never held out."""
    count: int
    noun: Unit
    seed: int
    n_draws: int

    @property
    def clustered(self) -> bool:
        return self.noun != "rows"

    @cached_property
    def bundle_of_row(self) -> np.ndarray:
        """What each row is drawn with: its unit, or where there are very many, a bundle of them."""
        if self.count <= MAX_BUNDLES:
            return np.maximum(self.of_row, 0)
        rng = np.random.default_rng([self.seed, 1])
        return (rng.permutation(self.count) % MAX_BUNDLES)[self.of_row]

    @cached_property
    def draws(self) -> Draws:
        return bootstrap_draws(min(self.count, MAX_BUNDLES), self.n_draws, self.seed)

    def first_draws(self, limit: int | None) -> Draws:
        return self.draws if limit is None else Draws(self.draws.counts[:, :limit].copy())


def bootstrap_draws(n_units: int, n_draws: int, seed: int) -> Draws:
    """Draw the units with replacement, and count how often each comes up in each draw."""
    rng = np.random.default_rng([seed, 2])
    counts = np.empty((n_draws, n_units), dtype=np.uint8)
    block_size = max(1, 2**16 // n_units)
    for first in range(0, n_draws, block_size):
        block = counts[first : first + block_size]
        # Each draw's units are numbered on from the last one's, so that one count serves the block.
        offsets = n_units * np.arange(len(block))[:, None]
        drawn = rng.integers(n_units, size=block.shape) + offsets
        block[:] = np.bincount(drawn.ravel(), minlength=block.size).reshape(block.shape)
    return Draws(np.ascontiguousarray(counts.T))


@dataclass(frozen=True, eq=False)
class Dependence:
    """All the ways in which the held-out rows depend on each other."""

    units: Units
    """The groups; failing those, blocks of time; failing those, the rows."""
    groups: Units | None
    in_time: tuple[Units, ...]
    """Short blocks, and the periods of the splits. Only the one that varies more counts."""
    period_of_split: np.ndarray | None
    folds: Units
    """The splits as units, which they are where there is one repeat."""

    @property
    def description(self) -> str:
        if self.groups is not None and self.in_time:
            return "groups and time"
        return self.units.noun

    @property
    def sources(self) -> list[tuple[Units, ...]]:
        """The sets of units whose variances add up. Of several such sums the widest counts."""
        if not self.in_time:
            return [(self.units,)]
        return [(time,) if self.groups is None else (self.groups, time) for time in self.in_time]


def find_dependence(study: Study, seed: int) -> Dependence:
    splits, roles = study.splits, study.roles
    tested = splits.tested
    n_scores = len(splits.rows) * max(1, study.target.n_classes - 1)
    n_draws = int(np.clip(SCORES_TO_SWEEP / n_scores, FEWEST_DRAWS, MOST_DRAWS))

    def units_by(key: np.ndarray, noun: Unit) -> Units:
        distinct, unit_of_tested = np.unique(key, return_inverse=True)
        of_row = np.full(splits.n_rows, -1)
        of_row[tested] = unit_of_tested
        return Units(of_row, len(distinct), noun, seed, n_draws)

    split_of_row = np.zeros(splits.n_rows, dtype=int)
    split_of_row[splits.rows] = splits.split_of_prediction
    folds = units_by(split_of_row[tested], "groups")
    noun: Unit = "distinct rows" if roles.of_copies else "groups"
    groups = None if roles.groups is None else units_by(roles.groups[tested], noun)
    if (outlook := study.target.outlook) is not None:
        in_time = [units_by(key, noun) for key, noun in _of_forecasts(outlook[tested], splits.kind)]
        period_of_split = periods_of(splits, outlook["origin"])
        return Dependence(in_time[0], None, tuple(in_time), period_of_split, folds)
    if not _is_series(study):
        return Dependence(groups or units_by(tested, "rows"), groups, (), None, folds)
    time = np.arange(splits.n_rows) if roles.time is None else roles.time
    blocks = units_by(_blocks(time[tested]), "blocks of time")
    period_of_split = periods_of(splits, time)
    in_time = [blocks]
    if period_of_split is not None:
        periods = units_by(period_of_split[split_of_row[tested]], "blocks of time")
        in_time = [blocks, periods] if blocks.count > periods.count else [periods]
    elif splits.kind != "fixed" and blocks.count >= BLOCKS_TO_JOIN:
        # One period is cut into a few, since what makes rows hard may outlast a short block.
        of_block = blocks.of_row[tested] * FEWEST_JOINED_PERIODS // blocks.count
        in_time.append(units_by(of_block, "blocks of time"))
    if groups is not None and in_time[0].count < 2:
        return Dependence(groups, groups, (), None, folds)
    return Dependence(groups or in_time[0], groups, tuple(in_time), period_of_split, folds)


def _of_forecasts(outlook: np.ndarray, kind: SplitKind) -> Iterator[tuple[np.ndarray, Unit]]:
    """Yield the ways in which forecasts go together, each as the unit of every row.

    All those from one origin do, whatever their series and step; and so may successive origins. Too
    few origins cannot show that, and then the periods and the series are the units.
    """
    distinct, origin = np.unique(outlook["origin"], return_inverse=True)
    if len(distinct) < (2 if kind == "forward" else FEWEST_JOINED_PERIODS):
        periods = outlook["origin"] + outlook["step"]
        if np.ptp(periods) or not np.ptp(outlook["series"]):
            yield _blocks(periods), "blocks of time"
        if np.ptp(outlook["series"]):
            yield outlook["series"], "series"
        return
    yield origin, "origins"
    if len(distinct) >= 2 * FEWEST_JOINED_PERIODS:
        yield _blocks(origin), "origins"
        yield origin * FEWEST_JOINED_PERIODS // len(distinct), "origins"


def periods_of(splits: Splits, time: np.ndarray) -> np.ndarray | None:
    """Return the period that each forward split tests, or None unless there are several.

    Splits whose times overlap test one period, as the parts of a panel do. Splits too short to have
    a variance of their own are joined.
    """
    if splits.kind != "forward":
        return None
    firsts = np.minimum.reduceat(time[splits.rows], splits.starts[:-1])
    lasts = np.maximum.reduceat(time[splits.rows], splits.starts[:-1])
    order = np.argsort(firsts, kind="stable")
    begins = firsts[order][1:] > np.maximum.accumulate(lasts[order])[:-1]
    period = np.empty(len(splits), dtype=int)
    period[order] = np.append(0, np.cumsum(begins))
    n_periods = period.max() + 1
    most = max(FEWEST_JOINED_PERIODS, len(splits.rows) // FEWEST_ROWS_A_PERIOD)
    if n_periods > most:
        period = period * most // n_periods
    return period if n_periods > 1 else None


def _is_series(study: Study) -> bool:
    """Say whether the held-out rows are a sample of a series in time."""
    time, kind = study.roles.time, study.splits.kind
    if time is None:
        return kind == "forward"
    return kind != "fixed" or len(np.unique(time[study.splits.rows])) >= FEWEST_TIMES


def _blocks(time: np.ndarray) -> np.ndarray:
    """Return each row's block: a run of T^(1/3) of the T distinct times.

    That is the usual order of length for a block bootstrap of a variance.
    """
    distinct, step = np.unique(time, return_inverse=True)
    return step // max(1, round(len(distinct) ** (1 / 3)))
