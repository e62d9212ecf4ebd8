"""Bias, variance and noise, from models that train on bootstrap samples and predict other rows."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from msgspec import Struct, field, structs

from heldout.analyses.checks.survey import Survey
from heldout.analyses.diagnosis.curves import SweepJob, by_procedure
from heldout.data.dataset import Dataset
from heldout.data.features import as_column
from heldout.data.schemes import Holdout
from heldout.data.splitting import make_splits
from heldout.errors import InputError
from heldout.fitting.blending import AnyProcedure
from heldout.fitting.runner import Runner
from heldout.inference.scoreboard import Scoreboard
from heldout.plain_data import Number, Setting
from heldout.seeds import at_most, seed_for

PARTS = ("loss", "variance", "bias_and_noise", "bias", "noise")
MOST_CASES, ROUNDS_A_JOB, MOST_THROWS, LEVELS_OF_NOISE = 5_000, 10, 30, 4


class BiasVariance(Struct, frozen=True):
    """The parts of the loss at one value of the setting: ``loss = variance + bias_and_noise``."""

    value: Setting
    loss: Number
    variance: Number
    bias_and_noise: Number
    bias: Number
    noise: Number
    throws: list[tuple[float, float]] = field(default_factory=list)
    """Where some rounds lie around their mean, at a mean squared distance of 1."""


@dataclass(frozen=True, eq=False)
class Truth:
    """The target without its noise."""

    values: np.ndarray
    alike: np.ndarray | None
    """For classes, a number for each row, which is equal where the noise is taken to be."""


def rows_alike(truth: np.ndarray, board: Scoreboard) -> np.ndarray | None:
    """Group the rows by their true class, and by how sure of it the best model at hand is."""
    if not board.study.target.n_classes:
        return None
    rows, level = board.study.splits.rows, np.zeros(len(truth))
    for proba in (board.cases(name).predicted.proba for name in board.ranking[:1]):
        if proba is not None:
            sure = pd.Series(proba[np.arange(len(rows)), truth[rows]]).groupby(rows).mean()
            level[sure.index] = np.ceil(
                LEVELS_OF_NOISE * sure.groupby(truth[sure.index]).rank(pct=True)
            )
    return np.unique(truth * (LEVELS_OF_NOISE + 1) + level, return_inverse=True)[1]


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
    procedures: Sequence[AnyProcedure],
    data: Dataset,
    truth: Truth | None,
    rounds: int,
    seed: int,
    runner: Runner,
    share: float = 1,
) -> list[BiasVariance]:
    """Return the parts of each procedure's loss: squared for numbers, zero-one for classes.

    Each round draws this share of the rows. The ``value`` of each is their number.
    """
    values, alike = (None, None) if truth is None else (truth.values, truth.alike)
    pool = cases = np.arange(len(data))  # the rows to draw from, and to predict when not drawn
    if data.roles.order is not None:
        pool, cases = next(iter(make_splits(Holdout(), data, seed)))
    cases = at_most(MOST_CASES, np.sort(cases))
    places: list[np.ndarray] = []  # for each round, where its test rows are among the cases

    def job(first: int) -> SweepJob:
        trains, tests = [], []
        for turn in range(first, min(rounds, first + ROUNDS_A_JOB)):
            train = resampled(pool, data, np.random.default_rng([seed, 3, turn]), share)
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
            truth=values,
            alike=alike,
        )

    firsts = range(0, rounds, ROUNDS_A_JOB)
    finished = runner.run(map(job, firsts), len(firsts), data)["rounds"]
    found = []
    for by_round in by_procedure(finished, len(procedures)):
        predictions = np.full((len(places), len(cases)), np.nan)
        if not isinstance(by_round, str):
            for row, place, predicted in zip(predictions, places, by_round, strict=True):
                row[place] = predicted.pred
        parts = _mean_parts(predictions, cases, data, values)
        throws = _throws(predictions[:MOST_THROWS], of_classes=data.target.n_classes > 0)
        found.append(BiasVariance(round(share * len(pool)), **parts, throws=throws))
    return found


def _mean_parts(
    predictions: np.ndarray, cases: np.ndarray, data: Dataset, truth: np.ndarray | None
) -> dict[str, float]:
    n_rounds = (~np.isnan(predictions)).sum(axis=0)
    enough = n_rounds >= 2
    if not enough.any():
        return dict.fromkeys(PARTS, np.nan)
    rows = cases[enough]
    task = data.target.take(rows).task
    parts = task.decompose(predictions[:, enough], None if truth is None else truth[rows])
    means = {
        name: float(np.average(part, weights=data.weights[rows])) for name, part in parts.items()
    }
    if not data.target.n_classes:
        # The mean of a few rounds still varies, which would pass for bias (Bessel's correction).
        hidden = np.average(parts["variance"] / (n_rounds[enough] - 1), weights=data.weights[rows])
        hidden = float(np.nanmin([hidden, means["bias"], means["bias_and_noise"]]))
        means["variance"] += hidden
        means["bias"] -= hidden
        means["bias_and_noise"] -= hidden
    return means


def _throws(predictions: np.ndarray, *, of_classes: bool) -> list[tuple[float, float]]:
    """Place each round along the two directions in which the rounds differ most."""
    known = np.ma.masked_invalid(predictions)
    if of_classes:
        known = (known != np.ma.median(known, axis=0).round()).astype(float)
    deviations = (known - known.mean(axis=0)).filled(0)
    if len(deviations) < 3 or not (largest := np.abs(deviations).max(initial=0)):
        return [(0.0, 0.0)] * len(deviations)
    sizes, directions = np.linalg.eigh((deviations / largest) @ (deviations / largest).T)
    places = directions[:, :-3:-1] * np.sqrt(sizes[:-3:-1].clip(min=0))
    places *= np.where(places[0] < 0, -1, 1) / np.sqrt(np.mean(places**2) * 2)
    return [(x + 0.0, y + 0.0) for x, y in places.round(2).tolist()]


def with_noise_of_replicates(found: list[BiasVariance], data: Dataset) -> list[BiasVariance]:
    """Take one noise, the same for all of them, from rows with equal inputs, if there are such."""
    if not data.task.loss.is_quadratic or math.isnan(noise := _noise_of_replicates(data)):
        return found
    noise = float(np.nanmin([noise, *(each.bias_and_noise for each in found)]))
    return [structs.replace(each, noise=noise, bias=each.bias_and_noise - noise) for each in found]


def resampled(
    pool: np.ndarray, data: Dataset, rng: np.random.Generator, share: float = 1
) -> np.ndarray:
    """Draw this share of some rows with replacement, in whole groups where there are any."""
    groups = data.roles.groups
    unit = np.arange(len(pool))
    if groups is not None:
        _, unit = np.unique(groups[pool], return_inverse=True)
    n_units = unit.max() + 1
    drawn = rng.integers(n_units, size=max(1, round(share * n_units)))
    return np.repeat(pool, np.bincount(drawn, minlength=n_units)[unit])


def _noise_of_replicates(data: Dataset) -> float:
    """The variance among rows with equal inputs, where nearly all rows have such a twin."""
    equal = Survey(data).equal_rows
    twinned = np.bincount(equal)[equal] > 1
    if twinned.mean() < 0.9:
        return np.nan
    within = pd.Series(data.target.values).groupby(equal).transform("var").to_numpy()
    # Copies of rows are no replicates, and say nothing of the noise.
    return float(np.average(within[twinned], weights=data.weights[twinned])) or np.nan
