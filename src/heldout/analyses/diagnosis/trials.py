"""What each remedy gained on the same held-out rows, and the advice that follows from that."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from math import isclose
from statistics import median
from typing import TYPE_CHECKING, Any, Literal

import numpy as np
from msgspec import Struct

from heldout.analyses.analysis import WHAT_NEXT, Analysis, Plot
from heldout.analyses.checks.evidence import does_better
from heldout.analyses.diagnosis.curves import for_each_model
from heldout.analyses.page import Section, TextTable
from heldout.analyses.set_up import interval_heading, metric_title
from heldout.digits import Estimated, decimals, metric_name, number, span
from heldout.drawing import BLUE, MUTED, ORANGE, dots
from heldout.errors import count, shell_words
from heldout.inference.comparison import EachAgainstOne
from heldout.inference.differences import difference
from heldout.inference.scoreboard import Scoreboard
from heldout.inference.scores import ComparisonVerdict
from heldout.plain_data import Number

if TYPE_CHECKING:
    from heldout.analyses.diagnosis.remedies import Remedy
    from heldout.analyses.summary import DiagnosisSummary

RemedyKind = Literal[
    "simpler",
    "richer",
    "tuned",
    "bagged",
    "scaled",
    "another learner",
    "fewer features",
    "more rows",
]
MOST_ADVICE = 4
TO_TRY = 'To try {}, run heldout evaluate --models {name} (evaluate("{name}", X, y)).'
"""A line of advice. A report spells the command out, where it knows the file and the flags."""
FLAGS_OF_DIAGNOSE = {
    "--model": 1,
    "--param": 1,
    "--values": 1,
    "--rounds": 1,
    "--permutations": 1,
    "--importance": 0,
}
"""Those that evaluate lacks, each with the number of words that follow it."""


class Trial(Struct, frozen=True):
    """The score with a change, minus that without it. The intervals of all hold together."""

    change: str
    difference: Number
    lower: Number
    upper: Number
    verdict: ComparisonVerdict


@dataclass(frozen=True, eq=False)
class Tried:
    remedy: Remedy
    trial: Trial
    outcome: str
    """Its name on the scoreboard."""
    may_help: bool
    """Whether it would count as better, had it been the only one tried."""


def rank_remedies(board: Scoreboard, name: str, remedies: Mapping[str, Remedy]) -> list[Tried]:
    """Compare each with the model, and keep the best of each kind, the greatest gain first.

    ``remedies`` go by the names of their outcomes. That of more rows is the model on half of them.
    """
    family, sign = EachAgainstOne(max(1, len(remedies))), board.measure.sign
    tried = []
    for outcome, remedy in remedies.items():
        after, before = (name, outcome) if remedy.procedure is None else (outcome, name)
        statistics = board.statistic(after), board.statistic(before)
        if remedy.kind in ("simpler", "richer") and isclose(*(s.estimate for s in statistics)):
            continue  # the model's own setting
        gap = difference(*statistics, family.level_of_each(board.level), board.plain)
        verdict: ComparisonVerdict = "cannot tell"
        if family.adjusted(gap.p_value) < 1 - board.level:
            verdict = "better" if sign * gap.estimate > 0 else "worse"
        trial = Trial(remedy.change, gap.estimate, gap.lower, gap.upper, verdict)
        tried.append(Tried(remedy, trial, outcome, does_better(board, after, before)))
    best: dict[str, Tried] = {}
    for each in sorted(tried, key=lambda each: -sign * each.trial.difference):
        is_a_learner = each.remedy.kind == "another learner"
        best.setdefault(each.remedy.change if is_a_learner else each.remedy.kind, each)
    return list(best.values())


def _that_helped(tried: list[Tried]) -> dict[str, Tried]:
    """Return the best of each kind of remedy, if it helped."""
    helped: dict[str, Tried] = {}
    for each in tried:
        if each.trial.verdict == "better" or each.may_help:
            helped.setdefault(each.remedy.kind, each)
    return helped


def advised(tried: list[Tried]) -> list[str]:
    """Name the outcomes of the remedies that may be advised."""
    return [each.outcome for each in _that_helped(tried).values()]


def advice_from(tried: list[Tried], n_tried: int, metric: str, *, rows_may_help: bool) -> list[str]:
    """Advise the remedies that helped, with what each gained, and only the best other learner."""
    helped = _that_helped(tried)
    advice = [_in_words(each, metric) for each in list(helped.values())[:MOST_ADVICE]]
    if learner := helped.get("another learner"):
        advice.append(TO_TRY.format(learner.outcome, name=learner.remedy.detail))
    if helped or not n_tried:
        return advice
    nothing = f"Of {count(n_tried, 'change')} tried, none clearly helps."
    for each in tried:
        if each.remedy.procedure is None and rows_may_help:
            return [f"{nothing} It takes more rows to tell. {_what_it_did(each, metric)}."]
    return [nothing]


def _in_words(tried: Tried, metric: str) -> str:
    doubt = "" if tried.trial.verdict == "better" else ", which may be chance"
    return f"{tried.remedy.advice}. {_what_it_did(tried, metric)}{doubt}."


def _what_it_did(tried: Tried, metric: str) -> str:
    trial, places = tried.trial, _places(tried.trial)
    subject = "Doubling them to this many" if tried.remedy.procedure is None else "That"
    change = number(trial.difference, places, signed=True)
    ends = span(trial, places, signed=True)
    return f"{subject} changed the {metric_name(metric)} by {change} ({ends})"


def _places(trial: Trial) -> int:
    """An interval may be far wider than the difference, which must still show."""
    size = abs(trial.difference)
    of_interval = decimals(Estimated(trial.difference, trial.lower, trial.upper))
    return (
        max(of_interval, min(of_interval + 2, 1 - int(np.floor(np.log10(size)))))
        if size
        else of_interval
    )


def advice(summary: DiagnosisSummary) -> Iterator[Section]:
    for each in summary.each:
        steps = []
        for k, step in enumerate(each.advice, 1):
            asked = re.match(r"(To try .+), run heldout evaluate --models (\w+)", step)
            if asked and summary.command:
                step = f"{asked[1]}: {_command_for(asked[2], summary.command)}"
            steps.append((f"{k}.", step))
        if steps:
            yield Section(f"What to try{summary.whose(each, 'with')}", facts=steps)


def _command_for(model: str, command: str) -> str:
    """Turn a diagnosis's command into one that evaluates another model on the same rows."""
    words = shell_words(command)[2:]
    for flag, n_values in FLAGS_OF_DIAGNOSE.items():
        if flag in words:
            place = words.index(flag)
            del words[place : place + 1 + n_values]
    return " ".join(["heldout", "evaluate", *words, "--models", model])


