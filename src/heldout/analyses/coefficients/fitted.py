"""What an equation needs of a fitted linear model, be it ``linear`` or a user's own."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
from msgspec import structs
from scipy import sparse
from sklearn import linear_model
from sklearn.pipeline import Pipeline

from heldout.analyses.coefficients.design import Design, design_by_watching, design_from_steps
from heldout.data.dataset import Dataset
from heldout.data.features import Features
from heldout.errors import InputError
from heldout.learners.base import Learner
from heldout.learners.foreign import ForeignLearner
from heldout.learners.linear import LinearLearner
from heldout.learners.preparation.prepare import Steps
from heldout.learners.preparation.training import Training
from heldout.model.foreign.fit import as_given
from heldout.model.foreign.logistic import has_lasso, penalty_of
from heldout.model.foreign.parts import Wrapper, steps_of
from heldout.model.foreign.predict import unwrap
from heldout.model.foreign.private import BaseSearchCV
from heldout.model.model import Model
from heldout.model.predictors.estimators import Foreign
from heldout.model.predictors.linear import Linear
from heldout.tasks.catalogue import TASKS
from heldout.tasks.losses import Link

WITH_INTERVALS = (
    linear_model.LinearRegression,
    linear_model.LogisticRegression,
    linear_model.Ridge,
    linear_model.RidgeCV,
)
LINEAR = (
    *WITH_INTERVALS,
    linear_model.ElasticNet,
    linear_model.ElasticNetCV,
    linear_model.Lasso,
    linear_model.LassoCV,
    linear_model.LogisticRegressionCV,
)


@dataclass(frozen=True, eq=False)
class LinearFit:
    linear: Linear
    design: Design
    estimator: Any
    """scikit-learn's, for its settings."""
    training_rows: Callable[[], Dataset]
    """Gives the rows as the fit saw them, or raises ``InputError``."""

    @property
    def penalty(self) -> float:
        """The ridge penalty. Raises ``InputError`` for a fit that is of another kind."""
        settings = vars(self.estimator)
        is_logistic = type(self.estimator) is linear_model.LogisticRegression
        is_lasso = is_logistic and has_lasso(self.estimator)
        if type(self.estimator) not in WITH_INTERVALS or is_lasso or settings.get("positive"):
            raise InputError("they are known only for a ridge penalty, or for none")
        if settings.get("class_weight") is not None:
            raise InputError("the classes were reweighted")
        if is_logistic:
            return penalty_of(self.estimator)
        return float(np.ravel(settings.get("alpha_", settings.get("alpha", 0.0)))[0])


def is_linear(learner: Learner) -> bool:
    """Whether a fit of this learner will be a linear model, at the end of any pipeline."""
    if not isinstance(learner, ForeignLearner):
        return isinstance(learner, LinearLearner)
    estimator = learner.estimator
    while isinstance(estimator, Pipeline | BaseSearchCV):
        estimator = estimator[-1] if isinstance(estimator, Pipeline) else estimator.estimator
    return type(estimator) in LINEAR


def linear_fit(model: Model, data: Dataset, seed: int) -> LinearFit:
    """Look into a model that was fitted on all the rows with this seed."""
    data, predictor = data.with_columns(model.feature_set), model.predictor
    learner = LinearLearner(TASKS[model.target.task.name])
    prepared = partial(_prepared_rows, model, data, seed)
    if isinstance(predictor, Linear):
        assert model.learned.settings is not None
        estimator = learner.with_settings(model.learned.settings.value).estimator(0)
        fit = LinearFit(predictor, design_from_steps(model, data), estimator, prepared)
    else:
        assert isinstance(predictor, Foreign)
        *wrappers, final = unwrap(predictor.estimator)
        if type(final) not in LINEAR:
            raise InputError("its search chose a model that is not linear")
        through = partial(_through, wrappers, predictor.names)
        if any(isinstance(each, Pipeline | Wrapper) for each in wrappers):
            given = data.as_given() if model.schema is None else data
            design = design_by_watching(lambda X: through(_as_predictor_takes(model, X)), given)
        else:
            design = design_from_steps(model, data)
        rows = partial(_transformed_rows, prepared, through, wrappers)
        fit = LinearFit(learner.convert(final), design, final, rows)
    if fit.linear.link is Link.LOGIT_OF_EACH:
        raise InputError("it sets each class against the rest, and then rescales the probabilities")
    return fit


def _as_predictor_takes(model: Model, X: Features) -> Features:
    """Prepare rows that have only the columns of the model's feature set."""
    return structs.replace(model, feature_set=None).prepare(X)


def _through(wrappers: list[Any], names: list[str] | None, X: Features) -> Features:
    """Pass rows through all that a user has put around an estimator."""
    X = as_given(X, names)
    for layer in wrappers:
        if isinstance(layer, Wrapper):
            X = layer._prepare(X)
        for step in steps_of(layer)[:-1]:
            X = step.transform(X) if hasattr(step, "transform") else X
    return X


def _prepared_rows(model: Model, data: Dataset, seed: int) -> Dataset:
    """Learn the preparation again, since training rows have target means of their own."""
    if model.preparation is None:
        return data.as_given().renumbered()
    steps = Steps(**model.preparation.options.value)
    if steps.resample is not None:
        raise InputError("the classes were resampled")
    prepared = Training.of_all(data).prepared(steps, seed, takes_terms=False)
    return prepared.data


def _transformed_rows(
    prepared: Callable[[], Dataset], through: Callable[[Features], Features], wrappers: list[Any]
) -> Dataset:
    steps = [step for layer in wrappers for step in steps_of(layer)]
    if any(hasattr(step, "fit_resample") for step in steps):
        raise InputError("the classes were resampled")
    rows = prepared()
    X = through(rows.X)
    return replace(rows, X=X.toarray() if sparse.issparse(X) else np.asarray(X, dtype=float))
