"""Predictions of a run's model for new rows."""

import warnings
from pathlib import Path
from typing import Any

import pandas as pd

from heldout.checks.new_rows.shift import cautions
from heldout.dataset.columns import Column, Schema
from heldout.dataset.features import Features
from heldout.dataset.profile import Profile
from heldout.dataset.target import Target
from heldout.errors import InputError, describe, quote
from heldout.fitting.predict import predict
from heldout.predictions import Predicted
from heldout.results.result import Result, load
from heldout.storage.held_out import stored_target


def load_model(run: Path) -> Result:
    result = load(run)
    if result._summary["kind"] not in ("evaluate", "tree"):
        raise InputError(
            f"{quote(run, 200)} is a run of heldout {result._summary['kind']}, which holds no "
            "model. Name one of heldout evaluate or heldout tree."
        )
    return result


def expected_columns(result: Result, *, labelled: bool = True) -> dict[str, str | None]:
    """The kind of each feature; of labelled rows also the target, and the columns with a role."""
    summary, training = result._summary, result._training
    assert training is not None
    features: dict[str, str | None] = {name: training.kinds.get(name) for name in training.features}
    if not labelled:
        return features
    classes = stored_target(summary).classes
    kind = (
        "number"
        if classes is None
        else {"U": "category", "b": "boolean"}.get(classes.dtype.kind, "number")
    )
    roles = (column for column in summary["roles"].values() if column is not True)
    return {**dict.fromkeys(roles), **features, summary["target"]: kind}


def predict_rows(result: Result, rows: pd.DataFrame) -> pd.DataFrame:
    """The column ``predicted``, and ``proba_<class>`` where the model gives probabilities."""
    target, model, training = stored_target(result._summary), result.model, result._training
    assert training is not None
    if not len(rows):
        raise InputError("The file has column names, but no rows to predict.")
    X = training_columns(rows, training, result._summary["features"])
    said = ask(model, X, target)
    for caution in cautions(X, training):
        warnings.warn(caution, stacklevel=2)
    assert said.pred is not None
    frame = pd.DataFrame({"predicted": target.decode(said.pred)}, index=rows.index)
    if said.proba is not None:
        frame[[f"proba_{name}" for name in target.class_names]] = said.proba
    return frame


def training_columns(X: Features, training: Profile, n_features: int) -> Features:
    """The features of training, in their order: by name where they had names."""
    names = training.features or [""] * n_features
    schema = Schema(tuple(Column(name, "number") for name in names), bool(training.features))
    chosen = schema.select(X)
    if schema.named and not isinstance(chosen, pd.DataFrame):
        return pd.DataFrame(chosen, columns=names).infer_objects()
    return chosen if schema.named or not isinstance(chosen, pd.DataFrame) else chosen.to_numpy()


def ask(model: Any, X: Features, target: Target) -> Predicted:
    try:
        return predict(model, X, target)
    except InputError:
        raise
    except (ValueError, TypeError) as error:
        raise InputError(f"The model cannot predict these rows. {describe(error)}") from error
