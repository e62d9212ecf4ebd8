"""Which sections a report has, under which of the reader's questions, and in what order."""

import re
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
from heldout.analyses.page import Page, Section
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
from heldout.errors import shell_words
from heldout.report.brief import first_screen, on_the_checks
from heldout.report.methods import methods

Sections = Iterable[Section | None]

FLAGS_OF_PATHS = ("--config", "--join", "--ledger")
FOLDERS = re.compile(r"""^(['"]?).*[/\\](?=[^/\\'"])""", re.DOTALL)
"""Up to the last separator that a name follows. The group is a quote that opens the word."""


def page_of(summary: Summary, *, whole: bool = False) -> Page:
    """Lay out what fits a screen, or the whole report."""
    if whole and summary.command is not None:  # a report is sent to others
        summary = structs.replace(summary, command=without_folders(summary.command))
    if whole:
        findings = [finding for finding in summary.findings if finding.severity != "note"]
        sections = _whole_report(summary)
    else:
        findings = summary.findings
        sections = [section for section in _on_a_screen(summary) if section is not None]
    return replace(first_screen(summary), findings=findings, sections=sections)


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


def _on_a_screen(summary: Summary) -> Sections:
    if isinstance(summary, DiagnosisSummary):
        yield from advice(summary)
        yield from trials(summary)
        yield from (weak_segments(each, whole=False) for each in summary.each)
        if not summary.others:
            yield from (*learning_curves(summary), *complexity_curves(summary))
        yield bias_variance(summary)
        yield from map(against_chance, summary.each)
        yield from (drivers(each, whole=True) for each in summary.each)
    elif isinstance(summary, MonitoringSummary):
        yield shifted_columns(summary, whole=False)
        yield predictions_section(summary)
        yield expected_by_period(summary)
    else:
        yield from _result_on_a_screen(summary)
    yield replace(set_up(summary), text=summary.notes)


def _result_on_a_screen(summary: ResultSummary) -> Sections:
    if summary.kind == "tree":
        yield from (tree(summary), pruned_away(summary), gains(summary))
    yield scores.leaderboard(summary)
    yield from added(summary, whole=False)
    yield lift(summary) if summary.top else None
    yield sites(summary, whole=False)
    yield gaps(summary, whole=False)
    yield by_step(summary, whole=False)
    if summary.kind == "test":
        yield by_period(summary)
    else:
        yield scores.comparisons(summary)
    if isinstance(summary, EvaluationSummary):
        yield scores.blend(summary)
        yield scores.key_metrics(summary)
        yield risk_groups(summary)
        yield confusion(summary)
        yield by_subgroup(summary)
        yield weak_segments(summary, whole=False)
        yield outliers(summary)
        yield drivers(summary, whole=False)
        yield from telling_words(summary)
        yield from coefficients(summary, whole=False)
        yield features.components(summary, whole=False)
        yield features.selection(summary)
        yield choices(summary)
    else:
        yield scores.all_metrics(summary)
        yield risk_groups(summary)
        yield confusion(summary)
        yield by_class(summary, whole=False)
        yield by_subgroup(summary)
    if isinstance(summary, FinalTestSummary):
        yield weak_segments(summary, whole=False)
        yield ranges(summary)
    if summary.kind == "score":
        yield diagnostics(summary)
        yield thresholds(summary)


def _notes(summary: Summary) -> Section:
    """Gather all findings and notes, of which the first screen has only the serious ones."""
    text = list(summary.notes)
    if not isinstance(summary, MonitoringSummary):
        text.insert(0, on_the_checks(summary))
    if isinstance(summary, ResultSummary):
        text += hint_of_sites(summary)
    return Section("Checks and notes", text=text, findings=summary.findings)


def without_folders(command: str) -> str:
    """Name each file without its folders, which would tell of the sender's machine."""
    words = shell_words(command)
    first_flag = next((k for k, word in enumerate(words) if word.startswith("--")), len(words))
    return " ".join(
        FOLDERS.sub(r"\1", word) if k < first_flag or words[k - 1] in FLAGS_OF_PATHS else word
        for k, word in enumerate(words)
    )
