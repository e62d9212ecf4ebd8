"""Jobs in which all values of a setting share their fits."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from heldout.data.dataset import Dataset
from heldout.errors import describe
from heldout.fitting.jobs import Job, Workspace
from heldout.fitting.procedure import Procedure
from heldout.fitting.runner import Finished
from heldout.fitting.sweep import Sweep
from heldout.learners.preparation.training import Training
from heldout.tasks.target import Answer, Predicted


@dataclass(frozen=True, eq=False)
class SweepOutput:
    answers: list[list[Answer]]
    """By split, and then by procedure."""


@dataclass(frozen=True, eq=False)
class SweepJob(Job[SweepOutput]):
    """Fits the procedures, which differ in one setting, on each of some splits."""

    output_type = SweepOutput

    procedures: list[Procedure]
    train: list[np.ndarray]
    test: list[np.ndarray]
    labels_only: bool = False
    truth: np.ndarray | None = None
    """Where given, each split trains on the true function plus fresh noise."""

    def work(self, workspace: Workspace) -> SweepOutput:
        by_split = self._answers(workspace.data)
        return SweepOutput([[self._kept(each) for each in answers] for answers in by_split])

    def _kept(self, answer: Answer) -> Answer:
        if self.labels_only and isinstance(answer, Predicted):
            return Predicted(answer.pred)
        return answer

    def _answers(self, data: Dataset) -> Iterator[Sequence[Answer]]:
        if self.truth is None:
            yield from map(self._open(data), self.train, self.test)
            return
        # The wild bootstrap (Wu, 1986): a row keeps the size of its noise, with a random sign.
        rng, noise = np.random.default_rng(self.seed), data.target.values - self.truth
        for train, test in zip(self.train, self.test, strict=True):
            rows = np.concatenate([train, test])
            values = self.truth[rows] + noise[rows] * rng.choice([-1, 1], len(rows))
            redrawn = replace(data.take(rows), target=replace(data.target, values=values))
            yield self._open(redrawn)(*np.split(np.arange(len(rows)), [len(train)]))

    def _open(self, data: Dataset) -> Callable[[np.ndarray, np.ndarray], Sequence[Answer]]:
        if all(procedure.tuning is None for procedure in self.procedures):
            candidates = [procedure.untuned for procedure in self.procedures]
            return Sweep(candidates, self.seed, data.target).open(data)

        def one_by_one(train: np.ndarray, test: np.ndarray) -> list[Answer]:
            training = Training(data, train)
            return [_answer(each, training, test, self.seed) for each in self.procedures]

        return one_by_one


def by_procedure(finished: Finished[SweepOutput], n_procedures: int) -> list[list[Predicted] | str]:
    """Return each procedure's predictions for all splits, or why it failed."""
    if finished.failure is not None:
        return [finished.failure] * n_procedures
    by_split = [answers for output in finished.outputs for answers in output.answers]
    found: list[list[Predicted] | str] = []
    for number in range(n_procedures):
        own = [answers[number] for answers in by_split]
        failures = [answer for answer in own if isinstance(answer, str)]
        predictions = [answer for answer in own if isinstance(answer, Predicted)]
        found.append(failures[0] if failures else predictions)
    return found


def _answer(procedure: Procedure, training: Training, test: np.ndarray, seed: int) -> Answer:
    try:
        return procedure.fit(training, seed).predict_rows(training.table, test)
    except Exception as error:  # a setting that a user's estimator refuses may raise anything
        return describe(error)
