"""Walks of linear and additive models, and of kernel ridge regression."""

import numpy as np

from heldout.model.predictors.basis import Additive, Radial, nearness
from heldout.model.predictors.linear import Linear
from heldout.model.walks.walker import Walk, Walker


class TermWalker(Walker):
    def __init__(
        self, predictor: Linear | Additive, X: np.ndarray, sources: np.ndarray, n_sources: int
    ) -> None:
        linear = predictor.linear if isinstance(predictor, Additive) else predictor
        values = predictor.scaling.transform(X) if isinstance(predictor, Additive) else X
        self.link, self.intercepts = linear.link, linear.intercepts
        self.terms = np.stack(
            [
                values[:, sources == j] @ linear.coefficients.T[sources == j]
                for j in range(n_sources)
            ]
        )
        if isinstance(predictor, Additive):
            for spline, curve in zip(predictor.splines, predictor.curves, strict=True):
                self.terms[sources[spline.column]] += spline.transform(values, curve)
        self.cost = 5 * n_sources * len(self.intercepts)

    def towards(self, rows: np.ndarray) -> Walk:
        def walk(steps: np.ndarray, starts: np.ndarray) -> np.ndarray:
            terms = self.terms[np.argsort(steps)]
            own, others = terms[:, None, rows], terms[:, starts, None]
            changes = np.insert(own - others, 0, others.sum(axis=0) + self.intercepts, axis=0)
            return changes.cumsum(axis=0)

        return walk


class NearnessWalker(Walker):
    """A row's nearness to a centre is a product over the columns."""

    def __init__(
        self, predictor: Radial, X: np.ndarray, sources: np.ndarray, n_sources: int
    ) -> None:
        self.predictor, self.link = predictor, predictor.linear.link
        self.values = predictor.scaling.transform(X) * predictor.stretch
        self.columns = [np.flatnonzero(sources == j) for j in range(n_sources)]
        self.cost = n_sources * len(predictor.centres) * (3 + len(predictor.linear.intercepts)) / 16
        self._of_starts: dict[bytes, np.ndarray] = {}

    def _factors(self, rows: np.ndarray) -> np.ndarray:
        values, centres, gamma = self.values[rows], self.predictor.centres, self.predictor.gamma
        return np.stack([nearness(values[:, own], centres[:, own], gamma) for own in self.columns])

    def towards(self, rows: np.ndarray) -> Walk:
        of_rows, linear = self._factors(rows), self.predictor.linear

        def walk(steps: np.ndarray, starts: np.ndarray) -> np.ndarray:
            if (key := starts.tobytes()) not in self._of_starts:
                self._of_starts[key] = self._factors(starts)
            order, near = np.argsort(steps), np.ones(of_rows.shape[1:])
            backward = np.insert(self._of_starts[key][order[::-1]], 0, 1.0, axis=0)
            raw = np.empty((len(order) + 1, len(rows), len(starts), len(linear.intercepts)))
            for step, of_start in enumerate(backward.cumprod(axis=0)[::-1]):
                if step:
                    near *= of_rows[order[step - 1]]
                weights = (of_start[:, None] * linear.coefficients).reshape(-1, of_rows.shape[2])
                raw[step] = (near @ weights.T).reshape(raw.shape[1:])
            return raw.swapaxes(1, 2) + linear.intercepts

        return walk
