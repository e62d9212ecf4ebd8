"""What ``additive`` and ``kernel`` have in common."""

from dataclasses import dataclass, replace

import numpy as np
from scipy import sparse

from heldout.data.dataset import Dataset
from heldout.errors import InputError
from heldout.learners.base import OwnLearner, Traits, check_positive
from heldout.learners.preparation.scaling import mean_and_deviation
from heldout.model.predictors.basis import SoftScaling

MOST_ROWS = 40_000
"""A basis of some hundred columns gains little from more."""


@dataclass(frozen=True, eq=False)
class ScaledRows:
    """Training rows with softly scaled columns."""

    data: Dataset
    scaling: SoftScaling
    values: np.ndarray


class BasisLearner(OwnLearner):
    """With ``alpha`` at None, it chooses that penalty on inner splits."""

    complexity = "alpha"
    needs_scaling = False
    takes_sparse_rows = False

    @property
    def traits(self) -> Traits:
        return Traits(restrains_itself=self.parameters()["alpha"] is None)

    def adaptation(self, data: Dataset) -> str | None:
        return f"learns from at most {MOST_ROWS:,} of them" if len(data) > MOST_ROWS else None

    def scaled_rows(self, data: Dataset, seed: int) -> ScaledRows:
        if sparse.issparse(data.X):
            raise InputError(f"{self.name} takes no sparse matrix.")
        if (alpha := self.parameters()["alpha"]) is not None:
            check_positive("alpha", alpha)
        if len(data) > MOST_ROWS:
            data = _sample(data, np.random.default_rng(seed))
        centre, spread = mean_and_deviation(data.X)
        is_flag = ((data.X == 0) | (data.X == 1)).all(axis=0)
        scaling = SoftScaling(centre, np.where(is_flag, 1.0, spread))
        return ScaledRows(data, scaling, scaling.transform(data.X))


def _sample(data: Dataset, rng: np.random.Generator) -> Dataset:
    """Draw ``MOST_ROWS`` rows. Rare classes keep all theirs, and weights restore the shares."""
    if not data.task.is_stratified:
        return data.take(np.sort(rng.choice(len(data), MOST_ROWS, replace=False)))
    labels = data.task.strata
    counts = np.bincount(labels)
    caps = np.arange(1, MOST_ROWS + 1)
    cap = caps[np.searchsorted(sum(np.minimum(each, caps) for each in counts), MOST_ROWS)]
    chance = np.minimum(1, cap / counts)[labels]
    rows = np.flatnonzero(rng.random(len(data)) < chance)
    sample, weights = data.take(rows), data.weights[rows] / chance[rows]
    return replace(sample, roles=replace(sample.roles, weights=weights / weights.mean()))
