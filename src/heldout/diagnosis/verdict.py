"""From the curves to plain words: what holds the model back, and what to try."""

from dataclasses import dataclass

from heldout.analysis.inference.differences import paired_variance
from heldout.analysis.scoreboard import Scoreboard
from heldout.analysis.skill import ONE_SIDED_90, WORTH_HAVING, clearly_better, room, skills
from heldout.checks.evidence import score_text, training_text
from heldout.checks.scores.overfitting import memorises
from heldout.learners.base import Traits
from heldout.summary.diagnosis import FitVerdict, MoreRowsVerdict

WIDE_GAP = 0.1
"""A gap in skill, between training and held-out rows, that points to variance."""
HIGH_SKILL = 0.9
RICHER = "a forest"
HALF = "half the rows"
"""The names of two outcomes: of a richer model, and of the model on half its training rows."""


@dataclass(frozen=True)
class Verdict:
    fit: FitVerdict
    more_rows: MoreRowsVerdict
    """Whether more rows would help."""
    sentence: str
    evidence: list[str]
    advice: list[str]


@dataclass(frozen=True)
class _Explanation:
    """The words for one verdict on the fit."""

    sentence: str
    better: list[str]
    """The outcomes that bear it out, by doing better than the model."""
    advice: list[str]


def judge(board: Scoreboard, name: str, settings: list[str], traits: Traits) -> Verdict:
    """Say whether the model overfits or underfits, and whether more rows would help.

    ``board`` has the model as ``name``, the same at each of ``settings`` and, where they were
    fitted, ``RICHER`` and ``HALF``.
    """
    training_skill, held_out_skill = skills(board, name)
    gap = training_skill - held_out_skill
    better = _better_than(board, name, [*settings, RICHER])
    simpler = simpler_and_better(board, name, settings)
    richer = [other for other in better if other not in simpler]
    # A gap is not the main fault if a forest does better on new rows than the model on its own.
    far_behind_forest = RICHER in better and _beats_training_score(board, RICHER, name)
    has_variance = gap > WIDE_GAP and not far_behind_forest
    # A forest that alone beats a model with much variance may do so by averaging, not by richness.
    only_averaging_helps = has_variance and richer == [RICHER]

    fit: FitVerdict
    if simpler or (memorises(training_skill, held_out_skill) and not traits.averages):
        fit, explanation = "overfitting", _overfitting(name, traits, simpler)
    elif richer and not only_averaging_helps:
        fit, explanation = "underfitting", _underfitting(name, richer)
    else:
        fit, explanation = "neither", _neither(name, settings, richer, held_out_skill)

    advice = list(explanation.advice)
    if RICHER in better and has_variance:
        advice.append("Bag it: averaging many such models, as a forest does, removes variance.")
    elif fit == "overfitting" and not traits.boosts:
        advice.append("Or bag it, which lowers the variance.")
    more_rows, on_more_rows = _more_rows(board, name, gap)
    if more_rows == "yes":
        advice.append("Collect more rows.")
    evidence = [
        f"It scores {score_text(board, name)} held out, and {training_text(board, name)} on its "
        "own training rows.",
        *(_score_sentence(board, other) for other in explanation.better),
        on_more_rows,
    ]
    return Verdict(fit, more_rows, explanation.sentence, evidence, advice)


def simpler_and_better(board: Scoreboard, name: str, settings: list[str]) -> list[str]:
    """Return the settings that are simpler than the model and clearly better, the best first.

    Whatever a setting is called, the model that fits its training rows worse is the simpler.
    """
    own_training = board.statistic(name).training
    return [
        setting
        for setting in _better_than(board, name, settings)
        if board.measure.sign * (board.statistic(setting).training - own_training) < 0
    ]


def _better_than(board: Scoreboard, name: str, among: list[str]) -> list[str]:
    return [
        other for other in board.ranking if other in among and clearly_better(board, other, name)
    ]


def _beats_training_score(board: Scoreboard, other: str, name: str) -> bool:
    lead = board.statistic(other).estimate - board.statistic(name).training
    return board.measure.sign * lead > 0


def _overfitting(name: str, traits: Traits, simpler: list[str]) -> _Explanation:
    remedy = "Prune" if traits.is_tree else "Regularise"
    if simpler:
        advice = f"{remedy} it: {simpler[0]} does better."
    else:
        advice = f"{remedy} it, or give it fewer features."
    sentence = f"Overfitting: {name} learns the noise in its training rows."
    return _Explanation(sentence, simpler[:1], [advice])


def _underfitting(name: str, richer: list[str]) -> _Explanation:
    better, advice = [], []
    richer_settings = [other for other in richer if other != RICHER]
    if richer_settings:
        better.append(richer_settings[0])
        advice.append(f"Restrain it less: {richer_settings[0]} does better.")
    if RICHER in richer:
        better.append(RICHER)
        advice.append(
            "Try a richer model, such as forest or boosting, or add features that it cannot "
            "form itself, such as products."
        )
    sentence = f"Underfitting: {name} is too simple for the pattern in the data."
    return _Explanation(sentence, better, advice)


def _neither(
    name: str, settings: list[str], richer: list[str], held_out_skill: float
) -> _Explanation:
    if settings:
        sentence = (
            f"Neither too simple nor too complex: no setting tried does clearly better than {name}."
        )
    else:
        sentence = (
            f"Neither fault shows in {name}, but it has no known setting to vary: name one with "
            "--param (param=)."
        )
    if richer or held_out_skill > HIGH_SKILL:
        return _Explanation(sentence, richer, [])
    advice = "Tuning will bring little. Look for features that say more about the target."
    return _Explanation(sentence, richer, [advice])


def _score_sentence(board: Scoreboard, name: str) -> str:
    subject = "A forest" if name == RICHER else f"With {name} it"
    return f"{subject} scores {score_text(board, name)}."


def _more_rows(board: Scoreboard, name: str, gap: float) -> tuple[MoreRowsVerdict, str]:
    """Say whether more rows would help, from what the second half of the rows brought."""
    if HALF not in board.study.outcomes or board.statistic(HALF).undefined:
        return "cannot tell", "There is no score on half the rows, to tell whether more would help."
    fact = f"on half of them it scores {score_text(board, HALF)}"
    if clearly_better(board, name, HALF):
        return "yes", f"More rows would probably help: {fact}."
    half, whole = board.statistic(HALF), board.statistic(name)
    gain = board.measure.sign * (whole.estimate - half.estimate)
    greatest_gain = gain + paired_variance(whole, half).half_width(ONE_SIDED_90)
    if greatest_gain < WORTH_HAVING * abs(room(board)) or gap < WORTH_HAVING:
        return "no", f"More rows would hardly help: {fact}."
    return "cannot tell", f"Whether more rows would help is unclear: {fact}."
