"""Assembling the summary of a result, and that of a diagnosis."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from importlib.metadata import version
from typing import Any, cast

from msgspec.structs import asdict

from heldout.analyses.algorithms import Recipes
from heldout.analyses.analysis import Analysis, Subject
from heldout.analyses.checks.findings import Finding, worst_refit
from heldout.analyses.diagnosis.curves import ComplexityPoint, CurvePoint, LearningPoint
from heldout.analyses.diagnosis.verdict import Verdict
from heldout.analyses.importance import Drivers
from heldout.analyses.set_up import RoleColumns, SetUp, SplitScheme, Verb
from heldout.analyses.summary import SUMMARY_OF_VERB, DiagnosisSummary, ResultSummary, analyses_for
from heldout.data.dataset import Source
from heldout.data.reading.reading import Reading
from heldout.inference.scoreboard import Scoreboard
from heldout.inference.scores import Selected
from heldout.inference.study import BASELINE
from heldout.plain_data import FORMAT, Setting, as_json, as_stored, from_json
from heldout.series.history import History
from heldout.tasks.metrics.custom import UserMeasure, is_scorer

LIBRARIES = ("heldout", "scikit-learn", "numpy", "scipy", "pandas")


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
    history: History | None = None
    top_rows: int | None = None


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
    subject: Subject, facts: RunFacts, findings: Sequence[Finding], known: Mapping[str, Any]
) -> ResultSummary:
    """Run every analysis of the held-out predictions. ``known`` has the verb's own keys."""
    board = subject.board
    keys = asdict(_set_up(board, facts, findings))
    keys |= _computed(analyses_for(facts.kind, board.study.target.task), subject)
    keys |= {"selected": selected_of(board, findings), **known}
    if any(finding.refit for finding in findings):  # the periods' scores are too good as well
        keys["next_period"] = None
    return cast(ResultSummary, from_json(as_json(keys), SUMMARY_OF_VERB[facts.kind]))


def as_if_chosen(summary: ResultSummary, subject: Subject) -> ResultSummary:
    """Put the data behind the figures of the board's best model in place of the chosen one's."""
    analyses = analyses_for(summary.kind, summary.bound_task)
    keys = _computed([each for each in analyses if each.of_any_model], subject)
    keys |= {"best": subject.board.best, "tree": None}
    return from_json(as_json(summary) | as_json(keys), type(summary))


def _computed(analyses: Sequence[Analysis], subject: Subject) -> dict[str, Any]:
    """Gather the analyses' keys of a summary. Several of them add to ``tables``."""
    keys: dict[str, Any] = {"tables": {}}
    for analysis in analyses:
        own = analysis.keys(subject)
        keys |= own | {"tables": keys["tables"] | own.get("tables", {})}
    return keys


def summarise_diagnosis(
    board: Scoreboard,
    facts: RunFacts,
    findings: Sequence[Finding],
    *,
    model: str,
    verdict: Verdict,
    training_rows: Mapping[str, float],
    param_values: Sequence[tuple[str, Setting]],
    drivers: Drivers | None,
    **known: Any,
) -> DiagnosisSummary:
    """Gather the parts of a diagnosis of ``model``. ``known`` has keys that are ready as they are.

    Each point of a curve is an outcome in ``board``. For the learning curve, ``training_rows`` has
    the names of those outcomes with their mean numbers of rows; for the complexity curve,
    ``param_values`` has their names with their values of the setting.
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
        rivals=verdict.rivals,
        learning_curve=[
            LearningPoint(**asdict(point(name)), rows=round(rows))
            for name, rows in training_rows.items()
        ],
        complexity_curve=[
            ComplexityPoint(**asdict(point(name)), value=value) for name, value in param_values
        ],
        importance=drivers.importance if drivers else None,
        importance_together=drivers.together if drivers else [],
        **known,
    )
    return as_stored(summary)


def _set_up(board: Scoreboard, facts: RunFacts, findings: Sequence[Finding]) -> SetUp:
    target, splits, history = board.study.target, board.study.splits, facts.history
    return SetUp(
        format=FORMAT,
        kind=facts.kind,
        id=facts.id,
        command=None,
        reading=None if facts.reading == Reading() else facts.reading,
        versions=versions(),
        seed=board.judging.seed,
        task=target.task.name,
        target=target.name,
        rows=splits.n_rows,
        features=facts.features,
        classes=target.class_labels or None,
        pos_label=target.pos_label,
        costs=None if target.costs is None else target.costs.tolist(),
        horizon=target.horizon if history is None else history.timing.horizon,
        season=None if history is None else history.timing.season,
        period=None if history is None else history.spacing.name,
        event_value=target.event_value,
        top=target.top,
        top_rows=facts.top_rows,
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
        metric_is_own=isinstance(board.measure, UserMeasure) and not is_scorer(board.measure.name),
        level=board.level,
        assumed=list(facts.assumed),
        notes=list(facts.notes),
        muted=list(facts.muted),
        # One by one, so that a row's name, which may be of any type, is stored as it prints.
        findings=[as_stored(finding) for finding in findings],
    )
