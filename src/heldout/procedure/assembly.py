"""Putting a built-in model together with its preparation and its tuning."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from heldout.dataset.dataset import Dataset
from heldout.errors import InputError, unknown
from heldout.learners.base import LARGE_TABLE, TINY_TABLE, Design
from heldout.learners.baseline import BaselineLearner
from heldout.learners.catalogue import design_of
from heldout.metrics.catalogue import counts_errors
from heldout.metrics.custom import Metric
from heldout.preparation.steps import MAY_MEASURE_DISTANCES, Steps
from heldout.procedure.candidate import Candidate
from heldout.procedure.procedure import Procedure
from heldout.splits.schemes import Holdout
from heldout.tuning.grid import OF_MODEL, paths_to
from heldout.tuning.options import Tuning

LARGE_TEXT = 1_000
"""Rows. A text makes every fit slow, so from here on one inner split is enough to tune on."""


@dataclass(frozen=True)
class Request:
    """A built-in's name, and the options that ``Prepared`` and ``Tuned`` have put around it."""

    name: str
    steps: Mapping[str, Any] | None = None
    """The options of ``Prepared``, or None where there is no ``Prepared``."""
    tuning: Mapping[str, Any] | None = None
    """The options of ``Tuned`` that are not at their defaults, or None where there is none."""


def assemble(request: Request, data: Dataset, metric: str | Metric = "auto") -> Procedure:
    """Set the built-in up for a table. A bad option is an error now, and not a failed fit later."""
    return _assemble(request, design_of(request.name, data), data, metric)


def baseline_procedure(data: Dataset) -> Procedure:
    """The baseline as a model, for a run in which no other has a score."""
    return _assemble(Request(BaselineLearner.name), BaselineLearner.design(data), data, "auto")


def richer_procedure(data: Dataset) -> Procedure:
    """A small forest, to find out whether a model leaves something unlearned."""
    forest = assemble(Request("forest"), data)
    return forest.with_settings({paths_to("n_estimators", forest.parameters())[0]: 40})


def note_on_size(request: Request, data: Dataset) -> str | None:
    """Say how the built-in was adapted to a large table, if it was."""
    design = design_of(request.name, data)
    if design.adapted:
        return f"For this many rows, {request.name} {design.adapted}."
    if design.grid and _is_large(data) and "cv" not in (request.tuning or {}):
        return f"For this many rows, {request.name} is tuned on one inner split."
    return None


def _assemble(request: Request, design: Design, data: Dataset, metric: str | Metric) -> Procedure:
    options = dict(request.tuning or {})
    own_grids = _as_list(options.pop("grid", {}))
    of_learner = design.learner.parameters()
    varies_steps = any(_bare(name) not in of_learner for grid in own_grids for name in grid)
    steps = None
    if design.needs_preparation or request.steps is not None or varies_steps or data.text_columns:
        steps = _steps(request, design, own_grids)
    learner = design.learner
    if design.beyond_errors and not counts_errors(options.get("metric", metric), data.target):
        learner = learner.with_settings(design.beyond_errors)
    candidate = Candidate(learner, steps)

    decides_by_cost = data.target.costs is not None and "costs" not in of_learner
    if not (design.grid or request.tuning is not None or decides_by_cost):
        return Procedure(candidate)
    defaults = {"metric": metric, **design.tuning}
    if "threshold" in options:  # the best threshold is the best for the run's metric
        defaults["metric"] = metric
    if _is_large(data):
        defaults["cv"] = Holdout(design.share_to_tune_on if request.tuning is None else 0.2)
    elif request.tuning is None and len(data) > TINY_TABLE:
        defaults["cv"] = 3  # enough for a built-in's own few settings
    grids = [
        _by_paths(design.grid, candidate, request.name) | _by_paths(grid, candidate, request.name)
        for grid in own_grids
    ]
    tuning = Tuning(grids[0] if len(grids) == 1 else grids, **defaults | options)
    tuning.decision.check(data.target, design.learner.gives_probabilities)
    return Procedure(candidate, tuning)


def _is_large(data: Dataset) -> bool:
    return len(data) > LARGE_TABLE or (len(data) > LARGE_TEXT and bool(data.text_columns))


def _steps(request: Request, design: Design, grids: list[Mapping[str, Any]]) -> Steps:
    options = dict(request.steps or {"scale": "auto"})
    # Unless a step needs them, the usual scales would only hide the units from a tree.
    if options["scale"] in ("auto", "standard"):
        is_varied = any(name in MAY_MEASURE_DISTANCES for grid in grids for name in grid)
        is_needed = design.needs_scaling or is_varied or Steps(**options).measures_distances
        options["scale"] = "standard" if is_needed else None
    steps = Steps(**options)
    steps.check()
    return steps


def _as_list(grid: Any) -> list[Mapping[str, Any]]:
    grids = grid if isinstance(grid, list | tuple) else [grid]
    if not grids or not all(isinstance(each, Mapping) for each in grids):
        raise InputError(f"grid must be a dict from parameter to a list of values, not {grid!r}.")
    return list(grids)


def _by_paths(grid: Mapping[str, Any], candidate: Candidate, model: str) -> dict[str, Any]:
    """Name each parameter of a grid by its full path. It may be given with or without."""
    known, by_path = candidate.parameters(), {}
    for name, values in grid.items():
        paths = paths_to(name, known) or paths_to(_bare(name), known)
        if not paths:
            raise unknown(f"parameter of {model} called", name, map(_bare, known))
        by_path[paths[0]] = values
    return by_path


def _bare(path: str) -> str:
    return str(path).removeprefix(OF_MODEL)
