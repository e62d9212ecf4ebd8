"""What heldout knows of LightGBM, XGBoost and CatBoost. It imports none of them."""

import re
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from heldout.data.column import encode_column
from heldout.data.input_spec import InputSpec, learn_schema

GAP = "(missing)"
"""CatBoost takes no gap in a category, so a gap is one more level."""


@dataclass(frozen=True)
class Default:
    """A setting that is filled in, unless the user has given it under any of its names."""

    names: tuple[str, ...]
    value: Any


@dataclass(frozen=True)
class Library:
    base_classes: tuple[str, ...]
    """Those of its scikit-learn estimators."""
    defaults: tuple[Default, ...]
    """For one thread, and no output."""
    seed: tuple[str, ...]
    early_stopping: tuple[str, ...]
    """The settings that ask for it."""
    refused_in_names: re.Pattern[str] | None
    """The characters that a column's name must not have."""


LIGHTGBM = Library(
    ("lightgbm.sklearn.LGBMModel",),
    (
        Default(("n_jobs", "num_threads", "num_thread", "nthread", "nthreads"), 1),
        Default(("verbose", "verbosity"), -1),
    ),
    ("random_state", "seed", "random_seed"),
    ("early_stopping_round", "early_stopping_rounds", "early_stopping", "n_iter_no_change"),
    re.compile(r'[\[\]{}",:\n\r]'),
)
XGBOOST = Library(
    ("xgboost.sklearn.XGBModel",),
    (Default(("n_jobs", "nthread"), 1),),
    ("random_state", "seed"),
    ("early_stopping_rounds",),
    re.compile(r"[\[\]<]"),
)
CATBOOST = Library(
    ("catboost.core.CatBoostClassifier", "catboost.core.CatBoostRegressor"),
    (
        Default(("thread_count",), 1),
        Default(("verbose", "silent", "logging_level", "verbose_eval"), False),
        Default(("allow_writing_files", "train_dir", "save_snapshot"), False),
    ),
    ("random_seed", "random_state"),
    ("early_stopping_rounds", "od_wait", "od_pval", "use_best_model"),
    None,
)
LIBRARIES = {name: each for each in (LIGHTGBM, XGBOOST, CATBOOST) for name in each.base_classes}


def library_of(estimator: Any) -> Library | None:
    """Return the library of a booster, or of a user's subclass of one; else None."""
    names = (f"{each.__module__}.{each.__name__}" for each in type(estimator).__mro__)
    return next((LIBRARIES[name] for name in names if name in LIBRARIES), None)


def fill_in_defaults(booster: Any, seed: int) -> None:
    """Make a booster quiet, seeded and single-threaded, where its user has not said otherwise."""
    library, settings = library_of(booster), booster.get_params()
    assert library is not None
    for default in (*library.defaults, Default(library.seed, seed)):
        if all(settings.get(name) is None for name in default.names):
            booster.set_params(**{default.names[0]: default.value})


def stops_early(booster: Any) -> bool:
    """Whether its settings ask for validation rows, which it does not set aside itself."""
    library, settings = library_of(booster), booster.get_params()
    assert library is not None
    callbacks = [type(each).__name__ for each in settings.get("callbacks") or ()]
    is_asked = any(settings.get(name) for name in library.early_stopping)
    return (is_asked or "EarlyStopping" in callbacks) and not settings.get("eval_fraction")


def takes_as_it_is(booster: Any, library: Library, X: Any) -> bool:
    """Whether the booster would take this table from its user."""
    if not isinstance(X, pd.DataFrame):
        return True
    if safe_names(X.columns, library) != list(map(str, X.columns)):
        return False
    settings, declared = booster.get_params(), declared_categories(booster, X)
    for name, cells in X.items():
        is_number = cells.dtype.kind in "iufb"
        if library is not CATBOOST:
            allows = "enable_categorical" not in settings or settings["enable_categorical"]
            is_taken = is_number or (cells.dtype == "category" and allows)
        elif name in declared:
            is_taken = cells.dtype.kind != "f" and not cells.hasnans
        else:
            is_plain = isinstance(cells.dtype, np.dtype) and is_number
            is_taken = is_plain or name in _listed(settings, "text_features", X)
        if not is_taken:
            return False
    return True


def declared_categories(booster: Any, X: pd.DataFrame) -> list[Any]:
    """Return the labels of the columns that CatBoost's ``cat_features`` lists."""
    return _listed(booster.get_params(), "cat_features", X)


def safe_names(labels: pd.Index, library: Library) -> list[str]:
    """Replace what the library refuses in a name, and number the names that then are equal."""
    names, taken = [], set()
    for name in map(str, labels):
        if library.refused_in_names is not None:
            name = library.refused_in_names.sub("_", name)
        while (as_stored := re.sub(r"\s", "_", name)) in taken:  # as LightGBM stores it
            name += "_"
        names.append(name)
        taken.add(as_stored)
    return names


def schema_for(booster: Any, X: pd.DataFrame) -> InputSpec:
    """Learn the columns, of which those that the booster declares as categories are ones."""
    return learn_schema(X.astype(dict.fromkeys(declared_categories(booster, X), "category")))


def converted(X: pd.DataFrame, schema: InputSpec, booster: Any, library: Library) -> pd.DataFrame:
    """Return categories with the levels of training, and all else as numbers."""
    X, columns = schema.select(X), []
    texts = _listed(booster.get_params(), "text_features", X)
    for column, (label, cells) in zip(schema.columns, X.items(), strict=True):
        values: Any = encode_column(cells, column)
        if label in texts:
            values = cells.fillna("").to_numpy(dtype=object)
        elif column.kind == "category":
            values = pd.Categorical.from_codes(
                np.nan_to_num(values, nan=-1).astype(int), column.levels
            )
            if library is CATBOOST:
                values = np.where(values.isna(), GAP, values.astype(object))
        columns.append(values)
    names = safe_names(pd.Index(schema.names), library)
    return pd.DataFrame(dict(zip(names, columns, strict=True)))


def _listed(settings: dict[str, Any], setting: str, X: pd.DataFrame) -> list[Any]:
    listed = () if settings.get(setting) is None else settings[setting]
    return [each if isinstance(each, str) else X.columns[each] for each in listed]
