"""Estimating the light of linear RGB, and the paper's regressors."""

import numpy as np
import pytest
from helpers import good
from hypothesis import given
from hypothesis import strategies as st
from scipy.optimize import minimize
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.utils.estimator_checks import check_estimator

import daylit
from daylit.estimation.classical.minkowski import minkowski
from daylit.pixels.adaptation import adaptation_matrix
from daylit.pixels.metrics import angular_error, error_statistics
from daylit.pixels.transfer import to_linear
from daylit.pixels.types import to_unit
from daylit.settings import ADAPTATIONS, CLASSICAL_METHODS
from daylit.training.structured import MSVR, mrr, rr

LIGHT = np.array([0.75, 0.6, 0.3])


def mondrian(seed=0):
    """Shaded patches that are grey on average, a third of them truly grey."""
    rng = np.random.default_rng(seed)
    colours = rng.uniform(0.1, 1, (16, 16, 1)) * np.where(
        rng.random((16, 16, 1)) < 0.33, 1, rng.uniform(0.4, 1, (16, 16, 3))
    )
    return colours.repeat(16, 0).repeat(16, 1) * rng.uniform(0.8, 1, (256, 256, 1)) * LIGHT


@pytest.mark.parametrize("method", CLASSICAL_METHODS)
def test_each_method_finds_the_light_and_ignores_clipped_and_masked_pixels(method):
    scene = mondrian()
    found = daylit.illuminant(scene, method)
    assert np.linalg.norm(found) == pytest.approx(1)
    assert angular_error(found, LIGHT) < 6
    scene[:80, :100], scene[180:, 150:] = (0.9, 1, 1), 0
    assert angular_error(daylit.illuminant(scene, method), LIGHT) < 6


@pytest.mark.parametrize("method", ["auto", *CLASSICAL_METHODS])
@pytest.mark.parametrize("level", [0, 0.3, 1])
def test_a_flat_picture_gives_a_unit_vector(method, level):
    assert np.linalg.norm(daylit.illuminant(np.full((9, 9, 3), level, np.float32), method)) == pytest.approx(1)


def test_the_family_by_hand():
    ramp = np.arange(5.0)[None, :, None] ** 2 * np.ones((3, 1, 1)) * [1, 2, 3]
    usable = np.ones((3, 5), bool)
    assert minkowski(ramp, usable, 0, 1, 0).tolist() == [90, 180, 270]
    assert minkowski(ramp, usable, 1, 1, 0).tolist() == [12, 24, 36]  # slopes of 2, 4 and 6
    assert minkowski(ramp, usable, 2, np.inf, 0).tolist() == [2, 4, 6]


def test_the_network_follows_the_light_at_any_scale_and_size():
    scene = (to_linear(to_unit(good())) * 0.7 + 0.1 * to_linear(to_unit(good())).mean(2, keepdims=True)) * LIGHT
    found = daylit.illuminant(scene)
    assert angular_error(found, LIGHT) < 6
    assert angular_error(daylit.illuminant((scene.repeat(4, 0).repeat(4, 1) * 4000).astype(np.uint16)), found) < 1.5


@given(light=st.tuples(*[st.floats(0.1, 1)] * 3), method=st.sampled_from(ADAPTATIONS))
def test_every_adaptation_takes_its_light_to_grey(light, method):
    assert np.ptp(adaptation_matrix(np.array(light), method) @ light) < 1e-9


def test_error_statistics_by_hand():
    expected = {"mean": 5.5, "median": 4.5, "trimean": 4.5, "best25": 1.5, "worst25": 11.5, "max": 16}
    assert error_statistics(np.array([1.0, 2, 3, 4, 5, 6, 7, 16])) == pytest.approx(expected)


@pytest.mark.parametrize(("C", "epsilon"), [(0.5, 0.05), (10, 0.4), (100, 0.8)])
def test_msvr_reaches_the_optimum_of_a_general_solver(C, epsilon):
    rng = np.random.default_rng(0)
    features, targets = rng.normal(size=(14, 4)), rng.normal(size=(14, 3))
    factor = np.linalg.cholesky(rbf_kernel(features, gamma=0.5))

    def objective(flat):
        weights, intercept = flat[:-3].reshape(14, 3), flat[-3:]
        misses = np.linalg.norm(targets - factor @ weights - intercept, axis=1)
        return 0.5 * (weights**2).sum() + C * (np.maximum(misses - epsilon, 0) ** 2).sum()

    best = minimize(objective, np.zeros(45), method="BFGS")
    model = MSVR(C, epsilon, 0.5, tol=1e-12, max_iter=5000).fit(features, targets)
    assert model.objective_ == pytest.approx(best.fun, rel=1e-4)
    assert np.allclose(model.predict(features), factor @ best.x[:-3].reshape(14, 3) + best.x[-3:], atol=0.01)


def test_msvr_couples_its_outputs_where_mrr_does_not():
    rng = np.random.default_rng(0)
    features, targets = rng.normal(size=(30, 4)), rng.normal(size=(30, 3))
    other = targets * [1, 1, 3]
    assert np.allclose(
        mrr(1).fit(features, targets).predict(features)[:, 0],
        rr([1, 9, 9]).fit(features, other).predict(features)[:, 0],
    )
    assert (
        np.abs(
            MSVR(5, 0.8).fit(features, targets).predict(features) - MSVR(5, 0.8).fit(features, other).predict(features)
        )[:, 0].max()
        > 0.1
    )


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.SkipTestWarning")
def test_msvr_is_a_scikit_learn_estimator():
    results = check_estimator(MSVR(), on_fail=None)
    assert [result["check_name"] for result in results if result["status"] == "failed"] == []
