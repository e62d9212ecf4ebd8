"""A run, fresh or stored: a summary, the held-out predictions, the model and its profile."""

# mypy takes a cached_property that overrides an attribute for read-only, which it is not.
# mypy: disable-error-code="override"

import copy
import dataclasses
import warnings
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, Self

import pandas as pd
from msgspec.structs import replace

from heldout.analyses.analysis import NO_MODEL, Subject
from heldout.analyses.checks.findings import Finding
from heldout.analyses.summary import (
    DiagnosisSummary,
    EvaluationSummary,
    Explanation,
    MonitoringSummary,
    ResultSummary,
    Summary,
)
from heldout.data.input_spec import InputSpec
from heldout.data.profile import Profile
from heldout.data.subgroups import RowNames
from heldout.errors import InputError, shell_word
from heldout.inference.scores import Selected
from heldout.inference.statistic import cases_of
from heldout.inference.study import Study
from heldout.model.model import Model
from heldout.plain_data import FORMAT, as_stored
from heldout.run import upgrade
from heldout.run.folder import (
    BACKGROUND,
    PREDICTIONS,
    PROFILE,
    REPORT,
    RESULT,
    Destination,
    RunFiles,
    digest_of,
)
from heldout.run.model_files import load_model, model_files
from heldout.run.result_file import Manifest, StoredModel, read_summary, summary_file
from heldout.run.row_files import (
    background_file,
    predictions_file,
    profile_file,
    read_background,
    read_predictions,
    read_profile,
)
from heldout.run.summarise import RunFacts, selected_of, summarise_result
from heldout.tasks.catalogue import find_measure
from heldout.tasks.metrics.custom import Metric
from heldout.tasks.metrics.measure import Cases, Measure
from heldout.tasks.ranges import Conformal
from heldout.tasks.target import Predicted


@dataclass(frozen=True, eq=False)
class Explained:
    explanation: Explanation
    background: pd.DataFrame | None


class Run:
    """What ``Result`` is the public face of. A part may be made or read only when first used."""

    summary: ResultSummary
    study: Study
    """The held-out predictions of all models."""
    row_names: RowNames
    model: Model | None
    """The chosen model, refitted on all rows. None unless the run is an evaluation."""
    profile: Profile | None
    """The profile of the model's training rows. None where ``model`` is."""
    background: pd.DataFrame | None
    """The training rows that contributions are measured against, if the run keeps any."""
    metric: Metric | None = None
    """The user's own metric, where it ranks. It is never stored."""
    folder: Path | None = None
    """Where it was loaded from, or last saved."""
    how_to_refit = "refit it with evaluate."

    @property
    def conformal(self) -> Conformal | None:
        """Its predictions are at their rows' exposures. None for a task that has no ranges."""
        study = self.study
        if (kind := study.target.task.conformal) is None:
            return None
        cases = cases_of(study, study.splits.rows, study.outcomes[self.best].held_out)
        if cases.target.exposure is not None:
            cases = Cases(
                dataclasses.replace(cases.target, exposure=None),
                Predicted(cases.pred),
                cases.weights,
            )
        once = cases_of(study, study.splits.tested, Predicted())
        return kind(cases, once, training_of(self)[1].limits)

    @property
    def measure(self) -> Measure:
        """The metric that ranks. A user's own is not stored, so after loading it is the default."""
        stored = "auto" if self.summary.metric_is_own else self.summary.metric
        return find_measure(self.metric or stored, self.summary.empty_target())

    @property
    def best(self) -> str:
        return self.summary.best

    @property
    def selected(self) -> Selected:
        return self.summary.selected

    @property
    def findings(self) -> list[Finding]:
        return self.summary.findings

    def with_keys(self, **keys: Any) -> Self:
        """Return a copy whose summary has these, which only the command knows."""
        run = copy.copy(self)
        run.summary = replace(self.summary, **keys)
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
        self._explained = explained
        self.study = subject.board.study
        self.row_names = subject.row_names
        self.model = model
        self.profile = profile
        self.metric = metric

    @cached_property
    def summary(self) -> ResultSummary:
        known = dict(self._known)
        if explained := self._explain():
            known["explanation"] = explained.explanation
        return summarise_result(self._subject, self._facts, self._findings, known)

    @cached_property
    def background(self) -> pd.DataFrame | None:
        explained = self._explain()
        return explained.background if explained else None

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


