"""Bias, variance and noise, from models that train on bootstrap samples and predict other rows."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from msgspec import Struct

from heldout.analyses.analysis import WHY_NOT_BETTER, Analysis, Plot
from heldout.analyses.checks.survey import Survey
from heldout.analyses.diagnosis.curves import SweepJob, by_procedure, place_evenly
from heldout.analyses.page import Section, table_of_numbers
from heldout.analyses.set_up import setting_text
from heldout.data.dataset import Dataset
from heldout.data.features import as_column
from heldout.data.schemes import Holdout
from heldout.data.splitting import make_splits
from heldout.digits import number
from heldout.drawing import FAINT, INK, ORANGE, SKY, canvas, label, legend, plain_numbers
from heldout.errors import InputError
from heldout.fitting.procedure import Procedure
from heldout.fitting.runner import Runner
from heldout.plain_data import Number, Setting
from heldout.seeds import at_most, seed_for

if TYPE_CHECKING:
    from heldout.analyses.summary import DiagnosisSummary

PARTS = ("loss", "variance", "bias_and_noise", "bias", "noise")
MOST_CASES, ROUNDS_A_JOB = 5_000, 10

PART_COLOURS = (FAINT, SKY, ORANGE)
"""Of noise, bias and variance. Where the first two are one part, it has the colour of bias."""


class BiasVariance(Struct, frozen=True):
    """The parts of the loss at one value of the setting: ``loss = variance + bias_and_noise``."""

    value: Setting
    loss: Number
    variance: Number
    bias_and_noise: Number
    bias: Number
    noise: Number


def true_values(function: Callable[[Any], Any] | None, data: Dataset) -> np.ndarray | None:
    if function is None:
        return None
    if data.task.column_kind == "number" and not data.task.is_plain:
        raise InputError(
            f"true_function is for classes and plain numbers, not for {data.task.name}."
        )
    column = as_column(function(data.as_given().X), "true_function(X)", len(data))
    return data.task.encode(column, "true_function(X)")


def decompose(
    procedures: list[Procedure],
    data: Dataset,
    truth: np.ndarray | None,
    rounds: int,
    seed: int,
    runner: Runner,
) -> list[dict[str, float]]:
    """Return the parts of each procedure's loss: squared for numbers, zero-one for classes."""
    noise_adds = data.task.loss.is_quadratic
    pool = cases = np.arange(len(data))  # the rows to draw from, and to predict when not drawn
    if data.roles.order is not None:
        pool, cases = next(iter(make_splits(Holdout(), data, seed)))
    cases = at_most(MOST_CASES, np.sort(cases))
    places: list[np.ndarray] = []  # for each round, where its test rows are among the cases

    def job(first: int) -> SweepJob:
        trains, tests = [], []
        for turn in range(first, min(rounds, first + ROUNDS_A_JOB)):
            train = _resampled(pool, data, np.random.default_rng([seed, 3, turn]))
            undrawn = np.bincount(train, minlength=len(data))[cases] == 0
            if undrawn.any():
                trains.append(train)
                tests.append(cases[undrawn])
                places.append(np.flatnonzero(undrawn))
        return SweepJob(
            "rounds",
            first,
            seed_for(seed, "rounds", first),
            procedures,
            trains,
            tests,
            labels_only=True,
            truth=truth if noise_adds else None,
        )

    firsts = range(0, rounds, ROUNDS_A_JOB)
    finished = runner.run(map(job, firsts), len(firsts), data)["rounds"]
    noise = _noise_of_replicates(data) if noise_adds and truth is None else np.nan
    found = []
    for by_round in by_procedure(finished, len(procedures)):
        predictions = np.full((len(places), len(cases)), np.nan)
        if not isinstance(by_round, str):
            for row, place, predicted in zip(predictions, places, by_round, strict=True):
                row[place] = predicted.pred
        found.append(_mean_parts(predictions, cases, data, truth, noise))
    return found


