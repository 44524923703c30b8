import numpy as np
import pytest
from scipy import optimize, special

from tenfold.core import losses
from tenfold.core.optimisers import quasi_newton
from tenfold.core.row_losses import SquaredHinge

LOSSES = [
    losses.SquaredError(),
    losses.PoissonDeviance(),
    losses.GammaDeviance(),
    losses.BinaryLogLoss(),
    losses.CrossEntropy(4),
    SquaredHinge(3),
]


def sample(loss, rng, n=300):
    classes = {losses.BinaryLogLoss: 2, losses.CrossEntropy: 4, SquaredHinge: 3}.get(type(loss))
    y = rng.integers(classes, size=n).astype(float) if classes else rng.gamma(2, size=n)
    return y, rng.normal(size=(loss.n_outputs, n))


@pytest.mark.parametrize("loss", LOSSES)
def test_derivatives_match_finite_differences(loss, rng):
    y, raw = sample(loss, rng)
    gradient, hessian = np.empty_like(raw), np.empty_like(raw)
    loss.derivatives(y, raw, gradient, hessian)
    for output in range(len(raw)):
        step = np.zeros_like(raw)
        step[output] = 1e-4
        above, here, below = (loss.values(y, raw + sign * step) for sign in (1, 0, -1))
        np.testing.assert_allclose(gradient[output], (above - below) / 2e-4, atol=1e-6)
        np.testing.assert_allclose(hessian[output], (above - 2 * here + below) / 1e-8, atol=1e-4)


@pytest.mark.parametrize("loss", LOSSES)
def test_no_constant_beats_the_best_constant(loss, rng):
    y, _ = sample(loss, rng)
    weight = rng.random(len(y))

    def total(constant):
        return loss.total(y, np.repeat(constant[:, None], len(y), axis=1), weight)

    found = optimize.minimize(total, np.zeros(loss.n_outputs)).fun
    assert total(loss.best_constant(y, weight)) <= found + 1e-9


def test_extreme_scores_give_exact_probabilities():
    raw = np.array([[-1e4, -40, 0, 40, 1e4]])
    expected = special.expit(np.column_stack([-raw[0], raw[0]]))
    np.testing.assert_allclose(losses.BinaryLogLoss().predictions(raw), expected, 1e-14, 1e-300)
    raw = np.vstack([raw, -raw, raw / 2])
    expected = special.softmax(raw.T, axis=1)
    np.testing.assert_allclose(losses.CrossEntropy(3).predictions(raw), expected, 1e-14, 1e-300)


def test_quasi_newton_solves_rosenbrock_without_a_curvature_estimate():
    class Rosenbrock:
        def evaluate(self, x):
            return 1 + optimize.rosen(x), optimize.rosen_der(x)

        def inverse_curvature(self, x):
            return lambda gradient: gradient / 1000

    minimum = quasi_newton(Rosenbrock(), np.zeros(5), tol=1e-7, max_iter=500)
    assert minimum.converged
    np.testing.assert_allclose(minimum.point, 1, atol=1e-5)
