"""The summary of ``monitor``: new rows without labels, held against those of training."""

from collections.abc import Iterable
from dataclasses import dataclass

from msgspec import Struct, field

from heldout.summary.explanation import Output
from heldout.summary.scores import Promise
from heldout.summary.set_up import SetUp
from heldout.summary.values import Count, Label, Number, PositiveCount

MUCH_UNFAMILIAR = 0.1
COLUMN_SHIFT, PREDICTION_SHIFT = "column-shift", "prediction-shift"
"""The codes of its findings."""


@dataclass(frozen=True)
class Expected:
    """A score that is estimated without labels."""

    estimate: Number
    lower: Number
    upper: Number


class ColumnShift(Struct, frozen=True):
    column: str
    size: float
    """The share of the rows that would have to change their bin."""
    shifted: bool
    how: str
    unfamiliar: float
    """The share of the rows with a new category or new words, or beyond the range of training."""
    gaps: float
    gaps_in_training: float
    importance: Number
    effect: Number
    """How far its shift moves the mean prediction. Known only for a column that has shifted."""
    sensitive: bool
    """Whether the model clearly needs the column, or its shift moves the predictions."""


def unfamiliar_columns(shifts: Iterable[ColumnShift]) -> list[str]:
    """Name the columns that the model leans on, and whose values it often does not know."""

    def is_unknown(row: ColumnShift) -> bool:
        return row.unfamiliar + row.gaps * (row.gaps_in_training == 0) > MUCH_UNFAMILIAR

    return [row.column for row in shifts if row.shifted and row.sensitive and is_unknown(row)]


class PredictionShift(Struct, frozen=True):
    """The predictions for the new rows, beside those for the held-out rows of training."""

    output: Output
    label: Label | None = field(name="class")
    """The positive class; or of many, the one whose share has changed most."""
    mean: float
    mean_in_training: float
    shifted: bool
    edges: list[float]
    shares: list[float]
    """Of the rows between each two edges."""
    shares_in_training: list[float]

    def __post_init__(self) -> None:
        if not 0 < len(self.edges) - 1 == len(self.shares) == len(self.shares_in_training):
            raise ValueError("The predictions must have a share between each two edges")


class MonitoredPeriod(Struct, frozen=True):
    period: str
    rows: PositiveCount
    sizes: dict[str, float]
    """Of each column's shift."""
    shifted: list[str]
    """The largest first."""
    mean_prediction: float
    expected: Expected


class MonitoringSummary(SetUp, frozen=True):
    model: str
    expected: Expected
    promised: Promise
    """Its verdict is on ``expected``."""
    shifts: list[ColumnShift]
    """Those that have shifted first, and then by size."""
    predictions: PredictionShift
    periods: list[MonitoredPeriod]
    trained_on: Count = 0
    """How many of the rows the model was trained on, if that is more than chance gives."""
