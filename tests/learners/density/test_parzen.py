import numpy as np
import pytest
from scipy import integrate, special, stats
from scipy.spatial.distance import cdist
from sklearn import neighbors

from tenfold import KernelDensity, thread_limit

LOG_WINDOWS = {
    "gaussian": lambda u: -(u**2) / 2,
    "exponential": lambda u: -u,
    "tophat": lambda u: np.log(1.0 * (u < 1)),
    "epanechnikov": lambda u: np.log(np.maximum(1 - u**2, 0)),
    "linear": lambda u: np.log(np.maximum(1 - u, 0)),
    "cosine": lambda u: np.log(np.where(u < 1, np.cos(np.pi * u / 2), 0)),
}
ENDLESS = ("gaussian", "exponential")
every_kernel = pytest.mark.parametrize("kernel", LOG_WINDOWS)


@np.errstate(divide="ignore")
def brute_force(kernel, h, distances, d, weight=None):
    """One point's peak gives the constant, which has a test of its own."""
    origin = np.zeros((1, d))
    peak = KernelDensity(kernel=kernel, bandwidth=h).fit(origin).score(origin)
    weight = np.ones(distances.shape[1]) if weight is None else weight
    logs = LOG_WINDOWS[kernel](np.minimum(distances / h, 1e100)) + np.log(weight / weight.sum())
    return peak + special.logsumexp(logs, axis=1)


def radial_density(kernel, h, d):
    """Radii, and the density of the distance from a single point."""
    reach = {"gaussian": 9 + d**0.5, "exponential": 40 + 2 * d}.get(kernel, 1 - 1e-12)
    radii = np.linspace(1e-12, reach * h, 4001)
    model = KernelDensity(kernel=kernel, bandwidth=h).fit(np.zeros((1, d)))
    logs = model.score_samples(np.outer(radii, np.ones(d) / d**0.5))
    sphere = np.log(2) + d / 2 * np.log(np.pi) - special.gammaln(d / 2)
    return model, radii, np.exp(logs + sphere + (d - 1) * np.log(radii))


@pytest.mark.parametrize("d", [1, 2, 3, 4, 7, 20, 200])
@every_kernel
def test_each_kernel_integrates_to_one(kernel, d):
    _, radii, density = radial_density(kernel, 0.7, d)
    assert integrate.simpson(density, x=radii) == pytest.approx(1, abs=1e-6)


@pytest.mark.parametrize("d", [1, 2, 9])
@every_kernel
def test_samples_follow_the_kernel(kernel, d):
    model, radii, density = radial_density(kernel, 0.7, d)
    shares = integrate.cumulative_trapezoid(density, radii, initial=0)
    drawn = model.sample(40_000, random_state=0)
    lengths = np.linalg.norm(drawn, axis=1)
    assert stats.kstest(lengths, lambda r: np.interp(r, radii, shares)).pvalue > 1e-3
    assert abs((drawn / lengths[:, None]).mean(axis=0)).max() < 0.02


