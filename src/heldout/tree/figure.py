"""A tree drawn from left to right, with one line of the page for each leaf.

A node's label lies beside the leaves under it and left of its children, so labels cannot overlap
however many leaves there are. Positions and lengths are in inches.
"""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np

from heldout.data.input_spec import InputSpec
from heldout.drawing import COLOURS, FAINT, FONT, INK, MUTED, axes, label, text_width
from heldout.tree.conditions import Condition, level_text, paths
from heldout.tree.structure import Tree

CHARACTER_WIDTH = 0.093
LINE_HEIGHT = 0.48
LEGEND_LINE_HEIGHT = 0.28
BAR_WIDTH = 0.6
MAX_LABEL_CHARACTERS, MAX_LEAF_CHARACTERS = 26, 48
MAX_LEVELS_LISTED = 12
EDGE_COLOUR = "#9aa5b1"


@dataclass(frozen=True, eq=False)
class _Layout:
    """Where each node is, and the two lines of text on each edge and at each leaf."""

    x: np.ndarray
    y: np.ndarray
    edge_labels: dict[int, tuple[str, str]]
    leaf_labels: dict[int, tuple[str, str]]


def draw_tree(tree: Tree, leaves_under: np.ndarray, schema: InputSpec, ax: Any = None) -> Any:
    """Draw a tree that ``top_of`` has cut to size, and return the axes."""
    layout = _lay_out(tree, leaves_under, schema)
    text_ends = [layout.x[leaf] + _width(lines) for leaf, lines in layout.leaf_labels.items()]
    width = BAR_WIDTH + 0.2 + max(text_ends)

    has_legend = 0 < tree.target.n_classes <= len(COLOURS)
    legend = [label(name) for name in tree.target.class_names] if has_legend else []
    legend_columns = max(1, int(width / (0.6 + _width(legend))))
    top = -LINE_HEIGHT / 2 - LEGEND_LINE_HEIGHT * math.ceil(len(legend) / legend_columns)
    bottom = LINE_HEIGHT * (tree.n_leaves - 0.5)

    ax = axes(ax, width + 0.2, bottom - top + 0.1)
    ax.set(xlim=(-0.05, width), ylim=(bottom, top))
    ax.set_axis_off()
    _draw_edges(ax, tree, layout)
    _draw_leaves(ax, tree, layout, by_class=has_legend)
    if has_legend:
        ax.legend(
            ax.patches[: len(legend)],
            legend,
            loc="upper right",
            ncols=legend_columns,
            frameon=False,
            fontsize=FONT,
            borderaxespad=0,
        )
    return ax


def _width(lines: Iterable[str]) -> float:
    return CHARACTER_WIDTH * max(map(text_width, lines), default=0)


def _lay_out(tree: Tree, leaves_under: np.ndarray, schema: InputSpec) -> _Layout:
    shape = tree.shape
    x, y = np.zeros(len(tree)), np.zeros(len(tree))
    edge_labels = {}
    leaf_labels: dict[int, tuple[str, str]] = {}
    for node, path in paths(tree):
        if path:
            edge_labels[node] = _edge_label(path[-1], schema)
            x[node] = x[shape.parent[node]] + _width(edge_labels[node]) + 0.2
        if not shape.is_split[node]:
            y[node] = LINE_HEIGHT * len(leaf_labels)
            support = tree.support_text(node)
            if leaves_under[node] > 1:
                support += f"; {leaves_under[node]:,} leaves"
            leaf_labels[node] = (label(tree.prediction_text(node), MAX_LEAF_CHARACTERS), support)
    for node in reversed(np.flatnonzero(shape.is_split)):
        children = shape.children(node)
        y[node] = (y[children[0]] + y[children[-1]]) / 2
    return _Layout(x, y, edge_labels, leaf_labels)


def _edge_label(condition: Condition, schema: InputSpec) -> tuple[str, str]:
    """Return the column's name and the test."""
    column = schema.columns[condition.column]
    if condition.levels is None:
        test = condition.text_after_name(column).replace("<= ", "≤ ", 1)
    elif len(condition.levels) <= 1:
        test = condition.text_after_name(column)
    else:
        names = [level_text(name) for name in condition.level_names(column)]
        if condition.missing:
            names.append("missing")
        test = _short_list(names)
    return label(column.name, MAX_LABEL_CHARACTERS), label(test, MAX_LABEL_CHARACTERS)


def _short_list(names: list[str]) -> str:
    """List as many of the names as fit in a label, and count the rest."""
    for n_listed in range(min(len(names), MAX_LEVELS_LISTED), 0, -1):
        text = ", ".join(names[:n_listed])
        if n_listed < len(names):
            text += f" +{len(names) - n_listed}"
        if text_width(text) <= MAX_LABEL_CHARACTERS:
            return text
    first = label(names[0], MAX_LABEL_CHARACTERS - 5).replace(r"\$", "$")  # the caller escapes it
    return f"{first} +{len(names) - 1}"


def _draw_edges(ax: Any, tree: Tree, layout: _Layout) -> None:
    x, y = layout.x, layout.y
    for node, (name, test) in layout.edge_labels.items():
        parent = tree.shape.parent[node]
        ax.plot(
            [x[parent], x[parent], x[node]],
            [y[parent], y[node], y[node]],
            color=EDGE_COLOUR,
            lw=0.7 + 2.3 * tree.weight[node] / tree.weight[0],
        )
        left = x[parent] + 0.08
        ax.text(left, y[node] - 0.025, name, size=FONT, color=MUTED, va="bottom")
        ax.text(left, y[node] + 0.04, test, size=FONT, color=INK, va="top")


def _draw_leaves(ax: Any, tree: Tree, layout: _Layout, by_class: bool) -> None:
    for leaf, (prediction, support) in layout.leaf_labels.items():
        x, y = layout.x[leaf], layout.y[leaf]
        shares = tree.bar(leaf, len(COLOURS))
        colours = list(COLOURS[: len(shares)])
        if not by_class:
            shares, colours = np.append(shares, 1 - shares), [*colours, FAINT]
        starts = x + BAR_WIDTH * (np.cumsum(shares) - shares)
        ax.barh(y, shares * BAR_WIDTH, height=0.16, left=starts, color=colours)
        left = x + BAR_WIDTH + 0.08
        ax.text(left, y, prediction, size=FONT, color=INK, weight="bold", va="bottom")
        ax.text(left, y + 0.02, support, size=FONT, color=MUTED, va="top")
