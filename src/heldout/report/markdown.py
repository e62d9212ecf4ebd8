"""A page as GitHub's Markdown. Users' text is never read as markup."""

import re
from collections.abc import Iterator, Mapping
from typing import Any

from heldout.errors import printable
from heldout.report.page import Page, Section


def as_markdown(page: Page) -> str:
    blocks = [
        *map(_finding, page.errors),
        f"**{_text(page.headline)}**",
        _text(" ".join(page.qualifiers)),
    ]
    blocks += [
        *map(_finding, page.cautions),
        *(block for s in page.sections for block in _section(s)),
    ]
    return "\n\n".join(filter(None, blocks)) + "\n"


def _text(words: str) -> str:
    """An underscore inside a word is no markup, and stays readable."""
    return re.sub(r"[\\`*\[\]<>|$&~#@]|(?<!\w)_|_(?!\w)", r"\\\g<0>", printable(words))


def _finding(finding: Mapping[str, Any]) -> str:
    said = _text(f"{finding['message']} {finding['advice']}")
    return f"> **{finding['severity'].capitalize()}: {finding['code']}.** {said}"


def _section(section: Section) -> Iterator[str]:
    yield f"### {_text(section.title)}"
    if table := section.table:
        rows = [list(map(_text, row)) for row in (table.header, *table.rows)]
        if table.marked is not None:
            rows[table.marked + 1] = [cell and f"**{cell}**" for cell in rows[table.marked + 1]]
        rows.insert(1, ["---" if side == "l" else "---:" for side in table.align])
        yield "\n".join(f"| {' | '.join(row)} |" for row in rows)
    yield "\n".join(f"- {_text(name)}: {_text(value)}" for name, value in section.facts)
    yield from map(_text, section.text)
    yield "\n".join(f"    {printable(line)}" for line in section.listing)
