"""The ``heldout`` command: parse options, call a verb, print.

Commands import the rest of heldout only when they run, so that ``--help`` answers at once.
"""

import io
import sys
from typing import Any

import click

from heldout import __version__
from heldout.cli import evaluate, predict, score, tree
from heldout.errors import InputError


class _Commands(click.Group):
    def invoke(self, ctx: click.Context) -> Any:
        if isinstance(sys.stdout, io.TextIOWrapper):
            sys.stdout.reconfigure(errors="backslashreplace")
        try:
            return super().invoke(ctx)
        except InputError as error:
            from heldout.report.terminal import printable

            click.echo(f"Error: {printable(str(error))}", err=True)
            ctx.exit(2)

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(self.commands)


@click.group(
    cls=_Commands,
    commands=[evaluate.demo, evaluate.evaluate, score.score, tree.tree, predict.predict],
    context_settings={"help_option_names": ["-h", "--help"]},
)
@click.version_option(__version__, prog_name="heldout")
def main() -> None:
    """Which model to use, how good it will be on unseen data, and whether to trust the number."""
