"""Settings for the processes that are ours alone: the command's, and its workers'."""

import atexit
import gc


def tune_gc() -> None:
    """The libraries import many objects that are never garbage. Searching them, while
    importing and again on exit, would take about a second."""
    gc.set_threshold(100_000)
    atexit.register(gc.freeze)
