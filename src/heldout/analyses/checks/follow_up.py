"""Checks of times to an event: that they are declared, and that predicted risks hold."""

import re
from collections.abc import Iterator
from itertools import product

import numpy as np
from scipy.stats import skew

from heldout.analyses.checks.classes import FAIR_SLOPES
from heldout.analyses.checks.evidence import Evidence
from heldout.analyses.checks.findings import Finding, Severity
from heldout.analyses.checks.survey import MIN_ROWS, Survey
from heldout.analyses.survival import calibration_line
from heldout.digits import with_interval
from heldout.errors import quote, shell_word
from heldout.tasks.metrics.censored import CONCORDANCE, at_horizon, reach_the_horizon

TIME_NAME = re.compile(
    r"^(fu|l|s|surv|obs|os|event)?time$|^(day|week|month|year)s?$|^(duration|t|tte|os|pfs|dfs|rfs)$|"
    r"\b(follow ?up|fu|surviv\w+|surv|time to|days to)\b|\b(os|pfs|dfs|rfs) (time|days|months)\b"
)
EVENT_NAME = re.compile(
    r"^(status|stat|fustat|e|delta|os|pfs|dfs|rfs)$|\b(vital|os|pfs|dfs|rfs) status\b|"
    r"\b(event|death|dead|died|deceased|cens|censor\w*|relapse\w*|recurr\w+|fail(ed|ure))\b"
)
FEWEST_OF_EACH, FEWEST_TIMES = 20, 15
PILED_UP = 0.5
"""The share of the censored rows at the longest time that shows the end of a study."""
EARLY, NEARLY_EVEN = 0.15, 0.7
"""As a share of the median time; and a skewness."""
FAIR_RATIO = 1.15
FEWEST_EVENTS = 30

Named = tuple[str, np.ndarray]


def check_undeclared_event(evidence: Evidence) -> Iterator[Finding]:
    """Find a target that is half of a follow-up: its time, or whether that ended in the event.

    Values alone give a note, since other quantities may look so. Names make it a warning.
    """
    survey, target = evidence.survey, evidence.data.target
    if not target.task.is_plain or len(survey.rows) < MIN_ROWS:
        return
    pairs = [(_signs(time, event), time[0], event[0]) for time, event in _candidates(survey)]
    signs, time, event = max(pairs, key=lambda pair: pair[0], default=(0, "", ""))
    if signs < 2:
        return
    severity: Severity = "warning" if signs > 2 else "note"
    harm = "a censored time is taken for the whole one"
    if event == target.name:
        harm = "a row that was followed only briefly is taken never to have the event"
    yield Finding(
        "undeclared-event",
        severity,
        f"{quote(time)} {'seems to' if signs > 2 else 'may'} be a follow-up time, with "
        f"{quote(event)} for whether it ended in the event or was censored. If so, {harm}, and "
        "neither column is "
        "known beforehand.",
        f"For a time to an event, pass --target {shell_word(time)} --event {shell_word(event)} "
        "(event=). If it is none, pass --mute undeclared-event.",
        (time, event),
    )


def _candidates(survey: Survey) -> Iterator[tuple[Named, Named]]:
    """Pair the target with each column that could be its other half."""
    own = [(survey.data.target.name, survey.y.astype(float))]
    others = [each for each in survey.columns if each.kind not in ("date", "text")]
    if survey.target_is_number:
        times, events = own, [(each.name, each.values) for each in others]
    else:
        times, events = [(each.name, each.values) for each in others if each.kind == "number"], own
    times = [each for each in times if _may_be_times(each[1])]
    yield from product(times, (each for each in events if len(_distinct(each[1])) == 2))


def _distinct(values: np.ndarray) -> np.ndarray:
    return np.unique(values[np.isfinite(values)])


def _may_be_times(values: np.ndarray) -> bool:
    distinct = _distinct(values)
    return len(distinct) >= FEWEST_TIMES and distinct[0] >= 0


def _signs(time: Named, event: Named) -> float:
    """Add up the evidence: 2 for values that look censored, and 1.5 for each telling name."""
    (time_name, times), (event_name, events) = time, event
    is_known = np.isfinite(times)
    first, second = (times[is_known & (events == value)] for value in _distinct(events))
    by_values = _look_censored(first, second) or _look_censored(second, first)
    names = bool(TIME_NAME.search(_words(time_name))) + bool(EVENT_NAME.search(_words(event_name)))
    return 2 * by_values + 1.5 * names


def _words(name: str) -> str:
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name)
    return " ".join(re.findall(r"[a-z]+", spaced.lower()))


def _look_censored(of_events: np.ndarray, of_others: np.ndarray) -> bool:
    """Whether events come early and thin out, while the others' times fill or end the same span."""
    if min(len(of_events), len(of_others)) < FEWEST_OF_EACH or not np.ptp(of_events):
        return False
    longest, typical = of_others.max(), np.median(of_others)
    starts_early = np.quantile(of_events, 0.05) < EARLY * typical and np.mean(of_events == 0) < 0.1
    ends_with_them = (
        typical < np.quantile(of_events, 0.99) * 1.1 and of_events.max() < 1.1 * longest
    )
    if not (starts_early and ends_with_them and np.median(of_events) < 0.8 * typical):
        return False
    if np.mean(of_others == longest) >= PILED_UP:
        return True
    return bool(skew(of_others) < NEARLY_EVEN and skew(of_events) > max(0, skew(of_others) + 0.3))


def check_reversed_risks(evidence: Evidence) -> Iterator[Finding]:
    board = evidence.board
    if board is None or board.study.splits.kind != "fixed" or evidence.data.X.shape[1]:
        return
    for name in board.study.candidates:
        score = board.score(name, CONCORDANCE)
        if score.upper < 0.5:
            yield Finding(
                "reversed-scores",
                "error",
                f"{quote(name)} is taken to be high where the event comes early, but it is clearly "
                f"lower there (concordance {score.estimate:.2f}).",
                "If it is the chance of surviving, pass 1 minus it. If it is a time, negate it. "
                "Also check that the event column has the event, and not the censoring.",
            )


def check_miscalibrated_risks(evidence: Evidence) -> Iterator[Finding]:
    board, (least, most) = evidence.board, FAIR_SLOPES
    if board is None:
        return
    cases = board.cases(board.best)
    n_events = at_horizon(cases).is_case.sum() / board.study.splits.times_held_out
    if cases.predicted.pred is None or n_events < FEWEST_EVENTS or not reach_the_horizon(cases):
        return
    slope, ratio = calibration_line(board, board.best)
    is_off = ratio.lower > FAIR_RATIO or ratio.upper < 1 / FAIR_RATIO
    sentences = []
    if is_off:
        sentences.append(
            f"The risks of {board.best} are too {'low' if ratio.estimate > 1 else 'high'}: the "
            f"observed risk is {with_interval(ratio)} times the predicted one."
        )
    is_chance = not board.score(board.best, CONCORDANCE).lower > 0.5
    if (slope.upper < least and not is_chance) or slope.lower > most:
        sentences.append(
            f"The risks of {board.best} are too {'cautious' if slope.estimate > 1 else 'extreme'}: "
            f"their calibration slope is {with_interval(slope)}, where 1 is right."
        )
    if sentences:
        severity: Severity = "warning" if is_off or not board.measure.ranks else "note"
        advice = "Their order holds. Before you read them as risks, refit on rows like these."
        if evidence.chosen is not None:
            advice = "If you need the risks, and not only their order, rank by --metric brier."
        yield Finding("miscalibrated", severity, " ".join(sentences), advice)
