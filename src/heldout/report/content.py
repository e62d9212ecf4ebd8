"""Which sections a report has, under which of the reader's questions, and in what order."""

from collections.abc import Iterable
from dataclasses import replace

from msgspec import structs

from heldout.analyses import features, scores
from heldout.analyses.added import added
from heldout.analyses.analysis import DATA_AND_METHODS, QUESTIONS, TRUST, WHY
from heldout.analyses.calibration import diagnostics
from heldout.analyses.coefficients.equation import coefficients
from heldout.analyses.confusion import by_class, confusion
from heldout.analyses.description import hint_of_sites
from heldout.analyses.diagnosis.curves import complexity_curves, learning_curves
from heldout.analyses.diagnosis.parts_of_the_loss import bias_variance
from heldout.analyses.diagnosis.permutation import against_chance
from heldout.analyses.diagnosis.trials import advice, trials
from heldout.analyses.effects import telling_words
from heldout.analyses.folds import choices
from heldout.analyses.forecast import by_step
from heldout.analyses.gaps import gaps
from heldout.analyses.importance import drivers
from heldout.analyses.lift import lift
from heldout.analyses.monitoring.expected import expected_by_period
from heldout.analyses.monitoring.shifts import predictions_section, shifted_columns
from heldout.analyses.outliers import outliers
from heldout.analyses.page import Page, Section, as_details
from heldout.analyses.periods import by_period
from heldout.analyses.ranges import ranges
from heldout.analyses.segments.showing import weak_segments
from heldout.analyses.set_up import set_up
from heldout.analyses.sites import sites
from heldout.analyses.subgroups import by_subgroup
from heldout.analyses.summary import (
    DiagnosisSummary,
    EvaluationSummary,
    FinalTestSummary,
    MonitoringSummary,
    ResultSummary,
    Summary,
    analyses_for,
)
from heldout.analyses.survival import risk_groups
from heldout.analyses.thresholds import thresholds
from heldout.analyses.tree import gains, pruned_away, tree
from heldout.errors import count, without_folders
from heldout.report.brief import first_screen, on_the_checks
from heldout.report.methods import methods

Sections = Iterable[Section | None]


def page_of(summary: Summary, *, whole: bool = False) -> Page:
    """Lay out what is printed, or the whole report."""
    if whole and summary.command is not None:  # a report is sent to others
        summary = structs.replace(summary, command=without_folders(summary.command))
    if whole:
        findings = [finding for finding in summary.findings if finding.severity != "note"]
        sections = _whole_report(summary)
    else:
        findings = summary.findings
        sections = [section for section in _printed(summary) if section is not None]
    return replace(first_screen(summary), findings=findings, sections=sections)


def one_screen(summary: Summary) -> Page:
    """Lay out the answer, the findings and what the flags asked for, and say where the rest is."""
    page = page_of(summary)
    kept = [section for section in page.sections if not section.is_detail]
    closing = "The rest, with figures, is in the report."
    if n_left_out := len(page.sections) - len(kept):
        closing += f" --full prints {count(n_left_out, 'more section')} here."
    return replace(page, sections=kept, closing=closing)


def _printed(summary: Summary) -> Sections:
    if isinstance(summary, DiagnosisSummary):
        yield from _diagnosis_printed(summary)
    elif isinstance(summary, MonitoringSummary):
        yield shifted_columns(summary, whole=False)
        yield predictions_section(summary)
        yield expected_by_period(summary)
    elif isinstance(summary, EvaluationSummary):
        yield from _evaluation_printed(summary)
    else:
        yield from _scoring_printed(summary)
    yield replace(set_up(summary), text=summary.notes)


def _diagnosis_printed(summary: DiagnosisSummary) -> Sections:
    yield from advice(summary)
    yield from as_details(*trials(summary))
    yield from as_details(*(weak_segments(each, whole=False) for each in summary.each))
    if summary.others:
        yield bias_variance(summary)
    else:
        yield from as_details(*learning_curves(summary))
        yield from complexity_curves(summary)
        yield from as_details(bias_variance(summary))
    yield from map(against_chance, summary.each)
    yield from (drivers(each, whole=True) for each in summary.each)


def _evaluation_printed(summary: EvaluationSummary) -> Sections:
    if summary.kind == "tree":
        yield from (tree(summary), pruned_away(summary), gains(summary))
    yield from _scores_printed(summary)
    yield from as_details(
        scores.comparisons(summary),
        scores.blend(summary),
        scores.key_metrics(summary),
        risk_groups(summary),
        confusion(summary),
        by_subgroup(summary) if summary.gaps else None,
        weak_segments(summary, whole=False),
        drivers(summary, whole=False),
        *telling_words(summary),
        *coefficients(summary, whole=False),
        choices(summary),
    )
    yield outliers(summary)
    yield features.components(summary, whole=False)
    yield features.selection(summary)


def _scoring_printed(summary: ResultSummary) -> Sections:
    yield from _scores_printed(summary)
    yield by_period(summary) if summary.kind == "test" else scores.comparisons(summary)
    yield scores.all_metrics(summary)
    yield from as_details(
        risk_groups(summary),
        confusion(summary),
        by_class(summary, whole=False),
        by_subgroup(summary) if summary.gaps else None,
    )
    if isinstance(summary, FinalTestSummary):
        yield from as_details(weak_segments(summary, whole=False), ranges(summary))
    else:
        yield from as_details(diagnostics(summary), thresholds(summary))


def _scores_printed(summary: ResultSummary) -> Sections:
    """Yield the leaderboard, and the answers to an existing score, subgroups and a horizon."""
    yield scores.leaderboard(summary)
    yield from added(summary, whole=False)
    yield from as_details(lift(summary) if summary.top else None, sites(summary, whole=False))
    yield gaps(summary, whole=False) if summary.gaps else by_subgroup(summary)
    yield by_step(summary, whole=False)


def _whole_report(summary: Summary) -> list[Section]:
    """Gather the sections of all analyses, by question. Details come last under each."""
    sections = [replace(_notes(summary), question=TRUST)]
    for analysis in analyses_for(summary.kind, summary.bound_task):
        for section in filter(None, analysis.sections(summary)):
            sections.append(replace(section, question=analysis.question))
    order = (WHY, *QUESTIONS) if summary.kind == "tree" else QUESTIONS
    sections.sort(key=lambda section: (order.index(section.question), section.is_detail))
    last = [set_up(summary)]
    if not isinstance(summary, MonitoringSummary):
        last.append(methods(summary))
    return [*sections, *(replace(section, question=DATA_AND_METHODS) for section in last)]


def _notes(summary: Summary) -> Section:
    """Gather all findings and notes, of which the first screen has only the serious ones."""
    text = list(summary.notes)
    if not isinstance(summary, MonitoringSummary):
        text.insert(0, on_the_checks(summary))
    if isinstance(summary, ResultSummary):
        text += hint_of_sites(summary)
    return Section("Checks and notes", text=text, findings=summary.findings)
