"""Which checks there are, and running those that are not muted."""

from collections.abc import Callable, Collection, Iterable, Sequence
from typing import Any

from heldout.analyses.checks import batch_effect, miscalibrated, shift, target_leak, undeclared_time
from heldout.analyses.checks.cells import (
    FAR_VALUES,
    INFINITE_VALUES,
    SIMILAR_LABELS,
    check_far_values,
    check_infinite_values,
    check_similar_labels,
)
from heldout.analyses.checks.classes import (
    CLASS_IMBALANCE,
    RARE_CLASS,
    REVERSED_SCORES,
    check_class_imbalance,
    check_rare_class,
    check_reversed_scores,
)
from heldout.analyses.checks.copies import (
    CONFLICTING_LABELS,
    DUPLICATE_ROWS,
    check_conflicting_labels,
    check_duplicate_rows,
)
from heldout.analyses.checks.entities import (
    IDENTIFIER_COLUMN,
    REPEATED_ENTITY,
    check_identifier_column,
    check_repeated_entity,
)
from heldout.analyses.checks.evidence import Evidence, NewRows
from heldout.analyses.checks.findings import SEVERITIES, Finding
from heldout.analyses.checks.fit import (
    OVERFITTING,
    UNDERFITTING,
    check_overfitting,
    check_underfitting,
)
from heldout.analyses.checks.periods import (
    OVERLAPPING_LABELS,
    WORSENING_SCORE,
    check_overlapping_labels,
    check_worsening_score,
)
from heldout.analyses.checks.scores import (
    FEW_GROUPS,
    MODEL_FAILED,
    NO_BETTER_THAN_BASELINE,
    OPTIMISTIC_BOOTSTRAP,
    check_few_groups,
    check_model_failed,
    check_no_better_than_baseline,
    check_optimistic_bootstrap,
)
from heldout.analyses.checks.target_leak import NEAR_PERFECT_SCORE, check_near_perfect_score
from heldout.analyses.checks.test_rows import (
    BELOW_PROMISE,
    MISSED_SENSITIVITY,
    TEST_OVERLAP,
    TEST_REUSED,
    check_below_promise,
    check_missed_sensitivity,
    check_test_overlap,
    check_test_reused,
)
from heldout.errors import unknown

Checks = dict[str, Callable[[Any], Iterable[Finding]]]
"""By the code of its findings, each check of the ``Evidence``, or of ``NewRows``."""

OF_DATA: Checks = {
    target_leak.TARGET_LEAK: target_leak.check_target_leak,
    batch_effect.BATCH_EFFECT: batch_effect.check_batch_effect,
    REPEATED_ENTITY: check_repeated_entity,
    IDENTIFIER_COLUMN: check_identifier_column,
    undeclared_time.UNDECLARED_TIME: undeclared_time.check_undeclared_time,
    OVERLAPPING_LABELS: check_overlapping_labels,
    DUPLICATE_ROWS: check_duplicate_rows,
    CONFLICTING_LABELS: check_conflicting_labels,
    SIMILAR_LABELS: check_similar_labels,
    INFINITE_VALUES: check_infinite_values,
    FAR_VALUES: check_far_values,
}
OF_SCORES: Checks = {
    REVERSED_SCORES: check_reversed_scores,
    MODEL_FAILED: check_model_failed,
    OPTIMISTIC_BOOTSTRAP: check_optimistic_bootstrap,
    NO_BETTER_THAN_BASELINE: check_no_better_than_baseline,
    WORSENING_SCORE: check_worsening_score,
    NEAR_PERFECT_SCORE: check_near_perfect_score,
    miscalibrated.MISCALIBRATED: miscalibrated.check_miscalibrated,
    CLASS_IMBALANCE: check_class_imbalance,
    RARE_CLASS: check_rare_class,
    FEW_GROUPS: check_few_groups,
}
OF_SOME_TASKS = (REVERSED_SCORES, miscalibrated.MISCALIBRATED, CLASS_IMBALANCE, RARE_CLASS)
"""These run only for a task that lists them."""
OF_FIT: Checks = {
    OVERFITTING: check_overfitting,
    UNDERFITTING: check_underfitting,
}
OF_TEST: Checks = {
    TEST_OVERLAP: check_test_overlap,
    BELOW_PROMISE: check_below_promise,
    MISSED_SENSITIVITY: check_missed_sensitivity,
    TEST_REUSED: check_test_reused,
    shift.TEST_SHIFT: shift.check_test_shift,
    FAR_VALUES: check_far_values,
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
        findings = [each for each in findings if each.code != NEAR_PERFECT_SCORE]
    return most_serious_first(findings)


def most_serious_first(findings: Iterable[Finding]) -> list[Finding]:
    return sorted(findings, key=lambda finding: SEVERITIES.index(finding.severity))
