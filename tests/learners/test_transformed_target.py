import numpy as np
import pytest
from sklearn import compose, kernel_approximation
from sklearn.metrics.pairwise import rbf_kernel

from tenfold import GridSearchCV, Nystroem, Ridge, StandardScaler, TransformedTargetRegressor


@pytest.mark.parametrize(
    "how",
    [
        {"transformer": StandardScaler()},
        {"func": np.log, "inverse_func": np.exp},
        {"func": np.log, "inverse_func": lambda y: np.exp(y).ravel()},
    ],
)
def test_it_agrees_with_scikit_learn_also_along_a_path(how, rng):
    X = rng.normal(size=(80, 3))
    y, grid = np.exp(X[:, 0] + rng.normal(0, 0.1, 80)), {"regressor__alpha": [30, 1, 0.01]}
    ours, theirs = (
        GridSearchCV(cls(Ridge(), **how), grid).fit(X, y)
        for cls in (TransformedTargetRegressor, compose.TransformedTargetRegressor)
    )
    np.testing.assert_allclose(*(each.cv_results_["mean_test_score"] for each in (ours, theirs)))
    np.testing.assert_allclose(ours.predict(X), theirs.predict(X))


def test_a_transformation_that_is_not_undone_is_refused():
    with pytest.raises(ValueError, match="does not give y"):
        TransformedTargetRegressor(func=np.square, inverse_func=np.sqrt).fit([[0], [1]], [-1, 2])


def test_landmarks_approximate_the_kernel(rng):
    X = rng.normal(size=(300, 2))
    errors = []
    for cls in (Nystroem, kernel_approximation.Nystroem):
        mapped = cls(gamma=0.2, n_components=60, random_state=0).fit_transform(X)
        errors.append(abs(mapped @ mapped.T - rbf_kernel(X, gamma=0.2)).mean())
    assert errors[0] < min(1e-3, 10 * errors[1])
