"""The section that shows a chosen tree or rule list."""

from heldout.errors import count
from heldout.report.page import Section
from heldout.summary.result import ResultSummary


def tree(summary: ResultSummary) -> Section | None:
    outline = summary.tree
    if outline is None:
        return None
    if outline.form == "tree":
        size = count(outline.size, "leaf", "leaves")
    else:
        size = count(outline.size, "rule")
    pruned = "not pruned" if outline.pruning == "none" else f"pruned by {outline.pruning}"
    text = ["Counts and shares are of the training rows, and so are too optimistic."]
    if outline.shown < outline.size:
        text.append(f"{outline.shown} are shown; heldout.load(RUN).model.export_text() gives all.")
    return Section(
        f"The {outline.form} on all rows: {size}, {pruned}",
        text=text,
        listing=outline.lines,
        figures=["tree", "pruning_path"],
    )
