"""``identifier-column``: a feature that names its row."""

from collections.abc import Iterator

from heldout.checks.evidence import Evidence
from heldout.checks.survey import MIN_ROWS
from heldout.errors import quote, shell_word
from heldout.summary.findings import Finding, Severity

CODE = "identifier-column"
PREDICTIVE_FROM = 0.3
"""A share of the target's variance."""


def check(evidence: Evidence) -> Iterator[Finding]:
    survey = evidence.survey
    for column in survey.identifiers:
        message = (
            f"Column {quote(column.name)} looks like an identifier: it has "
            f"{len(column.counts):,} values in {column.counts.sum():,} rows."
        )
        severity: Severity = "warning"
        r2 = survey.held_out_r2(column) if len(survey.rows) >= MIN_ROWS else 0
        if r2 >= PREDICTIVE_FROM:
            message += (
                f" Yet it predicts {r2:.0%} of the variation in the target, as it will not for "
                "new rows."
            )
            if column.is_named_like_key:
                severity = "error"
        advice = f"Leave it out: --drop {shell_word(column.name)}."
        yield Finding(CODE, severity, message, advice, (column.name,))
