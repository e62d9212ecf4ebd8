"""A page in the terminal. Users' text is never read as markup or as control codes."""

import io
import re
import shutil
import textwrap
from collections.abc import Iterator, Sequence
from typing import TextIO

from rich.console import Console, RenderableType
from rich.padding import Padding
from rich.table import Table as Grid
from rich.text import Text

from heldout.analyses.checks.findings import Finding
from heldout.analyses.page import Page, Section, TextTable, depth_and_text
from heldout.errors import printable

WIDTH = 80
COLOURS = {"error": "bold red", "warning": "bold yellow", "note": "bold cyan"}


def show(page: Page, file: TextIO) -> None:
    width = min(WIDTH, shutil.get_terminal_size().columns) if file.isatty() else WIDTH
    console = Console(file=file, width=width, force_jupyter=False)
    with console.capture() as captured:
        for part in _parts(page, width):
            console.print(part)
    file.write(re.sub(r" +$", "", captured.get(), flags=re.MULTILINE))


def as_text(page: Page) -> str:
    buffer = io.StringIO()
    show(page, buffer)
    return buffer.getvalue().rstrip()


def _text(words: str, style: str = "") -> Text:
    return Text(printable(words), style=style)


def _indented(part: RenderableType) -> Padding:
    return Padding(part, (0, 0, 0, 2), expand=False)


def _parts(page: Page, width: int) -> Iterator[RenderableType]:
    for finding in page.errors:
        yield from _finding(finding)
        yield ""
    yield _text(page.headline, "bold")
    if page.qualifiers:
        yield _text(" ".join(page.qualifiers))
    if page.brief_with_checks:
        yield ""
        yield _facts(page.brief_with_checks)
    for finding in page.cautions:
        yield ""
        yield from _finding(finding)
    for section in page.sections:
        yield ""
        yield from _section(section, width)
    if page.closing:
        yield ""
        yield _text(page.closing, "dim")


def _finding(finding: Finding) -> Iterator[RenderableType]:
    yield _text(f"{finding.severity.capitalize()}: {finding.code}", COLOURS[finding.severity])
    yield _indented(_text(f"{finding.message} {finding.advice}"))


def _section(section: Section, width: int) -> Iterator[RenderableType]:
    yield _text(section.title, "bold")
    if section.table is not None:
        yield _indented(_table(section.table))
    if section.facts:
        yield _facts(section.facts)
    for line in section.listing:
        yield from _listing_line(line, width)
    for paragraph in section.text:
        yield _indented(_text(paragraph))


def _facts(facts: Sequence[tuple[str, str]]) -> Padding:
    grid = Grid.grid(padding=(0, 2))
    grid.add_column(style="dim", overflow="fold")
    grid.add_column(overflow="fold")
    for fact in facts:
        grid.add_row(*map(_text, fact))
    return _indented(grid)


def _listing_line(line: str, width: int) -> Iterator[Text]:
    """Wrap one line of a tree, with its bars of depth narrowed and repeated on each part."""
    depth, text = depth_and_text(line)
    bars = "| " * min(depth, width // 4)
    parts = textwrap.wrap(printable(text), width - len(bars) - 6)
    for number, part in enumerate(parts):
        indent = "    " if number > 0 else ""
        yield Text.assemble("  ", (bars, "dim"), indent, part)


def _table(table: TextTable) -> Grid:
    grid = Grid(box=None, pad_edge=False, header_style="dim")
    for title, align in zip(table.header, table.align, strict=True):
        grid.add_column(_text(title), justify="left" if align == "l" else "right", overflow="fold")
    for place, row in enumerate(table.rows):
        grid.add_row(*map(_text, row), style="bold" if place == table.marked else None)
    return grid
