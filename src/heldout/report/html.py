"""The report as one page that needs no other file and no network, and reads without scripts."""

import io
import math
import re
import warnings
from base64 import b64encode
from dataclasses import dataclass
from functools import partial
from html import escape
from itertools import groupby
from typing import Any

import jinja2
import pandas as pd

from heldout.analyses.page import Section, TextTable, depth_and_text
from heldout.analyses.summary import ResultSummary, Summary, figures_of, plot_for
from heldout.data.reading.table import as_csv
from heldout.digits import Shown
from heldout.drawing import FONT, InPanels, with_fonts
from heldout.errors import printable, series
from heldout.forking import map_in_forks
from heldout.report.content import page_of
from heldout.report.slider import slider_of

POINTS_ON_A_PHONE = 343
"""No figure is shown at under a pixel a point, so a wider one scrolls on a phone."""
CHARACTERS_ON_A_PHONE, CHARACTERS_IN_HALF_A_ROW = 46, 70
LONG_TEXT = 900
NO_FIGURE = ("-", "undefined", "reference")

OF_ALL_SHAPES = """<svg font-family="'DejaVu Sans', Verdana, sans-serif" stroke-linejoin="round\""""


@dataclass(frozen=True)
class SvgPanel:
    svg: str
    points: int
    """Its width."""

    @property
    def is_wide(self) -> bool:
        return self.points > POINTS_ON_A_PHONE


@dataclass(frozen=True)
class SvgFigure:
    kind: str
    title: str
    caption: str
    panels: list[SvgPanel]


@dataclass(frozen=True)
class DrawnSection:
    section: Section
    figures: list[SvgFigure]

    @property
    def is_empty(self) -> bool:
        section = self.section
        return not (
            self.figures or section.table or section.facts or section.text or section.findings
        )

    @property
    def takes_a_row(self) -> bool:
        """Whether it is too wide to stand beside another section."""
        table = self.section.table
        if table is not None:
            return bool(self.figures) or _width(table) > CHARACTERS_IN_HALF_A_ROW
        if self.figures:
            first, *others = (panel for figure in self.figures for panel in figure.panels)
            return bool(others) or first.is_wide
        return sum(map(len, self.section.text)) > LONG_TEXT


def as_html(summary: Summary) -> str:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("heldout.report"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        finalize=lambda value: printable(value) if type(value) in (str, Shown) else value,
    )
    environment.filters |= {
        "csv": _csv_link,
        "slug": _slug,
        "depth_and_text": depth_and_text,
        "series": series,
    }
    environment.tests["too_wide_for_a_phone"] = lambda table: _width(table) > CHARACTERS_ON_A_PHONE
    page = page_of(summary, whole=True)
    drawable = figures_of(summary)
    wanted = [kind for section in page.sections for kind in section.figures]
    kinds = [kind for kind in wanted if kind in drawable]
    figures = svg_figures(summary, kinds)
    sections = [
        DrawnSection(section, [figures[kind] for kind in section.figures if kind in figures])
        for section in page.sections
    ]
    filled = (drawn for drawn in sections if not drawn.is_empty)
    by_question = groupby(filled, key=lambda drawn: drawn.section.question)
    return environment.get_template("report.html").render(
        page=page,
        questions=[(question, list(answers)) for question, answers in by_question],
        slider=slider_of(summary) if isinstance(summary, ResultSummary) else None,
        summary=summary,
    )


def as_iframe(summary: Summary) -> str:
    """Return the report for a notebook, in a frame that keeps the two pages' styles apart."""
    return (
        '<iframe title="heldout report" sandbox="allow-scripts allow-downloads" style="width:100%;'
        'height:720px;border:1px solid #d9dee5;resize:vertical" '
        f'srcdoc="{escape(as_html(summary))}"></iframe>'
    )


