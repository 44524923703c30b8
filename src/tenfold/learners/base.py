"""scikit-learn's mixins, scoring with Tenfold's own metrics."""

from numpy.typing import ArrayLike
from sklearn.base import ClassifierMixin, RegressorMixin

from tenfold.metrics import accuracy_score, r2_score
from tenfold.remote.collections import answers_here


class Classifier(ClassifierMixin):
    def score(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> float:
        """The accuracy of `predict`."""
        predicted, y, sample_weight = answers_here(self, "predict", X, y, sample_weight)
        return accuracy_score(y, predicted, sample_weight=sample_weight)


class Regressor(RegressorMixin):
    def score(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> float:
        """The R² of `predict`."""
        predicted, y, sample_weight = answers_here(self, "predict", X, y, sample_weight)
        return r2_score(y, predicted, sample_weight=sample_weight)
