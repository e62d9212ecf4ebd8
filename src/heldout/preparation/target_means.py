"""Encoding a column of many categories by the mean target of each."""

import itertools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from heldout.dataset.columns import Column
from heldout.dataset.dataset import Dataset
from heldout.dataset.roles import Roles
from heldout.dataset.target import Target
from heldout.model.cleaning import TargetMeans, slots
from heldout.splits.choose import inner_splits
from heldout.splits.forward import time_ranks
from heldout.splits.splits import Pair

FOLDS, BLOCKS_OF_TIME = 5, 20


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
    target. Under a time it is a mean over earlier rows, as a new row's will be.
    """
    if not sources or np.ptp(data.target.values) == 0:
        return []
    if data.roles.order is None:
        folds = list(inner_splits(FOLDS, data, seed) or ())
    else:
        folds = list(_blocks_with_their_past(data.roles))
    if not folds:
        return []
    outcomes, descriptions = _outcomes(data.target)
    # The first rows have no past. All get one value, which cannot tell their targets apart.
    has_no_past = np.ones(len(data), dtype=bool)
    for _, test in folds:
        has_no_past[test] = False
    encodings = []
    for source in sources:
        column = columns[source]
        n_slots = len(column.levels) + 2
        slot = slots(data.X[:, source], len(column.levels))
        cross_fitted = np.empty(outcomes.shape)
        if has_no_past.any():
            cross_fitted[has_no_past] = outcomes[has_no_past].mean(axis=0)
        for train, test in folds:
            cross_fitted[test] = shrunk_means(slot[train], outcomes[train], n_slots)[slot[test]]
        means = TargetMeans(source, shrunk_means(slot, outcomes, n_slots))
        names = [f"{column.name} ({description})" for description in descriptions]
        encodings.append(TargetEncoding(means, names, cross_fitted))
    return encodings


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


def _blocks_with_their_past(roles: Roles) -> Iterator[Pair]:
    """Yield the rows that came over a gap before each block of time, and the block.

    Blocks start short and double, since the first rows add most to what is known. With groups, a
    block comes in parts, and the past of each part is that of the other groups.
    """
    rank = time_ranks(roles)
    n_times = rank.max() + 1
    doubling = roles.gap + 2 ** np.arange(np.log2(max(2, n_times / BLOCKS_OF_TIME)))
    even = np.linspace(0, n_times, BLOCKS_OF_TIME + 1)
    edges = np.unique(np.concatenate([doubling, even]).astype(int))
    parts = [(np.ones(len(rank), dtype=bool),) * 2]
    if roles.groups is not None:
        part = roles.groups % FOLDS
        parts = [(part != k, part == k) for k in range(FOLDS)]
    for start, end in itertools.pairwise(edges):
        is_past, is_in_block = rank < start - roles.gap, (rank >= start) & (rank < end)
        for may_train, is_tested in parts:
            past, block = (
                np.flatnonzero(is_past & may_train),
                np.flatnonzero(is_in_block & is_tested),
            )
            if len(past) and len(block):
                yield past, block


def _outcomes(target: Target) -> tuple[np.ndarray, list[str]]:
    """The columns to average: the number, or 0 and 1 for each class (of two, for the second)."""
    if target.classes is None:
        return target.values[:, None], ["mean target"]
    classes = [1] if target.n_classes == 2 else list(range(target.n_classes))
    descriptions = [f"share of {target.class_names[k]}" for k in classes]
    return (target.values[:, None] == classes).astype(float), descriptions
