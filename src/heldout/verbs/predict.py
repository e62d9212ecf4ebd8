"""Predictions of a run's model for new rows."""

import pandas as pd

from heldout.errors import InputError, describe
from heldout.fitting.predict import predict
from heldout.runs.held_out import stored_target
from heldout.verbs.result import Result


def predict_rows(result: Result, rows: pd.DataFrame) -> pd.DataFrame:
    """The column ``predicted``, and ``proba_<class>`` where the model gives probabilities."""
    target, model = stored_target(result._summary), result.model
    try:
        said = predict(model, rows, target)
    except InputError:
        raise
    except ValueError as error:
        raise InputError(f"The model cannot predict these rows. {describe(error)}") from error
    assert said.pred is not None
    frame = pd.DataFrame({"predicted": target.decode(said.pred)}, index=rows.index)
    if said.proba is not None:
        frame[[f"proba_{name}" for name in target.class_names]] = said.proba
    return frame
