"""From the keywords that say where and how a verb fits, to its runner."""

from collections.abc import Callable
from os import PathLike
from typing import Any

from heldout.api.plan import Plan
from heldout.engine.checkpoint import Checkpoint
from heldout.engine.runner import Runner

CheckpointOption = str | PathLike[str] | Callable[[Plan, str], Checkpoint] | None
"""A folder, or a function from the plan and the run's id to a checkpoint.

The function is the command's, which names a run's folder after its data, and must be able to refuse
the run before anything is fitted.
"""


def make_runner(
    plan: Plan,
    run_id: str,
    *,
    n_jobs: int | None,
    client: Any,
    checkpoint: CheckpointOption,
    progress: bool | str,
) -> Runner:
    if checkpoint is None:
        return Runner(n_jobs, progress, client)
    opened = checkpoint(plan, run_id) if callable(checkpoint) else Checkpoint(checkpoint)
    return Runner(n_jobs, progress, client, opened)
