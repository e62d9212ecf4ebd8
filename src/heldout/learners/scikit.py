"""The bases of the built-ins that scikit-learn fits, and whose fits are then made plain data."""

from abc import abstractmethod
from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any, ClassVar

import numpy as np

from heldout.data.dataset import Dataset
from heldout.data.splitting import validation_rows
from heldout.learners.base import BuiltIn
from heldout.learners.settings import Settings
from heldout.model.foreign.fit import fit
from heldout.model.model import Learned, Predictor
from heldout.model.predictors.estimators import Foreign
from heldout.plain_data import AnyValue
from heldout.tasks.target import Target
from heldout.tasks.task import Task

PATIENCE = 15
"""Rounds without a gain, after which training stops."""
UNVALIDATED_ROUNDS = 100


class ScikitLearner(BuiltIn):
    """Its settings are the parameters of its scikit-learn estimator."""

    estimators: ClassVar[Mapping[str, Callable[[], Any]]]
    """What makes its estimator, by a task's ``estimator_type``."""

    @classmethod
    def suits(cls, task: Task) -> bool:
        return task.estimator_type in cls.estimators

    def default_estimator(self) -> Any:
        """A new estimator of the right class, before any setting is applied."""
        return self.estimators[self.task.estimator_type]()

    @abstractmethod
    def convert(self, fitted: Any) -> Predictor | None:
        """Read a fitted estimator's attributes into a predictor.

        None where a setting has made it something that no predictor holds. No method of ``fitted``
        may be called, since it may be the bare attributes of a stored estimator.
        """

    def parameters(self) -> Settings:
        return self.default_estimator().get_params() | self.settings

    def estimator(self, seed: int) -> Any:
        estimator = self.default_estimator()
        if hasattr(estimator, "random_state"):
            estimator.random_state = seed
        return estimator.set_params(**self.settings)

    def shared_form(self, seed: int, target: Target | None) -> Any:
        return self.estimator(seed)

    def fit_any_task(self, data: Dataset, seed: int) -> Learned:
        return self.fit(for_scikit(data), seed)

    def fit(self, data: Dataset, seed: int) -> Learned:
        return self.learned(self.predictor_of(fit(self.estimator(seed), data)))

    def predictor_of(self, fitted: Any) -> Predictor:
        return self.convert(fitted) or Foreign(AnyValue(fitted))


class EarlyStoppingLearner(ScikitLearner):
    """With the setting ``early_stopping``, ``max_iter`` is only the most rounds."""

    @property
    def stops_early(self) -> bool:
        return bool(self.settings.get("early_stopping"))

    def shared_form(self, seed: int, target: Target | None) -> Any:
        return None if self.stops_early else self.estimator(seed)

    def fit_rounds(self, rounds: int, data: Dataset, seed: int) -> Any:
        """Fit the estimator for just so many rounds."""
        estimator = self.estimator(seed).set_params(max_iter=rounds, early_stopping=False)
        return fit(estimator, data)


def for_scikit(data: Dataset) -> Dataset:
    """Return the plain rows. scikit-learn sorts classes, so those in an order go by its numbers."""
    plain = data.plain()
    if not data.task.has_order:
        return plain
    return replace(plain, target=replace(plain.target, classes=np.arange(plain.target.n_classes)))


def validation_split(data: Dataset, seed: int) -> tuple[Dataset, Dataset] | None:
    """Part the rows into training and validation rows, unless they are too few."""
    split = validation_rows(data, seed)
    return None if split is None else (data.take(split[0]), data.take(split[1]))
