"""All that is known of earlier formats: what is read from them is upgraded to today's types.

Format 1 stored each model as a nest of estimators in a skops file, and format 2 as plain data.
Neither has the model's inputs. No other module knows either format.
"""

import copy
import io
import json
import re
import zipfile
from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import replace
from functools import cache
from importlib.abc import Loader
from importlib.machinery import ModuleSpec
from types import ModuleType, SimpleNamespace
from typing import Any

import numpy as np
from msgspec import structs
from scipy import sparse

from heldout.analyses.set_up import SetUp
from heldout.analyses.summary import ResultSummary
from heldout.data.column import Column, Extent
from heldout.data.input_spec import InputSpec, schema_of_numbers
from heldout.data.profile import Layout, Profile
from heldout.data.reading.dates import LAST_YEAR_OF_POSIX
from heldout.data.reading.reading import Reading
from heldout.data.schemes import SCHEMES
from heldout.errors import InputError, describe
from heldout.estimators.convert import fitted_estimator
from heldout.estimators.feature_sets import OnlyColumns
from heldout.estimators.prepared import Prepared
from heldout.estimators.tuned import Tuned
from heldout.fitting.tuning import Tuning
from heldout.inference.study import BASELINE
from heldout.learners import mlp, svm
from heldout.learners.boosting import BoostingLearner
from heldout.learners.catalogue import BUILT_IN, BaselineLearner
from heldout.learners.forest import BaggingLearner, ForestLearner
from heldout.learners.knn import NeighboursLearner
from heldout.learners.linear import LinearLearner
from heldout.learners.naive_bayes import NaiveBayesLearner
from heldout.learners.preparation.prepare import Steps
from heldout.learners.preparation.selection import means_of_clusters, principal_components
from heldout.learners.scikit import ScikitLearner
from heldout.model.cleaning import Cleaning, OneHot, TargetMeans, slots
from heldout.model.decision import Calibration, Decision
from heldout.model.foreign.adapted_booster import AdaptedBooster
from heldout.model.model import Learned, Model, Search, read_model
from heldout.model.predictors.estimators import TREE_TYPES, Foreign, SingleTree, TreeValue
from heldout.model.predictors.instances import Kernel
from heldout.model.predictors.linear import Constant, Network
from heldout.model.preparation import Clipping, Options, Preparation, Scaling, Step, Subset
from heldout.plain_data import FORMAT, UNREADABLE_ARCHIVE, AnyValue, DamagedError, is_plain, pack
from heldout.run import skops_file
from heldout.run.folder import BACKGROUND, MODEL_FILES, PREDICTIONS, PROFILE, REPORT
from heldout.run.rebuilt import Rebuilt
from heldout.tasks.classes import Classes
from heldout.tasks.limits import Limits
from heldout.tasks.losses import Link
from heldout.tasks.metrics.custom import Metric, ScorerMetric, is_scorer
from heldout.tasks.numbers import Numbers
from heldout.tasks.target import Target
from heldout.tree.estimators import DecisionTree

MOVED_CLASSES = {
    "heldout.foreign.adapted_booster.AdaptedBooster": AdaptedBooster,
    "heldout.storage.rebuilt.Rebuilt": Rebuilt,
    "heldout.metrics.custom.Metric": Metric,
    "heldout.metrics.scorers.ScorerMetric": ScorerMetric,
    **{f"heldout.splits.schemes.{name}": scheme for name, scheme in SCHEMES.items()},
}
"""By the full name that a stored pipeline has for each."""
EARLIER_METHODS = {
    "corrected t with a floor": (
        "The intervals come from the corrected resampled t of Nadeau and Bengio (2003), "
        "widened by heldout's floor "
        "from the variance over the independent units."
    ),
    ".EarlyStopped ": "Boosting and networks were stopped early, within each split's training.",
}
"""By a mark that each left in the summary of format 1."""

STAND_IN = "StandInFor"
SCHEMA = "schema.json"
FORMER_PACKAGES = ("heldout.models.", "heldout.dataset.")

