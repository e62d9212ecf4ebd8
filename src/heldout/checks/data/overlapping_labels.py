"""``overlapping-labels``: a target that sums up a window of later times, and too short a gap.

Then the last training labels reach into the test period. From one time to the next, such a target
changes by what enters its window, and changes back when that leaves: one window later.
"""

from collections.abc import Iterator

import numpy as np

from heldout.checks.evidence import Evidence
from heldout.checks.series import Series
from heldout.checks.trials import after_trial
from heldout.errors import quote
from heldout.summary.findings import Finding

CODE = "overlapping-labels"
LONGEST_WINDOW, MOST_ROWS = 400, 200_000
LEAST_REVERSAL = 0.15
"""The correlation of changes one window apart is -0.5 for a sum, and less for "any event"."""
STANDS_OUT = 2
"""Seasons also reverse changes, but at many lags. A window's must be so many times any other."""


def check(evidence: Evidence) -> Iterator[Finding]:
    board, series = evidence.board, evidence.series
    if board is None or series is None or board.study.splits.kind not in ("forward", "holdout"):
        return
    window = _window_of(series)
    if window is None or evidence.data.roles.gap >= window - 1:
        return
    name = evidence.data.target.name
    finding = Finding(
        CODE,
        "note",
        f"Each value of {quote(name)} seems to sum up {window} times, so the last training labels "
        "overlap the period that is tested.",
        f"If it looks ahead, leave a gap: --gap {window} (cv=ForwardChaining(gap={window})). If "
        f"it looks back, pass --mute {CODE}.",
        (name,),
    )
    step, how, trial = series.step, f"With a gap of {window}", None
    if evidence.settled is not None:
        splits = board.study.splits
        pairs = [(train[step[train] < step[test].min() - window], test) for train, test in splits]
        trial = evidence.trial({how: evidence.settled}, pairs)
    if trial is None or trial.statistic(how).undefined:
        yield finding
    else:
        yield after_trial(finding, board, trial, how, "without one")


def _window_of(series: Series) -> int | None:
    """Return the one lag at which the changes of the target clearly reverse, if there is one."""
    target, (earlier, later) = series.survey.data.target, series.pairs
    values = target.task.as_numbers(target.values)
    changes, own = (values[later] - values[earlier])[:MOST_ROWS], series.of_row[later][:MOST_ROWS]
    longest = min(LONGEST_WINDOW, (series.step.max() + 1) // 2)
    if longest < 4 or not np.ptp(changes):
        return None
    changes = changes - changes.mean()
    correlations = np.array(
        [changes[lag:] @ (changes[:-lag] * (own[lag:] == own[:-lag])) for lag in range(1, longest)]
    ) / (changes @ changes)
    place = 1 + int(correlations[1:].argmin())  # any noise reverses at a lag of 1
    others = np.abs(np.delete(correlations, [0, place])).max()
    by_chance = 4.5 * np.sqrt((1 + 2 * correlations[0] ** 2) / len(changes))
    least = max(LEAST_REVERSAL, by_chance, STANDS_OUT * others)
    return place + 1 if -correlations[place] > least else None
