"""Which checks there are, and running those that are not muted."""

from collections.abc import Callable, Collection, Iterable, Sequence
from typing import Any

from heldout.checks import far_values
from heldout.checks.data import (
    batch_effect,
    conflicting_labels,
    duplicate_rows,
    identifier_column,
    infinite_values,
    overlapping_labels,
    repeated_entity,
    similar_labels,
    target_leak,
    undeclared_time,
)
from heldout.checks.evidence import Evidence
from heldout.checks.new_rows import broken_promise, missed_sensitivity, overlap, reuse, shift
from heldout.checks.new_rows.evidence import NewRows
from heldout.checks.scores import (
    class_imbalance,
    few_groups,
    miscalibrated,
    model_failed,
    near_perfect_score,
    no_better_than_baseline,
    optimistic_bootstrap,
    overfitting,
    rare_class,
    reversed_scores,
    underfitting,
    worsening_score,
)
from heldout.errors import unknown
from heldout.summary.findings import SEVERITIES, Finding

Checks = dict[str, Callable[[Any], Iterable[Finding]]]
"""By the code of its findings, each check of the ``Evidence``, or of ``NewRows``."""

OF_DATA: Checks = {
    target_leak.CODE: target_leak.check,
    batch_effect.CODE: batch_effect.check,
    repeated_entity.CODE: repeated_entity.check,
    identifier_column.CODE: identifier_column.check,
    undeclared_time.CODE: undeclared_time.check,
    overlapping_labels.CODE: overlapping_labels.check,
    duplicate_rows.CODE: duplicate_rows.check,
    conflicting_labels.CODE: conflicting_labels.check,
    similar_labels.CODE: similar_labels.check,
    infinite_values.CODE: infinite_values.check,
    far_values.CODE: far_values.check,
}
OF_SCORES: Checks = {
    reversed_scores.CODE: reversed_scores.check,
    model_failed.CODE: model_failed.check,
    optimistic_bootstrap.CODE: optimistic_bootstrap.check,
    no_better_than_baseline.CODE: no_better_than_baseline.check,
    worsening_score.CODE: worsening_score.check,
    near_perfect_score.CODE: near_perfect_score.check,
    miscalibrated.CODE: miscalibrated.check,
    class_imbalance.CODE: class_imbalance.check,
    rare_class.CODE: rare_class.check,
    few_groups.CODE: few_groups.check,
}
OF_SOME_TASKS = (reversed_scores.CODE, miscalibrated.CODE, class_imbalance.CODE, rare_class.CODE)
"""These run only for a task that lists them."""
OF_FIT: Checks = {
    overfitting.CODE: overfitting.check,
    underfitting.CODE: underfitting.check,
}
OF_TEST: Checks = {
    overlap.CODE: overlap.check,
    broken_promise.CODE: broken_promise.check,
    missed_sensitivity.CODE: missed_sensitivity.check,
    reuse.CODE: reuse.check,
    shift.CODE: shift.check,
    far_values.CODE: far_values.check,
}
ALL = OF_DATA | OF_SCORES | OF_FIT
CODES = list(ALL | OF_TEST)


def muted_codes(mute: str | Sequence[str]) -> tuple[str, ...]:
    """Check the codes that a user gave, and return them in order, with ``"all"`` spelled out."""
    given = [mute] if isinstance(mute, str) else list(mute)
    for code in given:
        if code not in (*CODES, "all"):
            raise unknown("finding", code, CODES)
    if "all" in given:
        return tuple(CODES)
    return tuple(code for code in CODES if code in given)


def run_checks(
    checks: Checks, subject: Evidence | NewRows, muted: Collection[str]
) -> list[Finding]:
    """Run the checks that suit the task, and are not muted."""
    findings: list[Finding] = []
    for code, check in checks.items():
        suits = code not in OF_SOME_TASKS or code in subject.data.task.checks
        if suits and code not in muted:
            findings.extend(check(subject))
    if any(finding.severity == "error" for finding in findings):  # which explains such a score
        findings = [each for each in findings if each.code != near_perfect_score.CODE]
    return most_serious_first(findings)


def most_serious_first(findings: Iterable[Finding]) -> list[Finding]:
    return sorted(findings, key=lambda finding: SEVERITIES.index(finding.severity))
