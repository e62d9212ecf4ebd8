"""What heldout knows of LightGBM, XGBoost and CatBoost. It imports none of them."""

import re
from dataclasses import dataclass
from typing import Any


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
