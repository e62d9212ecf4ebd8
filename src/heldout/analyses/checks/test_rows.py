"""Checks of a test: rows that were trained on or used before, and promises that were not kept."""

from collections.abc import Iterator

import numpy as np
from scipy import special

from heldout.analyses.checks.evidence import BesideTraining, NewRows, row_names
from heldout.analyses.checks.findings import Finding, Severity
from heldout.data.profile import group_hashes, with_labels
from heldout.digits import significant, with_interval
from heldout.errors import count, series

SIGNIFICANCE = 1e-3
MANY_COPIES = 0.02
"""The share of copied rows, beyond what training leads one to expect, that is an error."""
MANY_USES = 5


def check_test_overlap(new: BesideTraining) -> Iterator[Finding]:
    if new.data.target.outlook is None:  # a row of a series is known by its time
        yield from _same_rows(new)
    yield from _same_groups(new)
    yield from _same_times(new)


def are_beyond_chance(is_copy: np.ndarray, repeats: float, n_training: int) -> bool:
    """Say whether more new rows equal a training row than chance explains.

    Where the share ``repeats`` of the training rows equal each other, honest new rows will equal
    them as often. That share is itself uncertain, and twice as much for its rows coming in pairs.
    """
    at_most = min(1.0, repeats + 3 * np.sqrt(2 * repeats * (1 - repeats) / n_training))
    p_value = special.bdtrc(is_copy.sum() - 1, len(is_copy), at_most)
    return bool(is_copy.any() and p_value < SIGNIFICANCE)


def _same_rows(new: BesideTraining) -> Iterator[Finding]:
    profile = new.profile
    copied = np.isin(with_labels(profile.hashes_of(new.data.X), new.data), profile.rows)
    if not copied.any():
        return
    message = (
        f"{count(copied.sum(), 'test row')} ({copied.mean():.1%}) also appeared in the training "
        f"data; the first is row {new.source.row_in_words(int(copied.argmax()))}."
    )
    if are_beyond_chance(copied, profile.repeats, len(profile.rows)):
        excess = copied.mean() - profile.repeats
        yield _finding(new, "error" if excess >= MANY_COPIES else "warning", message, copied)
    elif profile.repeats < 0.5 and new.data.roles.time is None:  # whose own check says more
        message += " Training rows repeat each other about as often."
        yield _finding(new, "note", message, copied)


def _same_groups(new: BesideTraining) -> Iterator[Finding]:
    groups = new.data.roles.groups
    if groups is None or new.source.group_labels is None:
        return
    known = np.isin(group_hashes(new.source), new.profile.groups)
    if known.any():
        message = (
            f"The model was trained on {known.sum():,} of the {count(len(known), 'test group')}, "
            f"such as that of row {new.source.row_in_words(known[groups].argmax())}."
        )
        yield _finding(new, "error", message, known[groups], role="groups")


def _same_times(new: BesideTraining) -> Iterator[Finding]:
    time, last = new.data.roles.time, new.profile.last_time
    if time is None or last is None:
        return
    trained_on_dates, tested_on_dates = isinstance(last, str), time.dtype.kind == "M"
    if trained_on_dates != tested_on_dates:
        return
    early = time <= (np.datetime64(last) if isinstance(last, str) else last)
    if early.any():
        message = (
            f"Training data reaches up to or past the time of {count(early.sum(), 'test row')}."
        )
        yield _finding(new, "warning", message, early, role="time")


def _finding(
    new: BesideTraining,
    severity: Severity,
    message: str,
    overlapping: np.ndarray,
    role: str | None = None,
) -> Finding:
    """Make a finding that names the overlapping rows, and the role's column if it has one."""
    column = None if role is None else new.source.columns.get(role)
    rows = row_names(new.source.index, np.flatnonzero(overlapping))
    advice = "Set the test file aside before training, with heldout split."
    if severity == "note":
        advice = "Nothing needs to be fixed."
    return Finding("test-overlap", severity, message, advice, (column,) if column else (), rows)


def check_below_promise(new: NewRows) -> Iterator[Finding]:
    where = [f"in {score.period}" for score in new.periods if score.verdict == "worse"]
    if new.promise.verdict == "worse":
        where.insert(0, "over all rows")
    if where:
        yield Finding(
            "below-promise",
            "warning",
            f"The score is worse than the promised {with_interval(new.promise)} by more than "
            f"chance explains, {series(where, limit=4)}.",
            "Either the data has changed, and the model needs refitting, or the training data "
            "had a leak.",
        )


def check_missed_sensitivity(new: NewRows) -> Iterator[Finding]:
    if new.sensitivity is None:
        return
    wanted, found = new.sensitivity
    if found.upper < wanted:
        yield Finding(
            "missed-sensitivity",
            "warning",
            f"The threshold was tuned for a sensitivity of {significant(wanted)}, and on these "
            f"rows it is {with_interval(found)}.",
            "Tune the threshold again, on rows like these. These rows then test it no longer.",
        )


def check_test_reused(new: NewRows) -> Iterator[Finding]:
    if new.uses == 1:
        return
    message = (
        f"{new.uses} distinct models have now been scored on these rows, and the best of them "
        f"will look better than it is. The intervals are widened to hold for all {new.uses} "
        "at once."
    )
    if new.uses < MANY_USES:
        advice = "Choose with heldout evaluate, and test once."
    else:
        advice = (
            "No interval allows for models built on what earlier tests showed: a final figure "
            "needs fresh data."
        )
    yield Finding("test-reused", "warning", message, advice)
