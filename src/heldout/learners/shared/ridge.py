"""Every ridge penalty, and exact leave-one-out, from one singular value decomposition."""

from collections.abc import Sequence
from dataclasses import dataclass
from numbers import Real
from typing import Any

import numpy as np
from sklearn.linear_model import LinearRegression, Ridge
from sklearn.utils import check_array

from heldout.dataset.dataset import Dataset
from heldout.dataset.features import Features
from heldout.learners.shared.family import CannotShare, OnSplit, library_call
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


@dataclass(frozen=True)
class LeaveOneOutFit:
    """Both are rows by members."""

    held_out: np.ndarray
    fitted: np.ndarray


class RidgePath:
    uses_names = False

    @staticmethod
    def shares(estimator: Any) -> Sequence[str]:
        if type(estimator) is not Ridge or estimator.positive:
            return ()
        is_exact = estimator.solver in ("auto", "svd", "cholesky")
        is_penalised = isinstance(estimator.alpha, Real) and float(estimator.alpha) > 0
        return ("alpha",) if is_exact and is_penalised else ()

    def __init__(self, members: Sequence[Any]) -> None:
        self.alphas = np.array([getattr(member, "alpha", 0) for member in members], dtype=float)
        self.intercept = members[0].fit_intercept

    def open(self, data: Dataset) -> OnSplit:
        X, y, weights = _dense_numbers(data.X), data.target.values, data.weights

        def on_split(train: np.ndarray, test_rows: Features) -> list[Predicted]:
            spectrum, mean, slopes = self._solve(X[train], y[train], weights[train])
            predictions = mean + (_dense_numbers(test_rows) - spectrum.centre) @ slopes
            return [Predicted(column) for column in predictions.T]

        return on_split

    def leave_one_out(self, data: Dataset) -> LeaveOneOutFit:
        """A residual over one minus its leverage is the residual of the fit without that row."""
        X, y, weights = _dense_numbers(data.X), data.target.values, data.weights
        spectrum, mean, slopes = self._solve(X, y, weights)
        fitted = mean + (X - spectrum.centre) @ slopes
        leverage = spectrum.U**2 @ spectrum.shrinkage(self.alphas)
        if self.intercept:
            leverage += weights[:, None] / weights.sum()
        # LinearRegression drops directions this weak, so its refits would not be these.
        has_weak_direction = (spectrum.squares < 1e-11 * spectrum.squares.max(initial=0)).any()
        if (has_weak_direction and not self.alphas.all()) or leverage.max() > 1 - 1e-6:
            raise CannotShare
        return LeaveOneOutFit(y[:, None] - (y[:, None] - fitted) / (1 - leverage), fitted)

    def _solve(
        self, X: np.ndarray, y: np.ndarray, weights: np.ndarray
    ) -> tuple[Spectrum, float, np.ndarray]:
        """Return the spectrum, the prediction at its centre, and each member's slopes."""
        with library_call():
            spectrum = Spectrum.of(X, weights, self.intercept)
        mean = weights @ y / weights.sum() if self.intercept else 0.0
        scores = spectrum.U.T @ ((y - mean) * np.sqrt(weights))
        shrunk = spectrum.shrinkage(self.alphas) * scores[:, None]
        return spectrum, mean, spectrum.directions @ shrunk


def exact_leave_one_out(estimators: Sequence[Any], data: Dataset) -> LeaveOneOutFit | None:
    """Leave each row out with no refitting, if that can be done for all these estimators."""
    for estimator in estimators:
        is_least_squares = type(estimator) is LinearRegression and not estimator.positive
        if not (is_least_squares or RidgePath.shares(estimator)):
            return None
    if len({estimator.fit_intercept for estimator in estimators}) > 1:
        return None
    try:
        return RidgePath(estimators).leave_one_out(data)
    except CannotShare:
        return None


def _dense_numbers(X: Features) -> np.ndarray:
    with library_call():
        return check_array(X, dtype=float)
