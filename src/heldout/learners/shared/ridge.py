"""Every ridge penalty, and exact leave-one-out, from one singular value decomposition.

It is used only where rounding harms neither it nor the solver that a refit would take.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from numbers import Real
from typing import Any

import numpy as np
from sklearn.linear_model import LinearRegression, Ridge
from sklearn.utils import check_array

from heldout.data.dataset import Dataset
from heldout.data.features import Features
from heldout.learners.shared.family import CannotShare, OnSplit, library_call
from heldout.model.foreign import private
from heldout.tasks.target import Predicted

EPSILON = float(np.finfo(float).eps)
MOST_CONDITION, MOST_INFLATION = 1e16, 1e9
"""An SVD loses half the digits of the first, and Cholesky's method all those of the second."""


@dataclass(frozen=True)
class Spectrum:
    """The SVD of the centred design, with rows scaled by the roots of their weights."""

    U: np.ndarray
    squares: np.ndarray
    directions: np.ndarray
    """V S⁻¹, from scores on U to coefficients."""
    centre: np.ndarray
    size: float
    """The weighted sum of squares before centring, which is what rounding is in proportion to."""
    neglected: float
    """The largest singular value that was taken for zero."""

    @classmethod
    def of(cls, X: np.ndarray, weights: np.ndarray, intercept: bool) -> "Spectrum":
        centre = weights @ X / weights.sum() if intercept else np.zeros(X.shape[1])
        U, s, Vt = np.linalg.svd((X - centre) * np.sqrt(weights)[:, None], full_matrices=False)
        rank = int((s > s[0] * max(X.shape) * EPSILON).sum())
        size = (s**2).sum() + weights.sum() * (centre @ centre)
        directions = Vt[:rank].T / s[:rank]
        return cls(U[:, :rank], s[:rank] ** 2, directions, centre, size, s[rank:].max(initial=0))

    def shrinkage(self, alphas: Any) -> np.ndarray:
        """Directions by penalties. A column's sum is that fit's effective number of slopes."""
        return self.squares[:, None] / np.add.outer(self.squares, alphas)

    def is_accurate(self, alpha: float, margin: float = 1.0) -> bool:
        """Whether this and a refit keep about seven digits, were the rows ``margin`` times worse.

        With A the penalised Gram matrix, an SVD's error follows the condition of A. That of
        Cholesky's method follows the variance inflation A[j, j] A⁻¹[j, j], whatever the units of
        the columns (van der Sluis, 1969). With more columns than rows, ``Ridge`` solves for the
        rows, and the units matter to it too.
        """
        shares = self.directions**2 * self.squares  # of each column, in each direction
        diagonal, inverse = shares @ self.squares + alpha, shares @ (1 / (self.squares + alpha))
        if alpha > 0 and len(self.squares) < len(shares):
            inverse += np.maximum(1 - shares.sum(axis=1), EPSILON) / alpha
        most_condition = MOST_CONDITION if len(self.U) > len(shares) else MOST_INFLATION
        return bool(
            margin * self.size * inverse.max() < most_condition
            and margin * (diagonal * inverse).max() < MOST_INFLATION
        )

    def has_clear_rank(self, tol: float, margin: float) -> bool:
        """Whether ``LinearRegression`` keeps just these directions, on rows ``margin`` times worse.

        It drops those below a share of the strongest: ``tol``, or in older versions rounding.
        """
        if not len(self.squares):
            return False
        shares = tol, max(len(self.U), len(self.centre)) * EPSILON
        strongest, weakest = np.sqrt(self.squares[[0, -1]])
        room = 2 * np.sqrt(margin)
        keeps_all = weakest > room * max(shares) * strongest
        return bool(keeps_all and room * self.neglected <= min(shares) * strongest)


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
        self.tols = [member.tol for member in members if type(member) is LinearRegression]

    def open(self, data: Dataset) -> OnSplit:
        X, y, weights = _numbers_of(data)

        def on_split(train: np.ndarray, test_rows: Features) -> list[Predicted]:
            spectrum, mean, slopes = self._solve(X[train], y[train], weights[train])
            predictions = mean + (_dense_numbers(test_rows) - spectrum.centre) @ slopes
            return [Predicted(column) for column in predictions.T]

        return on_split

    def leave_one_out(self, data: Dataset) -> LeaveOneOutFit:
        """A residual over one minus its leverage is the residual of the fit without that row."""
        X, y, weights = _numbers_of(data)
        spectrum, mean, slopes = self._solve(X, y, weights)
        residuals = (y - mean)[:, None] - (X - spectrum.centre) @ slopes
        leverage = spectrum.U**2 @ spectrum.shrinkage(self.alphas)
        if self.intercept:
            leverage += weights[:, None] / weights.sum()
        if leverage.max() > 1 - 1e-6:
            raise CannotShare
        # Leaving a row out weakens no direction by more than this factor.
        margin = 1 / (1 - leverage.max())
        is_accurate = all(spectrum.is_accurate(alpha, margin) for alpha in self._extreme_alphas())
        if not (is_accurate and all(spectrum.has_clear_rank(tol, margin) for tol in self.tols)):
            raise CannotShare
        return LeaveOneOutFit(y[:, None] - residuals / (1 - leverage), y[:, None] - residuals)

    def _extreme_alphas(self) -> set[float]:
        """The penalties that are hardest to solve for: none, and the least that there is."""
        return {
            self.alphas.min(),
            self.alphas.min(where=self.alphas > 0, initial=self.alphas.max()),
        }

    def _solve(
        self, X: np.ndarray, y: np.ndarray, weights: np.ndarray
    ) -> tuple[Spectrum, float, np.ndarray]:
        """Return the spectrum, the prediction at its centre, and each member's slopes."""
        with library_call():
            spectrum = Spectrum.of(X, weights, self.intercept)
        if not all(map(spectrum.is_accurate, self._extreme_alphas())):
            raise CannotShare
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
        if not private.has_valid_settings(estimator):
            return None
    if len({estimator.fit_intercept for estimator in estimators}) > 1:
        return None
    try:
        return RidgePath(estimators).leave_one_out(data)
    except CannotShare:
        return None


def _numbers_of(data: Dataset) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    if not data.task.loss.is_quadratic:
        raise CannotShare
    return _dense_numbers(data.X), data.target.values, data.weights


def _dense_numbers(X: Features) -> np.ndarray:
    with library_call():
        numbers = check_array(X, dtype=[np.float64, np.float32])
    if numbers.dtype == np.float32:  # a refit would work in single precision
        raise CannotShare
    return numbers
