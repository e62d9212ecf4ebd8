"""What ``Prepared`` and ``Tuned`` have in common: each stands around a ``model``."""

from typing import Any

from sklearn.base import MetaEstimatorMixin
from sklearn.utils import Tags, get_tags

from heldout.estimators.base import ModelEstimator, name_in, set_task


class AroundModel(MetaEstimatorMixin, ModelEstimator):
    """A classifier or a regressor, whichever its model is. With a name, the target decides."""

    model: Any

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = True
        if name_in(self) is not None:
            tags.input_tags.allow_nan = tags.input_tags.string = True
            if self.__sklearn_is_fitted__():
                set_task(tags, self._model.target.task)
            return tags
        inner = get_tags(self.model)
        tags.estimator_type = inner.estimator_type
        tags.classifier_tags, tags.regressor_tags = inner.classifier_tags, inner.regressor_tags
        if tags.classifier_tags is not None:
            tags.classifier_tags.multi_label = False
        tags.input_tags = inner.input_tags
        tags.input_tags.pairwise = False
        return tags

    def _task(self) -> str:
        return self.model._task() if isinstance(self.model, ModelEstimator) else super()._task()

    def _options(self) -> dict[str, Any]:
        return {
            name: value for name, value in self.get_params(deep=False).items() if name != "model"
        }

    def _will_offer(self, method: str) -> bool:
        if isinstance(self.model, str):
            return method == "predict_proba"
        return hasattr(self.model, method)
