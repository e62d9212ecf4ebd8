"""``linear`` for plain numbers and classes: ridge regression, and logistic regression.

The log loss is minimised by our own path, which goes on to the exact optimum.
scikit-learn fits least squares, any settings beyond the penalty, and sparse or very wide rows.
"""

from typing import Any, ClassVar

import numpy as np
from scipy import sparse
from sklearn.linear_model import LogisticRegression, Ridge

from heldout.data.dataset import Dataset
from heldout.learners.base import BuiltIn
from heldout.learners.generalised_linear import GeneralisedLinearLearner
from heldout.learners.penalised import penalised_path
from heldout.learners.scikit import ScikitLearner
from heldout.learners.settings import Settings
from heldout.learners.shared.logistic import ExactLogistic, suits_the_path
from heldout.model.foreign import private
from heldout.model.foreign.logistic import with_c_as_alpha
from heldout.model.model import Learned
from heldout.model.predictors.linear import Linear
from heldout.tasks.catalogue import loss_for
from heldout.tasks.losses import Link
from heldout.tasks.metrics.custom import Metric
from heldout.tasks.target import Target

GRIDS: dict[str, list[Any]] = {
    "alpha": [1, 0.01, 0.1, 3, 10, 30, 100, 300, 1e3, 1e4],
    "C": [1, 0.001, 0.01, 0.03, 0.1, 0.3, 10, 100],
}
"""By scikit-learn's name for the penalty, or for its inverse."""
LOGISTIC_DEFAULTS = {"C": 1.0, "solver": "lbfgs", "dual": False, "intercept_scaling": 1}
"""scikit-learn 1.10 has other defaults. Ours stay, so that settings mean the same under any."""


class LinearLearner(ScikitLearner):
    name = "linear"
    takes_terms = True
    is_penalised = True
    estimators: ClassVar = {"classifier": LogisticRegression, "regressor": Ridge}

    @classmethod
    def for_table(cls, data: Dataset, metric: str | Metric) -> BuiltIn:
        """Another learner stands in where the task, or the metric, has a loss of its own."""
        has_terms = sparse.issparse(data.X) or bool(data.text_columns)
        if not data.task.is_plain or (loss_for(metric, data.target) and not has_terms):
            return GeneralisedLinearLearner.for_table(data, metric)
        return super().for_table(data, metric)

    @classmethod
    def settings_for(cls, data: Dataset) -> Settings:
        return {} if data.task.loss.is_quadratic else {"max_iter": 1000}

    def grid(self, data: Dataset) -> dict[str, list[Any]]:
        return {self.complexity: GRIDS[self.complexity]}

    def tuning(self, data: Dataset) -> dict[str, Any]:
        # The inner splits do not follow the run's seed, so that the coefficients do not either.
        tuning: dict[str, Any] = {"random_state": 0}
        if self.gives_probabilities and data.target.costs is None:
            # A ranking metric would accept any shrinkage, and leave the probabilities useless.
            tuning["metric"] = "log_loss"
        return tuning

    @property
    def complexity(self) -> str:
        return "C" if hasattr(self.default_estimator(), "C") else "alpha"

    @property
    def gives_scores(self) -> bool:
        return "score" in self.task.predicts

    def parameters(self) -> Settings:
        if self.complexity == "alpha":
            return super().parameters()
        defaults = self.default_estimator().get_params() | LOGISTIC_DEFAULTS
        defaults.pop("alpha", None)
        return defaults | self.settings

    def estimator(self, seed: int) -> Any:
        estimator = super().estimator(seed)
        return with_c_as_alpha(estimator) if self.complexity == "C" else estimator

    def shared_form(self, seed: int, target: Target | None) -> Any:
        if not self._has_own_path:
            return self.estimator(seed)
        return with_c_as_alpha(ExactLogistic(**self.settings))

    def fit(self, data: Dataset, seed: int) -> Learned:
        if self._has_own_path and suits_the_path(data):
            loss, penalty = data.task.loss, 1 / self.parameters()["C"]
            [solution] = penalised_path(loss, data.X, data.task.outcomes, data.weights, [penalty])
            return self.learned(solution.predictor(loss))
        return super().fit(data, seed)

    @property
    def _has_own_path(self) -> bool:
        if self.task.loss.is_quadratic or not self.settings.keys() <= {self.complexity, "max_iter"}:
            return False
        is_valid = private.has_valid_settings(self.estimator(0))
        return is_valid and np.isfinite(self.settings.get(self.complexity, 1.0))

    def convert(self, fitted: Any) -> Linear:
        coefficients = np.atleast_2d(fitted.coef_).astype(float)
        intercepts = np.zeros(len(coefficients)) + fitted.intercept_
        if not hasattr(fitted, "classes_"):
            return Linear(coefficients, intercepts, Link.NUMBER)
        # scikit-learn 1.7 still has this option, and lets liblinear take more than two classes.
        multi_class = getattr(fitted, "multi_class", None)
        if len(coefficients) == 1:
            factor = 2 if multi_class == "multinomial" else 1
            return Linear(factor * coefficients, factor * intercepts, Link.LOGIT)
        one_against_rest = multi_class == "ovr" or fitted.solver == "liblinear"
        link = Link.LOGIT_OF_EACH if one_against_rest else Link.SOFTMAX
        return Linear(coefficients, intercepts, link)
