"""Whether the predictions have shifted, and how far a column's shift moves them."""

from dataclasses import replace

import numpy as np
from scipy import special

from heldout.dataset.features import Features, take_rows
from heldout.dataset.likeness import Layout, Likeness
from heldout.dataset.roles import Roles
from heldout.dataset.target import Target
from heldout.explain.output import output_of, outputs
from heldout.metrics.measure import effective_size
from heldout.model.model import Model
from heldout.model.recombination import Recombiner, one_each
from heldout.predictions import Predicted, Study
from heldout.splits.splits import at_most
from heldout.summary.monitoring import PredictionShift

FALSE_ALARMS = 0.01
LEAST_MOVE = 0.1
"""In standard deviations of the held-out predictions. A refit alone may move the mean so far."""
FEWEST_DEGREES = 3
BINS, ROWS_TO_SWAP = 20, 1_000


def prediction_shift(
    study: Study, model: str, predicted: Predicted, roles: Roles
) -> PredictionShift:
    """Compare the mean predictions, both by their rows' weights or, if these have none, neither.

    Their whole distributions would differ by the refit alone, as a tree's leaves do. The mean of
    training is taken to be as uncertain as that of its targets.
    """
    tested, first = np.unique(study.splits.rows, return_index=True)
    target, old_roles = study.target.take(tested), study.roles.take(tested)
    before = outputs(study.outcomes[model].held_out.take(first), target)
    now, actual = outputs(predicted, target), outputs(Predicted(target.values), target)
    old_weights, new_weights = np.ones(len(before)), np.ones(len(now))
    if old_roles.weights is not None and roles.weights is not None:
        old_weights, new_weights = old_roles.weights, roles.weights
    means = np.average(before, 0, old_weights), np.average(now, 0, new_weights)

    old_layout = Layout.of(old_roles, len(before))
    likeness, of_targets = Likeness.of(before, old_roles), Likeness.of(actual, old_roles)
    old_effect = max(likeness.design_effect(old_layout), of_targets.design_effect(old_layout))
    if roles.of_copies:
        likeness = replace(likeness, in_group=1.0)
    new_effect = likeness.design_effect(Layout.of(roles, len(now), like=old_layout))
    n_old, n_new = (
        effective_size(old_weights) / old_effect,
        effective_size(new_weights) / new_effect,
    )
    variance = np.maximum(actual.var(axis=0), before.var(axis=0)) / n_old
    variance += np.maximum(before.var(axis=0), now.var(axis=0)) / n_new
    degrees = max(FEWEST_DEGREES, n_old / 2)  # the design effect is an estimate too
    quantile = -special.stdtrit(degrees, FALSE_ALARMS / 2 / now.shape[1])
    by_chance = quantile * np.sqrt(variance)
    gaps = np.abs(means[1] - means[0])
    is_shifted = gaps > by_chance + LEAST_MOVE * before.std(axis=0)
    k = int(np.lexsort((gaps, is_shifted))[-1])
    ends = np.quantile(before[:, k], [0.005, 0.995]), np.quantile(now[:, k], [0.005, 0.995])
    edges = np.linspace(np.min(ends), np.max(ends) + (np.ptp(ends) == 0), BINS + 1)

    def shares(values: np.ndarray, weights: np.ndarray) -> list[float]:
        inside = values.clip(edges[0], edges[-1])
        return np.histogram(inside, edges, weights=weights / weights.sum())[0].tolist()

    return PredictionShift(
        output=output_of(predicted, target),
        label=target.classes.tolist()[k]
        if target.classes is not None and now.shape[1] > 1
        else target.pos_label,
        mean=float(means[1][k]),
        mean_in_training=float(means[0][k]),
        shifted=bool(is_shifted.any()),
        edges=edges.tolist(),
        shares=shares(now[:, k], new_weights),
        shares_in_training=shares(before[:, k], old_weights),
    )


def effects_of_shifts(
    model: Model, X: Features, background: Features, columns: list[int], target: Target
) -> np.ndarray:
    """Return columns by outputs: what each column's shift adds to the mean prediction.

    That is the mean with the column shuffled among the new rows, less that with training's cells.
    """
    sample = take_rows(X, at_most(ROWS_TO_SWAP, np.arange(X.shape[0])))
    n_old, n_new = background.shape[0], sample.shape[0]
    recombiner, rng = Recombiner(model, [background, sample], target), np.random.default_rng(0)
    rows = n_old + np.arange(ROWS_TO_SWAP) % n_new
    means = []
    for donors in (rng.permutation(rows), rng.permutation(ROWS_TO_SWAP) % n_old):
        predicted = recombiner.predict(rows, donors, one_each(columns, X.shape[1]))
        means.append(outputs(predicted, target).reshape(len(columns), len(rows), -1).mean(axis=1))
    return means[0] - means[1]
