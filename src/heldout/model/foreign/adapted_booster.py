"""A booster that takes text labels and raw columns, and finds its own validation rows."""

import copy
import warnings
from collections.abc import Callable
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, clone, is_classifier
from sklearn.metrics import accuracy_score, r2_score
from sklearn.utils import Tags, get_tags
from sklearn.utils.metaestimators import available_if

from heldout.data.column import encode_column
from heldout.data.dataset import Dataset
from heldout.data.features import take_rows
from heldout.data.fit_input import ROLE_REQUESTS
from heldout.data.input_spec import InputSpec, learn_schema
from heldout.data.roles import Roles, read_roles
from heldout.data.splitting import validation_rows
from heldout.model.foreign.boosters import CATBOOST, LIGHTGBM, XGBOOST, Library, library_of
from heldout.model.foreign.parts import open_parameters, steps_of
from heldout.tasks.target import Target

GAP = "(missing)"
"""CatBoost takes no gap in a category, so a gap is one more level."""


class AdaptedBooster(BaseEstimator):
    """Stands where a booster stood. Its parameters and fitted attributes are the booster's own."""

    __metadata_request__fit: ClassVar = ROLE_REQUESTS

    def __init__(self, booster: Any) -> None:
        self.booster = booster

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        return self.booster.get_params()

    def set_params(self, **settings: Any) -> Self:
        self.booster.set_params(**settings)
        return self

    def fit(
        self,
        X: Any,
        y: Any,
        sample_weight: Any = None,
        groups: Any = None,
        time: Any = None,
        gap: int | None = None,
    ) -> Self:
        """Fit it. With early stopping, the validation rows honour ``groups`` and ``time``."""
        booster, library = _unfitted(self.booster), self._library
        target = Target(np.asarray(y))
        if is_classifier(self):
            self.classes_, codes = np.unique(y, return_inverse=True)
            target = Target(codes, self.classes_)
        y = target.values if library is XGBOOST else target.labels
        self.columns_ = None
        if not self._takes_as_it_is(X):
            declared = dict.fromkeys(self._listed("cat_features", X), "category")
            schema = learn_schema(X.astype(declared))
            self.columns_ = schema.to_dict()
            X = self._converted(X)
            _declare_categories(booster, X, schema)
        roles = read_roles(len(y), sample_weight=sample_weight, groups=groups, time=time, gap=gap)
        if library.stops_early(booster.get_params()):
            _fit_with_validation(booster, library, Dataset(X, target, roles), y)
        else:
            booster.fit(X, y, sample_weight=roles.weights)
        self.booster_fit_ = booster
        return self

    def predict(self, X: Any) -> np.ndarray:
        predicted = np.ravel(self.booster_fit_.predict(self._converted(X)))
        has_codes = is_classifier(self) and self._library is XGBOOST
        return self.classes_[predicted] if has_codes else predicted

    @available_if(lambda self: hasattr(self.booster, "predict_proba"))
    def predict_proba(self, X: Any) -> np.ndarray:
        return self.booster_fit_.predict_proba(self._converted(X))

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """Accuracy or R², as for any scikit-learn estimator."""
        scorer = accuracy_score if is_classifier(self) else r2_score
        return float(scorer(y, self.predict(X), sample_weight=sample_weight))

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_") or "booster_fit_" not in vars(self):
            raise AttributeError(name)
        return getattr(self.booster_fit_, name)

    def __repr__(self) -> str:
        return f"AdaptedBooster({self.booster!r})"

    def __sklearn_clone__(self) -> Self:
        return type(self)(_unfitted(self.booster))

    def __sklearn_tags__(self) -> Tags:
        return get_tags(self.booster)

    @property
    def _library(self) -> Library:
        library = library_of(self.booster)
        assert library is not None
        return library

    def _listed(self, setting: str, X: pd.DataFrame) -> list[Any]:
        """Return the labels of the columns that a setting of CatBoost's lists."""
        listed = self.get_params().get(setting)
        if listed is None:
            return []
        return [each if isinstance(each, str) else X.columns[each] for each in listed]

    def _takes_as_it_is(self, X: Any) -> bool:
        """Whether the booster would take this table from its user."""
        if not isinstance(X, pd.DataFrame):
            return True
        library = self._library
        if library.safe_names(X.columns) != list(map(str, X.columns)):
            return False
        allows_categories = self.get_params().get("enable_categorical", True)
        declared, texts = self._listed("cat_features", X), self._listed("text_features", X)
        for name, cells in X.items():
            is_number = cells.dtype.kind in "iufb"
            if library is not CATBOOST:
                is_taken = is_number or (cells.dtype == "category" and allows_categories)
            elif name in declared:
                is_taken = cells.dtype.kind != "f" and not cells.hasnans
            else:
                is_taken = (isinstance(cells.dtype, np.dtype) and is_number) or name in texts
            if not is_taken:
                return False
        return True

    def _converted(self, X: Any) -> Any:
        """Return categories with the levels of training, and all else as numbers."""
        if self.columns_ is None:
            return X
        schema = InputSpec.from_dict(self.columns_)
        X, columns = schema.select(pd.DataFrame(X)), []
        texts = self._listed("text_features", X)
        for column, (label, cells) in zip(schema.columns, X.items(), strict=True):
            values: Any = encode_column(cells, column)
            if label in texts:
                values = cells.fillna("").to_numpy(dtype=object)
            elif column.kind == "category":
                codes = np.nan_to_num(values, nan=-1).astype(int)
                values = pd.Categorical.from_codes(codes, column.levels)
                if self._library is CATBOOST:
                    values = np.where(values.isna(), GAP, values.astype(object))
            columns.append(values)
        names = self._library.safe_names(schema.names)
        return pd.DataFrame(dict(zip(names, columns, strict=True)))