LEARNERS: dict[str, ScikitLearner] = {
    type(learner.default_estimator()).__name__: learner
    for task in (Classes, Numbers)
    for learner in (
        LinearLearner(task),
        NeighboursLearner(task),
        ForestLearner(task),
        BaggingLearner(task),
        BoostingLearner(task),
        svm.SupportVectorLearner(task),
        mlp.NetworkLearner(task),
        NaiveBayesLearner(Classes),
        NaiveBayesLearner(Classes, {"alpha": 1}),
    )
}
"""By the name of the class that each fitted."""


class StandIn:
    """Its class has the name of the class that was stored."""


class _NotBuiltIn(Exception):
    """The estimator can only be used as a real object."""


class _FormerModuleLoader(Loader):
    def exec_module(self, module: ModuleType) -> None:
        for path, moved in MOVED_CLASSES.items():
            if path == f"{module.__name__}.{moved.__name__}":
                setattr(module, moved.__name__, moved)


EARLIER_METRICS = (
    *("accuracy", "error", "balanced_accuracy", "sensitivity", "specificity", "precision", "npv"),
    *("f1", "mcc", "kappa", "roc_auc", "average_precision", "log_loss", "brier", "cost"),
    *("rmse", "mse", "mae", "r2"),
)
"""The built-in ones before format 3. Any other name was a user's."""


def summary(data: dict[str, Any]) -> dict[str, Any]:
    """Upgrade a ``result.json``. Keys that it lacks have defaults, and need no more."""
    if data["format"] == FORMAT:
        return data
    if isinstance(metric := data.get("metric"), str):
        data = data | {"metric_is_own": metric not in EARLIER_METRICS and not is_scorer(metric)}
    if not isinstance(data.get("chosen_from"), int):
        return data
    data, text = copy.deepcopy(data), json.dumps(data)
    if data["format"] == 1:
        methods = [sentence for mark, sentence in EARLIER_METHODS.items() if mark in text]
        if data["chosen_from"] > 1:
            methods.append(
                "The p-values of paired comparisons were adjusted for all pairs by Holm's (1979) "
                "method, and their intervals were not."
            )
        data["earlier_methods"] = methods
    # There may be no tree, or one that is refused later.
    with suppress(AttributeError, LookupError, TypeError, ValueError):
        outline = data["tree"]
        _gather_reading(outline["top"]["schema"])
        outline.setdefault("leaves_grown", max(outline["path"]["leaves"]))
    return data


def has_digests(summary: SetUp) -> bool:
    return summary.format > 1


def unlisted_files(stored: Mapping[str, Any]) -> list[str]:
    """Name the files of a run that does not list them, as none of format 1 does."""
    if stored.get("kind") in ("diagnose", "monitor"):
        return [REPORT]
    if stored.get("kind") in ("score", "test"):
        return [REPORT, PREDICTIONS]
    if stored.get("format") != 1:
        return [REPORT, PREDICTIONS, PROFILE, BACKGROUND, *MODEL_FILES]
    entry = stored.get("stored_model")
    model_file = entry.get("file") if isinstance(entry, dict) else None
    return [REPORT, PREDICTIONS, PROFILE, *(name for name in MODEL_FILES if name == model_file)]


def profile(stored: dict[str, Any]) -> dict[str, Any]:
    """Upgrade the contents of ``training.npz``.

    Before format 3, the layout of the rows is known only by their groups, and the limits of a
    number only by its sign.
    """
    if "layout" in stored:
        return stored
    unlabelled = stored.get("unlabelled_rows", np.empty(0, np.uint64))
    n_rows, target = max(len(stored["rows"]), len(unlabelled)), stored["target"]
    is_never_negative = target["kind"] == "number" and np.nextafter(target["bins"][0], np.inf) >= 0
    return stored | {
        "unlabelled_rows": unlabelled,
        "layout": Layout(n_rows, n_rows / (len(stored["groups"]) or n_rows)),
        "limits": Limits(0.0) if is_never_negative else Limits(),
    }


def with_inputs(model: Model, summary: SetUp, read_profile: Callable[[], Profile]) -> Model:
    """Give a model from before format 3 its run's features, from the summary and the profile."""
    if summary.format >= 3:
        return model
    training = read_profile()
    extents = {name: Extent(histogram.largest) for name, histogram in training.histograms.items()}
    dates = [name for name, kind in training.kinds.items() if kind == "date"]
    years = dict.fromkeys(dates, (LAST_YEAR_OF_POSIX - 99, LAST_YEAR_OF_POSIX))
    reading = structs.replace(summary.reading or Reading(), years=years)
    return model.with_inputs(training.spec(summary.features).described(reading, extents))


