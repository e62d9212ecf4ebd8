"""The base of the built-ins that scikit-learn makes of many trees, whatever the units."""

from collections.abc import Callable
from dataclasses import replace

from msgspec import structs

from heldout.dataset.dataset import Dataset
from heldout.learners.base import Compiler
from heldout.learners.scikit import ScikitLearner
from heldout.learners.units import Units, units_as_given, workable_units
from heldout.model.model import Learned
from heldout.model.predictors.ensemble import Ensemble, compile_ensemble_kernel

IN_TARGET_UNITS = ("ccp_alpha", "min_impurity_decrease", "tol")
"""Settings that would mean something else in other units."""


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
        if is_tied_to_units or not self.task.loss.is_quadratic:
            return workable_units(data.X), units_as_given(1)
        return workable_units(data.X), workable_units(data.target.values[:, None])
