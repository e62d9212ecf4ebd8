"""The jobs that fit a procedure: on one split, and on all rows."""

import time
from dataclasses import dataclass

import numpy as np

from heldout.dataset.dataset import Dataset
from heldout.engine.jobs import Job, Workspace
from heldout.learners.base import Compiler
from heldout.model.model import Model
from heldout.predictions import FitDetails, Predicted
from heldout.preparation.training import Training
from heldout.procedure.blending import AnyProcedure


@dataclass(frozen=True, eq=False)
class FitOutput:
    predictions: list[Predicted]
    seconds: float = 0.0
    details: FitDetails | None = None
    seconds_to_predict: float = 0.0


@dataclass(frozen=True, eq=False)
class Fit(Job[FitOutput]):
    """Fits on the rows ``train``, and predicts the rows ``test``."""

    output_type = FitOutput

    procedure: AnyProcedure
    train: np.ndarray
    test: np.ndarray

    def work(self, workspace: Workspace) -> FitOutput:
        training = workspace.training(self.train)
        started, saved_before = time.perf_counter(), training.seconds_saved
        model = self.procedure.fit(training, self.seed)
        # A shared preparation counts for each model, so that the first is not made to look slow.
        fitted = time.perf_counter()
        seconds = fitted - started + training.seconds_saved - saved_before
        predictions = self.predict(model, workspace.data)
        return FitOutput(predictions, seconds, model.details(), time.perf_counter() - fitted)

    def predict(self, model: Model, data: Dataset) -> list[Predicted]:
        return [model.predict_rows(data, self.test)]

    def shares_work_with(self, other: Job) -> bool:
        return isinstance(other, Fit) and other.train is self.train


@dataclass(frozen=True, eq=False)
class Refit(Job[Model]):
    """Fits on all rows."""

    output_type = Model

    procedure: AnyProcedure

    def work(self, workspace: Workspace) -> Model:
        return self.procedure.fit(Training.of_all(workspace.data), self.seed)


@dataclass(frozen=True, eq=False)
class Compile(Job[None]):
    """Fills the cache of compiled kernels, from which all other processes then load them."""

    output_type = type(None)

    compiler: Compiler

    def work(self, workspace: Workspace) -> None:
        self.compiler()
