"""The rounds of an evaluation: every procedure on every split, then the chosen one on all rows."""

import time
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import replace

import numpy as np

from heldout.dataset.dataset import Dataset
from heldout.engine.fits import Fit, FitOutput, Refit
from heldout.engine.jobs import single_threaded
from heldout.engine.runner import Finished, Runner
from heldout.errors import InputError, quote
from heldout.model.model import Model
from heldout.predictions import FitDetails, Outcome, Predicted, concatenate
from heldout.procedure.procedure import Procedure
from heldout.procedure.tune import leave_each_row_out
from heldout.seeds import seed_for
from heldout.splits.splits import Splits, at_most

TRAINING_SPLITS, TRAINING_ROWS = 5, 2_000
"""Training scores come from the first few splits and a sample of their rows. They are only a
guide, and predicting all training rows can take longer than the fit."""
MOST_NOTES = 3


def crossfit(
    procedures: Mapping[str, Procedure], data: Dataset, splits: Splits, seed: int, runner: Runner
) -> dict[str, Outcome]:
    """Fit each procedure on each split, and gather its held-out predictions."""
    samples = training_samples(splits)
    outcomes = {}
    for name, procedure in procedures.items():
        if outcome := _without_refitting(procedure, data, splits, samples[0]):
            outcomes[name] = outcome
    to_fit = {name: procedure for name, procedure in procedures.items() if name not in outcomes}
    needs_apparent = splits.estimate != "oob"

    def jobs() -> Iterator[Fit]:
        for j, (train, test) in enumerate(splits):
            rows = rows_to_predict(test, samples, j)
            for name, procedure in to_fit.items():
                yield Fit(name, j, seed_for(seed, name, j), procedure, train, rows)
        if needs_apparent:
            rows = np.arange(len(data))
            for name, procedure in to_fit.items():
                yield Fit(name, len(splits), seed_for(seed, name), procedure, rows, rows)

    if to_fit:
        for procedure in to_fit.values():
            _do_common_work(procedure, data)
        total = len(to_fit) * (len(splits) + needs_apparent)
        for name, finished in runner.run(jobs(), total, data).items():
            outcomes[name] = outcome_of(finished, splits, samples)
    return {name: outcomes[name] for name in procedures}


def refit(name: str, procedure: Procedure, data: Dataset, seed: int, runner: Runner) -> Model:
    """Fit on all rows, in this process, since a user's fitted estimator may not be picklable."""
    here = replace(runner, n_jobs=None, client=None, progress=False)
    finished = here.run([Refit(name, 0, seed_for(seed, name), procedure)], 1, data)[name]
    if finished.failure is not None:
        raise InputError(f"{quote(name)} failed when fitted on all rows: {finished.failure}")
    return finished.outputs[0]


def training_samples(splits: Splits) -> list[np.ndarray]:
    first = range(min(len(splits), TRAINING_SPLITS))
    return [at_most(TRAINING_ROWS, splits.train(j)) for j in first]


def rows_to_predict(test: np.ndarray, samples: list[np.ndarray], split: int) -> np.ndarray:
    """A split's test rows, and then its sample of training rows if it has one."""
    return np.concatenate([test, samples[split]]) if split < len(samples) else test


def outcome_of(finished: Finished[FitOutput], splits: Splits, samples: list[np.ndarray]) -> Outcome:
    """Gather one model's fits: one for each split, and then any on all rows."""
    if finished.failure is not None:
        return Outcome(failure=finished.failure)
    fits, on_all_rows = finished.outputs[: len(splits)], finished.outputs[len(splits) :]
    held_out, training = [], []
    for j, (fit, n_test) in enumerate(zip(fits, np.diff(splits.starts), strict=True)):
        [predictions] = fit.predictions
        held_out.append(predictions.take(slice(n_test)))
        if j < len(samples):
            training.append((samples[j], predictions.take(slice(n_test, None))))
    return Outcome(
        held_out=concatenate(held_out),
        training=training,
        apparent=on_all_rows[0].predictions[0] if on_all_rows else None,
        fit_seconds=float(np.mean([fit.seconds for fit in fits])),
        details=[fit.details or FitDetails() for fit in fits],
        notes=finished.notes[:MOST_NOTES],
    )


def _do_common_work(procedure: Procedure, data: Dataset) -> None:
    """Compile kernels and encode the table now, so that each worker does not."""
    procedure.learner.compile_kernels()
    if procedure.candidate.takes_encoded_rows:
        with suppress(InputError):  # its jobs will fail with the same message
            data.with_columns(procedure.feature_set).encoded()


def _without_refitting(
    procedure: Procedure, data: Dataset, splits: Splits, sample: np.ndarray
) -> Outcome | None:
    """Leave each row out by a formula, for the splits and the procedures that allow it."""
    if not splits.leaves_each_row_out or procedure.tuning is not None:
        return None
    started, data = time.perf_counter(), data.with_columns(procedure.feature_set)
    with single_threaded():
        exact = leave_each_row_out([procedure.candidate], data)
    if exact is None:
        return None
    return Outcome(
        held_out=Predicted(exact.held_out[splits.rows, 0]),
        training=[(sample, Predicted(exact.fitted[sample, 0]))],
        fit_seconds=time.perf_counter() - started,
        details=[FitDetails(size=data.X.shape[1])],
    )