def tree(data: dict[str, Any]) -> dict[str, Any]:
    """Upgrade the JSON of a tree. The runs of format 2 store their trees in format 1."""
    if data["format"] != 1:
        raise InputError(f"No tree has format {data['format']}.")
    _gather_reading(data["schema"])
    return data


def estimator_state(estimator: Any, state: dict[str, Any]) -> dict[str, Any]:
    """Upgrade what a pickle or a skops file holds of one of our estimators."""
    state = vars(type(estimator)()) | state if isinstance(estimator, DecisionTree) else state
    state = {"top": None} | state if isinstance(estimator, Tuned) else state
    _restore_costs(state)
    if "_model" in state:
        text, attachments = state["_model"]
        model = json.loads(text)
        if model["schema"] is not None:
            _gather_reading(model["schema"])
        state["_model"] = [json.dumps(model), attachments]
    if "tree_" in state:
        data = json.loads(state["tree_"])
        _gather_reading(data["schema"])
        data["pruning_table"] = state.pop("pruning_table_")
        state["tree_"] = json.dumps(data | {"leaves_grown": state.pop("_leaves_grown", None)})
    return state


def former_module(name: str) -> ModuleSpec | None:
    """Return how to import a module that is gone, if stored pipelines name a class in it."""
    if not any(path.startswith(f"{name}.") for path in MOVED_CLASSES):
        return None
    return ModuleSpec(name, _FormerModuleLoader(), is_package=True)


def nested_estimators(
    content: bytes, summary: ResultSummary, trust: Collection[str], *, is_same_series: bool
) -> Model | None:
    """Read the skops file of format 1, which holds every model as a nest of estimators.

    A built-in is read as plain data, under any scikit-learn. Returns None for a later format, and
    for a user's own estimator unless scikit-learn ``is_same_series`` as the one that fitted it.
    """
    if summary.format != 1:
        return None
    with _as_damage():
        if summary.best.partition("[")[0] in (*BUILT_IN, BASELINE) or not is_same_series:
            with suppress(_NotBuiltIn):
                return read_model(pack(_with_feature_set(_read_attributes(content)["model"], None)))
        if not is_same_series:
            return None
        own = _read_objects(content, trust)["model"]
        return read_model(pack(_with_feature_set(own, summary.empty_target())))


def _gather_reading(schema: dict[str, Any]) -> None:
    """Before format 3, the parts of a schema's reading stood by themselves."""
    columns = schema.get("columns") or schema.get("listed", ())
    written = {column["name"]: column["written"] for column in columns if column.get("written")}
    if written or schema.get("missing"):
        schema.setdefault("reading", {"missing": schema.get("missing", ()), "written": written})


def _restore_costs(attributes: dict[str, Any]) -> None:
    """Make a dict of an estimator's costs, where a file has them as triples."""
    if isinstance(triples := attributes.get("costs"), list):
        attributes["costs"] = {(actual, predicted): cost for actual, predicted, cost in triples}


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
    schema = _schema(old.schema_)
    preparation = _preparation(old.preparation_, schema, _options_of(old, Steps()))
    learned, output = _learned(old.model_), preparation.output_schema(schema)
    if isinstance(learned.predictor, Foreign) and output.named:
        learned = Learned(Foreign(learned.predictor.fitted, output.names))
    return Model(None, schema, preparation, learned, None, _target_of(old))


def _learned(old: Any) -> Learned:
    if type(old) in TREE_TYPES.values():
        return Learned(SingleTree(TreeValue(old)))
    if isinstance(old, StandIn) and (learned := _built_in(old)):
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
    _restore_costs(vars(old))
    return {name: _upgraded(getattr(old, name)) for name in known.options() if name != "top"}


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


@cache
def stand_in_type(name: str) -> type[StandIn]:
    return type(name, (StandIn,), {"__module__": __name__})


