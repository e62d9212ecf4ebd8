"""``test-reused``: a test set that has been used to choose among models."""

from collections.abc import Iterator

from heldout.checks.new_rows.evidence import NewRows
from heldout.summary.findings import Finding

CODE = "test-reused"
WORN_OUT = 5


def check(new: NewRows) -> Iterator[Finding]:
    if new.uses > 1:
        advice = "Choose with heldout evaluate, and test once."
        if new.uses >= WORN_OUT:
            advice = (
                "No interval allows for models built on what earlier tests showed: a final figure "
                "needs fresh data."
            )
        yield Finding(
            CODE,
            "warning",
            f"{new.uses} distinct models have now been scored on these rows, and the best of them "
            f"will look better than it is. The intervals are widened to hold for all {new.uses} "
            "at once.",
            advice,
        )