def _mean_parts(
    predictions: np.ndarray,
    cases: np.ndarray,
    data: Dataset,
    truth: np.ndarray | None,
    noise: float,
) -> dict[str, float]:
    enough = (~np.isnan(predictions)).sum(axis=0) >= 2
    if not enough.any():
        return dict.fromkeys(PARTS, np.nan)
    rows = cases[enough]
    task = data.target.take(rows).task
    parts = task.decompose(predictions[:, enough], None if truth is None else truth[rows])
    means = {
        name: float(np.average(part, weights=data.weights[rows])) for name, part in parts.items()
    }
    if not np.isnan(noise):
        noise = min(noise, means["bias_and_noise"])
        means |= {"noise": noise, "bias": means["bias_and_noise"] - noise}
    return means


def _resampled(pool: np.ndarray, data: Dataset, rng: np.random.Generator) -> np.ndarray:
    groups = data.roles.groups
    unit = np.arange(len(pool))
    if groups is not None:
        _, unit = np.unique(groups[pool], return_inverse=True)
    n_units = unit.max() + 1
    times_drawn = np.bincount(rng.integers(n_units, size=n_units), minlength=n_units)
    return np.repeat(pool, times_drawn[unit])


def _noise_of_replicates(data: Dataset) -> float:
    """The variance among rows with equal inputs, where nearly all rows have such a twin."""
    equal = Survey(data).equal_rows
    twinned = np.bincount(equal)[equal] > 1
    if twinned.mean() < 0.9:
        return np.nan
    within = pd.Series(data.target.values).groupby(equal).transform("var").to_numpy()
    # Copies of rows are no replicates, and say nothing of the noise.
    return float(np.average(within[twinned], weights=data.weights[twinned])) or np.nan


def loss_parts(summary: DiagnosisSummary) -> dict[str, list[float]]:
    """Return the parts that add up to the loss, by their titles. The variance comes last."""
    rows = summary.bias_variance
    if all(math.isnan(row.bias) for row in rows):
        parts = {"bias and noise": [row.bias_and_noise for row in rows]}
    else:
        parts = {"noise": [row.noise for row in rows], "bias": [row.bias for row in rows]}
    return parts | {"variance": [row.variance for row in rows]}


def value_names(summary: DiagnosisSummary) -> list[str]:
    """Name each row by its value of the setting, or by the model where no setting was varied."""
    if summary.param is None:
        return [summary.model for _ in summary.bias_variance]
    return [setting_text(row.value) for row in summary.bias_variance]


def bias_variance(summary: DiagnosisSummary) -> Section:
    parts = loss_parts(summary)
    losses = [row.loss for row in summary.bias_variance]
    smallest = min((loss for loss in losses if loss > 0), default=1)
    # Enough places to show a tenth of the smallest loss to two digits.
    places = math.ceil(math.log10(50 / smallest))
    rows = [
        [name, *(number(value, places) for value in values)]
        for name, *values in zip(value_names(summary), losses, *parts.values(), strict=True)
    ]
    table = table_of_numbers([summary.param or "model", "loss", *parts], rows)
    text = ["A bootstrap sample holds about 63% of the rows, so these losses run a little high."]
    title = f"Bias and variance of the {summary.bound_task.decomposed_loss}"
    return Section(title, table, text, figures=["bias_variance"])


def _draw(summary: DiagnosisSummary, ax: Any) -> Any:
    ax = canvas(ax, label(summary.param or ""), summary.bound_task.decomposed_loss)
    x = place_evenly(ax, value_names(summary))
    parts = loss_parts(summary)
    total = np.zeros(len(x))
    for (name, heights), colour in zip(parts.items(), PART_COLOURS[-len(parts) :], strict=True):
        # The legend takes its patch from this empty bar, since a real one may be hatched.
        ax.bar(x[0], 0, color=colour, label=name)
        bars = ax.bar(x, heights, width=0.7, bottom=total, color=colour)
        for bar, height in zip(bars, heights, strict=True):
            if height < 0:
                bar.set(facecolor="none", edgecolor=colour, hatch="////")
        total = total + heights
    ax.plot(x, total, "o-", ms=4, color=INK, label="loss")
    plain_numbers(ax.yaxis)
    legend(ax, 4)
    return ax


BIAS_VARIANCE = Analysis(
    WHY_NOT_BETTER,
    lambda summary: [bias_variance(summary)],
    figures={
        "bias_variance": Plot(
            "Bias and variance",
            "Bias is what the model gets wrong whatever its training rows, and variance what "
            "changes with them; a hatched part counts against the loss.",
            _draw,
        ),
    },
    verbs=("diagnose",),
)
