"""Opening a run for the commands that use it."""

from collections.abc import Sequence
from pathlib import Path

from msgspec import structs

from heldout.analyses.summary import EvaluationSummary
from heldout.data.column import ColumnKind
from heldout.errors import InputError, quote
from heldout.run.run import Run, inputs_of, load_folder, model_of, training_of


def load_trained(folder: Path, trust: Sequence[str] = ()) -> Run:
    """Open a run folder that must hold a model."""
    stored = load_folder(folder, trust)
    if isinstance(stored, Run) and isinstance(stored.summary, EvaluationSummary):
        return stored
    summary = stored.summary if isinstance(stored, Run) else stored
    raise InputError(
        f"{quote(folder, 200)} is a run of heldout {summary.kind}, which holds no model. Name one "
        "of heldout evaluate or heldout tree."
    )


def load_scored(folder: Path) -> Run:
    """Open a run folder that must hold predictions."""
    stored = load_folder(folder)
    if not isinstance(stored, Run):
        raise InputError(
            f"{quote(folder, 200)} is a run of heldout {stored.kind}, which holds no predictions."
        )
    return stored


def feature_columns(run: Run) -> dict[str, str | None]:
    """Return the features that the model needs, each with its kind."""
    inputs, history = inputs_of(run), model_of(run).history
    kinds: dict[str, str | None] = {
        each.name: each.kind for each in inputs.listed if inputs.named and not each.empty
    }
    if history is None:
        return kinds
    keys = {
        name: "category" if isinstance(cells[0], str) else None
        for name, cells in history.keys.value.items()
    }
    time = "number" if history.spacing.unit == "number" else "date"
    return (
        {name: kind for name, kind in kinds.items() if name not in history.made}
        | keys
        | {history.time: time}
    )


def unlabelled_columns(run: Run) -> dict[str, str | None]:
    """Return the same as ``feature_columns``, with the columns that had a role."""
    summary, _ = training_of(run)
    roles = [column for column in structs.astuple(summary.roles) if isinstance(column, str)]
    declared = inputs_of(run).reading.types
    return {**{name: declared.get(name) for name in roles}, **predicting_columns(run)}


def labelled_columns(run: Run) -> dict[str, str | None]:
    """Return the same as ``unlabelled_columns``, with the target."""
    summary, _ = training_of(run)
    return {**unlabelled_columns(run), summary.target: _target_kind(summary)}


def _target_kind(summary: EvaluationSummary) -> ColumnKind:
    label = next(iter(summary.empty_target().class_labels), None)
    if isinstance(label, str):
        return "category"
    return "boolean" if isinstance(label, bool) else "number"


def predicting_columns(run: Run) -> dict[str, str | None]:
    """Return the same as ``feature_columns``, with any exposure."""
    exposure, features = run.summary.roles.exposure, feature_columns(run)
    return {exposure: "number", **features} if isinstance(exposure, str) and features else features
