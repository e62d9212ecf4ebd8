"""The tables that say what a run's model has learned."""

from collections.abc import Callable

import numpy as np
import pandas as pd

from heldout.errors import InputError, quote, quoted
from heldout.results.outputs import frame_of
from heldout.results.run import Run, explanation_of
from heldout.summary.explanation import Explanation
from heldout.summary.result import ResultSummary

ESTIMATE = ["estimate", "lower", "upper"]


def explanation_table(run: Run, kind: str, model: str) -> pd.DataFrame:
    """Return one of ``EXPLANATION_TABLES``, or raise with the reason that the model has none."""
    explanation = explanation_of(run, f"the table {quote(kind)}")
    if kind == "coefficients":
        return _coefficients(explanation, run.summary, model)
    if model != run.best:
        raise InputError(
            f"Only the chosen model, {quote(run.best)}, has the table {quote(kind)}. For that of "
            f"{quote(model)}, evaluate it alone."
        )
    make, why_absent = OF_THE_CHOSEN[kind]
    table = make(explanation, run.summary)
    if table is None:
        reason = explanation.absent.get(kind, why_absent)
        raise InputError(f"There is no table {quote(kind)} for {quote(model)}: {reason}.")
    return table


def _importance(explanation: Explanation, _: ResultSummary) -> pd.DataFrame | None:
    if explanation.drivers is None:
        return None
    table = frame_of(explanation.drivers.importance, ["column", *ESTIMATE], ESTIMATE)
    return table.rename(columns={"estimate": "importance"})


def _effects(explanation: Explanation, summary: ResultSummary) -> pd.DataFrame | None:
    classes = summary.classes if summary.classes and len(summary.classes) > 2 else [None]
    rows = [
        (effect.column, value, prediction, label)
        for effect in explanation.effects
        for k, label in enumerate(classes)
        for value, prediction in zip(effect.values, np.array(effect.predictions)[:, k], strict=True)
    ]
    table = pd.DataFrame(rows, columns=["column", "value", "prediction", "class"])
    return None if table.empty else table if len(classes) > 1 else table.drop(columns="class")


def _components(explanation: Explanation, _: ResultSummary) -> pd.DataFrame | None:
    components = explanation.components
    if components is None:
        return None
    shares = pd.DataFrame(
        {
            "component": 1 + np.arange(len(components.shares)),
            "share": components.shares,
            "cumulative": np.cumsum(components.shares),
        }
    )
    loadings = pd.DataFrame(components.loadings, columns=components.features)
    return pd.concat([shares, loadings], axis=1)


def _selection(explanation: Explanation, _: ResultSummary) -> pd.DataFrame | None:
    selection = explanation.selection
    if selection is None:
        return None
    curve = frame_of(selection.curve, ["features", *ESTIMATE], ESTIMATE)
    steps = pd.DataFrame(
        {"features": 1 + np.arange(len(selection.order)), "added": selection.order}
    )
    return steps.merge(curve, how="outer", on="features")


def _coefficients(explanation: Explanation, summary: ResultSummary, model: str) -> pd.DataFrame:
    if model not in explanation.equations:
        reason = explanation.absent.get(f"coefficients of {model}", "it is not a linear model")
        advice = 'Add "linear" to the models.' if reason.endswith("a linear model") else ""
        if explanation.equations:
            advice = f"Pass model={quoted(explanation.equations, 'or')} for those of this run."
        message = f'There is no table "coefficients" for {quote(model)}: {reason}. {advice}'
        raise InputError(message.strip())
    numbers = ["coefficient", "lower", "upper"]
    n_classes = len(summary.classes or ())
    columns = ["term", *numbers, "note", *(["class"] if n_classes > 2 else [])]
    table = frame_of(explanation.equations[model].terms, columns, numbers)
    if n_classes == 2:
        with np.errstate(over="ignore"):
            ratios = np.exp(table[numbers].to_numpy())
        table[["odds_ratio", "odds_ratio_lower", "odds_ratio_upper"]] = ratios
    return table


MakeTable = Callable[[Explanation, ResultSummary], pd.DataFrame | None]
OF_THE_CHOSEN: dict[str, tuple[MakeTable, str]] = {
    "importance": (_importance, "it was not measured"),
    "effects": (_effects, "no column moves its predictions"),
    "components": (_components, "it has no PCA. Pass --reduce (reduce= of Prepared)"),
    "selection": (
        _selection,
        'it has no forward selection. Pass --select-by forward (select_by="forward" of Prepared)',
    ),
}
EXPLANATION_TABLES = (*OF_THE_CHOSEN, "coefficients")
OF_AN_EXPLANATION = {
    "importance": "importance",
    "effects": "effects",
    "words": "effects",
    "scree": "components",
    "selection": "selection",
}
"""The table behind each of these figures."""
