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
from functools import cache
from importlib import import_module
from multiprocessing import forkserver, resource_tracker
from typing import TypeVar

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

    if joblib.effective_n_jobs(n_jobs) > 1:
        multiprocessing.set_forkserver_preload([PRELOADED])
        os.environ["PYTHONSAFEPATH"] = "1"  # or it would import from the current folder
        with suppress(OSError), children_deaf_to_ctrl_c():  # it needs a folder for its socket
            forkserver.ensure_running()
            _workers = joblib.effective_n_jobs(n_jobs)


def has_forks() -> bool:
    """Tell whether this process has a server to fork workers from."""
    return _workers > 0


@contextmanager
def forked_workers() -> Iterator[ProcessPoolExecutor]:
    """Give the pool of workers. It is kept for the next use, unless one of them dies."""
    try:
        yield _pool()
    except BrokenProcessPool:
        _pool.cache_clear()
        raise


@cache
def _pool() -> ProcessPoolExecutor:
    context = multiprocessing.get_context("forkserver")
    return ProcessPoolExecutor(_workers, context, start_worker, (os.getpid(),))


def release_forks() -> None:
    """End the forked workers, to free their memory. New ones start when they are next needed."""
    if _pool.cache_info().currsize:
        _pool().shutdown()
        _pool.cache_clear()


def map_in_forks(function: Callable[[Item], Output], items: Sequence[Item]) -> list[Output]:
    """Apply the function to each item: in forked workers if there are any, and else here."""
    if has_forks():
        with suppress(BrokenProcessPool), forked_workers() as pool:
            return list(pool.map(function, items))
    return [function(item) for item in items]


def import_in_forks(module: str) -> None:
    """Have idle workers import what they will soon need, and do not wait for that."""
    if has_forks():
        with suppress(BrokenProcessPool), forked_workers() as pool:
            for _ in range(_workers):
                pool.submit(_import, module)


def _import(module: str) -> None:
    import_module(module)


@contextmanager
def children_deaf_to_ctrl_c() -> Iterator[None]:
    """Block SIGINT, so that the processes started meanwhile inherit the block.

    A terminal sends Ctrl-C to the workers too, and each would print a traceback. Their initializer
    comes too late to prevent that. The parent ends them instead.
    """
    if not hasattr(signal, "pthread_sigmask"):  # Windows
        yield
        return
    resource_tracker.ensure_running()  # starting it lifts the block, so it goes first
    before = signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGINT})
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, before)
