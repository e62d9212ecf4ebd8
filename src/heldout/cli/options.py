"""The flags that several commands share, and the frozen options that they are parsed into."""

import re
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, is_dataclass, replace
from inspect import signature
from pathlib import Path
from typing import Any, Self

import click

from heldout.errors import InputError, quote

WHOLE_PROCESS = "whole process"
"""The object of click's context when the command is all that its process does."""

Decorator = Callable[[Any], Any]


def gather(function: Callable[..., Any], flags: Mapping[str, Any]) -> dict[str, Any]:
    """Return the arguments of a command, or of a dataclass: the flags that have their names.

    A parameter that is a dataclass of options is made in the same way. One for which the command
    has no flag keeps its default.
    """
    arguments = {}
    for name, parameter in signature(function).parameters.items():
        kind = parameter.annotation
        if name in flags:
            arguments[name] = flags[name]
        elif isinstance(kind, type) and is_dataclass(kind):
            arguments[name] = kind(**gather(kind, flags))
    return arguments


def given_only(options: Any) -> dict[str, Any]:
    """Return the fields of a dataclass of options, but for those of flags that were not given."""
    return {name: value for name, value in vars(options).items() if value is not None}


def repeatable(flag: str, metavar: str, help: str, **more: Any) -> Decorator:
    """Make a flag that may be given several times, and whose help says so."""
    return click.option(flag, metavar=metavar, multiple=True, help=f"{help} Repeatable.", **more)


def together(*decorators: Decorator) -> Decorator:
    """Make one decorator of several, whose flags keep their order in the help."""

    def apply(command: Any) -> Any:
        for decorator in reversed(decorators):
            command = decorator(command)
        return command

    return apply


def comma_list(text: str) -> list[str]:
    return [word.strip() for word in text.split(",")]


@dataclass(frozen=True)
class ColumnOptions:
    """The columns that have a role, and the columns and rows to leave out."""

    target: str | None = None
    group: str | None = None
    time: str | None = None
    weight: str | None = None
    frequency: str | None = None
    event: str | None = None
    exposure: str | None = None
    series: tuple[str, ...] = ()
    by: tuple[str, ...] = ()
    drop: tuple[str, ...] = ()
    keep: tuple[str, ...] = ()
    drop_duplicates: bool = False

    def found_among(self, columns: Collection[str]) -> Self:
        """Return the same options, with each column spelled as the table spells it."""
        from heldout.data.reading.names import find_column

        def find(name: str | None) -> str | None:
            return find_column(name, columns) if name else None

        found = replace(
            self,
            target=find(self.target),
            group=find(self.group),
            time=find(self.time),
            weight=find(self.weight),
            frequency=find(self.frequency),
            event=find(self.event),
            exposure=find(self.exposure),
            series=tuple(dict.fromkeys(find_column(name, columns) for name in self.series)),
            by=tuple(dict.fromkeys(find_column(name, columns) for name in self.by)),
            drop=tuple(dict.fromkeys(find_column(name, columns) for name in self.drop)),
            keep=tuple(dict.fromkeys(find_column(name, columns) for name in self.keep)),
        )
        for name in found.drop:
            if name in found.roles().values():
                raise InputError(
                    f"Column {quote(name)} has a role, so it is not a feature. Leave out --drop."
                )
        return found

    def roles(self) -> dict[str, Any]:
        """Return the column of each role, by the keyword that the verbs have for it."""
        return {
            "y": self.target,
            "groups": self.group,
            "time": self.time,
            "sample_weight": self.weight,
            "frequency": self.frequency,
            "event": self.event,
            "exposure": self.exposure,
        }

    def needing_a_type(self, columns: Collection[str]) -> list[str]:
        """Return the columns that must be readable. Groups may stay text, whatever they hold."""
        return [name for name in columns if name not in (*self.drop, self.group, *self.series)]


@dataclass(frozen=True)
class JudgingOptions:
    task: str = "auto"
    horizon: float | None = None
    order: str | None = None
    metric: str = "auto"
    positive: str | None = None
    cost: tuple[tuple[str, str, float], ...] = ()
    top: str | None = None
    level: float = 0.95
    mute: tuple[str, ...] = ()

    def keywords(self) -> dict[str, Any]:
        """Return these options as the verbs take them."""
        costs = {(actual, predicted): value for actual, predicted, value in self.cost}
        return {
            "task": self.task,
            "horizon": self.horizon,
            "order": None if self.order is None else comma_list(self.order),
            "metric": self.metric,
            "pos_label": self.positive,
            "costs": costs or None,
            "top": self.top,
            "level": self.level,
            "mute": self.mute,
        }


@dataclass(frozen=True)
class RunningOptions:
    cv: str = "auto"
    gap: int | None = None
    season: int | None = None
    interval: str = "auto"
    seed: int = 0
    jobs: int = -1
    scheduler: str | None = None

    def keywords(self) -> dict[str, Any]:
        """Return these options as the verbs take them, but for the scheduler."""
        return {
            "cv": _scheme(self.cv),
            "gap": self.gap,
            "season": self.season,
            "interval": self.interval,
            "random_state": self.seed,
            "n_jobs": self.jobs,
        }


@dataclass(frozen=True)
class OutputOptions:
    out: Path | None = None
    force: bool = False
    full: bool = False
    as_json: bool = False
    strict: bool = False
    require: tuple[str, ...] = ()


