"""The ways in which a result or a diagnosis is shown. All come from its JSON."""

import copy
from collections.abc import Mapping
from typing import Any

from heldout.report.content import page_of
from heldout.report.markdown import as_markdown
from heldout.report.terminal import as_text


class Outputs:
    _summary: Mapping[str, Any]
    _command: str | None = None

    def to_dict(self) -> dict[str, Any]:
        """The same as ``--json`` and ``result.json``."""
        return copy.deepcopy(self._json())

    def to_html(self) -> str:
        """The report, as one page that needs no other file."""
        from heldout.report.html import as_html

        return as_html(self._json())

    def to_markdown(self) -> str:
        """The summary, for a pull request."""
        return as_markdown(page_of(self._summary))

    def plot(self, kind: str, *, ax: Any = None) -> Any:
        """One figure of the report, as a matplotlib figure; on ``ax`` if that is given."""
        from heldout.report.figures.catalogue import draw

        return draw(kind, self._summary, ax)

    def _json(self) -> dict[str, Any]:
        return {**self._summary, "command": self._command}

    def _repr_html_(self) -> str:
        from heldout.report.html import as_frame

        return as_frame(self._json())

    def __repr__(self) -> str:
        return as_text(page_of(self._summary))
