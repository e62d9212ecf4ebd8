"""The predictions of a run's model for new rows."""

import warnings

import pandas as pd

from heldout.checks.new_rows.shift import cautions
from heldout.dataset.columns import Column, Schema
from heldout.dataset.features import Features
from heldout.dataset.profile import Profile
from heldout.dataset.target import Target
from heldout.errors import InputError, describe
from heldout.model.model import Model
from heldout.predictions import Predicted
from heldout.results.run import Run, model_of, training_of


def predict_rows(run: Run, rows: pd.DataFrame) -> pd.DataFrame:
    """Return the column ``predicted``, and ``proba_<class>`` if the model gives probabilities.

    Warns of columns that are not like those of training.
    """
    summary, profile = training_of(run)
    model, target = model_of(run), summary.empty_target()
    if len(rows) == 0:
        raise InputError("The file has column names, but no rows to predict.")
    X = training_columns(rows, profile, summary.features)
    predictions = predict_new_rows(model, X, target)
    for caution in cautions(X, profile):
        warnings.warn(caution, stacklevel=2)
    assert predictions.pred is not None
    frame = pd.DataFrame({"predicted": target.decode(predictions.pred)}, index=rows.index)
    if predictions.proba is not None:
        frame[[f"proba_{name}" for name in target.class_names]] = predictions.proba
    return frame


def training_columns(X: Features, profile: Profile, n_features: int) -> Features:
    """Select the features of training, in their order.

    The result is a frame exactly if the model was trained on named columns.
    """
    names = profile.features
    if names and isinstance(X, pd.DataFrame):
        return Schema(tuple(Column(name, "number") for name in names), named=True).select(X)
    if X.shape[1] != n_features:
        raise InputError(
            f"X has {X.shape[1]} features, but the model is expecting {n_features} features as "
            "input."
        )
    if names:
        return pd.DataFrame(X, columns=names).infer_objects()
    return X.to_numpy() if isinstance(X, pd.DataFrame) else X


def predict_new_rows(model: Model, X: Features, target: Target) -> Predicted:
    """Predict, and turn an estimator's refusal of the rows into an ``InputError``."""
    try:
        return model.predict(X, target)
    except InputError:
        raise
    except (ValueError, TypeError) as error:
        raise InputError(f"The model cannot predict these rows. {describe(error)}") from error
