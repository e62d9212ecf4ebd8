"""The answer, in sentences: first in plain words, and then as a score with its interval."""

from collections.abc import Iterator
from math import isnan

from heldout.analyses.checks.findings import worst_refit
from heldout.analyses.monitoring.shifts import unfamiliar_columns
from heldout.analyses.set_up import interval_heading
from heldout.analyses.summary import FinalTestSummary, MonitoringSummary, ResultSummary
from heldout.digits import decimals, metric_name, number, span, with_interval
from heldout.errors import count, series
from heldout.inference.comparison import unbeaten_baselines
from heldout.inference.scores import Promise, PromiseVerdict
from heldout.inference.study import BASELINE, LAST_VALUE

BASELINE_NAMES = {BASELINE: "the baseline", LAST_VALUE: "the last known value"}
PROMISE_VERDICTS: dict[PromiseVerdict, str] = {
    "within": "the score is within it",
    "cannot tell": "the test rows are too few to say whether the score differs from it",
    "better": "the score is clearly better",
    "worse": "the score is clearly worse",
}

ASK_FOR_LABELS = "Label some of the rows, and run heldout test."
BLIND_SPOT = (
    "The estimate comes from the model's own calibrated uncertainty. It cannot see a change in how "
    "the target depends on the features: only labels show that, with heldout test."
)


def headline(summary: ResultSummary) -> str:
    """Say which model to use, how good it is, and whether it fails to beat a baseline."""
    best, metric = summary.best, metric_name(summary.metric)
    if isnan(summary.selected.estimate):
        return f"The {metric} of {best} is {summary.ranked_scores()[best].note}."
    does = (
        summary.bound_task.how_good(summary.expected_score)
        or f"scores {metric} {with_interval(summary.selected)}"
    )
    unbeaten = unbeaten_baselines(summary.comparisons, summary.sign, summary.level)
    errors = "errors above are" if len(summary.errors) > 1 else "error above is"
    if refit := worst_refit(summary.findings, summary.sign):
        return (
            f"{refit.how}, {best} scores {metric} {with_interval(refit)}. Do not trust the other "
            f"figures until the {errors} fixed."
        )
    if summary.errors:
        answer = f"Do not trust this until the {errors} fixed: {best} {does}."
    elif summary.kind == "test":
        answer = f"On the test rows, {best} {does}."
    elif summary.chosen_from == 1:
        answer = f"{_where(summary)}, {best} {does}."
    else:
        chosen = f'the pruning "{best}"' if summary.kind == "tree" else best
        answer = f"{'The choice is' if unbeaten else 'Use'} {chosen}. {_where(summary)} it {does}."
    for row in unbeaten:
        standing = "is worse than" if row.verdict == "better" else "is not clearly better than"
        answer += f" It {standing} {BASELINE_NAMES[row.model]}."
    return answer


def qualifiers(summary: ResultSummary) -> list[str]:
    """Return the sentences that give the score by the metric that ranks."""
    selected = summary.selected
    if isnan(selected.estimate):
        return []
    places = decimals(selected)
    if summary.was_refitted:
        return [f"The {number(selected.naive, places)} of the run's own splits is too good."]
    score = f"{metric_name(summary.metric)} {number(selected.estimate, places)}"
    context = f"({interval_heading(summary)} {span(selected, places)}){_against(summary, places)}"
    if summary.errors or summary.kind == "test":
        sentences = [f"It scores {score} {context}."]
    else:
        sentences = [f"Expect {summary.best} to score {score} on new data {context}."]
    naive = number(selected.naive, places)
    if summary.chosen_from > 1:
        is_same = naive == number(selected.estimate, places)
        uncorrected = "" if is_same else f"; uncorrected, it is {naive}"
        sentences.append(f"That allows for picking the best of {summary.chosen_from}{uncorrected}.")
    if (period := summary.next_period) is not None:
        sentences.append(
            f"That is the mean over periods. A single one, of about {count(period.rows, 'row')}, "
            f"may score {number(period.lower, places)} to {number(period.upper, places)}."
        )
    if isinstance(summary, FinalTestSummary) and not isnan(summary.promised.estimate):
        sentences += _on_the_promise(summary.promised, places)
    return sentences


def _on_the_promise(promise: Promise, places: int) -> Iterator[str]:
    if promise.within_periods is not None:
        yield (
            "With rows compared only within periods, as they were in training, it scores "
            f"{number(promise.within_periods, places)}."
        )
    for_what = " for so long a time" if promise.is_for_so_long else ""
    yield (
        f"The promise{for_what} was {with_interval(promise)}, and "
        f"{PROMISE_VERDICTS[promise.verdict]}."
    )


def _where(summary: ResultSummary) -> str:
    """Say which rows the score is for."""
    if summary.roles.groups is not None:
        return "On new groups"
    return "On new data" if summary.roles.time is None else "Over later periods"


def _against(summary: ResultSummary, places: int) -> str:
    """The clause that gives the baselines' scores, or nothing where there are none."""
    scores = summary.ranked_scores()
    baselines = [
        f"{number(scores[name].estimate, places)} for {description}"
        for name, description in BASELINE_NAMES.items()
        if name != summary.best and name in scores and not isnan(scores[name].estimate)
    ]
    return f", against {series(baselines)}" if baselines else ""


def monitoring_headline(summary: MonitoringSummary) -> str:
    n_shifted = sum(row.shifted for row in summary.shifts)
    if n_shifted:
        state = f"{n_shifted:,} of {count(len(summary.shifts), 'column')} "
        state += "has shifted." if n_shifted == 1 else "have shifted."
    else:
        state = (
            "The predictions have shifted." if summary.predictions.shifted else "No shift is found."
        )
    expected, metric = summary.expected, metric_name(summary.metric)
    if isnan(expected.estimate):
        return f"{state} The {metric} of these rows cannot be estimated."
    places = decimals(expected)
    score = f"{metric} {number(expected.estimate, places)}"
    interval = f"{interval_heading(summary)} {span(expected, places)}"
    return f"{state} Expect {summary.model} to score {score} on these rows ({interval})."


def monitoring_qualifiers(summary: MonitoringSummary) -> list[str]:
    sentences = []
    if unfamiliar := unfamiliar_columns(summary.shifts):
        sentences.append(
            f"The model has never seen such values of {series(unfamiliar, limit=4)}, and so cannot "
            "know how wrong it is."
        )
    if summary.errors:
        sentences.append("An estimate would carry over the error of training.")
    if summary.trained_on:
        sentences.append(
            f"It was trained on rows that equal {summary.trained_on:,} of these {summary.rows:,}, "
            "so the estimate takes their held-out predictions, and leaves out any that have none."
        )
    if not isnan(summary.promised.estimate):
        for_what = " for so long a time" if summary.promised.is_for_so_long else ""
        sentences.append(f"Training promised {with_interval(summary.promised)}{for_what}.")
    return [*sentences, ASK_FOR_LABELS if isnan(summary.expected.estimate) else BLIND_SPOT]
