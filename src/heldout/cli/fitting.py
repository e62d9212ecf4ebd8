"""The commands that fit models: ``evaluate``, ``demo``, ``tree`` and ``diagnose``."""

import ast
import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, Any, Literal

import click

import heldout
from heldout.cli import modelling, options, reading
from heldout.cli.command import Command
from heldout.process import on_interrupt

if TYPE_CHECKING:
    from heldout.cli.output import Output
    from heldout.data.reading.table import TypedTable

METHODS = [
    "none",
    "depth",
    "early_stopping",
    "reduced_error",
    "chi_square",
    "mdl",
    "pessimistic",
    "cost_complexity",
]


@dataclass(frozen=True)
class FitOptions:
    source: reading.FileOptions
    columns: options.ColumnOptions
    judging: options.JudgingOptions
    running: options.RunningOptions
    output: options.OutputOptions

    def start(self) -> "Output":
        """Start the workers, and return where the run goes.

        Call this before any slow import, so that the workers' imports run beside it.
        """
        is_whole_process = click.get_current_context().obj == options.WHOLE_PROCESS
        if is_whole_process and self.running.scheduler is None:
            from heldout.forking import start_fork_server

            start_fork_server(self.running.jobs)
        from heldout.cli.output import Output

        return Output(self.output, self.source)


@dataclass(frozen=True)
class TreeOptions:
    """The parameters of a tree. None stands for a flag that was not given."""

    pruning: str | None
    criterion: str | None
    splits: str | None
    max_depth: int | None
    max_leaf_nodes: int | None
    min_samples_leaf: int | None
    leaves: str | None


@dataclass(frozen=True)
class DiagnoseOptions:
    """The keywords that only ``diagnose`` has."""

    param: str | None
    values: list[Any] | None
    rounds: int | None
    permutations: int
    importance: bool


@click.command(
    cls=Command,
    examples=[
        "loans.csv --target outcome --out run",
        "visits.csv --target ill --group patient",
        "stores.csv --target sold --time month --series store --horizon 6",
    ],
    first="--target --group --time --drop --metric --models --out",
)
@click.argument("file")
@options.target
@click.option(
    "--models",
    metavar="A,B",
    default="auto",
    help="The models to try. The default, auto, is linear, knn, tree, forest, boosting, additive, "
    "kernel, extra_boosting and their blend; for a forecast also smoothing. There are also stump, "
    "id3, c45, cart, rules, bagging, model_tree, lasso, svm, naive_bayes and mlp.",
)
@click.option(
    "--time-limit",
    type=float,
    metavar="SECONDS",
    help="End in about this time, with fewer models or splits if needed.",
)
@click.option(
    "--given",
    "existing",
    metavar="COL",
    multiple=True,
    help="A column with an existing score to beat. Repeatable.",
)
@options.primary
@options.rows_and_columns
@options.together(
    options.judging, options.verdicts, modelling.flags, options.running, options.output
)
@reading.flags
def evaluate(
    given: FitOptions,
    lineup: modelling.ModelOptions,
    prefer: Literal["best", "simple", "fast"],
    margin: float | None,
    time_limit: float | None,
    existing: tuple[str, ...],
    primary: str | None,
) -> None:
    """Choose a model, and say how good it will be on new data."""
    started = time.time()
    output = given.start()
    from heldout.data.reading.names import find_column
    from heldout.fitting.runner import TimeLimit

    limit = None if time_limit is None else TimeLimit(time_limit, started)
    table = given.source.read()
    verb = partial(
        heldout.evaluate,
        lineup.build(),
        feature_sets=lineup.feature_sets(table.frame.columns),
        prefer=prefer,
        margin=margin,
        time_limit=limit,
        given=[find_column(name, table.frame.columns) for name in existing] or None,
        primary=primary,
    )
    _fit_and_save(verb, table, given, output)


@click.command(cls=Command, examples=["", "--out demo-run --full"])
@options.output
def demo(saving: options.OutputOptions) -> None:
    """Run evaluate on the Wisconsin breast cancer data."""
    flags = vars(saving) | {"file": "demo", "target": "diagnosis"}
    given = FitOptions(**options.gather(FitOptions, flags))
    output = given.start()
    from sklearn.datasets import load_breast_cancer

    from heldout.data.reading.options import ReadLog
    from heldout.data.reading.table import TypedTable

    cancer = load_breast_cancer(as_frame=True)
    frame = cancer.data.assign(diagnosis=cancer.target_names[cancer.target])
    _fit_and_save(partial(heldout.evaluate, "auto"), TypedTable(frame, ReadLog()), given, output)


