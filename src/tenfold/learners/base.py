"""scikit-learn's mixins, scoring with Tenfold's own metrics."""

from numpy.typing import ArrayLike
from sklearn.base import ClassifierMixin, RegressorMixin

from tenfold.metrics import accuracy_score, r2_score


class Classifier(ClassifierMixin):
    def score(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> float:
        """The accuracy of `predict`."""
        return accuracy_score(y, self.predict(X), sample_weight=sample_weight)


class Regressor(RegressorMixin):
    def score(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> float:
        """The R² of `predict`."""
        return r2_score(y, self.predict(X), sample_weight=sample_weight)
