"""The answer, in sentences: first in plain words, and then as a score with its interval."""

from collections.abc import Iterator
from math import isnan

from heldout.analysis.inference.comparison import unbeaten_baselines
from heldout.digits import decimals, metric_name, number, span, with_interval
from heldout.errors import count, series
from heldout.predictions import BASELINE, LAST_VALUE
from heldout.report.plain_scores import how_good
from heldout.report.wording import interval_heading
from heldout.summary.findings import worst_refit
from heldout.summary.result import FinalTestSummary, ResultSummary
from heldout.summary.scores import Promise, PromiseVerdict

BASELINE_NAMES = {BASELINE: "the baseline", LAST_VALUE: "the last known value"}
PROMISE_VERDICTS: dict[PromiseVerdict, str] = {
    "within": "the score is within it",
    "cannot tell": "the test rows are too few to say whether the score differs from it",
    "better": "the score is clearly better",
    "worse": "the score is clearly worse",
}


def headline(summary: ResultSummary) -> str:
    """Say which model to use, how good it is, and whether it fails to beat a baseline."""
    best, metric = summary.best, metric_name(summary.metric)
    if isnan(summary.selected.estimate):
        return f"The {metric} of {best} is {summary.ranked_scores()[best].note}."
    does = how_good(summary) or f"scores {metric} {with_interval(summary.selected)}"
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
