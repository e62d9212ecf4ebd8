"""One round of jobs: hand them out, collect the results, and give none to a model that failed."""

import math
import time
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from numbers import Real
from typing import Any, Generic

import joblib

from heldout.data.dataset import Dataset
from heldout.errors import InputError
from heldout.fitting.checkpoint import Checkpoint
from heldout.fitting.cluster import count_jobs_at_once, on_cluster
from heldout.fitting.executors import Done, in_process, in_workers
from heldout.fitting.jobs import Job, JobResult, Output
from heldout.fitting.progress import track

SHARE_TO_FINISH = 0.2
"""Of the limit, this is kept for the checks, the intervals and the report."""


@dataclass(frozen=True)
class Finished(Generic[Output]):
    """What came of one model's jobs: their outputs in order, or else the first failure."""

    outputs: list[Output] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    failure: str | None = None


@dataclass(frozen=True)
class Runner:
    n_jobs: int | None = None
    progress: bool | str = False
    client: Any = None
    checkpoint: Checkpoint | None = None
    activity: str = "Fitting"

    def __post_init__(self) -> None:
        if self.n_jobs is not None and (not isinstance(self.n_jobs, int) or self.n_jobs == 0):
            raise InputError(
                f"n_jobs must be a number of cores, or -1 for all, not {self.n_jobs!r}."
            )
        if self.client is not None and not hasattr(self.client, "register_plugin"):
            raise InputError(f"client must be a dask.distributed.Client, not {self.client!r}.")

    def doing(self, activity: str) -> "Runner":
        """The same, with these words beside its progress."""
        return replace(self, activity=activity)

    def count_workers(self) -> int:
        """How many jobs run at once."""
        if self.client is not None:
            return count_jobs_at_once(self.client)
        return 1 if self.n_jobs is None else joblib.effective_n_jobs(self.n_jobs)

    def run(
        self, jobs: Iterable[Job[Output]], total: int, data: Dataset
    ) -> dict[str, Finished[Output]]:
        """Run one round of ``total`` jobs. What it shows can then decide the next round's."""
        results: dict[str, dict[int, JobResult]] = defaultdict(dict)
        failed: set[str] = set()
        skipped = done = 0
        cache = self.checkpoint and self.checkpoint.open(data)

        def still_wanted() -> Iterator[Job]:
            nonlocal skipped
            for job in jobs:
                if job.model in failed:
                    skipped += 1
                elif cache and (stored := cache.get(job)):
                    results[job.model][job.number] = stored
                    skipped += 1
                else:
                    yield job

        with track(self.progress, self.activity, total) as show:
            show(0)
            for job, result in self._execute(still_wanted(), total, data):
                results[job.model][job.number] = result
                if result.failure is not None:
                    failed.add(job.model)
                elif cache:
                    cache.put(job, result)
                done += 1
                show(done + skipped)
            show(total)
        return {model: _finished(by_number) for model, by_number in results.items()}

    def _execute(self, jobs: Iterable[Job], total: int, data: Dataset) -> Done:
        if self.client is not None:
            return on_cluster(jobs, total, data, self.client)
        workers = self.count_workers()
        return in_process(jobs, data) if workers == 1 else in_workers(jobs, total, data, workers)


def _finished(by_number: dict[int, JobResult]) -> Finished:
    results = [by_number[number] for number in sorted(by_number)]
    for result in results:
        if result.failure is not None:
            return Finished(failure=result.failure)
    notes = dict.fromkeys(note for result in results for note in result.notes)
    return Finished([result.output for result in results], list(notes))


@dataclass(frozen=True)
class TimeLimit:
    seconds: float
    started: float = field(default_factory=time.time)
    """The command starts the clock before it imports or reads anything."""

    def __post_init__(self) -> None:
        is_number = isinstance(self.seconds, Real) and not isinstance(self.seconds, bool)
        if not (is_number and 0 < self.seconds < math.inf):
            raise InputError(
                f"time_limit must be a number of seconds above 0, not {self.seconds!r}."
            )

    def left_for_fits(self, to_finish: float) -> float:
        """``to_finish`` is a guess at what follows the fits, if that takes more than is usual."""
        kept = max(self.seconds * SHARE_TO_FINISH, to_finish)
        return self.started + self.seconds - kept - time.time()

    def has_passed(self) -> bool:
        return time.time() > self.started + self.seconds
