"""The pruning methods by name."""

from collections.abc import Callable

from heldout.tree.pruning import (
    chi_square,
    cost_complexity,
    depth,
    early_stopping,
    mdl,
    pessimistic,
    reduced_error,
)
from heldout.tree.pruning.context import Context, Pruned

METHODS: dict[str, Callable[[Context], Pruned]] = {
    "none": lambda context: Pruned(context.full),
    "depth": depth.prune,
    "early_stopping": early_stopping.prune,
    "reduced_error": reduced_error.prune,
    "chi_square": chi_square.prune,
    "mdl": mdl.prune,
    "pessimistic": pessimistic.prune,
    "cost_complexity": cost_complexity.prune,
}
BY_HELD_OUT_LOSS = ("cost_complexity", "depth", "early_stopping", "reduced_error")
