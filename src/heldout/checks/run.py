"""Which checks there are, and running those that are not muted."""

from collections.abc import Collection, Iterable, Sequence
from types import ModuleType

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

OF_DATA = (
    target_leak,
    batch_effect,
    repeated_entity,
    identifier_column,
    undeclared_time,
    overlapping_labels,
    duplicate_rows,
    conflicting_labels,
    similar_labels,
    infinite_values,
    far_values,
)
OF_SCORES = (
    reversed_scores,
    model_failed,
    optimistic_bootstrap,
    no_better_than_baseline,
    worsening_score,
    near_perfect_score,
    miscalibrated,
    class_imbalance,
    rare_class,
    few_groups,
)
OF_SOME_TASKS = (reversed_scores, miscalibrated, class_imbalance, rare_class)
"""These run only for a task that lists them."""
OF_FIT = (overfitting, underfitting)
OF_TEST = (overlap, broken_promise, missed_sensitivity, reuse, shift, far_values)
ALL = (*OF_DATA, *OF_SCORES, *OF_FIT)
CODES = list(dict.fromkeys(module.CODE for module in (*ALL, *OF_TEST)))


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
    modules: Iterable[ModuleType], subject: Evidence | NewRows, muted: Collection[str]
) -> list[Finding]:
    """Run the checks that are not muted. Each is a module with a ``CODE`` and a ``check``."""
    findings: list[Finding] = []
    for module in modules:
        suits = module not in OF_SOME_TASKS or module.CODE in subject.data.task.checks
        if suits and module.CODE not in muted:
            findings.extend(module.check(subject))
    if any(finding.severity == "error" for finding in findings):  # which explains such a score
        findings = [each for each in findings if each.code != near_perfect_score.CODE]
    return most_serious_first(findings)


def most_serious_first(findings: Iterable[Finding]) -> list[Finding]:
    return sorted(findings, key=lambda finding: SEVERITIES.index(finding.severity))
