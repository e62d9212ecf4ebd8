"""How much the rows of one group, or of nearby times, go together: their design effect.

That is how many times more a mean varies than it would over independent rows (Kish, 1965).
"""

from dataclasses import dataclass

import numpy as np
from scipy import fft

from heldout.data.roles import Roles

MOST_STEPS = 1_000
"""More distinct times are joined into so many steps."""


@dataclass(frozen=True)
class Layout:
    """How many rows there are, and how many of them share a group or a time."""

    rows: int
    rows_a_group: float = 1.0
    """The mean over the rows of the size of their group."""
    rows_a_time: float = 1.0

    @classmethod
    def of(cls, roles: Roles, n_rows: int, like: "Layout | None" = None) -> "Layout":
        """Describe some rows. Where they have no groups or no times, they are ``like`` others."""
        like = like or cls(n_rows)
        rows_a_group, rows_a_time = like.rows_a_group, like.rows_a_time
        if roles.groups is not None:
            sizes = np.bincount(roles.groups)
            rows_a_group = float(sizes @ sizes / n_rows)
        if roles.time is not None:
            rows_a_time = n_rows / len(np.unique(roles.time))
        return cls(n_rows, min(rows_a_group, n_rows), min(rows_a_time, n_rows))


@dataclass(frozen=True)
class Likeness:
    """What each further row of a group, and each row a time, adds to the design effect.

    The defaults are for rows of which nothing was measured: a group counts as one row.
    """

    in_group: float = 1.0
    in_time: float = 0.0

    @classmethod
    def of(cls, values: np.ndarray, roles: Roles) -> "Likeness":
        """Measure it for each column of a matrix, and return the largest."""
        values = values[:, np.ptp(values, axis=0) > 0]
        layout, in_group, in_time = Layout.of(roles, len(values)), 0.0, 0.0
        if not values.shape[1]:
            return cls(in_group, in_time)
        values = (values - values.mean(axis=0)) / values.std(axis=0)
        if roles.groups is not None and layout.rows_a_group > 1:
            in_group = (_effect_of_groups(values, roles.groups) - 1) / (layout.rows_a_group - 1)
        if roles.order is not None:
            in_time = (_effect_of_time(values, roles.order) - 1) / layout.rows_a_time
        return cls(float(np.clip(in_group, 0, 1)), float(max(0, in_time)))

    def design_effect(self, layout: Layout) -> float:
        effect = 1 + self.in_group * (layout.rows_a_group - 1) + self.in_time * layout.rows_a_time
        return min(effect, layout.rows)


def _effect_of_groups(values: np.ndarray, groups: np.ndarray) -> float:
    sizes = np.bincount(groups)
    sums = np.array([np.bincount(groups, column) for column in values.T])
    # What centring on the rows' own mean has taken away. With one group that is everything.
    left = 1 - sizes @ sizes / len(values) ** 2
    return float((sums**2).sum(axis=1).max() / len(values) / left) if left else float(len(values))


def _effect_of_time(values: np.ndarray, time: np.ndarray) -> float:
    """Sum the autocovariances of the steps' sums, while they stay positive (Geyer, 1992)."""
    rank = np.unique(time, return_inverse=True)[1]
    n_steps = min(MOST_STEPS, rank.max() + 1)
    if n_steps < 2:
        return float(len(values))
    step = rank * n_steps // (rank.max() + 1)
    sums = np.array([np.bincount(step, column) for column in values.T])
    covariances = fft.irfft(np.abs(fft.rfft(sums, 2 * n_steps)) ** 2)[:, : n_steps // 2 * 2]
    pairs = np.minimum.accumulate((covariances[:, ::2] + covariances[:, 1::2]).clip(0), axis=1)
    total = np.maximum(2 * pairs.sum(axis=1) - covariances[:, 0], covariances[:, 0])
    # Centring on the series' own mean has lowered each of the covariances that were summed.
    n_summed = np.maximum(1, 4 * np.count_nonzero(pairs, axis=1) - 1)
    return float((total / np.maximum(1 - n_summed / n_steps, 0.25)).max() / len(values))
