"""A tree drawn from left to right, with one line of the page for each leaf.

A node's label lies beside the leaves under it and left of its children, so labels cannot overlap
however many leaves there are.
"""

from typing import Any

import numpy as np

from heldout.dataset.columns import Schema
from heldout.drawing import COLOURS, FAINT, INK, MUTED, axes, label, text_width
from heldout.tree.conditions import Condition, level_text, paths
from heldout.tree.export.text import prediction_text, support_text
from heldout.tree.structure import Tree

FONT, CHARACTER, LINE, BAR, LONGEST = 8.5, 0.072, 0.4, 0.6, 26
"""In points, then in inches, then in characters."""


def draw_tree(shown: Tree, hidden: np.ndarray, schema: Schema, ax: Any = None) -> Any:
    """The first two are what ``top_of`` gives. Returns the axes."""
    shape, labels = shown.shape, {}
    leaves: list[int] = []
    x, y = np.zeros(len(shown)), np.zeros(len(shown))
    for node, path in paths(shown):
        if path:
            labels[node] = _edge_label(path[-1], schema)
            x[node] = x[shape.parent[node]] + CHARACTER * max(map(text_width, labels[node])) + 0.2
        if not shape.is_split[node]:
            y[node] = LINE * len(leaves)
            leaves.append(node)
    for node in reversed(np.flatnonzero(shape.is_split)):
        y[node] = y[shape.children(node)][[0, -1]].mean()
    outcomes = {
        node: (label(prediction_text(shown, node)), support_text(shown, node) + more)
        for node in leaves
        for more in [f"; {hidden[node]:,} leaves" if hidden[node] > 1 else ""]
    }
    width = BAR + 0.2 + max(x[n] + CHARACTER * max(map(text_width, o)) for n, o in outcomes.items())
    classes = shown.target.class_names if shown.target.n_classes <= len(COLOURS) else []
    columns = max(
        1, int(width / (0.6 + CHARACTER * max((text_width(label(c)) for c in classes), default=0)))
    )
    top = -LINE / 2 - 0.22 * -(-len(classes) // columns)

    ax = axes(ax, width + 0.2, LINE * (len(leaves) - 0.5) - top + 0.1)
    ax.set(xlim=(-0.05, width), ylim=(LINE * (len(leaves) - 0.5), top))
    ax.set_axis_off()
    for node, lines in labels.items():
        above = shape.parent[node]
        thickness = 0.7 + 2.3 * shown.weight[node] / shown.weight[0]
        ax.plot(
            [x[above], x[above], x[node]],
            [y[above], y[node], y[node]],
            color="#9aa5b1",
            lw=thickness,
        )
        ax.text(x[above] + 0.08, y[node] - 0.025, lines[0], size=FONT, color=MUTED, va="bottom")
        ax.text(x[above] + 0.08, y[node] + 0.04, lines[1], size=FONT, color=INK, va="top")
    for node, (said, support) in outcomes.items():
        _bar(ax, shown, node, x[node], y[node], bool(classes))
        left = x[node] + BAR + 0.08
        ax.text(left, y[node], said, size=FONT, color=INK, weight="bold", va="bottom")
        ax.text(left, y[node] + 0.02, support, size=FONT, color=MUTED, va="top")
    if classes:
        marks = ax.patches[: len(classes)]
        names = [label(name) for name in classes]
        ax.legend(
            marks,
            names,
            loc="upper right",
            ncols=columns,
            frameon=False,
            fontsize=FONT,
            borderaxespad=0,
        )
    return ax


def _edge_label(condition: Condition, schema: Schema) -> tuple[str, str]:
    column = schema.columns[condition.column]
    test = condition.test(column).replace("<= ", "≤ ", condition.levels is None)
    if condition.levels is not None and len(condition.levels) > 1:
        names = [level_text(column.levels[code]) for code in sorted(condition.levels)]
        names += ["missing"] * condition.missing
        lists = (
            ", ".join(names[:k]) + f" +{len(names) - k}" * (k < len(names))
            for k in range(min(len(names), 12), 0, -1)
        )
        shortest = f"{label(names[0], LONGEST - 5)} +{len(names) - 1}".replace(r"\$", "$")
        test = next((each for each in lists if text_width(each) <= LONGEST), shortest)
    return label(column.name, LONGEST), label(test, LONGEST)


def _bar(ax: Any, tree: Tree, node: int, left: float, middle: float, by_class: bool) -> None:
    """The shares of the classes; of many, only the predicted one's; or the size of a number."""
    if by_class:
        shares, colours = tree.proba[node], list(COLOURS)
    else:
        low, high = min(0, tree.predictions.min()), tree.predictions.max()
        share = (
            tree.proba[node, tree.predictions[node]]
            if tree.target.n_classes
            else (tree.predictions[node] - low) / (high - low or 1)
        )
        shares, colours = np.array([share, 1 - share]), [COLOURS[0], FAINT]
    ax.barh(
        middle,
        shares * BAR,
        0.16,
        left + BAR * (np.cumsum(shares) - shares),
        color=colours[: len(shares)],
    )
