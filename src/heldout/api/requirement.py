"""``--require``: a bar that the cautious end of an interval must clear."""

import operator
import re
from dataclasses import dataclass
from math import isnan

from heldout.analyses.summary import ResultSummary
from heldout.analysis.inference.promise import expected_score
from heldout.digits import decimals, number, significant
from heldout.errors import InputError, quote
from heldout.tasks.catalogue import find_measure
from heldout.tasks.target import Target

SIGNS = {">=": operator.ge, "<=": operator.le, ">": operator.gt, "<": operator.lt}
PATTERN = re.compile(
    r"(?P<metric>\w+)\s*(?P<sign>>=|<=|>|<)\s*(?P<bar>[-+]?(\d+\.?\d*|\.\d+)(e[-+]?\d+)?)"
)


@dataclass(frozen=True)
class Requirement:
    metric: str
    sign: str
    bar: float

    @classmethod
    def parse(cls, text: str, target: Target) -> "Requirement":
        """Read a text such as ``roc_auc>=0.8``, whose metric must apply to the target."""
        match = PATTERN.fullmatch(text.strip())
        if match is None:
            raise InputError(
                '--require takes a metric, a sign and a number, such as "roc_auc>=0.8"; not '
                f"{quote(text)}."
            )
        return cls(find_measure(match["metric"], target).name, match["sign"], float(match["bar"]))

    def judge(self, summary: ResultSummary) -> tuple[bool, str]:
        """Return whether the chosen model meets the requirement, and a sentence that says so."""
        score = expected_score(summary, self.metric)
        side, end = ("lower", score.lower) if ">" in self.sign else ("upper", score.upper)
        met = SIGNS[self.sign](end, self.bar)
        if isnan(end):
            reason = score.note or "the interval is unbounded"
        else:
            reason = f"the {side} end of the interval is {number(end, decimals(score) + 1)}"
        outcome = "met" if met else "not met"
        sentence = f"{self.metric} {self.sign} {significant(self.bar)} is {outcome}: {reason}."
        if met and summary.errors:
            sentence += f" But do not trust it: see the error {summary.errors[0].code}."
        return met, sentence
