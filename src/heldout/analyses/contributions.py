"""Why a row is predicted as it is: Shapley values against background rows, and their words.

The values are those of Shapley (1953), estimated after Štrumbelj and Kononenko (2014).

A set of columns is worth the mean prediction for a row that has its own cells in those, and a
background row's in all others. With few columns every set is tried. Otherwise each of some
background rows is turned into the row in a random order of the columns, and in the reverse order.
Most built-ins have a short cut for that in ``model.walks``. Any other model predicts each row.
All rows get the same draws, so a row's contributions do not depend on the other rows.
"""

import itertools
import math
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass

import numpy as np
import pandas as pd
from msgspec import structs
from scipy.special import comb

from heldout.analyses.effects import shown_value
from heldout.data.column import ColumnKind
from heldout.data.features import Features
from heldout.digits import number, significant
from heldout.model.decision import Decision
from heldout.model.model import Blend, Model
from heldout.model.predictors.basis import Additive, Radial
from heldout.model.predictors.ensemble import Ensemble
from heldout.model.predictors.estimators import SingleTree
from heldout.model.predictors.linear import Gaussian, Linear
from heldout.model.predictors.symmetric import SymmetricTrees
from heldout.model.recombination import Recombiner, columns_taken, used_columns
from heldout.model.walks.ensemble import ensemble_walker
from heldout.model.walks.symmetric import SymmetricWalker
from heldout.model.walks.terms import NearnessWalker, TermWalker
from heldout.model.walks.walker import Walker
from heldout.tasks.target import Target

CELLS_A_ROW, FEWEST_PREDICTIONS_A_ROW, MOST_PREDICTIONS_A_ROW = 14_000, 700, 1_600
"""What explaining one row may take. Many classes cost more, and get half of the first two."""
QUICK, MORE_FOR_THE_QUICK = (Linear, Additive, Gaussian, SingleTree), 4
FEWEST_DRAWS = 2
ROWS_AT_ONCE = 2_000

NANOSECONDS_A_ROW, COST_OF_A_STEP = 700_000, 60
"""What the walks to one row may take, by the walkers' own reckoning."""
STARTS_AN_ORDER, MOST_ORDERS = 4, 100
ROWS_TO_WALK, CELLS_TO_WALK = 256, 30_000
MORE_FOR_MANY_CLASSES, PARTS_OF_A_FOREST = 3, 10
WALKERS: dict[type, Callable[..., Walker]] = {
    Linear: TermWalker,
    Additive: TermWalker,
    Radial: NearnessWalker,
    SymmetricTrees: SymmetricWalker,
    Ensemble: ensemble_walker,
}
Draw = tuple[np.ndarray, np.ndarray]
"""The step at which each column changes, and the background rows that start from there."""

LONGEST_VALUE = 40
NEGLIGIBLE = 1e-9
"""As a share of the size of the prediction. A smaller contribution is only rounding."""


@dataclass(frozen=True, eq=False)
class _Sum:
    """What one background row adds to the Shapley values: a weighted sum of sets' worths."""

    row: int
    sets: np.ndarray
    """The empty set comes first, and the full one last."""
    weights: np.ndarray
    """Sets by columns."""


def contributions(model: Model, X: Features, background: Features, target: Target) -> np.ndarray:
    """Return rows by columns by outputs. A row's values add up to its output.

    A further, last column has the base: the output's mean over the background.
    """
    used, n_background = used_columns(model, background), background.shape[0]
    if _tries_every_set(len(used), n_background, _predictions_a_row(model, len(used))):
        return _by_recombining(model, X, background, target, 1)
    parts = _weighted_parts(model)
    walkers = [_walker(part, X, background, used) for part, _ in parts]
    costs = [each.cost + COST_OF_A_STEP * len(used) if each else 0 for each in walkers]
    total = sum(weight * math.sqrt(cost) for (_, weight), cost in zip(parts, costs, strict=True))
    has_many_classes = len(target.task.output_labels) > 1
    values, budget = 0, NANOSECONDS_A_ROW * (MORE_FOR_MANY_CLASSES if has_many_classes else 1)
    for seed, ((part, weight), walker, cost) in enumerate(zip(parts, walkers, costs, strict=True)):
        if walker is None:
            own = _by_recombining(part, X, background, target, weight)
        else:  # Neyman's allocation: the least error for the time
            n_walks = budget * weight / math.sqrt(cost) / total
            draws = _draws(len(used), n_background, n_walks, seed)
            own = _by_walking(part, walker, X, background, target, used, draws)
        values = values + weight * own
    return np.asarray(values)


