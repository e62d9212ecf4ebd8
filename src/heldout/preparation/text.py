"""Learning from a column of text: its vocabulary, and a few scores that sum it up."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse
from sklearn.linear_model import Ridge

from heldout.dataset.dataset import Dataset
from heldout.model.text import TextScores, Vocabulary
from heldout.preparation.cross_fitting import cross_fitted, folds_of

FEWEST_ROWS_A_TERM, MOST_TERMS = 2, 30_000
PENALTY = 1.5
"""Of the ridge regression behind the scores. The rows of TF-IDF have length 1."""


@dataclass(frozen=True, eq=False)
class ScoredText:
    """The step for one column, and the names and values of what it gives for the training rows."""

    step: TextScores
    names: list[str]
    training_values: np.ndarray


def learn_vocabularies(data: Dataset) -> list[Vocabulary]:
    """Keep the commonest terms of each text column. A column with no repeated term gives none."""
    assert data.schema is not None
    vocabularies = []
    for name in data.schema.text_names:
        texts = data.texts[name]
        n_rows = np.bincount(texts.counts.indices, minlength=texts.counts.shape[1])
        commonest = np.argsort(-n_rows, kind="stable")[:MOST_TERMS]
        kept = np.sort(commonest[n_rows[commonest] >= FEWEST_ROWS_A_TERM])
        if len(kept):
            idf = 1 + np.log((1 + len(data)) / (1 + n_rows[kept]))
            vocabularies.append(Vocabulary(name, texts.terms.spellings[kept].tolist(), idf))
    return vocabularies


def score_texts(data: Dataset, seed: int) -> list[ScoredText]:
    """Learn the scores of each text column. Nothing comes of rows that cannot be split."""
    vocabularies = learn_vocabularies(data)
    folds = folds_of(data, seed) if vocabularies else []
    if not folds:
        return []
    outcomes, descriptions = data.task.outcomes, data.task.outcome_names

    def score(vocabulary: Vocabulary) -> ScoredText:
        X = vocabulary.weights(data.texts[vocabulary.column])

        def predict(train: np.ndarray, test: np.ndarray) -> np.ndarray:
            coefficients, intercepts = _ridge(X[train], outcomes[train], data.weights[train])
            return X[test] @ coefficients + intercepts

        step = TextScores(vocabulary, *_ridge(X, outcomes, data.weights))
        names = [f"{vocabulary.column} ({each}, by its words)" for each in descriptions]
        return ScoredText(step, names, cross_fitted(predict, folds, outcomes))

    return [score(vocabulary) for vocabulary in vocabularies]


def _ridge(
    X: sparse.csr_matrix, outcomes: np.ndarray, weights: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Return the coefficients, as terms by outcomes, and the intercepts."""
    ridge = Ridge(PENALTY, solver="lsqr", tol=1e-2).fit(X, outcomes, weights / weights.mean())
    coefficients = np.reshape(ridge.coef_, (outcomes.shape[1], -1)).T
    return coefficients, np.reshape(ridge.intercept_, -1)
