"""Which sections a report has, and in what order."""

from collections.abc import Callable

from heldout.errors import quote
from heldout.report import diagnosis, sections, two_classes
from heldout.report.choices import choices
from heldout.report.headline import headline, qualifiers
from heldout.report.methods import methods
from heldout.report.page import Page, Section, Summary
from heldout.report.set_up import set_up

Part = Callable[[Summary], Section | None]


def _figures(title: str, *kinds: str) -> Part:
    return lambda summary: Section(title, figures=kinds)


_STANDINGS: list[Part] = [sections.leaderboard, sections.comparisons]
_MODEL: list[Part] = [sections.key_metrics, sections.confusion, sections.by_subgroup, choices]
_FIXED: list[Part] = [
    sections.all_metrics,
    sections.confusion,
    sections.by_class,
    sections.by_subgroup,
]
_DIAGNOSIS: list[Part] = [
    diagnosis.advice,
    diagnosis.learning_curve,
    diagnosis.complexity_curve,
    diagnosis.bias_variance,
    diagnosis.permutation_test,
    diagnosis.importance,
]
_ALL: list[Part] = [
    *_STANDINGS,
    sections.by_period,
    sections.all_metrics,
    sections.confusion_figure,
    sections.by_class,
    sections.by_subgroup,
    _figures("Ranking and probabilities", "roc", "precision_recall", "calibration"),
    two_classes.diagnostics,
    _figures("Where to draw the line", "net_benefit", "cost", "threshold"),
    _figures("Errors", "predicted", "residuals"),
    sections.worst_rows,
    choices,
]
SCREEN: dict[str, list[Part]] = {
    "evaluate": [*_STANDINGS, *_MODEL],
    "tree": [sections.tree, *_STANDINGS, *_MODEL],
    "score": [*_STANDINGS, *_FIXED, two_classes.diagnostics, two_classes.thresholds],
    "test": [sections.leaderboard, sections.by_period, *_FIXED],
    "diagnose": _DIAGNOSIS,
}
WHOLE: dict[str, list[Part]] = {kind: [*_ALL, sections.tree] for kind in SCREEN} | {
    "tree": [sections.tree, *_ALL],
    "diagnose": _DIAGNOSIS,
}


def page_of(summary: Summary, *, whole: bool = False) -> Page:
    """What fits a screen, or the whole report."""
    kind = summary["kind"]
    parts = [*WHOLE[kind], set_up, methods] if whole else [*SCREEN[kind], set_up]
    doing = {"diagnose": "Diagnosis of a model", "test": "Test of a model", "score": "Scores"}
    return Page(
        f"{doing.get(kind, 'Models')} for {quote(summary['target'])}",
        summary["verdict"] if kind == "diagnose" else headline(summary),
        summary["evidence"] if kind == "diagnose" else qualifiers(summary),
        summary["findings"],
        [section for part in parts if (section := part(summary))],
    )
