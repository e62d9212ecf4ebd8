"""Saving a run or a diagnosis in a folder, and loading it again."""

import warnings
from collections.abc import Mapping, Sequence
from functools import cached_property
from pathlib import Path

import pandas as pd
from msgspec.structs import replace

from heldout.analyses.summary import DiagnosisSummary, MonitoringSummary, ResultSummary, Summary
from heldout.data.profile import Profile
from heldout.data.subgroups import RowNames
from heldout.errors import shell_word
from heldout.inference.study import Study
from heldout.model.model import Model
from heldout.plain_data import FORMAT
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
from heldout.run.predictions_file import predictions_file, read_predictions
from heldout.run.result_file import Manifest, StoredModel, read_summary, summary_file
from heldout.run.run import Run
from heldout.run.training_files import background_file, profile_file, read_background, read_profile


class StoredRun(Run):
    """A run whose predictions, model and profile stay on disk until they are used."""

    def __init__(
        self, folder: Path, summary: ResultSummary, manifest: Manifest, trust: Sequence[str]
    ) -> None:
        folder = folder.absolute()
        digests = manifest.files if upgrade.has_digests(summary) or manifest.files else None
        self._files = RunFiles(folder, summary.id, digests, _repair_advice(folder, summary))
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

    @property
    def how_to_refit(self) -> str:
        return self._files.repair

    @cached_property
    def _predictions(self) -> tuple[Study, RowNames]:
        return read_predictions(self._files, self.summary)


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
