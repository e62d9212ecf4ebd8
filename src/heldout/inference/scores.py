"""Scores and comparisons, each with its interval."""

from dataclasses import dataclass
from enum import StrEnum
from typing import Literal

from msgspec import Struct, field

from heldout.plain_data import Label, Level, Number

ComparisonVerdict = Literal["better", "worse", "equivalent", "cannot tell"]
PromiseVerdict = Literal["within", "better", "worse", "cannot tell"]

Prefer = Literal["best", "simple", "fast"]

Unit = Literal["rows", "distinct rows", "groups", "blocks of time", "origins", "series"]


class Method(StrEnum):
    """How an interval or a test is made. The value is the wording that a summary stores."""

    CORRECTED_T = "corrected t"
    VARIANCE_WITH_REFITS = "variance over {unit}, with refits"
    RATIO = "ratio of the losses over {unit}"
    VARIANCE = "variance over {unit}"
    BOOTSTRAP = "bootstrap of {unit}"
    DELONG = "DeLong"
    WILSON = "Wilson"
    MCNEMAR = "McNemar"
    EXACT = "exact"

    def text(self, unit: str) -> str:
        """Return the wording, where ``unit`` is what is independent, such as ``"rows"``."""
        return self.format(unit=unit)


class Score(Struct, frozen=True, omit_defaults=True):
    """One metric of one model."""

    model: str
    metric: str
    estimate: Number
    lower: Number
    upper: Number
    train: Number
    """The same metric on the rows that the model was fitted on."""
    method: str
    """How the interval was made. Empty where there is no estimate."""
    note: str
    """Why there is no estimate, or what to bear in mind about it."""


class ClassScore(Score, frozen=True):
    """The score of one class against the rest."""

    label: Label = field(name="class")


@dataclass(frozen=True)
class Selected:
    """The score to expect of the chosen model, and ``naive`` before any correction.

    It is corrected for the choice. Where a check's refit shows it to be wrong, it is the refit's.
    """

    estimate: Number
    lower: Number
    upper: Number
    naive: Number


class Comparison(Struct, frozen=True):
    """The score of ``model`` minus that of ``against``. The verdict is on ``model``."""

    model: str
    against: str
    difference: Number
    lower: Number
    upper: Number
    p_value: Number
    verdict: ComparisonVerdict
    method: str


class Promise(Struct, frozen=True, omit_defaults=True):
    """The score that training promised, and how the score on the test rows stands to it."""

    estimate: Number
    lower: Number
    upper: Number
    verdict: PromiseVerdict
    run: str
    """The id of the run that made the promise."""
    level: Level
    is_for_so_long: bool = False
    """Whether the ends are for a stretch of time as long as the new rows, and not for the mean."""
    within_periods: float | None = None
    """The score that the verdict is on, where the promise compares rows only within periods."""
