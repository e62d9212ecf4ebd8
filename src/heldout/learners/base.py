"""What every learner does, and the base of the built-ins."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import astuple, dataclass, field, replace
from numbers import Real
from typing import Any, ClassVar, Self

import numpy as np
from scipy import sparse

from heldout.data.dataset import Dataset
from heldout.data.roles import Roles
from heldout.errors import InputError
from heldout.learners.settings import Settings, no_such_parameter
from heldout.model.model import Learned, Predictor
from heldout.plain_data import AnyValue, Setting
from heldout.tasks.catalogue import TASKS, loss_for
from heldout.tasks.limits import Limits
from heldout.tasks.metrics.custom import Metric
from heldout.tasks.target import Target
from heldout.tasks.task import Task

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
    follows_loss: ClassVar[bool] = False
    """True for a built-in that is fitted under the task's loss, or that of a ``loss`` setting."""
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
    def is_frozen(self) -> bool:
        """Whether it was fitted elsewhere, and learns nothing here."""
        return False

    @property
    def takes_terms(self) -> bool:
        """Whether it takes a text as a sparse column for each term, and not as a few scores."""
        return False

    def limits_on(self, target: Target, roles: Roles) -> Limits | None:
        """What its predictions are to be held within, once it is fitted on these targets."""
        task = target.task
        if not (task.is_plain or self.follows_loss):
            return task.limits_of_plain
        return task.limits(in_time=roles.order is not None) if self.extrapolates else None

    def fit_any_task(self, data: Dataset, seed: int) -> Learned:
        """Fit it, on the plain target that stands in for the task's own if it needs that."""
        return self.fit(data if self.follows_loss else data.plain(), seed)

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
    def for_table(cls, data: Dataset, metric: str | Metric) -> "BuiltIn":
        """Return it with the settings that suit a table, and the metric that it is judged by."""
        settings = cls.settings_for(data)
        if cls.follows_loss and (loss := loss_for(metric, data.target)):
            settings = settings | {"loss": loss}
        return cls(TASKS[data.task.name], settings)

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


def one_split_suffices(data: Dataset) -> bool:
    """Say whether a fifth of the rows is enough to choose a learner's own penalty or rounds on."""
    n_outcomes = len(data) * len(data.task.outcome_names)
    return len(data) > SMALL_TABLE or n_outcomes > LARGE_TABLE


def least_leaf(data: Dataset) -> int:
    """Return the rows that the task wants in a leaf, as far as the table then has room to split."""
    return int(np.clip(len(data) // 10, 1, data.task.least_leaf))


def check_positive(name: str, value: Any, most: float = float("inf")) -> None:
    """Refuse a setting that is no finite number above 0, or is above ``most``."""
    if not (isinstance(value, Real) and 0 < float(value) <= most and value != float("inf")):
        limit = "" if most == float("inf") else f" and at most {most}"
        raise InputError(f"{name} must be a number above 0{limit}, not {value!r}.")


def with_standard_target(data: Dataset) -> tuple[Dataset, float, float]:
    """Give plain numbers a mean of 0 and a variance of 1. Also return the two that they had."""
    mean, scale = data.task.loss.units(data.target.values, data.weights)
    if data.task.loss.is_quadratic:
        data = replace(
            data, target=replace(data.target, values=(data.target.values - mean) / scale)
        )
    return data, mean, scale
