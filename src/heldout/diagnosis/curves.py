"""The held-out predictions behind the learning curve and the complexity curve."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from heldout.dataset.dataset import Dataset
from heldout.diagnosis.sweeps import SweepJob, by_procedure
from heldout.engine.crossfit import crossfit, outcome_of, rows_to_predict, training_samples
from heldout.engine.fits import FitOutput
from heldout.engine.runner import Finished, Runner
from heldout.predictions import Outcome
from heldout.procedure.procedure import Procedure
from heldout.seeds import seed_for
from heldout.splits.splits import Splits

SHARES = (0.1, 0.25, 0.5, 0.75)
FEWEST_ROWS = 8


def on_fewer_rows(
    procedure: Procedure,
    data: Dataset,
    splits: Splits,
    shares: Sequence[float],
    seed: int,
    runner: Runner,
) -> dict[float, tuple[float, Outcome]]:
    """For each share of the training rows, return their mean number and the outcome."""
    found = {}
    turns = [_turns(data, train, seed_for(seed, "rows", j)) for j, (train, _) in enumerate(splits)]
    for share in shares:
        training = [splits.train(j)[turn < share] for j, turn in enumerate(turns)]
        sizes = [len(rows) for rows in training]
        if min(sizes) >= FEWEST_ROWS:
            name, fewer = f"{share:g} of the rows", replace(splits, training=training)
            outcomes = crossfit({name: procedure}, data, fewer, seed, runner)
            found[share] = float(np.mean(sizes)), outcomes[name]
    return found


def at_each_value(
    procedures: list[Procedure], data: Dataset, splits: Splits, seed: int, runner: Runner
) -> list[Outcome]:
    """Return the outcome of each of some procedures that differ in one setting."""
    name, samples = "values", training_samples(splits)
    jobs = (
        SweepJob(
            name,
            j,
            seed_for(seed, name, j),
            procedures,
            [train],
            [rows_to_predict(test, samples, j)],
        )
        for j, (train, test) in enumerate(splits)
    )
    outcomes = []
    for by_split in by_procedure(runner.run(jobs, len(splits), data)[name], len(procedures)):
        if isinstance(by_split, str):
            outcomes.append(Outcome(failure=by_split))
        else:
            fits = [FitOutput(predictions) for predictions in by_split]
            outcomes.append(outcome_of(Finished(fits), splits, samples))
    return outcomes


def _turns(data: Dataset, train: np.ndarray, seed: int) -> np.ndarray:
    """When each row joins the training set, from 0 to 1, so that larger sets hold the smaller.

    The latest rows come first; else whole groups; else rows, with all classes at the same pace.
    """
    rng, roles = np.random.default_rng(seed), data.roles
    if roles.order is not None:
        time = roles.order[train]
        return 1 - np.searchsorted(np.sort(time), time, side="right") / len(train)
    if roles.groups is not None:
        distinct, group = np.unique(roles.groups[train], return_inverse=True)
        return rng.permutation(len(distinct))[group] / len(distinct)
    classes = data.target.values[train] if data.target.n_classes else np.zeros(len(train), int)
    turn = np.empty(len(train))
    for each in np.unique(classes):
        own = classes == each
        turn[own] = rng.permutation(own.sum()) / own.sum()
    return turn
