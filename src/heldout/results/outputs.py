"""The ways in which a result or a diagnosis is shown. All come from its JSON."""

from collections.abc import Mapping
from typing import Any

from heldout.report.content import page_of
from heldout.report.markdown import as_markdown
from heldout.report.terminal import as_text
from heldout.storage.summary import as_json


class Outputs:
    _summary: Mapping[str, Any]
    _origin: Mapping[str, Any] = {}
    """The ``command`` that made it, and its options for ``reading``."""

    def to_dict(self) -> dict[str, Any]:
        """The same as ``--json`` and ``result.json``."""
        return as_json(self._json())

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
        return {"command": None, "reading": None, **self._summary, **self._origin}

    def _repr_html_(self) -> str:
        from heldout.report.html import as_frame

        return as_frame(self._json())

    def __repr__(self) -> str:
        return as_text(page_of(self._summary))
