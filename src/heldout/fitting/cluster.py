"""The same jobs on ``dask.distributed``, which is imported only when it is used."""

import itertools
import logging
import threading
import uuid
import weakref
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from functools import partial
from typing import Any

from heldout.data.dataset import Dataset
from heldout.errors import InputError, describe, quote
from heldout.fitting.executors import Batch, Done, Tickets, batches_of, surviving
from heldout.fitting.jobs import Job, JobResult, run_batch
from heldout.fitting.progress import announce
from heldout.process import on_interrupt

PATIENCE = 30
"""Seconds to wait for a first worker."""

_HAD_WORKERS: weakref.WeakSet[Any] = weakref.WeakSet()
"""Clients whose cluster has had a worker. If it has none now, they are expected back."""


@contextmanager
def connected(address: str | None) -> Iterator[Any]:
    """A client of the scheduler at this address, or None for no address."""
    if address is None:
        yield None
        return
    try:
        from distributed import Client
    except ImportError:
        raise InputError('A cluster needs dask: pip install "dask[distributed]".') from None
    # Dask logs a lost connection with a traceback. We report it in a sentence.
    for logger in ("distributed", "distributed.client"):
        logging.getLogger(logger).setLevel(logging.CRITICAL + 1)
    try:
        client = Client(address, timeout=10, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(f"No scheduler answers at {quote(address)}. {describe(error)}") from error
    with client:
        yield client


def on_cluster(jobs: Iterable[Job], total: int, data: Dataset, client: Any) -> Done:
    """Run the jobs on the client's workers, and wait for new ones if all of them go away."""
    from distributed import KilledWorker

    try:
        _wait_for_first_worker(client)
        batches = batches_of(jobs, total, count_jobs_at_once(client))
        with _announcing_waits(client), _on_every_worker(client, data) as name:
            yield from surviving(batches, partial(_submitted, client, name), KilledWorker)
    except Exception as error:
        # Dask raises errors of many types for this, depending on the call that was cut off.
        if _count_workers(client) is not None:
            raise
        raise InputError(
            "The connection to the scheduler was lost. Start the scheduler and run this again. "
            "The finished fits are kept in the run folder (in Python, in checkpoint=)."
        ) from error


def _count_workers(client: Any) -> int | None:
    """The number of workers, or None if the scheduler does not answer."""
    scheduler = client.scheduler
    if client.status != "running" or scheduler is None:
        return None
    try:
        return len(client.sync(scheduler.ncores, callback_timeout=PATIENCE))
    except (OSError, RuntimeError):  # RuntimeError: the client was closed meanwhile
        return None


def count_jobs_at_once(client: Any) -> int:
    """One for each worker, however many threads it has."""
    return max(1, len(client.nthreads()))


def _wait_for_first_worker(client: Any) -> None:
    if client in _HAD_WORKERS:
        return
    try:
        client.wait_for_workers(1, timeout=PATIENCE)
    except TimeoutError:
        raise InputError("The scheduler has no workers. Start some with: dask worker") from None
    _HAD_WORKERS.add(client)


@contextmanager
def _announcing_waits(client: Any) -> Iterator[None]:
    """Say when the last worker has gone, and when one is back.

    A thread watches, because any call to Dask may be the one that blocks meanwhile.
    """
    finished = threading.Event()

    def watch() -> None:
        waiting = False
        while not finished.wait(1):
            workers = _count_workers(client)
            if workers == 0 and not waiting:
                announce("The cluster has no workers left. Waiting for one to join.")
                waiting = True
            elif workers and waiting:
                announce("A worker has joined, and the run goes on.")
                waiting = False

    threading.Thread(target=watch, daemon=True).start()
    try:
        yield
    finally:
        finished.set()


@contextmanager
def _on_every_worker(client: Any, data: Dataset) -> Iterator[str]:
    """Send the data to the workers, and give the name under which they hold it."""
    from distributed import WorkerPlugin

    # Unlike scattered data, a plugin also reaches workers that join or restart later.
    class Rows(WorkerPlugin):
        def __init__(self, data: Dataset) -> None:
            self.data = data

    name = f"heldout-{uuid.uuid4().hex}"

    def take_back() -> None:
        if client.status == "running":
            with suppress(OSError):
                client.unregister_worker_plugin(name)

    with on_interrupt(take_back):
        # A worker that dies just then raises OSError, though the scheduler has done its part.
        with suppress(OSError):
            client.register_plugin(Rows(data), name=name)
        try:
            yield name
        finally:
            take_back()


def _submitted(client: Any, name: str, tickets: Tickets, in_flight: dict[int, Batch]) -> Done:
    from distributed import as_completed

    waiting, running = iter(tickets), as_completed(loop=client.loop)
    futures: dict[Any, int] = {}

    def top_up() -> None:
        room = 2 * count_jobs_at_once(client) - len(futures)
        for ticket, batch in itertools.islice(waiting, max(0, room)):
            in_flight[ticket] = batch
            future = client.submit(partial(_run, batch), name, key=f"heldout-{uuid.uuid4().hex}")
            futures[future] = ticket
            running.add(future)

    try:
        top_up()
        for future in running:
            results = future.result()
            yield from zip(in_flight.pop(futures.pop(future)), results, strict=True)
            top_up()
    finally:
        if futures and client.status == "running":
            client.cancel(list(futures))


def _run(batch: Batch, name: str) -> list[JobResult]:
    from distributed import get_worker

    rows: Any = get_worker().plugins[name]
    return run_batch(batch, rows.data)