run = click.argument("run", type=click.Path(path_type=Path))
target = click.option("--target", metavar="COL", required=True, help="The column to predict.")
group = click.option(
    "--group",
    metavar="COL",
    help="Whose row it is, such as a patient's. Scores are then for new ones.",
)
time = click.option(
    "--time", metavar="COL", help="When a row occurred. Each split then trains on the past."
)
weight = click.option("--weight", metavar="COL", help="How much each row counts.")
frequency = click.option(
    "--frequency", metavar="COL", help="How many equal rows each row stands for."
)
event = click.option(
    "--event",
    metavar="COL",
    help="The target is a time, and this says whether it ended in the event.",
)
exposure = click.option(
    "--exposure", metavar="COL", help="The target is a count over this, such as years."
)
drop = repeatable("--drop", "COL", "Leave a column out.")
rows_and_columns = together(
    group,
    time,
    repeatable("--series", "COL", "With --time, forecast each series that this column names."),
    click.option(
        "--season", type=int, metavar="N", help="Periods of a season.  [default: by the times]"
    ),
    weight,
    frequency,
    drop,
    repeatable("--keep", "COL", "Learn from a column that is taken for an identifier."),
    click.option("--drop-duplicates", is_flag=True, help="Keep the first of equal rows."),
)
mute = repeatable("--mute", "CODE", "Do not run this check.")
task = click.option(
    "--task",
    type=click.Choice(["auto", "classification", "regression", "count", "ordered", "survival"]),
    default=JudgingOptions.task,
    help="The kind of target.  [default: by its values]",
)
seed = click.option(
    "--seed",
    type=click.IntRange(0),
    default=RunningOptions.seed,
    show_default=True,
    metavar="N",
    help="The random seed.",
)
trust = repeatable(
    "--trust", "TYPE", "Let the stored model hold this type, such as a class of your own."
)
strict = click.option(
    "--strict",
    is_flag=True,
    help="Exit with 3 if a check finds an error, or a monitoring finds a shift.",
)
force_file = click.option(
    "--force",
    is_flag=True,
    help="Replace that file even if it is not earlier output, or was edited.",
)
as_json = click.option("--json", "as_json", is_flag=True, help="Print the result as JSON.")

top = click.option(
    "--top", metavar="N|P%", help="Act on this many rows, or this share, the highest first."
)
primary = click.option("--primary", metavar="MODEL", help="The model that was named beforehand.")
judging = together(
    task,
    event,
    click.option(
        "--horizon",
        type=float,
        metavar="T",
        help="The periods to forecast; or with --event, the time that risks are by.",
    ),
    exposure,
    click.option(
        "--order", metavar="A,B,C", help="The target has these ordered classes, from the lowest up."
    ),
    click.option(
        "--metric",
        metavar="NAME",
        default=JudgingOptions.metric,
        help="What to rank by, such as roc_auc, accuracy, rmse or mae.  [default: by the target]",
    ),
    top,
    click.option("--positive", metavar="CLASS", help="The positive class of two, or the event."),
    repeatable(
        "--cost",
        "ACTUAL PREDICTED VALUE",
        "The cost of one kind of mistake; others cost 1.",
        type=(str, str, float),
    ),
    click.option(
        "--level",
        type=float,
        default=JudgingOptions.level,
        show_default=True,
        metavar="P",
        help="The coverage of the intervals.",
    ),
)
require = repeatable(
    "--require", '"METRIC>=X"', "Exit with 3 unless the cautious end of the interval meets this."
)
by = repeatable("--by", "COL", "Also score each subgroup of this column.")
margin = click.option(
    "--margin", type=float, metavar="X", help="Call a smaller difference in score equivalent."
)
verdicts = together(by, margin, require, mute)
running = together(
    click.option(
        "--cv",
        metavar="SCHEME",
        default=RunningOptions.cv,
        help="A number of folds (10), repeats x folds (5x5), loo, holdout, bootstrap, .632, "
        ".632+, optimism or forward.",
    ),
    click.option(
        "--gap",
        type=int,
        metavar="N",
        help="Split forward, and leave so many times unused before each tested period.",
    ),
    click.option(
        "--interval",
        type=click.Choice(["auto", "corrected_t"]),
        default=RunningOptions.interval,
        help="corrected_t is Nadeau and Bengio's published method.",
    ),
    seed,
    click.option(
        "--jobs",
        type=int,
        default=RunningOptions.jobs,
        metavar="N",
        help="Cores to use.  [default: all]",
    ),
    click.option("--scheduler", metavar="ADDRESS", help="Fit on this dask cluster."),
)
output = together(
    click.option(
        "--out",
        type=click.Path(path_type=Path),
        metavar="DIR",
        help="The run folder.  [default: under heldout-runs]",
    ),
    click.option("--force", is_flag=True, help="Replace a different finished run in --out."),
    click.option("--full", is_flag=True, help="Print all tables, and not only the main ones."),
    as_json,
    strict,
)


def _scheme(text: str) -> Any:
    """Return the ``cv`` that the text of ``--cv`` stands for."""
    from heldout.data.schemes import (
        Bootstrap,
        CrossValidation,
        ForwardChaining,
        Holdout,
        LeaveOneOut,
    )

    named = {
        "auto": "auto",
        "loo": LeaveOneOut(),
        "holdout": Holdout(),
        "bootstrap": Bootstrap(),
        ".632": Bootstrap(estimate=".632"),
        ".632+": Bootstrap(estimate=".632+"),
        "optimism": Bootstrap(estimate="optimism"),
        "forward": ForwardChaining(),
    }
    word = re.sub(r"^0\.", ".", text.strip().lower())
    if word in named:
        return named[word]
    if re.fullmatch(r"\d+", word):
        return int(word)
    if match := re.fullmatch(r"(?P<repeats>\d+) ?x ?(?P<folds>\d+)", word):
        return CrossValidation(int(match["folds"]), int(match["repeats"]))
    raise InputError(
        "--cv must be a number of folds, repeats x folds such as 5x5, or one of "
        f"{', '.join(named)}; not {quote(text)}."
    )
