"""``result.json``: the summary of a run, what it says of the other files, and its checks."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from msgspec import Struct, ValidationError, field

from heldout.analyses.set_up import SetUp
from heldout.analyses.summary import (
    SUMMARY_OF_VERB,
    DiagnosisSummary,
    EvaluationSummary,
    Explanation,
    ResultSummary,
    Summary,
)
from heldout.analyses.tree import TreeOutline
from heldout.errors import InputError, describe, quote
from heldout.plain_data import FORMAT, DamagedError, PositiveCount, as_json, from_json, require
from heldout.run import upgrade
from heldout.run.folder import RESULT, read_file
from heldout.tasks.catalogue import TASKS
from heldout.tree.stored import read_top


class Versioned(Struct, frozen=True):
    """The one key that stored JSON has in every format, past or future."""

    format: PositiveCount


class StoredModel(Struct, frozen=True, omit_defaults=True):
    """The file that holds the model, or the reason why there is none."""

    file: str | None
    estimator: str | None = None
    scikit_learn: str | None = field(name="scikit-learn", default=None)
    reason: str | None = None


class Manifest(Struct, frozen=True):
    """What ``result.json`` says of the other files in its folder. It is no part of the summary."""

    stored_model: StoredModel | None = None
    files: dict[str, str] = {}
    """The digest of each file, by its name."""


def dumps(value: Any) -> str:
    """Return the JSON text of a summary, or of any other value that ``as_json`` takes."""
    return json.dumps(as_json(value), indent=1, allow_nan=False) + "\n"


def check_format(stored: int, subject: str) -> None:
    if stored > FORMAT:
        raise InputError(
            f"{subject} has format {stored}, and this version reads up to {FORMAT}. "
            "Upgrade heldout."
        )


def summary_file(summary: Summary, manifest: Manifest) -> bytes:
    return dumps(as_json(summary) | as_json(manifest)).encode()


def read_summary(folder: Path) -> tuple[Summary, Manifest]:
    """Read and check the ``result.json`` of a folder."""
    path, name = folder / RESULT, quote(folder, 200)
    if not folder.exists():
        raise InputError(f"The run folder {name} does not exist. heldout evaluate writes one.")
    try:
        data = json.loads(read_file(folder, RESULT), parse_constant=_refuse_constant)
    except (FileNotFoundError, NotADirectoryError):
        raise InputError(
            f"The run folder {name} is not a finished run: it has no {RESULT}. heldout evaluate "
            "writes one."
        ) from None
    except OSError as error:
        raise InputError(f"Cannot read {quote(path, 200)}: {error.strerror}.") from error
    except (ValueError, RecursionError) as error:
        raise _damaged(path, f"it is not JSON ({error})") from error
    try:
        check_format(from_json(data, Versioned).format, f"The run in {name}")
        summary = from_json(upgrade.summary(data), SUMMARY_OF_VERB[from_json(data, SetUp).kind])
        manifest = from_json(data, Manifest)
        _check_consistency(summary, manifest)
    except (ValidationError, DamagedError) as error:
        raise _damaged(path, str(error)) from error
    return summary, manifest


def _refuse_constant(name: str) -> None:
    raise ValueError(f"{name} is not a number of JSON's")


def _damaged(path: Path, cause: str) -> InputError:
    return InputError(
        f"{quote(path, 200)} is damaged, or is not heldout's: {cause}. Restore it, or make the run "
        "again."
    )


def _check_consistency(summary: Summary, manifest: Manifest) -> None:
    """Raise ``DamagedError``, with a clause, at the first way in which it contradicts itself."""
    task = quote(summary.task)
    require(summary.task in TASKS, f"its `task` is {task}, which this version does not have")
    _check_target(summary)
    if isinstance(summary, DiagnosisSummary) and summary.complexity_curve:
        require(summary.param is not None, "it has a `complexity_curve`, but no `param`")
    if isinstance(summary, ResultSummary):
        _check_models(summary)
        _check_tables(summary)
        if summary.tree is not None:
            _check_tree(summary.tree)
    if isinstance(summary, EvaluationSummary):
        if summary.explanation is not None:
            _check_explanation(summary.explanation, len(summary.bound_task.output_labels))
        if manifest.stored_model is None:
            raise DamagedError("it does not say where the model is, in `stored_model`")


def _check_target(summary: SetUp) -> None:
    classes = summary.classes or []
    if (TASKS[summary.task].column_kind == "category") != bool(classes) or summary.classes == []:
        raise DamagedError(f"`classes` does not fit the task, which is {summary.task}")
    analyses = TASKS[summary.task].analyses
    require(
        summary.season is not None or "forecast" not in analyses, "a forecast must have a `season`"
    )
    has_horizon = "survival" in analyses or summary.season is not None
    if (summary.horizon is not None) != has_horizon:
        raise DamagedError(f"`horizon` does not fit the task, which is {summary.task}")
    if len(set(classes)) < len(classes) or len({type(label) for label in classes}) > 1:
        raise DamagedError("`classes` must be distinct, and of one type")
    if len(classes) != 2:
        require(summary.pos_label is None, "it has a `pos_label`, but not two classes")
    elif summary.pos_label not in classes:
        label = quote(summary.pos_label)
        raise DamagedError(f"`pos_label` is {label}, which is not one of `classes`")
    if summary.costs is not None and not _is_square(summary.costs, len(classes)):
        raise DamagedError("`costs` must have a row and a column for each class")


def _check_models(summary: ResultSummary) -> None:
    models, best = {model.name: model for model in summary.models}, summary.best
    require(len(models) == len(summary.models), "two of `models` have the same name")
    require(best in models, f"`best` is {quote(best)}, which is not among `models`")
    require(models[best].failure is None, f"`best` is {quote(best)}, which failed")
    for name in dict.fromkeys(score.model for score in summary.scores):
        require(name in models, f"`scores` has {quote(name)}, which is not among `models`")
    for score in summary.expected:
        require(score.model == best, "`expected` must be scores of `best`")
    require(models[best].dropped_after is None, f"`best` is {quote(best)}, which was dropped")
    ranked = summary.ranked_scores()
    for name in models:
        require(name in ranked, f"`scores` lacks the {quote(summary.metric)} of {quote(name)}")
    for comparison in summary.comparisons:
        if comparison.model not in models or comparison.against != best:
            raise DamagedError("`comparisons` must be between one of `models` and `best`")


def _check_tables(summary: ResultSummary) -> None:
    n_classes, tables = len(summary.classes or []), summary.tables
    if summary.confusion is not None and not _is_square(summary.confusion, n_classes):
        raise DamagedError("`confusion` must have a row and a column for each class")
    curves = [tables.roc, tables.precision_recall, tables.threshold]
    if any(curves) and not all(curves):
        raise DamagedError(
            "`tables` must have all of `roc`, `precision_recall` and `threshold`, or none"
        )
    if n_classes != 2 and (any(curves) or tables.calibration is not None):
        raise DamagedError("it has the `tables` of two classes, but not two classes")
    if tables.threshold is not None and not any(tables.threshold.picked):
        raise DamagedError("no row of `tables.threshold` is picked")
    if n_classes != 2 and summary.threshold is not None:
        raise DamagedError("it has a `threshold`, but not two classes")
    if any(curves.label not in (summary.classes or []) for curves in summary.class_curves):
        raise DamagedError("each of `class_curves` must be of one of `classes`")
    if n_classes == 0:
        if isinstance(summary.baseline_predicts, str):
            raise DamagedError("the baseline of a regression must predict a number")
        for row in summary.worst_rows:
            if isinstance(row.actual, str) or isinstance(row.predicted, str):
                raise DamagedError("the `worst_rows` of a regression must hold numbers")


def _check_tree(tree: TreeOutline) -> None:
    if (tree.form == "tree") != (tree.top is not None):
        raise DamagedError("`tree` must have a `top` if its form is a tree, and only then")
    path = tree.path
    columns = [path.leaves, path.train_error, path.held_out_error, path.standard_error, path.chosen]
    if any(columns) and not all(columns):
        raise DamagedError("`tree.path` lacks a column")
    if path.chosen is not None and not any(path.chosen):
        raise DamagedError("no row of `tree.path` is chosen")
    if tree.top is not None:
        try:
            read_top(tree.top)
        except (AttributeError, LookupError, TypeError, ValueError) as error:
            raise DamagedError(f"`tree.top` is no tree ({describe(error)})") from error


def _check_explanation(explanation: Explanation, n_outputs: int) -> None:
    predictions = [each for effect in explanation.effects for each in effect.predictions]
    is_wrong = any(len(each) != n_outputs for each in [*predictions, explanation.typical])
    if is_wrong and (predictions or explanation.typical):
        raise DamagedError(
            "the predictions of `explanation` must have one number, or one for each class"
        )
    if any(effect.values[0] is None for effect in explanation.effects):
        raise DamagedError("a gap must be the last value of an effect")
    if any(not equation.terms for equation in explanation.equations.values()):
        raise DamagedError("an equation has no terms")
    if explanation.components is not None and not explanation.components.shares:
        raise DamagedError("`components` has no shares")
    selection = explanation.selection
    if selection and len(selection.order) not in [point.features for point in selection.curve]:
        raise DamagedError("`selection` has no score for the number of features that it keeps")


def _is_square(matrix: Sequence[Sequence[float]], size: int) -> bool:
    return size > 0 and len(matrix) == size and all(len(row) == size for row in matrix)
