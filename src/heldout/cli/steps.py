"""What the commands that make a run have in common. This module imports the whole library."""

import itertools
import shlex
import sys
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import click
import pandas as pd

from heldout.analysis.scoreboard import Judging
from heldout.cli import options
from heldout.engine.runner import Runner
from heldout.errors import InputError, quote, unknown
from heldout.report.content import page_of
from heldout.report.terminal import printable, show
from heldout.runs.held_out import stored_target
from heldout.runs.summary import check_free, dumps, is_free
from heldout.verbs.evaluate import carry_out
from heldout.verbs.plan import Plan, make_plan
from heldout.verbs.requirement import Requirement
from heldout.verbs.result import Result

Options = Mapping[str, Any]
RUNS = Path("heldout-runs")


def column(frame: pd.DataFrame, name: str | None) -> str | None:
    if name is not None and name not in frame.columns:
        raise unknown("column", name, frame.columns)
    return name


def judged_by(given: Options) -> dict[str, Any]:
    """The options of ``options.judging``, as the verbs take them."""
    costs = {(actual, predicted): value for actual, predicted, value in given["cost"]}
    named = {name: given[name] for name in ("task", "metric", "level")}
    return named | {"pos_label": given["positive"], "costs": costs or None}


def plan_from(models: Any, frame: pd.DataFrame, given: Options, **more: Any) -> Plan:
    roles = {"y": "target", "groups": "group", "time": "time", "sample_weight": "weight"}
    declared: dict[str, Any] = {role: column(frame, given[flag]) for role, flag in roles.items()}
    dropped = {column(frame, name) for name in given["drop"]}
    for name in dropped & set(declared.values()):
        raise InputError(f"Column {quote(name)} has a role, so it is no feature. Leave out --drop.")
    judged = judged_by(given)
    prefer, by = given.get("prefer", "best"), column(frame, given["by"])
    return make_plan(
        models,
        frame.drop(columns=list(dropped)),
        judging=Judging(
            judged.pop("level"), given["seed"], given["interval"], prefer, given["margin"]
        ),
        cv=options.scheme(given["cv"]),
        by=by and frame[by],
        **declared,
        **judged,
        **more,
    )


def run(plan: Plan, name: str, given: Options) -> None:
    """All that can be wrong with the options is found before the first fit."""
    runner = Runner(given["jobs"], progress=True)
    for text in given["require"]:
        Requirement.parse(text, plan.data.target)
    folder = run_folder(given, name, plan.data_id, plan.run_id)
    finish(carry_out(plan, runner), name, given, folder)


def run_folder(given: Options, name: str, data_id: str, run_id: str) -> Path:
    """``--out``, or the first default folder for this data that holds no other finished run."""
    if given["out"] is not None:
        check_free(given["out"], run_id, given["force"])
        return given["out"]
    stem = f"{Path(name).name.partition('.')[0].strip('-') or 'data'}-{data_id[:8]}"
    folders = (RUNS / (stem if n == 1 else f"{stem}-{n}") for n in itertools.count(1))
    return next(folder for folder in folders if is_free(folder, run_id))


def command_line() -> str:
    """The running command, without the options that do not bear on its result."""
    context = click.get_current_context()
    words = ["heldout", str(context.command.name)]
    for parameter in context.command.params:
        name = str(parameter.name)
        typed = context.get_parameter_source(name) is click.core.ParameterSource.COMMANDLINE
        if not typed or name in ("out", "force", "as_json", "jobs"):
            continue
        value = context.params[name]
        for each in value if parameter.multiple else [value]:
            flag = parameter.opts[:1] if isinstance(parameter, click.Option) else []
            parts = [] if each is True else each if isinstance(each, tuple) else [each]
            words += [*flag, *map(str, parts)]
    return shlex.join(words)


def note(text: str) -> None:
    click.echo(printable(text), err=True)


def finish(result: Result, name: str, given: Options, folder: Path | None = None) -> None:
    """Print, save, and hold the result to what was required."""
    result._command = command_line()
    summary = result.to_dict()
    requirements = [Requirement.parse(text, stored_target(summary)) for text in given["require"]]
    folder = folder or run_folder(given, name, summary["id"], summary["id"])
    if given["as_json"]:
        click.echo(dumps(summary), nl=False)
    else:
        show(page_of(summary), sys.stdout)
    sys.stdout.flush()
    result.save(folder, force=given["force"])
    click.echo(err=True)
    note(f"Saved in {folder}")
    verdicts = [requirement.judge(summary) for requirement in requirements]
    for _, sentence in verdicts:
        note(sentence)
    if not all(met for met, _ in verdicts):
        click.get_current_context().exit(3)
