"""The report as one page that needs no other file, no network and no script."""

import io
import re
import warnings
from dataclasses import dataclass
from functools import partial
from html import escape

import jinja2
from markupsafe import Markup

from heldout.errors import printable
from heldout.forking import map_in_forks
from heldout.report.content import page_of
from heldout.report.figures.catalogue import FIGURES, draw
from heldout.report.slider import slider_of
from heldout.summary.format import Summary
from heldout.summary.result import ResultSummary

WIDE_INCHES = 5.6
"""A wider figure takes a whole row, and scrolls on a phone instead of shrinking."""


@dataclass(frozen=True)
class InlineFigure:
    kind: str
    title: str
    caption: str
    svg: Markup
    inches: float


def as_html(summary: Summary) -> str:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("heldout.report"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        finalize=lambda value: printable(value) if type(value) is str else value,
    )
    page = page_of(summary, whole=True)
    wanted = [kind for section in page.sections for kind in section.figures]
    kinds = [kind for kind in wanted if FIGURES[kind].applies(summary)]
    drawn = dict(zip(kinds, map_in_forks(partial(_inline_figure, summary), kinds), strict=True))
    sections = []
    for section in page.sections:
        figures = [drawn[kind] for kind in section.figures if kind in drawn]
        if figures or section.table or section.facts or section.text:
            sections.append((section, figures))
    return environment.get_template("report.html").render(
        page=page,
        sections=sections,
        slider=slider_of(summary) if isinstance(summary, ResultSummary) else None,
        wide=WIDE_INCHES,
        summary=summary,
    )


def as_iframe(summary: Summary) -> str:
    """Return the report for a notebook, in a frame that keeps the two pages' styles apart."""
    return (
        '<iframe title="heldout report" sandbox="allow-scripts" style="width:100%;height:720px;'
        f'border:1px solid #d9dee5;resize:vertical" srcdoc="{escape(as_html(summary))}"></iframe>'
    )


def _inline_figure(summary: Summary, kind: str) -> InlineFigure:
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
    document = buffer.getvalue()
    svg = document[document.index("<svg") :]
    svg = re.sub(r"<style.*?</style>", "", svg, count=1, flags=re.DOTALL)
    svg = re.sub(r"<[^>]+>", _shortened_tag, svg)
    title, caption = FIGURES[kind].title, FIGURES[kind].caption
    return InlineFigure(kind, title, caption, Markup(svg), figure.get_figwidth())


def _shortened_tag(tag: re.Match[str]) -> str:
    """Remove what the page's style sheet says, ids that would clash, and invisible digits."""
    text = re.sub(r' xmlns(:\w+)?="[^"]*"|(?<=^<g) id="[^"]*"|font-family:[^;"]*;? ?', "", tag[0])
    text = re.sub(r"(\.\d\d)\d+", r"\1", text)
    return re.sub(r"\s+", " ", text)
