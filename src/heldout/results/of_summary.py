"""What a diagnosis and a monitoring have in common: each is only a summary."""

from os import PathLike
from pathlib import Path
from typing import Generic, Self, TypeVar

from msgspec.structs import replace

from heldout.analyses.summary import DiagnosisSummary, MonitoringSummary
from heldout.results.folder import save_summary
from heldout.results.outputs import Outputs
from heldout.storage.folder import Destination
from heldout.summary.findings import Finding

S = TypeVar("S", DiagnosisSummary, MonitoringSummary)


class OfSummary(Outputs, Generic[S]):
    def __init__(self, summary: S) -> None:
        self._own_summary: S = summary

    @property
    def findings(self) -> list[Finding]:
        """What the checks found, the most serious first."""
        return list(self._summary.findings)

    def save(self, path: str | PathLike[str], *, force: bool = False) -> Path:
        """Write a run folder. ``force`` lets it replace a different finished run."""
        self._save(Destination(Path(path), force=force))
        return Path(path)

    @property
    def _summary(self) -> S:
        return self._own_summary

    def _save(self, destination: Destination) -> None:
        save_summary(self._summary, destination)

    def _with_command(self, command: str) -> Self:
        return type(self)(replace(self._summary, command=command))
