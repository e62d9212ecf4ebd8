"""Predictions of a run's model for new rows."""

from typing import Any

import pandas as pd

from heldout.dataset.columns import Column, Schema
from heldout.dataset.features import Features
from heldout.dataset.profile import Profile
from heldout.dataset.target import Target
from heldout.errors import InputError, describe
from heldout.fitting.predict import predict
from heldout.predictions import Predicted
from heldout.runs.held_out import stored_target
from heldout.verbs.result import Result


def predict_rows(result: Result, rows: pd.DataFrame) -> pd.DataFrame:
    """The column ``predicted``, and ``proba_<class>`` where the model gives probabilities."""
    target, model, training = stored_target(result._summary), result.model, result._training
    assert training is not None
    said = ask(model, training_columns(rows, training, result._summary["features"]), target)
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
