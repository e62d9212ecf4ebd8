"""The fits of an evaluation: procedures on splits, round by round; then one on all rows."""

import time
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace

import numpy as np

from heldout.data.dataset import Dataset
from heldout.data.splits import Splits
from heldout.errors import InputError, quote
from heldout.fitting.blending import AnyProcedure, Blending
from heldout.fitting.jobs import Compile, Fit, FitOutput, Kept, Refit, single_threaded
from heldout.fitting.procedure import Procedure
from heldout.fitting.runner import Finished, Runner
from heldout.fitting.search import leave_each_row_out
from heldout.inference.study import FitDetails, Outcome
from heldout.learners.foreign import ForeignLearner
from heldout.learners.preparation.training import Training
from heldout.model.model import Model
from heldout.seeds import at_most, seed_for
from heldout.tasks.target import Predicted, concatenate

TRAINING_SPLITS, TRAINING_ROWS = 5, 2_000
"""Training scores come from the first few splits and a sample of their rows. They are only a
guide, and predicting all training rows can take longer than the fit."""
MOST_NOTES = 3


class Rounds:
    """The fits that have been made so far. What they show can decide which are made next."""

    def __init__(
        self,
        procedures: Mapping[str, AnyProcedure],
        data: Dataset,
        splits: Splits,
        seed: int,
        keep: Sequence[int] = (),
    ) -> None:
        """The models of the splits whose numbers are in ``keep`` are kept."""
        self.keep = keep
        self.procedures, self.data, self.splits, self.seed = procedures, data, splits, seed
        self.samples = training_samples(splits)
        self.failures: dict[str, str] = {}
        self._fits: dict[str, dict[int, FitOutput]] = defaultdict(dict)
        """By the number of the split. A fit on all rows has the number after the last."""
        self._by_formula: dict[str, Outcome] = {}
        """The outcome on all splits, of each model that needs no fit for each."""
        self._splits_fitted: dict[str, set[int]] = {}
        self._notes: dict[str, list[str]] = defaultdict(list)

    def fit(self, names: Sequence[str], numbers: Sequence[int], runner: Runner) -> None:
        """Fit these models on the splits of these numbers, but none that has failed."""
        splits, names = self.splits, [name for name in names if name not in self.failures]
        new = [name for name in names if name not in self._splits_fitted]
        for name in new:
            procedure = self.procedures[name]
            if outcome := _without_refitting(procedure, self.data, splits, self.samples[0]):
                self._by_formula[name] = outcome
        for name in names:
            self._splits_fitted.setdefault(name, set()).update(numbers)
        numbers = sorted(numbers)
        if splits.estimate != "oob" and new == names:
            numbers.append(len(splits))
        names = [name for name in names if name not in self._by_formula]
        if not names:
            return
        get_ready([self.procedures[name] for name in names if name in new], self.data, runner)
        jobs = self._jobs(names, numbers)
        for name, finished in runner.run(jobs, len(names) * len(numbers), self.data).items():
            if finished.failure is None:
                self._fits[name].update(zip(numbers, finished.outputs, strict=True))
                self._notes[name] += finished.notes
            else:
                self.failures[name] = finished.failure

    def splits_fitted(self, name: str) -> list[int]:
        return sorted(self._splits_fitted.get(name, ()))

    def seconds_a_split(self, name: str) -> float:
        """Return what one more split of this model would take."""
        seconds = [fit.seconds + fit.seconds_to_predict for fit in self._fits[name].values()]
        return float(np.mean(seconds or 0))

    def kept(self, name: str, number: int) -> Kept:
        fit = self._fits[name].get(number)
        return (fit and fit.model) or Kept(None)

    def outcome(self, name: str) -> Outcome:
        """Gather a model's predictions for the splits that it has been fitted on."""
        if name in self.failures:
            return Outcome(failure=self.failures[name])
        fits, numbers = self._fits[name], self.splits_fitted(name)
        if outcome := self._by_formula.get(name):  # each of its splits holds one row out
            return replace(outcome, held_out=outcome.held_out.take(np.array(numbers)))
        finished = Finished([fits[j] for j in sorted(fits)], list(dict.fromkeys(self._notes[name])))
        samples = [self.samples[j] for j in numbers if j < len(self.samples)]
        return outcome_of(finished, self.splits.take(numbers), samples)

    def _jobs(self, names: Sequence[str], numbers: Sequence[int]) -> Iterator[Fit]:
        for j in numbers:
            if j < len(self.splits):
                train, of_split = self.splits.train(j), [j]
                rows = rows_to_predict(self.splits.test(j), self.samples, j)
            else:
                train = rows = np.arange(len(self.data))
                of_split = []
            for name in names:
                seed = seed_for(self.seed, name, *of_split)
                yield Fit(name, j, seed, self.procedures[name], train, rows, j in self.keep)


