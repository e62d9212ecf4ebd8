"""``--require``: a bar that the cautious end of an interval must clear."""

import operator
import re
from dataclasses import dataclass

from heldout.analysis.inference.promise import expected_score
from heldout.dataset.target import Target
from heldout.digits import decimals, number
from heldout.errors import InputError, quote
from heldout.metrics.catalogue import find_measure
from heldout.report.page import Summary

SIGNS = {">=": operator.ge, "<=": operator.le, ">": operator.gt, "<": operator.lt}


@dataclass(frozen=True)
class Requirement:
    metric: str
    sign: str
    bar: float

    @classmethod
    def parse(cls, text: str, target: Target) -> "Requirement":
        found = re.fullmatch(
            r"\s*(\w+)\s*(>=|<=|>|<)\s*([-+]?(?:\d+\.?\d*|\.\d+)(?:e[-+]?\d+)?)\s*", text
        )
        if found is None:
            raise InputError(
                '--require takes a metric, a sign and a number, such as "roc_auc>=0.8"; not '
                f"{quote(text)}."
            )
        return cls(find_measure(found[1], target).name, found[2], float(found[3]))

    def judge(self, summary: Summary) -> tuple[bool, str]:
        """Whether the chosen model meets it, and a sentence that says so."""
        score = expected_score(summary, self.metric)
        end = "lower" if ">" in self.sign else "upper"
        met = score[end] is not None and SIGNS[self.sign](score[end], self.bar)
        why = score["note"] or "the interval is unbounded"
        if score[end] is not None:
            why = f"the {end} end of the interval is {number(score[end], decimals(score) + 1)}"
        said = f"{self.metric} {self.sign} {self.bar:g} is {'met' if met else 'not met'}: {why}."
        errors = [f["code"] for f in summary["findings"] if f["severity"] == "error"]
        if met and errors:
            said += f" But do not trust it: see the error {errors[0]}."
        return met, said
