"""From the curves to plain words: what holds the model back."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Literal

import numpy as np
from msgspec import Struct

from heldout.analyses.analysis import WHY_NOT_BETTER, Analysis, Plot
from heldout.analyses.checks.evidence import does_better, leads, matters, score_text, training_text
from heldout.analyses.checks.scores import FOREST, memorises
from heldout.analyses.diagnosis.curves import HALF, CurvePoint, for_each_model
from heldout.analyses.diagnosis.trials import Tried, advised
from heldout.analyses.page import Section
from heldout.analyses.set_up import metric_title
from heldout.drawing import BLUE, MUTED, SKY, dots
from heldout.inference.comparison import ONE_SIDED_90, WORTH_HAVING, room, skills
from heldout.inference.differences import paired_variance
from heldout.inference.scoreboard import Scoreboard
from heldout.inference.study import BASELINE
from heldout.learners.base import Traits
from heldout.plain_data import Number

if TYPE_CHECKING:
    from heldout.analyses.summary import DiagnosisSummary

FitVerdict = Literal["overfitting", "underfitting", "neither", "cannot tell"]
MoreRowsVerdict = Literal["yes", "no", "cannot tell"]

WIDE_GAP = 0.1
"""A gap in skill, between training and held-out rows, that points to variance."""
VERY_WIDE_GAP = 0.25
HIGH_SKILL = 0.9
LEAST_GAP_TO_CLOSE = 0.03
"""Between the training score and the held-out one, as a share of the error."""


@dataclass(frozen=True)
class Verdict:
    fit: FitVerdict
    more_rows: MoreRowsVerdict
    """Whether more rows would help."""
    sentence: str
    evidence: list[str]
    rivals: list[Rival]


class Rival(Struct, frozen=True):
    """The held-out score of a model that the diagnosed one is set beside."""

    name: str
    estimate: Number
    lower: Number
    upper: Number


@dataclass(frozen=True)
class _Explanation:
    """One verdict on the fit, and the words for it."""

    fit: FitVerdict
    sentence: str
    better: list[str]
    """The outcomes that bear it out, by doing better than the model or seeming to."""


def judge(
    board: Scoreboard, name: str, settings: list[str], traits: Traits, tried: list[Tried]
) -> Verdict:
    """Say whether the model overfits or underfits, and whether more rows would help.

    ``board`` has the model as ``name``, the same at each of ``settings`` and, where they were
    fitted, ``FOREST`` and ``HALF``.
    """
    training_skill, held_out_skill = skills(board, name)
    gap = training_skill - held_out_skill
    compared = settings if traits.is_ensemble else [*settings, FOREST]
    rivals = [other for other in board.ranking if other in compared]
    better = _better_than(board, name, rivals)
    simpler = simpler_and_better(board, name, settings)
    richer = [other for other in better if other not in simpler]
    # A gap is not the main fault if a forest does better on new rows than the model on its own.
    has_variance = FOREST in rivals and gap > WIDE_GAP and not _beats_training_score(board, name)
    # A forest that beats a model with much variance may do so by averaging, and not by richness.
    averaging_helps = has_variance and (
        FOREST in better or (gap > VERY_WIDE_GAP and leads(board, FOREST, name))
    )
    may_be_too_simple = set(richer) - {FOREST} and not training_skill > HIGH_SKILL
    if simpler or (memorises(training_skill, held_out_skill) and not traits.averages):
        sentence = f"Overfitting: {name} learns the noise in its training rows."
        explanation = _Explanation("overfitting", sentence, simpler[:1])
    elif averaging_helps and not may_be_too_simple:
        sentence = (
            f"Overfitting: {name} has high variance. It follows its training rows closely, and "
            "changes with them."
        )
        explanation = _Explanation("overfitting", sentence, [FOREST])
    elif richer:
        sentence = f"Underfitting: {name} is too simple for the pattern in the data."
        settings_first = [other for other in richer if other != FOREST][:1]
        explanation = _Explanation(
            "underfitting", sentence, [*settings_first, *{FOREST} & {*richer}]
        )
    elif undecided := [other for other in rivals if _may_be_better(board, other, name)]:
        sentence = (
            f"Cannot tell whether {name} is too simple or too complex: {undecided[0]} may do "
            "better, but these rows do not show it."
        )
        explanation = _Explanation("cannot tell", sentence, undecided[:1])
    else:
        explanation = _neither(board, name, settings, tried)
    more_rows, on_more_rows = _more_rows(board, name)
    evidence = [
        f"It scores {score_text(board, name)} held out, and {training_text(board, name)} on its "
        "own training rows.",
    ]
    for other in explanation.better:
        subject = "A forest" if other == FOREST else f"With {other} it"
        evidence.append(f"{subject} scores {score_text(board, other)}.")
    rivals_named = _rivals(board, [*explanation.better, *advised(tried), HALF])
    evidence.append(on_more_rows)
    return Verdict(explanation.fit, more_rows, explanation.sentence, evidence, rivals_named)


def _rivals(board: Scoreboard, outcomes: list[str]) -> list[Rival]:
    rivals = []
    for outcome in board.ranking:
        if outcome in outcomes and not board.statistic(outcome).undefined:
            score = board.score(outcome, board.measure)
            name = "on half of the rows" if outcome == HALF else outcome
            rivals.append(Rival(name, score.estimate, score.lower, score.upper))
    return rivals


def simpler_and_better(board: Scoreboard, name: str, settings: list[str]) -> list[str]:
    """Return the settings that are simpler than the model and clearly better, the best first.

    Whatever a setting is called, the model that fits its training rows worse is the simpler. If
    the best setting is a richer one, those that are only barely simpler do not count.
    """
    better = _better_than(board, name, settings)
    own, *others = (board.measure.shown(board.statistic(each).training) for each in (name, *better))
    training = dict(zip(better, others, strict=True))
    simpler = [each for each in better if board.measure.sign * (training[each] - own) < 0]
    if simpler[:1] == better[:1]:
        return simpler
    return [each for each in simpler if matters(board, own, training[each])]


def _better_than(board: Scoreboard, name: str, among: list[str]) -> list[str]:
    return [other for other in board.ranking if other in among and does_better(board, other, name)]


def _beats_training_score(board: Scoreboard, name: str) -> bool:
    """Whether the forest does better on held-out rows than the model on its own."""
    lead = board.statistic(FOREST).estimate - board.statistic(name).training
    return board.measure.sign * lead > 0


def _may_be_better(board: Scoreboard, other: str, name: str) -> bool:
    """Whether the other model leads by enough to matter, or the rows leave room for a wide lead."""
    if board.statistic(other).undefined or leads(board, name, other):
        return False
    if leads(board, other, name):
        return True
    return _greatest_gain(board, other, name, ONE_SIDED_90) > VERY_WIDE_GAP * abs(room(board))


def _greatest_gain(board: Scoreboard, model: str, over: str, level: float) -> float:
    """Return the favourable end of the interval of a model's lead, before any root is taken."""
    first, second = board.statistic(model), board.statistic(over)
    gain = board.measure.sign * (first.estimate - second.estimate)
    return gain + paired_variance(first, second).half_width(level)


