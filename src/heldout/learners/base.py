"""What every learner does, and what a built-in one says about how to use it."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import astuple, dataclass, field
from typing import Any, ClassVar, Self

from heldout.dataset.dataset import Dataset
from heldout.dataset.limits import Limits, limits_of
from heldout.dataset.roles import Roles
from heldout.dataset.target import Target
from heldout.model.model import Learned
from heldout.tuning.grid import Settings

TINY_TABLE, SMALL_TABLE, LARGE_TABLE, HUGE_TABLE = 500, 5_000, 20_000, 100_000
"""Rows. Above ``LARGE_TABLE`` one inner split is enough to tune on."""

Compiler = Callable[[], None]


@dataclass(frozen=True)
class Traits:
    """What the checks and the diagnosis need to know of a learner."""

    averages: bool = False
    """Such models fit their training rows all but perfectly, and are none the worse for it."""
    boosts: bool = False
    is_tree: bool = False
    slow: bool = False
    restrains_itself: bool = False
    """Whether it chooses its own complexity on held-out rows."""

    def __or__(self, other: "Traits") -> "Traits":
        return Traits(*(a or b for a, b in zip(astuple(self), astuple(other), strict=True)))

    @property
    def is_ensemble(self) -> bool:
        return self.averages or self.boosts

    @property
    def is_single_tree(self) -> bool:
        return self.is_tree and not self.is_ensemble


class Learner(ABC):
    """A way to fit a predictor, with its settings. It is a value, which fitting does not change."""

    takes_encoded_rows: ClassVar[bool] = True
    """False where, with no preparation, it takes the rows as the user gave them."""
    extrapolates: ClassVar[bool] = False
    """True for a built-in whose predictions may lie beyond all targets that it was shown."""
    is_penalised: ClassVar[bool] = False
    """True for a built-in whose one setting to tune is a penalty on its coefficients."""

    @abstractmethod
    def fit(self, data: Dataset, seed: int) -> Learned:
        """Fit on prepared or encoded rows, whose target has just the classes that they have."""

    @abstractmethod
    def parameters(self) -> Settings:
        """All its settings, the defaults too."""

    @abstractmethod
    def with_settings(self, settings: Settings) -> Self:
        """A copy with these of its ``parameters`` changed."""

    @property
    @abstractmethod
    def traits(self) -> Traits: ...

    @property
    @abstractmethod
    def complexity(self) -> str | None:
        """The parameter that makes it simpler or richer, if it has one."""

    @property
    @abstractmethod
    def gives_probabilities(self) -> bool: ...

    @property
    def takes_terms(self) -> bool:
        """Whether it takes a text as a sparse column for each term, and not as a few scores."""
        return False

    def limits_on(self, target: Target, roles: Roles) -> Limits | None:
        """What its predictions are to be held within, once it is fitted on these targets."""
        if not self.extrapolates or target.classes is not None:
            return None
        return limits_of(target.values, in_time=roles.order is not None)

    def shared_form(self, seed: int, target: Target | None) -> Any:
        """An unfitted estimator that predicts the same, for ``learners/shared``; or None."""
        return None

    def has_shared_form_on(self, data: Dataset) -> bool:
        """False where it fits these rows otherwise than its shared form would."""
        return True

    def unrestrained(self) -> Self:
        """A copy without the pruning or early stopping that would undo a change of complexity."""
        return self

    @property
    def compilers(self) -> tuple[Compiler, ...]:
        """The functions that compile the kernels which it needs, or load them from the cache."""
        return ()


@dataclass(frozen=True)
class Design:
    """How a built-in is set up for one table."""

    learner: Learner
    grid: dict[str, list[Any]] = field(default_factory=dict)
    """The first values are taken where nothing can be scored."""
    tuning: dict[str, Any] = field(default_factory=dict)
    """The options of ``Tuned`` that are not at their defaults."""
    beyond_errors: Settings = field(default_factory=dict)
    """The settings that it takes where the metric is no count of errors or of their costs."""
    share_to_tune_on: float = 0.2
    """Of a large table, this much is held out for its own grid."""
    needs_preparation: bool = True
    """False for a learner that takes categories and gaps as they are."""
    needs_scaling: bool = True
    adapted: str | None = None
    """What the size of the table changed."""
    unsuited: str | None = None
    """Why ``"auto"`` leaves it out."""
