"""Scores and curves, with scikit-learn's names and arguments. Ties and weights are handled."""

from tenfold.metrics.classification import (
    accuracy_score,
    confusion_matrix,
    f1_score,
    precision_recall_fscore_support,
    precision_score,
    recall_score,
)
from tenfold.metrics.clustering import adjusted_rand_score, silhouette_samples, silhouette_score
from tenfold.metrics.losses import hinge_loss, log_loss
from tenfold.metrics.ranking import (
    auc,
    average_precision_score,
    precision_at_k,
    precision_recall_curve,
    roc_auc_score,
    roc_curve,
)
from tenfold.metrics.regression import (
    mean_absolute_error,
    mean_squared_error,
    r2_score,
    root_mean_squared_error,
)

__all__ = [
    "accuracy_score",
    "adjusted_rand_score",
    "auc",
    "average_precision_score",
    "confusion_matrix",
    "f1_score",
    "hinge_loss",
    "log_loss",
    "mean_absolute_error",
    "mean_squared_error",
    "precision_at_k",
    "precision_recall_curve",
    "precision_recall_fscore_support",
    "precision_score",
    "r2_score",
    "recall_score",
    "roc_auc_score",
    "roc_curve",
    "root_mean_squared_error",
    "silhouette_samples",
    "silhouette_score",
]
