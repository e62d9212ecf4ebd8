"""What all figures share: colours, axes in one style, and text that stays as the user wrote it.

matplotlib is imported only where it is used, so that a process whose workers draw need not wait.
"""

import unicodedata
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from heldout.digits import Estimate

INK = "#1f2933"
MUTED = "#5f6b7a"
FAINT = "#d9dee5"
COLOURS = ("#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#d55e00", "#f0e442", "#000000")
"""Okabe and Ito's palette, which readers with any common colour blindness can tell apart."""
EAST_ASIAN_FONTS = (
    "Noto Sans CJK SC",
    "Noto Sans CJK JP",
    "Microsoft YaHei",
    "Hiragino Sans",
    "PingFang SC",
)

BLUE, ORANGE, GREEN, PINK, SKY, RED = COLOURS[:6]
WIDTH, HEIGHT, FONT = 4.6, 3.7, 11
"""Inches, and points. A figure of this width fills a phone at about a pixel a point."""
CHARACTERS_ON_AN_AXIS, CHARACTERS_IN_A_LEGEND, CHARACTERS_OF_A_HANDLE = 38, 46, 5

MOST_DOTS = 15


def text_width(text: str) -> int:
    """Return the width in characters, counting a wide East Asian one as two."""
    return sum(2 if unicodedata.east_asian_width(char) in ("W", "F") else 1 for char in text)


def label(text: object, limit: int = 24) -> str:
    """Return text as one line of at most this width, which matplotlib will not read as maths."""
    line = "".join(char if char.isprintable() else " " for char in str(text))
    if text_width(line) > limit:
        line = line[:limit]
        while text_width(line) >= limit:
            line = line[:-1]
        line += "…"
    return line.replace("$", r"\$")


def axes(ax: Any, width: float, height: float) -> Any:
    """Return the user's axes, or new ones on a figure outside pyplot, which needs no closing."""
    if ax is not None:
        return ax
    from matplotlib.figure import Figure

    return Figure(figsize=(width, height), layout="constrained").subplots()


