"""``linear``: ridge regression for numbers, and logistic regression for classes.

Logistic regression with a ridge penalty is solved by our own path, which goes on to the exact
optimum. scikit-learn fits any other settings, and rows that are sparse or very wide.
"""

from typing import Any

import numpy as np
from sklearn.linear_model import LogisticRegression, Ridge

from heldout.dataset.dataset import Dataset
from heldout.dataset.target import Target
from heldout.foreign import private
from heldout.foreign.logistic import with_c_as_alpha
from heldout.learners.base import Design
from heldout.learners.penalised.paths import logistic_path
from heldout.learners.scikit import ScikitLearner
from heldout.learners.shared.logistic import ExactLogistic, linear_predictor, suits_the_path
from heldout.model.model import Learned
from heldout.model.predictors.linear import Linear
from heldout.model.predictors.link import Link
from heldout.preparation.cross_fitting import outcomes_of
from heldout.tuning.grid import Settings

LOGISTIC_DEFAULTS = {"C": 1.0, "solver": "lbfgs", "dual": False, "intercept_scaling": 1}
"""scikit-learn 1.10 has other defaults. Ours stay, so that settings mean the same under any."""


class LinearLearner(ScikitLearner):
    name = "linear"
    takes_terms = True
    is_penalised = True

    @classmethod
    def design(cls, data: Dataset) -> Design:
        # The inner splits do not follow the run's seed, so that the coefficients do not either.
        tuning: dict[str, Any] = {"random_state": 0}
        if data.target.classes is None:
            alphas = [1, 0.01, 0.1, 3, 10, 30, 100, 300, 1e3, 1e4]
            return Design(cls(False), {"alpha": alphas}, tuning)
        if data.target.costs is None:
            # A ranking metric would accept any shrinkage, and leave the probabilities useless.
            tuning["metric"] = "log_loss"
        grid: dict[str, list[Any]] = {"C": [1, 0.001, 0.01, 0.03, 0.1, 0.3, 10, 100]}
        return Design(cls(True, {"max_iter": 1000}), grid, tuning)

    @property
    def complexity(self) -> str:
        return "C" if self.classifies else "alpha"

    @property
    def gives_scores(self) -> bool:
        return self.classifies

    def default_estimator(self) -> Any:
        return LogisticRegression() if self.classifies else Ridge()

    def parameters(self) -> Settings:
        if not self.classifies:
            return super().parameters()
        defaults = self.default_estimator().get_params() | LOGISTIC_DEFAULTS
        defaults.pop("alpha", None)
        return defaults | self.settings

    def estimator(self, seed: int) -> Any:
        estimator = super().estimator(seed)
        return with_c_as_alpha(estimator) if self.classifies else estimator

    def shared_form(self, seed: int, target: Target | None) -> Any:
        if self._has_own_path:
            return with_c_as_alpha(ExactLogistic(**self.settings))
        return self.estimator(seed)

    def fit(self, data: Dataset, seed: int) -> Learned:
        if not (self._has_own_path and suits_the_path(data)):
            return super().fit(data, seed)
        outcomes, _ = outcomes_of(data.target)
        penalty = 1 / self.parameters()["C"]
        [solution] = logistic_path(data.X, outcomes, data.weights, [penalty])
        return self.learned(linear_predictor(solution))

    @property
    def _has_own_path(self) -> bool:
        if not self.classifies or not self.settings.keys() <= {"C", "max_iter"}:
            return False
        is_valid = private.has_valid_settings(self.estimator(0))
        return is_valid and np.isfinite(self.settings.get("C", 1.0))

    def convert(self, fitted: Any) -> Linear:
        coefficients = np.atleast_2d(fitted.coef_).astype(float)
        intercepts = np.zeros(len(coefficients)) + fitted.intercept_
        if not self.classifies:
            return Linear(coefficients, intercepts, Link.NUMBER)
        # scikit-learn 1.7 still has this option, and lets liblinear take more than two classes.
        multi_class = getattr(fitted, "multi_class", None)
        if len(coefficients) == 1:
            factor = 2 if multi_class == "multinomial" else 1
            return Linear(factor * coefficients, factor * intercepts, Link.LOGIT)
        one_against_rest = multi_class == "ovr" or fitted.solver == "liblinear"
        link = Link.LOGIT_OF_EACH if one_against_rest else Link.SOFTMAX
        return Linear(coefficients, intercepts, link)
