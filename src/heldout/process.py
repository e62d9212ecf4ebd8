"""The processes that are ours alone, the command's and its workers': how they start and end."""

import atexit
import gc
import io
import os
import select
import signal
import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import Any

INTERRUPTED = 130
"""The exit code after Ctrl-C, as shells have it."""

_last_actions: list[Callable[[], object]] = []


def tune_gc() -> None:
    """Make the garbage collector search less often, and not at all on exit.

    The libraries import many objects that are never garbage. Searching them, while importing and
    again on exit, would take about a second.
    """
    gc.set_threshold(100_000)
    atexit.register(gc.freeze)


@contextmanager
def gc_paused() -> Iterator[None]:
    """Keep the garbage collector from searching, which takes a tenth of a long compilation."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()


def exit_on_interrupt() -> None:
    """Make Ctrl-C end the process on the spot, after the actions given to ``on_interrupt``.

    A ``KeyboardInterrupt`` would not do. An import or a compiled function turns it into another
    error, a finalizer prints it and goes on, and scikit-learn's networks catch it and return a
    half-trained model. Nothing needs the stack to unwind: what we store survives ``kill -9``.
    """
    if signal.getsignal(signal.SIGINT) is signal.default_int_handler:  # a shell may ignore it
        signal.signal(signal.SIGINT, _exit_interrupted)


@contextmanager
def on_interrupt(action: Callable[[], object]) -> Iterator[None]:
    """Call ``action`` if Ctrl-C ends the command inside this block, where no ``finally`` runs."""
    _last_actions.append(action)
    try:
        yield
    finally:
        _last_actions.remove(action)


def _exit_interrupted(*_: object) -> None:
    # Each action is taken off first, so that a second Ctrl-C skips one that hangs.
    while _last_actions:
        with suppress(Exception):  # it may find any state, and the exit must not depend on it
            _last_actions.pop()()
    os._exit(INTERRUPTED)


class GuardedOutput(io.RawIOBase):
    """An output that never raises. It keeps its first ``error``, and drops all that follows."""

    def __init__(self, raw: Any) -> None:
        self.raw = raw
        self.error: OSError | None = None

    def writable(self) -> bool:
        return True

    def fileno(self) -> int:
        return self.raw.fileno()

    def isatty(self) -> bool:
        return self.raw.isatty()

    def write(self, content: Any) -> int:
        if self.error is None:
            try:
                while (written := self.raw.write(content)) is None:  # a full, non-blocking pipe
                    select.select([], [self.raw], [])
                return written
            except OSError as error:
                self.error = error
        return len(content)


def guard_streams() -> GuardedOutput:
    """Keep a closed pipe or a full disk behind standard output or error from stopping the work.

    Returns standard output's guard, to be asked at the end whether all was written.
    """
    output = _guard("stdout", 1)
    _guard("stderr", 2)
    return output


def _guard(name: str, descriptor: int) -> GuardedOutput:
    stream = getattr(sys, name)
    if stream is None:
        # It was closed from the start. Take its number, or the next file to be opened would get
        # what is printed. Opened for reading, it still fails every write.
        os.dup2(os.open(os.devnull, os.O_RDONLY), descriptor)
        os.set_inheritable(descriptor, True)
        guard, encoding = GuardedOutput(io.FileIO(descriptor, "w", closefd=False)), "utf-8"
    else:
        guard = GuardedOutput(getattr(stream.buffer, "raw", stream.buffer))
        encoding = stream.encoding
    # The buffer is what finishes a short write. Under PYTHONUNBUFFERED, Python's own has none.
    buffer = io.BufferedWriter(guard)
    setattr(sys, name, io.TextIOWrapper(buffer, encoding, "backslashreplace", line_buffering=True))
    return guard


def silence_resource_trackers() -> None:
    """Keep the processes that clean up after workers from warning when they have had to."""
    filters = [os.environ.get("PYTHONWARNINGS"), "ignore:resource_tracker:UserWarning"]
    os.environ["PYTHONWARNINGS"] = ",".join(filter(None, filters))


def start_worker(parent_id: int) -> None:
    """Set up a worker process, which ends with its parent even if that is killed outright."""
    tune_gc()
    guard_streams()
    threading.Thread(target=_exit_after, args=(parent_id,), daemon=True).start()


def _exit_after(process_id: int) -> None:
    import psutil

    with suppress(psutil.NoSuchProcess):
        process = psutil.Process(process_id)
        while process.is_running() and process.status() != psutil.STATUS_ZOMBIE:
            time.sleep(0.2)
    os._exit(1)
