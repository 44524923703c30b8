import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse, special
from sklearn import naive_bayes
from sklearn.base import clone

from tenfold import BernoulliNB, CategoricalNB, GaussianNB, MultinomialNB
from tenfold.learners.bayes.rule import BayesClassifier

ALL = [GaussianNB, MultinomialNB, BernoulliNB, CategoricalNB]
METHODS = ["predict_joint_log_proba", "predict_log_proba", "predict_proba"]


def counts(rng, n_rows=300, width=7, n_classes=5):
    y = np.arange(n_rows) % n_classes
    return rng.poisson(rng.uniform(0.3, 3, (n_classes, width))[y]), np.array(list("abcdefg"))[y]


def assert_same(ours, theirs, X):
    for name, expected in vars(theirs).items():
        if name.endswith("_") and name not in ("classes_", "epsilon_"):
            join = np.hstack if isinstance(expected, list) else np.asarray
            assert_allclose(join(getattr(ours, name)), join(expected), atol=1e-8, err_msg=name)
    for method in METHODS:
        assert_allclose(getattr(ours, method)(X), getattr(theirs, method)(X), atol=1e-6)
    assert_array_equal(ours.predict(X), theirs.predict(X))


class Given(BayesClassifier):
    """Its input is its log likelihoods."""

    def fit(self, priors):
        self.classes_, self.priors_ = np.arange(len(priors)), np.array(priors)
        return self

    def _log_likelihoods(self, X):
        return np.array(X)

    def _log_priors(self):
        return special.xlogy(1, self.priors_)


def test_the_rule_is_the_softmax_of_the_joint(rng):
    scores = rng.normal(size=(100_000, 3)) * 500
    model, joint = Given().fit([0.2, 0.3, 0.5]), scores + np.log([0.2, 0.3, 0.5])
    assert_allclose(model.predict_proba(scores), special.softmax(joint, axis=1), atol=1e-12)
    assert_allclose(model.predict_log_proba(scores), special.log_softmax(joint, 1), atol=1e-12)
    assert_array_equal(model.predict(scores), joint.argmax(axis=1))


def test_uncovered_points_get_the_priors_and_spikes_share_by_them():
    model, inf = Given().fit([0, 0.1, 0.3, 0.6]), np.inf
    scores = [[-inf] * 4, [0, -inf, -inf, -inf], [inf, inf, inf, 0], [inf, 0, 0, -inf]]
    expected = [model.priors_] * 2 + [[0, 0.25, 0.75, 0]] * 2
    assert_allclose(model.predict_proba(scores), expected)
    assert model.predict(scores).tolist() == [3, 3, 2, 2]
    assert not np.isnan(model.predict_joint_log_proba(scores)).any()


@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize(("n_rows", "order"), [(300, "C"), (40_000, "C"), (40_000, "F")])
@pytest.mark.parametrize("cls", ALL)
def test_it_matches_scikit_learn(cls, n_rows, order, weighted, rng):
    X, y = counts(rng, n_rows, 15)
    X = np.asarray(X, order=order)
    weight = rng.integers(0, 4, n_rows) / 2 if weighted else None
    theirs = getattr(naive_bayes, cls.__name__)().fit(X, y, weight)
    assert_same(cls().fit(X, y, weight), theirs, X)


@pytest.mark.parametrize(
    "model",
    [
        GaussianNB(priors=[0.1, 0.1, 0.2, 0.2, 0.4], var_smoothing=0.1),
        MultinomialNB(alpha=np.arange(1.0, 8), fit_prior=False),
        MultinomialNB(class_prior=[1, 2, 3, 4, 5]),
        BernoulliNB(alpha=0.1, binarize=1.5),
        CategoricalNB(alpha=0.3, min_categories=20),
    ],
)
def test_parameters_mean_what_they_do_in_scikit_learn(model, rng):
    X, y = counts(rng)
    theirs = getattr(naive_bayes, type(model).__name__)(**model.get_params())
    assert_same(clone(model).fit(X, y), theirs.fit(X, y), X)


@pytest.mark.parametrize("convert", [sparse.csr_matrix, sparse.csc_array])
@pytest.mark.parametrize("n_rows", [50, 30_000])
@pytest.mark.parametrize("cls", [MultinomialNB, BernoulliNB])
def test_sparse_input_matches_dense(cls, n_rows, convert, rng):
    X, y = counts(rng, n_rows, 30)
    X[::7] = 0
    model = cls().fit(convert(X), y)
    assert_allclose(model.predict_log_proba(convert(X)), cls().fit(X, y).predict_log_proba(X), 1e-6)


@pytest.mark.parametrize("cls", ALL)
def test_batches_add_up_to_one_fit(cls, rng):
    X, y = counts(rng)
    model = cls()
    for rows in np.array_split(np.argsort(y), 9):
        model.partial_fit(X[rows], y[rows], classes=list("edcba"))
    assert_same(model, cls().fit(X, y), X)
    with pytest.raises(ValueError, match="not among the classes"):
        model.partial_fit(X[:1], ["z"])


def test_means_may_dwarf_the_spread(rng):
    X, y = counts(rng, 50_000, 12)
    assert_allclose(GaussianNB().fit(X + 1.7e9, y).var_, GaussianNB().fit(X, y).var_, rtol=1e-7)


@pytest.mark.parametrize(
    ("model", "X", "point"),
    [
        (GaussianNB(), [[1], [1], [1]], [1e9]),
        (MultinomialNB(alpha=0), [[1, 0], [1, 0], [0, 1]], [3, 1]),
        (BernoulliNB(alpha=0), [[1, 0], [1, 0], [0, 1]], [0, 0]),
        (CategoricalNB(alpha=0), [[1, 0], [1, 0], [0, 1]], [1, 1]),
    ],
)
def test_a_point_that_no_class_covers_gets_the_priors(model, X, point):
    assert_allclose(model.fit(X, [0, 0, 1]).predict_proba([point]), [[2 / 3, 1 / 3]])
    assert model.predict_proba(X)[0, 0] > 0.6


@pytest.mark.parametrize("priors", [[1], [0.5, 0.6], [-1, 2], [np.nan, 1]])
def test_bad_priors_are_refused(priors):
    with pytest.raises(ValueError, match="riors"):
        GaussianNB(priors=priors).fit([[0], [1]], [0, 1])


def test_codes_out_of_range_are_refused():
    with pytest.raises(ValueError, match="min_categories"):
        CategoricalNB().fit([[0], [1]], [0, 1]).predict([[2]])
    with pytest.raises(ValueError, match="Number each column"):
        CategoricalNB().fit([[0], [1e15]], [0, 1])


@pytest.mark.parametrize("cls", ALL)
def test_an_attribute_of_the_wrong_shape_is_refused(cls, rng):
    X, y = counts(rng)
    model, narrow = cls().fit(X, y), cls().fit(X[:, :3], y)
    name = "theta_" if cls is GaussianNB else "feature_log_prob_"
    setattr(model, name, getattr(narrow, name))
    with pytest.raises(ValueError, match=name):
        model.predict(X)
