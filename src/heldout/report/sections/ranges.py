"""The section of a test that says how often the ranges, or the sets of classes, held."""

from heldout.dataset.target import spelling
from heldout.digits import Shown, number, percent, share, significant
from heldout.errors import series
from heldout.report.page import Section, TextTable
from heldout.report.wording import interval_heading
from heldout.summary.result import FinalTestSummary, ResultSummary


def ranges(summary: ResultSummary) -> Section | None:
    if not isinstance(summary, FinalTestSummary) or not summary.ranges:
        return None
    has_classes = summary.classes is not None
    rows = []
    for check in summary.ranges:
        weakest = share(check.weakest)
        if check.weakest_class is not None:
            weakest = Shown(f"{weakest} of {spelling(check.weakest_class)}", check.weakest)
        size = number(check.size, 2) if has_classes else significant(check.size, 3)
        ends = f"{share(check.lower, 1)} to {share(check.upper, 1)}"
        interval = Shown(ends, lower=check.lower, upper=check.upper)
        rows.append([percent(check.level), share(check.estimate, 1), interval, size, weakest])
    header = ["should hold", "held", interval_heading(summary)]
    header += (
        ["mean size", "worst class"] if has_classes else ["mean width", "of the highest fifth"]
    )
    noun = "sets of possible classes" if has_classes else "ranges"
    text = []
    if short := [percent(check.level) for check in summary.ranges if check.falls_short]:
        text.append(f"At {series(short)}, the {noun} hold less often than they should.")
    return Section(f"How often the {noun} held", TextTable(header, rows, "lrrrr"), text)
