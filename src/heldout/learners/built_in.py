"""The base of the built-in learners that are known by a name and plain settings."""

from abc import abstractmethod
from dataclasses import dataclass, field, replace
from typing import Any, ClassVar, Self

from heldout.dataset.dataset import Dataset
from heldout.learners.base import Design, Learner, Traits
from heldout.model.model import Learned, Predictor
from heldout.plain_data import AnyValue
from heldout.predictions import Setting
from heldout.tuning.grid import Settings

TAKES_NO_SPARSE = "it takes no sparse matrix"


@dataclass(frozen=True)
class BuiltIn(Learner):
    """A subclass, and its line in the catalogue, are all that a new built-in takes."""

    name: ClassVar[str]
    """What users call it. Stored models hold it, so it never changes."""
    predicts_numbers: ClassVar[bool] = True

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
        return replace(self, settings=self.settings | settings)

    def learned(self, predictor: Predictor, **chosen: Setting) -> Learned:
        settings: dict[str, Any] = dict(self.settings)
        return Learned(predictor, self.name, AnyValue(settings), chosen)
