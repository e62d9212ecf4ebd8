"""What the summaries of a result and of a diagnosis have in common."""

from typing import Literal

import numpy as np
from msgspec import Struct

from heldout.dataset.target import Target
from heldout.splits.splits import SplitKind
from heldout.summary.findings import Finding
from heldout.summary.values import Count, Label, Level, PositiveCount
from heldout.tables.reading import Reading

Verb = Literal["evaluate", "tree", "score", "test", "diagnose", "monitor"]
Unit = Literal["rows", "distinct rows", "groups", "blocks of time"]


class RoleColumns(Struct, frozen=True, omit_defaults=True):
    """For each declared role, the name of its column, or True where an array was given."""

    groups: str | bool | None = None
    time: str | bool | None = None
    sample_weight: str | bool | None = None

    def declared(self) -> dict[str, str | bool]:
        """Return the declared roles, by the keyword that declares each."""
        roles = {"groups": self.groups, "time": self.time, "sample_weight": self.sample_weight}
        return {role: column for role, column in roles.items() if column is not None}


class SplitScheme(Struct, frozen=True):
    kind: SplitKind
    description: str
    count: PositiveCount
    repeats: PositiveCount
    test_share: float
    units: Count
    """How many independent units were held out."""
    unit: Unit

    @property
    def uses_training_scores(self) -> bool:
        """Whether this is a bootstrap whose estimate is not simply the out-of-bag one."""
        return self.kind == "bootstrap" and "out-of-bag" not in self.description


class SetUp(Struct, frozen=True):
    """What ran, on what data, and what the checks found."""

    format: PositiveCount
    kind: Verb
    id: str
    """Equal for two runs exactly if they give the same result."""
    command: str | None
    """The command line. It is None for a run from Python."""
    reading: Reading | None
    """None for a frame that came from no file, unless it had text with a notation."""
    versions: dict[str, str]
    seed: Count
    task: Literal["classification", "regression"]
    target: str
    rows: PositiveCount
    features: Count
    classes: list[Label] | None
    pos_label: Label | None
    costs: list[list[float]] | None
    """``costs[actual][predicted]``."""
    roles: RoleColumns
    splits: SplitScheme
    metric: str
    greater_is_better: bool
    level: Level
    assumed: list[str]
    """The options that were left for heldout to decide."""
    notes: list[str]
    muted: list[str]
    findings: list[Finding]

    @property
    def sign(self) -> int:
        """The factor that makes a greater score better."""
        return 1 if self.greater_is_better else -1

    @property
    def errors(self) -> list[Finding]:
        return [finding for finding in self.findings if finding.severity == "error"]

    def empty_target(self) -> Target:
        """Return a target with the run's classes, positive class and costs, and no rows."""
        if self.classes is None:
            return Target(np.empty(0), name=self.target)
        return Target(
            np.empty(0, dtype=np.intp),
            classes=np.array(self.classes),
            positive=None if self.pos_label is None else self.classes.index(self.pos_label),
            costs=None if self.costs is None else np.array(self.costs, dtype=float),
            name=self.target,
        )
