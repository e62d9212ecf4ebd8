"""A run: a summary, the held-out predictions, the model and the profile of its training rows."""

import copy
import dataclasses
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import pandas as pd
from msgspec.structs import replace

from heldout.analyses.analysis import NO_MODEL, Subject
from heldout.analyses.checks.findings import Finding
from heldout.analyses.summary import EvaluationSummary, Explanation, ResultSummary
from heldout.data.input_spec import InputSpec
from heldout.data.profile import Profile
from heldout.data.subgroups import RowNames
from heldout.errors import InputError
from heldout.inference.scores import Selected
from heldout.inference.statistic import cases_of
from heldout.inference.study import Study
from heldout.model.model import Model
from heldout.plain_data import as_stored
from heldout.run.summarise import RunFacts, selected_of, summarise_result
from heldout.tasks.catalogue import can_be_stored, find_measure
from heldout.tasks.metrics.custom import Metric
from heldout.tasks.metrics.measure import Measure
from heldout.tasks.ranges import Conformal
from heldout.tasks.target import Predicted


@dataclass(frozen=True, eq=False)
class Explained:
    explanation: Explanation
    background: pd.DataFrame | None


class Run(ABC):
    """What ``Result`` is the public face of. A part may be made or read only when first used."""

    metric: Metric | None = None
    """The user's own metric, where it ranks. It is never stored."""

    @cached_property
    @abstractmethod
    def summary(self) -> ResultSummary: ...

    @property
    @abstractmethod
    def study(self) -> Study:
        """The held-out predictions of all models."""

    @property
    @abstractmethod
    def row_names(self) -> RowNames: ...

    @property
    @abstractmethod
    def model(self) -> Model | None:
        """The chosen model, refitted on all rows. None unless the run is an evaluation."""

    @property
    @abstractmethod
    def profile(self) -> Profile | None:
        """The profile of the model's training rows. None where ``model`` is."""

    @property
    @abstractmethod
    def background(self) -> pd.DataFrame | None:
        """The training rows that contributions are measured against, if the run keeps any."""

    @property
    def conformal(self) -> Conformal:
        study = self.study
        cases = cases_of(study, study.splits.rows, study.outcomes[self.best].held_out)
        once = cases_of(study, study.splits.tested, Predicted())
        return cases.task.conformal(cases, once, training_of(self)[1].limits)

    @property
    def measure(self) -> Measure:
        """The metric that ranks. A user's own is not stored, so after loading it is the default."""
        name = self.summary.metric
        stored = name if can_be_stored(name) else "auto"
        return find_measure(self.metric or stored, self.summary.empty_target())

    @property
    def how_to_refit(self) -> str:
        return "refit it with evaluate."

    @property
    def best(self) -> str:
        return self.summary.best

    @property
    def selected(self) -> Selected:
        return self.summary.selected

    @property
    def findings(self) -> list[Finding]:
        return self.summary.findings

    def with_command(self, command: str) -> Self:
        """Return a copy whose summary names the command that made it."""
        run = copy.copy(self)
        run.summary = replace(self.summary, command=command)
        return run


class FreshRun(Run):
    """A run that has just been made.

    The summary takes every analysis, which can cost more than the fits did. The answer and the
    model are given without it.
    """

    def __init__(
        self,
        subject: Subject,
        facts: RunFacts,
        findings: Sequence[Finding],
        known: Mapping[str, Any],
        *,
        model: Model | None = None,
        profile: Profile | None = None,
        metric: Metric | None = None,
        explained: Explained | Callable[[], Explained] | None = None,
    ) -> None:
        """``known`` has the keys of the summary that take more than the held-out predictions."""
        self._subject = subject
        self._board = subject.board
        self._facts = facts
        self._findings = findings
        self._known = known
        self._model = model
        self._profile = profile
        self._explained = explained
        self.metric = metric

    @cached_property
    def summary(self) -> ResultSummary:
        known = dict(self._known)
        if explained := self._explain():
            known["explanation"] = explained.explanation
        return summarise_result(self._subject, self._facts, self._findings, known)

    @property
    def background(self) -> pd.DataFrame | None:
        explained = self._explain()
        return explained.background if explained else None

    @property
    def study(self) -> Study:
        return self._board.study

    @property
    def row_names(self) -> RowNames:
        return self._subject.row_names

    @property
    def model(self) -> Model | None:
        return self._model

    @property
    def profile(self) -> Profile | None:
        return self._profile

    @property
    def best(self) -> str:
        return self._board.best

    @property
    def selected(self) -> Selected:
        return as_stored(selected_of(self._board, self._findings))

    @property
    def findings(self) -> list[Finding]:
        return [as_stored(finding) for finding in self._findings]

    def _explain(self) -> Explained | None:
        if callable(self._explained):
            self._explained = self._explained()  # which lets go of the table
        return self._explained


def model_of(run: Run) -> Model:
    """Return the model of a run, or raise if it has none."""
    if run.model is None:
        raise InputError(NO_MODEL)
    return run.model


def inputs_of(run: Run) -> InputSpec:
    """Return the features of a run's table. Those that its model does not use count as empty."""
    inputs = model_of(run).inputs
    assert inputs is not None
    return inputs.in_use


def training_of(run: Run) -> tuple[EvaluationSummary, Profile]:
    """Return what a run knows of how its model was trained, or raise if it has no model."""
    if not isinstance(run.summary, EvaluationSummary) or run.profile is None:
        raise InputError(NO_MODEL)
    return run.summary, run.profile


def training_errors(trained: EvaluationSummary) -> list[Finding]:
    """Repeat the errors of training, since a leak in its data is likely to be in new rows too."""
    return [
        dataclasses.replace(finding, message=f"In training: {finding.message}", rows=(), refit=None)
        for finding in trained.errors
    ]
