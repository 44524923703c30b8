import itertools
import warnings

import numpy as np
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st
from sklearn import metrics as theirs
from sklearn.exceptions import UndefinedMetricWarning

from tenfold import metrics as ours


@st.composite
def samples(draw, n_classes=2):
    """Labels, scores full of ties, and weights that may be None or hold zeros."""
    rng, n = np.random.default_rng(draw(st.integers(0, 10**6))), draw(st.integers(6, 60))
    y = np.append(rng.integers(n_classes, size=n - n_classes), np.arange(n_classes))
    scores = rng.integers(1, draw(st.sampled_from([3, 8, 1000])), size=(n, n_classes)).astype(float)
    weight = np.append(rng.integers(4, size=n - n_classes) / 2, np.ones(n_classes))
    return y, scores / scores.sum(axis=1, keepdims=True), draw(st.sampled_from([None, weight]))


def agree(name, *args, **kwargs):
    with warnings.catch_warnings(action="ignore"):
        got, expected = getattr(ours, name)(*args, **kwargs), getattr(theirs, name)(*args, **kwargs)
    for a, b in zip(got, expected, strict=True) if isinstance(got, tuple) else [(got, expected)]:
        assert np.shape(a) == np.shape(b)
        assert a is b is None or np.allclose(a, b, rtol=1e-10, atol=1e-12, equal_nan=True), (
            name,
            kwargs,
        )


@given(samples())
def test_binary_scores_and_curves(sample):
    y, scores, weight = sample
    for name in ("roc_auc_score", "average_precision_score", "log_loss", "hinge_loss"):
        agree(name, y, scores[:, 1], sample_weight=weight)
    agree("roc_auc_score", y, scores[:, 1], sample_weight=weight, max_fpr=0.3)
    for name, drop in itertools.product(("roc_curve", "precision_recall_curve"), (True, False)):
        agree(name, y, scores[:, 1], sample_weight=weight, drop_intermediate=drop)
    words = np.array(["no", "yes"])
    for name in ("precision_score", "recall_score", "f1_score"):
        agree(name, words[y], words[scores.argmax(axis=1)], pos_label="no", sample_weight=weight)


@given(samples(n_classes=4))
def test_multiclass_scores(sample):
    y, scores, weight = sample
    predicted = scores.argmax(axis=1) * 2
    for name in ("log_loss", "hinge_loss", "average_precision_score"):
        agree(name, y, scores, sample_weight=weight)
    for average in ("macro", "weighted", "micro", None):
        agree("roc_auc_score", y, scores, multi_class="ovr", average=average, sample_weight=weight)
        for zero, labels in ((0, None), (np.nan, [3, 9, 0])):
            options = {"average": average, "zero_division": zero, "labels": labels}
            agree("precision_recall_fscore_support", y, predicted, sample_weight=weight, **options)
    agree("roc_auc_score", y, scores, multi_class="ovo", average="weighted")
    agree("accuracy_score", y, predicted, sample_weight=weight)
    for beta in (0, 2, np.inf):
        agree("precision_recall_fscore_support", y, predicted, beta=beta)
    for normalize, labels in ((None, None), ("true", [3, 9, 0]), ("pred", None), ("all", None)):
        agree(
            "confusion_matrix",
            y,
            predicted,
            sample_weight=weight,
            normalize=normalize,
            labels=labels,
        )


@given(samples(n_classes=3), st.sampled_from(["uniform_average", "raw_values", [1, 2, 3]]))
def test_regression_scores(sample, multioutput):
    y, scores, weight = sample
    truth = y[:, None] + scores[::-1]
    for name in (
        "mean_absolute_error",
        "mean_squared_error",
        "root_mean_squared_error",
        "r2_score",
    ):
        agree(name, truth, scores, sample_weight=weight, multioutput=multioutput)
        agree(name, y, scores[:, 0], sample_weight=weight)


@given(samples())
def test_roc_auc_counts_ordered_pairs(sample):
    y, scores, _ = sample
    differences = scores[y == 1, 1][:, None] - scores[y == 0, 1]
    assert ours.roc_auc_score(y, scores[:, 1]) == pytest.approx(
        np.mean(np.sign(differences) + 1) / 2
    )


@given(
    st.lists(st.tuples(st.booleans(), st.integers(0, 2)), min_size=1, max_size=6), st.integers(1, 6)
)
def test_precision_at_k_is_the_mean_over_all_ways_to_break_ties(rows, k):
    assume(k <= len(rows))
    orders = (sorted(order, key=lambda row: -row[1]) for order in itertools.permutations(rows))
    expected = np.mean([[row[0] for row in order[:k]] for order in orders])
    assert ours.precision_at_k(*zip(*rows, strict=True), k) == pytest.approx(expected)


def test_large_input_takes_the_threaded_path(rng):
    y = rng.random(200_000) < 0.2
    agree("roc_auc_score", y, (y + rng.normal(size=len(y))).astype(np.float32))


def test_a_row_of_weight_zero_does_not_make_a_constant_target_vary():
    assert (
        ours.r2_score([0.8, 0.1, 0.1, 0.1], [0.8, 0.1, 0.8, 0.8], sample_weight=[0, 2, 0, 3]) == 0
    )


def test_undefined_scores_warn():
    with pytest.warns(UndefinedMetricWarning):
        assert np.isnan(ours.roc_auc_score([1, 1], [0.2, 0.4]))
    with pytest.warns(UndefinedMetricWarning):
        assert ours.precision_score([0, 1], [0, 0]) == 0
    options = {"multi_class": "ovo", "average": "weighted", "labels": [0, 1, 2]}
    with pytest.warns(UndefinedMetricWarning):
        assert np.isnan(ours.roc_auc_score([1, 1], np.eye(3)[:2], **options))


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: ours.accuracy_score([0, 1], [0]), "2 rows"),
        (lambda: ours.accuracy_score([0, 1], [0.2, 0.9]), "continuous"),
        (lambda: ours.accuracy_score([0, 1], ["0", "1"]), "strings"),
        (lambda: ours.roc_auc_score([0, 1], [0.2, np.nan]), "NaN"),
        (lambda: ours.roc_curve(["a", "b"], [0.2, 0.3]), "pos_label"),
        (lambda: ours.f1_score([0, 1, 2], [0, 1, 2]), "average"),
        (lambda: ours.log_loss([0, 1], [0.2, 1.3]), "probabilities"),
        (lambda: ours.mean_squared_error([1], [1], sample_weight=[-1]), "negative"),
        (lambda: ours.r2_score([1, 2], [1, 2], multioutput=[1, 2]), "2 weights"),
        (lambda: ours.f1_score([0, 1], [0, 0], zero_division=7), "zero_division"),
        (lambda: ours.precision_recall_fscore_support([0, 1], [0, 1], beta=-1), "beta"),
        (lambda: ours.auc([0, 1], np.eye(2)), "one number"),
    ],
)
def test_bad_input(call, message):
    with pytest.raises(ValueError, match=message):
        call()
