"""What ``additive`` and ``kernel`` have in common."""

from dataclasses import dataclass, replace

import numpy as np
from scipy import sparse

from heldout.dataset.dataset import Dataset
from heldout.errors import InputError
from heldout.learners.base import Design
from heldout.learners.built_in import TAKES_NO_SPARSE, OwnLearner, check_positive
from heldout.learners.penalised.paths import Solution
from heldout.learners.scikit import with_standard_target
from heldout.model.predictors.basis import SoftScaling
from heldout.model.predictors.linear import Linear
from heldout.model.predictors.link import Link
from heldout.preparation.cross_fitting import outcomes_of
from heldout.preparation.scaling import mean_and_deviation

MOST_ROWS = 40_000
"""A basis of some hundred columns gains little from more."""


@dataclass(frozen=True, eq=False)
class ScaledRows:
    """Training rows with softly scaled columns and, for numbers, a standardised target."""

    data: Dataset
    scaling: SoftScaling
    values: np.ndarray
    outcomes: np.ndarray
    target_mean: float
    target_scale: float

    def linear(self, solution: Solution) -> Linear:
        """Put a solution in the target's units."""
        link = Link.LOGIT if self.data.target.n_classes == 2 else Link.SOFTMAX
        return Linear(
            np.ascontiguousarray(solution.coefficients.T) * self.target_scale,
            solution.intercepts * self.target_scale + self.target_mean,
            Link.NUMBER if self.data.target.classes is None else link,
        )


class BasisLearner(OwnLearner):
    """With ``alpha`` at None, it chooses that penalty on inner splits."""

    complexity = "alpha"

    @classmethod
    def design(cls, data: Dataset) -> Design:
        return Design(
            cls(data.target.classes is not None),
            needs_scaling=False,
            adapted=f"learns from at most {MOST_ROWS:,} of them" if len(data) > MOST_ROWS else None,
            unsuited=TAKES_NO_SPARSE if sparse.issparse(data.X) else None,
        )

    def scaled_rows(self, data: Dataset, seed: int) -> ScaledRows:
        if sparse.issparse(data.X):
            raise InputError(f"{self.name} takes no sparse matrix.")
        if (alpha := self.parameters()["alpha"]) is not None:
            check_positive("alpha", alpha)
        if len(data) > MOST_ROWS:
            data = _sample(data, np.random.default_rng(seed))
        mean, scale = 0.0, 1.0
        if not self.classifies:
            data, mean, scale = with_standard_target(data)
        centre, spread = mean_and_deviation(data.X)
        is_flag = ((data.X == 0) | (data.X == 1)).all(axis=0)
        scaling = SoftScaling(centre, np.where(is_flag, 1.0, spread))
        outcomes, _ = outcomes_of(data.target)
        return ScaledRows(data, scaling, scaling.transform(data.X), outcomes, mean, scale)


def _sample(data: Dataset, rng: np.random.Generator) -> Dataset:
    """Draw ``MOST_ROWS`` rows. Rare classes keep all theirs, and weights restore the shares."""
    if data.target.classes is None:
        return data.take(np.sort(rng.choice(len(data), MOST_ROWS, replace=False)))
    labels = data.target.values
    counts = np.bincount(labels)
    caps = np.arange(1, MOST_ROWS + 1)
    cap = caps[np.searchsorted(sum(np.minimum(each, caps) for each in counts), MOST_ROWS)]
    chance = np.minimum(1, cap / counts)[labels]
    rows = np.flatnonzero(rng.random(len(data)) < chance)
    sample, weights = data.take(rows), data.weights[rows] / chance[rows]
    return replace(sample, roles=replace(sample.roles, weights=weights / weights.mean()))
