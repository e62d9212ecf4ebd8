"""From the nested estimators of format 1 to a ``Model``."""

import re
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

import numpy as np
from msgspec import structs

from heldout.dataset.target import Target
from heldout.errors import describe
from heldout.estimators.convert import fitted_estimator
from heldout.estimators.feature_sets import OnlyColumns
from heldout.estimators.prepared import Prepared
from heldout.estimators.tuned import Tuned
from heldout.model.decision import Calibration, Decision
from heldout.model.model import Learned, Model, read_model
from heldout.model.options import Options
from heldout.model.predictors.foreign import Foreign
from heldout.model.predictors.linear import Constant
from heldout.model.predictors.single_tree import TREE_TYPES, SingleTree, TreeValue
from heldout.model.search import Search
from heldout.plain_data import UNREADABLE_ARCHIVE, AnyValue, DamagedError, pack
from heldout.preparation.steps import Steps
from heldout.storage.format_1.learners import upgrade_learner
from heldout.storage.format_1.preparations import upgrade_preparation, upgrade_schema
from heldout.storage.format_1.reading import read_attributes, read_objects
from heldout.storage.format_1.stand_ins import StandIn
from heldout.storage.skops_file import restore_costs
from heldout.tuning.options import Tuning


class _NotBuiltIn(Exception):
    """The estimator can only be used as a real object."""


def built_in_of_format_1(content: bytes) -> Model | None:
    """Read the model as plain data, with no skops. None unless a built-in can hold it."""
    with _as_damage():
        try:
            return read_model(pack(_with_feature_set(read_attributes(content)["model"], None)))
        except _NotBuiltIn:
            return None


def own_model_of_format_1(content: bytes, target: Target, trust: Collection[str]) -> Model:
    """Read a user's own estimator with skops. ``target`` is that of the run."""
    with _as_damage():
        return read_model(pack(_with_feature_set(read_objects(content, trust)["model"], target)))


@contextmanager
def _as_damage() -> Iterator[None]:
    """Format 1 has no digests, so an edit shows only in an attribute that is not as expected."""
    try:
        yield
    except DamagedError:
        raise
    except (*UNREADABLE_ARCHIVE, AttributeError, IndexError, TypeError) as error:
        raise DamagedError(describe(error)) from error


def _with_feature_set(old: Any, target: Target | None) -> Model:
    steps = [step for _, step in old.steps] if type(old).__name__ == "Pipeline" else []
    if len(steps) == 2 and _is(steps[0], "OnlyColumns"):
        labels = tuple(each if type(each) is int else str(each) for each in steps[0].columns)
        return structs.replace(_model_of(steps[1], target), feature_set=labels)
    return _model_of(old, target)


def _model_of(old: Any, target: Target | None) -> Model:
    """Upgrade a fitted estimator. Only a foreign one that stands alone needs the run's target."""
    if _is(old, "Tuned"):
        return _tuned(old)
    if _is(old, "Prepared"):
        return _prepared(old)
    learned = _learned(old)
    if isinstance(learned.predictor, SingleTree):
        return Model(None, old.schema_, None, learned, None, _target_of(old))
    if not isinstance(learned.predictor, Foreign | Constant):
        raise _NotBuiltIn  # with no preparation, it read the rows in its own way
    return Model(None, None, None, learned, None, target or _target_of(old))


def _tuned(old: Any) -> Model:
    stored = old.target_
    target = Target(stored.values, stored.classes, stored.positive, stored.costs, stored.name)
    inner = old.best_estimator_
    if _is(inner, "Tuned"):
        model = Model(None, None, None, _learned(inner), None, target)
    else:
        model = _model_of(inner, target)
    calibration = None
    if old.decision_.curves is not None:
        calibration = Calibration(old.decision_.calibrate, old.decision_.curves)
    decision = Decision(calibration, old.decision_.threshold)
    search = _search(old, is_built_in=model.learned.learner is not None)
    return structs.replace(model, decision=decision, target=target, search=search)


def _search(old: Any, *, is_built_in: bool) -> Search:
    results, options = old.cv_results_, _options_of(old, Tuning())
    candidates = _upgraded(results["params"])
    if is_built_in:
        candidates = [_by_todays_paths(settings) for settings in candidates]
        if isinstance(options["grid"], dict):
            options["grid"] = _by_todays_paths(options["grid"])
    by_split = [scores for name, scores in results.items() if name.startswith("split")]
    return Search(
        candidates=AnyValue(candidates),
        best=old.best_index_,
        scores=results["mean_test_score"],
        split_scores=np.reshape(by_split, (len(by_split), len(candidates))).T,
        ranks=results["rank_test_score"],
        failures=results["failure"],
        options=Options(options),
    )


def _by_todays_paths(settings: dict[str, Any]) -> dict[str, Any]:
    """A built-in used to stand inside wrappers that stopped it early or scaled its target."""
    return {
        re.sub(r"^model__((model|regressor)__)+", "model__", path): value
        for path, value in settings.items()
    }


def _prepared(old: Any) -> Model:
    schema = upgrade_schema(old.schema_)
    preparation = upgrade_preparation(old.preparation_, schema, _options_of(old, Steps()))
    learned, output = _learned(old.model_), preparation.output_schema(schema)
    if isinstance(learned.predictor, Foreign) and output.named:
        learned = Learned(Foreign(learned.predictor.fitted, output.names))
    return Model(None, schema, preparation, learned, None, _target_of(old))


def _learned(old: Any) -> Learned:
    if type(old) in TREE_TYPES.values():
        return Learned(SingleTree(TreeValue(old)))
    if isinstance(old, StandIn) and (learned := upgrade_learner(old)):
        return learned
    estimator = _upgraded(old)
    if isinstance(estimator, StandIn):
        raise _NotBuiltIn
    return Learned(Foreign(AnyValue(estimator)))


def _target_of(old: Any) -> Target:
    if not hasattr(old, "classes_"):
        return Target(np.zeros(0))
    target = Target(np.zeros(0, dtype=int), old.classes_)
    return replace(target, positive=1) if target.n_classes == 2 else target


def _options_of(old: Any, known: Steps | Tuning) -> dict[str, Any]:
    restore_costs(old)
    return {name: _upgraded(getattr(old, name)) for name in known.options()}


def _upgraded(value: Any) -> Any:
    """Replace our estimators of format 1, wherever they stand in a user's own, by today's."""
    if _is(value, "OnlyColumns"):
        return OnlyColumns(value.columns)
    if _is(value, "EarlyStopped"):
        return getattr(value, "model_", value.model)
    if _is(value, "Prepared") or _is(value, "Tuned"):
        if hasattr(value, "n_features_in_"):
            return fitted_estimator(_model_of(value, None))
        if _is(value, "Tuned"):
            return Tuned(_upgraded(value.model), **_options_of(value, Tuning()))
        return Prepared(_upgraded(value.model), **_options_of(value, Steps()))
    if type(value) in (list, tuple):
        return type(value)(map(_upgraded, value))
    if isinstance(value, dict):
        value.update({key: _upgraded(item) for key, item in value.items()})
    elif isinstance(value, np.ndarray) and value.dtype == object:
        for index, item in np.ndenumerate(np.asarray(value)):
            np.asarray(value)[index] = _upgraded(item)
    elif hasattr(value, "get_params") and not isinstance(value, type):
        _upgraded(vars(value))
    return value


def _is(value: Any, name: str) -> bool:
    return isinstance(value, StandIn) and type(value).__name__ == name
