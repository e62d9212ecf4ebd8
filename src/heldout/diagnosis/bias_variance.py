"""Bias, variance and noise, from models trained on bootstrap samples and asked about other rows."""

from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd

from heldout.analysis import decomposition
from heldout.checks.survey import Survey
from heldout.dataset.dataset import Dataset
from heldout.dataset.features import as_column
from heldout.dataset.target import finite_numbers, known_labels
from heldout.diagnosis.sweeps import SweepJob, by_candidate
from heldout.engine.runner import Runner
from heldout.fitting.estimators import seed_for
from heldout.splits.choose import make_splits
from heldout.splits.schemes import Holdout
from heldout.splits.splits import Pair, at_most

PARTS = ("loss", "variance", "bias_and_noise", "bias", "noise")
ASKED, ROUNDS_A_JOB = 5_000, 10


def true_values(function: Callable[[Any], Any] | None, data: Dataset) -> np.ndarray | None:
    if function is None:
        return None
    column = as_column(function(data.X), "true_function(X)", len(data))
    if data.target.classes is None:
        return finite_numbers(column, "true_function(X)")
    return known_labels(data.target, column, "true_function(X)")


def decompose(
    candidates: list[Any],
    data: Dataset,
    truth: np.ndarray | None,
    rounds: int,
    seed: int,
    runner: Runner,
) -> list[dict[str, float]]:
    """The parts of each candidate's loss: squared for numbers, zero-one for classes."""
    regression = data.target.classes is None
    pool, cases = _pool_and_cases(data, seed)

    def draw(number: int) -> Pair:
        train = _resampled(pool, data, np.random.default_rng([seed, 3, number]))
        return train, cases[np.bincount(train, minlength=len(data))[cases] == 0]

    def job(first: int) -> SweepJob:
        train, asked = map(
            list, zip(*map(draw, range(first, min(rounds, first + ROUNDS_A_JOB))), strict=True)
        )
        pairs = [(t, a) for t, a in zip(train, asked, strict=True) if len(a)]
        where[first] = [np.searchsorted(cases, a) for _, a in pairs]
        own_seed, redrawn = seed_for(seed, "rounds", first), truth if regression else None
        return SweepJob(
            "rounds",
            first,
            candidates,
            own_seed,
            [t for t, _ in pairs],
            [a for _, a in pairs],
            True,
            redrawn,
        )

    where: dict[int, list[np.ndarray]] = {}
    firsts = range(0, rounds, ROUNDS_A_JOB)
    pieces = runner.run(map(job, firsts), len(firsts), data)["rounds"]
    places = [each for first in firsts for each in where[first]]
    noise = _noise_of_replicates(data) if regression and truth is None else np.nan
    found = []
    for answers in by_candidate(pieces, len(candidates)):
        said = np.full((len(places), len(cases)), np.nan)
        for row, place, answer in zip(
            said, places, () if isinstance(answers, str) else answers, strict=False
        ):
            row[place] = answer.pred
        found.append(_mean_parts(said, cases, data, truth, noise))
    return found


def _mean_parts(
    said: np.ndarray, cases: np.ndarray, data: Dataset, truth: np.ndarray | None, noise: float
) -> dict[str, float]:
    enough = (~np.isnan(said)).sum(axis=0) >= 2
    if not enough.any():
        return dict.fromkeys(PARTS, np.nan)
    rows = cases[enough]
    take_apart = decomposition.zero_one if data.target.n_classes else decomposition.squared
    parts = take_apart(
        said[:, enough], data.target.values[rows], None if truth is None else truth[rows]
    )
    means = {
        name: float(np.average(part, weights=data.weights[rows])) for name, part in parts.items()
    }
    if not np.isnan(noise):
        noise = min(noise, means["bias_and_noise"])
        means |= {"noise": noise, "bias": means["bias_and_noise"] - noise}
    return means


def _pool_and_cases(data: Dataset, seed: int) -> Pair:
    """The rows to draw from, and those to ask about when they are not drawn."""
    pool = cases = np.arange(len(data))
    if data.roles.time is not None:
        pool, cases = next(iter(make_splits(Holdout(), data, seed)))
    return pool, at_most(ASKED, np.sort(cases))


def _resampled(pool: np.ndarray, data: Dataset, rng: np.random.Generator) -> np.ndarray:
    groups = data.roles.groups
    unit = (
        np.arange(len(pool)) if groups is None else np.unique(groups[pool], return_inverse=True)[1]
    )
    units = unit.max() + 1
    return np.repeat(pool, np.bincount(rng.integers(units, size=units), minlength=units)[unit])


def _noise_of_replicates(data: Dataset) -> float:
    """The variance among rows with equal inputs, where nearly all rows have such a twin."""
    equal = Survey(data).equal_rows
    twinned = np.bincount(equal)[equal] > 1
    if twinned.mean() < 0.9:
        return np.nan
    within = pd.Series(data.target.values).groupby(equal).transform("var").to_numpy()
    # Copies of rows are no replicates, and say nothing of the noise.
    return float(np.average(within[twinned], weights=data.weights[twinned])) or np.nan
