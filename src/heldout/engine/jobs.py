"""A job: one fit, and what it says about the rows that it did not see."""

import sys
import time
import warnings
from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import lru_cache
from typing import Any

import numpy as np
from threadpoolctl import ThreadpoolController

from heldout.dataset.dataset import Dataset
from heldout.dataset.features import take_rows
from heldout.errors import describe
from heldout.fitting.details import details
from heldout.fitting.estimators import fresh
from heldout.fitting.fit import RoleWarning, fit
from heldout.fitting.predict import predict
from heldout.predictions import Predicted


@dataclass(frozen=True, eq=False)
class Piece:
    """What came of a job."""

    predictions: list[Predicted] = field(default_factory=list)
    seconds: float = 0.0
    details: dict[str, Any] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    failure: str | None = None


@dataclass(frozen=True, eq=False)
class Job(ABC):
    """Its piece depends on its fields and the data alone, which is what lets it be stored."""

    model: str
    number: int
    """Its place among the jobs of this model."""
    estimator: Any
    seed: int

    def run(self, data: Dataset) -> Piece:
        try:
            with contained() as notes:
                piece = self.work(data)
        except Exception as error:
            return Piece(failure=describe(error))
        return replace(piece, notes=notes)

    @abstractmethod
    def work(self, data: Dataset) -> Piece: ...


@dataclass(frozen=True, eq=False)
class Fit(Job):
    train: np.ndarray
    asked: np.ndarray
    """The rows to predict."""

    def work(self, data: Dataset) -> Piece:
        estimator = fresh(self.estimator, self.seed, data.target)
        training = data.take_copies(self.train)
        started = time.perf_counter()
        fit(estimator, training)
        seconds = time.perf_counter() - started
        return Piece(self.ask(estimator, data), seconds, details(estimator))

    def ask(self, fitted: Any, data: Dataset) -> list[Predicted]:
        return [predict(fitted, take_rows(data.X, self.asked), data.target)]


@contextmanager
def contained() -> Iterator[list[str]]:
    """Compute on one thread, and collect warnings as notes.

    One thread keeps workers from crowding each other, and keeps sums in one order, so that the
    numbers do not depend on the count of cores.
    """
    notes: list[str] = []
    with (
        _thread_pools(len(sys.modules)).limit(limits=1),
        warnings.catch_warnings(record=True) as seen,
    ):
        warnings.simplefilter("always")
        yield notes
    for warning in seen:
        if issubclass(warning.category, RoleWarning):
            notes.append(str(warning.message))
        elif not issubclass(warning.category, DeprecationWarning | ResourceWarning):
            notes.append(describe(warning.message))  # type: ignore[arg-type]
    notes[:] = dict.fromkeys(notes)


@lru_cache(maxsize=1)
def _thread_pools(modules_loaded: int) -> ThreadpoolController:
    """Finding the pools takes milliseconds, so it is done again only after an import."""
    return ThreadpoolController()
