"""Saving a run or a diagnosis in a folder, and loading it again."""

import warnings
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

from msgspec.structs import replace

from heldout.dataset.profile import Profile
from heldout.predictions import Study
from heldout.results.run import Run
from heldout.storage.held_out import RowNames, read_predictions, write_predictions
from heldout.storage.model import read_model, write_model
from heldout.storage.summary import clear, read_summary, write_report, write_summary
from heldout.storage.training import read_profile, write_profile
from heldout.summary.diagnosis import DiagnosisSummary
from heldout.summary.format import FORMAT, Manifest, Summary
from heldout.summary.result import ResultSummary


class StoredRun(Run):
    """A run whose predictions, model and profile stay on disk until they are used."""

    def __init__(
        self, folder: Path, summary: ResultSummary, manifest: Manifest, trust: Sequence[str]
    ) -> None:
        self._folder = folder.absolute()
        self._summary = summary
        self._manifest = manifest
        self._trust = trust

    @cached_property
    def summary(self) -> ResultSummary:
        return self._summary

    @property
    def study(self) -> Study:
        return self._predictions[0]

    @property
    def row_names(self) -> RowNames:
        return self._predictions[1]

    @cached_property
    def model(self) -> Any:
        entry = self._manifest.stored_model
        if entry is None:
            return None
        return read_model(self._folder, entry, self.summary.command, self._trust)

    @cached_property
    def profile(self) -> Profile | None:
        return None if self._manifest.stored_model is None else read_profile(self._folder)

    @cached_property
    def _predictions(self) -> tuple[Study, RowNames]:
        return read_predictions(self._folder, self.summary)


def load_folder(folder: Path, trust: Sequence[str] = ()) -> Run | DiagnosisSummary:
    summary, manifest = read_summary(folder)
    if isinstance(summary, DiagnosisSummary):
        return summary
    return StoredRun(folder, summary, manifest, trust)


def save_run(run: Run, folder: Path, *, force: bool) -> None:
    summary = replace(run.summary, format=FORMAT)
    report = _report_of(summary)
    # A stored run reads these now, since its own folder may be the one that is cleared.
    study, row_names, model, profile = run.study, run.row_names, run.model, run.profile
    clear(folder, summary.id, force)
    write_report(folder, report)
    write_predictions(folder, study, row_names)
    if profile is not None:
        write_profile(folder, profile)
    stored_model = None if model is None else write_model(folder, model)
    if stored_model is not None and stored_model.file is None:
        message = f"The scores are saved, but not the model: {stored_model.reason}"
        warnings.warn(message, stacklevel=3)
    write_summary(folder, summary, Manifest(stored_model))


def save_diagnosis(summary: DiagnosisSummary, folder: Path, *, force: bool) -> None:
    summary = replace(summary, format=FORMAT)
    report = _report_of(summary)
    clear(folder, summary.id, force)
    write_report(folder, report)
    write_summary(folder, summary, Manifest())


def _report_of(summary: Summary) -> str:
    # Imported here, so that only what draws waits for matplotlib.
    from heldout.report.html import as_html

    return as_html(summary)
