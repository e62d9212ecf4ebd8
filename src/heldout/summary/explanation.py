"""What a summary says of what the chosen model has learned."""

from typing import Literal

from msgspec import Struct, field

from heldout.dataset.column import ColumnKind
from heldout.summary.values import Count, Label, Level, Number, PositiveCount

Output = Literal["value", "probability", "score", "decision"]
"""What is explained: the predicted number; or of a class, the first that the model gives of its
probability, its score, and 1 where it is predicted and else 0."""
TermForm = Literal["intercept", "slope", "word", "condition", "reference"]
"""A slope is multiplied by a number, and a word's coefficient by its weight in a text. That of a
condition is added where it holds."""


class Importance(Struct, frozen=True):
    """How much worse the held-out score is with one column shuffled."""

    column: str
    estimate: Number
    lower: Number
    upper: Number


class JointImportance(Struct, frozen=True):
    """The same for columns that stand in for each other, shuffled together."""

    columns: list[str]
    estimate: Number
    lower: Number
    upper: Number


class Drivers(Struct, frozen=True):
    importance: list[Importance]
    """The largest first. Of a wide table, only the columns that were shuffled."""
    together: list[JointImportance]
    rows: PositiveCount
    """The distinct held-out rows that they were measured on."""


class Effect(Struct, frozen=True):
    """The mean prediction with one column set to each of some values, or a word added to a text."""

    column: str
    kind: ColumnKind
    values: list[float | str | None]
    """Numbers in ascending order, or else text. None, for a gap, comes last."""
    predictions: list[list[float]]
    """For each value one number, or with more than two classes one for each."""

    def __post_init__(self) -> None:
        if not 0 < len(self.values) == len(self.predictions):
            raise ValueError("An effect must have a prediction for each value")


class Term(Struct, frozen=True, omit_defaults=True):
    """One term of a linear model, in the units of its column."""

    term: str
    coefficient: float
    lower: Number
    upper: Number
    note: str
    form: TermForm
    label: Label | None = field(name="class", default=None)
    """With more than two classes, the one whose log odds against the first class it is of."""


class Equation(Struct, frozen=True):
    terms: list[Term]
    omitted: Count
    """How many of the smallest terms are not listed."""
    remarks: list[str]
    """What the intervals mean, and what else stands between the terms and a prediction."""
    limits: tuple[float | None, float | None] = (None, None)
    """The least and the most that a predicted number is allowed to be."""


class Components(Struct, frozen=True):
    """The principal components that the model takes in place of its features."""

    shares: list[float]
    """Of the variance."""
    features: list[str]
    loadings: list[list[float]]
    """Components by features."""

    def __post_init__(self) -> None:
        if [len(row) for row in self.loadings] != [len(self.features)] * len(self.shares):
            raise ValueError("Each component must have a share, and a loading for each feature")


class SelectionPoint(Struct, frozen=True):
    """The held-out score with so many features, which each split selected for itself."""

    features: PositiveCount
    estimate: Number
    lower: Number
    upper: Number


class Selection(Struct, frozen=True):
    model: str
    """The chosen model, or a blend's heaviest member."""
    order: list[str]
    """The features that it keeps on all rows, in the order in which they were added."""
    curve: list[SelectionPoint]


class Explanation(Struct, frozen=True):
    output: Output
    typical: list[float]
    """The mean prediction, laid out as those of an effect."""
    drivers: Drivers | None
    effects: list[Effect]
    """The most important column first."""
    equations: dict[str, Equation]
    """Of each linear model of the run, chosen or not."""
    components: Components | None
    selection: Selection | None
    absent: dict[str, str]
    """Why there is no table of a kind, where it was tried for."""


class RangeCheck(Struct, frozen=True):
    """How often the ranges, or the sets of classes, of one level held a test row's target."""

    level: Level
    estimate: Number
    lower: Number
    upper: Number
    falls_short: bool
    """Whether that is below the level by more than the chance in the test and in the run."""
    size: float
    """The mean width of a range, or the mean number of classes in a set."""
    weakest: Number
    """The same share in the class where it is lowest, or in the fifth of highest predictions."""
    weakest_class: Label | None
