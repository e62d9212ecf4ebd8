"""``test-overlap``: test rows, groups or times that the model was trained on."""

from collections.abc import Iterator

import numpy as np
from scipy import special

from heldout.checks.new_rows.evidence import NewRows
from heldout.dataset.profile import group_hashes, with_labels
from heldout.errors import count
from heldout.summary.findings import MOST_ROWS, Finding, Severity

CODE = "test-overlap"
SIGNIFICANCE = 1e-3
MANY_COPIES = 0.02
"""The share of copied rows, beyond what training leads one to expect, that is an error."""
ADVICE = "Set the test file aside before training, with heldout split."


def check(new: NewRows) -> Iterator[Finding]:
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


def _same_rows(new: NewRows) -> Iterator[Finding]:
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


def _same_groups(new: NewRows) -> Iterator[Finding]:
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


def _same_times(new: NewRows) -> Iterator[Finding]:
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
    new: NewRows, severity: Severity, message: str, overlapping: np.ndarray, role: str | None = None
) -> Finding:
    """Make a finding that names the overlapping rows, and the role's column if it has one."""
    column = None if role is None else new.source.columns.get(role)
    rows = new.source.index[overlapping][:MOST_ROWS].tolist()
    advice = "Nothing needs to be fixed." if severity == "note" else ADVICE
    return Finding(CODE, severity, message, advice, (column,) if column else (), tuple(rows))
