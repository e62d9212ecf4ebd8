"""Putting a built-in model together with its preparation and its tuning."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from heldout.data.dataset import Dataset
from heldout.data.schemes import Holdout
from heldout.errors import InputError, unknown
from heldout.fitting.procedure import Procedure
from heldout.fitting.tuning import Tuning
from heldout.learners.base import LARGE_TABLE, TINY_TABLE, Learner, one_split_suffices
from heldout.learners.catalogue import built_in_for
from heldout.learners.preparation.prepare import MAY_MEASURE_DISTANCES, Steps
from heldout.learners.settings import OF_MODEL, paths_to
from heldout.tasks.metrics.custom import Metric

LARGE_TEXT = 1_000
"""Rows. A text makes every fit slow, so from here on one inner split is enough to tune on."""


def assemble(
    name: str,
    data: Dataset,
    metric: str | Metric = "auto",
    steps: Mapping[str, Any] | None = None,
    tuning: Mapping[str, Any] | None = None,
) -> Procedure:
    """Set a built-in up for a table. A bad option is an error now, and not a failed fit later.

    ``steps`` has the options of any ``Prepared`` around its name, and ``tuning`` those of any
    ``Tuned`` that are not at their defaults.
    """
    options = dict(tuning or {})
    learner = built_in_for(name, data, options.get("metric", metric))
    usual_grid, own_grids = learner.grid(data), _as_list(options.pop("grid", {}))
    of_learner = learner.parameters()
    varies_steps = any(_bare(path) not in of_learner for grid in own_grids for path in grid)
    procedure = Procedure(learner)
    if learner.needs_preparation or steps is not None or varies_steps or data.text_columns:
        procedure = Procedure(learner, _steps(steps, learner, own_grids))
    decides_by_cost = data.target.costs is not None and "costs" not in of_learner
    if not (usual_grid or tuning is not None or decides_by_cost):
        return procedure

    defaults = {"metric": metric, **learner.tuning(data)}
    if "top" in options:
        defaults["metric"] = "auto"  # which is that of the budget
    elif "threshold" in options:  # the best threshold is the best for the run's metric
        defaults["metric"] = metric
    if _is_large(data):
        defaults["cv"] = Holdout(learner.share_to_tune_on(data) if tuning is None else 0.2)
    elif tuning is None and len(data) > TINY_TABLE:  # a built-in has few settings of its own
        defaults["cv"] = Holdout(0.2) if one_split_suffices(data) else 3
    usual = _by_paths(usual_grid, procedure, name)
    grids = [usual | _by_paths(grid, procedure, name) for grid in own_grids]
    search = Tuning(grids[0] if len(grids) == 1 else grids, **defaults | options)
    search.check_decision(data.target, learner.gives_probabilities)
    return replace(procedure, tuning=search)


def richer_procedure(data: Dataset) -> Procedure:
    """A small forest, to find out whether a model leaves something unlearned."""
    forest = assemble("forest", data)
    return forest.with_settings({paths_to("n_estimators", forest.parameters())[0]: 40})


def note_on_size(name: str, learner: Learner, data: Dataset, *, has_own_cv: bool) -> str | None:
    """Say how a built-in was adapted to a large table, if it was."""
    if adaptation := learner.adaptation(data):
        return f"For this many rows, {name} {adaptation}."
    if learner.grid(data) and _is_large(data) and not has_own_cv:
        return f"For this many rows, {name} is tuned on one inner split."
    return None


def _is_large(data: Dataset) -> bool:
    return len(data) > LARGE_TABLE or (len(data) > LARGE_TEXT and bool(data.text_columns))


def _steps(
    given: Mapping[str, Any] | None, learner: Learner, grids: list[Mapping[str, Any]]
) -> Steps:
    options = dict(given or {"scale": "auto"})
    # Unless a step needs them, the usual scales would only hide the units from a tree.
    if options["scale"] in ("auto", "standard"):
        is_varied = any(name in MAY_MEASURE_DISTANCES for grid in grids for name in grid)
        is_needed = learner.needs_scaling or is_varied or Steps(**options).measures_distances
        options["scale"] = "standard" if is_needed else None
    steps = Steps(**options)
    steps.check()
    return steps


def _as_list(grid: Any) -> list[Mapping[str, Any]]:
    grids = grid if isinstance(grid, list | tuple) else [grid]
    if not grids or not all(isinstance(each, Mapping) for each in grids):
        raise InputError(f"grid must be a dict from parameter to a list of values, not {grid!r}.")
    return list(grids)


def _by_paths(grid: Mapping[str, Any], procedure: Procedure, model: str) -> dict[str, Any]:
    """Name each parameter of a grid by its full path. It may be given with or without."""
    known, by_path = procedure.parameters(), {}
    for name, values in grid.items():
        paths = paths_to(name, known) or paths_to(_bare(name), known)
        if not paths:
            raise unknown(f"parameter of {model} called", name, map(_bare, known))
        by_path[paths[0]] = values
    return by_path


def _bare(path: str) -> str:
    return str(path).removeprefix(OF_MODEL)
