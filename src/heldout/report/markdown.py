"""A page as GitHub's Markdown. Users' text is never read as markup."""

import re
from collections.abc import Iterator, Sequence

from heldout.analyses.checks.findings import Finding
from heldout.analyses.page import Page, Section, TextTable
from heldout.errors import printable


def as_markdown(page: Page) -> str:
    blocks = [_finding(finding) for finding in page.errors]
    blocks.append(f"**{_escaped(page.headline)}**")
    blocks.append(_escaped(" ".join(page.qualifiers)))
    blocks.append(_facts(page.brief_with_checks))
    blocks += [_finding(finding) for finding in page.cautions]
    for section in page.sections:
        blocks += _section(section)
    return "\n\n".join(block for block in blocks if block) + "\n"


def _escaped(text: str) -> str:
    """Escape all that could be markup. An underscore inside a word cannot, and stays readable."""
    return re.sub(r"[\\`*\[\]<>|$&~#@]|(?<!\w)_|_(?!\w)", r"\\\g<0>", printable(text))


def _finding(finding: Finding) -> str:
    text = _escaped(f"{finding.message} {finding.advice}")
    return f"> **{finding.severity.capitalize()}: {finding.code}.** {text}"


def _section(section: Section) -> Iterator[str]:
    yield f"### {_escaped(section.title)}"
    if section.table is not None:
        yield _table(section.table)
    yield _facts(section.facts)
    yield from map(_escaped, section.text)
    yield "\n".join(f"    {printable(line)}" for line in section.listing)


def _facts(facts: Sequence[tuple[str, str]]) -> str:
    return "\n".join(f"- {_escaped(name)}: {_escaped(value)}" for name, value in facts)


def _table(table: TextTable) -> str:
    header = [_escaped(title) for title in table.header]
    rule = ["---" if side == "l" else "---:" for side in table.align]
    rows = [[_escaped(cell) for cell in row] for row in table.rows]
    if table.marked is not None:
        rows[table.marked] = [f"**{cell}**" if cell else "" for cell in rows[table.marked]]
    return "\n".join(f"| {' | '.join(row)} |" for row in (header, rule, *rows))
