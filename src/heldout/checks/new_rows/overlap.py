"""``test-overlap``: test rows, groups or times that the model was trained on."""

from collections.abc import Iterator

import numpy as np
from scipy import special

from heldout.checks.new_rows.evidence import NewRows
from heldout.dataset.profile import group_hashes, labelled_hashes
from heldout.errors import count, quoted
from heldout.summary.findings import MOST_ROWS, Finding, Severity

CODE = "test-overlap"
MANY = 0.02
ADVICE = "Set the test file aside before training, with heldout split."


def check(new: NewRows) -> Iterator[Finding]:
    data, training = new.data, new.training

    def finding(severity: Severity, message: str, rows: np.ndarray, role: str = "") -> Finding:
        column, names = new.source.columns.get(role), new.source.index[rows][:MOST_ROWS].tolist()
        advice = "Nothing needs mending." if severity == "note" else ADVICE
        return Finding(CODE, severity, message, advice, (column,) if column else (), tuple(names))

    kinds = {name: training.kinds[name] for name in training.compared}
    seen = np.isin(labelled_hashes(data, kinds), training.rows)
    # Where training rows often equal each other, honest new rows will equal them as often.
    surprising = special.bdtrc(seen.sum() - 1, len(seen), training.repeats) < 1e-3
    if seen.any() and (surprising or training.repeats < 0.5):
        message = (
            f"{count(seen.sum(), 'test row')} ({seen.mean():.1%}) also stood in the training data; "
            f"the first is row {new.source.index[seen.argmax()]}."
        )
        if not surprising:
            yield finding(
                "note", f"{message} Training rows repeat each other about as often.", seen
            )
        else:
            yield finding(
                "error" if seen.mean() - training.repeats >= MANY else "warning", message, seen
            )
    if data.roles.groups is not None and new.source.group_labels is not None:
        known = np.isin(group_hashes(new.source), training.groups)
        if known.any():
            message = (
                f"The model was trained on {known.sum():,} of the "
                f"{count(len(known), 'test group')}: "
                f"{quoted(new.source.group_labels[known], limit=4)}."
            )
            yield finding("error", message, known[data.roles.groups], "groups")
    time, last = data.roles.time, training.last_time
    if time is not None and last is not None and isinstance(last, str) == (time.dtype.kind == "M"):
        early = time <= (np.datetime64(last) if isinstance(last, str) else last)
        if early.any():
            message = (
                f"Training data reaches up to or past the time of {count(early.sum(), 'test row')}."
            )
            yield finding("warning", message, early, "time")
