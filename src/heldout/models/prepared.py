"""A model behind its own preparation."""

from dataclasses import replace
from typing import Any, Self

import numpy as np
from sklearn.utils import Tags
from sklearn.utils.metaestimators import available_if
from sklearn.utils.validation import check_is_fitted

from heldout.dataset.columns import Schema, learn_schema
from heldout.dataset.features import Features
from heldout.dataset.fit_input import draw_seed, read_fit_input, read_new_rows
from heldout.dataset.target import Target
from heldout.fitting.estimators import fresh
from heldout.fitting.fit import fit
from heldout.fitting.predict import predict
from heldout.models.preparation.preparation import Steps, column_positions, prepare
from heldout.models.wrapper import Wrapper
from heldout.predictions import Predicted


class Prepared(Wrapper):
    """Clean, scale, select, reduce and resample inside ``fit``, where nothing can leak.

    It takes a raw frame: numbers, text, categories, booleans, dates and missing cells. Missing
    numbers are filled in and flagged, categories become 0/1 columns, dates also give their month,
    weekday and hour, and constant or duplicate columns are dropped. The steps below follow, in
    this order.

    Parameters
    ----------
    model : estimator
    columns : list, optional
        Use only these columns, by name or position.
    impute : {"median", "mean"}
    min_frequency : int
        Categories with fewer training rows share one column with the unseen ones.
    max_categories : int
        A column with more is replaced by the mean target of each category, cross-fitted.
    outliers : {None, "clip", "remove"}
        For values over three interquartile ranges beyond the quartiles. Only training rows are
        ever removed.
    scale : {"standard", "minmax", "robust", None}
    select : int or float, optional
        Keep this number, or this share, of the features.
    select_by : {"filter", "model", "recursive"}
        The F test, the importances of extra trees, or recursive elimination with ridge.
    reduce : int or float, optional
        This number of components or clusters; a share is of the variance for PCA, and of the
        features for clusters.
    reduce_by : {"pca", "cluster"}
    resample : {None, "under", "over", "smote", "weights"}
        Even out the classes in training. Probabilities then lean to the rare classes.
    random_state : int, optional

    Attributes
    ----------
    model_ : estimator
        The fitted model.

    Examples
    --------
    >>> import pandas as pd
    >>> from sklearn.linear_model import LogisticRegression
    >>> X = pd.DataFrame({"age": [21, 35, None, 70], "city": ["Oslo", "Oslo", "Rome", "Rome"]})
    >>> model = Prepared(LogisticRegression()).fit(X, ["no", "no", "yes", "yes"])
    >>> model.get_feature_names_out().tolist()
    ['age', 'age is missing', 'city = Oslo']
    """

    def __init__(
        self,
        model: Any,
        *,
        columns: Any = None,
        impute: str = "median",
        min_frequency: int = 2,
        max_categories: int = 30,
        outliers: str | None = None,
        scale: str | None = "standard",
        select: int | float | None = None,
        select_by: str = "filter",
        reduce: int | float | None = None,
        reduce_by: str = "pca",
        resample: str | None = None,
        random_state: Any = None,
    ) -> None:
        self.model = model
        self.columns = columns
        self.impute = impute
        self.min_frequency = min_frequency
        self.max_categories = max_categories
        self.outliers = outliers
        self.scale = scale
        self.select = select
        self.select_by = select_by
        self.reduce = reduce
        self.reduce_by = reduce_by
        self.resample = resample
        self.random_state = random_state

    def fit(
        self, X: Any, y: Any, sample_weight: Any = None, groups: Any = None, time: Any = None
    ) -> Self:
        """The roles are passed on to the model, if it can use them."""
        seed = draw_seed(self.random_state)
        data = read_fit_input(self, X, y, sample_weight=sample_weight, groups=groups, time=time)
        steps, self.schema_ = self._steps_on(data.X)
        encoded = replace(data, X=self.schema_.encode(data.X))
        self.preparation_, prepared = prepare(steps, self.schema_, encoded, seed)
        self.model_ = fit(fresh(self.model, seed), replace(prepared, X=self._named(prepared.X)))
        return self

    def predict(self, X: Any) -> np.ndarray:
        prepared = self._prepare(X)
        return self.model_.predict(prepared)

    @available_if(lambda self: hasattr(self.model, "predict_proba"))
    def predict_proba(self, X: Any) -> np.ndarray:
        prepared = self._prepare(X)
        return self.model_.predict_proba(prepared)

    @available_if(lambda self: hasattr(self.model, "decision_function"))
    def decision_function(self, X: Any) -> np.ndarray:
        prepared = self._prepare(X)
        return self.model_.decision_function(prepared)

    def get_feature_names_out(self, input_features: Any = None) -> np.ndarray:
        """The names of the columns that the model sees."""
        check_is_fitted(self)
        return self.preparation_.names.copy()

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.string = True
        return tags

    def _steps_on(self, X: Features) -> tuple[Steps, Schema]:
        """Named columns that are not wanted stay out of the schema, so new rows may lack them."""
        settings = self.get_params(deep=False)
        steps = Steps(**{name: value for name, value in settings.items() if name != "model"})
        schema = learn_schema(X)
        if self.columns is None or not schema.named:
            return steps, schema
        used = column_positions(self.columns, schema.names)
        return replace(steps, columns=None), Schema(
            tuple(schema.columns[j] for j in used), named=True
        )

    def _predicted(self, X: Features, target: Target) -> Predicted:
        return predict(self.model_, self._prepare(X), target)

    def _prepare(self, X: Any) -> Features:
        rows = read_new_rows(self, X)
        return self._named(self.preparation_.transform(self.schema_.encode(rows)))

    def _named(self, matrix: Features) -> Features:
        return self.preparation_.frame(matrix) if self.schema_.named else matrix
