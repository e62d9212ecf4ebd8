"""The summary of a run: the JSON that programs read, and that every report is made from.

Each key is a field of one of these types, and each analysis is listed in ``ANALYSES``.
"""

from collections.abc import Sequence
from math import isnan
from typing import Annotated, Any

import pandas as pd
from msgspec import UNSET, Meta, Struct, UnsetType, field

from heldout.analyses.added import ADDED, Added
from heldout.analyses.algorithms import Recipes
from heldout.analyses.analysis import Analysis, Asked, Plot
from heldout.analyses.calibration import (
    CALIBRATION,
    CalibrationCurve,
    ClassCurves,
    DiagnosticEstimate,
)
from heldout.analyses.coefficients.equation import COEFFICIENTS, Equation
from heldout.analyses.confusion import BY_CLASS, CONFUSION
from heldout.analyses.curves import CURVES, PrecisionRecallCurve, RocCurve
from heldout.analyses.description import DESCRIPTION, ColumnDescription
from heldout.analyses.diagnosis.bias_variance import BiasVariance
from heldout.analyses.diagnosis.curves import (
    TRAINING_CURVES,
    ComplexityPoint,
    CurvePoint,
    LearningPoint,
)
from heldout.analyses.diagnosis.parts_of_the_loss import BIAS_VARIANCE
from heldout.analyses.diagnosis.permutation import PERMUTATIONS, PermutationTest
from heldout.analyses.diagnosis.trials import WHAT_TO_TRY, Trial
from heldout.analyses.diagnosis.verdict import VERDICT, FitVerdict, MoreRowsVerdict, Rival
from heldout.analyses.effects import EFFECTS, Effect
from heldout.analyses.features import FEATURES, Components, Selection
from heldout.analyses.folds import BY_FOLD, CHOICES, FoldScore
from heldout.analyses.forecast import BY_STEP, FORECAST, DrawnSeries, StepScore
from heldout.analyses.gaps import GAPS, Gap
from heldout.analyses.importance import IMPORTANCE, Drivers, Importance, JointImportance
from heldout.analyses.lift import LIFT, LiftTable
from heldout.analyses.monitoring.expected import EXPECTED, Expected, MonitoredPeriod
from heldout.analyses.monitoring.shifts import NEW_PREDICTIONS, SHIFTS, ColumnShift, PredictionShift
from heldout.analyses.outliers import OUTLIERS, OutliersFound
from heldout.analyses.periods import PERIODS, NextPeriod, PeriodScore
from heldout.analyses.ranges import RANGES, RangeCheck
from heldout.analyses.residuals import RESIDUALS, Residuals
from heldout.analyses.sample_size import SAMPLE_SIZE, SampleSize
from heldout.analyses.scores import SCORES, BlendSummary, ModelSummary
from heldout.analyses.segments.finding import Segment
from heldout.analyses.segments.showing import SEGMENTS
from heldout.analyses.set_up import SetUp, Verb
from heldout.analyses.sites import SITES, Sites
from heldout.analyses.subgroups import SUBGROUPS, SubgroupCalibration, SubgroupScore
from heldout.analyses.survival import NET_BENEFIT, SURVIVAL, ObservedRisks
from heldout.analyses.suspects import SUSPECTS, WrongLabels
from heldout.analyses.thresholds import THRESHOLDS, ThresholdInUse, ThresholdTable
from heldout.analyses.tree import CHOSEN_TREE, TreeOutline
from heldout.analyses.worst_rows import WORST_ROWS, WorstRow
from heldout.drawing import COLOURS, HEIGHT, WIDTH, axes, drawn_in, label, panels, with_fonts
from heldout.errors import InputError, quote, quoted, unknown
from heldout.inference.scores import ClassScore, Comparison, Prefer, Promise, Score, Selected
from heldout.plain_data import Count, Label, PositiveCount, Setting, Weight
from heldout.tasks.task import Output, Task

ANALYSES = (
    *(SCORES, ADDED, SITES, FORECAST, BY_STEP, RANGES, SURVIVAL, CURVES, CALIBRATION),
    *(CHOSEN_TREE, IMPORTANCE, EFFECTS, COEFFICIENTS, FEATURES, CHOICES),
    *(CONFUSION, SEGMENTS, RESIDUALS, PERIODS, WORST_ROWS, SUSPECTS, SUBGROUPS, GAPS, BY_CLASS),
    *(LIFT, THRESHOLDS, NET_BENEFIT, SAMPLE_SIZE, BY_FOLD, DESCRIPTION, OUTLIERS),
    *(WHAT_TO_TRY, VERDICT, TRAINING_CURVES, BIAS_VARIANCE, PERMUTATIONS),
    *(SHIFTS, NEW_PREDICTIONS, EXPECTED),
)
"""In the order in which a report has them, under each of the reader's questions."""
FIGURES = {kind: figure for analysis in ANALYSES for kind, figure in analysis.figures.items()}
TABLES = {kind: table for analysis in ANALYSES for kind, table in analysis.tables.items()}


