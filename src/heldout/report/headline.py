"""The answer, in sentences."""

from math import isnan

from heldout.analysis.inference.comparison import unbeaten_baselines
from heldout.digits import decimals, metric_name, number, span, with_interval
from heldout.errors import series
from heldout.predictions import BASELINE, LAST_VALUE
from heldout.report.wording import interval_heading
from heldout.summary.result import FinalTestSummary, ResultSummary
from heldout.summary.scores import Comparison, PromiseVerdict

BASELINE_NAMES = {BASELINE: "the baseline", LAST_VALUE: "the last known value"}
PROMISE_VERDICTS: dict[PromiseVerdict, str] = {
    "within": "the score is within it",
    "cannot tell": "the test rows are too few to say whether the score differs from it",
    "better": "the score is clearly better",
    "worse": "the score is clearly worse",
}


def headline(summary: ResultSummary) -> str:
    """Say which model to use, and what score to expect of it."""
    selected, best, metric = summary.selected, summary.best, metric_name(summary.metric)
    if isnan(selected.estimate):
        return f"The {metric} of {best} is {summary.ranked_scores()[best].note}."
    places = decimals(selected)
    score = f"{metric} {number(selected.estimate, places)}"
    context = f"({interval_heading(summary)} {span(selected, places)}){_against(summary, places)}"
    if summary.errors:
        errors = "errors above are" if len(summary.errors) > 1 else "error above is"
        return f"Do not trust this until the {errors} fixed: {best} scores {score} {context}."
    if summary.kind == "test":
        return f"On the test rows, {best} scores {score} {context}."
    if summary.chosen_from == 1:
        return f"Expect {best} to score {score} on new data {context}."
    lead = "The choice is" if _unbeaten_baselines(summary) else "Use"
    chosen = f'the pruning "{best}"' if summary.kind == "tree" else best
    return f"{lead} {chosen}: expect {score} on new data {context}."


def qualifiers(summary: ResultSummary) -> list[str]:
    """Return the sentences that say how far the headline holds."""
    sentences = []
    if isinstance(summary, FinalTestSummary) and not isnan(summary.promised.estimate):
        verdict = PROMISE_VERDICTS[summary.promised.verdict]
        sentences.append(f"The promise was {with_interval(summary.promised)}, and {verdict}.")
    if summary.prefer != "best":
        least = "smallest" if summary.prefer == "simple" else "quickest"
        sentences.append(f"It is the {least} model that is about as good as the best.")
    if leader := summary.leader_over_blend():
        sentences.append(
            f"The lead of {leader} is under one standard error, and a blend then tends to do "
            "better on new data."
        )
    if summary.chosen_from > 1:
        naive = number(summary.selected.naive, decimals(summary.selected))
        sentences.append(
            f"That allows for picking the best of {summary.chosen_from}; uncorrected, "
            f"it is {naive}."
        )
    for row in _unbeaten_baselines(summary):
        standing = "is worse than" if row.verdict == "better" else "is not clearly better than"
        sentences.append(f"It {standing} {BASELINE_NAMES[row.model]}.")
    rivals = [row for row in summary.comparisons if row.model not in BASELINE_NAMES]
    if summary.blend is not None and list(summary.blend.weights) == [summary.best]:
        rivals = [row for row in rivals if row.model != summary.blend.against_best_single.model]
    if close := [row.model for row in rivals if row.verdict == "cannot tell"]:
        sentences.append(f"The data cannot separate it from {series(close, 'or', limit=5)}.")
    if equivalent := [row.model for row in rivals if row.verdict == "equivalent"]:
        sentences.append(f"It is as good as {series(equivalent, 'or', limit=5)}.")
    if summary.simplest is not None:
        sentences.append(f"The simplest model that is about as good is {summary.simplest}.")
    return sentences


def _against(summary: ResultSummary, places: int) -> str:
    """The clause that gives the baselines' scores, or nothing where there are none."""
    scores = summary.ranked_scores()
    baselines = [
        f"{number(scores[name].estimate, places)} for {description}"
        for name, description in BASELINE_NAMES.items()
        if name != summary.best and name in scores and not isnan(scores[name].estimate)
    ]
    return f", against {series(baselines)}" if baselines else ""


def _unbeaten_baselines(summary: ResultSummary) -> list[Comparison]:
    return unbeaten_baselines(summary.comparisons, summary.sign, summary.level)