class StoredRun(Run):
    """A run whose predictions, model and profile stay on disk until they are used."""

    def __init__(
        self, folder: Path, summary: ResultSummary, manifest: Manifest, trust: Sequence[str]
    ) -> None:
        self.folder = folder = folder.absolute()
        digests = manifest.files if upgrade.has_digests(summary) or manifest.files else None
        self.summary = summary
        self.how_to_refit = _repair_advice(folder, summary)
        self._files = RunFiles(folder, summary.id, digests, self.how_to_refit)
        self._manifest = manifest
        self._trust = trust

    @cached_property
    def study(self) -> Study:
        return self._predictions[0]

    @cached_property
    def row_names(self) -> RowNames:
        return self._predictions[1]

    @cached_property
    def model(self) -> Model | None:
        entry = self._manifest.stored_model
        return load_model(self._files, entry, self.summary, self._trust) if entry else None

    @cached_property
    def profile(self) -> Profile | None:
        return None if self._manifest.stored_model is None else read_profile(self._files)

    @cached_property
    def background(self) -> pd.DataFrame | None:
        if BACKGROUND not in self._manifest.files:
            return None
        return read_background(self._files, self.summary.features)

    @cached_property
    def _predictions(self) -> tuple[Study, RowNames]:
        return read_predictions(self._files, self.summary)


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


def load_folder(
    folder: Path, trust: Sequence[str] = ()
) -> Run | DiagnosisSummary | MonitoringSummary:
    summary, manifest = read_summary(folder)
    if not isinstance(summary, ResultSummary):
        return summary
    return StoredRun(folder, summary, manifest, trust)


def save_run(run: Run, destination: Destination) -> None:
    destination.check(run.summary.id)
    files = {PREDICTIONS: predictions_file(run.study, run.row_names)}
    if run.profile is not None:
        files[PROFILE] = profile_file(run.profile)
    if run.background is not None and (content := background_file(run.background)):
        files[BACKGROUND] = content
    stored_model = None
    if run.model is not None:
        stored_model, files_of_model = model_files(run.model)
        files |= files_of_model
    _save(run.summary, files, stored_model, destination)
    run.folder = destination.folder.absolute()
    if stored_model is not None and stored_model.file is None:
        message = f"The scores are saved, but not the model: {stored_model.reason}"
        warnings.warn(message, stacklevel=4)


def save_summary(summary: DiagnosisSummary | MonitoringSummary, destination: Destination) -> None:
    """Save what has no predictions and no model."""
    destination.check(summary.id)
    _save(summary, {}, None, destination)


def _save(
    summary: Summary,
    files: Mapping[str, bytes],
    stored_model: StoredModel | None,
    destination: Destination,
) -> None:
    """Save the files, with the report and a ``result.json`` that holds the digest of each."""
    # Imported here, so that only what draws waits for matplotlib.
    from heldout.report.html import as_html

    summary = replace(summary, format=FORMAT)
    files = {REPORT: as_html(summary).encode(), **files}
    manifest = Manifest(stored_model, {name: digest_of(content) for name, content in files.items()})
    destination.save(summary.id, {**files, RESULT: summary_file(summary, manifest)})


def _repair_advice(folder: Path, summary: Summary) -> str:
    """Say how to make a run again in the folder that holds it."""
    if summary.command is None:
        return f"refit it in Python, and call save({str(folder)!r}, force=True) on the result."
    return f"refit it with: {summary.command} --out {shell_word(str(folder))} --force"
