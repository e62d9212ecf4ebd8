"""What a report shows of a chosen tree or rule list, and of the trees that it was chosen from."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, Literal

import numpy as np
from msgspec import Struct, field

from heldout.analyses.analysis import EVALUATIONS, WHY, Analysis, Columns, Plot
from heldout.analyses.page import Section, table_of_numbers
from heldout.data.dataset import Dataset
from heldout.digits import significant
from heldout.drawing import BLUE, MUTED, ORANGE, band, canvas, legend, plain_numbers
from heldout.errors import count
from heldout.model.foreign.predict import unwrap
from heldout.model.model import Model
from heldout.model.predictors.estimators import Foreign, SingleTree
from heldout.plain_data import Count, Number, as_json, from_json
from heldout.tree.base import BY_HELD_OUT_LOSS, TreeEstimator
from heldout.tree.gains import gains_of_columns
from heldout.tree.linear_tree import LinearTree
from heldout.tree.text import outline

if TYPE_CHECKING:
    from heldout.analyses.summary import ResultSummary


class PruningPath(Columns, frozen=True):
    """The trees that a pruned tree was chosen from. All is None where no choice was made."""

    # What tells the trees apart: one of these three, by the way of pruning.
    cp: list[Number] | None = None
    depth: list[Count] | None = None
    splits: list[Count] | None = None
    leaves: list[Count] | None = None
    train_error: list[Number] | None = None
    held_out_error: list[Number] | None = None
    standard_error: list[Number] | None = None
    chosen: list[bool] | None = None


class Gains(Columns, frozen=True):
    """Of each column's best split at the root."""

    column: list[str]
    gain: list[Number]
    gain_ratio: list[Number]


class TreeOutline(Struct, frozen=True, omit_defaults=True, kw_only=True):
    """What a report shows of a chosen model that is a tree or a rule list."""

    form: Literal["tree", "rules"]
    size: Count
    """The number of leaves or rules."""
    shown: Count
    lines: list[str]
    top: dict[str, Any] | None = None
    """The part of a tree that is drawn, in the tree's own stored format."""
    pruning: str
    path: PruningPath
    by_brier: bool = False
    """Whether the errors of the path are Brier scores."""
    leaves_grown: Count | None = None
    """Before pruning, where that is known."""
    leaves_of_one_row: Count = 0
    pruned_away: list[str] = field(default_factory=list)
    """Where pruning left only the root, the lines of the main splits that it cut."""
    gains: Gains | None = None


def outline_of(model: Model, gains_on: Dataset | None = None) -> TreeOutline | None:
    """What a report shows of the chosen model, if it is a tree or a rule list.

    With ``gains_on``, that includes each column's gain on those rows.
    """
    if not isinstance(model.predictor, SingleTree | Foreign):
        return None
    *_, final = unwrap(model.predictor.estimator)
    if not isinstance(final, TreeEstimator):
        return None
    path = final.pruning_table_
    if len(path):
        spaced = np.geomspace(1, len(path), 200).round().astype(int) - 1
        path = path[path.index.isin(spaced) | path["chosen"]]
    parts = outline(final.tree_, final.schema_, final.criterion) | {
        "pruning": "M5"
        if isinstance(final.tree_, LinearTree) and final.pruning != "none"
        else final.pruning,
        "pruned_away": list(final._pruned_away),
        "by_brier": getattr(final, "loss", None) == "brier" and final.pruning in BY_HELD_OUT_LOSS,
        "leaves_grown": final._leaves_grown,
        "path": path.to_dict("list"),
    }
    if gains_on is not None:
        parts["gains"] = gains_of_columns(gains_on.plain().encoded(), final._growth()).to_dict(
            "list"
        )
    return from_json(as_json(parts), TreeOutline)


def tree(summary: ResultSummary) -> Section | None:
    outline = summary.tree
    if outline is None:
        return None
    if outline.form == "tree":
        size = count(outline.size, "leaf", "leaves")
    else:
        size = count(outline.size, "rule")
    text = ["Counts and shares are of the training rows, and so are too optimistic."]
    if single := outline.leaves_of_one_row:
        verb = "rests" if single == 1 else "rest"
        text.append(f"{count(single, 'leaf', 'leaves')} {verb} on a single row.")
    if outline.shown < outline.size:
        shown = f"{outline.shown} of the {size} are shown"
        text.append(f"{shown}; heldout.load(RUN).model.export_text() gives all.")
    return Section(
        f"The {outline.form} on all rows: {size}, {_how_pruned(outline)}",
        text=text,
        listing=outline.lines,
        figures=["tree", "pruning_path"],
    )


def pruned_away(summary: ResultSummary) -> Section | None:
    if summary.tree is None or not summary.tree.pruned_away:
        return None
    text = (
        "These splits fit the training rows, and pruning found that none of them would help on "
        'others. To keep them, pass --pruning none to heldout tree (pruning="none").'
    )
    return Section("What was pruned", text=[text], listing=summary.tree.pruned_away)


def gains(summary: ResultSummary) -> Section | None:
    if summary.tree is None or (found := summary.tree.gains) is None:
        return None
    rows = [
        [column, significant(gain, 4), significant(ratio, 4)]
        for column, gain, ratio in zip(found.column, found.gain, found.gain_ratio, strict=True)
    ]
    text = "A gain is the fall in the criterion's impurity. For entropy it is in bits."
    table = table_of_numbers(["column", "gain", "gain ratio"], rows)
    return Section("The best split of each column, at the root", table, [text])


def _how_pruned(outline: TreeOutline) -> str:
    if outline.pruning == "none":
        return "not pruned"
    grown = outline.leaves_grown
    if outline.form == "rules" or grown is None:
        return f"pruned by {outline.pruning}"
    if grown <= outline.size:
        return f"as grown, since {outline.pruning} pruning cut nothing"
    return f"pruned by {outline.pruning} from {grown:,}"


def _draw_tree(summary: ResultSummary, ax: Any) -> Any:
    # Imported here, so that a report with no tree does not wait for the tree's kernels.
    from heldout.tree.figure import draw_tree
    from heldout.tree.stored import read_top

    assert summary.tree is not None and summary.tree.top is not None
    return draw_tree(*read_top(summary.tree.top), ax)


def _draw_pruning_path(summary: ResultSummary, ax: Any) -> Any:
    assert summary.tree is not None
    path = summary.tree.path
    leaves, chosen = np.array(path.leaves), np.array(path.chosen)
    held_out, error = np.array(path.held_out_error), np.array(path.standard_error)
    loss = summary.bound_task.decomposed_loss if summary.costs is None else "mean cost"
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


CHOSEN_TREE = Analysis(
    WHY,
    lambda summary: [tree(summary), pruned_away(summary), gains(summary)],
    figures={
        "tree": Plot(
            "The tree",
            "Follow a row from the left to its leaf; thicker branches carry more of the training "
            "rows.",
            _draw_tree,
            lambda summary: summary.tree and summary.tree.top,
        ),
        "pruning_path": Plot(
            "Pruning path",
            "More leaves always fit the training rows better, and the tree is cut where "
            "validation rows stop gaining; the band is one standard error.",
            _draw_pruning_path,
            lambda summary: summary.tree and summary.tree.path.chosen,
        ),
    },
    verbs=EVALUATIONS,
)
