"""From the ``models`` argument to named estimators."""

from collections.abc import Mapping
from typing import Any

from sklearn.base import BaseEstimator, is_classifier, is_regressor

from heldout.dataset.dataset import Dataset
from heldout.errors import InputError, quote, unknown
from heldout.metrics.custom import Metric
from heldout.models.assembly import Extras, assemble
from heldout.models.catalogue import BUILT_IN, LARGE, automatic, design_of
from heldout.models.tuning.candidates import paths_to
from heldout.predictions import BASELINE, LAST_VALUE


def line_up(
    models: Any, data: Dataset, metric: str | Metric, extras: Extras
) -> tuple[dict[str, Any], list[str]]:
    """The estimators, and notes on how built-in ones were adapted to the data."""
    notes: list[str] = []
    if isinstance(models, Mapping):
        named = {str(name): model for name, model in models.items()}
    else:
        named = {}
        for model in models if isinstance(models, list | tuple) else [models]:
            listed = [model]
            if isinstance(model, str) and model == "auto":
                listed, notes = automatic(data)
            for each in listed:
                if not (isinstance(each, str) and (each in named or each == BASELINE)):
                    named[_unused(_name_of(each), named)] = each
    if not named:
        raise InputError('There is no model to evaluate. Name one, or pass "auto".')
    for name in {BASELINE, LAST_VALUE} & set(named):
        raise InputError(f"The name {quote(name)} belongs to the baseline. Choose another.")
    for name in set(extras.grids) - {model for model in named.values() if isinstance(model, str)}:
        raise unknown("model in this run for the grid", name, named)
    for name, model in named.items():
        if not isinstance(model, str):
            _check(name, model, data)
            continue
        if model not in BUILT_IN:
            raise unknown("built-in model", model, BUILT_IN)
        design = design_of(model, data)
        named[name] = assemble(model, design, data, metric, extras)
        if design.adapted:
            notes.append(f"For this many rows, {name} {design.adapted}.")
        elif design.grid and len(data) > LARGE:
            notes.append(f"For this many rows, {name} is tuned on one inner split.")
    return named, notes


def richer_model(data: Dataset) -> Any:
    """A small forest, to find out whether a model leaves something unlearned."""
    forest = assemble("forest", design_of("forest", data), data, "auto", Extras())
    return forest.set_params(**{paths_to("n_estimators", forest.get_params())[0]: 40})


def _name_of(model: Any) -> str:
    """A built-in's own name, or the class of the estimator that does the predicting."""
    if isinstance(model, str):
        return model
    if not isinstance(model, type) and hasattr(model, "steps"):
        return _name_of(model.steps[-1][1])
    wraps = type(model).__module__.startswith("heldout.") and hasattr(model, "model")
    return _name_of(model.model) if wraps else type(model).__name__


def _unused(name: str, taken: Mapping[str, Any]) -> str:
    numbered = (f"{name}_{number}" for number in range(2, len(taken) + 2))
    return name if name not in taken else next(each for each in numbered if each not in taken)


def _check(name: str, model: Any, data: Dataset) -> None:
    if isinstance(model, type):
        raise InputError(f"Pass an instance, {model.__name__}(), not the class itself.")
    if not (hasattr(model, "fit") and hasattr(type(model), "predict")):
        raise InputError(
            f"A model must be a built-in name or have fit and predict, but {quote(name)} is a "
            f"{type(model).__name__}. The order is evaluate(models, X, y)."
        )
    other, is_other = ("regression", is_regressor)
    if data.target.classes is None:
        other, is_other = "classification", is_classifier
    if isinstance(model, BaseEstimator) and is_other(model):
        raise InputError(
            f"{quote(name)} is a model for {other}, but the task for {quote(data.target.name)} is "
            f'{data.target.task}. Use another model, or pass task="{other}".'
        )
