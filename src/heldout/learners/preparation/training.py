"""The training rows of one split, with each preparation of them learned only once."""

import time
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, TypeVar

import numpy as np
from scipy import sparse

from heldout.data.dataset import Dataset
from heldout.data.splitting import with_order_of
from heldout.learners.preparation.cleaning import Cleaned, learn_cleaning
from heldout.learners.preparation.prepare import PreparedRows, Steps, prepare, wanted_columns
from heldout.seeds import draw_seed

T = TypeVar("T")


@dataclass(frozen=True, eq=False)
class _Kept:
    key: Any
    seed: int | None
    """None where it drew no random number, and so serves any seed."""
    value: Any
    seconds: float


@dataclass(eq=False)
class _Store:
    kept: list[_Kept] = field(default_factory=list)
    seconds_saved: float = 0.0


@dataclass(frozen=True, eq=False)
class Training:
    """The rows of ``table`` at the positions ``rows``, which may repeat."""

    table: Dataset
    rows: np.ndarray
    feature_set: tuple[Any, ...] | None = None
    _store: _Store = field(default_factory=_Store)

    @classmethod
    def of_all(cls, table: Dataset) -> "Training":
        return cls(table, np.arange(len(table)))

    @property
    def seconds_saved(self) -> float:
        """The time that it first took to learn all that has been used again since."""
        return self._store.seconds_saved

    def with_columns(self, feature_set: tuple[Any, ...] | None) -> "Training":
        return self if feature_set is None else replace(self, feature_set=feature_set)

    def with_order_of(self, cv: Any) -> "Training":
        """The rows under the order and the gap of ``cv``. If those are new, nothing is shared."""
        table = with_order_of(cv, self.table)
        return self if table is self.table else Training(table, self.rows, self.feature_set)

    def as_given(self) -> Dataset:
        """A copy of the rows as the user gave them, which an estimator is free to write to."""
        return self.table.with_columns(self.feature_set).as_given().take_copies(self.rows)

    @cached_property
    def encoded(self) -> Dataset:
        encoded = self.table.with_columns(self.feature_set).encoded()
        return encoded.take_copies(self.rows).renumbered()

    def prepared(self, steps: Steps, seed: int, takes_terms: bool) -> PreparedRows:
        """Learn these steps, unless another model has had the same ones learned.

        ``takes_terms`` says whether the learner takes a text as a column for each term.
        """
        steps.check()
        seed = draw_seed(steps.random_state, seed)
        cleaned = None if sparse.issparse(self.table.X) else self._cleaned(steps, seed)
        has_text = bool(self.encoded.texts)
        by_terms = has_text and takes_terms and steps.reduce is None
        return self._once(
            (steps, id(cleaned), by_terms),
            seed,
            lambda: prepare(self.encoded, cleaned, steps, seed, by_terms=by_terms),
            lambda _: steps.draws or (has_text and not by_terms),
        )

    def _cleaned(self, steps: Steps, seed: int) -> Cleaned:
        options = steps.impute, steps.min_frequency, steps.max_categories
        return self._once(
            (steps.columns, options),
            seed,
            lambda: learn_cleaning(wanted_columns(self.encoded, steps), *options, seed),
            lambda cleaned: bool(cleaned.step.target_means),
        )

    def _once(self, key: Any, seed: int, learn: Callable[[], T], drew: Callable[[T], bool]) -> T:
        key = self.feature_set, key
        for kept in self._store.kept:
            if kept.key == key and kept.seed in (None, seed):
                self._store.seconds_saved += kept.seconds
                return kept.value
        started = time.perf_counter()
        value = learn()
        seconds = time.perf_counter() - started
        self._store.kept.append(_Kept(key, seed if drew(value) else None, value, seconds))
        return value
