"""Seeds and samples that depend on what is fitted, never on global state or the order of work."""

import copy
import zlib
from typing import Any

import numpy as np
from sklearn.utils import check_random_state


def seed_for(seed: int, *path: str | int) -> int:
    """The seed of one fit, from the run's seed and a path such as a model's name and a split."""
    parts = [zlib.crc32(part.encode()) if isinstance(part, str) else part for part in path]
    return int(np.random.SeedSequence([seed, *parts]).generate_state(1)[0] >> 1)


def draw_seed(random_state: Any, default: int = 0) -> int:
    """The seed that an estimator's ``random_state`` stands for. An integer is its own seed.

    A generator is not advanced, so that all splits get the same seed from it in any order.
    """
    if random_state is None:
        return default
    if isinstance(random_state, int | np.integer):
        return int(random_state)
    return int(check_random_state(copy.deepcopy(random_state)).randint(2**31 - 1))


def at_most(limit: int, rows: np.ndarray) -> np.ndarray:
    """Return the rows or, if they are too many, a sorted sample that is the same every time."""
    if len(rows) <= limit:
        return rows
    return np.sort(np.random.default_rng(0).choice(rows, limit, replace=False))
