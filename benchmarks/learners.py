"""Learners with next to no overhead, so that a million fits take minutes."""

import numpy as np
from scipy.special import softmax
from sklearn.neighbors import KNeighborsClassifier, KNeighborsRegressor

import heldout


class Linear:
    """Ridge regression; for classes, discriminant analysis with a ridge."""

    def __init__(self, penalty=1.0, columns=slice(None)):
        self.penalty, self.columns = penalty, columns

    def fit(self, X, y, sample_weight=None):
        X, w = X[:, self.columns], np.ones(len(y)) if sample_weight is None else sample_weight
        ridge = self.penalty * np.eye(X.shape[1])
        if y.dtype.kind == "f":
            centred = X - w @ X / w.sum()
            self.slopes = np.linalg.solve(centred.T * w @ centred + ridge, centred.T @ (w * y))
            self.offset = w @ (y - X @ self.slopes) / w.sum()
            return self
        self.classes_, y = np.unique(y, return_inverse=True)
        member = np.eye(len(self.classes_))[y].T * w
        means = member @ X / member.sum(axis=1, keepdims=True)
        centred = X - means[y]
        self.slopes = np.linalg.solve((centred.T * w @ centred + ridge) / w.sum(), means.T)
        self.offset = np.log(member.sum(axis=1)) - (means.T * self.slopes).sum(axis=0) / 2
        return self

    def predict(self, X):
        scores = X[:, self.columns] @ self.slopes + self.offset
        return scores if scores.ndim == 1 else self.classes_[scores.argmax(axis=1)]

    def predict_proba(self, X):
        return softmax(X[:, self.columns] @ self.slopes + self.offset, axis=1)


def lineup(kind, X, y, rng):
    if kind == "linear":
        return {"linear": Linear(10.0)}
    if kind == "neighbours":
        return {"knn": (KNeighborsRegressor if y.dtype.kind == "f" else KNeighborsClassifier)()}
    if kind in ("tree", "stump"):
        make = heldout.TreeRegressor if y.dtype.kind == "f" else heldout.TreeClassifier
        return {"tree": make(pruning="none", max_depth=1 if kind == "stump" else None)}
    subsets = (rng.permutation(X.shape[1])[: X.shape[1] // 2] for _ in range(30))
    return {str(k): Linear(10.0 ** (k % 3), columns) for k, columns in enumerate(subsets)}