class TwoClassTables(Struct, frozen=True, omit_defaults=True):
    """Each is None unless there are two classes, and the model predicts what the table needs."""

    roc: RocCurve | None = None
    precision_recall: PrecisionRecallCurve | None = None
    threshold: ThresholdTable | None = None
    calibration: CalibrationCurve | None = None
    calibration_line: list[DiagnosticEstimate] | None = None
    likelihood_ratios: list[DiagnosticEstimate] | None = None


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
    class_scores: list[ClassScore] = field(default_factory=list)
    subgroup_scores: list[SubgroupScore]
    period_scores: list[PeriodScore]
    confusion: list[list[Weight]] | None = None
    """``confusion[actual][predicted]``."""
    tables: TwoClassTables = field(default_factory=TwoClassTables)
    residuals: Residuals | None = None
    survival: ObservedRisks | None = None
    step_scores: list[StepScore] = field(default_factory=list)
    """Of the chosen model and the baselines that repeat, by the metric that ranks."""
    drawn_series: list[DrawnSeries] = field(default_factory=list)
    worst_rows: list[WorstRow]
    segments: list[Segment] | None = None
    """None where none were looked for."""
    wrong_labels: WrongLabels | None = None
    primary: str | None = None
    given: list[str] = field(default_factory=list)
    """Those of ``models`` that are existing scores."""
    added: list[Added] = field(default_factory=list)
    lift: LiftTable | None = None
    gaps: list[Gap] = field(default_factory=list)
    sites: Sites | None = None
    tree: TreeOutline | None = None
    expected: list[Score] = field(default_factory=list)
    """Every score of the best model, corrected for its having been chosen from several."""
    blend: BlendSummary | None = None
    """The chosen blend, or else the best one."""
    simplest: str | None = None
    """The smallest model that is about as good as the chosen one, if that is another."""
    fold_scores: list[FoldScore] = field(default_factory=list)
    """Of the chosen model and the baselines, by the metric that ranks, unless splits are many."""
    right_in_folds: list[Count] = field(default_factory=list)
    """For classes, how many rows of each of those splits the chosen model predicts right."""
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
    earlier_methods: list[str] | UnsetType = UNSET
    """Of an upgraded run, sentences on where its methods differ from today's."""

    @property
    def model_in_question(self) -> str:
        return self.best

    @property
    def was_refitted(self) -> bool:
        """Whether ``selected`` is the score of a check's refit, and not the run's own."""
        return any(finding.refit for finding in self.findings)

    def ranked_scores(self) -> dict[str, Score]:
        """Return each model's score by the metric that ranks, the best first."""
        return {score.model: score for score in self.scores if score.metric == self.metric}

    def leader_over_blend(self) -> str | None:
        """Return the single model that scores better than the blend, if that was chosen anyway."""
        if self.blend is None or self.prefer != "best" or self.primary:
            return None
        gain = self.blend.against_best_single
        return gain.against if gain.model == self.best and self.sign * gain.difference < 0 else None

    @property
    def lead_needed(self) -> str:
        """What it would have taken for that model to be chosen."""
        is_one = self.bound_task.lead_over_blend(self.rows) == 1
        return "one standard error" if is_one else "two standard errors"

    def scores_of_best(self) -> list[Score]:
        """Return the scores to expect of the best model, corrected for any choice."""
        return self.expected or [score for score in self.scores if score.model == self.best]

    def expected_score(self, metric: str) -> Score | None:
        """Return one of ``scores_of_best``, if it is defined."""
        scores = (score for score in self.scores_of_best() if not isnan(score.estimate))
        return next((score for score in scores if score.metric == metric), None)

    def dropped(self) -> dict[tuple[int, str], list[str]]:
        """Return the models that were dropped, by the splits that they were fitted on, and why."""
        worse = {row.model for row in self.comparisons if row.verdict == "worse"}
        by_cause: dict[tuple[int, str], list[str]] = {}
        for model in self.models:
            if model.dropped_after is not None:
                is_clear = model.name in worse or self.blend is None
                why = "clearly worse" if is_clear else "of no use to the blend"
                by_cause.setdefault((model.dropped_after, why), []).append(model.name)
        return dict(sorted(by_cause.items()))

    def model_named(self, name: str) -> ModelSummary:
        return next(model for model in self.models if model.name == name)


class EvaluationSummary(ResultSummary, frozen=True):
    """A result whose chosen model was refitted on all rows."""

    recipes: Recipes
    model_id: str
    """Equal for two runs whose final models are the same."""
    final_settings: dict[str, Setting] = field(default_factory=dict)
    """What the refit chose."""
    explanation: Explanation | None = None
    sample_size: SampleSize | None = None
    updated_from: str | None = None
    """The model that was recalibrated to these rows, where it was not fitted on them."""
    outliers: OutliersFound | None = None
    table_id: str | None = None
    """Equal for two runs with the same target column, whatever their features."""
    other_runs: list[str] = field(default_factory=list)
    """The ids of those that were known to have that table."""
    pools_rare_levels: bool = False
    """Whether the model was fitted with its rare levels pooled, and so lists none."""


