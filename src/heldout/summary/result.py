"""The summary of a result: of ``evaluate`` and ``tree``, of ``score``, or of ``test``."""

from math import isnan
from typing import Literal

from msgspec import Struct, field

from heldout.summary.data import ColumnDescription, SampleSize
from heldout.summary.explanation import Explanation, RangeCheck
from heldout.summary.recipes import Recipes
from heldout.summary.scores import (
    ClassScore,
    Comparison,
    FoldScore,
    NextPeriod,
    PeriodScore,
    Promise,
    Score,
    Selected,
    SubgroupCalibration,
    SubgroupScore,
)
from heldout.summary.set_up import SetUp
from heldout.summary.tables import (
    ClassCurves,
    Residuals,
    ThresholdInUse,
    TreeOutline,
    TwoClassTables,
    WorstRow,
)
from heldout.summary.values import Count, Label, PositiveCount, Setting, Weight

Prefer = Literal["best", "simple", "fast"]


class FitSummary(Struct, frozen=True, omit_defaults=True):
    """What one fit chose, and how large its model came out."""

    settings: dict[str, Setting] = {}
    features: list[str] = []
    """Those that feature selection kept."""
    leaves: Count | None = None
    size: Count | None = None
    """The number of nodes, coefficients or stored cells."""


class ModelSummary(Struct, frozen=True, omit_defaults=True):
    name: str
    candidate: bool
    """False for a baseline."""
    fit_seconds: float | None
    failure: str | None
    notes: list[str]
    fits: list[FitSummary]
    """One for each split, or none where the fits tell nothing."""
    dropped_after: PositiveCount | None = None
    """The number of first splits that it was fitted on, if it was not fitted on all."""
    overfit: float = 1.0
    """The share of its held-out squared error that its training rows lack; 1 where not known."""


class BlendSummary(Struct, frozen=True):
    weights: dict[str, Weight]
    """Of its members, the heaviest first."""
    against_best_single: Comparison


class ResultSummary(SetUp, frozen=True, kw_only=True):
    """The scores of held-out predictions. This is all that ``score`` gives."""

    margin: float | None
    prefer: Prefer
    best: str
    chosen_from: PositiveCount
    selected: Selected
    models: list[ModelSummary]
    scores: list[Score]
    comparisons: list[Comparison]
    class_scores: list[ClassScore]
    subgroup_scores: list[SubgroupScore]
    period_scores: list[PeriodScore]
    confusion: list[list[Weight]] | None
    """``confusion[actual][predicted]``."""
    tables: TwoClassTables
    residuals: Residuals | None
    worst_rows: list[WorstRow]
    tree: TreeOutline | None
    expected: list[Score] = field(default_factory=list)
    """Every score of the best model, corrected for its having been chosen from several."""
    blend: BlendSummary | None = None
    """The chosen blend, or else the best one."""
    simplest: str | None = None
    """The smallest model that is about as good as the chosen one, if that is another."""
    fold_scores: list[FoldScore] = field(default_factory=list)
    """Of the chosen model and the baselines, by the metric that ranks, unless splits are many."""
    threshold: ThresholdInUse | None = None
    class_curves: list[ClassCurves] = field(default_factory=list)
    baseline_predicts: Label | float | None = None
    """Its class, if that is the same for all rows; or the mean of its numbers."""
    error_of_median: float | None = None
    """For numbers, the mean absolute error of training's median, the best constant by that."""
    subgroup_columns: list[str] = field(default_factory=list)
    subgroup_calibration: list[SubgroupCalibration] = field(default_factory=list)
    next_period: NextPeriod | None = None
    """For splits that go forward in time. ``selected`` is for the mean over many periods."""
    data: list[ColumnDescription] = field(default_factory=list)
    """The target, any time, and the first features."""

    @property
    def was_refitted(self) -> bool:
        """Whether ``selected`` is the score of a check's refit, and not the run's own."""
        return any(finding.refit for finding in self.findings)

    def ranked_scores(self) -> dict[str, Score]:
        """Return each model's score by the metric that ranks, the best first."""
        return {score.model: score for score in self.scores if score.metric == self.metric}

    def leader_over_blend(self) -> str | None:
        """Return the single model that scores better than the blend, if that was chosen anyway."""
        if self.blend is None or self.prefer != "best":
            return None
        gain = self.blend.against_best_single
        return gain.against if gain.model == self.best and self.sign * gain.difference < 0 else None

    def scores_of_best(self) -> list[Score]:
        """Return the scores to expect of the best model. Format 1 has them uncorrected."""
        return self.expected or [score for score in self.scores if score.model == self.best]

    def expected_score(self, metric: str) -> Score | None:
        """Return one of ``scores_of_best``, if it is defined."""
        scores = (score for score in self.scores_of_best() if not isnan(score.estimate))
        return next((score for score in scores if score.metric == metric), None)

    def dropped(self) -> dict[int, list[str]]:
        """Return the models that were dropped, by the number of splits that they were fitted on."""
        by_splits: dict[int, list[str]] = {}
        for model in self.models:
            if model.dropped_after is not None:
                by_splits.setdefault(model.dropped_after, []).append(model.name)
        return dict(sorted(by_splits.items()))

    def model_named(self, name: str) -> ModelSummary:
        return next(model for model in self.models if model.name == name)


class EvaluationSummary(ResultSummary, frozen=True):
    """A result whose chosen model was refitted on all rows."""

    recipes: Recipes
    model_id: str
    """Equal for two runs whose final models are the same."""
    final_settings: dict[str, Setting] = field(default_factory=dict)
    """What the refit chose. Some runs of format 1 lack the key."""
    explanation: Explanation | None = None
    """None for format 1."""
    sample_size: SampleSize | None = None
    pools_rare_levels: bool = False
    """False for a model from before format 3, also once it has been saved again."""


class FinalTestSummary(ResultSummary, frozen=True):
    """The result of a run's model on new rows."""

    promised: Promise
    uses: PositiveCount
    """The distinct models that have been scored on these rows, this one included."""
    ranges: list[RangeCheck] = field(default_factory=list)
    wanted_sensitivity: float | None = None
    """That which the model's threshold was tuned for."""
