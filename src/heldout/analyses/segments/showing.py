"""The segments in a report, and as a table."""

from __future__ import annotations

import re
from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from heldout.analyses.analysis import RESULTS, WHERE_IT_FAILS, Analysis, Asked, frame_of
from heldout.analyses.page import Section
from heldout.analyses.segments.finding import MEAN_ERROR, Segment
from heldout.analyses.set_up import SetUp
from heldout.digits import Estimated, decimals, metric_name, number, with_interval
from heldout.errors import count, printable, quote
from heldout.tasks.target import spelling

if TYPE_CHECKING:
    from heldout.analyses.summary import DiagnosisSummary, ResultSummary

NUMBERS = ["estimate", "lower", "upper", "elsewhere"]
OPERATORS = {
    " == ": " is ",
    " in [": " is one of ",
    "]": "",
    ".isna()": " is missing",
    ".notna()": " is known",
}
QUOTED = (r"`[^`]*`", r"'(?:\\.|[^'\\])*'", r'"(?:\\.|[^"\\])*"')
PIECE_OF_A_RULE = re.compile("|".join([*QUOTED, *map(re.escape, OPERATORS)]))


def weak_segments(summary: ResultSummary | DiagnosisSummary, *, whole: bool) -> Section | None:
    title = f"Where {summary.model_in_question} is weak"
    if not summary.segments:
        text = "No short rule was confirmed for rows on which it does worse, or is off."
        return Section(title, text=[text]) if whole and summary.segments is not None else None
    facts = [(f"{k}.", _in_words(each, summary)) for k, each in enumerate(summary.segments, 1)]
    text = "Each rule was found on half of the held-out rows. Its scores are from the other half."
    return Section(title, facts=facts, text=[text])


def _in_words(segment: Segment, summary: SetUp) -> str:
    where = f"Where {printable(_without_code(segment.rule))} ({count(segment.rows, 'row')})"
    places = decimals(segment)
    if segment.metric != MEAN_ERROR:
        return (
            f"{where}, the {metric_name(segment.metric)} is {with_interval(segment, places)}, "
            f"against {number(segment.elsewhere, places)} elsewhere."
        )
    size = Estimated(
        abs(segment.estimate),
        *sorted(np.sign(segment.estimate) * np.array([segment.lower, segment.upper])),
    )
    what = "prediction"
    if summary.pos_label is not None:
        what = f"probability of {quote(spelling(summary.pos_label))}"
    return f"{where}, the {what} is {segment.fault} by {with_interval(size, places)} on average."


def _without_code(rule: str) -> str:
    """Put the operators of a query into words, and leave its names and values as they are."""

    def plain(piece: re.Match[str]) -> str:
        return OPERATORS.get(piece[0], piece[0].strip("`"))

    return PIECE_OF_A_RULE.sub(plain, rule)


def segment_frame(segments: Sequence[Segment]) -> pd.DataFrame:
    return frame_of(segments, list(Segment.__struct_fields__), NUMBERS)


def _table(asked: Asked) -> pd.DataFrame:
    summary = asked.summary
    if asked.model != summary.best:
        raise asked.refusal("only the chosen model has one, so evaluate it alone")
    if summary.kind == "score":
        raise asked.refusal("the predictions came with no features. Name subgroups with --by (by=)")
    if summary.segments is None:
        raise asked.refusal("this run was made by an earlier version, so make it again")
    return segment_frame(summary.segments)


SEGMENTS = Analysis(
    WHERE_IT_FAILS,
    lambda summary: [
        weak_segments(each, whole=True) for each in getattr(summary, "each", [summary])
    ],
    tables={"segments": _table},
    verbs=(*RESULTS, "diagnose"),
)
