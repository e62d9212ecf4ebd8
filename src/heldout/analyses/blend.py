"""What is in the blend, what mixing gains, and the simplest model that is about as good."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np
from msgspec import Struct

from heldout.analyses.analysis import HOW_GOOD, Analysis
from heldout.analyses.page import Section, as_details
from heldout.analyses.set_up import interval_heading
from heldout.digits import decimals, metric_name, number, percent, span
from heldout.errors import series
from heldout.inference.comparison import compare
from heldout.inference.scoreboard import Scoreboard
from heldout.inference.scores import Comparison
from heldout.inference.selection import allowance
from heldout.plain_data import Weight

if TYPE_CHECKING:
    from heldout.analyses.summary import ResultSummary


class BlendSummary(Struct, frozen=True):
    weights: dict[str, Weight]
    """Of its members, the heaviest first."""
    against_best_single: Comparison


def blend_summary(board: Scoreboard) -> BlendSummary | None:
    """Describe the chosen blend or else the best one, beside the best model that is no blend."""
    outcomes = board.study.outcomes
    ranked = [name for name in board.ranking if name in board.rivals]
    blends = [name for name in ranked if outcomes[name].weights]
    singles = [name for name in ranked if name not in blends]
    if not blends or not singles:
        return None
    name = board.best if board.best in blends else blends[0]
    return BlendSummary(dict(outcomes[name].weights), compare(board, name, singles[0]))


def simplest_as_good(board: Scoreboard) -> str | None:
    """Return what ``prefer="simple"`` would choose, unless that is the chosen model."""
    if len(board.rivals) < 2 or board.judging.prefer != "best":
        return None
    leader = next(name for name in board.ranking if name in board.rivals)
    best, outcomes = board.statistic(leader), board.study.outcomes
    for name in sorted(board.rivals, key=lambda name: outcomes[name].size):
        size = outcomes[name].size
        if not (np.isfinite(size) and size < outcomes[board.best].size):
            return None
        own = board.statistic(name)
        behind = board.measure.sign * (best.estimate - own.estimate)
        if behind <= allowance(own, best, board.level, board.judging.margin):
            return name
    return None


def blend(summary: ResultSummary) -> Section | None:
    if summary.blend is None:
        return None
    weights, gain = summary.blend.weights, summary.blend.against_best_single
    title = f"What is in {gain.model}"
    if len(weights) == 1:
        return Section(title, text=[f"Only {series(weights)}: mixing in any other did not help."])
    shares = series((f"{percent(weight)} {name}" for name, weight in weights.items()), limit=12)
    places = decimals(summary.selected)
    standing = {
        "better": "a clear gain",
        "worse": "a clear loss",
        "equivalent": "within the margin",
        "cannot tell": "which may be chance",
    }[gain.verdict]
    return Section(
        title,
        text=[
            f"It is the mean of the predictions of {shares}.",
            f"Against the best single model, {gain.against}, it changes the "
            f"{metric_name(summary.metric)} by {number(gain.difference, places, signed=True)} "
            f"({interval_heading(summary)} {span(gain, places, signed=True)}), {standing}.",
        ],
    )


MIXTURE = Analysis(
    HOW_GOOD,
    lambda summary: as_details(blend(summary)),
    lambda subject: {
        "blend": blend_summary(subject.board),
        "simplest": simplest_as_good(subject.board),
    },
)
