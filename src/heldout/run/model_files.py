"""The stored model: JSON and arrays for a built-in, and skops for a user's own estimator."""

import json
from collections.abc import Sequence
from functools import partial
from importlib.metadata import version
from typing import Any

import msgspec
import numpy as np
from msgspec import structs

from heldout.analyses.summary import ResultSummary
from heldout.errors import InputError, quote, quoted
from heldout.fitting.blending import OPTIONS
from heldout.fitting.tuning import Tuning
from heldout.learners.catalogue import LEARNER_TYPES
from heldout.learners.preparation.prepare import Steps
from heldout.model.model import Blend, Learned, Model, read_model
from heldout.model.predictors.estimators import TREE_TYPES, Foreign, SingleTree, TreeValue
from heldout.model.preparation import Options
from heldout.plain_data import (
    FORMAT,
    AnyValue,
    DamagedError,
    Packed,
    arrays_as_bytes,
    arrays_from_bytes,
    is_plain,
    pack,
    require,
)
from heldout.run import skops_file, upgrade
from heldout.run.folder import MODEL_FILES, RunFiles
from heldout.run.result_file import StoredModel, check_format
from heldout.run.row_files import read_profile

JSON_FILE, ARRAYS_FILE, SKOPS_FILE = MODEL_FILES


class UntrustedModelError(InputError):
    """The stored model holds a type that the user has not said that they trust."""


class _Envelope(msgspec.Struct):
    """What ``model.json`` holds, and with the attachments what ``model.skops`` holds."""

    format: int
    model: Any
    attachments: Any = None


def model_files(model: Model) -> tuple[StoredModel, dict[str, bytes]]:
    """Return what ``result.json`` says of the model, and its files by their names."""
    parts = model.feature_set, model.preparation, model.decision, model.history
    if isinstance(model.predictor, SingleTree) and all(part is None for part in parts):
        tree = model.predictor.estimator
        entry = StoredModel(JSON_FILE, estimator=type(tree).__name__)
        return entry, {JSON_FILE: tree.to_json().encode()}
    if not any(isinstance(part.predictor, Foreign) for part in model.parts):
        packed = pack(_with_plain_options(model))
        text = f'{{"format": {FORMAT}, "model": {packed.text}}}\n'
        files = {JSON_FILE: text.encode(), ARRAYS_FILE: arrays_as_bytes(packed.attachments)}
        return StoredModel(JSON_FILE), files
    packed = pack(model)
    envelope = {"format": FORMAT, "model": packed.text, "attachments": packed.attachments}
    try:
        content = skops_file.dumps(envelope)
    except InputError as error:
        return StoredModel(None, reason=str(error)), {}
    return StoredModel(SKOPS_FILE, scikit_learn=version("scikit-learn")), {SKOPS_FILE: content}


def load_model(
    files: RunFiles, entry: StoredModel, summary: ResultSummary, trust: Sequence[str]
) -> Model:
    """Read and check the model of a run of any format."""
    subject = f"The model in {quote(files.folder, 200)}"
    if entry.file is None:
        raise InputError(f"{subject} could not be stored ({entry.reason}); {files.repair}")
    try:
        if entry.file == SKOPS_FILE:
            model = _from_skops(files, entry, summary, trust, subject)
        elif entry.estimator is not None:
            model = _from_tree_json(files, entry.estimator)
        else:
            model = _from_plain_data(files, subject)
        _check_against(summary, model)
        model = upgrade.with_inputs(model, summary, partial(read_profile, files))
        width = model.inputs and model.inputs.width
        require((model.history is None) == (summary.season is None), "its history is wrong")
        require(width == summary.features, "its inputs are not the run's features")
    except DamagedError as error:
        raise InputError(f"{subject} is damaged ({error}); {files.repair}") from error
    except skops_file.UntrustedError as error:
        raise UntrustedModelError(
            f"{subject} holds {quoted(error.types)}, and loading such types could run their code. "
            f"If you trust the folder, pass --trust {' --trust '.join(error.types)}, or use "
            f"heldout.load(path, trust={error.types!r})."
        ) from None
    except ModuleNotFoundError as error:
        raise InputError(f"{subject} needs {error.name}, which is not installed.") from error
    return model


