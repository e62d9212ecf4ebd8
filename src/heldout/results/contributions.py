"""Why a run's model predicts what it does for each of some rows."""

import numpy as np
import pandas as pd
from scipy import sparse

from heldout.analyses.analysis import explanation_for
from heldout.analyses.contributions import contributions
from heldout.dataset.features import Features, as_frame, column_names, has_names
from heldout.errors import InputError, describe
from heldout.model.recombination import used_columns
from heldout.results.run import Run, model_of, training_of
from heldout.tasks.target import Predicted

BASE = "(base)"


def background_like(run: Run, X: Features) -> Features | None:
    """Return the run's sample of training rows in the form of rows that have been read."""
    if run.background is None or sparse.issparse(X):
        return None
    if isinstance(X, pd.DataFrame):
        return run.background.set_axis(X.columns, axis=1)
    return run.background.to_numpy()


def contributions_frame(run: Run, X: Features, predicted: Predicted) -> pd.DataFrame:
    """Return a column for each feature and then ``(base)``, for rows that have been read."""
    summary, profile = training_of(run)
    explanation_for(summary, "the explanation of a row", run.how_to_refit)
    if sparse.issparse(X):
        raise InputError("Contributions need a dense table, and these rows are a sparse matrix.")
    background = background_like(run, X)
    if background is None:
        raise InputError(
            "This run keeps no training rows to measure contributions against, since its table "
            "was sparse or had cells that cannot be stored."
        )
    model, target = model_of(run), summary.empty_target()
    try:
        found = contributions(model, X, background, used_columns(model, background), target)
    except InputError:
        raise
    except (ValueError, TypeError) as error:
        raise InputError(
            f"The model cannot predict rows that mix new and training cells. {describe(error)}"
        ) from error
    output = (
        predicted.pred if len(target.task.output_labels) > 1 else np.zeros(X.shape[0], dtype=int)
    )
    values = np.column_stack([found.values[np.arange(X.shape[0]), :, output], found.base[output]])
    names = list(X.columns) if has_names(X) else profile.features or column_names(as_frame(X))
    return pd.DataFrame(values, columns=[*names, BASE])
