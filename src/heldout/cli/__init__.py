"""The ``heldout`` command: parse options, call a verb, print.

A command's parameters are named as its flags are, or are frozen dataclasses of such fields.
Commands import the rest of heldout only when they run, so that ``--help`` answers at once.
"""

import sys
import warnings
from typing import Any

import click

from heldout import __version__
from heldout.cli.fitting import demo, diagnose, evaluate, tree
from heldout.cli.options import WHOLE_PROCESS
from heldout.cli.printing import note
from heldout.cli.score import score
from heldout.cli.stored import compare, export, final_test, monitor, predict, update
from heldout.cli.table import inspect, split
from heldout.errors import InputError
from heldout.files import failure_reason
from heldout.process import exit_on_interrupt, guard_streams, silence_resource_trackers, tune_gc

VERBS = {
    "Choose a model, and understand it": (demo, evaluate, diagnose, tree),
    "Get a table ready": (inspect, split),
    "Judge a model, or predictions made elsewhere": (final_test, compare, score),
    "Put a model to work": (predict, export, monitor, update),
}


class _Commands(click.Group):
    def main(self, *args: Any, **kwargs: Any) -> Any:
        """Run a command. On Windows, click would take ``--missing ?`` for a pattern of files."""
        return super().main(*args, **kwargs, windows_expand_args=False)

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        """Run as the whole of a process.

        A failed write to standard output is reported last, so that it costs no work.
        """
        exit_on_interrupt()
        tune_gc()
        silence_resource_trackers()
        output = guard_streams()
        try:
            return self.main(*args, obj=WHOLE_PROCESS, **kwargs)
        except SystemExit as end:
            sys.stdout.flush()
            if output.error is None:
                raise
            note(f"Error: Cannot write to standard output: {failure_reason(output.error)}.")
            sys.exit(end.code or 2)

    def invoke(self, ctx: click.Context) -> Any:
        """Run a command, with its warnings and errors as plain lines on standard error."""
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

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        for topic, verbs in VERBS.items():
            with formatter.section(topic):
                formatter.write_dl(
                    [(f"{verb.name:8}", verb.get_short_help_str(99)) for verb in verbs]
                )


@click.group(
    cls=_Commands,
    commands=[verb for verbs in VERBS.values() for verb in verbs],
    epilog="Run heldout COMMAND --help for its examples and options.",
    context_settings={"help_option_names": ["-h", "--help"]},
)
@click.version_option(__version__, prog_name="heldout")
def main() -> None:
    """Which model to use, how good it will be on unseen data, and whether to trust the number.

    \b
    Start with:
      heldout evaluate loans.csv --target outcome
    """
