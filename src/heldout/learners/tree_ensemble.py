"""The base of the built-ins that scikit-learn makes of many trees, whatever the units.

Its forests round features to single precision and take values within 1e-7 for equal. They stop at
a variance of 2e-16, which they find by subtracting squares, and boosting rounds its gradients.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
from msgspec import structs
from scipy import sparse

from heldout.data.dataset import Dataset
from heldout.data.features import Features
from heldout.learners.base import Compiler
from heldout.learners.scikit import ScikitLearner
from heldout.model.model import Learned
from heldout.model.predictors.ensemble import Ensemble, compile_ensemble_kernel

IN_TARGET_UNITS = ("ccp_alpha", "min_impurity_decrease", "tol")
"""Settings that would mean something else in other units."""

LEAST_SPREAD, MOST_SPREAD, MOST_OFFSET = 1e-3, 1e12, 1e3
"""Of a column that is left as it is. The offset is counted in spreads."""
LARGEST = 1e30
"""Single precision holds this, and sums of it."""
SAMPLE = 1_000


@dataclass(frozen=True)
class Units:
    """A value in these units is ``(value - origin) / size``, for each column."""

    origin: np.ndarray
    size: np.ndarray

    @property
    def are_as_given(self) -> bool:
        return not self.origin.any() and bool((self.size == 1).all())

    def convert(self, matrix: Features) -> Features:
        if self.are_as_given:
            return matrix
        if sparse.issparse(matrix):
            return sparse.csr_matrix(matrix.multiply(1 / self.size))
        return np.clip((matrix - self.origin) / self.size, -LARGEST, LARGEST)


class TreeEnsembleLearner(ScikitLearner):
    needs_scaling = False

    @property
    def compilers(self) -> tuple[Compiler, ...]:
        return (compile_ensemble_kernel,)

    def has_shared_form_on(self, data: Dataset) -> bool:
        return all(units.are_as_given for units in self._units(data))

    def fit_in_workable_units(self, data: Dataset, fit: Callable[[Dataset], Learned]) -> Learned:
        """Fit on converted rows, and give the ensemble that takes and predicts the given units."""
        of_features, of_target = self._units(data)
        if of_features.are_as_given and of_target.are_as_given:
            return fit(data)
        target = replace(data.target, values=of_target.convert(data.target.values))
        learned = fit(replace(data, X=of_features.convert(data.X), target=target))
        ensemble = learned.predictor
        if not isinstance(ensemble, Ensemble):  # an estimator cannot be converted back
            return fit(data)
        columns, [origin], [size] = ensemble.columns, of_target.origin, of_target.size
        start_factor = len(ensemble.roots) if ensemble.averaged else 1
        ensemble = structs.replace(
            ensemble,
            thresholds=ensemble.thresholds * of_features.size[columns]
            + of_features.origin[columns],
            single_precision=ensemble.single_precision and of_features.are_as_given,
            leaves=ensemble.leaves * size,
            start=ensemble.start * size + origin * start_factor,
        )
        return structs.replace(learned, predictor=ensemble)

    def _units(self, data: Dataset) -> tuple[Units, Units]:
        """Those of the features, and those of the target."""
        loss = self.settings.get("loss", self.settings.get("criterion"))
        is_tied_to_units = loss in ("poisson", "gamma") or any(
            map(self.settings.get, IN_TARGET_UNITS)
        )
        if is_tied_to_units or not data.task.loss.is_quadratic:
            return workable_units(data.X), units_as_given(1)
        return workable_units(data.X), workable_units(data.target.values[:, None])


def units_as_given(width: int) -> Units:
    return Units(np.zeros(width), np.ones(width))


def workable_units(matrix: Features) -> Units:
    """Measure each awkward column from its median, in its typical distance from that.

    A few far values change neither. A sparse matrix is measured from zero.
    """
    if sparse.issparse(matrix):
        centre = np.zeros(matrix.shape[1])
        spread = largest = abs(matrix).max(axis=0).toarray().ravel()
    else:
        centre, spread = _centre_and_spread(matrix)
        largest = np.maximum(matrix.max(axis=0), -matrix.min(axis=0))
    is_workable = (
        (spread >= np.maximum(LEAST_SPREAD, np.abs(centre) / MOST_OFFSET))
        & (spread <= MOST_SPREAD)
        & (largest <= LARGEST)
    )
    is_awkward = (spread > 0) & ~is_workable
    return Units(np.where(is_awkward, centre, 0), np.where(is_awkward, spread, 1))


def _centre_and_spread(matrix: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The median of a sample of rows, and the median of the distances from it that are not 0."""
    sample = matrix[:: max(1, len(matrix) // SAMPLE)]
    centre = np.sort(sample, axis=0)[len(sample) // 2]
    distances = np.sort(np.abs(sample - centre), axis=0)
    middle = len(sample) - 1 - np.count_nonzero(distances, axis=0) // 2
    spread = distances[middle, np.arange(matrix.shape[1])]
    is_constant_in_sample = spread == 0
    spread[is_constant_in_sample] = np.ptp(matrix[:, is_constant_in_sample], axis=0)
    return centre, spread
