"""The command's workers on Linux, which are forked from a process that has done their imports.

That process starts when the command does, so that both import at the same time. A library cannot
do this for its caller, since the way that workers start is a setting of the whole process.
"""

import multiprocessing
import os
import signal
import sys
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from multiprocessing import forkserver, reduction, resource_tracker
from typing import Any, TypeVar

from heldout.process import start_worker

PRELOADED = "heldout.cli.preloaded"

Item = TypeVar("Item")
Output = TypeVar("Output")

_workers = 0


def start_fork_server(n_jobs: int) -> None:
    """Start it, if there will be several workers and forking is safe."""
    global _workers
    if sys.platform != "linux" or n_jobs == 0:
        return
    import joblib
    from joblib.externals.loky.backend.context import set_start_method

    if joblib.effective_n_jobs(n_jobs) > 1:
        multiprocessing.set_forkserver_preload([PRELOADED])
        os.environ["PYTHONSAFEPATH"] = "1"  # or it would import from the current folder
        with suppress(OSError), children_deaf_to_ctrl_c():  # it needs a folder for its socket
            forkserver.ensure_running()
            set_start_method("forkserver")
            _workers = joblib.effective_n_jobs(n_jobs)


def start_joblib_worker(parent_id: int, tracker: int | None) -> None:
    """Set up a worker. If it was forked, give it the descriptor of its parent's resource tracker.

    joblib passes that on only to the workers that it starts afresh, and has no public way to set
    it. Without it, a worker could not say that it is done with the arrays that they share.
    """
    from joblib.externals.loky.backend import resource_tracker as loky_resource_tracker

    start_worker(parent_id)
    if tracker is not None:
        loky_resource_tracker._resource_tracker._fd = tracker


@dataclass(frozen=True)
class TrackerOfParent:
    """Arrives in a forked worker as the descriptor of joblib's resource tracker; else as None."""

    def __reduce__(self) -> tuple[Any, ...]:
        from joblib.externals.loky.backend import resource_tracker as loky_resource_tracker

        descriptor = reduction.DupFd(loky_resource_tracker.getfd()) if _workers else None
        return _received, (descriptor,)


def _received(descriptor: Any) -> int | None:
    return None if descriptor is None else descriptor.detach()


def map_in_forks(function: Callable[[Item], Output], items: Sequence[Item]) -> list[Output]:
    """Apply the function to each item: in forked workers if there are any, and else here."""
    if _workers and items:
        context, count = multiprocessing.get_context("forkserver"), min(_workers, len(items))
        pool = ProcessPoolExecutor(count, context, start_worker, (os.getpid(),))
        with pool, suppress(BrokenProcessPool):
            return list(pool.map(function, items))
    return [function(item) for item in items]


@contextmanager
def children_deaf_to_ctrl_c() -> Iterator[None]:
    """Block SIGINT, so that the processes started meanwhile inherit the block.

    A terminal sends Ctrl-C to the workers too, and each would print a traceback. Their initializer
    comes too late to prevent that. The parent ends them instead.
    """
    from joblib.externals.loky.backend import resource_tracker as loky_resource_tracker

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
