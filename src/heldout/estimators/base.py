"""What the estimators that fit a procedure, and then hold its model, have in common."""

from typing import Any, ClassVar, Self

import numpy as np
from sklearn.base import BaseEstimator, MetaEstimatorMixin, is_classifier
from sklearn.metrics import accuracy_score, r2_score
from sklearn.utils import ClassifierTags, RegressorTags, Tags, get_tags
from sklearn.utils.metaestimators import available_if
from sklearn.utils.validation import check_is_fitted

from heldout.data.far_values import in_words
from heldout.data.features import Features, as_features, index_of
from heldout.data.fit_input import (
    ROLE_REQUESTS,
    read_fit_input,
    read_new_rows,
    state_of_today,
    warn_of_typing,
)
from heldout.data.new_rows import CAUTIONS, read_for
from heldout.errors import warn
from heldout.estimators.feature_sets import with_text_names
from heldout.fitting.assembly import assemble
from heldout.fitting.blending import AnyProcedure
from heldout.fitting.procedure import Procedure
from heldout.inference.study import FitDetails
from heldout.learners.catalogue import built_in_of
from heldout.learners.foreign import learner_of
from heldout.learners.preparation.training import Training
from heldout.model.foreign.fit import as_given
from heldout.model.foreign.parts import Wrapper, is_ours
from heldout.model.model import Model, read_model
from heldout.model.predictors.estimators import Foreign, SingleTree
from heldout.model.predictors.linear import Linear
from heldout.plain_data import FORMAT, Packed, pack
from heldout.seeds import draw_seed
from heldout.tasks.catalogue import task_for_estimator
from heldout.tasks.target import Predicted, Target
from heldout.tasks.task import Task


