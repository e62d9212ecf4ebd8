"""``below-promise``: the score on new rows has left the range that was promised."""

from collections.abc import Iterator

from heldout.checks.finding import Finding
from heldout.checks.new_rows.evidence import NewRows
from heldout.digits import with_interval
from heldout.errors import series

CODE = "below-promise"


def check(new: NewRows) -> Iterator[Finding]:
    periods = [row["period"] for row in new.periods if row["verdict"] == "worse"]
    where = ["over all rows"] * (new.promise["verdict"] == "worse") + [f"in {p}" for p in periods]
    if where:
        yield Finding(
            CODE,
            "warning",
            f"The score is worse than the promised {with_interval(new.promise)} by more than "
            f"chance explains, {series(where, limit=4)}.",
            "Either the data has changed, and the model needs refitting, or the training data "
            "had a leak.",
        )
