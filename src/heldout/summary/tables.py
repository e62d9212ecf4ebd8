"""The data behind the figures. A curve is stored by column, and its columns are equally long."""

from typing import Any, Literal

from msgspec import Struct, field
from msgspec.structs import astuple

from heldout.summary.values import Count, Label, Number, Weight

Diagnostic = Literal["slope", "intercept", "in_the_large", "lr_positive", "lr_negative"]

ThresholdSource = Literal["likelier", "costs", "given", "tuned", "labels"]
"""A threshold is 0.5, follows from the costs, was given, was tuned anew in each split, or is
inferred from labels that were made elsewhere."""


class Columns(Struct, frozen=True, omit_defaults=True):
    """A table with one list for each column, and None for a column that does not apply."""

    def __post_init__(self) -> None:
        lengths = {len(column) for column in astuple(self) if column is not None}
        if len(lengths) > 1:
            raise ValueError("The columns of a table differ in length")
        if lengths == {0}:
            raise ValueError("A table has no rows")


class RocCurve(Columns, frozen=True):
    false_positive_rate: list[Number]
    sensitivity: list[Number]
    lower: list[Number]
    upper: list[Number]


class PrecisionRecallCurve(Columns, frozen=True):
    sensitivity: list[Number]
    precision: list[Number]
    lower: list[Number]
    upper: list[Number]


class ThresholdTable(Columns, frozen=True, kw_only=True):
    threshold: list[Number]
    tp: list[float]
    fn: list[float]
    fp: list[float]
    tn: list[float]
    sensitivity: list[Number]
    specificity: list[Number]
    precision: list[Number]
    npv: list[Number]
    f1: list[Number]
    accuracy: list[Number]
    cost: list[Number] | None = None
    """Only where costs were given."""
    net_benefit: list[Number] | None = None
    """Only where the thresholds are probabilities."""
    picked: list[str]
    """Why the row was picked. Empty in all rows but one."""

    @property
    def of_probabilities(self) -> bool:
        return self.net_benefit is not None


class CalibrationCurve(Columns, frozen=True):
    predicted: list[Number]
    observed: list[Number]
    lower: list[Number]
    upper: list[Number]
    rows: list[Weight]


class SmoothCalibration(Columns, frozen=True):
    predicted: list[Number]
    observed: list[Number]
    lower: list[Number]
    upper: list[Number]


class Histogram(Columns, frozen=True):
    """The rows by their probability of a class, in even bins from 0 on."""

    upper_edge: list[float]
    of_class: list[Weight]
    of_others: list[Weight]


class RocLine(Columns, frozen=True):
    false_positive_rate: list[Number]
    sensitivity: list[Number]


class ClassCurves(Struct, frozen=True):
    """Of one class against the rest. Two classes have their ROC curve among their tables."""

    label: Label = field(name="class")
    roc: RocLine | None
    calibration: SmoothCalibration | None
    histogram: Histogram | None


class ThresholdInUse(Struct, frozen=True):
    value: Number
    source: ThresholdSource
    ties_are_positive: bool = True
    """Whether rows at the threshold itself are called positive."""


class DiagnosticEstimate(Struct, frozen=True):
    """A coefficient of the calibration line, or a likelihood ratio."""

    measure: Diagnostic
    estimate: Number
    lower: Number
    upper: Number
    note: str


class TwoClassTables(Struct, frozen=True, omit_defaults=True):
    """Each is None unless there are two classes, and the model predicts what the table needs."""

    roc: RocCurve | None = None
    precision_recall: PrecisionRecallCurve | None = None
    threshold: ThresholdTable | None = None
    calibration: CalibrationCurve | None = None
    calibration_line: list[DiagnosticEstimate] | None = None
    likelihood_ratios: list[DiagnosticEstimate] | None = None


class Residuals(Columns, frozen=True):
    """A sample of the held-out rows of a regression."""

    actual: list[float]
    predicted: list[float]


class WorstRow(Struct, frozen=True, omit_defaults=True):
    row: Any
    """Its name in the input's index, or its number in the file."""
    actual: Label | float
    predicted: Label | float
    proba: float | None
    """The mean probability that was given to the actual class."""
    wrong_in: tuple[Count, Count] | None = None
    """How often its class was predicted wrong, and how often at all. None for format 1."""
    position: Count | None = None
    """In the input. A report shows it in place of a label, which may be a person's."""


class PruningPath(Columns, frozen=True):
    """The trees that a pruned tree was chosen from. All is None where no choice was made."""

    # What tells the trees apart: one of these three, by the way of pruning.
    cp: list[Number] | None = None
    depth: list[Count] | None = None
    splits: list[Count] | None = None
    leaves: list[Count] | None = None
    train_error: list[Number] | None = None
    held_out_error: list[Number] | None = None
    standard_error: list[Number] | None = None
    chosen: list[bool] | None = None


class TreeOutline(Struct, frozen=True, omit_defaults=True, kw_only=True):
    """What a report shows of a chosen model that is a tree or a rule list."""

    form: Literal["tree", "rules"]
    size: Count
    """The number of leaves or rules."""
    shown: Count
    lines: list[str]
    top: dict[str, Any] | None = None
    """The part of a tree that is drawn, in the tree's own stored format."""
    pruning: str
    path: PruningPath
    by_brier: bool = False
    """Whether the errors of the path are Brier scores."""
    leaves_grown: Count | None = None
    """Before pruning. None for format 1."""
    leaves_of_one_row: Count = 0
