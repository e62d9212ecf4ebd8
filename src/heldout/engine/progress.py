"""Progress on standard error: a bar in a terminal or notebook, and a few plain lines elsewhere."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from heldout.errors import InputError


@contextmanager
def track(setting: bool | str, total: int) -> Iterator[Callable[[int], None]]:
    """Gives a function to call with the number of fits done so far."""
    if setting not in (True, False, "auto"):
        raise InputError(f'progress must be True, False or "auto", not {setting!r}.')
    watched = sys.stderr.isatty() or "ipykernel" in sys.modules
    if not setting or not total or (setting == "auto" and not watched):
        yield lambda done: None
    elif watched:
        yield from _bar(total)
    else:
        yield _lines(total)


def _bar(total: int) -> Iterator[Callable[[int], None]]:
    from rich import progress
    from rich.console import Console

    columns = progress.BarColumn(), progress.MofNCompleteColumn(), progress.TimeRemainingColumn()
    console = Console(stderr=True)
    with progress.Progress(
        "Fitting", *columns, "left", console=console, transient=True, speed_estimate_period=600
    ) as bar:
        task = bar.add_task("", total=total)
        yield lambda done: bar.update(task, completed=done)


def _lines(total: int) -> Callable[[int], None]:
    quarters_shown = -1

    def show(done: int) -> None:
        nonlocal quarters_shown
        if 4 * done // total > quarters_shown:
            quarters_shown = 4 * done // total
            print(f"Fitting: {done:,} of {total:,}", file=sys.stderr)

    return show
