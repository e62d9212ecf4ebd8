"""The features that a reduction made, or that a forward selection kept."""

from __future__ import annotations

from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from msgspec import Struct
from sklearn.decomposition import PCA

from heldout.analyses.analysis import (
    ESTIMATE,
    EVALUATIONS,
    WHY,
    Analysis,
    ExplanationTable,
    Plot,
    frame_of,
)
from heldout.analyses.importance import MOST_SPLITS, merged_into_folds
from heldout.analyses.page import Section, TextTable
from heldout.analyses.set_up import interval_heading, metric_title
from heldout.data.dataset import Dataset
from heldout.digits import decimals, metric_name, number, share, span
from heldout.drawing import BLUE, MUTED, ORANGE, band, canvas, legend, plain_numbers
from heldout.errors import count, series
from heldout.fitting.crossfit import crossfit
from heldout.fitting.procedure import Procedure
from heldout.fitting.runner import Runner
from heldout.inference.scoreboard import Scoreboard
from heldout.learners.settings import paths_to
from heldout.model.foreign.parts import steps_of
from heldout.model.foreign.predict import unwrap
from heldout.model.model import Model
from heldout.model.predictors.estimators import Foreign
from heldout.model.preparation import Projection, Subset
from heldout.plain_data import Number, PositiveCount

if TYPE_CHECKING:
    from heldout.analyses.summary import EvaluationSummary, ResultSummary

MOST_LOADINGS = 50_000
MOST_POINTS = 8
ON_A_SCREEN, IN_A_REPORT = 5, 20
LARGEST_LOADINGS = 3


class Components(Struct, frozen=True):
    """The principal components that the model takes in place of its features."""

    shares: list[float]
    """Of the variance."""
    features: list[str]
    loadings: list[list[float]]
    """Components by features."""

    def __post_init__(self) -> None:
        if [len(row) for row in self.loadings] != [len(self.features)] * len(self.shares):
            raise ValueError("Each component must have a share, and a loading for each feature")


class SelectionPoint(Struct, frozen=True):
    """The held-out score with so many features, which each split selected for itself."""

    features: PositiveCount
    estimate: Number
    lower: Number
    upper: Number


class Selection(Struct, frozen=True):
    model: str
    """The chosen model, or a blend's heaviest member."""
    order: list[str]
    """The features that it keeps on all rows, in the order in which they were added."""
    curve: list[SelectionPoint]


def components_of(model: Model) -> Components | None:
    """Return those of the model, or of the heaviest member of a blend that has any."""
    for part in model.parts:
        for step in part.preparation.steps if part.preparation else ():
            if isinstance(step, Projection) and step.shares is not None and step.inputs:
                return _components(step.shares, step.inputs, step.loadings.T)
        if isinstance(part.predictor, Foreign) and (found := _in_pipeline(part.predictor)):
            return found
    return None


def _in_pipeline(predictor: Foreign) -> Components | None:
    for layer in unwrap(predictor.estimator):
        steps = steps_of(layer)
        for place, step in enumerate(steps):
            if isinstance(step, PCA):
                names = [f"x{j}" for j in range(step.n_features_in_)]
                if all(hasattr(each, "get_feature_names_out") for each in steps[:place]):
                    given = layer[:place].get_feature_names_out() if place else names
                    names = list(map(str, getattr(step, "feature_names_in_", given)))
                return _components(step.explained_variance_ratio_, names, step.components_)
    return None


