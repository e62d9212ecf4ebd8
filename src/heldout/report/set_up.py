"""The section that says what was given, and what was assumed."""

import numpy as np

from heldout.dataset.target import spelling
from heldout.errors import count, quote, series
from heldout.report.page import Section, Summary


def set_up(summary: Summary) -> Section:
    def how(option: str) -> str:
        return " (assumed)" if option in summary["assumed"] else ""

    classes = summary["classes"]
    into = f" into {len(classes)} classes" if classes else ""
    features = f", {count(summary['features'], 'feature')}" if summary["features"] else ""
    facts = [
        ("Data", f"{count(summary['rows'], 'row')}{features}, target {quote(summary['target'])}"),
        ("Task", f"{summary['task']}{into}{how('task')}"),
    ]
    if summary["pos_label"] is not None:
        facts.append(("Positive class", quote(spelling(summary["pos_label"])) + how("pos_label")))
    direction = "higher" if summary["greater_is_better"] else "lower"
    facts.append(("Metric", f"{summary['metric']}, {direction} is better{how('metric')}"))
    if summary["costs"] is not None:
        facts.append(("Costs", _costs(summary)))
    for role, title in (("groups", "Groups"), ("time", "Time"), ("sample_weight", "Weights")):
        if column := summary["roles"].get(role):
            units = f", {summary['splits']['units']:,} tested" if role == "groups" else ""
            facts.append((title, ("as given" if column is True else quote(column)) + units))
    if summary["splits"]["kind"] != "fixed":
        facts.append(("Splits", summary["splits"]["description"] + how("cv")))
    if summary["muted"]:
        facts.append(("Muted checks", series(summary["muted"])))
    return Section("Set-up", facts=facts, text=summary["notes"])


def _costs(summary: Summary) -> str:
    costs, names = np.array(summary["costs"]), [quote(spelling(c)) for c in summary["classes"]]
    special = np.argwhere(costs != 1 - np.eye(len(names)))
    listed = [
        f"{costs[a, p]:g} for predicting {names[p]} when it is {names[a]}" for a, p in special
    ]
    return series([*listed, "1 for any other mistake"], limit=6)
