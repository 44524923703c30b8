import numpy as np
import pytest
from scipy import sparse
from sklearn.base import clone, is_classifier

from tenfold import ElasticNet, Lasso, LinearSVC, LogisticRegression, RidgeCV


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("shape", [(1400, 200), (200, 1400)])
@pytest.mark.parametrize(
    "model",
    [
        Lasso(0.02),
        ElasticNet(0.02),
        RidgeCV(),
        LogisticRegression(C=0.5, l1_ratio=1),
        LinearSVC("l1", C=0.1),
    ],
    ids=repr,
)
def test_moving_a_column_far_away_changes_only_the_intercept(model, shape, rng):
    X = rng.normal(size=shape) * (rng.random(shape) < 0.05)
    X[:, :2], weight = rng.normal(size=(len(X), 2)), rng.integers(0, 3, len(X))
    y = X[:, :5].sum(axis=1) + rng.normal(size=len(X))
    y = y > 0 if is_classifier(model) else y
    far = sparse.csr_array(X + 1e8 * (np.arange(shape[1]) < 2))
    near, moved = (clone(model).fit(rows, y, sample_weight=weight) for rows in (X, far))
    np.testing.assert_allclose(moved.coef_, near.coef_, atol=2e-3)
    scores = far @ moved.coef_.T + moved.intercept_
    np.testing.assert_allclose(scores, X @ near.coef_.T + near.intercept_, atol=1e-2)
