"""Shapley values (Shapley, 1953; Štrumbelj and Kononenko, 2014) against background rows.

A set of columns is worth the mean prediction for a row that has its own cells in those, and a
background row's in all others. With few columns every set is tried. Otherwise each of some
background rows is turned into the row in a random order of the columns, and in the reverse order.
All rows get the same draws, so a row's contributions do not depend on the other rows.
"""

import itertools
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from scipy.special import comb

from heldout.dataset.features import Features
from heldout.dataset.target import Target
from heldout.explain.output import outputs
from heldout.model.model import Model
from heldout.model.predictors.basis import Additive
from heldout.model.predictors.gaussian import Gaussian
from heldout.model.predictors.linear import Linear
from heldout.model.predictors.single_tree import SingleTree
from heldout.model.recombination import Recombiner

CELLS_A_ROW, FEWEST_PREDICTIONS_A_ROW, MOST_PREDICTIONS_A_ROW = 14_000, 700, 1_600
"""What explaining one row may take. Many classes cost more, and get half of the first two."""
QUICK, MORE_FOR_THE_QUICK = (Linear, Additive, Gaussian, SingleTree), 4
FEWEST_DRAWS = 2
ROWS_AT_ONCE = 2_000


@dataclass(frozen=True, eq=False)
class Contributions:
    """``base`` and a row's values add up to its output."""

    base: np.ndarray
    """For each output, its mean over the background."""
    values: np.ndarray
    """Rows by columns by outputs."""


@dataclass(frozen=True, eq=False)
class _Sum:
    """What one background row adds to the Shapley values: a weighted sum of sets' worths."""

    row: int
    sets: np.ndarray
    """The empty set comes first, and the full one last."""
    weights: np.ndarray
    """Sets by columns."""


def contributions(
    model: Model, X: Features, background: Features, used: list[int], target: Target
) -> Contributions:
    """Explain each row of ``X``. Columns whose positions are not in ``used`` contribute nothing."""
    recombiner = Recombiner(model, [background, X], target)
    n_background, n_rows = background.shape[0], background.shape[0] + X.shape[0]
    as_they_are = outputs(recombiner.as_they_are(np.arange(n_rows)), target)
    values = np.zeros((n_rows, X.shape[1], as_they_are.shape[1]))
    for part in _sums(len(used), n_background, _predictions_a_row(model, len(used))):
        sets = np.zeros((len(part.sets), X.shape[1]), dtype=bool)
        sets[:, used] = part.sets
        for rows in np.array_split(np.arange(n_rows), -(-n_rows // ROWS_AT_ONCE)):
            # Worths are taken less that of the empty set, which then drops out.
            worths = as_they_are[None, rows]
            if len(sets) > 2:
                predicted = recombiner.predict(np.full(len(rows), part.row), rows, sets[1:-1])
                between = outputs(predicted, target).reshape(len(sets) - 2, len(rows), -1)
                worths = np.concatenate([between, worths])
            added = np.tensordot(worths - as_they_are[part.row], part.weights[1:], (0, 0))
            values[rows[:, None], used] += added.transpose(0, 2, 1)
    # The true values of the background's own rows average 0. What they average here is the error
    # of having drawn only some of it, and for an additive model that is all the error.
    values = values[n_background:] - values[:n_background].mean(axis=0)
    return Contributions(as_they_are[:n_background].mean(axis=0), values)


def _predictions_a_row(model: Model, n_columns: int) -> int:
    budget = max(FEWEST_PREDICTIONS_A_ROW, CELLS_A_ROW // n_columns)
    budget = min(MOST_PREDICTIONS_A_ROW, budget // 2 if model.target.n_classes > 2 else budget)
    is_quick = isinstance(model.predictor, QUICK) and not (model.schema and model.schema.text_names)
    return budget * MORE_FOR_THE_QUICK if is_quick else budget


def _sums(n_columns: int, n_background: int, budget: int) -> Iterator[_Sum]:
    if (2**n_columns - 2) * n_background <= budget:
        sets = np.array(list(itertools.product([False, True], repeat=n_columns)))
        weights = _exact_weights(sets) / n_background
        yield from (_Sum(row, sets, weights) for row in range(n_background))
        return
    n_draws = max(FEWEST_DRAWS, budget // (2 * (n_columns - 1)))
    rng = np.random.default_rng(0)
    for row in range(min(n_draws, n_background)):
        orders = [rng.permutation(n_columns) for _ in range(row, n_draws, n_background)]
        sets, weights = _along([*orders, *(n_columns - 1 - place for place in orders)])
        yield _Sum(row, sets, weights / (2 * n_draws))


def _exact_weights(sets: np.ndarray) -> np.ndarray:
    """A set of s other columns precedes a column in 1 / (p · C(p - 1, s)) of all orders."""
    n_columns = sets.shape[1]
    others = sets.sum(axis=1, keepdims=True) - sets
    return np.where(sets, 1, -1) / (n_columns * comb(n_columns - 1, others))


def _along(orders: list[np.ndarray]) -> tuple[np.ndarray, np.ndarray]:
    """Return the sets that these orders pass through, and their weights.

    An order has each column's place. A column gains the worth with it, less that before it.
    """
    sizes = np.arange(len(orders[0]) + 1)[:, None]
    passed = np.vstack([place < sizes for place in orders])
    gains = np.vstack([(place == sizes - 1).astype(float) - (place == sizes) for place in orders])
    sets, number = np.unique(passed, axis=0, return_inverse=True)
    weights = np.zeros(sets.shape)
    np.add.at(weights, number.ravel(), gains)
    return sets, weights
