"""A figure as SVG that is small, and valid both inside a page and as a file of its own."""

import io
import re
import warnings
from dataclasses import dataclass

from heldout.analyses.summary import FIGURES, Summary, draw

OF_ALL_SHAPES = """<svg font-family="'DejaVu Sans', Verdana, sans-serif" stroke-linejoin="round\""""


@dataclass(frozen=True)
class SvgFigure:
    kind: str
    title: str
    caption: str
    svg: str
    inches: float


def svg_figure(summary: Summary, kind: str) -> SvgFigure:
    import matplotlib

    buffer = io.StringIO()
    with matplotlib.rc_context(), warnings.catch_warnings():
        matplotlib.rcdefaults()
        matplotlib.rcParams["svg.fonttype"] = "none"
        matplotlib.rcParams["svg.hashsalt"] = kind
        # The browser has its own fonts, so it does not matter which glyphs matplotlib lacks.
        warnings.filterwarnings("ignore", "Glyph|Matplotlib currently does not")
        figure = draw(kind, summary)
        no_metadata = dict.fromkeys(("Creator", "Date", "Format", "Type"))
        figure.savefig(buffer, format="svg", metadata=no_metadata)
    svg = buffer.getvalue().partition("<svg")[2]
    svg = re.sub(r"<style.*?</style>", "", svg, count=1, flags=re.DOTALL)
    svg = OF_ALL_SHAPES + re.sub(r"<[^>]+>", _shortened_tag, svg)
    return SvgFigure(kind, FIGURES[kind].title, FIGURES[kind].caption, svg, figure.get_figwidth())


def _shortened_tag(tag: re.Match[str]) -> str:
    """Remove the font, which the root names, ids that would clash, and invisible digits."""
    text = re.sub(r'(?<=^<g) id="[^"]*"|font-family:[^;"]*;? ?', "", tag[0])
    text = re.sub(r"(\.\d\d)\d+", r"\1", text)
    return re.sub(r"\s+", " ", text)
