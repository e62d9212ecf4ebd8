"""Which columns have shifted, whether the model cares, and whether its predictions have."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import replace
from math import isnan
from typing import TYPE_CHECKING, Any

import numpy as np
from msgspec import Struct, field
from scipy import special

from heldout.analyses.analysis import WHAT_CHANGED, Analysis, Plot
from heldout.analyses.checks.findings import Finding
from heldout.analyses.page import Section, TextTable
from heldout.data.features import Features, take_rows
from heldout.data.profile import Layout, Likeness
from heldout.data.roles import Roles
from heldout.digits import share, significant
from heldout.drawing import (
    BLUE,
    MOST_DOTS,
    MUTED,
    ORANGE,
    SKY,
    canvas,
    label,
    legend,
    plain_numbers,
)
from heldout.errors import count, quoted
from heldout.inference.study import Study
from heldout.model.model import Model
from heldout.model.recombination import Recombiner, one_each
from heldout.plain_data import Label, Number
from heldout.seeds import at_most
from heldout.tasks.metrics.measure import effective_size
from heldout.tasks.target import Predicted, Target, spelling
from heldout.tasks.task import Output

if TYPE_CHECKING:
    from heldout.analyses.summary import MonitoringSummary

MUCH_UNFAMILIAR = 0.1
ROWS_TO_SWAP = 1_000
COLUMN_SHIFT, PREDICTION_SHIFT = "column-shift", "prediction-shift"
"""The codes of its findings."""

ON_A_SCREEN, IN_A_REPORT, UNSHIFTED_ON_A_SCREEN = 12, 100, 3

FALSE_ALARMS = 0.01
LEAST_MOVE = 0.1
"""In standard deviations of the held-out predictions. A refit alone may move the mean so far."""
FEWEST_DEGREES = 3
BINS = 20


class ColumnShift(Struct, frozen=True):
    column: str
    size: float
    """The share of the rows that would have to change their bin."""
    shifted: bool
    how: str
    unfamiliar: float
    """The share of the rows with a new category or new words, or beyond the range of training."""
    gaps: float
    gaps_in_training: float
    importance: Number
    effect: Number
    """How far its shift moves the mean prediction. Known only for a column that has shifted."""
    sensitive: bool
    """Whether the model clearly needs the column, or its shift moves the predictions."""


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


def unfamiliar_columns(shifts: Iterable[ColumnShift]) -> list[str]:
    """Name the columns that the model leans on, and whose values it often does not know."""

    def is_unknown(row: ColumnShift) -> bool:
        return row.unfamiliar + row.gaps * (row.gaps_in_training == 0) > MUCH_UNFAMILIAR

    return [row.column for row in shifts if row.shifted and row.sensitive and is_unknown(row)]


def shift_findings(shifts: list[ColumnShift], predictions: PredictionShift) -> Iterator[Finding]:
    if shifted := [row.column for row in shifts if row.shifted]:
        sensitive = [row.column for row in shifts if row.shifted and row.sensitive]
        message = f"Not like the training rows: {quoted(shifted, limit=6)}."
        if len(sensitive) == len(shifted):
            message += f" The model is sensitive to {'it' if len(shifted) == 1 else 'each'}."
        elif sensitive:
            message += f" The model is sensitive to {quoted(sensitive, limit=6)}."
        else:
            message += " The predictions hardly depend on that."
        advice = (
            "Check units and spellings. If the rows are right, label some and run heldout test."
        )
        yield Finding(COLUMN_SHIFT, "warning", message, advice, tuple(shifted))
    if predictions.shifted:
        message = (
            f"The mean prediction is {significant(predictions.mean, 3)}, and was "
            f"{significant(predictions.mean_in_training, 3)} for the held-out rows."
        )
        advice = "Decisions based on it will differ from those in training."
        yield Finding(PREDICTION_SHIFT, "warning", message, advice)


def effects_of_shifts(
    model: Model, X: Features, background: Features, columns: list[int], target: Target
) -> np.ndarray:
    """Return columns by outputs: what each column's shift adds to the mean prediction.

    That is the mean with the column shuffled among the new rows, less that with training's cells.
    """
    sample = take_rows(X, at_most(ROWS_TO_SWAP, np.arange(X.shape[0])))
    n_old, n_new = background.shape[0], sample.shape[0]
    recombiner, rng = Recombiner(model, [background, sample], target), np.random.default_rng(0)
    rows = n_old + np.arange(ROWS_TO_SWAP) % n_new
    means = []
    for donors in (rng.permutation(rows), rng.permutation(ROWS_TO_SWAP) % n_old):
        predicted = recombiner.predict(rows, donors, one_each(columns, X.shape[1]))
        outputs = target.task.outputs(predicted).reshape(len(columns), len(rows), -1)
        means.append(outputs.mean(axis=1))
    return means[0] - means[1]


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
    now, actual = (
        target.task.outputs(predicted),
        target.task.outputs(Predicted(target.task.plain().values)),
    )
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
    n_old = effective_size(old_weights) / old_effect
    n_new = effective_size(new_weights) / new_effect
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


def shifted_columns(summary: MonitoringSummary, *, whole: bool) -> Section | None:
    if not summary.shifts:
        return None
    n_shifted = sum(row.shifted for row in summary.shifts)
    most = IN_A_REPORT if whole else min(ON_A_SCREEN, n_shifted or UNSHIFTED_ON_A_SCREEN)
    shown = summary.shifts[:most]
    rows = [
        [row.column, share(row.size), "yes" if row.shifted else "no", _matters(row), row.how]
        for row in shown
    ]
    text = "The size is the share of the rows that would have to change to be like training's."
    if any(not isnan(row.effect) for row in shown):
        text += " In brackets is how far the shift moves the mean prediction."
    if len(shown) < len(summary.shifts):
        text += f" The table has {len(shown):,} of the {count(len(summary.shifts), 'column')}."
    table = TextTable(["column", "size", "shifted", "sensitive", "how"], rows, "lrlll")
    return Section("Columns", table, [text], figures=["shifts"])


def _matters(row: ColumnShift) -> str:
    answer = "yes" if row.sensitive else "no"
    if isnan(row.effect):
        return answer
    return f"{answer} ({'+' if row.effect > 0 else ''}{significant(row.effect, 2)})"


def _draw_shifts(summary: MonitoringSummary, ax: Any) -> Any:
    rows = summary.shifts[:MOST_DOTS]
    ax = canvas(ax, "size of the shift", height=0.9 + 0.3 * len(rows))
    colours = [ORANGE if row.shifted else SKY for row in rows]
    ax.barh(np.arange(len(rows)), [row.size for row in rows], color=colours)
    ax.set_yticks(np.arange(len(rows)), [label(row.column) for row in rows])
    ax.set_ylim(len(rows) - 0.4, -0.6)
    ax.set_xlim(0, max(0.25, *(row.size for row in rows)))
    return ax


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
        return summary.bound_task.prediction_in_words
    return f"share predicted as {label}" if output == "decision" else f"{output} of {label}"


def _draw_predictions(summary: MonitoringSummary, ax: Any) -> Any:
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


SHIFTS = Analysis(
    WHAT_CHANGED,
    lambda summary: [shifted_columns(summary, whole=True)],
    figures={
        "shifts": Plot(
            "Shifts",
            "The share of the rows that would have to change. Orange bars count as shifts: they "
            "are beyond chance, and large or drastic. Few rows make all bars longer.",
            _draw_shifts,
            lambda summary: summary.shifts,
        ),
    },
    verbs=("monitor",),
)
NEW_PREDICTIONS = Analysis(
    WHAT_CHANGED,
    lambda summary: [predictions_section(summary)],
    figures={
        "predictions": Plot(
            "Predictions",
            "How the predictions for these rows are spread, beside those for the held-out rows.",
            _draw_predictions,
        ),
    },
    verbs=("monitor",),
)
