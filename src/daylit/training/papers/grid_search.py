"""The paper's grid search. Distances are computed once, and each kernel once for all of its C and ε."""

import warnings
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import product
from typing import Any

import numpy as np
from sklearn import config_context
from sklearn.exceptions import ConvergenceWarning
from sklearn.metrics.pairwise import euclidean_distances

from daylit.pixels.metrics import angular_error
from daylit.pixels.types import Floats, Pixels
from daylit.training.papers.regressors import MSVR, mrr, svr


@dataclass(frozen=True)
class Grid:
    """The values to try."""

    C: Sequence[float] = tuple(10.0 ** np.arange(-3, 6))
    gamma: Sequence[float] = tuple(10.0 ** np.arange(-4, 5))
    epsilon: Sequence[float] = tuple(10.0 ** np.arange(-4, 3, 2))


RIDGE_C = 10.0 ** np.arange(-2, 3)
REGRESSORS = ("RR", "SVR", "MRR", "MSVR")


class Search:
    """Fits regressors to N×views×D features. A picture's estimate is the median over its views."""

    def __init__(self, features: Floats, illuminants: Floats) -> None:
        self.views, self.illuminants = features.shape[1], illuminants
        self.features = features.reshape(-1, features.shape[2])
        self.distances = euclidean_distances(self.features, squared=True)

    def rows(self, pictures: Pixels) -> Pixels:
        """Return the rows of `features` that belong to these pictures."""
        return (pictures[:, None] * self.views + np.arange(self.views)).ravel()

    def _candidates(
        self, name: str, train: Pixels, others: Pixels, grid: Grid
    ) -> Iterator[tuple[dict[str, float], Floats]]:
        fitted, asked, targets = self.rows(train), self.rows(others), self.illuminants[train].repeat(self.views, 0)
        if name.endswith("RR"):
            for C in RIDGE_C:
                yield {"C": C}, mrr(C).fit(self.features[fitted], targets).predict(self.features[asked])
            return
        within, across = (self.distances[np.ix_(rows, fitted)].astype(float) for rows in (fitted, asked))
        for gamma in grid.gamma:
            # Without the floor, the far corners of the grid fill the kernel with slow denormal numbers.
            gram, cross = (np.exp(np.maximum(-gamma * distances, -40)) for distances in (within, across))
            for C, epsilon in product(grid.C, grid.epsilon):
                settings: dict[str, Any] = {"C": C, "epsilon": epsilon, "kernel": "precomputed"}
                model = MSVR(**settings, tol=1e-3) if name == "MSVR" else svr(**settings, tol=1e-4, max_iter=5000)
                yield {"C": C, "gamma": gamma, "epsilon": epsilon}, model.fit(gram, targets).predict(cross)

    def best(
        self, name: str, train: Pixels, validation: Pixels, test: Pixels, grid: Grid = Grid()
    ) -> tuple[dict[str, float], Floats]:
        """Return the settings that do best on `validation`, and their errors on `test`.

        The joint regressors are chosen by mean angle. RR and SVR choose for each channel, by its squared error.
        """
        with (
            config_context(assume_finite=True, skip_parameter_validation=True),
            warnings.catch_warnings(action="ignore", category=ConvergenceWarning),
        ):
            settings, outputs = zip(
                *self._candidates(name, train, np.concatenate([validation, test]), grid), strict=True
            )
        estimates = np.median(np.reshape(outputs, (len(outputs), -1, self.views, 3)), axis=2)
        checked, truth = estimates[:, : len(validation)], self.illuminants[validation]
        if name.startswith("M"):
            chosen = np.repeat(angular_error(checked, truth).mean(1).argmin(), 3)
        else:
            chosen = np.square(checked - truth).mean(1).argmin(0)
        return settings[chosen[1]], angular_error(
            estimates[chosen, len(validation) :, np.arange(3)].T, self.illuminants[test]
        )


def thirds(count: int, split: int) -> tuple[Pixels, Pixels, Pixels]:
    """Return one random split into training, validation and test."""
    train, validation, test = np.array_split(np.random.default_rng(split).permutation(count), 3)
    return train, validation, test
