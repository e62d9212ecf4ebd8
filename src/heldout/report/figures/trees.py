"""The chosen tree, and the trees that it was chosen from."""

from typing import Any

import numpy as np

from heldout.drawing import MUTED
from heldout.report.figures.canvas import BLUE, ORANGE, band, canvas, legend, plain_numbers
from heldout.report.wording import loss_name
from heldout.summary.result import ResultSummary


def tree(summary: ResultSummary, ax: Any) -> Any:
    # Imported here, so that a report with no tree does not wait for the tree's kernels.
    from heldout.tree.export.figure import draw_tree
    from heldout.tree.export.top import read_top

    assert summary.tree is not None and summary.tree.top is not None
    return draw_tree(*read_top(summary.tree.top), ax)


def pruning_path(summary: ResultSummary, ax: Any) -> Any:
    assert summary.tree is not None
    path = summary.tree.path
    leaves, chosen = np.array(path.leaves), np.array(path.chosen)
    held_out, error = np.array(path.held_out_error), np.array(path.standard_error)
    loss = loss_name(summary) if summary.costs is None else "mean cost"
    ax = canvas(ax, "leaves", "Brier score" if summary.tree.by_brier else loss)
    ax.plot(leaves, held_out, color=BLUE, label="validation")
    band(ax, leaves, held_out - error, held_out + error)
    ax.plot(leaves, path.train_error, "--", color=ORANGE, label="training")
    ax.axvline(leaves[chosen.argmax()], color=MUTED, ls=":", label="chosen")
    ax.set_xscale("log")
    ax.minorticks_off()
    plain_numbers(ax.xaxis)
    plain_numbers(ax.yaxis)
    legend(ax)
    return ax
