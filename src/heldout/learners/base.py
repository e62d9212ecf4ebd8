"""What every learner does, and what a built-in one says about how to use it."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import astuple, dataclass
from typing import Any, ClassVar, Self

from scipy import sparse

from heldout.dataset.dataset import Dataset
from heldout.dataset.roles import Roles
from heldout.model.model import Learned
from heldout.tasks.limits import Limits
from heldout.tasks.target import Target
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
    needs_preparation: ClassVar[bool] = True
    """False for a built-in that takes categories and gaps as they are."""
    needs_scaling: ClassVar[bool] = True
    takes_sparse_rows: ClassVar[bool] = True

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
        return target.task.limits(in_time=roles.order is not None) if self.extrapolates else None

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

    # How a built-in is to be used on one table

    def grid(self, data: Dataset) -> dict[str, list[Any]]:
        """The settings to try. The first values are taken where nothing can be scored."""
        return {}

    def tuning(self, data: Dataset) -> dict[str, Any]:
        """The options of ``Tuned`` that are not at their defaults."""
        return {}

    def share_to_tune_on(self, data: Dataset) -> float:
        """How much of a large table is held out for its own grid."""
        return 0.2

    def adaptation(self, data: Dataset) -> str | None:
        """What the size of the table has changed, as the rest of a sentence."""
        return None

    def why_unsuited(self, data: Dataset) -> str | None:
        """Why ``"auto"`` leaves it out."""
        refuses_rows = sparse.issparse(data.X) and not self.takes_sparse_rows
        return "it takes no sparse matrix" if refuses_rows else None