def _weighted_parts(model: Model) -> list[tuple[Model, float]]:
    """The values of a mean are the mean of its members' values, unless it is then changed.

    Each member gets draws of its own, so that their errors partly cancel.
    """
    predictor, decision = model.predictor, model.decision or Decision()
    reads_text = model.schema is not None and model.schema.text_names
    if decision.calibration or decision.line or model.learned.limits:
        return [(model, 1.0)]
    if isinstance(predictor, Blend) and model.feature_set is None:
        members = zip(model.parts, predictor.weights.values(), strict=True)
        return [(part, w * share) for each, w in members for part, share in _weighted_parts(each)]
    if not (isinstance(predictor, Ensemble) and predictor.averaged) or reads_text:
        return [(model, 1.0)]
    n_trees, parts = len(predictor.roots), []
    for trees in np.array_split(np.arange(n_trees), min(n_trees, PARTS_OF_A_FOREST)):
        learned = structs.replace(model.learned, predictor=predictor.of_trees(trees))
        parts.append((structs.replace(model, learned=learned), len(trees) / n_trees))
    return parts


def _walker(model: Model, X: Features, background: Features, used: list[int]) -> Walker | None:
    if model.schema is None or type(model.predictor) not in WALKERS:
        return None
    # A column that is not used has no value in any row, and so may count as any source.
    sources = np.searchsorted(used, columns_taken(model, background)).clip(max=len(used) - 1)
    of_prepared = sources if model.preparation is None else model.preparation.sources(sources)
    if of_prepared is None or model.schema.text_names:
        return None
    prepared = np.vstack([model.prepare(background), model.prepare(X)])
    return WALKERS[type(model.predictor)](model.predictor, prepared, of_prepared, len(used))


