"""Every model on every split."""

import time
from collections.abc import Iterator
from typing import Any

import numpy as np

from heldout.dataset.dataset import Dataset
from heldout.engine.jobs import Fit, Job, Piece, contained
from heldout.engine.runner import Runner
from heldout.fitting.estimators import fresh, seed_for
from heldout.fitting.fit import fit
from heldout.models.shared.linear import exact_leave_one_out
from heldout.predictions import Outcome, Predicted, concatenate
from heldout.splits.splits import Splits, at_most

TRAINING_SPLITS, TRAINING_ROWS = 5, 2_000
"""Training scores come from the first few splits and a sample of their rows: they are a guide,
and predicting all training rows can take longer than the fit."""


def crossfit(
    models: dict[str, Any], data: Dataset, splits: Splits, seed: int, runner: Runner
) -> dict[str, Outcome]:
    samples = training_samples(splits)
    blended = splits.estimate != "oob"
    exact = {
        name: _exact(model, data, splits, samples[0])
        for name, model in models.items()
        if splits.leaves_each_row_out
    }
    names, models = (
        list(models),
        {name: model for name, model in models.items() if not exact.get(name)},
    )

    def jobs() -> Iterator[Job]:
        for j, (train, test) in enumerate(splits if models else ()):
            asked = np.concatenate([test, *samples[j : j + 1]])
            for name, model in models.items():
                yield Fit(name, j, model, seed_for(seed, name, j), train, asked)
        everything = np.arange(len(data))
        for name, model in models.items() if blended else ():
            yield Fit(name, len(splits), model, seed_for(seed, name), everything, everything)

    pieces = runner.run(jobs(), len(models) * (len(splits) + blended), data)
    for name in models:
        exact[name] = outcome_of(pieces[name], splits, samples)
    return {name: outcome for name in names if (outcome := exact[name])}


def _exact(model: Any, data: Dataset, splits: Splits, sample: np.ndarray) -> Outcome | None:
    """Leave-one-out with no refitting, for the models that allow it."""
    started = time.perf_counter()
    with contained():
        found = exact_leave_one_out([model], data)
    if found is None:
        return None
    held_out, fitted = found[0][splits.rows, 0], found[1][sample, 0]
    details = [{"size": data.X.shape[1]}]
    return Outcome(
        Predicted(held_out),
        [(sample, Predicted(fitted))],
        None,
        time.perf_counter() - started,
        details,
    )


def refit(name: str, model: Any, data: Dataset, seed: int) -> Any:
    with contained():
        everything = data.take(np.arange(len(data)))  # a copy, since a model may write to it
        return fit(fresh(model, seed_for(seed, name), data.target), everything)


def training_samples(splits: Splits) -> list[np.ndarray]:
    first = range(min(len(splits), TRAINING_SPLITS))
    return [at_most(TRAINING_ROWS, splits.train(j)) for j in first]


def outcome_of(pieces: list[Piece], splits: Splits, samples: list[np.ndarray]) -> Outcome:
    if pieces[0].failure is not None:
        return Outcome(failure=pieces[0].failure)
    said = [piece.predictions[0] for piece in pieces]
    sizes, pieces = np.diff(splits.starts), pieces[: len(splits)]
    return Outcome(
        held_out=concatenate([said[j].take(slice(size)) for j, size in enumerate(sizes)]),
        training=[(rows, said[j].take(slice(sizes[j], None))) for j, rows in enumerate(samples)],
        apparent=said[-1] if len(said) > len(splits) else None,
        fit_seconds=float(np.mean([piece.seconds for piece in pieces])),
        details=[piece.details for piece in pieces],
        notes=list(dict.fromkeys(note for piece in pieces for note in piece.notes))[:3],
    )
