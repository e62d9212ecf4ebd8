"""What all figures share: colours, and text that stays as the user wrote it."""

import unicodedata
from typing import Any

from matplotlib.figure import Figure
from matplotlib.font_manager import fontManager
from matplotlib.text import Text

INK, MUTED, FAINT = "#1f2933", "#5f6b7a", "#d9dee5"
COLOURS = ("#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#d55e00", "#f0e442", "#000000")
"""Okabe and Ito's palette, which readers with any common colour blindness can tell apart."""
EAST_ASIAN = (
    "Noto Sans CJK SC",
    "Noto Sans CJK JP",
    "Microsoft YaHei",
    "Hiragino Sans",
    "PingFang SC",
)


def text_width(text: str) -> int:
    """In characters, of which East Asian ones take two."""
    return sum(1 + (unicodedata.east_asian_width(each) in "WF") for each in text)


def label(text: object, limit: int = 28) -> str:
    """One line of at most this width, in which matplotlib sees no mathematics."""
    line = "".join(each if each.isprintable() else " " for each in str(text))
    if text_width(line) > limit:
        line = line[:limit]
        while text_width(line) >= limit:
            line = line[:-1]
        line += "…"
    return line.replace("$", r"\$")


def axes(ax: Any, width: float, height: float) -> Any:
    """The user's axes, or new ones on a figure that pyplot does not know and need not close."""
    return Figure(figsize=(width, height), layout="constrained").subplots() if ax is None else ax


def with_fonts(ax: Any) -> Any:
    """The figure of these axes, with a font for East Asian text if there is any and one is
    installed.
    """
    texts = [
        each for each in ax.findobj(Text) if text_width(each.get_text()) > len(each.get_text())
    ]
    installed = {font.name for font in fontManager.ttflist} if texts else set()
    for each in texts:
        each.set_fontfamily([*each.get_fontfamily(), *(f for f in EAST_ASIAN if f in installed)])
    return ax.get_figure(root=True)
