"""From the ``models`` argument to named procedures."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from sklearn.base import BaseEstimator, clone, is_classifier, is_regressor

from heldout.dataset.dataset import Dataset
from heldout.errors import InputError, quote
from heldout.estimators.around import AroundModel
from heldout.estimators.base import procedure_of, request_of
from heldout.estimators.convert import unfitted_estimator
from heldout.learners.catalogue import automatic
from heldout.metrics.custom import Metric
from heldout.predictions import BASELINE, LAST_VALUE
from heldout.procedure.assembly import Request, assemble, note_on_size
from heldout.procedure.procedure import Procedure

AUTO = "auto"


def line_up(
    models: Any, data: Dataset, metric: str | Metric
) -> tuple[dict[str, Procedure], list[str]]:
    """Return the procedures, and notes on how built-in ones were adapted to the table."""
    notes: list[str] = []
    if isinstance(models, Mapping):
        named = {str(name): request_of(model) or model for name, model in models.items()}
    else:
        named, notes = _name_each(models if isinstance(models, list | tuple) else [models], data)
    if not named:
        raise InputError('There is no model to evaluate. Name one, or pass "auto".')
    for name in {BASELINE, LAST_VALUE} & set(named):
        raise InputError(f"The name {quote(name)} belongs to the baseline. Choose another.")

    procedures = {}
    for name, model in named.items():
        if isinstance(model, Request):
            procedures[name] = assemble(model, data, metric)
            if note := note_on_size(model, data):
                notes.append(note)
        else:
            model = _with_names_resolved(model, data, metric)
            _check(name, model, data)
            procedures[name] = procedure_of(model)
    return procedures, list(dict.fromkeys(notes))


def has_classifier(models: Any) -> bool:
    """Whether one of the models is a user's classifier, so that a target of text holds labels."""
    if isinstance(models, Mapping):
        models = list(models.values())
    listed = models if isinstance(models, list | tuple) else [models]
    return any(isinstance(model, BaseEstimator) and is_classifier(model) for model in listed)


def _name_each(models: list[Any] | tuple[Any, ...], data: Dataset) -> tuple[dict, list[str]]:
    """Name the models of a list, and spell out ``"auto"``.

    A built-in that the list also has by itself, perhaps with other options, takes the place of the
    one that ``"auto"`` brings. A bare name that comes twice counts once.
    """
    named: dict[str, Any] = {}
    from_auto: set[str] = set()
    notes: list[str] = []
    for model in models:
        request = request_of(model)
        if request is None:
            named[_unused(_name_of(model), named)] = model
        elif request.name == AUTO:
            names, notes = automatic(data)
            new = {name: replace(request, name=name) for name in names if name not in named}
            named |= new
            from_auto |= new.keys()
        elif request.name in from_auto and not isinstance(model, str):
            named[request.name] = request
            from_auto.remove(request.name)
        elif not isinstance(model, str) or (model not in named and model != BASELINE):
            named[_unused(request.name, named)] = request
    return named, notes


def _name_of(model: Any) -> str:
    """The name of the built-in, or of the estimator's class, that does the predicting."""
    if isinstance(model, str):
        return model
    if isinstance(model, AroundModel):
        return _name_of(model.model)
    if not isinstance(model, type) and hasattr(model, "steps"):
        return _name_of(model.steps[-1][1])
    return type(model).__name__


def _unused(name: str, taken: Mapping[str, Any]) -> str:
    numbered = (f"{name}_{number}" for number in range(2, len(taken) + 2))
    return name if name not in taken else next(each for each in numbered if each not in taken)


def _with_names_resolved(model: Any, data: Dataset, metric: str | Metric) -> Any:
    """Set up any built-in that is named deep inside an estimator, so that it has the run's task."""
    if not isinstance(model, BaseEstimator):
        return model
    resolved: dict[str, Any] = {}
    for path, part in sorted(model.get_params().items()):  # a part sorts before those inside it
        request = request_of(part) if isinstance(part, AroundModel) else None
        if request is not None and not any(path.startswith(f"{outer}__") for outer in resolved):
            resolved[path] = unfitted_estimator(assemble(request, data, metric))
    return clone(model).set_params(**resolved) if resolved else model


def _check(name: str, model: Any, data: Dataset) -> None:
    if isinstance(model, type):
        raise InputError(f"Pass an instance, {model.__name__}(), not the class itself.")
    if not (hasattr(model, "fit") and hasattr(type(model), "predict")):
        raise InputError(
            f"A model must be a built-in name or have fit and predict, but {quote(name)} is a "
            f"{type(model).__name__}. The order is evaluate(models, X, y)."
        )
    other, is_for_other = "regression", is_regressor
    if data.target.classes is None:
        other, is_for_other = "classification", is_classifier
    if isinstance(model, BaseEstimator) and is_for_other(model):
        raise InputError(
            f"{quote(name)} is a model for {other}, but the task for {quote(data.target.name)} is "
            f'{data.target.task}. Use another model, or pass task="{other}".'
        )