def trials(summary: DiagnosisSummary) -> Iterator[Section]:
    for each in summary.each:
        if not each.trials:
            continue
        places = int(median(map(_places, each.trials)))
        rows = [
            [
                row.change,
                number(row.difference, places, signed=True),
                span(row, places, signed=True),
                row.verdict,
            ]
            for row in each.trials
        ]
        table = TextTable(
            ["change", "difference", interval_heading(summary), "verdict"], rows, "lrrl"
        )
        text = (
            f"Each is the best of its kind. The intervals allow for all {each.n_tried} that were "
            "tried. More rows are judged by what the second half of them brought."
        )
        title = f"What each change did to the {metric_name(summary.metric)}{summary.whose(each)}"
        yield Section(title, table, [text], figures=["trials"] if each is summary else [])


def _draw(summary: DiagnosisSummary, ax: Any) -> Any:
    rows = [Estimated(row.difference, row.lower, row.upper) for row in summary.trials]
    colours = [{"better": BLUE, "worse": ORANGE}.get(row.verdict, MUTED) for row in summary.trials]
    names = [row.change.removeprefix("another learner: ") for row in summary.trials]
    ax = dots(ax, f"change in {metric_title(summary)}", names, rows, colours)
    ax.axvline(0, color=MUTED, ls=":")
    return ax


WHAT_TO_TRY = Analysis(
    WHAT_NEXT,
    lambda summary: [*advice(summary), *trials(summary)],
    figures={
        "trials": Plot(
            "What was tried",
            "A change clearly helps or harms where its interval leaves out 0.",
            for_each_model(_draw, lambda summary: summary.trials),
            lambda summary: summary.trials,
        )
    },
    verbs=("diagnose",),
)