class ModelEstimator(Wrapper, BaseEstimator):
    """A subclass says which procedure its parameters stand for."""

    __metadata_request__fit: ClassVar = ROLE_REQUESTS
    _model: Model

    def fit(
        self,
        X: Any,
        y: Any,
        sample_weight: Any = None,
        groups: Any = None,
        time: Any = None,
        gap: int | None = None,
    ) -> Self:
        """Fit it. The weights, groups and times reach every step and every inner split.

        ``gap`` is that of ``ForwardChaining``, for all inner splits. Given with no ``time``, it
        says that the rows are in time order.
        """
        name = name_in(self)
        task = "auto" if name else self._task()
        roles = {"sample_weight": sample_weight, "groups": groups, "time": time, "gap": gap}
        data = read_fit_input(self, X, y, task, **roles)
        treats_outliers = self.get_params(deep=False).get("outliers") is not None
        data, far = (data, {}) if treats_outliers else data.without_far_values()
        procedure = assemble(name, data, **options_around(self)) if name else self._procedure()
        if isinstance(procedure, Procedure):
            procedure = with_text_names(procedure, data.X)
        seed = draw_seed(getattr(self, "random_state", None))
        self._model = procedure.fit(Training.of_all(data), seed)
        if self._model.schema is not None:
            warn_of_typing(data)
            if far:
                where = in_words(far, index_of(data.X), "the rest of their columns")
                warn(f"{where} Such a cell is taken as missing.")
        return self

    def predict(self, X: Any) -> np.ndarray:
        if self._fitted().only_prepares_for_foreign:
            return self._innermost().predict(self._prepare(X))
        labels = self._own_predictions(X).pred
        assert labels is not None
        return self._model.target.decode(labels)

    @available_if(lambda self: self._offers("predict_proba"))
    def predict_proba(self, X: Any) -> np.ndarray:
        if self._fitted().only_prepares_for_foreign and not self._model.target.task.has_order:
            return self._innermost().predict_proba(self._prepare(X))
        return np.asarray(self._own_predictions(X).proba)

    @available_if(lambda self: self._offers("decision_function"))
    def decision_function(self, X: Any) -> np.ndarray:
        rows, predictor = self._prepare(X), self._model.predictor
        if isinstance(predictor, Foreign):
            return predictor.estimator.decision_function(rows)
        if isinstance(predictor, Linear):
            scores = predictor.raw(rows)
        else:
            scores = np.asarray(predictor.predict(rows, self._model.target).score)
        return scores[:, -1] if self._model.target.n_classes == 2 else scores

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """Accuracy or R², as for any scikit-learn estimator."""
        scorer = accuracy_score if is_classifier(self) else r2_score
        return float(scorer(y, self.predict(X), sample_weight=sample_weight))

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "_model")

    def __getstate__(self) -> dict[str, Any]:
        """Hold the model in its stored form, so that it outlives changes to our classes."""
        state = dict(vars(self))
        state.pop(CAUTIONS, None)
        if "_model" in state:
            packed = pack(self._model)
            state["_model"] = [packed.text, packed.attachments]
        return state | {"_format": FORMAT}

    def __setstate__(self, state: dict[str, Any]) -> None:
        self.__dict__.update(state_of_today(self, state))
        if "_model" in state:
            self._model = read_model(Packed(*vars(self)["_model"]))

    def _task(self) -> str:
        """The name of its task, where it names no built-in."""
        return task_for_estimator(self).name

    def _layer(self) -> dict[str, Any]:
        """Its options as an argument of ``assemble``, if it is a layer around a ``model``."""
        return {}

    def _procedure(self) -> AnyProcedure:
        """The procedure that it stands for, where it names no built-in."""
        raise NotImplementedError

    def _will_offer(self, method: str) -> bool:
        """Whether it will have this method once it is fitted."""
        raise NotImplementedError

    def _offers(self, method: str) -> bool:
        if not self.__sklearn_is_fitted__():
            return self._will_offer(method)
        decision = self._model.decision
        if decision is not None and decision.calibration is not None:
            return method == "predict_proba"
        if self._model.learned.learner is None:
            return hasattr(self._innermost(), method)
        learner = built_in_of(self._model)
        return learner.gives_probabilities if method == "predict_proba" else learner.gives_scores

    def _hold(self, model: Model) -> Self:
        """Take a model that was fitted elsewhere, and set what ``fit`` would have."""
        self._model = model
        if model.target.classes is not None:
            self.classes_ = model.target.classes
        if model.schema is not None:
            self.n_features_in_ = model.schema.width
            if model.schema.named:
                self.feature_names_in_ = np.array(model.schema.names, dtype=object)
        else:
            for name in ("n_features_in_", "feature_names_in_"):
                if hasattr(self._innermost(), name):
                    setattr(self, name, getattr(self._innermost(), name))
        return self

    def _fitted(self) -> Model:
        check_is_fitted(self)
        return self._model

    def _checked_rows(self, X: Any) -> Features:
        schema = self._fitted().schema
        return as_features(X) if schema is None else read_for(self, schema, read_new_rows(self, X))

    def _own_predictions(self, X: Any) -> Predicted:
        return self._predicted(X, self._fitted().target)

    def _predicted(self, X: Features, target: Target) -> Predicted:
        model = self._fitted()
        if model.schema is not None:
            X = read_new_rows(self, X)
            if predicted := model.predict_if_ordinary(model.schema, X, target):
                return predicted
        return model.predict(self._checked_rows(X), target)

    def _details(self) -> FitDetails:
        return self._model.details()

    def _innermost(self) -> Any:
        predictor = self._model.predictor
        return predictor.estimator if isinstance(predictor, Foreign | SingleTree) else None

    def _prepare(self, X: Features) -> Features:
        rows, predictor = self._fitted().prepare(self._checked_rows(X)), self._model.predictor
        return as_given(rows, predictor.names) if isinstance(predictor, Foreign) else rows


def name_in(model: Any) -> str | None:
    """The built-in that a model names, by itself or within one ``Prepared`` and one ``Tuned``."""
    layers = _layers_around_the_core(model)
    core = layers[-1].model if layers else model
    is_each_once = len(options_around(model)) == len(layers)
    return core if isinstance(core, str) and is_each_once else None


def options_around(model: Any) -> dict[str, Any]:
    """The options of those layers, as arguments of ``assemble``."""
    return {
        key: value
        for each in _layers_around_the_core(model)
        for key, value in each._layer().items()
    }


def _layers_around_the_core(model: Any) -> list[Any]:
    return (
        [model, *_layers_around_the_core(model.model)] if _is_own(model) and model._layer() else []
    )


def set_task(tags: Tags, task: Task | type[Task]) -> None:
    tags.estimator_type = task.estimator_type
    tags.classifier_tags = ClassifierTags() if task.estimator_type == "classifier" else None
    tags.regressor_tags = RegressorTags() if task.estimator_type == "regressor" else None


def procedure_of(estimator: Any) -> Procedure:
    """The procedure that an estimator stands for. A blend is fitted as a user's own would be."""
    if _is_own(estimator) and name_in(estimator) is None:
        procedure = estimator._procedure()
        if isinstance(procedure, Procedure):
            return procedure
    return Procedure(learner_of(estimator))


def _is_own(estimator: Any) -> bool:
    """A user's subclass may fit differently, and so counts as foreign."""
    return isinstance(estimator, ModelEstimator) and is_ours(estimator)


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
