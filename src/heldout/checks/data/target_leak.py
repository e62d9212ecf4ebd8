"""``target-leak``: a column, or where it is missing, all but gives the target away."""

from collections.abc import Iterator

import numpy as np

from heldout.checks.data import batch_effect, repeated_entity
from heldout.checks.evidence import Evidence
from heldout.checks.survey import FEWEST_ROWS, ColumnSample, Survey
from heldout.errors import quote, shell_word
from heldout.summary.findings import Finding, Severity

CODE = "target-leak"
CERTAIN, SUSPECT, STANDS_OUT = 0.96, 0.75, 3.5
"""Shares of the variance. Strong honest predictors reach ``SUSPECT`` too, but they come with
others nearly as good: a suspect must leave this many times less unexplained than the next."""


def check(evidence: Evidence) -> Iterator[Finding]:
    survey = evidence.survey
    if len(survey.rows) < FEWEST_ROWS or np.count_nonzero(survey.outcome[:, 0] > 0) < 3:
        return
    entities = repeated_entity.suspects(survey)
    apart = [
        *survey.identifiers,
        *entities,
        *(column for column, _ in batch_effect.batches(survey)),
    ]
    units = repeated_entity.as_groups(entities[0]) if entities else None
    powers = {c: survey.power(c, units) for c in survey.features if c not in apart}
    honest = sorted((p for p in powers.values() if p < CERTAIN), reverse=True)
    for column in survey.features:
        found, gap = powers.get(column, 0), _given_away_by_gaps(survey, column)
        said = (
            f"alone predicts {min(found, 1):.0%} of the variation in "
            f"{quote(survey.data.target.name)} on held-out rows"
        )
        if gap is not None:
            yield _finding(column, *gap)
        elif found >= CERTAIN:
            yield _finding(column, "error", f"{said}.")
        elif (
            found >= (SUSPECT if survey.data.target.n_classes else 0.9)
            and len(honest) > 2
            and 1 - honest[1] >= STANDS_OUT * (1 - found)
        ):
            yield _finding(
                column, "warning", f"{said}; the next best column predicts {max(0, honest[1]):.0%}."
            )


def _given_away_by_gaps(survey: Survey, column: ColumnSample) -> tuple[Severity, str] | None:
    missing, target = np.isnan(column.values), survey.data.target
    y = target.values[survey.rows]
    if min(missing.sum(), (~missing).sum()) < 10:
        return None
    if not target.n_classes:
        low, high = sorted((y[missing], y[~missing]), key=np.median)
        if missing.mean() * (1 - missing.mean()) > 0.09 and np.quantile(low, 0.98) < np.quantile(
            high, 0.02
        ):
            cut = np.quantile(low, 0.98)
            return (
                "warning",
                f"is empty on one side of {quote(target.name)} = {cut:.4g}, and filled on the "
                "other.",
            )
    # Among many classes it is common, and honest, that some measurement does not apply to one.
    for side, state in ((~missing, "filled"), (missing, "empty")) if target.n_classes == 2 else ():
        k = int(y[side].mean() > y.mean())
        caught, strays = side[y == k].mean(), side[y != k].mean()
        if caught - strays >= 0.85 or (caught >= 0.6 and strays <= 0.01):
            own, other = (quote(target.class_names[each]) for each in (k, 1 - k))
            severity: Severity = "error" if caught - strays >= 0.95 else "warning"
            return (
                severity,
                f"is {state} in {caught:.0%} of the {own} rows, and in {strays:.0%} of the "
                f"{other} rows.",
            )
    return None


def _finding(column: ColumnSample, severity: Severity, evidence: str) -> Finding:
    advice = (
        f"If it is not known before the outcome, leave it out: --drop {shell_word(column.name)}. "
        f"If it is, pass --mute {CODE}."
    )
    return Finding(
        CODE, severity, f"Column {quote(column.name)} {evidence}", advice, (column.name,)
    )
