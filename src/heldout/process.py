"""Settings for the processes that are ours alone: the command's, and its workers'."""

import atexit
import contextlib
import gc
import os
import threading
import time


def tune_gc() -> None:
    """Make the garbage collector search less often, and not at all on exit.

    The libraries import many objects that are never garbage. Searching them, while importing and
    again on exit, would take about a second.
    """
    gc.set_threshold(100_000)
    atexit.register(gc.freeze)


def start_worker(parent_id: int) -> None:
    """Set up a worker process, which ends with its parent even if that is killed outright."""
    tune_gc()
    threading.Thread(target=_exit_after, args=(parent_id,), daemon=True).start()


def _exit_after(process_id: int) -> None:
    import psutil

    with contextlib.suppress(psutil.NoSuchProcess):
        process = psutil.Process(process_id)
        while process.is_running() and process.status() != psutil.STATUS_ZOMBIE:
            time.sleep(0.2)
    os._exit(1)
