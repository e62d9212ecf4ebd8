"""What a run promises, and whether a score on new rows keeps it."""

from collections.abc import Callable
from dataclasses import astuple

import numpy as np
from msgspec import structs

from heldout.analyses.summary import ResultSummary
from heldout.digits import Estimate
from heldout.inference.scores import PromiseVerdict, Score

CONVERSIONS: dict[tuple[str, str], Callable[[float], float]] = {
    ("accuracy", "error"): lambda value: 1 - value,
    ("error", "accuracy"): lambda value: 1 - value,
    ("rmse", "mse"): lambda value: value**2,
    ("mse", "rmse"): lambda value: value**0.5,
}
"""From one metric to another that says the same."""


def against_promise(score: Estimate, promise: Estimate, sign: int) -> PromiseVerdict:
    """Say how a score on new rows stands to the promised one. ``sign`` is 1 if higher is better.

    A score outside the promised range is ``better`` or ``worse`` only if chance cannot explain the
    gap. The two uncertainties add in squares, each taken on the side that faces the other score
    (Newcombe, 1998).
    """
    if promise.lower <= score.estimate <= promise.upper:
        return "within"
    score_is_higher = score.estimate > promise.estimate
    low, high = (promise, score) if score_is_higher else (score, promise)
    by_chance = np.hypot(low.upper - low.estimate, high.estimate - high.lower)
    if high.estimate - low.estimate > by_chance:
        return "better" if score_is_higher == (sign > 0) else "worse"
    return "cannot tell"


def expected_score(summary: ResultSummary, metric: str) -> Score:
    """Return the score to expect of the chosen model, which is undefined if the run lacks it.

    It is corrected for the choice. A check's refit has a score only by the metric that ranks, and
    so by one that says the same.
    """
    undefined = Score(summary.best, metric, np.nan, np.nan, np.nan, np.nan, method="", note="")
    score = next((each for each in summary.scores_of_best() if each.metric == metric), undefined)
    selected = summary.selected
    if metric == summary.metric:
        return structs.replace(
            score, estimate=selected.estimate, lower=selected.lower, upper=selected.upper
        )
    convert = CONVERSIONS.get((summary.metric, metric))
    if convert is None and summary.was_refitted:
        return structs.replace(
            undefined, note="a check has shown the run's own scores to be too good"
        )
    if convert is None or np.isnan(astuple(selected)).any():
        return score
    lower, estimate, upper = sorted(
        map(convert, (selected.lower, selected.estimate, selected.upper))
    )
    return structs.replace(score, estimate=estimate, lower=lower, upper=upper)


def optimism_in(summary: ResultSummary, metric: str) -> float:
    """Return the chosen model's score on the leaderboard, less what the choice leaves of it."""
    own = (each for each in summary.scores if (each.model, each.metric) == (summary.best, metric))
    naive = next((each.estimate for each in own), np.nan)
    expected = (
        summary.expected_score(metric) if summary.was_refitted else expected_score(summary, metric)
    )
    return 0.0 if expected is None else float(np.nan_to_num(naive - expected.estimate))
