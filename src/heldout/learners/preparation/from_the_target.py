"""Features that are learned from the target, made so that no training row sees its own.

They are the mean target of each of many categories, and a few scores that sum up a text.
"""

import itertools
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from scipy import sparse
from sklearn.linear_model import Ridge

from heldout.data.column import Column
from heldout.data.dataset import Dataset
from heldout.data.roles import Roles
from heldout.data.splits import Pair
from heldout.data.splitting import inner_splits
from heldout.model.cleaning import TargetMeans, slots
from heldout.model.preparation import TextScores, Vocabulary

FOLDS, BLOCKS_OF_TIME = 5, 20

FEWEST_ROWS_A_TERM, MOST_TERMS = 2, 30_000
PENALTY = 1.5
"""Of the ridge regression behind the scores. The rows of TF-IDF have length 1."""


def folds_of(data: Dataset, seed: int) -> list[Pair]:
    """Split the training rows; under a time, so that each row's value comes from earlier ones.

    There are no folds where the rows cannot be split, or all have the same target.
    """
    if np.ptp(data.target.values) == 0:
        return []
    if data.roles.order is None:
        return list(inner_splits(FOLDS, data, seed) or ())
    return list(_blocks_with_their_past(data.roles))


def cross_fitted(
    predict: Callable[[np.ndarray, np.ndarray], np.ndarray], folds: list[Pair], outcomes: np.ndarray
) -> np.ndarray:
    """Gather what ``predict(train, test)`` gives for the test rows of each fold.

    The first rows in time have no past. All get one value, which cannot tell their targets apart.
    """
    values, has_no_past = np.empty(outcomes.shape), np.ones(len(outcomes), dtype=bool)
    for train, test in folds:
        values[test], has_no_past[test] = predict(train, test), False
    if has_no_past.any():
        values[has_no_past] = outcomes[has_no_past].mean(axis=0)
    return values


def periods_of(roles: Roles) -> np.ndarray:
    """Number each row's block of time. The blocks hold equally many distinct times."""
    rank = roles.time_ranks()
    return rank * BLOCKS_OF_TIME // (rank.max() + 1)


def _blocks_with_their_past(roles: Roles) -> Iterator[Pair]:
    """Yield the rows that came over a gap before each block of time, and the block.

    Blocks start short and double, since the first rows add most to what is known. With groups, a
    block comes in parts, and the past of each part is that of the other groups.
    """
    rank = roles.time_ranks()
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


@dataclass(frozen=True, eq=False)
class ScoredText:
    """The step for one column, and the names and values of what it gives for the training rows."""

    step: TextScores
    names: list[str]
    training_values: np.ndarray


def learn_vocabularies(data: Dataset) -> list[Vocabulary]:
    """Keep the commonest terms of each text column. A column with no repeated term gives none."""
    assert data.schema is not None
    vocabularies = []
    for name in data.schema.text_names:
        texts = data.texts[name]
        n_rows = np.bincount(texts.counts.indices, minlength=texts.counts.shape[1])
        commonest = np.argsort(-n_rows, kind="stable")[:MOST_TERMS]
        kept = np.sort(commonest[n_rows[commonest] >= FEWEST_ROWS_A_TERM])
        if len(kept):
            idf = 1 + np.log((1 + len(data)) / (1 + n_rows[kept]))
            vocabularies.append(Vocabulary(name, texts.terms[kept].tolist(), idf))
    return vocabularies


def score_texts(data: Dataset, seed: int) -> list[ScoredText]:
    """Learn the scores of each text column. Nothing comes of rows that cannot be split."""
    vocabularies = learn_vocabularies(data)
    folds = folds_of(data, seed) if vocabularies else []
    if not folds:
        return []
    outcomes, descriptions = data.task.outcomes, data.task.outcome_names

    def score(vocabulary: Vocabulary) -> ScoredText:
        X = vocabulary.weights(data.texts[vocabulary.column])

        def predict(train: np.ndarray, test: np.ndarray) -> np.ndarray:
            coefficients, intercepts = _ridge(X[train], outcomes[train], data.weights[train])
            return X[test] @ coefficients + intercepts

        step = TextScores(vocabulary, *_ridge(X, outcomes, data.weights))
        names = [f"{vocabulary.column} ({each}, by its words)" for each in descriptions]
        return ScoredText(step, names, cross_fitted(predict, folds, outcomes))

    return [score(vocabulary) for vocabulary in vocabularies]


def _ridge(
    X: sparse.csr_matrix, outcomes: np.ndarray, weights: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Return the coefficients, as terms by outcomes, and the intercepts."""
    ridge = Ridge(PENALTY, solver="lsqr", tol=1e-2).fit(X, outcomes, weights / weights.mean())
    coefficients = np.reshape(ridge.coef_, (outcomes.shape[1], -1)).T
    return coefficients, np.reshape(ridge.intercept_, -1)
