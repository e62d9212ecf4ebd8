"""What is independent of what: rows, groups or blocks of time, and bootstrap draws of them."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from heldout.metrics.measure import Draws
from heldout.predictions import Study
from heldout.summary.set_up import Unit

MAX_BUNDLES = 5_000
"""More units than this are bundled at random before they are drawn.

Bundles of independent units are independent, so the variance is the same, and it is known to
within 2%: better than the draws themselves can tell it.
"""
FEWEST_TIMES = 10
"""With fewer distinct times, a test set or a period is scored for those times, by its rows."""
MOST_DRAWS, FEWEST_DRAWS, SCORES_TO_SWEEP = 1_000, 250, 5e8


@dataclass(frozen=True, eq=False)
class Units:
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
        if self.count <= MAX_BUNDLES:
            return np.maximum(self.of_row, 0)
        rng = np.random.default_rng([self.seed, 1])
        return (rng.permutation(self.count) % MAX_BUNDLES)[self.of_row]

    @cached_property
    def draws(self) -> Draws:
        return bootstrap_draws(min(self.count, MAX_BUNDLES), self.n_draws, self.seed)

    def first_draws(self, limit: int | None) -> Draws:
        return self.draws if limit is None else Draws(self.draws.counts[:, :limit].copy())


def bootstrap_draws(units: int, n_draws: int, seed: int) -> Draws:
    rng = np.random.default_rng([seed, 2])
    counts = np.empty((n_draws, units), dtype=np.uint8)
    step = max(1, 2**16 // units)
    for first in range(0, n_draws, step):
        block = counts[first : first + step]
        drawn = rng.integers(units, size=block.shape) + units * np.arange(len(block))[:, None]
        block[:] = np.bincount(drawn.ravel(), minlength=block.size).reshape(block.shape)
    return Draws(np.ascontiguousarray(counts.T))


def find_units(study: Study, seed: int) -> Units:
    splits, roles = study.splits, study.roles
    tested = np.flatnonzero(np.bincount(splits.rows, minlength=splits.n_rows))
    noun: Unit
    if roles.groups is not None:
        key, noun = roles.groups[tested], "groups"
    elif _ordered(study):
        key, noun = _blocks(tested if roles.time is None else roles.time[tested]), "blocks of time"
    else:
        key, noun = tested, "rows"
    of_row = np.full(splits.n_rows, -1)
    distinct, of_row[tested] = np.unique(key, return_inverse=True)
    scores = len(splits.rows) * max(1, study.target.n_classes - 1)
    n_draws = int(np.clip(SCORES_TO_SWEEP / scores, FEWEST_DRAWS, MOST_DRAWS))
    return Units(of_row, len(distinct), noun, seed, n_draws)


def _ordered(study: Study) -> bool:
    time, kind = study.roles.time, study.splits.kind
    if time is None:
        return kind == "forward"
    return kind != "fixed" or len(np.unique(time[study.splits.rows])) >= FEWEST_TIMES


def _blocks(time: np.ndarray) -> np.ndarray:
    """Runs of T^(1/3) distinct times, the usual order for a block bootstrap of a variance."""
    distinct, step = np.unique(time, return_inverse=True)
    return step // max(1, round(len(distinct) ** (1 / 3)))
