"""What ``heldout compare`` gives: its summary, which is printed and never stored, and its page."""

from dataclasses import replace
from typing import Literal

from msgspec import Struct

from heldout.analyses.checks.findings import Finding
from heldout.analyses.page import Page, Section, TextTable
from heldout.digits import Estimated, decimals, metric_name, number, percent, span
from heldout.errors import count
from heldout.inference.scores import Comparison
from heldout.plain_data import Level, Number, PositiveCount

STANDING = {
    "better": "{} is better than {}",
    "worse": "{} is worse than {}",
    "equivalent": "{} is as good as {}, within the margin",
    "cannot tell": "The data cannot separate {} from {}",
}


class ComparedRun(Struct, frozen=True):
    """A run's chosen model, with its score on the paired rows, corrected for the choice."""

    name: str
    model: str
    estimate: Number
    changes: list[str]
    """How the first run differs from this one."""
    errors: list[Finding]


class ComparisonSummary(Struct, frozen=True):
    format: PositiveCount
    kind: Literal["compare"]
    metric: str
    greater_is_better: bool
    level: Level
    margin: float | None
    rows: PositiveCount
    runs: list[ComparedRun]
    comparisons: list[Comparison]
    """The first run minus each of the others."""
    notes: list[str]

    def worst_case(self, row: Comparison) -> float:
        """Return how much worse the first run may be, by the interval. It is negative if better."""
        return -row.lower if self.greater_is_better else row.upper


def comparison_page(summary: ComparisonSummary) -> Page:
    (first, *others), metric = summary.runs, metric_name(summary.metric)
    differences = [Estimated(row.difference, row.lower, row.upper) for row in summary.comparisons]
    places = max(map(decimals, differences))
    interval = f"{percent(summary.level)} interval"
    sentences, rows = [], [[first.name, first.model, number(first.estimate, places), "", "", ""]]
    for run, row in zip(others, summary.comparisons, strict=True):
        gap, ends = number(row.difference, places, signed=True), span(row, places, signed=True)
        standing = STANDING[row.verdict].format(first.name, run.name)
        sentences.append(f"{standing}: {metric} {gap} ({interval} {ends}).")
        rows.append([run.name, run.model, number(run.estimate, places), gap, ends, row.verdict])
    header = ["run", "model", metric, "difference", interval, "verdict"]
    paired = (
        f"The difference is the score of {first.name} minus the other's, and the verdict is on "
        f"{first.name}. The held-out predictions are paired on {count(summary.rows, 'row')}."
    )
    sections = [Section("Scores", TextTable(header, rows, "llrrrl", 0), [paired, *summary.notes])]
    for run in others:
        changes = run.changes or ["nothing that the runs have recorded"]
        sections.append(Section(f"How {first.name} differs from {run.name}", text=changes))
    findings = [
        replace(finding, message=f"In {run.name}: {finding.message}")
        for run in summary.runs
        for finding in run.errors
    ]
    return Page("", " ".join(sentences), [], findings, sections)
