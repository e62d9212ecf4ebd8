"""``missed-sensitivity``: the model finds fewer of the positive rows than it was tuned to."""

from collections.abc import Iterator

from heldout.checks.new_rows.evidence import NewRows
from heldout.digits import significant, with_interval
from heldout.summary.findings import Finding

CODE = "missed-sensitivity"


def check(new: NewRows) -> Iterator[Finding]:
    if new.sensitivity is None:
        return
    wanted, found = new.sensitivity
    if found.upper < wanted:
        yield Finding(
            CODE,
            "warning",
            f"The threshold was tuned for a sensitivity of {significant(wanted)}, and on these "
            f"rows it is {with_interval(found)}.",
            "Tune the threshold again, on rows like these. These rows then test it no longer.",
        )