@click.command(
    cls=Command,
    examples=[
        "loans.csv --target outcome --max-depth 3",
        "loans.csv --target outcome --pruning all",
    ],
    first="--target --max-depth --pruning --rules --out",
)
@click.argument("file")
@options.target
@click.option(
    "--pruning",
    type=click.Choice([*METHODS, "all"]),
    metavar="METHOD",
    help=f"How to prune: {', '.join(METHODS)} (the default); or all, to set them side by side.",
)
@click.option(
    "--criterion",
    type=click.Choice(["gini", "entropy", "gain_ratio", "squared_error"]),
    help="What a split is chosen by.",
)
@click.option("--splits", type=click.Choice(["binary", "multiway"]), help="How categories split.")
@click.option("--max-depth", type=int, metavar="N", help="Ask at most so many questions of a row.")
@click.option(
    "--max-leaves", "max_leaf_nodes", type=int, metavar="N", help="Keep at most so many leaves."
)
@click.option("--min-samples-leaf", type=int, metavar="N", help="The fewest rows in a leaf.")
@click.option("--leaves", type=click.Choice(["constant", "linear"]), help="What each leaf holds.")
@click.option("--gains", is_flag=True, help="Show what each column would gain at the root.")
@click.option("--one-se", is_flag=True, help="Take the smallest tree within a standard error.")
@click.option("--rules", is_flag=True, help="Fit an ordered list of rules instead, as C4.5 does.")
@options.rows_and_columns
@options.together(options.judging, options.verdicts, options.running, options.output)
@reading.flags
def tree(
    given: FitOptions,
    shape: TreeOptions,
    one_se: bool,
    rules: bool,
    gains: bool,
    margin: float | None,
) -> None:
    """Grow, prune, print and draw a tree, with its honest score."""
    output = given.start()
    from heldout.api.evaluate import evaluate_tree

    settings = options.given_only(shape)
    if one_se:
        settings["rule"] = "one_se"
    verb = partial(evaluate_tree, settings, rules=rules, gains=gains, margin=margin)
    _fit_and_save(verb, given.source.read(), given, output)


def _values(_: click.Context, __: click.Parameter, text: str | None) -> list[Any] | None:
    """Read numbers, None and tuples as Python writes them, and anything else as words."""
    if text is None:
        return None
    try:
        return list(ast.literal_eval(f"[{text.replace('none', 'None')}]"))
    except (ValueError, SyntaxError):
        return options.comma_list(text)


@click.command(
    cls=Command,
    examples=[
        "loans.csv --target outcome --model auto",
        "loans.csv --target outcome --model tree,bagging,boosting",
    ],
    first="--target --model --group --time --out",
)
@click.argument("file")
@options.target
@click.option(
    "--model",
    metavar="A,B",
    default="tree",
    show_default=True,
    help="Built-in models, or auto for the one that evaluate chooses.",
)
@click.option("--param", metavar="NAME", help="The setting to vary.  [default: the natural one]")
@click.option("--values", metavar="A,B,C", callback=_values, help="The values to give it.")
@click.option("--rounds", type=int, metavar="N", help="Bootstrap samples for bias and variance.")
@click.option(
    "--permutations",
    type=int,
    default=0,
    metavar="N",
    help="Test against this many shuffles of the target.",
)
@click.option("--importance", is_flag=True, help="Find what shuffling each column costs.")
@options.rows_and_columns
@options.together(options.judging, options.mute, options.running, options.output)
@reading.flags
def diagnose(given: FitOptions, model: str, questions: DiagnoseOptions) -> None:
    """Say why a model is not better, and what to try next."""
    output = given.start()
    verb = partial(heldout.diagnose, options.comma_list(model), **vars(questions))
    _fit_and_save(verb, given.source.read(), given, output)


def _fit_and_save(
    verb: Callable[..., "heldout.Result | heldout.Diagnosis"],
    table: "TypedTable",
    given: FitOptions,
    output: "Output",
) -> None:
    """Call a verb on the table, with the keywords that the options stand for."""
    from heldout.fitting.cluster import connected

    columns = given.columns.found_among(table.frame.columns)
    frame = table.usable(columns.needing_a_type(table.frame.columns))
    keywords = columns.roles() | given.judging.keywords() | given.running.keywords()
    if columns.by:
        keywords["by"] = frame[list(columns.by)]
    with connected(given.running.scheduler) as client, on_interrupt(output.say_stopped):
        result = verb(
            frame,
            **keywords,
            series=list(columns.series) or None,
            drop=columns.drop,
            keep=columns.keep,
            drop_duplicates=columns.drop_duplicates,
            client=client,
            checkpoint=output.open_checkpoint,
            progress=True,
        )
    output.finish(result)
