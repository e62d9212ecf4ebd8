"""Many candidates on many splits, sharing first their preparations and then their fits."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

import numpy as np

from heldout.data.dataset import Dataset
from heldout.data.features import take_rows
from heldout.errors import describe
from heldout.learners.preparation.prepare import Steps
from heldout.learners.preparation.training import Training
from heldout.learners.shared.sweep import LearnerSweep, in_classes
from heldout.tasks.target import Answer, Target

if TYPE_CHECKING:
    from heldout.fitting.procedure import Procedure

_GroupOnSplit = Callable[[Training, np.ndarray], Sequence[Answer]]


@dataclass
class _Group:
    """The candidates that take the same form of rows."""

    steps: Steps | None
    takes_encoded_rows: bool
    takes_terms: bool
    numbers: list[int] = field(default_factory=list, compare=False)


class Sweep:
    """``target`` brings the classes and the costs."""

    def __init__(self, candidates: Sequence[Procedure], seed: int, target: Target) -> None:
        self.size, self.seed = len(candidates), seed
        self.groups = [
            (group, LearnerSweep([candidates[n].learner for n in group.numbers], seed, target))
            for group in _groups_of(candidates)
        ]

    def open(self, data: Dataset) -> Callable[[np.ndarray, np.ndarray], list[Answer]]:
        """Return a function from training and test positions to each candidate's answer."""
        opened = [(group, self._open_group(group, sweep, data)) for group, sweep in self.groups]

        def on_split(train: np.ndarray, test: np.ndarray) -> list[Answer]:
            training = Training(data, train)
            answers: dict[int, Answer] = {}
            for group, group_on_split in opened:
                answers.update(zip(group.numbers, group_on_split(training, test), strict=True))
            return [answers[number] for number in range(self.size)]

        return on_split

    def _open_group(self, group: _Group, sweep: LearnerSweep, data: Dataset) -> _GroupOnSplit:
        rows = data.encoded() if group.takes_encoded_rows else data.as_given()
        steps = group.steps
        if steps is None:
            on_split = sweep.open(rows)
            return lambda training, test: on_split(training.rows, take_rows(rows.X, test))

        def prepared_on_split(training: Training, test: np.ndarray) -> list[Answer]:
            try:
                prepared = training.prepared(steps, self.seed, group.takes_terms)
            except ValueError as error:  # ours or scikit-learn's, for steps that these rows refuse
                return [describe(error)] * len(group.numbers)
            matrix = rows.columns_of(prepared.schema, test)
            test_rows = prepared.preparation.transform(matrix, rows.texts_of(test))
            answers = sweep.open(prepared.data)(np.arange(len(prepared.data)), test_rows)
            return in_classes(data.target, answers, prepared.data.target)

        return prepared_on_split


def _groups_of(candidates: Sequence[Procedure]) -> list[_Group]:
    groups: list[_Group] = []
    for number, candidate in enumerate(candidates):
        group = _Group(candidate.steps, candidate.takes_encoded_rows, candidate.learner.takes_terms)
        if group not in groups:
            groups.append(group)
        groups[groups.index(group)].numbers.append(number)
    return groups
