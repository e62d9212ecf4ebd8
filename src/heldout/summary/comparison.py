"""The summary of ``heldout compare``. It is printed, and never stored."""

from typing import Literal

from msgspec import Struct

from heldout.inference.scores import Comparison
from heldout.plain_data import Level, Number, PositiveCount
from heldout.summary.findings import Finding


class ComparedRun(Struct, frozen=True):
    """A run's chosen model, with its score on the paired rows, corrected for the choice."""

    name: str
    model: str
    estimate: Number
    changes: list[str]
    """How the first run differs from this one."""
    errors: list[Finding]


class ComparisonSummary(Struct, frozen=True):
    format: PositiveCount
    kind: Literal["compare"]
    metric: str
    greater_is_better: bool
    level: Level
    margin: float | None
    rows: PositiveCount
    runs: list[ComparedRun]
    comparisons: list[Comparison]
    """The first run minus each of the others."""
    notes: list[str]

    def worst_case(self, row: Comparison) -> float:
        """Return how much worse the first run may be, by the interval. It is negative if better."""
        return -row.lower if self.greater_is_better else row.upper
