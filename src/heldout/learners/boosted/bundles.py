"""Taking the 0/1 columns of a category as one, so that a tree can split on a set of its levels.

Such a split is then written as a chain of tests of the 0/1 columns, so the trees take the same
prepared rows as ever. Ke and others (2017) call this exclusive feature bundling.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from heldout.learners.boosted.bins import MOST_LEVELS
from heldout.model.predictors.ensemble import Member

FEWEST_COLUMNS, MOST_COLUMNS = 3, MOST_LEVELS - 1


@dataclass(frozen=True, eq=False)
class Bundles:
    """Runs of neighbouring 0/1 columns in which no row has more than one 1."""

    runs: list[np.ndarray]
    others: np.ndarray

    @classmethod
    def of(cls, X: np.ndarray) -> Self:
        runs: list[list[int]] = []
        is_taken = np.zeros(len(X), dtype=bool)
        for j in np.flatnonzero(((X == 0) | (X == 1)).all(axis=0)).tolist():
            is_set = X[:, j] == 1
            follows = bool(runs) and runs[-1][-1] == j - 1 and len(runs[-1]) < MOST_COLUMNS
            if follows and not (is_taken & is_set).any():
                runs[-1].append(j)
                is_taken |= is_set
            else:
                runs.append([j])
                is_taken = is_set
        long_runs = [np.array(run) for run in runs if len(run) >= FEWEST_COLUMNS]
        bundled = [j for run in long_runs for j in run]
        return cls(long_runs, np.setdiff1d(np.arange(X.shape[1]), bundled))

    def join(self, X: np.ndarray) -> np.ndarray:
        """Return a code for each run, which is 0 where no column is set; and then the others."""
        codes = [X[:, run] @ np.arange(1, len(run) + 1) for run in self.runs]
        return np.column_stack([*codes, X[:, self.others]]) if codes else X

    def unjoin(self, tree: Member, goes_left: dict[int, np.ndarray]) -> Member:
        """Rewrite a tree on joined columns. ``goes_left`` has, by node, the side of each code."""
        column = np.append(np.zeros(len(self.runs), dtype=int), self.others)[tree.column]
        # A chain tests the columns whose code goes the other way than code 0 does.
        chains = {
            node: self.runs[tree.column[node]][sides[1:] != sides[0]]
            for node, sides in goes_left.items()
        }
        lengths = np.ones(len(column), dtype=int)
        lengths[list(chains)] = [len(chain) for chain in chains.values()]
        first = np.cumsum(lengths) - lengths
        column, threshold, left, right = (
            np.repeat(part, lengths)
            for part in (column, tree.threshold, first[tree.left], first[tree.right])
        )
        for node, chain in chains.items():
            links = first[node] + np.arange(len(chain))
            if_none, if_set = left[first[node]], right[first[node]]
            if not goes_left[node][0]:
                if_none, if_set = if_set, if_none
            column[links], threshold[links], right[links] = chain, 0.5, if_set
            left[links] = [*links[1:], if_none]
        is_leaf, values = np.repeat(tree.is_leaf, lengths), np.repeat(tree.values, lengths, axis=0)
        return Member(is_leaf, column, threshold, left, right, values, tree.first_output)
