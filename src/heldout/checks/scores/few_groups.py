"""``few-groups``: too few groups for an interval to be sure of its own width."""

from collections.abc import Iterator

from heldout.checks.evidence import Evidence
from heldout.errors import count
from heldout.summary.findings import Finding

CODE = "few-groups"
ENOUGH_GROUPS = 50


def check(evidence: Evidence) -> Iterator[Finding]:
    groups, column = evidence.data.roles.declared_groups, evidence.source.columns.get("groups")
    if groups is None:
        return
    tested = int(groups.max()) + 1 if evidence.board is None else evidence.board.units.count
    if tested < ENOUGH_GROUPS:
        yield Finding(
            CODE,
            "warning",
            f"The scores are based on {count(tested, 'group')}. Below about {ENOUGH_GROUPS}, an "
            "interval may miss more often than stated.",
            "More groups would help, and more rows of the same groups would not.",
            (column,) if column else (),
        )
