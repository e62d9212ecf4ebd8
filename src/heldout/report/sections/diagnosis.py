"""The sections of a diagnosis."""

import math
from collections.abc import Sequence

from heldout.digits import decimals, metric_name, number, span
from heldout.errors import shell_words
from heldout.report.losses import loss_parts, value_names
from heldout.report.page import Section, table_of_numbers
from heldout.report.wording import interval_heading, loss_name, setting_text
from heldout.summary.diagnosis import TRY_A_FOREST, CurvePoint, DiagnosisSummary

MOST_NOTES = 3
FLAGS_OF_DIAGNOSE = {
    "--model": 1,
    "--param": 1,
    "--values": 1,
    "--rounds": 1,
    "--permutations": 1,
    "--importance": 0,
}
"""Those that evaluate lacks, each with the number of words that follow it."""


def advice(summary: DiagnosisSummary) -> Section | None:
    steps = []
    for k, step in enumerate(summary.advice, 1):
        if step == TRY_A_FOREST and summary.command:
            steps.append((f"{k}.", f"To try a forest: {_forest_command(summary.command)}"))
        else:
            steps.append((f"{k}.", step))
    return Section("What to try", facts=steps) if steps else None


def learning_curve(summary: DiagnosisSummary) -> Section:
    points = [(f"{point.rows:,}", point) for point in summary.learning_curve]
    return _curve(summary, "Learning curve", "learning_curve", "training rows", points)


def complexity_curve(summary: DiagnosisSummary) -> Section | None:
    if summary.param is None or not summary.complexity_curve:
        return None
    points = [(setting_text(point.value), point) for point in summary.complexity_curve]
    return _curve(summary, "Complexity curve", "complexity_curve", summary.param, points)


def bias_variance(summary: DiagnosisSummary) -> Section:
    parts = loss_parts(summary)
    losses = [row.loss for row in summary.bias_variance]
    smallest = min((loss for loss in losses if loss > 0), default=1)
    # Enough places to show a tenth of the smallest loss to two digits.
    places = math.ceil(math.log10(50 / smallest))
    rows = [
        [name, *(number(value, places) for value in values)]
        for name, *values in zip(value_names(summary), losses, *parts.values(), strict=True)
    ]
    table = table_of_numbers([summary.param or "model", "loss", *parts], rows)
    text = ["A bootstrap sample holds about 63% of the rows, so these losses run a little high."]
    title = f"Bias and variance of the {loss_name(summary)}"
    return Section(title, table, text, figures=["bias_variance"])


def permutation_test(summary: DiagnosisSummary) -> Section | None:
    test = summary.permutation_test
    if test is None:
        return None
    shuffles = len(test.shuffled)
    as_good = round(test.p_value * (shuffles + 1)) - 1
    text = (
        f"{as_good:,} of {shuffles:,} shuffles of the target scored as well as the real one: "
        f"p = {test.p_value:.2g}."
    )
    return Section("Against chance", text=[text], figures=["permutation_test"])


def _forest_command(command: str) -> str:
    """Turn a diagnosis's command into one that evaluates a forest on the same rows."""
    words = shell_words(command)[2:]
    for flag, n_values in FLAGS_OF_DIAGNOSE.items():
        if flag in words:
            place = words.index(flag)
            del words[place : place + 1 + n_values]
    return " ".join(["heldout", "evaluate", *words, "--models", "forest"])


def _curve(
    summary: DiagnosisSummary,
    title: str,
    figure: str,
    x_title: str,
    points: Sequence[tuple[str, CurvePoint]],
) -> Section:
    places = decimals(summary.score)
    rows = [
        [x, number(point.train, places), number(point.estimate, places), span(point, places)]
        for x, point in points
    ]
    table = table_of_numbers([x_title, "training", "held out", interval_heading(summary)], rows)
    notes = [
        f"At {x}, {point.note.rstrip('.')}." for x, point in points if math.isnan(point.estimate)
    ]
    title = f"{title} of {metric_name(summary.metric)}"
    return Section(title, table, notes[:MOST_NOTES], figures=[figure])
