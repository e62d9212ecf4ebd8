"""The base of the built-ins that scikit-learn fits, and whose fits are then made plain data."""

from abc import abstractmethod
from collections.abc import Callable, Mapping
from typing import Any, ClassVar

from heldout.dataset.dataset import Dataset
from heldout.foreign.fit import fit
from heldout.learners.built_in import BuiltIn
from heldout.model.model import Learned, Predictor
from heldout.model.predictors.foreign import Foreign
from heldout.plain_data import AnyValue
from heldout.tasks.target import Target
from heldout.tasks.task import Task
from heldout.tuning.grid import Settings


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

    def fit(self, data: Dataset, seed: int) -> Learned:
        return self.learned(self.predictor_of(fit(self.estimator(seed), data)))

    def predictor_of(self, fitted: Any) -> Predictor:
        return self.convert(fitted) or Foreign(AnyValue(fitted))
