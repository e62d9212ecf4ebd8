"""Encoding a column of many categories by the mean target of each."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from heldout.dataset.column import Column
from heldout.dataset.dataset import Dataset
from heldout.model.cleaning import TargetMeans, slots
from heldout.preparation.cross_fitting import cross_fitted, folds_of, periods_of


@dataclass(frozen=True, eq=False)
class TargetEncoding:
    """One column's means, and the names and values of what it gives for the training rows."""

    means: TargetMeans
    names: list[str]
    training_values: np.ndarray


def encode_by_target(
    sources: Sequence[int], columns: Sequence[Column], data: Dataset, seed: int
) -> list[TargetEncoding]:
    """Encode the columns at ``sources``. Nothing comes of rows that cannot be split.

    A training row's value is a mean over the other folds, so that it does not hold the row's own
    target. Under a time it is a mean over earlier rows, as a new row's will be, and of how far
    each target lies from those of its own period. Plain means would drift with the seasons, and a
    model would read them as a clock.
    """
    folds = folds_of(data, seed) if sources else []
    if not folds:
        return []
    outcomes, descriptions = data.task.outcomes, data.task.outcome_names
    period = None if data.roles.order is None else periods_of(data.roles)
    if period is not None:
        descriptions = [f"{description}, above its period's" for description in descriptions]

    def outcomes_in(rows: np.ndarray) -> np.ndarray:
        return outcomes[rows] if period is None else _centred(outcomes[rows], period[rows])

    of_all = outcomes_in(np.arange(len(data)))

    def encode(source: int) -> TargetEncoding:
        column = columns[source]
        slot, n_slots = slots(data.X[:, source], len(column.levels)), len(column.levels) + 2

        def predict(train: np.ndarray, test: np.ndarray) -> np.ndarray:
            return shrunk_means(slot[train], outcomes_in(train), n_slots)[slot[test]]

        means = TargetMeans(source, shrunk_means(slot, of_all, n_slots))
        names = [f"{column.name} ({description})" for description in descriptions]
        # A row with no past lies at its period's mean, as far as is known.
        return TargetEncoding(means, names, cross_fitted(predict, folds, np.zeros_like(outcomes)))

    return [encode(source) for source in sources]


def _centred(outcomes: np.ndarray, period: np.ndarray) -> np.ndarray:
    """Subtract from each row the mean of its period."""
    sums = np.column_stack([np.bincount(period, outcome) for outcome in outcomes.T])
    return outcomes - sums[period] / np.bincount(period)[period, None]


def shrunk_means(slot: np.ndarray, outcomes: np.ndarray, n_slots: int) -> np.ndarray:
    """Each slot's mean of each outcome, shrunk toward the mean of all rows.

    This is the empirical Bayes estimate of Micci-Barreca (2001). A slot of n rows keeps the share
    n·v / (n·v + w) of its own mean, with v the variance of all rows and w that of its own.
    """
    counts = np.bincount(slot, minlength=n_slots)
    means = np.empty((n_slots, outcomes.shape[1]))
    for j, outcome in enumerate(outcomes.T):
        with np.errstate(invalid="ignore"):
            own_mean = np.bincount(slot, outcome, n_slots) / counts
            own_variance = np.bincount(slot, (outcome - own_mean[slot]) ** 2, n_slots) / counts
            share = counts * outcome.var() / (counts * outcome.var() + own_variance)
        shrunk = share * own_mean + (1 - share) * outcome.mean()
        means[:, j] = np.where(np.isnan(share), outcome.mean(), shrunk)
    return means
