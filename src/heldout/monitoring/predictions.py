"""Whether the predictions have shifted, and how far a column's shift moves them."""

import numpy as np
from scipy import special

from heldout.dataset.features import Features, take_rows
from heldout.dataset.target import Target
from heldout.explain.conformal import Conformal
from heldout.explain.output import output_of, outputs
from heldout.model.model import Model
from heldout.model.recombination import Recombiner, one_each
from heldout.predictions import Predicted
from heldout.splits.splits import at_most
from heldout.summary.monitoring import PredictionShift

FALSE_ALARMS = 0.01
LEAST_MOVE = 0.1
"""In standard deviations of the held-out predictions. A refit alone may move the mean so far."""
BINS, ROWS_TO_SWAP = 20, 1_000


def prediction_shift(
    conformal: Conformal, predicted: Predicted, rows_a_unit: float
) -> PredictionShift:
    """Compare the mean predictions.

    Their whole distributions would differ by the refit alone, as a tree's leaves do. The mean of
    training is taken to be as uncertain as that of its targets.
    """
    cases, target = conformal.cases, conformal.cases.target
    before, now = outputs(cases.predicted, target), outputs(predicted, target)
    means = np.average(before, axis=0, weights=cases.weights), now.mean(axis=0)
    of_targets = outputs(Predicted(target.values), target).var(axis=0)
    variance = np.maximum(of_targets, before.var(axis=0)) / conformal.n_rows
    variance += np.maximum(before.var(axis=0), now.var(axis=0)) / len(now)
    by_chance = -special.ndtri(FALSE_ALARMS / 2 / now.shape[1]) * np.sqrt(rows_a_unit * variance)
    gaps = np.abs(means[1] - means[0])
    is_shifted = gaps > by_chance + LEAST_MOVE * before.std(axis=0)
    k = int(np.lexsort((gaps, is_shifted))[-1])
    ends = np.quantile(before[:, k], [0.005, 0.995]), np.quantile(now[:, k], [0.005, 0.995])
    edges = np.linspace(np.min(ends), np.max(ends) + (np.ptp(ends) == 0), BINS + 1)

    def shares(values: np.ndarray) -> list[float]:
        return (np.histogram(values.clip(edges[0], edges[-1]), edges)[0] / len(values)).tolist()

    return PredictionShift(
        output=output_of(predicted, target),
        label=target.classes.tolist()[k]
        if target.classes is not None and now.shape[1] > 1
        else target.pos_label,
        mean=float(means[1][k]),
        mean_in_training=float(means[0][k]),
        shifted=bool(is_shifted.any()),
        edges=edges.tolist(),
        shares=shares(now[:, k]),
        shares_in_training=shares(before[:, k]),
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