class FinalTestSummary(ResultSummary, frozen=True):
    """The result of a run's model on new rows."""

    promised: Promise
    uses: PositiveCount
    """The distinct models that have been scored on these rows, this one included."""
    ranges: list[RangeCheck] = field(default_factory=list)
    wanted_sensitivity: float | None = None
    """That which the model's threshold was tuned for."""


class DiagnosisSummary(SetUp, frozen=True, kw_only=True):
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
    segments: list[Segment] | None = None
    trials: list[Trial] = field(default_factory=list)
    """The best of each kind of change, the greatest gain first."""
    n_tried: Count = 0
    rivals: list[Rival] = field(default_factory=list)
    """Whatever else the verdict, its evidence and the advice speak of."""
    set_aside: list[str] = field(default_factory=list)
    """The settings, such as no pruning, under which ``param`` was varied."""
    by_rows: list[BiasVariance] = field(default_factory=list)
    """Of the model as it is. Each ``value`` is a number of rows, and the last is of all."""
    others: list["DiagnosisSummary"] = field(default_factory=list)
    """Those of any further models. This one has the findings of all."""

    @property
    def each(self) -> list["DiagnosisSummary"]:
        return [self, *self.others]

    @property
    def as_it_is(self) -> BiasVariance:
        return (self.by_rows or self.bias_variance)[-1]

    def whose(self, each: "DiagnosisSummary", word: str = "of") -> str:
        """Name one of several models, as the end of a title."""
        return f" {word} {each.model}" if self.others else ""

    @property
    def model_in_question(self) -> str:
        return self.model


class MonitoringSummary(SetUp, frozen=True, kw_only=True):
    model: str
    expected: Expected
    promised: Promise
    """Its verdict is on ``expected``."""
    shifts: list[ColumnShift]
    """Those that have shifted first, and then by size."""
    predictions: PredictionShift
    periods: list[MonitoredPeriod]
    run_name: str | None = None
    """That of the run's folder, if it has one."""
    trained_on: Count = 0
    """How many of the rows the model was trained on, if that is more than chance gives."""


Summary = ResultSummary | DiagnosisSummary | MonitoringSummary

SUMMARY_OF_VERB: dict[Verb, type[Summary]] = {
    "evaluate": EvaluationSummary,
    "tree": EvaluationSummary,
    "score": ResultSummary,
    "test": FinalTestSummary,
    "diagnose": DiagnosisSummary,
    "monitor": MonitoringSummary,
}


def draw(kind: str, summary: Summary, ax: Any = None) -> Any:
    """Draw one figure, on ``ax`` if that is given, and return the matplotlib figure."""
    if kind not in FIGURES:
        raise unknown("plot", kind, FIGURES)
    if kind not in (own := figures_of(summary)):
        raise InputError(f"This result has no plot {quote(kind)}. It has {quoted(own, limit=20)}.")
    return with_fonts(plot_for(kind, summary).draw(summary, ax))


def draw_together(kind: str, summaries: Sequence[ResultSummary], ax: Any = None) -> Any:
    """Draw the chosen model of each summary on the same axes, or else side by side."""
    first = summaries[0]
    if len(summaries) > len(COLOURS):
        raise InputError(f"One figure has room for {len(COLOURS)} models, not {len(summaries)}.")
    if kind in figures_of(first) and not (
        plot_for(kind, first).overlays and len(first.bound_task.output_labels) == 1
    ):
        if ax is not None:
            raise InputError(f"The plot {quote(kind)} takes axes for each model. Leave out ax.")
        for summary, own in zip(summaries, panels(len(summaries)), strict=True):
            figure = draw(kind, summary, own)
            own.set_title(label(summary.best), pad=28)
        return figure
    ax = ax or axes(None, WIDTH, HEIGHT + 0.5)
    for summary, colour in zip(summaries, COLOURS, strict=False):
        with drawn_in(colour, ax):
            figure = draw(kind, summary, ax)
    return figure


def plot_for(kind: str, summary: Summary) -> Plot:
    """Return a kind of figure. Where several tasks have one of that name, it is this task's."""
    analyses = analyses_for(summary.kind, summary.bound_task)
    return next((each.figures[kind] for each in analyses if kind in each.figures), FIGURES[kind])


def make_table(asked: Asked) -> pd.DataFrame:
    """Make a kind of table, likewise."""
    kind, analyses = asked.kind, analyses_for(asked.summary.kind, asked.summary.bound_task)
    return next((each.tables[kind] for each in analyses if kind in each.tables), TABLES[kind])(
        asked
    )


def figures_of(summary: Summary) -> list[str]:
    """Name the figures that a summary has the data for."""
    analyses = analyses_for(summary.kind, summary.bound_task)
    figures = (item for analysis in analyses for item in analysis.figures.items())
    return [kind for kind, figure in figures if figure.has_data(summary)]


def analyses_for(verb: Verb, task: Task) -> list[Analysis]:
    suitable = {None, *task.analyses}
    return [each for each in ANALYSES if verb in each.verbs and each.only_for in suitable]
