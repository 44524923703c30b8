"""What linear and quadratic discriminant analysis share: each class is a multivariate normal."""

from abc import abstractmethod
from typing import Any, ClassVar, Self

from numpy.typing import ArrayLike

from tenfold.core import params
from tenfold.core.arrays import Array
from tenfold.core.checks import check_features, check_target
from tenfold.core.labels import encode_classes
from tenfold.learners.bayes.covariances import Covariances
from tenfold.learners.bayes.rule import BayesClassifier, class_priors, log_of
from tenfold.learners.bayes.spreads import class_spreads
from tenfold.learners.linear.base import refuse_one_class
from tenfold.native.blas import serial_blas


class NormalClasses(BayesClassifier):
    _rules: ClassVar[dict[str, params.Rule]] = {
        "shrinkage": params.one_of(None, "auto") | params.number(0, 1, "[]"),
        "priors": params.ARRAY | params.NONE,
        "store_covariance": params.FLAG,
        "tol": params.NON_NEGATIVE,
        "covariance_estimator": params.NONE
        | params.Rule(lambda x: hasattr(x, "fit"), "an estimator of covariance"),
    }

    shrinkage: float | str | None
    priors: ArrayLike | None
    covariance_estimator: Any

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        """Learn from dense X of shape (n_rows, n_features) and the labels y."""
        params.check_params(self, self._rules)
        if self.covariance_estimator is not None and self.shrinkage:
            raise ValueError("Give either covariance_estimator or shrinkage, not both.")
        for stale in ("classes_", "covariance_"):
            self.__dict__.pop(stale, None)
        matrix = check_features(self, X, reset=True)
        classes, codes = encode_classes(check_target(self, y, len(matrix), numeric=False))
        refuse_one_class(self, classes)
        spread = class_spreads(matrix, codes, None, len(classes))
        self.priors_ = class_priors(self.priors, spread.weight[:, 0], rescale=True)
        self.means_ = spread.mean
        covariances = Covariances(matrix, codes, spread, self.shrinkage, self.covariance_estimator)
        with serial_blas:
            self._learn(covariances, classes)
        self.classes_ = classes
        return self

    @abstractmethod
    def _learn(self, covariances: Covariances, classes: Array) -> None: ...

    def _log_priors(self) -> Array:
        return log_of(self.priors_)
