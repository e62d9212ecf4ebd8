"""The page of ``heldout compare``."""

from dataclasses import replace

from heldout.analyses.page import Page, Section, TextTable
from heldout.digits import Estimated, decimals, metric_name, number, percent, span
from heldout.errors import count
from heldout.inference.scores import Comparison
from heldout.summary.comparison import ComparisonSummary

STANDING = {
    "better": "{} is better than {}",
    "worse": "{} is worse than {}",
    "equivalent": "{} is as good as {}, within the margin",
    "cannot tell": "The data cannot separate {} from {}",
}


def comparison_page(summary: ComparisonSummary) -> Page:
    (first, *others), metric = summary.runs, metric_name(summary.metric)
    places = max(places_of(row) for row in summary.comparisons)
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


def places_of(row: Comparison) -> int:
    return decimals(Estimated(row.difference, row.lower, row.upper))
