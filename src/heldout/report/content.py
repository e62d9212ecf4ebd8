"""Which sections a report has, and in what order."""

from collections.abc import Iterable

from heldout.errors import quote
from heldout.report.headline import headline, qualifiers
from heldout.report.page import Page, Section
from heldout.report.sections import (
    breakdowns,
    diagnosis,
    features,
    mistakes,
    monitoring,
    scores,
    two_classes,
)
from heldout.report.sections.blend import blend
from heldout.report.sections.choices import choices
from heldout.report.sections.coefficients import coefficients
from heldout.report.sections.drivers import drivers, telling_words
from heldout.report.sections.methods import methods
from heldout.report.sections.ranges import ranges
from heldout.report.sections.set_up import set_up
from heldout.report.sections.tree import tree
from heldout.summary.diagnosis import DiagnosisSummary
from heldout.summary.format import Summary
from heldout.summary.monitoring import MonitoringSummary
from heldout.summary.result import ResultSummary
from heldout.summary.set_up import Verb

TITLES: dict[Verb, str] = {
    "evaluate": "Models",
    "tree": "Models",
    "score": "Scores",
    "test": "Test of a model",
    "diagnose": "Diagnosis of a model",
    "monitor": "New rows of a model",
}


def page_of(summary: Summary, *, whole: bool = False) -> Page:
    """Lay out what fits a screen, or the whole report."""
    if isinstance(summary, DiagnosisSummary):
        answer, details = summary.verdict, summary.evidence
        body = _diagnosis_sections(summary)
    elif isinstance(summary, MonitoringSummary):
        answer, details = monitoring.headline(summary), monitoring.qualifiers(summary)
        body = monitoring.sections(summary, whole=whole)
    else:
        answer, details = headline(summary), qualifiers(summary)
        body = _all_sections(summary) if whole else _screen_sections(summary)
    sections = [section for section in body if section is not None]
    sections.append(set_up(summary))
    if whole and not isinstance(summary, MonitoringSummary):
        sections.append(methods(summary))
    title = f"{TITLES[summary.kind]} for {quote(summary.target)}"
    return Page(title, answer, details, summary.findings, sections)


def _screen_sections(summary: ResultSummary) -> Iterable[Section | None]:
    if summary.kind == "tree":
        yield tree(summary)
    yield scores.leaderboard(summary)
    if summary.kind == "test":
        yield breakdowns.by_period(summary)
    else:
        yield scores.comparisons(summary)
    if summary.kind in ("evaluate", "tree"):
        yield blend(summary)
        yield scores.key_metrics(summary)
        yield mistakes.confusion(summary)
        yield breakdowns.by_subgroup(summary)
        yield from _what_it_learned(summary, whole=False)
        yield choices(summary)
    else:
        yield scores.all_metrics(summary)
        yield mistakes.confusion(summary)
        yield breakdowns.by_class(summary)
        yield breakdowns.by_subgroup(summary)
        yield ranges(summary)
    if summary.kind == "score":
        yield two_classes.diagnostics(summary)
        yield two_classes.thresholds(summary)


def _all_sections(summary: ResultSummary) -> Iterable[Section | None]:
    if summary.kind == "tree":
        yield tree(summary)
    yield scores.leaderboard(summary)
    yield scores.comparisons(summary)
    yield blend(summary)
    yield breakdowns.by_period(summary)
    yield scores.all_metrics(summary)
    yield mistakes.confusion_figure(summary)
    yield breakdowns.by_class(summary)
    yield breakdowns.by_subgroup(summary)
    yield breakdowns.by_fold(summary)
    yield ranges(summary)
    yield from _what_it_learned(summary, whole=True)
    yield Section("Ranking and probabilities", figures=["roc", "precision_recall", "calibration"])
    yield two_classes.diagnostics(summary)
    yield Section("Where to draw the line", figures=["net_benefit", "cost", "threshold"])
    yield Section("Errors", figures=["predicted", "residuals"])
    yield mistakes.worst_rows(summary)
    yield choices(summary)
    if summary.kind != "tree":
        yield tree(summary)


def _what_it_learned(summary: ResultSummary, *, whole: bool) -> Iterable[Section | None]:
    yield drivers(summary, whole=whole)
    yield from telling_words(summary)
    yield from coefficients(summary, whole=whole)
    yield features.components(summary, whole=whole)
    yield features.selection(summary)


def _diagnosis_sections(summary: DiagnosisSummary) -> Iterable[Section | None]:
    yield diagnosis.advice(summary)
    yield diagnosis.learning_curve(summary)
    yield diagnosis.complexity_curve(summary)
    yield diagnosis.bias_variance(summary)
    yield diagnosis.permutation_test(summary)
    yield drivers(summary, whole=True)
