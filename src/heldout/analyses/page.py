"""A report before it has a medium: sentences, tables and the names of figures."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from statistics import median

from heldout.analyses.checks.findings import Finding
from heldout.digits import decimals, metric_name, with_interval
from heldout.inference.scores import Score

TextColumn = dict[str, str]
"""The text of each cell, by the name of its row."""


@dataclass(frozen=True)
class TextTable:
    """A table whose cells are already formatted."""

    header: Sequence[str]
    rows: Sequence[Sequence[str]]
    align: str
    """``l`` or ``r`` for each column."""
    marked: int | None = None
    """The row to highlight."""


@dataclass(frozen=True)
class Section:
    title: str
    table: TextTable | None = None
    text: Sequence[str] = ()
    facts: Sequence[tuple[str, str]] = ()
    """Pairs of a name and a value."""
    listing: Sequence[str] = ()
    """Lines whose indentation matters."""
    figures: Sequence[str] = ()
    """The kinds of figure to draw, where the medium can and the summary has their data."""
    lead: str = ""
    """In a whole report, the sentence that stands before the table."""
    findings: Sequence[Finding] = ()
    question: str = ""
    """The reader's question that it helps to answer. A whole report groups its sections by it."""
    is_detail: bool = False
    """Whether a report folds it away, or the command leaves it out unless all is asked for."""


@dataclass(frozen=True)
class Page:
    title: str
    headline: str
    qualifiers: Sequence[str]
    """The sentences that follow the headline."""
    findings: Sequence[Finding]
    """Those that stand beside the headline."""
    sections: Sequence[Section]
    brief: Sequence[tuple[str, str]] = ()
    """The rest of the answer in plain words, as pairs of a topic and its sentences."""
    checks: str = ""
    """What the checks found, and whether to worry."""
    closing: str = ""
    """Where the rest is, if something has been left out."""

    @property
    def brief_with_checks(self) -> Sequence[tuple[str, str]]:
        return [*self.brief, ("Checks", self.checks)] if self.checks else self.brief

    @property
    def errors(self) -> list[Finding]:
        return [finding for finding in self.findings if finding.severity == "error"]

    @property
    def cautions(self) -> list[Finding]:
        """The warnings and the notes."""
        return [finding for finding in self.findings if finding.severity != "error"]


def depth_and_text(line: str) -> tuple[int, str]:
    """Split a line of a listing into its number of bars, as a tree has them, and the rest."""
    depth = (len(line) - len(line.lstrip("| "))) // 4
    return depth, line[4 * depth :]


def table_of_numbers(header: Sequence[str], rows: Sequence[Sequence[str]]) -> TextTable:
    """Make a table whose first column holds names, and all others numbers."""
    return TextTable(header, rows, "l" + "r" * (len(header) - 1))


def as_details(*sections: Section | None) -> list[Section]:
    return [replace(section, is_detail=True) for section in sections if section is not None]


def score_columns(
    named_scores: Sequence[tuple[str, Score]], metrics: Iterable[str]
) -> list[tuple[str, TextColumn]]:
    """One titled column for each metric, with the same number of decimals in all its cells."""
    columns = []
    for metric in metrics:
        scores = {name: score for name, score in named_scores if score.metric == metric}
        if scores:
            places = int(median(decimals(score) for score in scores.values()))
            cells = {name: with_interval(score, places) for name, score in scores.items()}
            columns.append((metric_name(metric), cells))
    return columns


def table_of_columns(row_title: str, columns: list[tuple[str, TextColumn]]) -> TextTable:
    _, first_column = columns[0]
    rows = [[name, *(cells.get(name, "-") for _, cells in columns)] for name in first_column]
    return table_of_numbers([row_title, *(title for title, _ in columns)], rows)
