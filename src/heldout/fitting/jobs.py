"""A job: one piece of work whose result depends on its fields and the data alone."""

import pickle
import sys
import threading
import time
import warnings
from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any, ClassVar, Generic, Self, TypeVar

import numpy as np
from threadpoolctl import ThreadpoolController

from heldout.data.dataset import Dataset
from heldout.errors import describe
from heldout.fitting.blending import AnyProcedure, Blending
from heldout.inference.study import FitDetails
from heldout.learners.base import Compiler
from heldout.learners.preparation.training import Training
from heldout.model.foreign.fit import RoleWarning
from heldout.model.model import Model
from heldout.plain_data import AnyValue
from heldout.tasks.target import Predicted

Output = TypeVar("Output")

_ONE_AT_A_TIME = threading.RLock()
"""Warning filters and the limits of thread pools belong to the process, so its jobs take turns."""


@dataclass(frozen=True, eq=False)
class JobResult(Generic[Output]):
    """A job's output, or why it has none, and the warnings that it gave."""

    output: Output | None = None
    notes: list[str] = field(default_factory=list)
    failure: str | None = None


class Workspace:
    """The data, and the preparations of the split that the last job trained on."""

    def __init__(self, data: Dataset) -> None:
        self.data = data
        self._training: Training | None = None

    def training(self, rows: np.ndarray) -> Training:
        if self._training is None or self._training.rows is not rows:
            self._training = Training(self.data, rows)
        return self._training


@dataclass(frozen=True, eq=False)
class Job(ABC, Generic[Output]):
    """A subclass adds the fields that its work depends on, and the type of its output."""

    output_type: ClassVar[type]
    is_a_fit: ClassVar[bool] = True

    model: str
    number: int
    """Its place among the jobs of this model."""
    seed: int

    def run(self, workspace: Workspace) -> JobResult[Output]:
        try:
            with _ONE_AT_A_TIME, single_threaded(), warnings_as_notes() as notes:
                output = self.work(workspace)
        except Exception as error:  # a user's estimator may raise anything
            return JobResult(failure=describe(error))
        return JobResult(output, notes)

    @abstractmethod
    def work(self, workspace: Workspace) -> Output: ...

    def shares_work_with(self, other: "Job") -> bool:
        """Whether running both in one workspace saves work."""
        return False


def run_batch(jobs: Sequence[Job], data: Dataset) -> list[JobResult]:
    workspace = Workspace(data)
    return [job.run(workspace) for job in jobs]


@contextmanager
def single_threaded() -> Iterator[None]:
    """Compute on one thread.

    That keeps workers from crowding each other, and keeps sums in one order, so that the numbers
    do not depend on the count of cores.
    """
    with _thread_pools(len(sys.modules)).limit(limits=1):
        yield


@contextmanager
def warnings_as_notes() -> Iterator[list[str]]:
    """Give a list, and on leaving fill it with each distinct warning that bears on the result."""
    notes: list[str] = []
    with warnings.catch_warnings(record=True) as seen:
        warnings.simplefilter("always")
        yield notes
    for warning in seen:
        if issubclass(warning.category, DeprecationWarning | ResourceWarning):
            continue
        assert isinstance(warning.message, Warning)
        is_ours = issubclass(warning.category, RoleWarning)
        note = str(warning.message) if is_ours else describe(warning.message)
        if note not in notes:
            notes.append(note)


@lru_cache(maxsize=1)
def _thread_pools(modules_loaded: int) -> ThreadpoolController:
    """Finding the pools takes milliseconds, so it is done again only after an import."""
    return ThreadpoolController()


class Kept(AnyValue):
    """A model that may get lost, since its seed can make it again.

    No checkpoint stores it, and it leaves its process only if it can be pickled.
    """

    def to_json(self, attachments: list[Any]) -> None:
        return None

    def __reduce__(self) -> tuple[Any, ...]:
        try:
            return self._unpickled, (pickle.dumps(self.value, pickle.HIGHEST_PROTOCOL),)
        except Exception:  # a user's estimator may raise anything
            return Kept, (None,)

    @classmethod
    def _unpickled(cls, content: bytes) -> Self:
        try:
            return cls(pickle.loads(content))
        except Exception:  # such as a class that only the other process knows by that name
            return cls(None)


@dataclass(frozen=True, eq=False)
class SplitModel:
    """One model of one split: how to fit it, and what was kept of it."""

    procedure: AnyProcedure
    """A blend must have its mixture."""
    train: np.ndarray
    seeds: list[int]
    """One for each member of a blend, and else just one."""
    kept: list[Kept] = field(compare=False)

    def model(self, workspace: Workspace) -> Model:
        blend, training = self.procedure, workspace.training(self.train)
        if not isinstance(blend, Blending):
            return self.kept[0].value or blend.fit(training, self.seeds[0])
        assert blend.mixture is not None
        members = {
            name: kept.value or blend.members[name].fit(training, seed)
            for name, seed, kept in zip(blend.mixture.weights, self.seeds, self.kept, strict=True)
        }
        return blend.model_of(members, blend.mixture, training)


@dataclass(frozen=True, eq=False)
class FitOutput:
    predicted: Predicted
    seconds: float = 0.0
    details: FitDetails | None = None
    seconds_to_predict: float = 0.0
    model: Kept | None = None


@dataclass(frozen=True, eq=False)
class Fit(Job[FitOutput]):
    """Fits on the rows ``train``, and predicts the rows ``test``."""

    output_type = FitOutput

    procedure: AnyProcedure
    train: np.ndarray
    test: np.ndarray
    keeps_model: bool = field(default=False, compare=False)

    def work(self, workspace: Workspace) -> FitOutput:
        training = workspace.training(self.train)
        started, saved_before = time.perf_counter(), training.seconds_saved
        model = self.procedure.fit(training, self.seed)
        # A shared preparation counts for each model, so that the first is not made to look slow.
        fitted = time.perf_counter()
        seconds = fitted - started + training.seconds_saved - saved_before
        predicted = model.predict_rows(workspace.data, self.test)
        kept = Kept(model) if self.keeps_model else None
        return FitOutput(predicted, seconds, model.details(), time.perf_counter() - fitted, kept)

    def shares_work_with(self, other: Job) -> bool:
        return isinstance(other, Fit) and other.train is self.train


@dataclass(frozen=True, eq=False)
class Refit(Job[Model]):
    """Fits on some rows, or for None on all."""

    output_type = Model

    procedure: AnyProcedure
    rows: np.ndarray | None = None

    def work(self, workspace: Workspace) -> Model:
        rows = np.arange(len(workspace.data)) if self.rows is None else self.rows
        return self.procedure.fit(Training(workspace.data, rows), self.seed)


@dataclass(frozen=True, eq=False)
class Compile(Job[None]):
    """Fills the cache of compiled kernels, from which all other processes then load them."""

    output_type = type(None)

    compiler: Compiler

    def work(self, workspace: Workspace) -> None:
        self.compiler()
