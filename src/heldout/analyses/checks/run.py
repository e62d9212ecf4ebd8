"""Which checks there are, and running those that are not muted."""

from collections.abc import Callable, Collection, Iterable, Sequence
from typing import Any

from heldout.analyses.checks.cells import (
    check_far_values,
    check_infinite_values,
    check_similar_labels,
)
from heldout.analyses.checks.classes import (
    check_class_imbalance,
    check_miscalibrated,
    check_rare_class,
    check_reversed_scores,
)
from heldout.analyses.checks.copies import check_conflicting_labels, check_duplicate_rows
from heldout.analyses.checks.entities import (
    check_batch_effect,
    check_identifier_column,
    check_repeated_entity,
)
from heldout.analyses.checks.evidence import BesideTraining, Evidence
from heldout.analyses.checks.findings import SEVERITIES, Finding
from heldout.analyses.checks.follow_up import (
    check_miscalibrated_risks,
    check_reversed_risks,
    check_undeclared_event,
)
from heldout.analyses.checks.scores import (
    check_few_groups,
    check_model_failed,
    check_no_better_than_baseline,
    check_optimistic_bootstrap,
    check_overfitting,
    check_underfitting,
)
from heldout.analyses.checks.series import check_same_period, check_undeclared_series
from heldout.analyses.checks.shift import check_test_shift
from heldout.analyses.checks.target_leak import check_near_perfect_score, check_target_leak
from heldout.analyses.checks.test_rows import (
    check_below_promise,
    check_missed_sensitivity,
    check_test_overlap,
    check_test_reused,
)
from heldout.analyses.checks.times import (
    check_overlapping_labels,
    check_undeclared_time,
    check_worsening_score,
)
from heldout.errors import unknown

Checks = dict[str, Callable[[Any], Iterable[Finding]]]
"""By the code of its findings, each check of the ``Evidence``, or of ``NewRows``."""

OF_DATA: Checks = {
    "target-leak": check_target_leak,
    "batch-effect": check_batch_effect,
    "repeated-entity": check_repeated_entity,
    "identifier-column": check_identifier_column,
    "undeclared-time": check_undeclared_time,
    "undeclared-event": check_undeclared_event,
    "undeclared-series": check_undeclared_series,
    "same-period": check_same_period,
    "overlapping-labels": check_overlapping_labels,
    "duplicate-rows": check_duplicate_rows,
    "conflicting-labels": check_conflicting_labels,
    "similar-labels": check_similar_labels,
    "infinite-values": check_infinite_values,
    "far-values": check_far_values,
}
OF_SCORES: Checks = {
    "reversed-scores": check_reversed_scores,
    "model-failed": check_model_failed,
    "optimistic-bootstrap": check_optimistic_bootstrap,
    "no-better-than-baseline": check_no_better_than_baseline,
    "worsening-score": check_worsening_score,
    "near-perfect-score": check_near_perfect_score,
    "miscalibrated": check_miscalibrated,
    "class-imbalance": check_class_imbalance,
    "rare-class": check_rare_class,
    "few-groups": check_few_groups,
}
OF_SOME_TASKS = ("reversed-scores", "miscalibrated", "class-imbalance", "rare-class")
"""These run only for a task that lists them."""
OF_RISKS: Checks = {
    "reversed-scores": check_reversed_risks,
    "miscalibrated": check_miscalibrated_risks,
}
"""These stand in for the checks of the same codes, where the target is a time to an event."""
OF_FIT: Checks = {"overfitting": check_overfitting, "underfitting": check_underfitting}
OF_TEST: Checks = {
    "test-overlap": check_test_overlap,
    "below-promise": check_below_promise,
    "missed-sensitivity": check_missed_sensitivity,
    "test-reused": check_test_reused,
    "test-shift": check_test_shift,
    "far-values": check_far_values,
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
    checks: Checks, subject: Evidence | BesideTraining, muted: Collection[str]
) -> list[Finding]:
    """Run the checks that suit the task, and are not muted."""
    findings: list[Finding] = []
    for code, check in checks.items():
        suits = code not in OF_SOME_TASKS or code in subject.data.task.checks
        if subject.data.target.event is not None:
            check = OF_RISKS.get(code, check)
        if suits and code not in muted:
            findings.extend(check(subject))
    if any(finding.severity == "error" for finding in findings):  # which explains such a score
        findings = [each for each in findings if each.code != "near-perfect-score"]
    return most_serious_first(findings)


def most_serious_first(findings: Iterable[Finding]) -> list[Finding]:
    return sorted(findings, key=lambda finding: SEVERITIES.index(finding.severity))