def __getattr__(name: str) -> type[StandIn]:
    """Let skops find a stand-in for any class, once a file's paths point at this module."""
    if not name.startswith(STAND_IN):
        raise AttributeError(name)
    return stand_in_type(name.removeprefix(STAND_IN))


def _read_attributes(content: bytes) -> Any:
    """Read the file with no skops, and with a stand-in for each of scikit-learn's objects too.

    It therefore runs nothing, and does not depend on the version of scikit-learn.
    """
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        return _value_of(json.loads(archive.read(SCHEMA)), archive)


def _read_objects(content: bytes, trust: Collection[str]) -> Any:
    """Read the file with skops, so that the user's own estimators are real objects."""
    redirected = set()

    def redirect(node: dict[str, Any]) -> dict[str, Any]:
        module = node.get("__module__")
        if isinstance(module, str) and module.startswith(FORMER_PACKAGES):
            node["__module__"], node["__class__"] = __name__, STAND_IN + node["__class__"]
            redirected.add(f"{__name__}.{node['__class__']}")
        return node

    rewritten = io.BytesIO()
    with zipfile.ZipFile(io.BytesIO(content)) as old, zipfile.ZipFile(rewritten, "w") as new:
        new.writestr(SCHEMA, json.dumps(json.loads(old.read(SCHEMA), object_hook=redirect)))
        for name in set(old.namelist()) - {SCHEMA}:
            new.writestr(name, old.read(name))
    return skops_file.loads(rewritten.getvalue(), {*trust, *redirected})


def _value_of(node: dict[str, Any], archive: zipfile.ZipFile) -> Any:
    content = node.get("content")
    match node["__loader__"], content:
        case "JsonNode", str():
            return json.loads(content)
        case "DictNode", dict():
            return {key: _value_of(item, archive) for key, item in content.items()}
        case "ListNode", list():
            return [_value_of(item, archive) for item in content]
        case "TupleNode", list():
            return tuple(_value_of(item, archive) for item in content)
        case "NdArrayNode", list():
            return np.array([_value_of(item, archive) for item in content], dtype=object)
        case "NdArrayNode", _:
            array = np.load(io.BytesIO(archive.read(node["file"])), allow_pickle=False)
            return array if node["__class__"] == "ndarray" else array.item()
        case "SparseMatrixNode", _:
            return sparse.load_npz(io.BytesIO(archive.read(node["file"])))
        case "TreeNode", dict():
            return _scikit_tree(_value_of(content, archive))
        case "ObjectNode", dict():
            return _object_of(node["__module__"], node["__class__"], _value_of(content, archive))
    return StandIn()  # such as a random generator, on which no prediction depends


def _object_of(module: str, name: str, attributes: Any) -> Any:
    if module.startswith("heldout.") and name in SCHEMES:
        return SCHEMES[name](**attributes)
    if module.startswith("heldout.") and name in TREE_TYPES:
        tree = TREE_TYPES[name]()
        tree.__setstate__(attributes)
        return tree
    if not module.startswith(("heldout.", "sklearn.")) or not isinstance(attributes, dict):
        return StandIn()
    stand_in = stand_in_type(name)()
    vars(stand_in).update(attributes)
    return stand_in


def _scikit_tree(state: dict[str, Any]) -> SimpleNamespace:
    """Give the arrays of a stored ``Tree`` the names that a live one has for them."""
    nodes = state["nodes"]
    return SimpleNamespace(
        children_left=nodes["left_child"],
        children_right=nodes["right_child"],
        feature=nodes["feature"],
        threshold=nodes["threshold"],
        impurity=nodes["impurity"],
        weighted_n_node_samples=nodes["weighted_n_node_samples"],
        value=state["values"],
    )


def _schema(old: Any) -> InputSpec:
    if not old.named and all(column.kind == "number" for column in old.columns):
        return schema_of_numbers(len(old.columns), None)
    columns = tuple(Column(each.name, each.kind, tuple(each.levels)) for each in old.columns)
    return InputSpec(columns, old.named)


def _preparation(old: Any, schema: InputSpec, options: dict[str, Any]) -> Preparation:
    names = old.names.tolist()
    steps = [_step(each) for each in old.transformers]
    return Preparation(
        steps, None if names == schema.names else names, old.selected, Options(options)
    )


