"""Results go to standard output, and notes to standard error."""

import sys
from typing import TYPE_CHECKING

import click

from heldout.errors import printable

if TYPE_CHECKING:
    from heldout.analyses.page import Page


def say(text: str) -> None:
    click.echo(printable(text))


def note(text: str) -> None:
    click.echo(printable(text), err=True)


def print_summary(summary: object, page: "Page", *, as_json: bool) -> None:
    """Print a summary as JSON, or else the page that was made of it."""
    from heldout.report.terminal import show
    from heldout.summary.format import dumps

    if as_json:
        click.echo(dumps(summary), nl=False)
    else:
        show(page, sys.stdout)
    sys.stdout.flush()
