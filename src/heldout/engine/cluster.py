"""The same jobs on ``dask.distributed``, which is imported only when it is used."""

import itertools
import uuid
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any

from heldout.dataset.dataset import Dataset
from heldout.engine.executors import Done, Tickets, surviving
from heldout.engine.jobs import Job, Piece
from heldout.errors import InputError, describe, quote

PATIENCE = 30
"""Seconds to wait for a first worker."""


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
    try:
        client = Client(address, timeout=10, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(f"No scheduler answers at {quote(address)}. {describe(error)}") from error
    with client:
        yield client


def on_cluster(jobs: Iterable[Job], data: Dataset, client: Any) -> Done:
    from distributed import KilledWorker, WorkerPlugin

    # Unlike scattered data, a plugin also reaches workers that join or restart later.
    class Rows(WorkerPlugin):
        def __init__(self, data: Dataset) -> None:
            self.data = data

    try:
        client.wait_for_workers(1, timeout=PATIENCE)
    except TimeoutError:
        raise InputError("The scheduler has no workers. Start some with: dask worker") from None
    name = f"heldout-{uuid.uuid4().hex}"
    client.register_plugin(Rows(data), name=name)
    try:
        yield from surviving(jobs, partial(_submitted, client, name), KilledWorker)
    finally:
        if client.status == "running":
            client.unregister_worker_plugin(name)


def _submitted(client: Any, name: str, tickets: Tickets, in_flight: dict[int, Job]) -> Done:
    from distributed import as_completed

    waiting, running = iter(tickets), as_completed(loop=client.loop)
    futures: dict[Any, int] = {}

    def top_up() -> None:
        room = 2 * max(1, sum(client.nthreads().values())) - len(futures)
        for ticket, job in itertools.islice(waiting, max(0, room)):
            in_flight[ticket] = job
            future = client.submit(partial(_run, job), name, key=f"heldout-{uuid.uuid4().hex}")
            futures[future] = ticket
            running.add(future)

    try:
        top_up()
        for future in running:
            piece = future.result()
            yield in_flight.pop(futures.pop(future)), piece
            top_up()
    finally:
        if futures and client.status == "running":
            client.cancel(list(futures))


def _run(job: Job, name: str) -> Piece:
    from distributed import get_worker

    rows: Any = get_worker().plugins[name]
    return job.run(rows.data)