def _draws(n_columns: int, n_background: int, n_walks: float, seed: int) -> list[Draw]:
    """Return random orders, each with its reverse, from the background's rows in turn."""
    n_orders = int(np.clip(n_walks / 2 / STARTS_AN_ORDER, FEWEST_DRAWS, MOST_ORDERS))
    starts = np.array_split(np.arange(n_background), -(-n_background // STARTS_AN_ORDER))
    if n_orders > len(starts):  # a part of one more pass would add more error than it takes away
        n_orders -= n_orders % len(starts)
    rng, draws, first = np.random.default_rng(seed), [], seed * n_orders
    for k in range(n_orders):
        steps, own = 1 + rng.permutation(n_columns), starts[(first + k) % len(starts)]
        draws += [(steps, own), (n_columns + 1 - steps, own)]
    return draws


def _by_walking(
    model: Model,
    walker: Walker,
    X: Features,
    background: Features,
    target: Target,
    used: list[int],
    draws: list[Draw],
) -> np.ndarray:
    of_background = target.task.outputs(model.predict(background, target))
    n_rows, n_outputs = background.shape[0] + X.shape[0], of_background.shape[1]
    values = np.zeros((n_rows, X.shape[1] + 1, n_outputs))
    rows_at_once = int(np.clip(CELLS_TO_WALK // (len(used) * n_outputs), 1, ROWS_TO_WALK))
    for rows in np.array_split(np.arange(n_rows), -(-n_rows // rows_at_once)):
        walk, gains = walker.towards(rows), np.zeros((len(used), len(rows), n_outputs))
        for steps, starts in draws:
            raw = walk(steps, starts)
            predicted = model.finish(walker.link.predicted(raw.reshape(-1, raw.shape[-1])), target)
            worths = target.task.outputs(predicted).reshape(*raw.shape[:-1], -1).sum(axis=1)
            gains += worths[steps] - worths[steps - 1]
        values[rows[:, None], used] = gains.swapaxes(0, 1)
    return _centred(values / sum(len(starts) for _, starts in draws), of_background)


def _by_recombining(
    model: Model, X: Features, background: Features, target: Target, share: float
) -> np.ndarray:
    """Predict each row that is put together, in so large a ``share`` of the usual number."""
    used = used_columns(model, background)
    recombiner = Recombiner(model, [background, X], target)
    n_background, n_rows = background.shape[0], background.shape[0] + X.shape[0]
    as_they_are = target.task.outputs(recombiner.as_they_are(np.arange(n_rows)))
    values = np.zeros((n_rows, X.shape[1] + 1, as_they_are.shape[1]))
    budget = round(share * _predictions_a_row(model, len(used)))
    for part in _sums(len(used), n_background, budget):
        sets = np.zeros((len(part.sets), X.shape[1]), dtype=bool)
        sets[:, used] = part.sets
        for rows in np.array_split(np.arange(n_rows), -(-n_rows // ROWS_AT_ONCE)):
            # Worths are taken less that of the empty set, which then drops out.
            worths = as_they_are[None, rows]
            if len(sets) > 2:
                predicted = recombiner.predict(np.full(len(rows), part.row), rows, sets[1:-1])
                between = target.task.outputs(predicted).reshape(len(sets) - 2, len(rows), -1)
                worths = np.concatenate([between, worths])
            added = np.tensordot(worths - as_they_are[part.row], part.weights[1:], (0, 0))
            values[rows[:, None], used] += added.transpose(0, 2, 1)
    return _centred(values, as_they_are[:n_background])


def _centred(values: np.ndarray, of_background: np.ndarray) -> np.ndarray:
    """Take the background's rows off the values, and fill in the base from their outputs.

    Their true values average 0. What they average here is the error of having drawn only some of
    them, and for an additive model that is all the error.
    """
    values = values[len(of_background) :] - values[: len(of_background)].mean(axis=0)
    values[:, -1] = of_background.mean(axis=0)
    return values


def _tries_every_set(n_columns: int, n_background: int, budget: int) -> bool:
    return (2**n_columns - 2) * n_background <= budget


def _predictions_a_row(model: Model, n_columns: int) -> int:
    budget = max(FEWEST_PREDICTIONS_A_ROW, CELLS_A_ROW // n_columns)
    has_many_outputs = len(model.target.task.output_labels) > 1
    budget = min(MOST_PREDICTIONS_A_ROW, budget // 2 if has_many_outputs else budget)
    is_quick = isinstance(model.predictor, QUICK) and not (model.schema and model.schema.text_names)
    return budget * MORE_FOR_THE_QUICK if is_quick else budget


def _sums(n_columns: int, n_background: int, budget: int) -> Iterator[_Sum]:
    if _tries_every_set(n_columns, n_background, budget):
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


def reasons_in_words(
    contributions: pd.DataFrame,
    X: pd.DataFrame,
    kinds: Mapping[str, ColumnKind],
    n_reasons: int,
) -> dict[str, list[str]]:
    """Return the columns ``reason_1`` and so on. Once a row has no reason left, they are empty.

    ``contributions`` has a column for each of those of ``X``, and then the base.
    """
    values, names = contributions.to_numpy()[:, :-1], list(map(str, contributions.columns))
    largest_first = np.argsort(-np.abs(values), axis=1, kind="stable")[:, :n_reasons]
    least = NEGLIGIBLE * np.abs(contributions.to_numpy()).sum(axis=1)
    cells = X.to_numpy(dtype=object)
    reasons = {f"reason_{k + 1}": [""] * len(values) for k in range(n_reasons)}
    for row, columns in enumerate(largest_first):
        for reason, j in zip(reasons.values(), columns, strict=False):
            if abs(values[row, j]) > least[row]:
                fact = _fact(names[j], shown_value(cells[row, j], kinds.get(names[j])))
                reason[row] = f"{fact} ({_signed(values[row, j])})"
    return reasons


def _fact(name: str, value: float | str | None) -> str:
    if value is None:
        return f"{name} is missing"
    text = significant(value) if isinstance(value, float) else " ".join(value.split())
    return f"{name} = {text if len(text) <= LONGEST_VALUE else text[: LONGEST_VALUE - 3] + '...'}"


def _signed(contribution: float) -> str:
    """Give two digits, and all of a whole number's."""
    return number(contribution, max(0, 1 - math.floor(math.log10(abs(contribution)))), signed=True)
