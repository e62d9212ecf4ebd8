"""A model behind its own preparation."""

from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.base import clone
from sklearn.utils import Tags, TransformerTags

from heldout.estimators.base import AroundModel
from heldout.estimators.built_in import fitted_learner
from heldout.fitting.procedure import Procedure
from heldout.learners.foreign import learner_of
from heldout.learners.preparation.prepare import Steps
from heldout.model.model import Model


class Prepared(AroundModel):
    """Clean, scale, select, reduce and resample inside ``fit``, where nothing can leak.

    It takes a raw frame: numbers, text, categories, booleans, dates and missing cells. Missing
    numbers are filled in and flagged, categories become 0/1 columns, dates also give their month,
    weekday and hour, and constant or duplicate columns are dropped. The steps below follow, in
    this order.

    Parameters
    ----------
    model : estimator or str
        A built-in's name brings its own tuning along, which then stands outside these steps.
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
    scale : {"standard", "minmax", "robust", None, "auto"}
        With a built-in's name, ``"auto"`` and ``"standard"`` standardise only where the model, or
        a later step, depends on the scales.
    select : int or float, optional
        Keep this number, or this share, of the features.
    select_by : {"filter", "model", "recursive", "forward"}
        The F test, the importances of extra trees, recursive elimination with ridge, or forward
        selection by least squares. The last finds its own number, if ``select`` gives none.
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

    _only_prepares = True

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

    @property
    def model_(self) -> Any:
        return fitted_learner(self._fitted())

    def get_feature_names_out(self, input_features: Any = None) -> np.ndarray:
        """The names of the columns that the model sees."""
        model = self._fitted()
        assert model.schema is not None and model.preparation is not None
        return np.array(model.preparation.names or model.schema.names, dtype=object)

    def transform(self, X: Any) -> pd.DataFrame:
        """Return the rows as the model sees them. None is removed or resampled, as in ``fit``."""
        rows, names = self._fitted().prepare(self._checked_rows(X)), self.get_feature_names_out()
        index = X.index if isinstance(X, pd.DataFrame) else None
        if not sparse.issparse(rows):
            return pd.DataFrame(rows, index, names)
        frame = pd.DataFrame.sparse.from_spmatrix(rows, index, names)
        return frame.fillna(0).astype(pd.SparseDtype(float, 0))

    def fit_transform(self, X: Any, y: Any, **roles: Any) -> pd.DataFrame:
        """Call ``fit``, and then ``transform``."""
        return self.fit(X, y, **roles).transform(X)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.transformer_tags = TransformerTags(preserves_dtype=[])
        tags.input_tags.allow_nan = tags.input_tags.string = True
        return tags

    def _procedure(self) -> Procedure:
        return Procedure(learner_of(self.model), Steps(**self._options()))

    def _layer(self) -> dict[str, Any]:
        return {"steps": self._options()}


def fitted_candidate(model: Model) -> Any:
    """The fitted estimator for a model that has no decision: its learner, behind any steps."""
    learner = fitted_learner(model)
    if model.preparation is None:
        return learner
    return Prepared(clone(learner, safe=False), **model.preparation.options.value)._hold(model)
