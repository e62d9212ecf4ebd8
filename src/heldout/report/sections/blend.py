"""The section that says what is in the blend, and what mixing gains."""

from heldout.digits import decimals, metric_name, number, percent, span
from heldout.errors import series
from heldout.report.page import Section
from heldout.report.wording import interval_heading
from heldout.summary.result import ResultSummary


def blend(summary: ResultSummary) -> Section | None:
    if summary.blend is None:
        return None
    weights, gain = summary.blend.weights, summary.blend.against_best_single
    title = f"What is in {gain.model}"
    if len(weights) == 1:
        return Section(title, text=[f"Only {series(weights)}: mixing in any other did not help."])
    shares = series((f"{percent(weight)} {name}" for name, weight in weights.items()), limit=12)
    places = decimals(summary.selected)
    standing = {
        "better": "a clear gain",
        "worse": "a clear loss",
        "equivalent": "within the margin",
        "cannot tell": "which may be chance",
    }[gain.verdict]
    return Section(
        title,
        text=[
            f"It is the mean of the predictions of {shares}.",
            f"Against the best single model, {gain.against}, it changes the "
            f"{metric_name(summary.metric)} by {number(gain.difference, places, signed=True)} "
            f"({interval_heading(summary)} {span(gain, places, signed=True)}), {standing}.",
        ],
    )
