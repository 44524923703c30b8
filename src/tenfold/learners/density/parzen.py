"""KernelDensity."""

from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.utils import check_random_state

from tenfold.core import params
from tenfold.core.arrays import Array
from tenfold.core.checks import check_fitted
from tenfold.core.derived import derived
from tenfold.core.memory import refuse_too_large
from tenfold.learners.density.bandwidth import best_bandwidth
from tenfold.learners.density.base import Density
from tenfold.learners.density.sums import WindowSums
from tenfold.learners.density.windows import NAMES, Window

_LEAST_TOLERANCE = 1e-10


class KernelDensity(Density):
    """The Parzen estimator. For a bandwidth h in d dimensions,

        p(x) = Σ weightᵢ k(‖x - xᵢ‖ / h) / (c hᵈ Σ weightᵢ)

    where c makes each term integrate to one, and k(u) is

        gaussian     exp(-u² / 2)     tophat        1          linear  1 - u
        exponential  exp(-u)          epanechnikov  1 - u²     cosine  cos(π u / 2)

    The last four are 0 from u = 1 on. The first two give a finite log density everywhere.
    Sampling and saving read the training rows, which are not copied, so do not change them.

    Parameters
    ----------
    bandwidth : float, "scott", "silverman" or "cv", default=1.0
        For n rows, "scott" is n^(-1 / (d + 4)) and "silverman" is (n (d + 2) / 4)^(-1 / (d + 4));
        both suit standardised columns. "cv" maximises the likelihood of each row under the rows
        that differ from it, at any scale; an outlier widens it.
    kernel : str, default="gaussian"
    metric : "euclidean" or "l2", default="euclidean"
    rtol : float, default=0
        The relative error allowed in a density, for speed. At least 1e-10 is always allowed.
    algorithm, atol, breadth_first, leaf_size
        Hints, with no effect on the model.

    Attributes
    ----------
    bandwidth_ : float
    """

    _rules: ClassVar = {
        "bandwidth": params.POSITIVE | params.one_of("scott", "silverman", "cv"),
        "algorithm": params.one_of("auto", "ball_tree", "kd_tree"),
        "kernel": params.one_of(*NAMES),
        "metric": params.only("euclidean", "l2"),
        "atol": params.NON_NEGATIVE,
        "rtol": params.NON_NEGATIVE,
        "breadth_first": params.FLAG,
        "leaf_size": params.integer(1),
        "metric_params": params.only(None) | params.Rule(lambda x: x == {}, "an empty dict"),
    }

    def __init__(
        self,
        *,
        bandwidth: float | str = 1.0,
        algorithm: str = "auto",
        kernel: str = "gaussian",
        metric: str = "euclidean",
        atol: float = 0,
        rtol: float = 0,
        breadth_first: bool = True,
        leaf_size: int = 40,
        metric_params: dict | None = None,
    ) -> None:
        self.bandwidth = bandwidth
        self.algorithm = algorithm
        self.kernel = kernel
        self.metric = metric
        self.atol = atol
        self.rtol = rtol
        self.breadth_first = breadth_first
        self.leaf_size = leaf_size
        self.metric_params = metric_params

    def fit(self, X: ArrayLike, y: object = None, sample_weight: ArrayLike | None = None) -> Self:
        """Arrange the rows of X, of shape (n_rows, n_features), and settle the bandwidth."""
        self._points, self._weights = self._training_rows(X, sample_weight)
        (n, d), sums = self._points.shape, self._sums()
        if self.bandwidth == "cv":
            bandwidth = best_bandwidth(self._points, self._weights, sums, self.kernel)
        elif isinstance(self.bandwidth, str):
            bandwidth = (n if self.bandwidth == "scott" else n * (d + 2) / 4) ** (-1 / (d + 4))
        else:
            bandwidth = self.bandwidth
        self.bandwidth_ = Window.named(self.kernel, bandwidth).bandwidth
        return self

    def sample(self, n_samples: int = 1, random_state: Any = None) -> Array:
        """Rows drawn from the density, of shape (n_samples, n_features)."""
        check_fitted(self, "bandwidth_")
        params.integer(0).check("n_samples", n_samples, "KernelDensity.sample")
        (n, d), rng = self._points.shape, check_random_state(random_state)
        refuse_too_large(24.0 * n_samples * (d + 1), "The sample", "Draw it in parts.")
        ends = np.arange(1, n + 1) if self._weights is None else self._weights.cumsum()
        centres = ends.searchsorted(rng.random_sample(n_samples) * ends[-1])
        return self._points[centres] + self._window().draw(rng, n_samples, d)

    def _log_density(self, X: Array) -> Array:
        window = self._window()
        logs = self._sums().log_means(X, window, max(self.rtol, _LEAST_TOLERANCE))
        logs -= window.log_integral(X.shape[1])
        return logs

    def _window(self) -> Window:
        check_fitted(self, "bandwidth_")
        return Window.named(self.kernel, self.bandwidth_)

    def _sums(self) -> WindowSums:
        return derived(self, WindowSums, self._points, self._weights)
