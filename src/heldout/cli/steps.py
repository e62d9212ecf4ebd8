"""What the commands that make a run have in common. This module imports the whole library."""

import shlex
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import click
import pandas as pd

from heldout.analysis.scoreboard import Judging
from heldout.api.evaluate import carry_out
from heldout.api.plan import Plan, make_plan
from heldout.api.requirement import Requirement
from heldout.cli import folders, options, reading
from heldout.cli.options import Options, note
from heldout.engine.checkpoint import Checkpoint
from heldout.engine.cluster import connected
from heldout.engine.runner import Runner
from heldout.errors import InputError, count, quote
from heldout.process import on_interrupt
from heldout.report.content import page_of
from heldout.report.page import Page
from heldout.report.terminal import show
from heldout.results.diagnosis import Diagnosis
from heldout.results.result import Result
from heldout.storage.folder import FITS, REPORT, Destination
from heldout.summary.format import Summary, dumps
from heldout.summary.inspection import InspectionSummary
from heldout.summary.result import ResultSummary
from heldout.tables.names import find_column
from heldout.tables.table import TypedTable

ROLES = {"y": "target", "groups": "group", "time": "time", "sample_weight": "weight"}


def column(frame: pd.DataFrame, name: str | None) -> str | None:
    return name and find_column(name, frame.columns)


def judged_by(given: Options) -> dict[str, Any]:
    """The options of ``options.judging``, as the verbs take them."""
    costs = {(actual, predicted): value for actual, predicted, value in given["cost"]}
    named = {name: given[name] for name in ("task", "metric", "level", "mute")}
    return named | {"pos_label": given["positive"], "costs": costs or None}


def roles_from(frame: pd.DataFrame, given: Options) -> tuple[dict[str, Any], list[str]]:
    """The column of each role, and the columns to leave out."""
    roles = {role: column(frame, given.get(flag)) for role, flag in ROLES.items()}
    dropped = list(
        dict.fromkeys(find_column(name, frame.columns) for name in given.get("drop", ()))
    )
    for name in set(dropped) & set(roles.values()):
        raise InputError(f"Column {quote(name)} has a role, so it is no feature. Leave out --drop.")
    return roles, dropped


def plan_from(models: Any, table: TypedTable, given: Options, **more: Any) -> Plan:
    roles, dropped = roles_from(table.frame, given)
    frame = table.usable(set(table.frame.columns) - {*dropped, roles["groups"]})
    judged, by = judged_by(given), column(frame, given.get("by"))
    own = {name: given[name] for name in ("interval", "prefer", "margin") if name in given}
    return make_plan(
        models,
        frame,
        judging=Judging(judged.pop("level"), given["seed"], **own),
        cv=options.scheme(given["cv"]),
        by=by,
        drop=dropped,
        drop_duplicates=given["drop_duplicates"],
        **roles,
        **judged,
        **more,
    )


def evaluate(plan: Plan, file: str, given: Options) -> None:
    for text in given["require"]:
        Requirement.parse(text, plan.data.target)
    run(lambda runner: carry_out(plan, runner), plan, plan.run_id, file, given)


def run(
    work: Callable[[Runner], Result | Diagnosis], plan: Plan, run_id: str, file: str, given: Options
) -> None:
    """All that can be wrong with the options is found before the first fit."""
    named = folders.named_destination(given["out"], given["force"])
    usual = folders.usual_folder(file, plan.data_id)
    folder = folders.free_folder(named, usual, run_id)
    checkpoint = folders.checkpoint_in(folder, usual)
    stopped = (
        f"Stopped. The finished fits are in {folder}, and the same command goes on from there."
    )
    with on_interrupt(lambda: note(stopped)), connected(given["scheduler"]) as client:
        outcome = work(Runner(given["jobs"], True, client, checkpoint))
    if checkpoint.reused:
        note(f"Reused {count(checkpoint.reused, 'finished fit')}.")
    finish(outcome, given, named, usual, checkpoint)


def _command_line() -> str:
    """The running command, without the options that do not bear on its result."""
    context = click.get_current_context()
    words = ["heldout", str(context.command.name)]
    for parameter in context.command.params:
        name = str(parameter.name)
        typed = context.get_parameter_source(name) is click.core.ParameterSource.COMMANDLINE
        if not typed or name in ("out", "force", "as_json", "jobs", "scheduler"):
            continue
        value = context.params[name]
        if name in ("rows", "values"):
            value = (
                ",".join(map(str, value))
                if name == "values"
                else ":".join(str(end or "") for end in value)
            )
        for each in value if parameter.multiple else [value]:
            flag = parameter.opts[:1] if isinstance(parameter, click.Option) else []
            parts = [] if each is True else each if isinstance(each, tuple) else [each]
            words += [*flag, *map(str, parts)]
    return shlex.join(words)


def requirements(given: Options, summary: Summary) -> list[Requirement]:
    return [Requirement.parse(text, summary.empty_target()) for text in given.get("require", ())]


def print_out(summary: Summary | InspectionSummary, page: Page, given: Options) -> None:
    if given["as_json"]:
        click.echo(dumps(summary), nl=False)
    else:
        show(page, sys.stdout)
    sys.stdout.flush()


def finish(
    outcome: Result | Diagnosis,
    given: Options,
    named: Destination | None,
    usual: Path,
    checkpoint: Checkpoint | None = None,
) -> None:
    """Print, save, and hold the result to what was required. Neither of the first two can cost
    the other: the disk may be full, and the pipe closed."""
    outcome = outcome._with_command(_command_line(), reading.remembered(given))
    summary = outcome._summary
    required = requirements(given, summary)
    try:
        print_out(summary, page_of(summary), given)
    finally:
        folder = folders.save(outcome, named, usual)
    if checkpoint is not None:
        try:
            checkpoint.pack(folder / FITS)
        except InputError as error:
            note(f"{error} It is only a cache of the fits, so the run is whole without it.")
    note("")
    note(f"Saved in {folder}. The report is {REPORT} there.")
    if not isinstance(summary, ResultSummary):
        return
    verdicts = [requirement.judge(summary) for requirement in required]
    for _, sentence in verdicts:
        note(sentence)
    if not all(met for met, _ in verdicts):
        click.get_current_context().exit(3)
