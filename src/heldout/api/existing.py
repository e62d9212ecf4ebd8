"""Scores that are already in use, as outcomes on the splits of a run."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from scipy import special, stats

from heldout.data.dataset import Dataset, Source, role_column
from heldout.data.features import Features, find_label, index_of
from heldout.data.reading.options import ReadOptions
from heldout.data.splits import Splits
from heldout.data.text_cells import typed_target
from heldout.errors import InputError, count, quote
from heldout.fitting.assembly import assemble
from heldout.fitting.crossfit import crossfit, training_samples
from heldout.fitting.runner import Runner
from heldout.inference.study import Outcome
from heldout.tasks.target import Predicted, finite_numbers, spelling

SURE = 1e-4
"""No probability is taken as nearer to 0 or 1."""
REVERSED_BY_CHANCE = 0.05
FARTHEST_BIAS = 3
"""A prediction of a number is off by at most so many of its standard deviations."""


@dataclass(frozen=True, eq=False)
class Existing:
    """One column, which is no feature."""

    name: str
    data: Dataset
    """The run's rows, with just what its calibration is fitted on."""
    ranking: np.ndarray | None = None
    """A number for each row, which is higher where the outcome is likelier."""
    as_it_is: np.ndarray | None = None
    """Its own predictions, where it makes any."""
    notes: tuple[str, ...] = ()

    def outcome(self, splits: Splits, seed: int) -> Outcome:
        """Calibrate it inside each split, unless it is a number in the units of the target."""
        if self.as_it_is is not None and not self.data.target.n_classes:
            has_apparent = splits.estimate != "oob"
            training = [(rows, Predicted(self.as_it_is[rows])) for rows in training_samples(splits)]
            apparent = Predicted(self.as_it_is) if has_apparent else None
            return Outcome(Predicted(self.as_it_is[splits.rows]), training, apparent)
        line = {self.name: assemble("linear", self.data)}
        fitted = crossfit(line, self.data, splits, seed, Runner(progress=False))[self.name]
        held_out, target = fitted.held_out, self.data.target
        if self.ranking is not None and fitted.failure is None:
            signs = [1] if target.positive is None else 2 * np.eye(2)[target.positive] - 1
            held_out = replace(held_out, score=np.outer(self.ranking[splits.rows], signs))
        if self.as_it_is is not None and fitted.failure is None:
            held_out = replace(held_out, pred=self.as_it_is[splits.rows])
        return replace(fitted, held_out=held_out, details=(), fit_seconds=None)


def given_columns(X: Features, given: Any) -> tuple[list[pd.Series], list[Any]]:
    """Return the cells of each existing score, and the labels of those that are columns of X."""
    are_names = isinstance(given, list | tuple) and len(given) != X.shape[0]
    listed = list(given) if are_names else [] if given is None else [given]
    labels = [label for each in listed if (label := find_label(X, each)) is not None]
    return [role_column(X, each, "given", index_of(X)) for each in listed], labels


def read_existing(columns: list[pd.Series], data: Dataset, source: Source) -> Iterator[Existing]:
    for column in columns:
        name, cells = str(column.name or "given"), column.take(source.kept)
        cells = typed_target(cells.set_axis(source.index).rename(name), "auto", ReadOptions())[0]
        if (is_gap := cells.isna()).any():
            raise InputError(
                f"The existing score {quote(name)} is empty in {count(int(is_gap.sum()), 'row')}, "
                f"such as {source.row_in_words(int(is_gap.argmax()))}. Fill those in, or leave "
                "them out, so that all models are judged on the same rows."
            )
        yield _read(name, cells, data)


def _read(name: str, cells: pd.Series, data: Dataset) -> Existing:
    target, subject = data.target, f"The existing score {quote(name)}"

    def alone(values: Any) -> Dataset:
        return Dataset(pd.DataFrame({"score": values}).reset_index(drop=True), target, data.roles)

    calibrated = f"{subject} is calibrated inside each split."
    labels = target.encode(cells) if target.n_classes else np.array([-1])
    if (labels >= 0).all():
        return Existing(name, alone(cells.map(spelling)), as_it_is=labels, notes=(calibrated,))
    if cells.dtype.kind not in "iufb":
        return Existing(name, alone(cells), notes=(calibrated,))
    values = finite_numbers(cells.astype(float), subject)
    if not (data.task.metrics_at_top and data.task.hits_are_rows):
        if not target.n_classes and _predict(values, target.values):
            return Existing(name, alone(values), as_it_is=target.as_predictions(values))
        why = "Its values are too unlike the target's to be predictions of it."
        return Existing(name, alone(values), notes=(f"{calibrated} {why}",))
    notes = [
        f"{subject} ranks as it is, and is calibrated inside each split for the other metrics."
    ]
    ranking = values
    if _runs_backward(values, data):
        ranking = -values
        notes.append("Its lower values mean the higher risk, so it is read in that direction.")
    if values.min() >= 0 and values.max() <= 1:
        values = special.logit(values.clip(SURE, 1 - SURE))
    return Existing(name, alone(values), ranking, notes=(" ".join(notes),))


def _predict(values: np.ndarray, y: np.ndarray) -> bool:
    """Say whether the values are in the units of the target, however biased they are."""
    errors, spread = values - y, y.std()
    if errors.std() < 0.7 * spread:  # they follow it one for one, which other units would not
        return abs(errors.mean()) < FARTHEST_BIAS * spread
    return np.mean(errors**2) < 2 * spread**2


def _runs_backward(values: np.ndarray, data: Dataset) -> bool:
    hits = np.nan_to_num(data.task.hits(data.weights))
    if not (np.ptp(values) and np.ptp(hits)):
        return False
    return (
        stats.pearsonr(stats.rankdata(values), hits, alternative="less").pvalue < REVERSED_BY_CHANCE
    )
