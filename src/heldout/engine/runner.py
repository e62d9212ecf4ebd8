"""The loop: hand out jobs, collect pieces, and stop giving work to a model that has failed."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from typing import Any

import joblib

from heldout.dataset.dataset import Dataset
from heldout.engine.checkpoint import Checkpoint
from heldout.engine.cluster import on_cluster
from heldout.engine.executors import Done, in_process, in_workers
from heldout.engine.jobs import Job, Piece
from heldout.engine.progress import track
from heldout.errors import InputError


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

    def run(self, jobs: Iterable[Job], total: int, data: Dataset) -> dict[str, list[Piece]]:
        """Each model's pieces in the order of its jobs or, if any failed, the first failure
        alone."""
        pieces: dict[str, dict[int, Piece]] = defaultdict(dict)
        failed: set[str] = set()
        skipped = done = 0
        shelf = self.checkpoint and self.checkpoint.open(data)

        def still_wanted() -> Iterator[Job]:
            nonlocal skipped
            for job in jobs:
                if job.model in failed:
                    skipped += 1
                elif shelf and (stored := shelf.get(job)):
                    pieces[job.model][job.number] = stored
                    skipped += 1
                else:
                    yield job

        with track(self.progress, self.activity, total) as show:
            show(0)
            for job, piece in self._execute(still_wanted(), total, data):
                pieces[job.model][job.number] = piece
                if piece.failure is not None:
                    failed.add(job.model)
                elif shelf:
                    shelf.put(job, piece)
                done += 1
                show(done + skipped)
            show(total)
        ordered = {model: [own[n] for n in sorted(own)] for model, own in pieces.items()}
        return {model: [p for p in own if p.failure][:1] or own for model, own in ordered.items()}

    def _execute(self, jobs: Iterable[Job], total: int, data: Dataset) -> Done:
        if self.client is not None and total:
            return on_cluster(jobs, data, self.client)
        workers = 1 if self.n_jobs is None else joblib.effective_n_jobs(self.n_jobs)
        return in_workers(jobs, data, workers) if workers > 1 and total else in_process(jobs, data)
