import numpy as np
import pytest
from scipy.spatial.distance import cdist
from sklearn.mixture import GaussianMixture

import tenfold
from tenfold import (
    DensityClassifier,
    GridSearchCV,
    HistogramDensity,
    KernelDensity,
    KNeighborsDensity,
    TreeDensity,
)

BOUNDED = [KernelDensity(kernel="tophat"), HistogramDensity(), TreeDensity()]
DENSITIES = [None, KNeighborsDensity(), *BOUNDED]


def blobs(rng, n_rows=600):
    y = rng.choice(3, n_rows, p=[0.6, 0.3, 0.1])
    return rng.normal(size=(n_rows, 2)) + 4 * np.eye(3, 2)[y], y


@pytest.mark.parametrize("priors", [None, "uniform", [0.2, 0, 0.8]])
def test_it_is_bayes_rule_on_parzen_windows(priors, rng):
    (X, y), (queries, _) = blobs(rng), blobs(rng, 50)
    weight = rng.random(len(y))
    joint = np.exp(-cdist(queries, X, "sqeuclidean") / 2) @ (np.eye(3)[y] * weight[:, None])
    if priors is not None:
        joint *= (1 if priors == "uniform" else priors) / np.bincount(y, weight)
    model = DensityClassifier(priors=priors).fit(X, y, weight)
    np.testing.assert_allclose(model.predict_proba(queries), joint / joint.sum(1, keepdims=True))


@pytest.mark.parametrize("density", DENSITIES)
def test_every_density_classifies_and_is_saved(density, rng, tmp_path):
    (X, y), held = blobs(rng), blobs(rng)
    X[0], y[0] = -9, 3
    tenfold.save(DensityClassifier(density).fit(X, y), tmp_path / "model")
    model = tenfold.load(tmp_path / "model")
    assert model.score(*held) > 0.85
    assert model.predict(X[:1]) == 3


@pytest.mark.parametrize("density", BOUNDED)
def test_a_point_that_no_class_covers_gets_the_priors(density, rng):
    X, y = blobs(rng)
    shares = DensityClassifier(density).fit(X, y).predict_proba([[50.0, 50.0]])
    np.testing.assert_allclose(shares[0], np.bincount(y) / len(y))


def test_a_class_without_weight_is_never_predicted(rng, tmp_path):
    X, y = blobs(rng)
    tenfold.save(DensityClassifier(priors="uniform").fit(X, y, y != 1), tmp_path / "model")
    assert not tenfold.load(tmp_path / "model").predict_proba(X)[:, 1].any()


def test_the_default_density_can_be_tuned(rng):
    search = GridSearchCV(DensityClassifier(), {"density__bandwidth": [100, 0.7]}, cv=3)
    assert search.fit(*blobs(rng)).best_estimator_.densities_[0].bandwidth_ == 0.7


def test_a_density_from_elsewhere_serves(rng):
    assert DensityClassifier(GaussianMixture()).fit(*blobs(rng)).score(*blobs(rng)) > 0.9


def test_bad_input_is_named(rng):
    X, y = blobs(rng, 60)
    with pytest.raises(ValueError, match="KNeighborsDensity takes no sample_weight"):
        DensityClassifier(KNeighborsDensity()).fit(X, y, rng.random(60))
    with pytest.raises(ValueError, match="Lower n_neighbors"):
        DensityClassifier(KNeighborsDensity(61)).fit(X, y)
    with pytest.raises(ValueError, match="2 priors for 3 classes"):
        DensityClassifier(priors=[0.5, 0.5]).fit(X, y)