def crossfit(
    procedures: Mapping[str, AnyProcedure], data: Dataset, splits: Splits, seed: int, runner: Runner
) -> dict[str, Outcome]:
    """Fit each procedure on each split, in one round, and gather its held-out predictions."""
    rounds = Rounds(procedures, data, splits, seed)
    rounds.fit(list(procedures), range(len(splits)), runner)
    return {name: rounds.outcome(name) for name in procedures}


def refit(
    name: str,
    procedure: AnyProcedure,
    data: Dataset,
    seed: int,
    runner: Runner,
    rows: np.ndarray | None = None,
) -> Model:
    """Fit on these rows, or on all. The members of a settled blend are fitted side by side."""
    if not isinstance(procedure, Blending) or procedure.mixture is None:
        return _refit_each({name: procedure}, data, seed, runner, rows)[name]
    members = {member: procedure.members[member] for member in procedure.mixture.weights}
    fitted = _refit_each(members, data, seed, runner, rows)
    return procedure.model_of(fitted, procedure.mixture, Training.of_all(data))


def _refit_each(
    procedures: Mapping[str, AnyProcedure],
    data: Dataset,
    seed: int,
    runner: Runner,
    rows: np.ndarray | None,
) -> dict[str, Model]:
    runner = replace(runner, progress=False)
    # A user's fitted estimator may not be picklable, so it is fitted in this process.
    if len(procedures) == 1 or any(map(_is_foreign, procedures.values())):
        runner = replace(runner, n_jobs=None, client=None)
    jobs = [Refit(name, 0, seed_for(seed, name), each, rows) for name, each in procedures.items()]
    finished = runner.run(jobs, len(jobs), data)
    for name in procedures:
        if (failure := finished[name].failure) is not None:
            raise InputError(f"{quote(name)} failed when fitted on all rows: {failure}")
    return {name: finished[name].outputs[0] for name in procedures}


def _is_foreign(procedure: AnyProcedure) -> bool:
    return any(isinstance(each.learner, ForeignLearner) for each in _procedures_in(procedure))


def _procedures_in(procedure: AnyProcedure) -> list[Procedure]:
    return list(procedure.members.values()) if isinstance(procedure, Blending) else [procedure]


def training_samples(splits: Splits) -> list[np.ndarray]:
    if splits.estimate == "optimism":  # which is measured on all training rows of every split
        return [train for train, _ in splits]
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
        held_out.append(fit.predicted.take(slice(n_test)))
        if j < len(samples):
            training.append((samples[j], fit.predicted.take(slice(n_test, None))))
    return Outcome(
        held_out=concatenate(held_out),
        training=training,
        apparent=on_all_rows[0].predicted if on_all_rows else None,
        fit_seconds=float(np.mean([fit.seconds for fit in fits])),
        details=[fit.details or FitDetails() for fit in fits],
        notes=finished.notes[:MOST_NOTES],
    )


def get_ready(to_fit: Iterable[AnyProcedure], data: Dataset, runner: Runner) -> None:
    """Encode the table and compile each kernel once now, so that not every worker does."""
    procedures = [each for procedure in to_fit for each in _procedures_in(procedure)]
    for procedure in procedures:
        if procedure.takes_encoded_rows:
            with suppress(InputError):  # its jobs will fail with the same message
                data.with_columns(procedure.feature_set).encoded()
    compilers = dict.fromkeys(each for one in procedures for each in one.learner.compilers)
    if runner.client is None and runner.count_workers() > 1 and len(compilers) > 1:
        jobs = [Compile(each.__name__, 0, 0, each) for each in compilers]
        Runner(runner.n_jobs).run(jobs, len(jobs), data.take(np.arange(0)))
    else:
        for compiler in compilers:
            compiler()


def _without_refitting(
    procedure: AnyProcedure, data: Dataset, splits: Splits, sample: np.ndarray
) -> Outcome | None:
    """Leave each row out by a formula, for the splits and the procedures that allow it."""
    if not splits.leaves_each_row_out or procedure.tuning is not None:
        return None
    assert isinstance(procedure, Procedure)
    started, data = time.perf_counter(), data.with_columns(procedure.feature_set)
    with single_threaded():
        exact = leave_each_row_out([procedure.untuned], data)
    if exact is None:
        return None
    return Outcome(
        held_out=Predicted(exact.held_out[splits.rows, 0]),
        training=[(sample, Predicted(exact.fitted[sample, 0]))],
        fit_seconds=time.perf_counter() - started,
        details=[FitDetails(size=data.X.shape[1])],
    )
