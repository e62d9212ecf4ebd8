"""``identifier-column``: a feature that names its row."""

from collections.abc import Iterator

from heldout.checks.evidence import Evidence
from heldout.checks.survey import FEWEST_ROWS
from heldout.errors import quote, shell_word
from heldout.summary.findings import Finding, Severity

CODE = "identifier-column"
TELLING = 0.3


def check(evidence: Evidence) -> Iterator[Finding]:
    survey = evidence.survey
    for column in survey.identifiers:
        message = (
            f"Column {quote(column.name)} looks like an identifier: it has "
            f"{len(column.sizes):,} values in {column.sizes.sum():,} rows."
        )
        power = survey.power(column) if len(survey.rows) >= FEWEST_ROWS else 0
        if power >= TELLING:
            message += (
                f" Yet it predicts {power:.0%} of the variation in the target, as it will not for "
                "new rows."
            )
        advice = f"Leave it out: --drop {shell_word(column.name)}."
        severity: Severity = "error" if power >= TELLING and column.keyed else "warning"
        yield Finding(CODE, severity, message, advice, (column.name,))
