"""Putting a built-in model together with its preparation and tuning."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from heldout.dataset.dataset import Dataset
from heldout.errors import unknown
from heldout.metrics.custom import Metric
from heldout.models.catalogue import LARGE, Design
from heldout.models.prepared import Prepared
from heldout.models.tuned import Tuned
from heldout.models.tuning.candidates import paths_to
from heldout.models.tuning.decision import Wishes
from heldout.splits.schemes import Holdout


@dataclass(frozen=True)
class Extras:
    """What the command's flags and its configuration file add to every built-in model."""

    preparation: Mapping[str, Any] = field(default_factory=dict)
    tuning: Mapping[str, Any] = field(default_factory=dict)
    grids: Mapping[str, Mapping[str, Any]] = field(default_factory=dict)


def assemble(name: str, design: Design, data: Dataset, metric: str | Metric, extras: Extras) -> Any:
    model = design.model
    grid = {**design.grid, **extras.grids.get(name, {})}
    if design.preparation is not None or extras.preparation or set(grid) - set(model.get_params()):
        steps = {"scale": None} if design.preparation is None else design.preparation
        model = Prepared(model, **{**steps, **extras.preparation})
        model._steps_on(
            data.X[:1]
        )  # so that a bad option is an error now, not a failed model later
    decides_by_cost = data.target.costs is not None and "costs" not in design.model.get_params()
    if not (grid or extras.tuning or decides_by_cost):
        return model
    known = model.get_params()
    for bare in grid:
        if not paths_to(bare, known):
            raise unknown(
                f"parameter of {name} called", bare, {p.rpartition("__")[2] for p in known}
            )
    tuning = {"metric": metric, **design.tuning, **extras.tuning}
    if "threshold" in extras.tuning:
        tuning["metric"] = metric
    if len(data) > LARGE:
        tuning["cv"] = Holdout(0.2)
    tuned = Tuned(
        model, {paths_to(bare, known)[0]: values for bare, values in grid.items()}, **tuning
    )
    Wishes(tuned.calibrate, tuned.threshold, tuned.sensitivity).check(
        data.target, hasattr(tuned, "predict_proba")
    )
    return tuned
