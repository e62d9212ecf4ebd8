"""The held-out score against the number of features that forward selection keeps."""

from dataclasses import replace

import numpy as np

from heldout.analysis.scoreboard import Scoreboard
from heldout.dataset.dataset import Dataset
from heldout.engine.crossfit import crossfit
from heldout.engine.runner import Runner
from heldout.explain.shuffled_rows import MOST_SPLITS, merged_into_folds
from heldout.model.model import Model
from heldout.model.preparation import Subset
from heldout.procedure.procedure import Procedure
from heldout.summary.explanation import Selection, SelectionPoint
from heldout.tuning.grid import paths_to

MOST_POINTS = 8


def selects_forward(model: Model) -> bool:
    preparation = model.preparation
    if preparation is None or preparation.selected is None:
        return False
    return preparation.options.value.get("select_by") == "forward"


def selection_curve(
    name: str, procedure: Procedure, model: Model, board: Scoreboard, data: Dataset, runner: Runner
) -> Selection:
    """Score the procedure at some numbers of features, up to twice those that its model has.

    Each split selects and tunes for itself, so the scores are not flattered by the selection.
    """
    assert model.preparation is not None and model.preparation.selected is not None
    order, splits = model.preparation.selected, board.study.splits
    if splits.kind == "leave-one-out" and len(splits) > MOST_SPLITS:
        splits = merged_into_folds(splits)
    elif splits.kind != "forward":
        n_splits = np.count_nonzero(splits.repeat == 0) if splits.kind == "folds" else MOST_SPLITS
        splits = replace(splits.take(range(min(len(splits), n_splits))), estimate="oob")
    most = min(_features_offered(model), 2 * len(order) + 1)
    spaced = (
        np.geomspace(1, most, MOST_POINTS).round() if most > MOST_POINTS else range(1, most + 1)
    )
    sizes = sorted({*map(int, spaced), len(order)})
    procedures = {f"{size} features": _keeping(size, procedure) for size in sizes}
    outcomes = crossfit(procedures, data, splits, board.judging.seed, runner)
    study = replace(board.study, splits=splits, outcomes=outcomes)
    at_sizes = Scoreboard(study, board.measure, board.judging)
    scores = [at_sizes.score(each, board.measure) for each in procedures]
    curve = [
        SelectionPoint(size, score.estimate, score.lower, score.upper)
        for size, score in zip(sizes, scores, strict=True)
    ]
    return Selection(name, order, curve)


def _features_offered(model: Model) -> int:
    """Count the features that the selection had to choose from."""
    assert model.schema is not None and model.preparation is not None
    steps, width = model.preparation.steps, model.schema.width
    selection = max(place for place, step in enumerate(steps) if isinstance(step, Subset))
    for step in steps[:selection]:
        width = step.check(width)
    return width


def _keeping(size: int, procedure: Procedure) -> Procedure:
    """The procedure with this many features, which its grid then does not search over."""
    path = paths_to("select", procedure.parameters())[0]
    procedure = procedure.with_settings({path: size})
    tuning = procedure.tuning
    if tuning is None or not tuning.grid:
        return procedure
    grids = tuning.grid if isinstance(tuning.grid, list | tuple) else [tuning.grid]
    without = [{key: each[key] for key in each if key not in (path, "select")} for each in grids]
    return replace(procedure, tuning=replace(tuning, grid=without))
