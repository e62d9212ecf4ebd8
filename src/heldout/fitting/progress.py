"""Progress on standard error: a bar in a terminal or notebook, and a few plain lines elsewhere."""

import math
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

from heldout.errors import InputError
from heldout.process import on_interrupt


def announce(text: str) -> None:
    """Print a line on standard error. If nobody reads that any more, the run goes on."""
    with suppress(OSError):
        print(text, file=sys.stderr, flush=True)


@contextmanager
def track(setting: bool | str, activity: str, total: int) -> Iterator[Callable[[int], None]]:
    """Gives a function to call with the number of fits done so far."""
    if setting not in (True, False, "auto"):
        raise InputError(f'progress must be True, False or "auto", not {setting!r}.')
    watched = sys.stderr.isatty() or "ipykernel" in sys.modules
    if not setting or not total or (setting == "auto" and not watched):
        yield lambda done: None
    elif watched:
        yield from _bar(activity, total)
    else:
        yield _lines(activity, total)


def _bar(activity: str, total: int) -> Iterator[Callable[[int], None]]:
    from rich import progress
    from rich.console import Console

    columns = progress.BarColumn(), progress.MofNCompleteColumn(), progress.TimeRemainingColumn()
    console = Console(stderr=True)
    bar = progress.Progress(
        activity, *columns, "left", console=console, transient=True, speed_estimate_period=600
    )
    with on_interrupt(bar.stop), bar:  # stopping gives the terminal its cursor back
        task = bar.add_task("", total=total)
        yield lambda done: bar.update(task, completed=done)


def _lines(activity: str, total: int) -> Callable[[int], None]:
    """A first line, and then one for each quarter that took a while."""
    quarters_shown, last = -1, -math.inf

    def show(done: int) -> None:
        nonlocal quarters_shown, last
        if 4 * done // total > quarters_shown and time.monotonic() - last > 2:
            quarters_shown, last = 4 * done // total, time.monotonic()
            announce(f"{activity}: {done:,} of {total:,}")

    return show
