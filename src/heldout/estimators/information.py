"""``information_criteria``."""

from typing import Any

from heldout.data.dataset import read_dataset
from heldout.data.far_values import in_words
from heldout.data.fit_input import warn_of_typing
from heldout.errors import InputError, warn
from heldout.estimators.base import procedure_of
from heldout.estimators.feature_sets import with_text_names
from heldout.fitting.information import InformationCriteria, check_scorable, criteria_of
from heldout.tasks.catalogue import task_for_estimator


def information_criteria(model: Any, X: Any, y: Any) -> InformationCriteria:
    """Fit a linear, ridge or logistic model to all rows, and give its AIC, AICc and BIC.

    The model may stand at the end of a pipeline or inside ``Prepared``; a step there that looks at
    the target, such as feature selection, is not paid for. A penalised model counts its effective
    number of parameters.

    Examples
    --------
    >>> from sklearn.linear_model import LinearRegression
    >>> information_criteria(LinearRegression(), [[0], [1], [2], [3]], [1, 3, 2, 6]).n_parameters
    3.0
    """
    procedure = procedure_of(model)
    if procedure.tuning is not None:
        raise InputError(
            "Tuned has no likelihood that allows for its search. Pass the model inside."
        )
    check_scorable(procedure.untuned, "aic")
    task = task_for_estimator(model)
    data, source = read_dataset(X, y, task=task.name, keep_labels=task.column_kind == "category")
    if procedure.takes_encoded_rows:
        warn_of_typing(data)
        if source.far:
            where = in_words(source.far, source.index, "the others", source.kept)
            warn(f"{where} They are taken as missing.")
    columns = with_text_names(procedure, data.X).feature_set
    return criteria_of(procedure.untuned, data.with_columns(columns))
