"""``svm``: a support vector machine."""

from typing import Any, ClassVar

import numpy as np
from msgspec import structs
from scipy import sparse
from sklearn.svm import SVC, SVR

from heldout.data.dataset import Dataset
from heldout.errors import InputError
from heldout.learners.base import Traits, with_standard_target
from heldout.learners.scikit import ScikitLearner
from heldout.model.foreign import private
from heldout.model.foreign.fit import fit
from heldout.model.model import Learned
from heldout.model.predictors.instances import Kernel, StoredRows
from heldout.tasks.target import Target

KERNELS = ("linear", "poly", "rbf", "sigmoid")


class SupportVectorLearner(ScikitLearner):
    name = "svm"
    complexity = "C"
    traits = Traits(slow=True)
    estimators: ClassVar = {"classifier": SVC, "regressor": SVR}

    def grid(self, data: Dataset) -> dict[str, list[Any]]:
        return {"kernel": ["rbf", "linear"], "C": [1, 0.1, 10]}

    def tuning(self, data: Dataset) -> dict[str, Any]:
        return {"cv": 3, "calibrate": "sigmoid"} if self.gives_scores else {"cv": 3}

    @property
    def gives_probabilities(self) -> bool:
        return self.settings.get("probability") is True

    @property
    def gives_scores(self) -> bool:
        return "score" in self.task.predicts

    def shared_form(self, seed: int, target: Target | None) -> None:
        return None

    def fit(self, data: Dataset, seed: int) -> Learned:
        if not data.task.loss.is_quadratic:
            return super().fit(data, seed)
        standard, mean, scale = with_standard_target(data)
        machine = self.convert(fit(self.estimator(seed), standard))
        if machine is None:
            raise InputError("For a kernel of your own, pass scikit-learn's SVR as the model.")
        return self.learned(in_target_units(machine, mean, scale))

    def convert(self, fitted: Any) -> Kernel | None:
        if fitted.kernel not in KERNELS:
            return None
        class_starts = np.zeros(0, dtype=int)
        if self.gives_scores:
            votes = fitted.decision_function_shape == "ovr" and not fitted.break_ties
            if fitted.probability is True or not votes:
                return None
            class_starts = np.cumsum(private.vectors_per_class(fitted))[:-1]
        weights = fitted.dual_coef_
        return Kernel(
            vectors=StoredRows.of(fitted.support_vectors_),
            weights=weights.toarray() if sparse.issparse(weights) else weights,
            intercepts=fitted.intercept_,
            class_starts=class_starts,
            kernel=fitted.kernel,
            gamma=private.kernel_gamma(fitted),
            degree=int(fitted.degree),
            coef0=float(fitted.coef0),
        )


def in_target_units(machine: Kernel, mean: float, scale: float) -> Kernel:
    """Undo the standardising of the target that it was trained on."""
    weights, intercepts = machine.weights * scale, machine.intercepts * scale + mean
    return structs.replace(machine, weights=weights, intercepts=intercepts)
