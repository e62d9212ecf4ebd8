"""``test-reused``: a test set that has been used to choose among models."""

from collections.abc import Iterator

from heldout.checks.new_rows.evidence import NewRows
from heldout.summary.findings import Finding

CODE = "test-reused"
MANY_USES = 5


def check(new: NewRows) -> Iterator[Finding]:
    if new.uses == 1:
        return
    message = (
        f"{new.uses} distinct models have now been scored on these rows, and the best of them "
        f"will look better than it is. The intervals are widened to hold for all {new.uses} "
        "at once."
    )
    if new.uses < MANY_USES:
        advice = "Choose with heldout evaluate, and test once."
    else:
        advice = (
            "No interval allows for models built on what earlier tests showed: a final figure "
            "needs fresh data."
        )
    yield Finding(CODE, "warning", message, advice)
