"""The summary of a diagnosis."""

from typing import Annotated, Literal

from msgspec import Meta, Struct, field

from heldout.summary.explanation import Importance, JointImportance
from heldout.summary.recipes import Recipes
from heldout.summary.set_up import SetUp
from heldout.summary.values import Count, Number, Setting

FitVerdict = Literal["overfitting", "underfitting", "neither", "cannot tell"]
MoreRowsVerdict = Literal["yes", "no", "cannot tell"]
TRY_A_FOREST = 'To try a forest, run heldout evaluate --models forest (evaluate("forest", X, y)).'
"""A line of advice. A report spells the command out, where it knows the file and the flags."""


class CurvePoint(Struct, frozen=True):
    """The training score, and the held-out one with its interval."""

    train: Number
    estimate: Number
    lower: Number
    upper: Number
    note: str


class LearningPoint(CurvePoint, frozen=True):
    rows: Count


class ComplexityPoint(CurvePoint, frozen=True):
    value: Setting


class BiasVariance(Struct, frozen=True):
    """The parts of the loss at one value of the setting: ``loss = variance + bias_and_noise``."""

    value: Setting
    loss: Number
    variance: Number
    bias_and_noise: Number
    bias: Number
    noise: Number


class PermutationTest(Struct, frozen=True):
    score: float
    shuffled: list[Number]
    """The score on each shuffle of the target."""
    p_value: Annotated[float, Meta(ge=0, le=1)]


class DiagnosisSummary(SetUp, frozen=True):
    recipes: Recipes
    model: str
    score: CurvePoint
    baseline: CurvePoint
    verdict: str
    fit: FitVerdict
    more_rows: MoreRowsVerdict
    evidence: list[str]
    advice: list[str]
    learning_curve: Annotated[list[LearningPoint], Meta(min_length=1)]
    param: str | None
    """The setting that the complexity curve varies, if the model has one."""
    complexity_curve: list[ComplexityPoint]
    rounds: Count
    bias_variance: Annotated[list[BiasVariance], Meta(min_length=1)]
    permutation_test: PermutationTest | None
    importance: list[Importance] | None
    importance_together: list[JointImportance] = field(default_factory=list)
