"""The base of the built-in learners that are known by a name and plain settings."""

from dataclasses import dataclass, field, replace
from numbers import Real
from typing import Any, ClassVar, Self

from heldout.dataset.dataset import Dataset
from heldout.errors import InputError
from heldout.learners.base import Learner, Traits
from heldout.model.model import Learned, Predictor
from heldout.plain_data import AnyValue, Setting
from heldout.preparation.scaling import mean_and_deviation
from heldout.tasks.catalogue import TASKS
from heldout.tasks.metrics.custom import Metric
from heldout.tasks.task import Task
from heldout.tuning.grid import Settings, no_such_parameter


@dataclass(frozen=True)
class BuiltIn(Learner):
    """A subclass, and its line in the catalogue, are all that a new built-in takes."""

    name: ClassVar[str]
    """What users call it. Stored models hold it, so it never changes."""
    extrapolates: ClassVar[bool] = True

    task: type[Task]
    settings: Settings = field(default_factory=dict)
    """Those that are not at their defaults."""

    @classmethod
    def for_table(cls, data: Dataset, metric: str | Metric) -> Self:
        """Return it with the settings that suit a table."""
        return cls(TASKS[data.task.name], cls.settings_for(data))

    @classmethod
    def settings_for(cls, data: Dataset) -> Settings:
        return {}

    @classmethod
    def suits(cls, task: Task) -> bool:
        return True

    @property
    def traits(self) -> Traits:
        return Traits()

    @property
    def gives_probabilities(self) -> bool:
        return "proba" in self.task.predicts

    @property
    def gives_scores(self) -> bool:
        """Whether it has what scikit-learn calls a decision function."""
        return False

    def with_settings(self, settings: Settings) -> Self:
        known = self.parameters()
        for name in settings:
            if name not in known:
                raise no_such_parameter(name, known)
        return replace(self, settings=self.settings | settings)

    def learned(self, predictor: Predictor, **chosen: Setting) -> Learned:
        settings: dict[str, Any] = dict(self.settings)
        return Learned(predictor, self.name, AnyValue(settings), chosen)


class OwnLearner(BuiltIn):
    """A built-in that heldout fits itself, and so lists its own settings."""

    defaults: ClassVar[dict[str, Any]]

    def parameters(self) -> Settings:
        return self.defaults | self.settings


def check_positive(name: str, value: Any, most: float = float("inf")) -> None:
    """Refuse a setting that is no finite number above 0, or is above ``most``."""
    if not (isinstance(value, Real) and 0 < float(value) <= most and value != float("inf")):
        limit = "" if most == float("inf") else f" and at most {most}"
        raise InputError(f"{name} must be a number above 0{limit}, not {value!r}.")


def with_standard_target(data: Dataset) -> tuple[Dataset, float, float]:
    """Give the target a mean of 0 and a variance of 1, if its loss does not mind the units.

    Also return the mean and the scale that undo this.
    """
    if not data.task.loss.is_quadratic:
        return data, 0.0, 1.0
    [mean], [scale] = mean_and_deviation(data.target.values[:, None])
    values = (data.target.values - mean) / scale
    standard = replace(data, target=replace(data.target, values=values))
    return standard, float(mean), float(scale)