@pytest.mark.parametrize(
    ("n", "d", "h"), [(1, 2, 2), (1501, 1, 0.01), (1501, 2, 0.1), (1501, 3, 5), (700, 100, 14)]
)
@every_kernel
def test_sums_are_those_of_brute_force(kernel, n, d, h, rng):
    X, queries = 1.7e9 + rng.normal(size=(n, d)), 1.7e9 + rng.normal(size=(150, d))
    X[n // 2 :: 3], queries[::7], queries[1] = X[0], X[0], 1.8e9
    weight = rng.exponential(size=n) ** 4
    model = KernelDensity(kernel=kernel, bandwidth=h).fit(X, sample_weight=weight)
    logs = model.score_samples(queries)
    expected = brute_force(kernel, h, cdist(queries, X), d, weight)
    np.testing.assert_allclose(logs, expected, rtol=1e-12, atol=1e-9)
    assert np.isfinite(logs[1]) == (kernel in ENDLESS)
    assert [model.score(query[None]) for query in queries[:20]] == logs[:20].tolist()


@pytest.mark.parametrize("h", [1, 2**0.5, 5**0.5, 7])
def test_a_tophat_leaves_out_its_edge(h, rng):
    X = rng.integers(30, size=(900, 2)).astype(float)
    logs = KernelDensity(kernel="tophat", bandwidth=h).fit(X).score_samples(X)
    np.testing.assert_allclose(np.exp(logs), (cdist(X, X) < h).mean(axis=1) / (np.pi * h * h))


@every_kernel
def test_rtol_bounds_the_error(kernel, rng):
    X = rng.normal(size=(3000, 1))
    exact, rough = (
        KernelDensity(kernel=kernel, rtol=rtol).fit(X).score_samples(X) for rtol in (0, 0.03)
    )
    assert abs(np.expm1(rough - exact)).max() <= 0.03


@pytest.mark.parametrize("bandwidth", [0.8, "scott", "silverman"])
@pytest.mark.parametrize("kernel", [*ENDLESS, "tophat", "epanechnikov", "linear"])
def test_it_agrees_with_scikit_learn(kernel, bandwidth, rng):
    X, weight = rng.normal(size=(300, 3)), rng.random(300)
    ours, theirs = (
        cls(kernel=kernel, bandwidth=bandwidth).fit(X, sample_weight=weight)
        for cls in (KernelDensity, neighbors.KernelDensity)
    )
    assert ours.bandwidth_ == pytest.approx(theirs.bandwidth_)
    np.testing.assert_allclose(ours.score_samples(X), theirs.score_samples(X), atol=1e-6)
    if kernel == "gaussian":
        np.testing.assert_allclose(ours.sample(50, 3), theirs.sample(50, 3))


@pytest.mark.parametrize("kernel", [*ENDLESS, "epanechnikov", "cosine"])
def test_cv_maximises_the_likelihood_of_rows_left_out(kernel, rng):
    X = 1000 * np.vstack([rng.normal(size=(100, 2)), rng.normal(8, 0.5, size=(100, 2))])
    distances = cdist(X, X)
    np.fill_diagonal(distances, np.inf)
    grid = np.geomspace(50, 5000, 120)
    best = grid[np.argmax([brute_force(kernel, h, distances, 2).sum() for h in grid])]
    model = KernelDensity(kernel=kernel, bandwidth="cv")
    assert model.fit(X).bandwidth_ == pytest.approx(best, rel=0.05)
    assert model.fit(np.repeat(X, 3, axis=0)).bandwidth_ == pytest.approx(best, rel=0.05)


@every_kernel
def test_cv_copes_with_one_or_two_distinct_rows(kernel):
    model = KernelDensity(kernel=kernel, bandwidth="cv")
    assert model.fit(np.ones((5, 2))).bandwidth_ == 1
    assert 2.9 < model.fit([[0.0], [0.0], [3.0]]).bandwidth_ < 7


def test_threads_and_later_changes_to_x_do_not_matter(rng):
    X, queries = rng.normal(size=(2, 5000, 2))
    model = KernelDensity(bandwidth=0.1).fit(X)
    expected = model.score_samples(queries)
    X[:] = 0
    with thread_limit(1):
        np.testing.assert_array_equal(model.score_samples(queries), expected)


@every_kernel
def test_distances_that_overflow_give_no_nan(kernel, rng):
    model = KernelDensity(kernel=kernel).fit(rng.normal(size=(500, 2)))
    assert (model.score_samples([[1e200, 0], [-1e308, 1e308]]) < -1e299).all()


def test_bad_input_is_named():
    with pytest.raises(ValueError, match="Tenfold supports nothing else"):
        KernelDensity(metric="haversine").fit([[0.0, 0.0]])
    with pytest.raises(ValueError, match="Scale the columns"):
        KernelDensity(bandwidth=1e-200).fit([[0.0]])
    with pytest.raises(ValueError, match="Draw it in parts"):
        KernelDensity().fit([[0.0]]).sample(10**13)
