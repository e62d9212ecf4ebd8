"""Assembling the summary of a result, and that of a diagnosis."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from importlib.metadata import version

from msgspec.structs import asdict, replace

from heldout.analysis.inference.alternatives import blend_summary, simplest_as_good
from heldout.analysis.inference.comparison import comparisons
from heldout.analysis.inference.next_period import PastPeriods
from heldout.analysis.sample_size import sample_size
from heldout.analysis.scoreboard import Scoreboard
from heldout.analysis.tables.catalogue import all_tables
from heldout.analysis.tables.class_curves import class_curves
from heldout.analysis.tables.decision import threshold_in_use
from heldout.analysis.tables.folds import fold_scores
from heldout.analysis.tables.mistakes import residuals, worst_rows
from heldout.analysis.tables.subgroups import period_scores, subgroup_calibration, subgroup_scores
from heldout.dataset.dataset import Source
from heldout.diagnosis.verdict import Verdict
from heldout.predictions import BASELINE, Outcome, Study
from heldout.storage.held_out import RowNames
from heldout.summary.data import ColumnDescription
from heldout.summary.diagnosis import (
    BiasVariance,
    ComplexityPoint,
    CurvePoint,
    DiagnosisSummary,
    LearningPoint,
    PermutationTest,
)
from heldout.summary.explanation import Drivers, Explanation, RangeCheck
from heldout.summary.findings import Finding, worst_refit
from heldout.summary.format import FORMAT
from heldout.summary.recipes import Recipes
from heldout.summary.result import (
    EvaluationSummary,
    FinalTestSummary,
    FitSummary,
    ModelSummary,
    ResultSummary,
)
from heldout.summary.scores import FoldScore, PeriodScore, Promise, Selected
from heldout.summary.set_up import RoleColumns, SetUp, SplitScheme, Verb
from heldout.summary.tables import TreeOutline
from heldout.summary.values import Label, Setting, as_stored
from heldout.tables.reading import Reading

LIBRARIES = ("heldout", "scikit-learn", "numpy", "scipy", "pandas")
MOST_SPLITS_LISTED = 50


@dataclass(frozen=True)
class RunFacts:
    """What a verb knows of its run that the held-out predictions do not say."""

    kind: Verb
    id: str
    features: int
    roles: RoleColumns
    assumed: Sequence[str]
    notes: Sequence[str]
    muted: Sequence[str]
    recipes: Recipes = field(default_factory=dict)
    reading: Reading = field(default_factory=Reading)
    data: Sequence[ColumnDescription] = ()
    threshold: float | None = None
    """That of the final model, if one was given or tuned."""
    error_of_median: float | None = None


@dataclass(frozen=True)
class RefitFacts:
    """What an evaluation knows of its chosen model, once that is refitted on all rows."""

    model_id: str
    settings: dict[str, Setting]
    tree: TreeOutline | None
    parameters: int | None
    """Those that a regression on all features would have."""


@dataclass(frozen=True)
class FinalTestFacts:
    """How the scores on test rows stand to what training promised."""

    promised: Promise
    periods: list[PeriodScore]
    uses: int
    ranges: list[RangeCheck]
    wanted_sensitivity: float | None


def versions() -> dict[str, str]:
    return {library: version(library) for library in LIBRARIES}


def role_columns(source: Source) -> RoleColumns:
    roles = {role: column or True for role, column in source.columns.items() if role != "y"}
    return RoleColumns(**roles)


def selected_of(board: Scoreboard, findings: Sequence[Finding]) -> Selected:
    """Return the score to expect: the run's own, unless a check's refit shows that to be wrong."""
    refit = worst_refit(findings, board.measure.sign)
    if refit is None:
        return board.selected
    return Selected(refit.estimate, refit.lower, refit.upper, board.selected.naive)


def summarise_result(
    board: Scoreboard,
    row_names: RowNames,
    facts: RunFacts,
    findings: Sequence[Finding],
    final: RefitFacts | FinalTestFacts | None,
    explanation: Explanation | None,
) -> ResultSummary:
    """Run every analysis of the held-out predictions. ``final`` is None for ``score``."""
    study, best = board.study, board.best
    was_chosen = len(board.contenders) > 1
    by_subgroup, calibration_by_subgroup = [], []
    for subgroup in row_names.subgroups:
        by_subgroup += subgroup_scores(board, subgroup, board.measures)
        calibration_by_subgroup += subgroup_calibration(board, subgroup)
    columns = [subgroup.categories.name for subgroup in row_names.subgroups]
    threshold = threshold_in_use(board, best, facts.threshold)
    past, was_refitted = PastPeriods.of(board, best), any(each.refit for each in findings)
    summary = ResultSummary(
        **asdict(_set_up(board, facts, findings)),
        margin=board.judging.margin,
        prefer=board.judging.prefer,
        best=best,
        chosen_from=len(board.contenders),
        selected=selected_of(board, findings),
        models=[
            _model_summary(name, outcome, candidate=name in study.candidates)
            for name, outcome in study.outcomes.items()
        ],
        scores=board.scores(),
        expected=[board.expected(each) for each in board.measures] if was_chosen else [],
        comparisons=comparisons(board),
        blend=blend_summary(board),
        simplest=simplest_as_good(board),
        class_scores=board.class_scores(best),
        subgroup_scores=by_subgroup,
        period_scores=final.periods if isinstance(final, FinalTestFacts) else period_scores(board),
        fold_scores=_some_fold_scores(board),
        confusion=_confusion(board),
        tables=all_tables(board, threshold),
        threshold=threshold,
        class_curves=class_curves(board),
        baseline_predicts=_baseline_prediction(board.study),
        error_of_median=facts.error_of_median,
        subgroup_columns=[str(name) for name in columns if name is not None],
        subgroup_calibration=calibration_by_subgroup,
        next_period=past.next_period(board.selected, board.level)
        if past and not was_refitted
        else None,
        data=list(facts.data),
        residuals=residuals(board),
        worst_rows=worst_rows(board, row_names.in_messages, row_names.positions),
        tree=final.tree if isinstance(final, RefitFacts) else None,
    )
    if isinstance(final, RefitFacts):
        summary = EvaluationSummary(
            **asdict(summary),
            recipes=facts.recipes,
            model_id=final.model_id,
            final_settings=final.settings,
            explanation=explanation,
            sample_size=sample_size(board, final.parameters),
            pools_rare_levels=True,
        )
    elif isinstance(final, FinalTestFacts):
        summary = FinalTestSummary(
            **asdict(summary),
            promised=final.promised,
            uses=final.uses,
            ranges=final.ranges,
            wanted_sensitivity=final.wanted_sensitivity,
        )
    return as_stored(summary)


def as_if_chosen(summary: ResultSummary, board: Scoreboard) -> ResultSummary:
    """Put the data behind the figures of the board's best model in place of the chosen one's."""
    threshold = threshold_in_use(board, board.best, None)
    return replace(
        summary,
        best=board.best,
        period_scores=period_scores(board),
        confusion=_confusion(board),
        tables=all_tables(board, threshold),
        threshold=threshold,
        class_curves=class_curves(board),
        class_scores=board.class_scores(board.best),
        residuals=residuals(board),
        tree=None,
    )


def summarise_diagnosis(
    board: Scoreboard,
    facts: RunFacts,
    findings: Sequence[Finding],
    *,
    model: str,
    verdict: Verdict,
    training_rows: Mapping[str, float],
    param: str | None,
    param_values: Sequence[tuple[str, Setting]],
    rounds: int,
    bias_variance: list[BiasVariance],
    permutation_test: PermutationTest | None,
    drivers: Drivers | None,
) -> DiagnosisSummary:
    """Gather the parts of a diagnosis of ``model``.

    Each point of a curve is an outcome in ``board``. For the learning curve, ``training_rows`` has
    the names of those outcomes with their mean numbers of rows; for the complexity curve,
    ``param_values`` has their names with their values of ``param``.
    """

    def point(name: str) -> CurvePoint:
        score = board.score(name, board.measure)
        return CurvePoint(score.train, score.estimate, score.lower, score.upper, score.note)

    summary = DiagnosisSummary(
        **asdict(_set_up(board, facts, findings)),
        recipes=facts.recipes,
        model=model,
        score=point(model),
        baseline=point(BASELINE),
        verdict=verdict.sentence,
        fit=verdict.fit,
        more_rows=verdict.more_rows,
        evidence=verdict.evidence,
        advice=verdict.advice,
        learning_curve=[
            LearningPoint(**asdict(point(name)), rows=round(rows))
            for name, rows in training_rows.items()
        ],
        param=param,
        complexity_curve=[
            ComplexityPoint(**asdict(point(name)), value=value) for name, value in param_values
        ],
        rounds=rounds,
        bias_variance=bias_variance,
        permutation_test=permutation_test,
        importance=drivers.importance if drivers else None,
        importance_together=drivers.together if drivers else [],
    )
    return as_stored(summary)


def _set_up(board: Scoreboard, facts: RunFacts, findings: Sequence[Finding]) -> SetUp:
    target, splits = board.study.target, board.study.splits
    return SetUp(
        format=FORMAT,
        kind=facts.kind,
        id=facts.id,
        command=None,
        reading=None if facts.reading == Reading() else facts.reading,
        versions=versions(),
        seed=board.judging.seed,
        task="regression" if target.classes is None else "classification",
        target=target.name,
        rows=splits.n_rows,
        features=facts.features,
        classes=None if target.classes is None else target.classes.tolist(),
        pos_label=target.pos_label,
        costs=None if target.costs is None else target.costs.tolist(),
        roles=facts.roles,
        splits=SplitScheme(
            kind=splits.kind,
            description=splits.description,
            count=len(splits),
            repeats=int(splits.repeat[-1]) + 1,
            test_share=splits.test_share,
            units=board.units.count,
            unit=board.units.noun,
        ),
        metric=str(board.measure.name),
        greater_is_better=bool(board.measure.greater_is_better),
        level=board.level,
        assumed=list(facts.assumed),
        notes=list(facts.notes),
        muted=list(facts.muted),
        # One by one, so that a row's name, which may be of any type, is stored as it prints.
        findings=[as_stored(finding) for finding in findings],
    )


def _confusion(board: Scoreboard) -> list[list[float]] | None:
    study = board.study
    if study.target.classes is None or study.outcomes[board.best].held_out.pred is None:
        return None
    return board.confusion(board.best).tolist()


def _baseline_prediction(study: Study) -> Label | float | None:
    if BASELINE not in study.outcomes or BASELINE in study.candidates:
        return None
    predictions = study.outcomes[BASELINE].held_out.pred
    assert predictions is not None
    if study.target.classes is None:
        return float(predictions.mean())
    return (
        study.target.decode(predictions[0]).item()
        if predictions.min() == predictions.max()
        else None
    )


def _some_fold_scores(board: Scoreboard) -> list[FoldScore]:
    study = board.study
    if not 1 < len(study.splits) <= MOST_SPLITS_LISTED or study.splits.kind == "bootstrap":
        return []
    baselines = [name for name in study.outcomes if name not in study.candidates]
    return fold_scores(board, dict.fromkeys([board.best, *baselines]), [board.measure])


def _model_summary(name: str, outcome: Outcome, *, candidate: bool) -> ModelSummary:
    fits = [
        FitSummary(fit.settings, fit.features or [], fit.leaves, fit.size)
        for fit in outcome.details
    ]
    if all(fit == FitSummary() for fit in fits):
        fits = []
    return ModelSummary(
        name=name,
        candidate=candidate,
        fit_seconds=outcome.fit_seconds,
        failure=outcome.failure,
        notes=list(outcome.notes),
        fits=fits,
        dropped_after=outcome.n_splits,
        overfit=outcome.overfit,
    )
