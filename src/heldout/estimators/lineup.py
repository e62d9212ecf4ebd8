"""From the ``models`` argument to named procedures."""

import copy
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from sklearn.base import BaseEstimator, clone, is_classifier
from sklearn.frozen import FrozenEstimator
from sklearn.utils import get_tags

from heldout.data.dataset import Dataset
from heldout.errors import InputError, quote
from heldout.estimators.base import AroundModel, name_in, options_around, procedure_of
from heldout.estimators.convert import unfitted_estimator
from heldout.fitting.assembly import assemble, note_on_size
from heldout.fitting.blending import OPTIONS
from heldout.fitting.procedure import Procedure
from heldout.fitting.tuning import Tuning
from heldout.inference.study import BASELINE, BASELINES
from heldout.learners.catalogue import automatic
from heldout.model.foreign.adapted_booster import AdaptedBooster
from heldout.model.foreign.parts import is_estimator, open_parameters, steps_of
from heldout.model.model import BLEND
from heldout.tasks.catalogue import task_for_estimator
from heldout.tasks.metrics.custom import Metric

AUTO = "auto"


@dataclass(frozen=True)
class LineUp:
    procedures: dict[str, Procedure]
    blends: dict[str, Tuning]
    """The options of each blend."""
    from_auto: set[str]
    """The names that only ``"auto"`` brought."""
    notes: list[str]
    adaptations: dict[str, str]
    """Of the notes, those on how a built-in was adapted to the table, by its name."""


@dataclass(frozen=True)
class Named:
    """An estimator in a list of models, under a name that a configuration file gave it."""

    name: str
    model: Any


def line_up(models: Any, data: Dataset, metric: str | Metric) -> LineUp:
    """Set up each model for the table, under its name."""
    notes: list[str] = []
    from_auto: set[str] = set()
    if isinstance(models, Mapping):
        named = {str(name): model for name, model in models.items()}
    else:
        listed = models if isinstance(models, list | tuple) else [models]
        named, from_auto, notes = _name_each(listed, data)
    if not named:
        raise InputError('There is no model to evaluate. Name one, or pass "auto".')
    for name in set(BASELINES) & set(named):
        raise InputError(f"The name {quote(name)} belongs to the baseline. Choose another.")

    procedures, blends, adaptations = {}, {}, {}
    for name, model in named.items():
        built_in, options = name_in(model), options_around(model)
        if built_in == BLEND:
            others = [each for each in named.values() if name_in(each) not in (None, BLEND)]
            blends[name] = _blend_options(options, others, data, metric)
        elif built_in is not None:
            procedure = procedures[name] = assemble(built_in, data, metric, **options)
            has_own_cv = "cv" in options.get("tuning", {})
            if note := note_on_size(built_in, procedure.learner, data, has_own_cv=has_own_cv):
                adaptations[name] = note
        else:
            model = _with_names_resolved(model, data, metric)
            _check(name, model, data)
            procedures[name] = procedure_of(model)
            if isinstance(model, FrozenEstimator) and _gives_only_scores(model):
                procedures[name] = replace(procedures[name], tuning=Tuning(calibrate="sigmoid"))
    notes = list(dict.fromkeys([*notes, *adaptations.values()]))
    return LineUp(procedures, blends, from_auto, notes, adaptations)


def _gives_only_scores(model: Any) -> bool:
    return hasattr(model, "decision_function") and not hasattr(model, "predict_proba")


def _blend_options(
    around: dict[str, Any], others: list[Any], data: Dataset, metric: str | Metric
) -> Tuning:
    """Take the options of the decision. Any others must be there for the other models too."""
    steps_of_others = [options_around(each).get("steps") for each in others]
    if "steps" in around and around["steps"] not in steps_of_others:
        raise InputError("blend has no preparation of its own. Prepare the models that it mixes.")
    options = dict(around.get("tuning", {}))
    if options.get("grid"):
        raise InputError("blend has no settings to tune. Give the grid to a model that it mixes.")
    if "top" in options:
        raise InputError("For a blend, give the budget to the run: evaluate(..., top=).")
    options.setdefault("metric", metric)
    tuning = Tuning(**{name: value for name, value in options.items() if name in OPTIONS})
    tuning.check_decision(data.target, gives_probabilities=True)
    return tuning


