"""What ``diagnose`` returns."""

from collections.abc import Mapping
from os import PathLike
from pathlib import Path
from typing import Any

import pandas as pd

from heldout.checks.finding import Finding, read_findings
from heldout.errors import InputError
from heldout.results.outputs import Outputs
from heldout.storage.summary import clear, write_report, write_summary

POINT = ["train", "estimate", "lower", "upper"]


class Diagnosis(Outputs):
    """Curves, bias and variance, and what they mean. Printing it gives the command's summary."""

    def __init__(self, summary: Mapping[str, Any]) -> None:
        self._summary = summary

    @property
    def verdict(self) -> str:
        """In plain words, with its evidence and what to try. It starts with ``Overfitting``,
        ``Underfitting`` or ``Neither``."""
        return " ".join(
            [self._summary["verdict"], *self._summary["evidence"], *self._summary["advice"]]
        )

    @property
    def findings(self) -> list[Finding]:
        """What the checks found, the gravest first."""
        return read_findings(self._summary["findings"])

    @property
    def p_value(self) -> float:
        """Of the permutation test against chance."""
        return self._asked("permutation_test", "permutations=200")["p_value"]

    def learning_curve(self) -> pd.DataFrame:
        """The training score and the held-out ``estimate``, by the number of training rows."""
        return self._frame("learning_curve", "rows", POINT, "note")

    def complexity_curve(self) -> pd.DataFrame:
        """The same, by the value of ``param``. Empty if the model has no known setting."""
        return self._frame("complexity_curve", "value", POINT, "note")

    def bias_variance(self) -> pd.DataFrame:
        """``loss = variance + bias_and_noise`` at each value: squared loss for numbers, and
        zero-one loss for classes. ``bias`` and ``noise`` are NaN where they cannot be told
        apart."""
        return self._frame(
            "bias_variance", "value", ["loss", "variance", "bias_and_noise", "bias", "noise"]
        )

    def importance(self) -> pd.DataFrame:
        """How much worse the held-out score is with each column shuffled."""
        self._asked("importance", "importance=True")
        return self._frame("importance", "column", POINT[1:])

    def save(self, path: str | PathLike[str], *, force: bool = False) -> Path:
        """Write a run folder. ``force`` lets it replace a different finished run."""
        folder, report = Path(path), self.to_html()
        clear(folder, self._summary["id"], force)
        write_report(folder, report)
        write_summary(folder, self._json())
        return folder

    def _asked(self, part: str, option: str) -> Any:
        if self._summary[part] is None:
            raise InputError(f"This diagnosis was not asked for that. Pass {option} to diagnose.")
        return self._summary[part]

    def _frame(self, part: str, key: str, numbers: list[str], *rest: str) -> pd.DataFrame:
        frame = pd.DataFrame(self._summary[part], columns=[key, *numbers, *rest])
        return frame.astype(dict.fromkeys(numbers, float))
