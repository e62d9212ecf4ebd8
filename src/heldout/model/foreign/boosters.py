"""What heldout knows of LightGBM, XGBoost and CatBoost. It imports none of them."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True)
class Library:
    base_classes: tuple[str, ...]
    """Those of its scikit-learn estimators."""
    defaults: dict[tuple[str, ...], Any]
    """For one thread, and no output. Each is filled in unless it is set under any of its names."""
    seed: tuple[str, ...]
    early_stopping: tuple[str, ...]
    """The settings that ask for it."""
    refused_in_names: re.Pattern[str] | None
    """The characters that a column's name must not have."""

    def fill_in_defaults(self, booster: Any, seed: int) -> None:
        """Make a booster quiet, seeded and single-threaded, unless its user has said otherwise."""
        settings = booster.get_params()
        for names, value in (self.defaults | {self.seed: seed}).items():
            if all(settings.get(name) is None for name in names):
                booster.set_params(**{names[0]: value})

    def stops_early(self, settings: dict[str, Any]) -> bool:
        """Whether the settings ask for validation rows, which the booster does not set aside."""
        callbacks = [type(each).__name__ for each in settings.get("callbacks") or ()]
        is_asked = any(settings.get(name) for name in self.early_stopping)
        return (is_asked or "EarlyStopping" in callbacks) and not settings.get("eval_fraction")

    def safe_names(self, labels: Iterable[Any]) -> list[str]:
        """Replace what the library refuses in a name, and number the names that then are equal."""
        names, taken = [], set()
        for name in map(str, labels):
            if self.refused_in_names is not None:
                name = self.refused_in_names.sub("_", name)
            while (as_stored := re.sub(r"\s", "_", name)) in taken:  # as LightGBM stores it
                name += "_"
            names.append(name)
            taken.add(as_stored)
        return names


LIGHTGBM = Library(
    ("lightgbm.sklearn.LGBMModel",),
    {
        ("n_jobs", "num_threads", "num_thread", "nthread", "nthreads"): 1,
        ("verbose", "verbosity"): -1,
    },
    ("random_state", "seed", "random_seed"),
    ("early_stopping_round", "early_stopping_rounds", "early_stopping", "n_iter_no_change"),
    re.compile(r'[\[\]{}",:\n\r]'),
)
XGBOOST = Library(
    ("xgboost.sklearn.XGBModel",),
    {("n_jobs", "nthread"): 1},
    ("random_state", "seed"),
    ("early_stopping_rounds",),
    re.compile(r"[\[\]<]"),
)
CATBOOST = Library(
    ("catboost.core.CatBoostClassifier", "catboost.core.CatBoostRegressor"),
    {
        ("thread_count",): 1,
        ("verbose", "silent", "logging_level", "verbose_eval"): False,
        ("allow_writing_files", "train_dir", "save_snapshot"): False,
    },
    ("random_seed", "random_state"),
    ("early_stopping_rounds", "od_wait", "od_pval", "use_best_model"),
    None,
)
LIBRARIES = {name: each for each in (LIGHTGBM, XGBOOST, CATBOOST) for name in each.base_classes}


def library_of(estimator: Any) -> Library | None:
    """Return the library of a booster, or of a user's subclass of one; else None."""
    names = (f"{each.__module__}.{each.__name__}" for each in type(estimator).__mro__)
    return next((LIBRARIES[name] for name in names if name in LIBRARIES), None)