def panels(n_panels: int) -> list[Any]:
    """Return so many axes on one new figure, two in a row."""
    n_rows, n_columns = -(-n_panels // 2), min(2, n_panels)
    first = axes(None, WIDTH * n_columns, (HEIGHT + 0.3) * n_rows)
    figure = first.figure
    first.remove()
    return [figure.add_subplot(n_rows, n_columns, k + 1) for k in range(n_panels)]


@dataclass(frozen=True)
class InPanels:
    """Draws a figure as a panel for each of some things, such as columns or models.

    Given axes show the first. A report draws each by itself, so that a phone can stack them.
    """

    things: Callable[[Any], Sequence[Any]]
    """Lists them, from a summary."""
    draw_one: Callable[[Any, Any, Any], Any]
    """From a summary, one of the things, and axes or None, to the axes that it has drawn on."""

    def __call__(self, summary: Any, ax: Any) -> Any:
        things = self.things(summary)
        if ax is not None or len(things) == 1:
            return self.draw_one(summary, things[0], ax)
        for thing, own in zip(things, panels(len(things)), strict=True):
            self.draw_one(summary, thing, own)
        return own


@contextmanager
def drawn_in(colour: str, ax: Any) -> Iterator[None]:
    """Give a new blue line and its band this colour, and keep one of each line of reference."""
    earlier = {*ax.lines, *ax.collections}
    yield
    names = {line.get_label() for line in ax.lines if line in earlier}
    for line in set(ax.lines) - earlier:
        if line.get_color() == BLUE:
            line.set_color(colour)
        elif line.get_label() in names:
            line.remove()
    for shaded in set(ax.collections) - earlier:
        shaded.set(facecolor=colour, alpha=0.08)
    legend(ax)


def with_fonts(ax: Any) -> Any:
    """Give East Asian text the installed fonts that can show it, and return the axes' figure."""
    from matplotlib.font_manager import fontManager
    from matplotlib.text import Text

    installed = {font.name for font in fontManager.ttflist}
    fallbacks = [name for name in EAST_ASIAN_FONTS if name in installed]
    for artist in ax.figure.findobj(Text) if fallbacks else ():
        text = artist.get_text()
        if text_width(text) > len(text):
            artist.set_fontfamily([*artist.get_fontfamily(), *fallbacks])
    return ax.get_figure(root=True)


def canvas(ax: Any, x: str, y: str = "", width: float = WIDTH, height: float = HEIGHT) -> Any:
    """Style the given axes, or new ones of this size in inches, and title them ``x`` and ``y``."""
    ax = axes(ax, width, height)
    ax.spines[["top", "right"]].set_visible(False)
    ax.spines[:].set_color(FAINT)
    ax.tick_params(labelsize=FONT, color=FAINT, labelcolor=INK)
    ax.set_xlabel(x, size=FONT, color=MUTED)
    ax.set_ylabel(y, size=FONT, color=MUTED)
    return ax


def canvas_of_shares(ax: Any, x: str, y: str = "", largest: float = 1) -> Any:
    """Do as ``canvas``, for shares that run up to ``largest``.

    Unless all are small, their labels have at most three decimals. Fixed margins then do, and draw
    twice as fast as a layout that measures every label.
    """
    if ax is None and largest >= 0.1:
        from matplotlib.figure import Figure

        ax = Figure(figsize=(WIDTH, HEIGHT)).add_axes((0.2, 0.14, 0.76, 0.72))
    return canvas(ax, x, y)


def legend(ax: Any) -> None:
    """Put the legend above the axes, where it hides nothing, in as many columns as fit."""
    names = ax.get_legend_handles_labels()[1]
    widths = np.array([text_width(name) + CHARACTERS_OF_A_HANDLE for name in names])

    def fits(n_columns: int) -> bool:
        return sum(map(max, np.array_split(widths, n_columns))) <= CHARACTERS_IN_A_LEGEND

    ax.legend(
        loc="lower left",
        bbox_to_anchor=(0, 1),
        ncols=max(filter(fits, range(1, len(names) + 1)), default=1),
        frameon=False,
        fontsize=FONT,
        borderaxespad=0.1,
        borderpad=0.1,
        columnspacing=0.9,
        handlelength=1.4,
        handletextpad=0.4,
        labelspacing=0.25,
    )


def reference_line(ax: Any, x: ArrayLike, y: ArrayLike, name: str) -> None:
    """Draw the dashed line that a curve is held against, such as chance."""
    ax.plot(x, y, color=MUTED, ls="--", lw=1, label=name)


def band(ax: Any, x: ArrayLike, lower: ArrayLike, upper: ArrayLike, **options: Any) -> None:
    """Shade the interval around a curve."""
    ax.fill_between(x, lower, upper, lw=0, **{"color": BLUE, "alpha": 0.18} | options)


def unit_square(ax: Any) -> Any:
    """Let both axes run from 0 to 1, and add the legend."""
    ax.set(xlim=(-0.01, 1.01), ylim=(-0.01, 1.01))
    legend(ax)
    return ax


def plain_numbers(axis: Any) -> None:
    """Label an axis with thousands separators, and with no offset or common power of ten."""
    axis.set_major_formatter(
        lambda value, _: f"{value:,.10g}" if abs(value) >= 1000 else f"{value:.6g}"
    )


def name_ticks(ax: Any, x: ArrayLike, names: list[str]) -> None:
    """Name these places on the x axis, at a slant if the names would touch."""
    if len(names) * (max(map(text_width, names)) + 1) > CHARACTERS_ON_AN_AXIS:
        ax.set_xticks(x, names, rotation=45, ha="right", rotation_mode="anchor")
    else:
        ax.set_xticks(x, names, rotation=0, ha="center")


def dots(
    ax: Any, title: str, names: list[str], rows: Sequence[Estimate], colours: list[str]
) -> Any:
    """Draw each estimate on its interval, in a row of its own."""
    ax = canvas(ax, "", height=0.9 + 0.3 * len(rows))
    ax.set_xlabel(title, loc="right")  # long names push the axes too far aside to centre it
    y = np.arange(len(rows))
    ax.hlines(y, [row.lower for row in rows], [row.upper for row in rows], colours, lw=2)
    ax.scatter([row.estimate for row in rows], y, s=36, c=colours, zorder=3)
    ax.set_yticks(y, [label(name) for name in names])
    ax.set_ylim(len(rows) - 0.4, -0.6)
    ax.locator_params("x", nbins=4 if max(map(text_width, names), default=0) <= 16 else 3)
    plain_numbers(ax.xaxis)
    return ax
