"""``below-promise``: the score on new rows has left the range that was promised."""

from collections.abc import Iterator

from heldout.checks.new_rows.evidence import NewRows
from heldout.digits import with_interval
from heldout.errors import series
from heldout.summary.findings import Finding

CODE = "below-promise"


def check(new: NewRows) -> Iterator[Finding]:
    where = [f"in {score.period}" for score in new.periods if score.verdict == "worse"]
    if new.promise.verdict == "worse":
        where.insert(0, "over all rows")
    if where:
        yield Finding(
            CODE,
            "warning",
            f"The score is worse than the promised {with_interval(new.promise)} by more than "
            f"chance explains, {series(where, limit=4)}.",
            "Either the data has changed, and the model needs refitting, or the training data "
            "had a leak.",
        )
