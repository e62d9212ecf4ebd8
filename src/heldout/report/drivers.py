"""What the sections and the figures on a model's drivers share."""

import numpy as np

from heldout.digits import metric_name, significant
from heldout.errors import count
from heldout.report.wording import class_in_words, class_names
from heldout.summary.diagnosis import DiagnosisSummary
from heldout.summary.explanation import Effect, Explanation, Importance, JointImportance
from heldout.summary.format import Summary
from heldout.summary.result import EvaluationSummary

TURN = 0.25
"""A curve turns if it goes back by this share of its whole range."""


def explanation_in(summary: Summary) -> Explanation | None:
    return summary.explanation if isinstance(summary, EvaluationSummary) else None


def importances_in(summary: Summary) -> tuple[list[Importance], list[JointImportance]]:
    """Return those of single columns, and of columns that were shuffled together."""
    if isinstance(summary, DiagnosisSummary):
        return summary.importance or [], summary.importance_together
    explanation = explanation_in(summary)
    drivers = explanation and explanation.drivers
    return (drivers.importance, drivers.together) if drivers else ([], [])


def ranked_drivers(summary: Summary) -> tuple[list[Importance], list[Importance]]:
    """Return the drivers down to the last that clearly matters, and then all other columns.

    Every sentence, table and figure has them in this order, which is by size. Columns that are
    alike and clearly matter together count as one driver; each of them alone is among the others.
    """
    alone, together = importances_in(summary)
    clusters, clustered = [], set()
    for cluster in (cluster for cluster in together if cluster.lower > 0):
        first = next((row.column for row in alone if row.column in cluster.columns), "")
        name = f"{first} (with {count(len(cluster.columns) - 1, 'column')} like it)"
        clusters.append(Importance(name, cluster.estimate, cluster.lower, cluster.upper))
        clustered.update(cluster.columns)
    singles = (row for row in alone if row.column not in clustered)
    ranked = sorted([*clusters, *singles], key=lambda row: -row.estimate)
    n_drivers = max((place for place, row in enumerate(ranked, 1) if row.lower > 0), default=0)
    return ranked[:n_drivers], [row for row in alone if row not in ranked[:n_drivers]]


def effects_in(summary: Summary, *, of_text: bool) -> list[Effect]:
    explanation = explanation_in(summary)
    effects = explanation.effects if explanation else []
    return [effect for effect in effects if (effect.kind == "text") == of_text]


def score_lost(summary: Summary) -> str:
    return f"{metric_name(summary.metric)} {'lost' if summary.greater_is_better else 'added'}"


def output_name(summary: Summary) -> str:
    """Name the number that effects are of, such as ``probability of bad``."""
    explanation = explanation_in(summary)
    if explanation is None or explanation.output == "value":
        return f"predicted {summary.target}"
    noun = "share predicted as" if explanation.output == "decision" else f"{explanation.output} of"
    if summary.pos_label is None:
        return f"{noun} each class"
    return f"{noun} {class_in_words(summary, summary.pos_label)}"


def value_text(value: float | str | None) -> str:
    if value is None:
        return "(missing)"
    return value if isinstance(value, str) else significant(value, 4)


def direction(effect: Effect, summary: Summary) -> str:
    """Say in a few words which way a column moves the prediction, or the class that moves most."""
    if effect.kind == "text":
        return "by its words"
    output = np.ptp(effect.predictions, axis=0).argmax()
    curve, names = np.array(effect.predictions)[:, output], list(map(value_text, effect.values))
    subject = f"{class_names(summary)[output]}: " if len(effect.predictions[0]) > 1 else ""
    if effect.kind not in ("number", "date"):
        return f"{subject}highest for {names[curve.argmax()]}"
    known = curve[[value is not None for value in effect.values]]
    if np.ptp(known) < np.ptp(curve) / 2:
        return f"{subject}{'higher' if curve[-1] > known.mean() else 'lower'} where it is missing"
    up = (known - np.minimum.accumulate(known)).max() > TURN * np.ptp(known)
    down = (np.maximum.accumulate(known) - known).max() > TURN * np.ptp(known)
    if not (up and down):
        return f"{subject}{'rises' if up else 'falls'} with it"
    peak, dip = known.max() - known[[0, -1]].max(), known[[0, -1]].min() - known.min()
    if min(peak, dip) > TURN * np.ptp(known) or max(peak, dip) < TURN * np.ptp(known):
        return f"{subject}goes up and down"
    if peak > dip:
        return f"{subject}highest near {names[known.argmax()]}"
    return f"{subject}lowest near {names[known.argmin()]}"


def word_changes(effect: Effect, summary: Summary) -> np.ndarray:
    """Return words by outputs: what adding each word to a text adds to the prediction."""
    explanation = explanation_in(summary)
    assert explanation is not None
    return np.array(effect.predictions) - explanation.typical