def _from_tree_json(files: RunFiles, estimator: str) -> Model:
    require(estimator in TREE_TYPES, "result.json names no known kind of tree")
    content = files.read(JSON_FILE)
    try:
        tree = TREE_TYPES[estimator].from_json(content)
    except InputError as error:
        raise DamagedError(str(error)) from error
    learned = Learned(SingleTree(TreeValue(tree)))
    target = tree.tree_.target.without_rows()
    return Model(None, tree.schema_, None, learned, None, target, inputs=tree.schema_)


def _from_plain_data(files: RunFiles, subject: str) -> Model:
    try:
        envelope = msgspec.json.decode(files.read(JSON_FILE), type=_Envelope)
    except (msgspec.DecodeError, RecursionError) as error:
        raise DamagedError(str(error)) from error
    check_format(envelope.format, subject)
    arrays = arrays_from_bytes(files.read(ARRAYS_FILE))
    return read_model(Packed(json.dumps(envelope.model), arrays))


def _from_skops(
    files: RunFiles, entry: StoredModel, summary: ResultSummary, trust: Sequence[str], subject: str
) -> Model:
    content, installed = files.read(SKOPS_FILE), version("scikit-learn")
    is_same_series = _series(entry.scikit_learn or "") == _series(installed)
    trust = [*trust, *upgrade.MOVED_CLASSES]
    if model := upgrade.nested_estimators(content, summary, trust, is_same_series=is_same_series):
        return model
    if not is_same_series:
        raise InputError(
            f"{subject} is your own estimator. It was fitted with scikit-learn "
            f"{entry.scikit_learn}, and may predict wrongly with {installed}. Install "
            f"scikit-learn=={entry.scikit_learn}, or {files.repair}"
        )
    try:
        envelope = msgspec.convert(skops_file.loads(content, trust), _Envelope)
    except msgspec.ValidationError as error:
        raise DamagedError(str(error)) from error
    check_format(envelope.format, subject)
    return read_model(Packed(envelope.model, envelope.attachments))


def _series(release: str) -> list[str]:
    """The major and minor numbers. A patch of scikit-learn does not change what it stores."""
    return release.split(".")[:2]


def _check_against(summary: ResultSummary, model: Model) -> None:
    """Refuse a model that is not of this run's task, or that names what this version lacks."""
    target, classes = summary.empty_target(), np.array(model.target.class_labels, dtype=object)
    require(model.target.task.name == summary.task, "it is for another task")
    require((target.encode(classes) >= 0).all(), "it has other classes")
    if isinstance(model.predictor, Blend):
        assert model.learned.settings is not None
        require(model.learned.settings.value.keys() <= set(OPTIONS), "it has an unknown option")
        for member in model.parts:
            _check_against(summary, member)
        return
    require(model.learned.learner in (None, *LEARNER_TYPES), "its learner is unknown")
    for part, known in ((model.preparation, Steps()), (model.search, Tuning())):
        names = set() if part is None else part.options.value.keys()
        require(names <= known.options().keys(), "it has an unknown option")


def _with_plain_options(model: Model) -> Model:
    """Leave out the options that are a user's own objects, such as a splitter or a metric.

    None of them bears on predictions. A refit of the loaded model takes the defaults.
    """
    if isinstance(blend := model.predictor, Blend):
        members = {name: _with_plain_options(member) for name, member in blend.members.items()}
        learned = structs.replace(model.learned, predictor=Blend(members, blend.weights))
        model = structs.replace(model, learned=learned)
    if model.learned.settings is not None:
        settings = AnyValue(_plain_items(model.learned.settings.value))
        model = structs.replace(model, learned=structs.replace(model.learned, settings=settings))
    if model.preparation is not None:
        options = Options(_plain_items(model.preparation.options.value))
        model = structs.replace(
            model, preparation=structs.replace(model.preparation, options=options)
        )
    if model.search is not None:
        candidates = [
            {name: value if is_plain(value) else str(value) for name, value in settings.items()}
            for settings in model.search.candidates.value
        ]
        options = Options(_plain_items(model.search.options.value))
        search = structs.replace(model.search, candidates=AnyValue(candidates), options=options)
        model = structs.replace(model, search=search)
    return model


def _plain_items(options: dict[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in options.items() if pack(Options({name: value})).is_plain}
