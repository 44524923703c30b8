"""Normal classes that each have their own covariance."""

from typing import Any, ClassVar

import numpy as np
from numpy.typing import ArrayLike

from tenfold.core import params
from tenfold.core.arrays import Array
from tenfold.core.checks import check_features, refuse_non_finite
from tenfold.core.derived import derived
from tenfold.core.scatter import centred_blocks
from tenfold.core.shards import Rows, row_ranges
from tenfold.learners.bayes.covariances import (
    ROUNDING,
    Covariances,
)
from tenfold.learners.bayes.normal_classes import NormalClasses
from tenfold.learners.principal.solvers import all_axes
from tenfold.native.blas import serial_blas
from tenfold.native.jit import kernel
from tenfold.native.simd import add_any_order
from tenfold.native.threads import parallel_map

_PRODUCT_CELLS, _FEWEST_BLOCK_ROWS = 1 << 16, 128


class QuadraticDiscriminantAnalysis(NormalClasses):
    """Normal classes, each with its own covariance Σ:

        log p(x | class) = -½ [(x - μ)ᵀΣ⁻¹(x - μ) + log det 2πΣ]

    Parameters
    ----------
    reg_param : float from 0 to 1, default=0
        Σ becomes (1 - reg_param) Σ + reg_param I. Collinear columns, and classes with fewer rows
        than columns, need this or `shrinkage`.
    tol : float, default=1e-4
        A class is refused if its variance in some direction is at most this, and the other
        columns also explain all but this share of one column's variance.
    store_covariance : bool, default=False
    shrinkage, priors, covariance_estimator
        As in `LinearDiscriminantAnalysis`.
    solver
        A hint, with no effect on the model.

    Attributes
    ----------
    classes_, priors_, means_
    rotations_, scalings_, covariance_ : lists with each class's axes, variances along them, and Σ
    """

    _rules: ClassVar = NormalClasses._rules | {
        "solver": params.one_of("svd", "eigen"),
        "reg_param": params.number(0, 1, "[]"),
    }

    def __init__(
        self,
        *,
        solver: str = "svd",
        shrinkage: float | str | None = None,
        priors: ArrayLike | None = None,
        reg_param: float = 0.0,
        store_covariance: bool = False,
        tol: float = 1e-4,
        covariance_estimator: Any = None,
    ) -> None:
        self.solver = solver
        self.shrinkage = shrinkage
        self.priors = priors
        self.reg_param = reg_param
        self.store_covariance = store_covariance
        self.tol = tol
        self.covariance_estimator = covariance_estimator

    def decision_function(self, X: ArrayLike) -> Array:
        """The log odds of `classes_[1]`, or with more classes the joint log density without 2π."""
        joint = self.predict_joint_log_proba(X)
        if len(self.classes_) == 2:
            return joint[:, 1] - joint[:, 0]
        return joint + self.n_features_in_ * np.log(2 * np.pi) / 2

    def _learn(self, covariances: Covariances, classes: Array) -> None:
        covariances.refuse_too_many(2 * len(classes) + 4)

        def describe(k: int) -> tuple[Array, Array, Array | None, bool]:
            covariance = (1 - self.reg_param) * covariances.of_class(k)
            covariance[np.diag_indices_from(covariance)] += self.reg_param
            variances, axes = all_axes(covariance)
            stored = covariance if self.store_covariance else None
            return variances, axes.T.copy(), stored, self._invertible(covariance, variances, axes)

        described = parallel_map(describe, range(len(classes)))
        self.scalings_, self.rotations_, matrices, usable = map(list, zip(*described, strict=True))
        if not all(usable):
            k = usable.index(False)
            raise np.linalg.LinAlgError(
                f"The covariance matrix of class {classes[k]} is not full rank: in its "
                f"{covariances.sizes[k]:.0f} rows, some of the {self.means_.shape[1]} columns are "
                "constant or follow from the others. Raise reg_param, say to 0.01."
            )
        if self.store_covariance:
            self.covariance_ = matrices

    def _invertible(self, covariance: Array, variances: Array, axes: Array) -> bool:
        with np.errstate(all="ignore"):
            unexplained = 1 / (covariance.diagonal() * (1 / variances @ axes**2))
        least = max(ROUNDING, self.tol if variances[-1] <= self.tol else 0)
        return bool(covariance.diagonal().all() and (unexplained > least).all())

    def _log_likelihoods(self, X: ArrayLike) -> Array:
        matrix = check_features(self, X, reset=False)
        state = self.means_, *self.rotations_, *self.scalings_
        centre, whiteners, targets, peaks = derived(self, _whitening, *state)
        out = np.empty((len(matrix), len(peaks)))
        length = max(_PRODUCT_CELLS // targets.size, _FEWEST_BLOCK_ROWS)

        def fill(span: tuple[int, int]) -> None:
            blocks = centred_blocks(Rows(matrix, *span, None, None), centre, np.float64, length)
            for start, block in zip(range(*span, length), blocks, strict=True):
                whitened = (block @ whiteners).reshape(len(block), *targets.shape)
                _log_densities(whitened, targets, peaks, out[start : start + len(block)])

        with serial_blas, np.errstate(invalid="ignore", over="ignore"):
            parallel_map(fill, row_ranges(len(matrix), targets.size))
            refuse_non_finite(matrix, out.sum())
        return out


def _whitening(means: Array, *axes_and_variances: Array) -> tuple[Array, Array, Array, Array]:
    """A centre; every class's whitener, side by side; its whitened mean; its log density there."""
    axes, variances = map(
        np.array, (axes_and_variances[: len(means)], axes_and_variances[len(means) :])
    )
    centre, whiteners = means.mean(axis=0), axes / np.sqrt(variances)[:, None]
    targets = np.ascontiguousarray(np.einsum("ki,kij->kj", means - centre, whiteners))
    peaks = -np.log(2 * np.pi * variances).sum(axis=1) / 2
    return centre, np.hstack(list(whiteners)), targets, peaks.reshape(len(targets))


@kernel
def _log_densities(whitened: Array, targets: Array, peaks: Array, out: Array) -> None:
    for row in range(len(out)):
        for k in range(len(targets)):
            values, target, squares = whitened[row, k], targets[k], 0.0
            for axis in range(len(target)):
                gap = values[axis] - target[axis]
                squares = add_any_order(squares, gap * gap)
            out[row, k] = peaks[k] - squares / 2
