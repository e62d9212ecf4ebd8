"""From procedures and models back to the estimators that users know."""

from typing import Any

from msgspec import structs
from sklearn.base import clone

from heldout.estimators.blend import BlendEstimator
from heldout.estimators.built_in import unfitted_learner
from heldout.estimators.feature_sets import on_feature_set
from heldout.estimators.prepared import Prepared, fitted_candidate
from heldout.estimators.tuned import Tuned
from heldout.fitting.procedure import Procedure
from heldout.model.model import Blend, Model


def unfitted_estimator(procedure: Procedure) -> Any:
    estimator = unfitted_learner(procedure.learner)
    if procedure.steps is not None:
        estimator = Prepared(estimator, **procedure.steps.options())
    if procedure.tuning is not None:
        estimator = Tuned(estimator, **procedure.tuning.options())
    return on_feature_set(estimator, procedure.feature_set)


def fitted_estimator(model: Model) -> Any:
    """The estimator that predicts as the model does. A clone of it refits the whole procedure."""
    whole = structs.replace(model, feature_set=None)
    if isinstance(model.predictor, Blend):
        return on_feature_set(_fitted_blend(model.predictor, whole), model.feature_set)
    estimator = fitted_candidate(structs.replace(whole, decision=None, search=None))
    if model.search is not None:
        estimator = Tuned(clone(estimator, safe=False), **model.search.options.value)._hold(whole)
    return on_feature_set(estimator, model.feature_set)


def _fitted_blend(blend: Blend, model: Model) -> BlendEstimator:
    assert model.learned.settings is not None
    members = {name: fitted_estimator(member) for name, member in blend.members.items()}
    return BlendEstimator(members, **model.learned.settings.value)._hold(model)
