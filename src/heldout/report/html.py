"""The report as one page that needs no other file, no network and no script."""

import io
import re
import warnings
from dataclasses import dataclass
from html import escape
from typing import Any

import jinja2
import matplotlib
from markupsafe import Markup

from heldout.dataset.target import spelling
from heldout.errors import printable
from heldout.report.content import page_of
from heldout.report.figures.catalogue import KINDS, draw
from heldout.report.page import Summary

WIDE = 5.6
"""Inches. A wider figure takes a whole row, and scrolls on a phone instead of shrinking."""
SLIDER = (
    "threshold",
    "tp",
    "fn",
    "fp",
    "tn",
    "sensitivity",
    "specificity",
    "precision",
    "cost",
    "net_benefit",
)


@dataclass(frozen=True)
class Drawn:
    kind: str
    title: str
    reading: str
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
    shown = [
        (s, [_drawn(k, summary) for k in s.figures if KINDS[k].applies(summary)])
        for s in page.sections
    ]
    return environment.get_template("report.html").render(
        page=page,
        sections=[(s, figures) for s, figures in shown if figures or s.table or s.facts or s.text],
        slider=_slider(summary),
        wide=WIDE,
        summary=summary,
    )


def as_frame(summary: Summary) -> str:
    """For a notebook: a frame keeps the styles of the two pages apart."""
    return (
        '<iframe title="heldout report" sandbox="allow-scripts" style="width:100%;height:720px;'
        f'border:1px solid #d9dee5;resize:vertical" srcdoc="{escape(as_html(summary))}"></iframe>'
    )


def _drawn(kind: str, summary: Summary) -> Drawn:
    buffer, settings = io.StringIO(), {"svg.fonttype": "none", "svg.hashsalt": kind}
    with matplotlib.rc_context(), warnings.catch_warnings():
        matplotlib.rcdefaults()
        matplotlib.rcParams.update(settings)  # type: ignore[arg-type]
        warnings.filterwarnings(
            "ignore", "Glyph|Matplotlib currently does not"
        )  # the browser has its own fonts
        figure = draw(kind, summary)
        figure.savefig(
            buffer, format="svg", metadata=dict.fromkeys(("Creator", "Date", "Format", "Type"))
        )
    svg = buffer.getvalue()
    svg = re.sub(r"<style.*?</style>", "", svg[svg.index("<svg") :], count=1, flags=re.DOTALL)
    return Drawn(
        kind,
        KINDS[kind].title,
        KINDS[kind].reading,
        Markup(re.sub(r"<[^>]+>", _slimmed, svg)),
        figure.get_figwidth(),
    )


def _slimmed(tag: re.Match[str]) -> str:
    """Without what the page's style sheet says, digits that no screen shows, and clashing ids."""
    text = re.sub(r' xmlns(:\w+)?="[^"]*"|(?<=^<g) id="[^"]*"|font-family:[^;"]*;? ?', "", tag[0])
    return re.sub(r"\s+", " ", re.sub(r"(\.\d\d)\d+", r"\1", text))


def _slider(summary: Summary) -> dict[str, Any] | None:
    """Each cell as the text to show at each step."""
    table = summary.get("tables", {}).get("threshold")
    if table is None:
        return None
    whole = all(abs(count - round(count)) < 1e-6 for cell in SLIDER[1:5] for count in table[cell])
    forms = (
        dict.fromkeys(SLIDER, ".3f")
        | dict.fromkeys(SLIDER[1:5], ",.0f" if whole else ",.1f")
        | {"threshold": ".4g"}
    )
    steps = table["threshold"]
    positive = summary["classes"].index(summary["pos_label"])
    start = 0.5 if "net_benefit" in table else steps[len(steps) // 2]
    if summary["costs"] and "net_benefit" in table:  # where both calls cost the same
        regret = [costs[1 - k] - costs[k] for k, costs in enumerate(summary["costs"])]
        start = regret[1 - positive] / (sum(regret) or 1)
    start = float(summary.get("final_settings", {}).get("threshold", start))
    return {
        "cells": {
            n: ["-" if v is None else format(v, forms[n]) for v in table[n]]
            for n in SLIDER
            if n in table
        },
        "start": min(range(len(steps)), key=lambda k: abs(steps[k] - start)),
        "positive": spelling(summary["classes"][positive]),
        "negative": spelling(summary["classes"][1 - positive]),
    }
