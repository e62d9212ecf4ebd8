"""Bias, variance and noise, from models that train on bootstrap samples and predict other rows."""

from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd

from heldout.analysis import decomposition
from heldout.checks.survey import Survey
from heldout.dataset.dataset import Dataset
from heldout.dataset.features import as_column
from heldout.dataset.target import known_labels, target_numbers
from heldout.diagnosis.sweeps import SweepJob, by_procedure
from heldout.engine.runner import Runner
from heldout.procedure.procedure import Procedure
from heldout.seeds import seed_for
from heldout.splits.choose import make_splits
from heldout.splits.schemes import Holdout
from heldout.splits.splits import Pair, at_most

PARTS = ("loss", "variance", "bias_and_noise", "bias", "noise")
MOST_CASES, ROUNDS_A_JOB = 5_000, 10


def true_values(function: Callable[[Any], Any] | None, data: Dataset) -> np.ndarray | None:
    if function is None:
        return None
    column = as_column(function(data.as_given().X), "true_function(X)", len(data))
    if data.target.classes is None:
        return target_numbers(column, "true_function(X)")
    return known_labels(data.target, column, "true_function(X)")


def decompose(
    procedures: list[Procedure],
    data: Dataset,
    truth: np.ndarray | None,
    rounds: int,
    seed: int,
    runner: Runner,
) -> list[dict[str, float]]:
    """Return the parts of each procedure's loss: squared for numbers, zero-one for classes."""
    regression = data.target.classes is None
    pool, cases = _pool_and_cases(data, seed)
    places: list[np.ndarray] = []  # for each round, where its test rows are among the cases

    def job(first: int) -> SweepJob:
        trains, tests = [], []
        for number in range(first, min(rounds, first + ROUNDS_A_JOB)):
            train = _resampled(pool, data, np.random.default_rng([seed, 3, number]))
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
            truth=truth if regression else None,
        )

    firsts = range(0, rounds, ROUNDS_A_JOB)
    finished = runner.run(map(job, firsts), len(firsts), data)["rounds"]
    noise = _noise_of_replicates(data) if regression and truth is None else np.nan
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
    take_apart = decomposition.zero_one if data.target.n_classes else decomposition.squared
    parts = take_apart(
        predictions[:, enough], data.target.values[rows], None if truth is None else truth[rows]
    )
    means = {
        name: float(np.average(part, weights=data.weights[rows])) for name, part in parts.items()
    }
    if not np.isnan(noise):
        noise = min(noise, means["bias_and_noise"])
        means |= {"noise": noise, "bias": means["bias_and_noise"] - noise}
    return means


def _pool_and_cases(data: Dataset, seed: int) -> Pair:
    """The rows to draw from, and those to predict when they are not drawn."""
    pool = cases = np.arange(len(data))
    if data.roles.order is not None:
        pool, cases = next(iter(make_splits(Holdout(), data, seed)))
    return pool, at_most(MOST_CASES, np.sort(cases))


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
