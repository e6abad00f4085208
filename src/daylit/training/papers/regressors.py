"""The paper's four regressors as scikit-learn estimators. Each minimises ½‖W‖² + C·Σ loss."""

from collections.abc import Sequence
from typing import Any, Self

import numpy as np
from scipy.linalg import cho_factor, cho_solve
from sklearn.base import BaseEstimator, MultiOutputMixin, RegressorMixin
from sklearn.linear_model import Ridge
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.multioutput import MultiOutputRegressor
from sklearn.svm import SVR
from sklearn.utils.validation import check_is_fitted, validate_data

from daylit.pixels.types import Floats


def rr(C: Sequence[float]) -> Ridge:
    """Return one ridge regression for each channel, each with its own C."""
    return Ridge(alpha=0.5 / np.asarray(C))


def mrr(C: float = 1.0) -> Ridge:
    """Return multi-output ridge regression, which is three ridge regressions that share C."""
    return Ridge(alpha=0.5 / C)


def svr(**settings: Any) -> MultiOutputRegressor:
    """Return one support vector regression for each channel."""
    return MultiOutputRegressor(SVR(**settings))


class MSVR(MultiOutputMixin, RegressorMixin, BaseEstimator):
    """Support vector regression whose outputs share one loss, (‖residual‖ − ε)² beyond ε.

    The norm couples the outputs: a sample is a support vector for all of them or for none. It is solved by
    iteratively reweighted least squares (Sánchez-Fernández et al., 2004). `kernel` is "rbf" or "precomputed".
    """

    def __init__(
        self,
        C: float = 1.0,
        epsilon: float = 0.01,
        gamma: float = 1.0,
        kernel: str = "rbf",
        tol: float = 1e-6,
        max_iter: int = 200,
    ) -> None:
        self.C, self.epsilon, self.gamma, self.kernel = C, epsilon, gamma, kernel
        self.tol, self.max_iter = tol, max_iter

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.pairwise = self.kernel == "precomputed"
        return tags

    def _gram(self, X: Floats) -> Floats:
        return X if self.kernel == "precomputed" else rbf_kernel(X, self.X_fit_, self.gamma)

    def fit(self, X: Any, y: Any) -> Self:
        """Find `dual_coef_` and `intercept_`."""
        self.X_fit_, y = validate_data(self, X, y, dtype=float, multi_output=True, y_numeric=True)
        gram, targets = self._gram(self.X_fit_), y.reshape(len(y), -1).astype(float)

        def objective(coefficients: Floats, fitted: Floats, intercept: Floats) -> tuple[float, Floats]:
            misses = np.linalg.norm(targets - fitted - intercept, axis=1)
            loss = np.square(np.maximum(misses - self.epsilon, 0)).sum()
            return 0.5 * np.vdot(coefficients, fitted) + self.C * loss, misses

        state = [np.zeros_like(targets), np.zeros_like(targets), targets.mean(0)]
        value, misses = objective(*state)
        self.n_iter_ = 0
        while self.n_iter_ < self.max_iter:
            self.n_iter_ += 1
            coefficients, intercept = np.zeros_like(targets), state[2]
            if (support := np.flatnonzero(misses > self.epsilon)).size:
                # The weighted squares have the loss's own gradient at the present residuals.
                system = gram[np.ix_(support, support)]
                system.flat[:: len(support) + 1] += misses[support] / (2 * self.C * (misses[support] - self.epsilon))
                sides = np.column_stack([np.ones(len(support)), targets[support]])
                solved = cho_solve(cho_factor(system, overwrite_a=True, check_finite=False), sides)
                intercept = solved[:, 1:].sum(0) / solved[:, 0].sum()
                coefficients[support] = solved[:, 1:] - solved[:, :1] * intercept
            goal = [coefficients, gram @ coefficients, intercept]
            before = value
            for step in 0.5 ** np.arange(40):
                trial = [old + step * (new - old) for old, new in zip(state, goal, strict=True)]
                if (tried := objective(*trial))[0] < value:
                    state, (value, misses) = trial, tried
                    break
            if before - value <= self.tol * before:
                break
        self.dual_coef_, self.intercept_ = state[0].reshape(y.shape), state[2].reshape(y.shape[1:])
        self.objective_ = value
        return self

    def predict(self, X: Any) -> Floats:
        """Return the outputs for features, or for their kernel against the training samples."""
        check_is_fitted(self)
        return self._gram(validate_data(self, X, dtype=float, reset=False)) @ self.dual_coef_ + self.intercept_