def adapted(estimator: Any, needs_it: Callable[[Any], bool]) -> Any:
    """Return the estimator or, if a booster in it needs to be adapted, a copy in which it is."""
    if library_of(estimator) is not None:
        return AdaptedBooster(estimator) if needs_it(estimator) else estimator
    changed = {
        path: AdaptedBooster(part)
        for path, part in open_parameters(estimator).items()
        if library_of(part) is not None and needs_it(part)
    }
    return copy.deepcopy(estimator).set_params(**changed) if changed else estimator


def cannot_be_cloned(booster: Any) -> bool:
    """CatBoost gives copies of its lists, which scikit-learn's ``clone`` takes for a fault."""
    try:
        clone(booster)
    except RuntimeError:
        return True
    return False


def fails_on(data: Dataset, within: list[Any]) -> Callable[[Any], bool]:
    """Return what tells if a booster needs adapting. ``within`` is all parts of its estimator."""
    gets_the_table = not any(map(steps_of, within))
    has_codes = data.target.class_labels == list(range(data.target.n_classes))

    def needs_it(booster: Any) -> bool:
        adapter = AdaptedBooster(booster)
        library = adapter._library
        is_beyond_routing = library is CATBOOST and booster is not within[0]
        return (
            library.stops_early(booster.get_params())
            or (library is XGBOOST and not has_codes)
            or (is_beyond_routing and data.roles.weights is not None)
            or (gets_the_table and not adapter._takes_as_it_is(data.X))
        )

    return needs_it


def _unfitted(booster: Any) -> Any:
    if library_of(booster) is CATBOOST:
        return type(booster)(**booster.get_params())
    return clone(booster)


def _declare_categories(booster: Any, X: pd.DataFrame, schema: InputSpec) -> None:
    pairs = zip(X.columns, schema.columns, strict=True)
    names = [name for name, column in pairs if column.kind == "category"]
    settings = booster.get_params()
    if names and library_of(booster) is XGBOOST:
        booster.set_params(enable_categorical=True)
    elif library_of(booster) is CATBOOST:
        texts = settings.get("text_features") or ()
        booster.set_params(cat_features=[name for name in names if name not in texts])


def _fit_with_validation(booster: Any, library: Library, data: Dataset, y: np.ndarray) -> None:
    settings = booster.get_params()
    seed = next((settings[name] for name in library.seed if settings.get(name) is not None), 0)
    split = validation_rows(data, seed if isinstance(seed, int) else 0)
    if split is None:
        warnings.warn("The rows are too few to stop early on, so it ran every round.", stacklevel=3)
        split = np.arange(len(y)), np.arange(len(y))
    (X, y_train, roles), (X_valid, y_valid, valid_roles) = (
        (take_rows(data.X, rows), y[rows], data.roles.take(rows)) for rows in split
    )
    validation = _as_validation(booster, X_valid, y_valid, valid_roles)
    with warnings.catch_warnings():
        # What LightGBM 4.7 offers in its place fails on text labels.
        warnings.filterwarnings("ignore", ".*'eval_set' is deprecated")
        booster.fit(X, y_train, sample_weight=roles.weights, **validation)


def _as_validation(booster: Any, X: Any, y: np.ndarray, roles: Roles) -> dict[str, Any]:
    """Return the keywords under which the booster's ``fit`` takes validation rows."""
    library, weights = library_of(booster), None if roles.weights is None else [roles.weights]
    if library is XGBOOST:
        return {"eval_set": [(X, y)], "sample_weight_eval_set": weights, "verbose": False}
    if library is LIGHTGBM:
        return {"eval_set": [(X, y)], "eval_sample_weight": weights}
    if weights is None:
        return {"eval_set": (X, y)}
    from catboost import Pool

    kinds = {name: booster.get_params().get(name) for name in ("cat_features", "text_features")}
    return {"eval_set": Pool(X, y, weight=roles.weights, **kinds)}
