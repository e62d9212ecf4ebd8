"""Which sections a report has, and in what order."""

from collections.abc import Callable

from heldout.report import sections, two_classes
from heldout.report.choices import choices
from heldout.report.headline import headline, qualifiers
from heldout.report.page import Page, Section, Summary

Part = Callable[[Summary], Section | None]

_STANDINGS: list[Part] = [sections.leaderboard, sections.comparisons]
_MODEL: list[Part] = [sections.key_metrics, sections.confusion, sections.by_subgroup, choices]
SCREEN: dict[str, list[Part]] = {
    "evaluate": [*_STANDINGS, *_MODEL, sections.assumptions],
    "tree": [sections.tree, *_STANDINGS, *_MODEL, sections.assumptions],
    "score": [
        *_STANDINGS,
        sections.all_metrics,
        sections.confusion,
        sections.by_class,
        sections.by_subgroup,
        two_classes.diagnostics,
        two_classes.thresholds,
        sections.assumptions,
    ],
}


def result_page(summary: Summary) -> Page:
    return Page(
        f"Predicting {summary['target']}",
        headline(summary),
        qualifiers(summary),
        summary["findings"],
        [section for part in SCREEN[summary["kind"]] if (section := part(summary))],
    )
