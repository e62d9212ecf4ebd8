"""Which words or levels a column had in training, and how often a new row lacks them anyway."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from heldout.dataset.cells import cell_hashes, comparable
from heldout.dataset.column import ColumnKind
from heldout.dataset.roles import Roles
from heldout.dataset.text import count_terms

MOST_KNOWN = 3_000
TRIAL_SHARE = 0.2
LEAST_KNOWN_SHARE = 1 / 3
"""A text is strange if fewer of its words are known."""


@dataclass(frozen=True)
class Novelty:
    known: list[int]
    """Short hashes of the commonest words, or levels."""
    usual: float
    """The share of strange rows among later ones, or among those of other groups."""
    rows: int
    """Those that ``usual`` was measured on."""

    @classmethod
    def of(cls, cells: pd.Series, kind: ColumnKind, roles: Roles) -> "Novelty":
        rows, hashes = _parts(cells, kind)
        is_tried = _as_new_rows(len(cells), roles)
        strange = _strange(rows, hashes, _commonest(hashes[~is_tried[rows]]), len(cells))[is_tried]
        return cls(_commonest(hashes).tolist(), float(strange.mean()), len(strange))

    def share_in(self, cells: pd.Series, kind: ColumnKind) -> float:
        """Return the share of these rows that are strange."""
        return float(_strange(*_parts(cells, kind), np.array(self.known), len(cells)).mean())


def _parts(cells: pd.Series, kind: ColumnKind) -> tuple[np.ndarray, np.ndarray]:
    """Return the row and the hash of each distinct word of each text, or of each level."""
    if kind == "text":
        counted = count_terms(cells.astype("string"))
        is_word = np.array([" " not in term for term in counted.terms.spellings], dtype=bool)
        rows, words = counted.counts[:, is_word].nonzero()
        parts = pd.Series(counted.terms.spellings[is_word][words], dtype=object)
    else:
        rows = np.flatnonzero(cells.notna())
        parts = cells.iloc[rows]
    return rows, (cell_hashes(comparable(parts, "category")) >> np.uint64(32)).astype(np.int64)


def _commonest(hashes: np.ndarray) -> np.ndarray:
    distinct, counts = np.unique(hashes, return_counts=True)
    return np.sort(distinct[np.argsort(-counts, kind="stable")[:MOST_KNOWN]])


def _strange(rows: np.ndarray, hashes: np.ndarray, known: np.ndarray, n_rows: int) -> np.ndarray:
    n_known = np.bincount(rows, np.isin(hashes, known), n_rows)
    return n_known < LEAST_KNOWN_SHARE * np.bincount(rows, minlength=n_rows)


def _as_new_rows(n_rows: int, roles: Roles) -> np.ndarray:
    """Return which rows stand in for new ones: the latest, or those of some groups."""
    if roles.order is not None and roles.groups is None:
        return roles.order >= np.sort(roles.order)[int((1 - TRIAL_SHARE) * n_rows)]
    unit = np.arange(n_rows) if roles.groups is None else pd.factorize(roles.groups)[0]
    place = np.random.default_rng(0).permutation(unit.max() + 1)[unit]
    return place < TRIAL_SHARE * (unit.max() + 1)
