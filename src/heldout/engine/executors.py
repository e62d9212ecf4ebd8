"""Where jobs run. Every executor gives the same pieces, in any order."""

from collections.abc import Iterable, Iterator
from concurrent.futures.process import BrokenProcessPool

import joblib

from heldout.dataset.dataset import Dataset
from heldout.engine.jobs import Job, Piece

DIED = "its worker process died, as happens when memory runs out or compiled code crashes"

Done = Iterator[tuple[Job, Piece]]


def in_process(jobs: Iterable[Job], data: Dataset) -> Done:
    return ((job, job.run(data)) for job in jobs)


def in_workers(jobs: Iterable[Job], data: Dataset, n_jobs: int) -> Done:
    """When a worker dies, the jobs then in flight are run again one by one to find the cause."""
    waiting = enumerate(jobs)
    while True:
        in_flight: dict[int, Job] = {}
        try:
            yield from _parallel(waiting, in_flight, data, n_jobs)
            return
        except BrokenProcessPool:
            suspects = sorted(in_flight.items())
        guilty = set()
        for ticket, job in suspects:
            try:
                if job.model not in guilty:
                    yield from _parallel([(ticket, job)], {}, data, n_jobs)
            except BrokenProcessPool:
                guilty.add(job.model)
                yield job, Piece(failure=DIED)


def _parallel(
    tickets: Iterable[tuple[int, Job]], in_flight: dict[int, Job], data: Dataset, n_jobs: int
) -> Done:
    def calls() -> Iterator[object]:
        for ticket, job in tickets:
            in_flight[ticket] = job
            yield joblib.delayed(_run)(ticket, job, data)

    with joblib.parallel_config(backend="loky", inner_max_num_threads=1):
        parallel = joblib.Parallel(n_jobs, return_as="generator_unordered", batch_size=1)
        finished = parallel(calls())
    for ticket, piece in finished:
        yield in_flight.pop(ticket), piece


def _run(ticket: int, job: Job, data: Dataset) -> tuple[int, Piece]:
    return ticket, job.run(data)
