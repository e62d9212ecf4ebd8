"""The jobs that fit a procedure: on one split, and on all rows."""

import time
from dataclasses import dataclass, field

import numpy as np

from heldout.engine.jobs import Job, Workspace
from heldout.engine.kept import Kept
from heldout.learners.base import Compiler
from heldout.model.model import Model
from heldout.predictions import FitDetails
from heldout.preparation.training import Training
from heldout.procedure.blending import AnyProcedure
from heldout.tasks.target import Predicted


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
