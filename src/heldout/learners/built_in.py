"""The base of the built-in learners that are known by a name and plain settings."""

from abc import abstractmethod
from dataclasses import dataclass, field, replace
from numbers import Real
from typing import Any, ClassVar, Self

from heldout.dataset.dataset import Dataset
from heldout.errors import InputError
from heldout.learners.base import Design, Learner, Traits
from heldout.model.model import Learned, Predictor
from heldout.plain_data import AnyValue
from heldout.predictions import Setting
from heldout.tuning.grid import Settings, no_such_parameter

TAKES_NO_SPARSE = "it takes no sparse matrix"


@dataclass(frozen=True)
class BuiltIn(Learner):
    """A subclass, and its line in the catalogue, are all that a new built-in takes."""

    name: ClassVar[str]
    """What users call it. Stored models hold it, so it never changes."""
    predicts_numbers: ClassVar[bool] = True
    extrapolates: ClassVar[bool] = True

    classifies: bool
    settings: Settings = field(default_factory=dict)
    """Those that are not at their defaults."""

    @classmethod
    @abstractmethod
    def design(cls, data: Dataset) -> Design:
        """Choose its settings and its grid for a table."""

    @property
    def traits(self) -> Traits:
        return Traits()

    @property
    def gives_probabilities(self) -> bool:
        return self.classifies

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
