"""Jobs in which all values of a setting share their fits."""

import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from heldout.dataset.dataset import Dataset
from heldout.engine.jobs import Job, Piece
from heldout.fitting.estimators import fresh
from heldout.models.shared.family import Answer
from heldout.models.shared.sweep import Sweep
from heldout.predictions import Predicted


@dataclass(frozen=True, eq=False)
class SweepJob(Job):
    """``estimator`` is a list of candidates. The piece has each one's answer, split by split."""

    train: list[np.ndarray]
    asked: list[np.ndarray]
    labels_only: bool = False
    truth: np.ndarray | None = None
    """Where given, each split trains on the true function plus fresh noise."""

    def work(self, data: Dataset) -> Piece:
        started, said, failures = time.perf_counter(), [], {}
        for answers in self._answers(data):
            for number, answer in enumerate(answers):
                if isinstance(answer, str):
                    failures[str(number)], answer = answer, Predicted()
                said.append(Predicted(answer.pred) if self.labels_only else answer)
        return Piece(said, time.perf_counter() - started, {"failures": failures})

    def _answers(self, data: Dataset) -> Iterator[Sequence[Answer]]:
        sweep = Sweep([fresh(each, self.seed, data.target) for each in self.estimator])
        if self.truth is None:
            yield from map(sweep.open(data), self.train, self.asked)
            return
        # The wild bootstrap (Wu, 1986): a row keeps the size of its noise, with a random sign.
        rng, noise = np.random.default_rng(self.seed), data.target.values - self.truth
        for train, asked in zip(self.train, self.asked, strict=True):
            rows = np.concatenate([train, asked])
            values = self.truth[rows] + noise[rows] * rng.choice([-1, 1], len(rows))
            redrawn = replace(data.take(rows), target=replace(data.target, values=values))
            yield sweep.open(redrawn)(*np.split(np.arange(len(rows)), [len(train)]))


def by_candidate(pieces: list[Piece], candidates: int) -> list[list[Predicted] | str]:
    """Each candidate's answers over all splits, or why it failed."""
    if pieces[0].failure is not None:
        return [pieces[0].failure] * candidates
    failures = {int(n): why for piece in pieces for n, why in piece.details["failures"].items()}
    said = [each for piece in pieces for each in piece.predictions]
    return [failures.get(number, said[number::candidates]) for number in range(candidates)]
