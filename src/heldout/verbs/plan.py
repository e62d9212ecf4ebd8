"""All that is decided, and checked, before anything is fitted."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

from heldout.dataset.dataset import Dataset, Source, check_learnable, read_dataset
from heldout.dataset.features import as_features
from heldout.dataset.fingerprint import digest, fingerprint
from heldout.errors import check_choice, check_share, check_whole
from heldout.fitting.recipe import recipe
from heldout.metrics.catalogue import find_measure
from heldout.metrics.custom import Metric
from heldout.metrics.measure import Measure
from heldout.models.assembly import Extras
from heldout.models.feature_sets import crossed
from heldout.models.lineup import line_up
from heldout.splits.choose import is_index_pairs, make_splits
from heldout.splits.splits import Splits
from heldout.splits.supplied import renumber


@dataclass(frozen=True, eq=False)
class Plan:
    data: Dataset
    source: Source
    splits: Splits
    measure: Measure
    models: dict[str, Any]
    level: float
    seed: int
    assumed: list[str]
    """The options that were left at ``auto``."""
    notes: list[str]
    prefer: str
    kind: str = "evaluate"

    @cached_property
    def data_id(self) -> str:
        return fingerprint(self.data)

    @cached_property
    def recipes(self) -> dict[str, Any]:
        return recipe(self.models)

    def run_id(self, *options: Any) -> str:
        """Equal for two runs exactly if they would give the same result."""
        splits = self.splits
        split_by = splits.description, splits.rows, splits.starts, *(splits.training or ())
        judged_by = self.kind, self.measure.name, self.level, self.seed, self.prefer
        return digest(self.data_id, *split_by, self.recipes, *judged_by, *options)[:32]

    def facts(self) -> dict[str, Any]:
        columns = self.source.columns
        return {
            "kind": self.kind,
            "features": self.data.X.shape[1],
            "roles": {role: columns[role] or True for role in columns if role != "y"},
            "assumed": self.assumed,
            "seed": self.seed,
            "prefer": self.prefer,
            "notes": self.notes,
            "recipes": self.recipes,
        }


def make_plan(
    models: Any,
    X: Any,
    y: Any,
    *,
    metric: str | Metric = "auto",
    cv: Any = "auto",
    level: float = 0.95,
    random_state: int = 0,
    feature_sets: Any = None,
    prefer: str = "best",
    extras: Extras | None = None,
    **declared: Any,
) -> Plan:
    """``declared`` holds the roles, the task, the positive class and the costs."""
    check_choice("prefer", prefer, ("best", "simple", "fast"))
    check_share("level", level)
    check_whole("random_state", random_state, 0)
    X = as_features(X)
    data, source = read_dataset(X, y, **declared)
    check_learnable(data)
    if is_index_pairs(cv) and len(data) < X.shape[0]:
        cv = renumber(cv, source.kept, X.shape[0])
    splits = make_splits(cv, data, random_state)
    measure = find_measure(metric, data.target, leave_one_out=splits.kind == "leave-one-out")
    given = {"task": declared.get("task", "auto"), "metric": metric, "cv": cv}
    assumed = [name for name, value in given.items() if isinstance(value, str) and value == "auto"]
    assumed += ["pos_label"] * (declared.get("pos_label") is None)
    inner_metric = metric if isinstance(metric, Metric) else measure.name
    named, notes = line_up(models, data, inner_metric, extras or Extras())
    if feature_sets is not None:
        named = crossed(named, feature_sets, data.X)
    return Plan(
        data,
        source,
        splits,
        measure,
        named,
        level,
        random_state,
        assumed,
        [*source.notes, *notes],
        prefer,
    )
