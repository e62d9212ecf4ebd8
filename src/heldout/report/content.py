"""Which sections a report has, and in what order."""

from heldout.report import sections
from heldout.report.choices import choices
from heldout.report.headline import headline, qualifiers
from heldout.report.page import Page, Summary


def result_page(summary: Summary) -> Page:
    parts = [
        sections.leaderboard,
        sections.key_metrics,
        sections.confusion,
        choices,
        sections.assumptions,
    ]
    if summary["kind"] == "tree":
        parts.insert(0, sections.tree)
    return Page(
        f"Predicting {summary['target']}",
        headline(summary),
        qualifiers(summary),
        summary["findings"],
        [section for part in parts if (section := part(summary))],
    )