def _neither(board: Scoreboard, name: str, settings: list[str], tried: list[Tried]) -> _Explanation:
    """No value of the one setting does better, but a search of them all may."""
    helped = [each for each in tried if each.may_help and each.remedy.procedure is not None]
    for tuned in (each.outcome for each in helped if each.remedy.kind == "tuned"):
        if _better_than(board, name, [tuned]) == simpler_and_better(board, name, [tuned]):
            return _Explanation("overfitting", f"Overfitting: {name} does better once tuned.", [])
        return _Explanation("underfitting", f"Underfitting: {name} does better once tuned.", [])
    if settings:
        sentence = (
            f"Neither too simple nor too complex: no setting tried does clearly better than {name}."
        )
    else:
        sentence = f"Neither fault shows in {name}, which has no one setting to vary."
    if helped:
        sentence += f" Something else may ({helped[0].remedy.change})." if settings else ""
    return _Explanation("neither", sentence, [])


def _more_rows(board: Scoreboard, name: str) -> tuple[MoreRowsVerdict, str]:
    """Say whether more rows would help, from what the second half of the rows brought."""
    if HALF not in board.study.outcomes or board.statistic(HALF).undefined:
        return "cannot tell", "There is no score on half the rows, to tell whether more would help."
    fact = f"on half of them it scores {score_text(board, HALF)}"
    whole = board.statistic(name)
    # More rows bring the held-out score towards the training score, and no further.
    training, held_out = map(board.measure.shown, (whole.training, whole.estimate))
    has_room = np.isnan(training) or matters(board, training, held_out, LEAST_GAP_TO_CLOSE)
    if has_room and does_better(board, name, HALF):
        return "yes", f"More rows would probably help: {fact}."
    gap = abs(whole.training - whole.estimate)
    greatest_gain = np.fmin(gap, _greatest_gain(board, name, HALF, board.level))
    is_steady = not (leads(board, name, HALF) or leads(board, HALF, name))
    if is_steady and greatest_gain < WORTH_HAVING * abs(room(board)):
        return "no", f"More rows would hardly help: {fact}."
    return "cannot tell", f"It is unclear whether more rows would help: {fact}."


def _draw(summary: DiagnosisSummary, ax: Any) -> Any:
    rows: list[Rival | CurvePoint] = [summary.score, *summary.rivals, summary.baseline]
    names = [summary.model, *(rival.name for rival in summary.rivals), BASELINE]
    colours = [BLUE, *[SKY] * len(summary.rivals), MUTED]
    ax = dots(ax, metric_title(summary), names, rows, colours)
    ax.axvline(summary.score.estimate, color=BLUE, ls=":", lw=1, zorder=0)
    return ax


VERDICT = Analysis(
    WHY_NOT_BETTER,
    lambda _: [Section("Behind the verdict", figures=["verdict"])],
    figures={
        "verdict": Plot(
            "The model beside its rivals",
            "The held-out score of the model, and of all that the verdict and the advice name. "
            "Intervals that overlap can still hide a clear difference on the same rows.",
            for_each_model(_draw, lambda summary: summary.score),
        )
    },
    verbs=("diagnose",),
)
