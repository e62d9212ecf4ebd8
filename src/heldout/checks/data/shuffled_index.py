"""``shuffled-index``: rows that were reordered after the target was taken from them."""

from collections.abc import Iterator

from heldout.checks.evidence import Evidence
from heldout.dataset.dataset import REALIGN, pairing_by_position
from heldout.summary.findings import Finding

CODE = "shuffled-index"


def check(evidence: Evidence) -> Iterator[Finding]:
    source = evidence.source
    if source.unaligned:
        yield Finding(CODE, "warning", pairing_by_position(source.unaligned, source.index), REALIGN)
