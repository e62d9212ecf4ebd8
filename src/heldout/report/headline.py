"""The answer, in sentences."""

from typing import Any

from heldout.analysis.inference.comparison import unbeaten_baselines
from heldout.digits import decimals, metric_name, number, percent, span, with_interval
from heldout.errors import series
from heldout.predictions import BASELINE, LAST_VALUE
from heldout.report.page import Summary

KEPT = {
    "within": "the score is within it",
    "cannot tell": "the test rows are too few to tell the score from it",
    "better": "the score is clearly better",
    "worse": "the score is clearly worse",
}


def ranked_scores(summary: Summary) -> dict[str, dict[str, Any]]:
    return {row["model"]: row for row in summary["scores"] if row["metric"] == summary["metric"]}


def headline(summary: Summary) -> str:
    selected, best = summary["selected"], summary["best"]
    places = decimals(selected)
    if selected["estimate"] is None:
        return (
            f"The {metric_name(summary['metric'])} of {best} is "
            f"{ranked_scores(summary)[best]['note']}."
        )
    score = (
        f"{metric_name(summary['metric'])} {number(selected['estimate'], places)} on new data "
        f"({percent(summary['level'])} interval {span(selected, places)})"
    )
    scores, yardsticks = ranked_scores(summary), []
    for name, what in ((BASELINE, "the baseline"), (LAST_VALUE, "the last known value")):
        if name != best and scores.get(name, {}).get("estimate") is not None:
            yardsticks.append(f"{number(scores[name]['estimate'], places)} for {what}")
    against = f", against {series(yardsticks)}" if yardsticks else ""
    if errors := sum(finding["severity"] == "error" for finding in summary["findings"]):
        score = score.replace(" on new data", "")
        return (
            "Do not trust this until the "
            f"{'errors above are' if errors > 1 else 'error above is'} mended: {best} scores "
            f"{score}{against}."
        )
    if summary["kind"] == "test":
        return f"On the test rows, {best} scores {score.replace(' on new data', '')}{against}."
    if summary["chosen_from"] == 1:
        return f"Expect {best} to score {score}{against}."
    lead = "Use" if not _baselines_not_beaten(summary) else "The choice is"
    chosen = f'the pruning "{best}"' if summary["kind"] == "tree" else best
    return f"{lead} {chosen}: expect {score}{against}."


def qualifiers(summary: Summary) -> list[str]:
    selected, sentences = summary["selected"], []
    if (promised := summary.get("promised")) and promised["estimate"] is not None:
        sentences.append(
            f"The promise was {with_interval(promised)}, and {KEPT[promised['verdict']]}."
        )
    if summary["prefer"] != "best":
        least = "smallest" if summary["prefer"] == "simple" else "quickest"
        sentences.append(f"It is the {least} model that cannot be told from the best.")
    if summary["chosen_from"] > 1:
        naive = number(selected["naive"], decimals(selected))
        sentences.append(
            f"That allows for picking the best of {summary['chosen_from']}; uncorrected, "
            f"it is {naive}."
        )
    for row in _baselines_not_beaten(summary):
        what = "the baseline" if row["model"] == BASELINE else "the last known value"
        state = "is worse than" if row["verdict"] == "better" else "cannot be told from"
        sentences.append(f"It {state} {what}.")
    rivals = [row for row in summary["comparisons"] if row["model"] not in (BASELINE, LAST_VALUE)]
    for verdict, state in (("cannot tell", "cannot be told from"), ("equivalent", "is as good as")):
        if names := [row["model"] for row in rivals if row["verdict"] == verdict]:
            sentences.append(f"It {state} {series(names, 'or', limit=5)}.")
    return sentences


def _baselines_not_beaten(summary: Summary) -> list[dict[str, Any]]:
    return unbeaten_baselines(summary["comparisons"], ranked_scores(summary))
