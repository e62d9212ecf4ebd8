"""A report before it has a medium: sentences, tables and the names of figures."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

Summary = Mapping[str, Any]


@dataclass(frozen=True)
class Table:
    header: Sequence[str]
    rows: Sequence[Sequence[str]]
    align: str
    """``l`` or ``r`` for each column."""
    marked: int | None = None
    """The row to draw the eye to."""


@dataclass(frozen=True)
class Section:
    title: str
    table: Table | None = None
    text: Sequence[str] = ()
    facts: Sequence[tuple[str, str]] = ()
    listing: Sequence[str] = ()
    """Lines whose indentation matters."""
    figures: Sequence[str] = ()
    """Kinds to draw, where the medium can and the result has them."""


@dataclass(frozen=True)
class Page:
    title: str
    headline: str
    qualifiers: Sequence[str]
    findings: Sequence[Mapping[str, Any]]
    sections: Sequence[Section]

    @property
    def errors(self) -> list[Mapping[str, Any]]:
        return [finding for finding in self.findings if finding["severity"] == "error"]

    @property
    def cautions(self) -> list[Mapping[str, Any]]:
        return [finding for finding in self.findings if finding["severity"] != "error"]
