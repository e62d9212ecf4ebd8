"""The ``heldout`` command: parse options, call a verb, print.

Commands import the rest of heldout only when they run, so that ``--help`` answers at once.
"""

import io
import sys
import warnings
from typing import Any

import click

from heldout import __version__
from heldout.cli import diagnose, evaluate, final_test, inspect, predict, score, split, tree
from heldout.cli.options import note
from heldout.errors import InputError
from heldout.process import tune_gc


class _Commands(click.Group):
    def invoke(self, ctx: click.Context) -> Any:
        tune_gc()
        if isinstance(sys.stdout, io.TextIOWrapper):
            sys.stdout.reconfigure(errors="backslashreplace")
        try:
            with warnings.catch_warnings():
                warnings.showwarning = lambda message, *_, **__: note(str(message))
                return super().invoke(ctx)
        except InputError as error:
            reason = str(error)
        except MemoryError:
            reason = "Memory ran out. Use fewer rows or columns, or pass --jobs 1."
        note(f"Error: {reason}")
        raise click.exceptions.Exit(2)

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(self.commands)


@click.group(
    cls=_Commands,
    commands=[
        evaluate.demo,
        evaluate.evaluate,
        score.score,
        tree.tree,
        diagnose.diagnose,
        inspect.inspect,
        split.split,
        final_test.final_test,
        predict.predict,
    ],
    context_settings={"help_option_names": ["-h", "--help"]},
)
@click.version_option(__version__, prog_name="heldout")
def main() -> None:
    """Which model to use, how good it will be on unseen data, and whether to trust the number."""
