"""Where jobs run. Every executor gives the same pieces, in any order."""

import os
import signal
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures.process import BrokenProcessPool
from contextlib import contextmanager
from functools import partial
from multiprocessing import resource_tracker

import joblib
from joblib.externals.loky.backend import resource_tracker as loky_resource_tracker

from heldout.dataset.dataset import Dataset
from heldout.engine.jobs import Job, Piece
from heldout.process import start_worker

DIED = "its worker process died, as happens when memory runs out or compiled code crashes"

Done = Iterator[tuple[Job, Piece]]
Tickets = Iterable[tuple[int, Job]]


def in_process(jobs: Iterable[Job], data: Dataset) -> Done:
    return ((job, job.run(data)) for job in jobs)


def in_workers(jobs: Iterable[Job], data: Dataset, n_jobs: int) -> Done:
    return surviving(jobs, partial(_parallel, data, n_jobs), BrokenProcessPool)


def surviving(
    jobs: Iterable[Job], execute: Callable[[Tickets, dict[int, Job]], Done], death: type[Exception]
) -> Done:
    """When a worker dies, the jobs then in flight are run again one by one to find the cause.

    ``execute`` keeps the jobs that it has begun and not finished in the dict that it is given.
    """
    waiting = enumerate(jobs)
    while True:
        in_flight: dict[int, Job] = {}
        try:
            yield from execute(waiting, in_flight)
            return
        except death:
            suspects = sorted(in_flight.items())
        guilty = set()
        for ticket, job in suspects:
            try:
                if job.model not in guilty:
                    yield from execute([(ticket, job)], {})
            except death:
                guilty.add(job.model)
                yield job, Piece(failure=DIED)


def _parallel(data: Dataset, n_jobs: int, tickets: Tickets, in_flight: dict[int, Job]) -> Done:
    def calls() -> Iterator[object]:
        for ticket, job in tickets:
            in_flight[ticket] = job
            yield joblib.delayed(_run)(ticket, job, data)

    workers = joblib.parallel_config(
        backend="loky", inner_max_num_threads=1, initializer=start_worker, initargs=(os.getpid(),)
    )
    with workers, _children_deaf_to_ctrl_c():
        parallel = joblib.Parallel(n_jobs, return_as="generator_unordered", batch_size=1)
        finished = parallel(calls())
    for ticket, piece in finished:
        yield in_flight.pop(ticket), piece


@contextmanager
def _children_deaf_to_ctrl_c() -> Iterator[None]:
    """Block SIGINT, so that the processes started meanwhile inherit the block.

    A terminal sends Ctrl-C to the workers too, and each would print a traceback. Their initializer
    comes too late to prevent that. The parent ends them instead.
    """
    if not hasattr(signal, "pthread_sigmask"):  # Windows
        yield
        return
    # Starting either of these lifts the block, so they go first.
    resource_tracker.ensure_running()
    loky_resource_tracker.ensure_running()
    before = signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGINT})
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, before)


def _run(ticket: int, job: Job, data: Dataset) -> tuple[int, Piece]:
    return ticket, job.run(data)
