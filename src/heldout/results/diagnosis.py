"""What ``diagnose`` returns."""

from os import PathLike
from pathlib import Path

import pandas as pd
from msgspec.structs import replace

from heldout.errors import InputError
from heldout.results.folder import save_diagnosis
from heldout.results.outputs import Outputs, frame_of
from heldout.storage.folder import Destination
from heldout.summary.diagnosis import DiagnosisSummary
from heldout.summary.findings import Finding
from heldout.summary.set_up import ReadingOptions

ESTIMATE = ["estimate", "lower", "upper"]
CURVE_POINT = ["train", *ESTIMATE]
LOSS_PARTS = ["loss", "variance", "bias_and_noise", "bias", "noise"]


class Diagnosis(Outputs):
    """Curves, bias and variance, and what they mean. Printing it gives what the command prints."""

    def __init__(self, summary: DiagnosisSummary) -> None:
        self._own_summary = summary

    @property
    def verdict(self) -> str:
        """What holds the model back in plain words, with the evidence and what to try.

        It starts with ``Overfitting``, ``Underfitting``, ``Neither`` or ``Cannot tell``.
        """
        return " ".join([self._summary.verdict, *self._summary.evidence, *self._summary.advice])

    @property
    def findings(self) -> list[Finding]:
        """What the checks found, the most serious first."""
        return list(self._summary.findings)

    @property
    def p_value(self) -> float:
        """The p-value of the permutation test against chance."""
        if self._summary.permutation_test is None:
            raise _not_asked_for("permutations=200")
        return self._summary.permutation_test.p_value

    def learning_curve(self) -> pd.DataFrame:
        """Return the training score and the held-out ``estimate``, by the rows trained on."""
        columns = ["rows", *CURVE_POINT, "note"]
        return frame_of(self._summary.learning_curve, columns, CURVE_POINT)

    def complexity_curve(self) -> pd.DataFrame:
        """Return the training score and the held-out ``estimate``, by the value of ``param``.

        It is empty if the model has no known setting.
        """
        columns = ["value", *CURVE_POINT, "note"]
        return frame_of(self._summary.complexity_curve, columns, CURVE_POINT)

    def bias_variance(self) -> pd.DataFrame:
        """Return ``loss = variance + bias_and_noise`` at each value of ``param``.

        The loss is squared for numbers, and zero-one for classes. ``bias`` and ``noise`` are NaN
        where the data cannot separate them.
        """
        return frame_of(self._summary.bias_variance, ["value", *LOSS_PARTS], LOSS_PARTS)

    def importance(self) -> pd.DataFrame:
        """Return how much worse the held-out score is with each column shuffled."""
        if self._summary.importance is None:
            raise _not_asked_for("importance=True")
        return frame_of(self._summary.importance, ["column", *ESTIMATE], ESTIMATE)

    def save(self, path: str | PathLike[str], *, force: bool = False) -> Path:
        """Write a run folder. ``force`` lets it replace a different finished run."""
        self._save(Destination(Path(path), force=force))
        return Path(path)

    @property
    def _summary(self) -> DiagnosisSummary:
        return self._own_summary

    def _save(self, destination: Destination) -> None:
        save_diagnosis(self._summary, destination)

    def _with_command(self, command: str, reading: ReadingOptions) -> "Diagnosis":
        return Diagnosis(replace(self._summary, command=command, reading=reading))


def _not_asked_for(option: str) -> InputError:
    return InputError(f"This diagnosis was not asked for that. Pass {option} to diagnose.")
