"""The chosen tree, and the trees that it was chosen from."""

from typing import Any

import numpy as np

from heldout.drawing import MUTED
from heldout.report.figures.canvas import BLUE, ORANGE, band, canvas, floats, legend, plain_numbers
from heldout.report.page import Summary


def tree(summary: Summary, ax: Any) -> Any:
    from heldout.tree.export.figure import draw_tree
    from heldout.tree.export.stored import from_data

    top = summary["tree"]["top"]
    shown: Any
    shown, schema = from_data(top)
    return draw_tree(shown, np.array(top["leaves_under"]), schema, ax)


def pruning_path(summary: Summary, ax: Any) -> Any:
    path = summary["tree"]["path"]
    loss = (
        "mean squared error"
        if summary["classes"] is None
        else "mean cost"
        if summary["costs"]
        else "error rate"
    )
    ax, leaves = canvas(ax, "leaves", loss), path["leaves"]
    held_out, error = floats(path["held_out_error"]), floats(path["standard_error"])
    ax.plot(leaves, held_out, color=BLUE, label="validation")
    band(ax, leaves, {"lower": held_out - error, "upper": held_out + error})
    ax.plot(leaves, path["train_error"], "--", color=ORANGE, label="training")
    ax.axvline(leaves[path["chosen"].index(True)], color=MUTED, ls=":", label="chosen")
    ax.set_xscale("log")
    ax.minorticks_off()
    plain_numbers(ax.xaxis)
    plain_numbers(ax.yaxis)
    legend(ax)
    return ax
