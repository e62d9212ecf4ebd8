"""Every figure by its kind: when there is one, and how to read it."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from heldout.drawing import with_fonts
from heldout.errors import InputError, quote, quoted, unknown
from heldout.report.figures import classes, curves, numbers, standings, trees
from heldout.report.page import Summary


@dataclass(frozen=True)
class Kind:
    draw: Callable[[Summary, Any], Any]
    needs: str
    """The path in the JSON to what it draws."""
    title: str
    reading: str

    def applies(self, summary: Summary) -> bool:
        found: Any = summary
        for key in self.needs.split("."):
            found = found and found.get(key)
        return found is not None and found not in ([], {})


KINDS = {
    "leaderboard": Kind(
        standings.leaderboard,
        "selected.estimate",
        "Scores",
        "Each dot is a score on rows that the model did not see, and its line is the interval.",
    ),
    "periods": Kind(
        standings.periods,
        "period_scores",
        "By period",
        "Time runs downwards; dots that wander beyond each other's lines mean that the data "
        "changes.",
    ),
    "confusion_matrix": Kind(
        classes.confusion_matrix,
        "confusion",
        "Confusion matrix",
        "Each row is an actual class, shaded by the share of it that went to each prediction; "
        "all off the diagonal are mistakes.",
    ),
    "roc": Kind(
        classes.roc,
        "tables.roc",
        "ROC curve",
        "The nearer to the top left corner, the better positives are ranked above negatives; "
        "the band is the interval at each point.",
    ),
    "precision_recall": Kind(
        classes.precision_recall,
        "tables.precision_recall",
        "Precision and recall",
        "To catch the share of positives on the horizontal axis, expect this share of the "
        "alarms to be right.",
    ),
    "calibration": Kind(
        classes.calibration,
        "tables.calibration",
        "Calibration",
        "Where the band holds the diagonal, the probabilities can be taken at face value.",
    ),
    "threshold": Kind(
        classes.threshold,
        "tables.threshold",
        "Thresholds",
        "A higher threshold calls fewer rows positive, and so trades sensitivity for specificity.",
    ),
    "cost": Kind(
        classes.cost,
        "tables.threshold.cost",
        "Cost",
        "The lowest point is the cheapest threshold on these rows, and will do a little worse "
        "on new ones.",
    ),
    "net_benefit": Kind(
        classes.net_benefit,
        "tables.threshold.net_benefit",
        "Net benefit",
        "If you would act from this risk on, the model is worth using where its line is above "
        "both others.",
    ),
    "predicted": Kind(
        numbers.predicted,
        "residuals",
        "Predicted and actual",
        "Each point is a held-out row (at most 1,000 are drawn), and perfect predictions lie "
        "on the dashed line.",
    ),
    "residuals": Kind(
        numbers.residuals,
        "residuals",
        "Residuals",
        "A bend means a pattern that the model misses, and a funnel that its errors grow with "
        "the prediction.",
    ),
    "tree": Kind(
        trees.tree,
        "tree.top",
        "The tree",
        "Follow a row from the left to its leaf; thicker branches carry more of the training rows.",
    ),
    "pruning_path": Kind(
        trees.pruning_path,
        "tree.path",
        "Pruning path",
        "More leaves always fit the training rows better, and the tree is cut where "
        "validation rows stop gaining; the band is one standard error.",
    ),
    "learning_curve": Kind(
        curves.learning_curve,
        "learning_curve",
        "Learning curve",
        "If the held-out line is still improving at the right, more rows would help.",
    ),
    "complexity_curve": Kind(
        curves.complexity_curve,
        "complexity_curve",
        "Complexity curve",
        "Where the training score improves and the held-out score worsens, the model overfits.",
    ),
    "bias_variance": Kind(
        curves.bias_variance,
        "bias_variance",
        "Bias and variance",
        "Bias is what the model gets wrong whatever its training rows, and variance what "
        "changes with them; a hatched part counts against the loss.",
    ),
    "permutation_test": Kind(
        curves.permutation_test,
        "permutation_test",
        "Against chance",
        "The further the line is from the scores on a shuffled target, the less it can be luck.",
    ),
    "importance": Kind(
        standings.importance,
        "importance",
        "Importance",
        "The model relies on columns far to the right; columns that carry the same "
        "information hide each other.",
    ),
}


def draw(kind: str, summary: Summary, ax: Any = None) -> Any:
    if kind not in KINDS:
        raise unknown("plot", kind, KINDS)
    if not KINDS[kind].applies(summary):
        others = quoted((name for name, each in KINDS.items() if each.applies(summary)), limit=20)
        raise InputError(f"This result has no plot {quote(kind)}. It has {others}.")
    return with_fonts(KINDS[kind].draw(summary, ax))
