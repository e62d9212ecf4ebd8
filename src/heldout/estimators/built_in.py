"""A built-in learner as an estimator, which is what stands innermost in a result's model."""

from typing import Any, Self

import numpy as np
from sklearn.utils import Tags

from heldout.estimators.base import ModelEstimator, set_task
from heldout.fitting.procedure import Procedure
from heldout.learners.base import BuiltIn, Learner, Traits
from heldout.learners.catalogue import LEARNER_TYPES, built_in_of
from heldout.learners.foreign import ForeignLearner
from heldout.learners.tree import TreeLearner
from heldout.model.model import Model
from heldout.model.predictors.ensemble import Ensemble
from heldout.model.predictors.estimators import Foreign, SingleTree
from heldout.model.predictors.linear import Linear
from heldout.tasks.catalogue import TASKS


class BuiltInEstimator(ModelEstimator):
    """A built-in with fixed settings, which takes prepared rows.

    ``get_params`` and ``set_params`` also know each setting by its own name. A fitted ``linear``
    has ``coef_`` and ``intercept_``, and a ``forest`` has ``feature_importances_``.
    """

    def __init__(self, name: str, task: str, settings: dict[str, Any]) -> None:
        self.name = name
        self.task = task
        self.settings = settings

    @property
    def coef_(self) -> np.ndarray:
        coefficients = self._predictor(Linear).coefficients
        return coefficients if hasattr(self, "classes_") else coefficients[0]

    @property
    def intercept_(self) -> np.ndarray | float:
        intercepts = self._predictor(Linear).intercepts
        return intercepts if hasattr(self, "classes_") else float(intercepts[0])

    @property
    def feature_importances_(self) -> np.ndarray:
        importances = self._predictor(Ensemble).importances
        if importances is None:
            raise AttributeError(f"{self.name} has no feature_importances_")
        return importances

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        own = super().get_params(deep=False)
        return own | self._learner.parameters() if deep else own

    def set_params(self, **params: Any) -> Self:
        for name in self.get_params(deep=False).keys() & params.keys():
            setattr(self, name, params.pop(name))
        self.settings = self._learner.with_settings(params).settings
        return self

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = True
        set_task(tags, self._learner.task)
        return tags

    @property
    def _learner(self) -> BuiltIn:
        return LEARNER_TYPES[self.name](TASKS[self.task], self.settings)

    @property
    def _traits(self) -> Traits:
        return self._learner.traits

    def _procedure(self) -> Procedure:
        return Procedure(self._learner)

    def _task(self) -> str:
        return self.task

    def _will_offer(self, method: str) -> bool:
        learner = self._learner
        return learner.gives_probabilities if method == "predict_proba" else learner.gives_scores

    def _predictor(self, kind: type) -> Any:
        predictor = self._fitted().predictor
        if not isinstance(predictor, kind):
            raise AttributeError(f"{self.name} has no such attribute")
        return predictor


def unfitted_learner(learner: Learner) -> Any:
    """The estimator that stands for a learner."""
    if isinstance(learner, TreeLearner | ForeignLearner):
        return learner.estimator
    assert isinstance(learner, BuiltIn)
    return BuiltInEstimator(learner.name, learner.task.name, learner.settings)


def fitted_learner(model: Model) -> Any:
    """The fitted estimator that stands for a model's predictor, and takes prepared rows."""
    if model.learned.learner is None:
        assert isinstance(model.predictor, Foreign | SingleTree)
        return model.predictor.estimator
    schema = model.schema
    if schema is not None and model.preparation is not None:
        schema = model.preparation.output_schema(schema)
    alone = Model(None, schema, None, model.learned, None, model.target)
    return unfitted_learner(built_in_of(model))._hold(alone)
