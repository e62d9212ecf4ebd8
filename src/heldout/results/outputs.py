"""The ways in which a result or a diagnosis is shown. All are made from its summary."""

from abc import ABC, abstractmethod
from typing import Any

from heldout.analyses.summary import Summary, draw
from heldout.plain_data import as_json
from heldout.report.content import page_of
from heldout.report.markdown import as_markdown
from heldout.report.terminal import as_text


class Outputs(ABC):
    # What draws is imported where it is used, so that nothing else waits for matplotlib.

    @property
    @abstractmethod
    def _summary(self) -> Summary: ...

    def to_dict(self) -> dict[str, Any]:
        """Return the summary as plain data: the same as ``--json`` and ``result.json``."""
        return as_json(self._summary)

    def to_html(self) -> str:
        """Return the report, as one page that needs no other file."""
        from heldout.report.html import as_html

        return as_html(self._summary)

    def to_markdown(self) -> str:
        """Return what the command prints as Markdown, for a pull request."""
        return as_markdown(page_of(self._summary))

    def plot(self, kind: str, *, ax: Any = None) -> Any:
        """Return one figure of the report as a matplotlib figure, drawn on ``ax`` if given."""

        return draw(kind, self._summary, ax)

    def _repr_html_(self) -> str:
        from heldout.report.html import as_iframe

        return as_iframe(self._summary)

    def __repr__(self) -> str:
        return as_text(page_of(self._summary))
