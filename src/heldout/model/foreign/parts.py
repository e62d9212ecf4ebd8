"""What an estimator is, and which others it holds.

That is told by its type. The names of its attributes tell nothing, since a user's own class may
mean anything by ``steps``, ``model_`` or ``alpha``.
"""

import itertools
from collections.abc import Iterator, Mapping
from typing import Any

from sklearn.frozen import FrozenEstimator
from sklearn.pipeline import Pipeline

from heldout.data.features import Features
from heldout.inference.study import FitDetails
from heldout.model.foreign.private import BaseSearchCV

KNOWN_LIBRARIES = ("sklearn", "imblearn", "lightgbm", "xgboost", "catboost", "heldout")


def library_name(estimator: Any) -> str | None:
    """The known library whose estimator this is, or is derived from. None for any other."""
    for each in type(estimator).__mro__:
        package = each.__module__.partition(".")[0]
        if package in KNOWN_LIBRARIES and hasattr(each, "fit"):
            return package
    return None


def is_ours(estimator: Any) -> bool:
    """Whether heldout defines the estimator's class."""
    return type(estimator).__module__.startswith("heldout.")


def steps_of(estimator: Any) -> list[Any]:
    """The steps of a pipeline, without their names. Any other estimator has none."""
    return [step for _, step in estimator.steps] if isinstance(estimator, Pipeline) else []


def grids_of(estimator: Any) -> list[Mapping[str, Any]]:
    """The grids of one of scikit-learn's searches. Any other estimator has none."""
    if not isinstance(estimator, BaseSearchCV):
        return []
    grids = getattr(estimator, "param_grid", None) or getattr(estimator, "param_distributions", [])
    return [grids] if isinstance(grids, Mapping) else list(grids)


def is_estimator(value: Any) -> bool:
    """Whether it is an instance that can be fitted."""
    return callable(getattr(value, "fit", None)) and not isinstance(value, type)


def open_parameters(estimator: Any) -> dict[str, Any]:
    """The parameters at every depth, by their paths, but none of a frozen estimator.

    A frozen estimator is never copied, so a change inside it would change the user's own model.
    """
    if not hasattr(estimator, "get_params"):
        return {}
    parameters = estimator.get_params(deep=True)
    return {
        path: value
        for path, value in parameters.items()
        if not isinstance(owner_of(path, parameters, estimator), FrozenEstimator)
    }


def owner_of(path: str, parameters: Mapping[str, Any], estimator: Any) -> Any:
    """The part of the estimator whose own parameter this path leads to."""
    return parameters.get(path.rpartition("__")[0], estimator)


def nested(estimator: Any) -> Iterator[Any]:
    """Yield the estimator and all those inside it, leaving out what is frozen."""
    for part in (estimator, *filter(is_estimator, open_parameters(estimator).values())):
        if not isinstance(part, FrozenEstimator):
            yield part


def in_grids(parts: list[Any]) -> Iterator[Any]:
    """Yield the estimators that a search will swap in."""
    for grid in itertools.chain.from_iterable(map(grids_of, parts)):
        listed = [values for values in grid.values() if isinstance(values, list | tuple)]
        for value in filter(is_estimator, itertools.chain.from_iterable(listed)):
            yield from nested(value)


class Wrapper:
    """A fitted estimator that describes itself, so that nothing about it has to be guessed."""

    def _details(self) -> FitDetails:
        """What the fit chose, and how large its model is."""
        raise NotImplementedError

    def _innermost(self) -> Any:
        """The tree or foreign estimator that makes its predictions, or None if there is none."""
        raise NotImplementedError

    def _prepare(self, X: Features) -> Features:
        """The rows as that estimator takes them."""
        raise NotImplementedError
