import numpy as np
import pytest

from tenfold.learners.linear.active_set import follow_newton


@pytest.mark.parametrize("size", [1, 5, 60])
def test_it_ends_at_the_minimum_over_the_coefficients_left(size, rng):
    Z = rng.normal(size=(size + 3, size))
    hessian, start = Z.T @ Z, rng.normal(size=size)
    slope = hessian @ (-2 * start + 3 * rng.normal(size=size) * (size > 1))
    end = start.copy()
    follow_newton(np.linalg.cholesky(hessian).T.copy(), slope.copy(), end, np.empty(size), size)
    step = end - start
    assert (end * start >= 0).all()
    assert (end == 0).any()
    assert step @ slope > step @ hessian @ step / 2
    np.testing.assert_allclose((slope - hessian @ step)[end != 0], 0, atol=1e-9)
