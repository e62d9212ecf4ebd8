"""Every ridge penalty, and exact leave-one-out, from one SVD; logistic penalties along a path."""

from collections.abc import Sequence
from dataclasses import dataclass
from numbers import Real
from typing import Any

import numpy as np
from scipy import sparse
from sklearn import config_context
from sklearn.base import clone
from sklearn.linear_model import LinearRegression, LogisticRegression, Ridge

from heldout.dataset.dataset import Dataset
from heldout.dataset.features import take_rows
from heldout.fitting.fit import fit
from heldout.fitting.predict import predict
from heldout.models.shared.family import OnSplit, dense_numbers
from heldout.predictions import Predicted


@dataclass(frozen=True)
class Spectrum:
    """The SVD of the centred design, with rows scaled by the roots of their weights."""

    U: np.ndarray
    squares: np.ndarray
    directions: np.ndarray
    """V S⁻¹, from scores on U to coefficients."""
    centre: np.ndarray

    @classmethod
    def of(cls, X: np.ndarray, weights: np.ndarray, intercept: bool) -> "Spectrum":
        centre = weights @ X / weights.sum() if intercept else np.zeros(X.shape[1])
        U, s, Vt = np.linalg.svd((X - centre) * np.sqrt(weights)[:, None], full_matrices=False)
        rank = int((s > s[0] * max(X.shape) * np.finfo(float).eps).sum())
        return cls(U[:, :rank], s[:rank] ** 2, Vt[:rank].T / s[:rank], centre)

    def shrinkage(self, alphas: Any) -> np.ndarray:
        """Directions by penalties. A column's sum is that fit's effective number of slopes."""
        return self.squares[:, None] / np.add.outer(self.squares, alphas)


class RidgePath:
    @staticmethod
    def shares(estimator: Any) -> Sequence[str]:
        if type(estimator) is not Ridge or estimator.positive:
            return ()
        exact = estimator.solver in ("auto", "svd", "cholesky")
        return (
            ("alpha",)
            if exact and isinstance(estimator.alpha, Real) and float(estimator.alpha) > 0
            else ()
        )

    def __init__(self, members: Sequence[Any]) -> None:
        self.alphas = np.array([getattr(member, "alpha", 0) for member in members], dtype=float)
        self.intercept = members[0].fit_intercept

    def open(self, data: Dataset) -> OnSplit:
        X, y, weights = _arrays(data)

        def on_split(train: np.ndarray, asked: np.ndarray) -> list[Predicted]:
            spectrum, mean, scores = self._solve(X[train], y[train], weights[train])
            said = mean + (X[asked] - spectrum.centre) @ (spectrum.directions @ scores)
            return [Predicted(column) for column in said.T]

        return on_split

    def leave_one_out(self, data: Dataset) -> tuple[np.ndarray, np.ndarray] | None:
        """Held-out and fitted values, as rows by members: a residual over one minus its leverage
        is the residual of the fit without that row. None where a leverage is all but 1."""
        X, y, weights = _arrays(data)
        spectrum, mean, scores = self._solve(X, y, weights)
        fitted = mean + (X - spectrum.centre) @ (spectrum.directions @ scores)
        leverage = spectrum.U**2 @ spectrum.shrinkage(self.alphas)
        leverage += self.intercept * weights[:, None] / weights.sum()
        # LinearRegression drops directions this weak, so its refits would not be these.
        truncated = (
            not self.alphas.all() and spectrum.squares.min() < 1e-11 * spectrum.squares.max()
        )
        if truncated or leverage.max() > 1 - 1e-6:
            return None
        return y[:, None] - (y[:, None] - fitted) / (1 - leverage), fitted

    def _solve(
        self, X: np.ndarray, y: np.ndarray, w: np.ndarray
    ) -> tuple[Spectrum, float, np.ndarray]:
        spectrum, mean = Spectrum.of(X, w, self.intercept), self.intercept * (w @ y) / w.sum()
        scores = spectrum.U.T @ ((y - mean) * np.sqrt(w))
        return spectrum, mean, spectrum.shrinkage(self.alphas) * scores[:, None]


def exact_leave_one_out(
    members: Sequence[Any], data: Dataset
) -> tuple[np.ndarray, np.ndarray] | None:
    """``RidgePath.leave_one_out`` where it applies to all these estimators and this data."""
    linear = all(
        RidgePath.shares(each) or (type(each) is LinearRegression and not each.positive)
        for each in members
    )
    if not linear or len({each.fit_intercept for each in members}) > 1 or sparse.issparse(data.X):
        return None
    try:
        return RidgePath(members).leave_one_out(data)
    except (ValueError, TypeError):  # not all numbers: ordinary fits will say so
        return None


def _arrays(data: Dataset) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    return dense_numbers(data), data.target.values, data.weights


class LogisticPath:
    """From the strongest penalty to the weakest, each fit starting where the last ended."""

    @staticmethod
    def shares(estimator: Any) -> Sequence[str]:
        ours = type(estimator) is LogisticRegression
        return (
            ("C",) if ours and estimator.solver in ("lbfgs", "newton-cg", "newton-cholesky") else ()
        )

    def __init__(self, members: Sequence[Any]) -> None:
        self.members = members

    def open(self, data: Dataset) -> OnSplit:
        penalties = sorted({member.C for member in self.members})

        def on_split(train: np.ndarray, asked: np.ndarray) -> list[Predicted]:
            model = clone(self.members[0]).set_params(warm_start=True)
            training, rows, said = data.take(train), take_rows(data.X, asked), {}
            for number, model.C in enumerate(penalties):
                # The first fit checks the data and the lowest C, which vouches for the rest.
                with config_context(assume_finite=number > 0, skip_parameter_validation=number > 0):
                    fit(model, training)
                    # Where the solver struggles, warm starts get further than a refit would.
                    if model.warm_start and 2 * model.n_iter_.max() >= model.max_iter:
                        model.warm_start = False
                        if number:
                            fit(model, training)
                    said[model.C] = predict(model, rows, data.target)
            return [said[member.C] for member in self.members]

        return on_split