def _components(shares: np.ndarray, features: list[str], loadings: np.ndarray) -> Components:
    """Of very many features, keep those that carry most of the components' variance."""
    largest_first = np.argsort(-(shares @ loadings**2), kind="stable")
    kept = np.sort(largest_first[: max(1, MOST_LOADINGS // len(shares))])
    shares = np.nan_to_num(shares)
    return Components(shares.tolist(), [features[j] for j in kept], loadings[:, kept].tolist())


def selects_forward(model: Model) -> bool:
    preparation = model.preparation
    if preparation is None or preparation.selected is None:
        return False
    return preparation.options.value.get("select_by") == "forward"


def selection_curve(
    name: str, procedure: Procedure, model: Model, board: Scoreboard, data: Dataset, runner: Runner
) -> Selection:
    """Score the procedure at some numbers of features, up to twice those that its model has.

    Each split selects and tunes for itself, so the scores are not flattered by the selection.
    """
    assert model.preparation is not None and model.preparation.selected is not None
    order, splits = model.preparation.selected, board.study.splits
    if splits.kind == "leave-one-out" and len(splits) > MOST_SPLITS:
        splits = merged_into_folds(splits)
    elif splits.kind != "forward":
        n_splits = np.count_nonzero(splits.repeat == 0) if splits.kind == "folds" else MOST_SPLITS
        splits = replace(splits.take(range(min(len(splits), n_splits))), estimate="oob")
    most = min(_features_offered(model), 2 * len(order) + 1)
    spaced = (
        np.geomspace(1, most, MOST_POINTS).round() if most > MOST_POINTS else range(1, most + 1)
    )
    sizes = sorted({*map(int, spaced), len(order)})
    procedures = {f"{size} features": _keeping(size, procedure) for size in sizes}
    outcomes = crossfit(procedures, data, splits, board.judging.seed, runner)
    study = replace(board.study, splits=splits, outcomes=outcomes)
    at_sizes = Scoreboard(study, board.measure, board.judging)
    scores = [at_sizes.score(each, board.measure) for each in procedures]
    curve = [
        SelectionPoint(size, score.estimate, score.lower, score.upper)
        for size, score in zip(sizes, scores, strict=True)
    ]
    return Selection(name, order, curve)


def _features_offered(model: Model) -> int:
    """Count the features that the selection had to choose from."""
    assert model.schema is not None and model.preparation is not None
    steps, width = model.preparation.steps, model.schema.width
    selection = max(place for place, step in enumerate(steps) if isinstance(step, Subset))
    for step in steps[:selection]:
        width = step.check(width)
    return width


def _keeping(size: int, procedure: Procedure) -> Procedure:
    """The procedure with this many features, which its grid then does not search over."""
    path = paths_to("select", procedure.parameters())[0]
    procedure = procedure.with_settings({path: size})
    tuning = procedure.tuning
    if tuning is None or not tuning.grid:
        return procedure
    grids = tuning.grid if isinstance(tuning.grid, list | tuple) else [tuning.grid]
    without = [{key: each[key] for key in each if key not in (path, "select")} for each in grids]
    return replace(procedure, tuning=replace(tuning, grid=without))


def _components_table(components: Components, _: ResultSummary) -> pd.DataFrame:
    shares = pd.DataFrame(
        {
            "component": 1 + np.arange(len(components.shares)),
            "share": components.shares,
            "cumulative": np.cumsum(components.shares),
        }
    )
    loadings = pd.DataFrame(components.loadings, columns=components.features)
    return pd.concat([shares, loadings], axis=1)


def _selection_table(selection: Selection, _: ResultSummary) -> pd.DataFrame:
    curve = frame_of(selection.curve, ["features", *ESTIMATE], ESTIMATE)
    steps = pd.DataFrame(
        {"features": 1 + np.arange(len(selection.order)), "added": selection.order}
    )
    return steps.merge(curve, how="outer", on="features")


def components(summary: EvaluationSummary, *, whole: bool) -> Section | None:
    found = summary.explanation.components if summary.explanation else None
    if found is None:
        return None
    rows, totals = [], np.cumsum(found.shares)
    for k, loadings in enumerate(found.loadings[: IN_A_REPORT if whole else ON_A_SCREEN]):
        largest = np.argsort(-np.abs(loadings), kind="stable")[:LARGEST_LOADINGS]
        features = ", ".join(f"{found.features[j]} {loadings[j]:+.2f}" for j in largest)
        rows.append([str(k + 1), share(found.shares[k], 1), share(totals[k], 1), features])
    table = TextTable(["component", "variance", "so far", "largest loadings"], rows, "lrrl")
    text = (
        f"The model takes {count(len(totals), 'component')}, with {totals[-1]:.1%} of the variance."
    )
    return Section("Principal components", table, [text], figures=["scree"])


def selection(summary: EvaluationSummary) -> Section | None:
    found = summary.explanation.selection if summary.explanation else None
    if found is None:
        return None
    sizes = [point.features for point in found.curve]
    kept = sizes.index(len(found.order))
    places = decimals(found.curve[kept])
    rows = [
        [number(point.features, 0), number(point.estimate, places), span(point, places)]
        for point in found.curve
    ]
    header = ["features", metric_name(summary.metric), interval_heading(summary)]
    table = TextTable(header, rows, "lrr", marked=kept)
    text = (
        f"On all rows, {found.model} adds {series(found.order, limit=12)}, in that order. For the "
        "scores, each split selected its own features."
    )
    return Section("Forward selection", table, [text], figures=["selection"])


def _draw_scree(summary: EvaluationSummary, ax: Any) -> Any:
    assert summary.explanation is not None and summary.explanation.components is not None
    shares = summary.explanation.components.shares
    x = 1 + np.arange(len(shares))
    ax = canvas(ax, "component", "share of the variance")
    ax.stairs(shares, np.append(x, x[-1] + 1) - 0.5, fill=True, color=BLUE, label="its own")
    ax.plot(x, np.cumsum(shares), "o-", ms=3 * (len(x) <= 40), color=ORANGE, label="so far")
    ax.set_ylim(0, 1.02)
    ax.locator_params("x", integer=True, min_n_ticks=1)
    legend(ax)
    return ax


def _draw_selection(summary: EvaluationSummary, ax: Any) -> Any:
    assert summary.explanation is not None and summary.explanation.selection is not None
    curve = summary.explanation.selection.curve
    x = [point.features for point in curve]
    ax = canvas(ax, "features", metric_title(summary))
    ax.plot(x, [point.estimate for point in curve], "o-", ms=4, color=BLUE, label="held out")
    band(ax, x, [point.lower for point in curve], [point.upper for point in curve])
    ax.axvline(len(summary.explanation.selection.order), color=MUTED, ls=":", label="kept")
    ax.locator_params("x", integer=True, min_n_ticks=1)
    plain_numbers(ax.yaxis)
    legend(ax)
    return ax


NO_PCA = "it has no PCA. Pass --reduce (reduce= of Prepared)"
NO_SELECTION = (
    'it has no forward selection. Pass --select-by forward (select_by="forward" of Prepared)'
)
FEATURES = Analysis(
    WHY,
    lambda summary: [components(summary, whole=True), selection(summary)],
    figures={
        "scree": Plot(
            "Scree plot",
            "Where the bars level off, further components add little of the features' variance.",
            _draw_scree,
            lambda summary: summary.explanation and summary.explanation.components,
            table="components",
        ),
        "selection": Plot(
            "Forward selection",
            "Where the line levels off, further features do not improve the held-out score.",
            _draw_selection,
            lambda summary: summary.explanation and summary.explanation.selection,
            table="selection",
        ),
    },
    tables={
        "components": ExplanationTable("components", _components_table, NO_PCA),
        "selection": ExplanationTable("selection", _selection_table, NO_SELECTION),
    },
    verbs=EVALUATIONS,
)
