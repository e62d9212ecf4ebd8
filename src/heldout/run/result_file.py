"""``result.json``: the summary of a run, what it says of the other files, and its checks."""

import json
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import msgspec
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
from heldout.errors import InputError, describe, quote
from heldout.plain_data import FORMAT, PositiveCount, as_json, from_json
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


def parse_stored(data: Any, subject: str) -> tuple[Summary, Manifest]:
    """Convert the parsed JSON of a ``result.json``, which ``subject`` names in messages.

    Raises ``msgspec.ValidationError`` with the cause if it is damaged.
    """
    check_format(from_json(data, Versioned).format, subject)
    summary = from_json(upgrade.summary(data), SUMMARY_OF_VERB[from_json(data, SetUp).kind])
    manifest = from_json(data, Manifest)
    for problem in inconsistencies(summary):
        raise ValidationError(problem)
    if isinstance(summary, EvaluationSummary) and manifest.stored_model is None:
        raise ValidationError("it does not say where the model is, in `stored_model`")
    return summary, manifest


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
        summary, manifest = parse_stored(data, f"The run in {name}")
    except msgspec.ValidationError as error:
        raise _damaged(path, str(error)) from error
    if isinstance(summary, ResultSummary) and summary.tree and summary.tree.top is not None:
        try:
            read_top(summary.tree.top)
        except (AttributeError, LookupError, TypeError, ValueError) as error:
            raise _damaged(path, f"`tree.top` is no tree ({describe(error)})") from error
    return summary, manifest


def _refuse_constant(name: str) -> None:
    raise ValueError(f"{name} is not a number of JSON's")


def _damaged(path: Path, cause: str) -> InputError:
    return InputError(
        f"{quote(path, 200)} is damaged, or is not heldout's: {cause}. Restore it, or make the run "
        "again."
    )


def inconsistencies(summary: SetUp) -> Iterator[str]:
    """Yield each way in which the summary contradicts itself, as a clause."""
    if summary.task not in TASKS:
        yield f"its `task` is {quote(summary.task)}, which this version does not have"
        return
    if problems := list(_of_target(summary)):
        yield from problems
        return
    if isinstance(summary, DiagnosisSummary):
        if summary.complexity_curve and summary.param is None:
            yield "it has a `complexity_curve`, but no `param`"
    elif isinstance(summary, ResultSummary):
        yield from _of_models(summary)
        yield from _of_tables(summary)
        yield from _of_tree(summary)
    if isinstance(summary, EvaluationSummary) and summary.explanation is not None:
        yield from _of_explanation(summary.explanation, len(summary.bound_task.output_labels))


def _of_target(summary: SetUp) -> Iterator[str]:
    classes = summary.classes or []
    if (TASKS[summary.task].column_kind == "category") != bool(classes) or summary.classes == []:
        yield f"`classes` does not fit the task, which is {summary.task}"
    if len(set(classes)) < len(classes) or len({type(label) for label in classes}) > 1:
        yield "`classes` must be distinct, and of one type"
    if len(classes) == 2 and summary.pos_label not in classes:
        yield f"`pos_label` is {quote(summary.pos_label)}, which is not one of `classes`"
    if len(classes) != 2 and summary.pos_label is not None:
        yield "it has a `pos_label`, but not two classes"
    if summary.costs is not None and not _is_square(summary.costs, len(classes)):
        yield "`costs` must have a row and a column for each class"


def _of_models(summary: ResultSummary) -> Iterator[str]:
    models = {model.name: model for model in summary.models}
    if len(models) < len(summary.models):
        yield "two of `models` have the same name"
    if summary.best not in models:
        yield f"`best` is {quote(summary.best)}, which is not among `models`"
    elif models[summary.best].failure is not None:
        yield f"`best` is {quote(summary.best)}, which failed"
    for score in summary.scores:
        if score.model not in models:
            yield f"`scores` has {quote(score.model)}, which is not among `models`"
    if any(score.model != summary.best for score in summary.expected):
        yield "`expected` must be scores of `best`"
    elif summary.best in models and models[summary.best].dropped_after is not None:
        yield f"`best` is {quote(summary.best)}, which was dropped"
    ranked = summary.ranked_scores()
    for name in models:
        if name not in ranked:
            yield f"`scores` lacks the {quote(summary.metric)} of {quote(name)}"
    for comparison in summary.comparisons:
        if comparison.model not in models or comparison.against != summary.best:
            yield "`comparisons` must be between one of `models` and `best`"


def _of_tables(summary: ResultSummary) -> Iterator[str]:
    n_classes, tables = len(summary.classes or []), summary.tables
    if summary.confusion is not None and not _is_square(summary.confusion, n_classes):
        yield "`confusion` must have a row and a column for each class"
    curves = [tables.roc, tables.precision_recall, tables.threshold]
    if any(curves) and not all(curves):
        yield "`tables` must have all of `roc`, `precision_recall` and `threshold`, or none"
    if n_classes != 2 and (any(curves) or tables.calibration is not None):
        yield "it has the `tables` of two classes, but not two classes"
    if tables.threshold is not None and not any(tables.threshold.picked):
        yield "no row of `tables.threshold` is picked"
    if n_classes != 2 and summary.threshold is not None:
        yield "it has a `threshold`, but not two classes"
    if any(curves.label not in (summary.classes or []) for curves in summary.class_curves):
        yield "each of `class_curves` must be of one of `classes`"
    if n_classes == 0:
        if isinstance(summary.baseline_predicts, str):
            yield "the baseline of a regression must predict a number"
        for row in summary.worst_rows:
            if isinstance(row.actual, str) or isinstance(row.predicted, str):
                yield "the `worst_rows` of a regression must hold numbers"


def _of_tree(summary: ResultSummary) -> Iterator[str]:
    if summary.tree is None:
        return
    if (summary.tree.form == "tree") != (summary.tree.top is not None):
        yield "`tree` must have a `top` if its form is a tree, and only then"
    path = summary.tree.path
    columns = [path.leaves, path.train_error, path.held_out_error, path.standard_error, path.chosen]
    if any(columns) and not all(columns):
        yield "`tree.path` lacks a column"
    if path.chosen is not None and not any(path.chosen):
        yield "no row of `tree.path` is chosen"


def _of_explanation(explanation: Explanation, n_outputs: int) -> Iterator[str]:
    predictions = [each for effect in explanation.effects for each in effect.predictions]
    is_wrong = any(len(each) != n_outputs for each in [*predictions, explanation.typical])
    if is_wrong and (predictions or explanation.typical):
        yield "the predictions of `explanation` must have one number, or one for each class"
    if any(effect.values[0] is None for effect in explanation.effects):
        yield "a gap must be the last value of an effect"
    if any(not equation.terms for equation in explanation.equations.values()):
        yield "an equation has no terms"
    if explanation.components is not None and not explanation.components.shares:
        yield "`components` has no shares"
    selection = explanation.selection
    if selection and len(selection.order) not in [point.features for point in selection.curve]:
        yield "`selection` has no score for the number of features that it keeps"


def _is_square(matrix: Sequence[Sequence[float]], size: int) -> bool:
    return size > 0 and len(matrix) == size and all(len(row) == size for row in matrix)
