"""A verb of the command: how its flags reach its function, and how its help is laid out."""

from collections.abc import Sequence
from typing import Any

import click

from heldout.cli.options import gather

FIRST, READING = "Most runs need only", "Read the file in another way"
TOPICS = {
    "Ask how long, how many, which grade or what comes next": (
        "--event --exposure --order --series --horizon --season --task"
    ),
    "Say what the columns and rows stand for": (
        "--target --group --time --weight --frequency --drop --keep --drop-duplicates"
    ),
    "Decide whom to act on": "--top --cost --positive --threshold --sensitivity --calibrate",
    "Compare models, scores and subgroups": (
        "--metric --given --primary --by --features --margin --prefer --classes"
    ),
    "Shape the tree": (
        "--criterion --splits --max-leaves --min-samples-leaf --leaves --one-se --gains"
    ),
    "Look further into the model": "--param --values --rounds --permutations --importance",
    "Change the splits and the intervals": "--cv --gap --level --interval --seed",
    "Prepare the columns inside each split": (
        "--impute --outliers --scale --min-frequency --max-categories --select --select-by "
        "--reduce --reduce-by --resample"
    ),
    "Tune, or bring models of your own": "--rule --n-iter --config --trust",
    "Finish sooner": "--time-limit --jobs --scheduler",
    "Print, save or gate the result": (
        "--out --force --full --json --require --strict --mute --ledger"
    ),
    READING: (
        "--type --missing --not-missing --delimiter --decimal --dates --last-year --encoding "
        "--sheet --header --rows --join --on"
    ),
}
"""What a user wants to do, and the flags for that. A verb lists those that it has."""
FORMATS = (
    "FILE is delimited text such as CSV, a workbook, Parquet, JSON Lines, ARFF, or a file of "
    "Stata, SAS or SPSS. It may be compressed."
)
FEWEST_FOR_A_TOPIC = 2
OTHERS = "Other options"


class Command(click.Command):
    """A verb. Its help has examples, the flags that most runs need, and then the rest by topic."""

    def __init__(self, *args: Any, examples: Sequence[str], first: str = "", **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.examples = [f"heldout {self.name} {words}".rstrip() for words in examples]
        self.first = first

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        """Parse as click does, and say so where a flag that takes one value has been given two."""
        _, _, typed = self.make_parser(ctx).parse_args(list(args))
        for option in dict.fromkeys(typed):
            takes_one = isinstance(option, click.Option) and not (option.multiple or option.is_flag)
            if takes_one and typed.count(option) > 1:
                click.echo(f"{option.opts[0]} takes one value, so only the last counts.", err=True)
        return super().parse_args(ctx, args)

    def invoke(self, ctx: click.Context) -> Any:
        """Call the command's function with the options that its parameters ask for."""
        assert self.callback is not None
        return ctx.invoke(self.callback, **gather(self.callback, ctx.params))

    def format_options(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        with formatter.section("Examples" if len(self.examples) > 1 else "Example"):
            for example in self.examples:
                formatter.write(f"  {example}\n")  # unwrapped, so that it can be copied
        records = {
            flag.opts[0]: record
            for flag in self.get_params(ctx)
            if isinstance(flag, click.Option) and (record := flag.get_help_record(ctx))
        }
        for topic, flags in {FIRST: self.first, **TOPICS}.items():
            own = [flag for flag in flags.split() if flag in records]
            if len(own) >= (1 if topic == FIRST else FEWEST_FOR_A_TOPIC):
                with formatter.section(topic):
                    if topic == READING:
                        formatter.write_text(FORMATS)
                    formatter.write_dl([records.pop(flag) for flag in own], col_max=22)
        with formatter.section(OTHERS):
            formatter.write_dl(list(records.values()), col_max=22)
