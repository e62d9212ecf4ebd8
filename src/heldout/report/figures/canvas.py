"""Axes in the report's style, set on the axes themselves so that no global setting changes."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from heldout.drawing import COLOURS, FAINT, INK, MUTED, axes

BLUE, ORANGE, GREEN, PINK, SKY, RED = COLOURS[:6]
WIDTH, HEIGHT, FONT = 4.6, 3.5, 9


def canvas(ax: Any, x: str, y: str = "", width: float = WIDTH, height: float = HEIGHT) -> Any:
    ax = axes(ax, width, height)
    ax.spines[["top", "right"]].set_visible(False)
    ax.spines[:].set_color(FAINT)
    ax.tick_params(labelsize=FONT, color=FAINT, labelcolor=INK)
    ax.set_xlabel(x, size=FONT, color=MUTED)
    ax.set_ylabel(y, size=FONT, color=MUTED)
    return ax


def legend(ax: Any, columns: int = 3) -> None:
    """Above the axes, where it hides nothing."""
    ax.legend(
        loc="lower left",
        bbox_to_anchor=(0, 1),
        ncols=columns,
        frameon=False,
        fontsize=FONT,
        borderaxespad=0.2,
        columnspacing=1.2,
    )


def guide(ax: Any, x: Any, y: Any, name: str) -> None:
    ax.plot(x, y, color=MUTED, ls="--", lw=1, label=name)


def band(ax: Any, x: Any, table: Mapping[str, Any], **more: Any) -> None:
    ax.fill_between(
        x, floats(table["lower"]), floats(table["upper"]), color=BLUE, alpha=0.18, lw=0, **more
    )


def floats(values: Sequence[float | None]) -> np.ndarray:
    return np.array(values, dtype=float)


def columns_of(rows: Sequence[Mapping[str, Any]]) -> dict[str, list[Any]]:
    return {key: [row[key] for row in rows] for key in rows[0]}


def plain_numbers(axis: Any) -> None:
    axis.set_major_formatter(
        lambda value, _: f"{value:,.10g}" if abs(value) >= 1000 else f"{value:.6g}"
    )
