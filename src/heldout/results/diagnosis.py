"""What ``diagnose`` returns."""

import pandas as pd

from heldout.analyses.analysis import ESTIMATE, frame_of
from heldout.analyses.summary import DiagnosisSummary
from heldout.errors import InputError
from heldout.results.of_summary import OfSummary

CURVE_POINT = ["train", *ESTIMATE]
LOSS_PARTS = ["loss", "variance", "bias_and_noise", "bias", "noise"]


class Diagnosis(OfSummary[DiagnosisSummary]):
    """Curves, bias and variance, and what they mean. Printing it gives what the command prints."""

    @property
    def verdict(self) -> str:
        """What holds the model back in plain words, with the evidence and what to try.

        It starts with ``Overfitting``, ``Underfitting``, ``Neither`` or ``Cannot tell``.
        """
        return " ".join([self._summary.verdict, *self._summary.evidence, *self._summary.advice])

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


def _not_asked_for(option: str) -> InputError:
    return InputError(f"This diagnosis was not asked for that. Pass {option} to diagnose.")
