"""Where jobs run. Every executor gives the same results, in any order."""

import math
import os
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import FIRST_COMPLETED, Future, wait
from concurrent.futures.process import BrokenProcessPool
from functools import partial
from itertools import islice
from typing import Any

import joblib

from heldout.data.dataset import Dataset
from heldout.fitting.jobs import Job, JobResult, Workspace, run_batch
from heldout.forking import children_deaf_to_ctrl_c, forked_workers, has_forks, release_forks
from heldout.process import start_worker

DIED = "its worker process died, as happens when memory runs out or compiled code crashes"
MOST_CELLS_TO_COPY = 2_500_000
"""Forked workers start at once, but get a copy of the table with each batch. A larger table goes
to joblib's workers, which take seconds to start and share one copy."""

Batch = list[Job]
"""Jobs that one worker runs in turn, since they share work."""
Done = Iterator[tuple[Job, JobResult]]
Tickets = Iterable[tuple[int, Batch]]


def in_process(jobs: Iterable[Job], data: Dataset) -> Done:
    workspace = Workspace(data)
    return ((job, job.run(workspace)) for job in jobs)


def in_workers(jobs: Iterable[Job], total: int, data: Dataset, n_jobs: int) -> Done:
    batches = batches_of(jobs, total, n_jobs)
    is_small = math.prod(data.X.shape) <= MOST_CELLS_TO_COPY
    if not is_small:
        release_forks()
    execute = _in_forks if has_forks() and is_small else _in_joblib
    return surviving(batches, partial(execute, data, n_jobs), BrokenProcessPool)


def batches_of(jobs: Iterable[Job], total: int, workers: int) -> Iterator[Batch]:
    """Put together the jobs that share work, as long as that leaves enough for all workers."""
    batch: Batch = []
    for number, job in enumerate(jobs):
        fair_share = (total - number + len(batch)) // workers
        if batch and (len(batch) >= fair_share or not job.shares_work_with(batch[0])):
            yield batch
            batch = []
        batch.append(job)
    if batch:
        yield batch


def surviving(
    batches: Iterable[Batch],
    execute: Callable[[Tickets, dict[int, Batch]], Done],
    death: type[Exception],
) -> Done:
    """When a worker dies, the jobs then in flight are run again one by one to find the cause.

    ``execute`` keeps the batches that it has begun and not finished in the dict that it is given.
    """
    waiting = enumerate(batches)
    while True:
        in_flight: dict[int, Batch] = {}
        try:
            yield from execute(waiting, in_flight)
            return
        except death:
            suspects = [job for ticket in sorted(in_flight) for job in in_flight[ticket]]
        guilty = set()
        for job in suspects:
            try:
                if job.model not in guilty:
                    yield from execute([(0, [job])], {})
            except death:
                guilty.add(job.model)
                yield job, JobResult(failure=DIED)


def _in_forks(data: Dataset, n_jobs: int, tickets: Tickets, in_flight: dict[int, Batch]) -> Done:
    waiting = iter(tickets)
    running: set[Future] = set()
    finished: set[Future] = set()
    with forked_workers() as pool:
        while True:
            for ticket, batch in islice(waiting, n_jobs - len(running)):
                in_flight[ticket] = batch
                running.add(pool.submit(_run_in_fork, ticket, _with_lambdas(batch), data))
            for future in finished:
                ticket, results = future.result()
                yield from zip(in_flight.pop(ticket), results, strict=True)
            if not running:
                return
            finished, running = wait(running, return_when=FIRST_COMPLETED)


def _run_in_fork(ticket: int, batch: Batch, data: Dataset) -> tuple[int, list[JobResult]]:
    with joblib.parallel_config(backend="threading"):  # or an estimator could start more workers
        return ticket, _with_lambdas(run_batch(batch, data))


def _with_lambdas(value: Any) -> Any:
    """Wrap a value so that it reaches another process even if it holds a lambda or a closure."""
    return joblib.wrap_non_picklable_objects(value, keep_wrapper=False)


def _in_joblib(data: Dataset, n_jobs: int, tickets: Tickets, in_flight: dict[int, Batch]) -> Done:
    def calls() -> Iterator[object]:
        for ticket, batch in tickets:
            in_flight[ticket] = batch
            yield joblib.delayed(_run_in_joblib)(ticket, batch, data)

    with joblib.parallel_config(
        backend="loky", inner_max_num_threads=1, initializer=start_worker, initargs=(os.getpid(),)
    ):
        parallel = joblib.Parallel(n_jobs, return_as="generator_unordered", batch_size=1)
    with parallel:  # starts joblib's resource tracker, which would lift the block on Ctrl-C
        with children_deaf_to_ctrl_c():
            finished = parallel(calls())
        for ticket, results in finished:
            yield from zip(in_flight.pop(ticket), results, strict=True)


def _run_in_joblib(ticket: int, batch: Batch, data: Dataset) -> tuple[int, list[JobResult]]:
    return ticket, run_batch(batch, data)
