"""Whether the predictions have shifted."""

from __future__ import annotations

from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np
from msgspec import Struct, field
from scipy import special

from heldout.analyses.analysis import WHAT_CHANGED, Analysis, Plot
from heldout.analyses.page import Section
from heldout.data.profile import Layout, Likeness
from heldout.data.roles import Roles
from heldout.digits import significant
from heldout.drawing import BLUE, MUTED, canvas, label, legend, plain_numbers
from heldout.inference.study import Study
from heldout.plain_data import Label
from heldout.tasks.metrics.measure import effective_size
from heldout.tasks.target import Predicted, spelling
from heldout.tasks.task import Output

if TYPE_CHECKING:
    from heldout.analyses.summary import MonitoringSummary

FALSE_ALARMS = 0.01
LEAST_MOVE = 0.1
"""In standard deviations of the held-out predictions. A refit alone may move the mean so far."""
FEWEST_DEGREES = 3
BINS, ROWS_TO_SWAP = 20, 1_000


class PredictionShift(Struct, frozen=True):
    """The predictions for the new rows, beside those for the held-out rows of training."""

    output: Output
    label: Label | None = field(name="class")
    """The positive class; or of many, the one whose share has changed most."""
    mean: float
    mean_in_training: float
    shifted: bool
    edges: list[float]
    shares: list[float]
    """Of the rows between each two edges."""
    shares_in_training: list[float]

    def __post_init__(self) -> None:
        if not 0 < len(self.edges) - 1 == len(self.shares) == len(self.shares_in_training):
            raise ValueError("The predictions must have a share between each two edges")


def prediction_shift(
    study: Study, model: str, predicted: Predicted, roles: Roles
) -> PredictionShift:
    """Compare the mean predictions, both by their rows' weights or, if these have none, neither.

    Their whole distributions would differ by the refit alone, as a tree's leaves do. The mean of
    training is taken to be as uncertain as that of its targets.
    """
    tested, first = np.unique(study.splits.rows, return_index=True)
    target, old_roles = study.target.take(tested), study.roles.take(tested)
    before = target.task.outputs(study.outcomes[model].held_out.take(first))
    now, actual = target.task.outputs(predicted), target.task.outputs(Predicted(target.values))
    old_weights, new_weights = np.ones(len(before)), np.ones(len(now))
    if old_roles.weights is not None and roles.weights is not None:
        old_weights, new_weights = old_roles.weights, roles.weights
    means = np.average(before, 0, old_weights), np.average(now, 0, new_weights)

    old_layout = Layout.of(old_roles, len(before))
    likeness, of_targets = Likeness.of(before, old_roles), Likeness.of(actual, old_roles)
    old_effect = max(likeness.design_effect(old_layout), of_targets.design_effect(old_layout))
    if roles.of_copies:
        likeness = replace(likeness, in_group=1.0)
    new_effect = likeness.design_effect(Layout.of(roles, len(now), like=old_layout))
    n_old, n_new = (
        effective_size(old_weights) / old_effect,
        effective_size(new_weights) / new_effect,
    )
    variance = np.maximum(actual.var(axis=0), before.var(axis=0)) / n_old
    variance += np.maximum(before.var(axis=0), now.var(axis=0)) / n_new
    degrees = max(FEWEST_DEGREES, n_old / 2)  # the design effect is an estimate too
    quantile = -special.stdtrit(degrees, FALSE_ALARMS / 2 / now.shape[1])
    by_chance = quantile * np.sqrt(variance)
    gaps = np.abs(means[1] - means[0])
    is_shifted = gaps > by_chance + LEAST_MOVE * before.std(axis=0)
    k = int(np.lexsort((gaps, is_shifted))[-1])
    ends = np.quantile(before[:, k], [0.005, 0.995]), np.quantile(now[:, k], [0.005, 0.995])
    edges = np.linspace(np.min(ends), np.max(ends) + (np.ptp(ends) == 0), BINS + 1)

    def shares(values: np.ndarray, weights: np.ndarray) -> list[float]:
        inside = values.clip(edges[0], edges[-1])
        return np.histogram(inside, edges, weights=weights / weights.sum())[0].tolist()

    return PredictionShift(
        output=target.task.output_of(predicted),
        label=target.task.output_labels[k],
        mean=float(means[1][k]),
        mean_in_training=float(means[0][k]),
        shifted=bool(is_shifted.any()),
        edges=edges.tolist(),
        shares=shares(now[:, k], new_weights),
        shares_in_training=shares(before[:, k], old_weights),
    )


def predictions_section(summary: MonitoringSummary) -> Section:
    predictions = summary.predictions
    text = (
        f"The mean {_output_name(summary)} is {significant(predictions.mean, 3)}. For the held-out "
        f"rows of training it was {significant(predictions.mean_in_training, 3)}."
    )
    return Section("Predictions", text=[text], figures=["predictions"])


def _output_name(summary: MonitoringSummary) -> str:
    output, label = summary.predictions.output, spelling(summary.predictions.label)
    if output == "value":
        return f"predicted {summary.target}"
    return f"share predicted as {label}" if output == "decision" else f"{output} of {label}"


def _draw(summary: MonitoringSummary, ax: Any) -> Any:
    shift = summary.predictions
    ax = canvas(ax, label(_output_name(summary), 40), "share of the rows")
    ax.stairs(
        shift.shares_in_training, shift.edges, fill=True, color=MUTED, alpha=0.3, label="held out"
    )
    ax.stairs(shift.shares, shift.edges, color=BLUE, lw=2, label="new rows")
    ax.locator_params("x", nbins=5)
    plain_numbers(ax.xaxis)
    legend(ax)
    return ax


NEW_PREDICTIONS = Analysis(
    WHAT_CHANGED,
    lambda summary: [predictions_section(summary)],
    figures={
        "predictions": Plot(
            "Predictions",
            "How the predictions for these rows are spread, beside those for the held-out rows.",
            _draw,
        ),
    },
    verbs=("monitor",),
)
