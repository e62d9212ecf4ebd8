"""Every model on every split."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from heldout.dataset.dataset import Dataset
from heldout.engine.jobs import Job, Piece, contained
from heldout.engine.runner import Runner
from heldout.fitting.estimators import fresh, seed_for
from heldout.fitting.fit import fit
from heldout.predictions import Outcome, concatenate
from heldout.splits.splits import Splits

TRAINING_SPLITS, TRAINING_ROWS = 5, 2_000
"""Training scores come from the first few splits and a sample of their rows: they are a guide,
and predicting all training rows can take longer than the fit."""


def crossfit(
    models: dict[str, Any], data: Dataset, splits: Splits, seed: int, runner: Runner
) -> dict[str, Outcome]:
    samples = [training_sample(splits.train(j)) for j in range(min(len(splits), TRAINING_SPLITS))]
    blended = splits.estimate != "oob"

    def jobs() -> Iterator[Job]:
        for j, (train, test) in enumerate(splits):
            asked = np.concatenate([test, *samples[j : j + 1]])
            for name, model in models.items():
                yield Job(name, j, model, seed_for(seed, name, j), train, asked)
        everything = np.arange(len(data))
        for name, model in models.items() if blended else ():
            yield Job(name, len(splits), model, seed_for(seed, name), everything, everything)

    pieces = runner.run(jobs(), len(models) * (len(splits) + blended), data)
    return {name: _outcome(pieces[name], splits, samples) for name in models}


def refit(name: str, model: Any, data: Dataset, seed: int) -> Any:
    with contained():
        everything = data.take(np.arange(len(data)))  # a copy, since a model may write to it
        return fit(fresh(model, seed_for(seed, name), data.target), everything)


def training_sample(train: np.ndarray) -> np.ndarray:
    if len(train) <= TRAINING_ROWS:
        return train
    return np.sort(np.random.default_rng(0).choice(train, TRAINING_ROWS, replace=False))


def _outcome(pieces: list[Piece], splits: Splits, samples: list[np.ndarray]) -> Outcome:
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