def _step(old: Any) -> Step:
    match type(old).__name__:
        case "Cleaner":
            return _cleaning(old)
        case "Subset":
            return Subset(old.columns)
        case "Fences":
            return Clipping(old.lower, old.upper)
        case "Scaler":
            return Scaling(old.shift.astype(float), old.factor.astype(float))
        case "StandardScaler" | "MaxAbsScaler":
            return Scaling(None, 1 / old.scale_)
        case "PCA":
            return principal_components(old.components_, old.mean_)
        case "FeatureAgglomeration":
            return means_of_clusters(old.labels_)
    raise DamagedError("a step of its preparation is of an unknown kind")


def _cleaning(old: Any) -> Cleaning:
    target_means = []
    if old.encoder is not None:
        target_means = [_target_means(old.encoder, *each) for each in enumerate(old.many_valued)]
    return Cleaning(
        dates=np.array(old.dates, dtype=int),
        numbers=old.numbers,
        fills=old.fills,
        flagged=old.flagged,
        target_means=target_means,
        one_hot=[OneHot(each.source, each.output_of_slot, each.width) for each in old.one_hot],
        kept=old.kept,
    )


def _target_means(encoder: Any, number: int, source: int) -> TargetMeans:
    """Read one column out of scikit-learn's ``TargetEncoder``, whose categories are our codes."""
    overall, codes = np.atleast_1d(encoder.target_mean_), encoder.categories_[number]
    n_levels = int(np.nanmax(codes)) + 1
    encodings = encoder.encodings_[number * len(overall) : (number + 1) * len(overall)]
    means = np.tile(overall, (n_levels + 2, 1))
    means[slots(codes, n_levels)] = np.column_stack(encodings)
    return TargetMeans(source, means)


def _built_in(old: Any) -> Learned | None:
    """None for an estimator, or a setting of one, that no built-in's predictor can hold."""
    name = type(old).__name__
    if name == "TransformedTargetRegressor":
        return _in_target_units(old)
    if name in ("DummyClassifier", "DummyRegressor"):
        return _baseline(old)
    fitted, unfitted, chosen = old, old, {}
    if name == "EarlyStopped":
        fitted, unfitted, chosen = old.model_, old.model, old.best_params_
    learner = LEARNERS.get(type(fitted).__name__)
    predictor = None if learner is None else learner.convert(fitted)
    if learner is None or predictor is None:
        return None
    settings = _changed_settings(unfitted, learner) | ({"early_stopping": True} if chosen else {})
    return learner.with_settings(settings).learned(predictor, **chosen)


def _changed_settings(old: Any, learner: ScikitLearner) -> dict[str, Any]:
    stored, changed = vars(old), {}
    for name, default in learner.parameters().items():
        value = stored.get(name, default)
        if name != "random_state" and is_plain(value) and repr(value) != repr(default):
            changed[name] = value
    return {name: value for name, value in changed.items() if repr(value) != "'deprecated'"}


def _in_target_units(old: Any) -> Learned | None:
    learned, scaler = _built_in(old.regressor_), old.transformer_
    is_standardised = (
        type(scaler).__name__ == "StandardScaler" and scaler.with_mean and scaler.with_std
    )
    if learned is None or not is_standardised:
        return None
    mean, scale = float(scaler.mean_[0]), float(scaler.scale_[0])
    predictor = learned.predictor
    if isinstance(predictor, Kernel):
        predictor = svm.in_target_units(predictor, mean, scale)
    elif isinstance(predictor, Network) and predictor.link is Link.NUMBER:
        predictor = mlp.in_target_units(predictor, mean, scale)
    else:
        return None
    return Learned(predictor, learned.learner, learned.settings, learned.chosen)


def _baseline(old: Any) -> Learned | None:
    if old.strategy == "mean":
        return BaselineLearner(Numbers).learned(Constant(old.constant_.ravel(), Link.NUMBER))
    if old.strategy == "prior":
        shares = old.class_prior_
    elif old.strategy == "constant" and hasattr(old, "classes_"):
        shares = np.isin(old.classes_, old.constant).astype(float)
    else:
        return None
    return BaselineLearner(Classes).learned(Constant(shares, Link.PROBABILITIES))