def _width(table: TextTable) -> int:
    """Return the characters that a table takes if only its headings wrap."""
    longest_words = [max(title.split(), key=len, default="") for title in table.header]
    return sum(max(map(len, column)) + 2 for column in zip(longest_words, *table.rows, strict=True))


def _csv_link(table: TextTable) -> str:
    """Return an address that holds the table. The byte order mark tells Excel that it is UTF-8."""
    text = as_csv(_as_data(table))
    content = text.encode("utf-8-sig", "backslashreplace")
    return f"data:text/csv;base64,{b64encode(content).decode()}"


def _as_data(table: TextTable) -> pd.DataFrame:
    """Return a table with plain numbers, and a column for each figure of a cell."""
    columns = []
    for k, title in enumerate(table.header):
        cells = [row[k] for row in table.rows]
        values: list[dict[str, Any]] = [getattr(cell, "values", {}) for cell in cells]
        if any(values) or table.align[k] == "r":
            cells = ["" if cell in NO_FIGURE else cell for cell in cells]
        values = [
            own or ({"": cell} if cell else {}) for own, cell in zip(values, cells, strict=True)
        ]
        for part in dict.fromkeys(part for own in values for part in own) or [""]:
            figures = [own.get(part) for own in values]
            columns.append(pd.Series(figures, dtype=object, name=f"{title} {part}".strip()))
    return pd.concat(columns, axis=1)


def _slug(title: str) -> str:
    """Return a title as the name of a file, or of a place in the page."""
    return "-".join(re.findall(r"\w+", title.lower()))[:60]


def svg_figures(summary: Summary, kinds: list[str]) -> dict[str, SvgFigure]:
    """Draw these figures, with all their panels side by side in forked processes."""
    figures, wanted = {}, []
    for kind in kinds:
        plot = plot_for(kind, summary)
        figures[kind] = SvgFigure(kind, plot.title, plot.caption, [])
        n_panels = len(plot.draw.things(summary)) if isinstance(plot.draw, InPanels) else 1
        wanted += [(kind, place) for place in range(n_panels)]
    panels = map_in_forks(partial(_svg_panel, summary), wanted)
    for (kind, _), panel in zip(wanted, panels, strict=True):
        figures[kind].panels.append(panel)
    return figures


def _svg_panel(summary: Summary, wanted: tuple[str, int]) -> SvgPanel:
    import matplotlib

    kind, place = wanted
    draw, buffer = plot_for(kind, summary).draw, io.StringIO()
    with matplotlib.rc_context(), warnings.catch_warnings():
        matplotlib.rcdefaults()
        matplotlib.rcParams["font.size"] = FONT
        matplotlib.rcParams["svg.fonttype"] = "none"
        matplotlib.rcParams["svg.hashsalt"] = f"{kind} {place}"
        # The browser has its own fonts, so it does not matter which glyphs matplotlib lacks.
        warnings.filterwarnings("ignore", "Glyph|Matplotlib currently does not")
        if isinstance(draw, InPanels):
            figure = with_fonts(draw.draw_one(summary, draw.things(summary)[place], None))
        else:
            figure = with_fonts(draw(summary, None))
        no_metadata = dict.fromkeys(("Creator", "Date", "Format", "Type"))
        figure.savefig(buffer, format="svg", metadata=no_metadata)
    svg = buffer.getvalue().partition("<svg")[2]
    svg = re.sub(r"<style.*?</style>", "", svg, count=1, flags=re.DOTALL)
    svg = OF_ALL_SHAPES + re.sub(r"<[^>]+>", _shortened_tag, svg)
    return SvgPanel(svg, math.floor(72 * figure.get_figwidth()) + 1)


def _shortened_tag(tag: re.Match[str]) -> str:
    """Remove the font, which the root names, ids that would clash, and invisible digits."""
    text = re.sub(r'(?<=^<g) id="[^"]*"|font-family:[^;"]*;? ?', "", tag[0])
    text = re.sub(r"(\.\d\d)\d+", r"\1", text)
    return re.sub(r"\s+", " ", text)
