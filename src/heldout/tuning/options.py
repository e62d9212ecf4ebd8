"""The options of a search."""

from dataclasses import dataclass, fields
from typing import Any

from heldout.tasks.metrics.custom import Metric
from heldout.tuning.decision import DecisionOptions


@dataclass(frozen=True, eq=False)
class Tuning:
    """The arguments of ``Tuned``, which explains them."""

    grid: Any = None
    cv: Any = 5
    metric: str | Metric = "auto"
    rule: str = "best"
    n_iter: int | None = None
    calibrate: str | None = None
    threshold: str | float | None = None
    sensitivity: float | None = None
    costs: Any = None
    pos_label: Any = None
    random_state: Any = None

    def options(self) -> dict[str, Any]:
        return {field.name: getattr(self, field.name) for field in fields(self)}

    @property
    def decision(self) -> DecisionOptions:
        return DecisionOptions(self.calibrate, self.threshold, self.sensitivity)
