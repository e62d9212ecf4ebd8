"""The held-out predictions behind the learning curve and the complexity curve."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from heldout.dataset.dataset import Dataset
from heldout.diagnosis.sweeps import SweepJob, by_candidate
from heldout.engine.crossfit import crossfit, outcome_of, training_samples
from heldout.engine.jobs import Piece
from heldout.engine.runner import Runner
from heldout.fitting.estimators import seed_for
from heldout.predictions import Outcome
from heldout.splits.splits import Splits

SHARES = (0.1, 0.25, 0.5, 0.75)
FEWEST_ROWS = 8


def on_fewer_rows(
    model: Any, data: Dataset, splits: Splits, shares: Sequence[float], seed: int, runner: Runner
) -> dict[float, tuple[float, Outcome]]:
    """For each share of the training rows, their mean number and the outcome."""
    found = {}
    turns = [_turns(data, train, seed_for(seed, "rows", j)) for j, (train, _) in enumerate(splits)]
    for share in shares:
        training = [splits.train(j)[turn < share] for j, turn in enumerate(turns)]
        if min(map(len, training)) >= FEWEST_ROWS:
            name, fewer = f"{share:g} of the rows", replace(splits, training=training)
            found[share] = (
                float(np.mean(list(map(len, training)))),
                crossfit({name: model}, data, fewer, seed, runner)[name],
            )
    return found


def at_each_value(
    candidates: list[Any], data: Dataset, splits: Splits, seed: int, runner: Runner
) -> list[Outcome]:
    samples = training_samples(splits)
    jobs = (
        SweepJob(
            "values",
            j,
            candidates,
            seed_for(seed, "values", j),
            [train],
            [np.concatenate([test, *samples[j : j + 1]])],
        )
        for j, (train, test) in enumerate(splits)
    )
    answers = by_candidate(runner.run(jobs, len(splits), data)["values"], len(candidates))
    return [
        Outcome(failure=said)
        if isinstance(said, str)
        else outcome_of([Piece([each]) for each in said], splits, samples)
        for said in answers
    ]


def _turns(data: Dataset, train: np.ndarray, seed: int) -> np.ndarray:
    """When each row joins the training set, from 0 to 1, so that larger sets hold the smaller.

    The latest rows come first; else whole groups; else rows, with all classes at the same pace.
    """
    rng, roles = np.random.default_rng(seed), data.roles
    if roles.time is not None:
        time = roles.time[train]
        return 1 - np.searchsorted(np.sort(time), time, side="right") / len(train)
    if roles.groups is not None:
        distinct, group = np.unique(roles.groups[train], return_inverse=True)
        return rng.permutation(len(distinct))[group] / len(distinct)
    kind = data.target.values[train] if data.target.n_classes else np.zeros(len(train), int)
    turn = np.empty(len(train))
    for each in np.unique(kind):
        own = kind == each
        turn[own] = rng.permutation(own.sum()) / own.sum()
    return turn
