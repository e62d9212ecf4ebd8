"""``naive_bayes``: normal distributions for a dense table, and counts for a sparse one."""

from typing import Any, ClassVar

from scipy import sparse
from sklearn.naive_bayes import GaussianNB, MultinomialNB

from heldout.data.dataset import Dataset
from heldout.learners.scikit import ScikitLearner
from heldout.learners.settings import Settings
from heldout.model.predictors.linear import Gaussian, Linear
from heldout.tasks.losses import Link


class NaiveBayesLearner(ScikitLearner):
    """The setting ``alpha``, which only the kind for counts has, selects that kind."""

    name = "naive_bayes"
    estimators: ClassVar = {"classifier": GaussianNB}

    @classmethod
    def settings_for(cls, data: Dataset) -> Settings:
        return {"alpha": 1} if sparse.issparse(data.X) else {}

    def grid(self, data: Dataset) -> dict[str, list[Any]]:
        return {self.complexity: [1, 0.1, 0.01] if self.of_counts else [0.01, 1e-6, 0.1, 0.5]}

    @property
    def of_counts(self) -> bool:
        return "alpha" in self.settings

    @property
    def complexity(self) -> str:
        return "alpha" if self.of_counts else "var_smoothing"

    def default_estimator(self) -> Any:
        return MultinomialNB() if self.of_counts else super().default_estimator()

    def convert(self, fitted: Any) -> Linear | Gaussian:
        if self.of_counts:
            return Linear(fitted.feature_log_prob_, fitted.class_log_prior_, Link.SOFTMAX)
        return Gaussian(fitted.class_prior_.astype(float), fitted.theta_, fitted.var_)
