"""Scoring fixed predictions: those that were made for one set of rows, with no refitting."""

from heldout.dataset.dataset import Dataset
from heldout.dataset.fingerprint import digest, fingerprint
from heldout.dataset.subgroups import Subgroups
from heldout.inference.scoreboard import Judging, Scoreboard
from heldout.predictions import Outcome, Study
from heldout.splits.splits import unsplit
from heldout.tasks.catalogue import find_measure
from heldout.tasks.metrics.custom import Metric
from heldout.tasks.metrics.measure import Measure
from heldout.tasks.target import Target


def fixed_measure(metric: str | Metric, target: Target, outcomes: dict[str, Outcome]) -> Measure:
    """Find the metric that ranks. ``"auto"`` gives one that all these predictions have."""
    if metric == "auto":
        return target.task.metric_for([outcome.held_out for outcome in outcomes.values()])
    return find_measure(metric, target)


def fixed_board(
    data: Dataset,
    outcomes: dict[str, Outcome],
    measure: Measure,
    judging: Judging,
    why_no_splits: str,
) -> Scoreboard:
    splits = unsplit(len(data), f"none: {why_no_splits}")
    return Scoreboard(Study(data.target, data.roles, splits, outcomes), measure, judging)


def fixed_run_id(board: Scoreboard, data: Dataset, subgroups: Subgroups) -> str:
    """Return a digest of the rows, the predictions and the way in which they are judged."""
    predictions: list[object] = []
    for name, outcome in board.study.outcomes.items():
        predictions += [name, outcome.held_out.pred, outcome.held_out.proba, outcome.held_out.score]
    return digest(fingerprint(data), *predictions, board.measure.name, board.judging, *subgroups)[
        :32
    ]