def has_classifier(models: Any) -> bool:
    """Whether one of the models is a user's classifier, so that a target of text holds labels."""
    if isinstance(models, Mapping):
        models = list(models.values())
    listed = models if isinstance(models, list | tuple) else [models]
    listed = [model.model if isinstance(model, Named) else model for model in listed]
    return any(_has_tags(model) and is_classifier(model) for model in listed)


def _has_tags(model: Any) -> bool:
    return hasattr(type(model), "__sklearn_tags__")


def _name_each(models: Sequence[Any], data: Dataset) -> tuple[dict, set[str], list[str]]:
    """Name the models of a list, and spell out ``"auto"``. Also return its names and its notes.

    A built-in that the list also has by itself, perhaps with other options, takes the place of the
    one that ``"auto"`` brings. A bare name that comes twice counts once.
    """
    named: dict[str, Any] = {}
    from_auto: set[str] = set()
    notes: list[str] = []
    for model in models:
        built_in = name_in(model)
        if isinstance(model, Named):
            named[_unused(model.name, named)] = model.model
        elif built_in is None:
            named[_unused(_name_of(model), named)] = model
        elif built_in == AUTO:
            names, notes = automatic(data)
            new = {name: _around(model, name) for name in (*names, BLEND) if name not in named}
            named |= new
            from_auto |= new.keys()
        elif built_in in from_auto and not isinstance(model, str):
            named[built_in] = model
            from_auto.remove(built_in)
        elif not isinstance(model, str) or (model not in named and model != BASELINE):
            named[_unused(built_in, named)] = model
    return named, from_auto, notes


def _around(model: Any, name: str) -> Any:
    """Return the layers of a model around another built-in's name."""
    return (
        name
        if isinstance(model, str)
        else copy.copy(model).set_params(model=_around(model.model, name))
    )


def _name_of(model: Any) -> str:
    """The name of the built-in, or of the estimator's class, that does the predicting."""
    if isinstance(model, str):
        return model
    if isinstance(model, AroundModel):
        return _name_of(model.model)
    if isinstance(model, AdaptedBooster):
        return _name_of(model.booster)
    if isinstance(model, FrozenEstimator):
        return _name_of(model.estimator)
    if steps := steps_of(model):
        return _name_of(steps[-1])
    return type(model).__name__


def _unused(name: str, taken: Mapping[str, Any]) -> str:
    numbered = (f"{name}_{number}" for number in range(2, len(taken) + 2))
    return name if name not in taken else next(each for each in numbered if each not in taken)


def _with_names_resolved(model: Any, data: Dataset, metric: str | Metric) -> Any:
    """Set up any built-in that is named deep inside an estimator, so that it has the run's task."""
    if not isinstance(model, BaseEstimator):
        return model
    resolved: dict[str, Any] = {}
    for path, part in sorted(open_parameters(model).items()):  # a part sorts before those inside it
        name = name_in(part) if isinstance(part, AroundModel) else None
        if name is not None and not any(path.startswith(f"{outer}__") for outer in resolved):
            procedure = assemble(name, data, metric, **options_around(part))
            resolved[path] = unfitted_estimator(procedure)
    return clone(model).set_params(**resolved) if resolved else model


def _can_predict(model: Any) -> bool:
    """A wrapper may get ``predict`` from what it holds, and a stack only once it is fitted."""
    return callable(getattr(model, "predict", None)) or hasattr(type(model), "predict")


def _check(name: str, model: Any, data: Dataset) -> None:
    if isinstance(model, type):
        raise InputError(f"Pass an instance, {model.__name__}(), not the class itself.")
    if not (is_estimator(model) and _can_predict(model)):
        raise InputError(
            f"A model must be a built-in name or have fit and predict, but {quote(name)} is a "
            f"{type(model).__name__}. The order is evaluate(models, X, y)."
        )
    own_type = get_tags(model).estimator_type if _has_tags(model) else None
    if data.target.event is not None and own_type != data.task.estimator_type:
        raise InputError(
            f"{quote(name)} is no regressor. For survival, a model of your own must be one, and is "
            "fitted to pseudo-values of the risk. Judge any other model's risks with heldout.score."
        )
    if own_type in ("classifier", "regressor") and own_type != data.task.estimator_type:
        other = task_for_estimator(model).name
        raise InputError(
            f"{quote(name)} is a model for {other}, but the task for {quote(data.target.name)} is "
            f'{data.task.name}. Use another model, or pass task="{other}".'
        )
