import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy import sparse
from sklearn import model_selection as theirs
from sklearn.exceptions import FitFailedWarning
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.svm import SVC

import tenfold
from tenfold.core.paths import Step
from tenfold.selection.path_search import best_on_path


@pytest.fixture
def data(rng):
    X = rng.normal(size=(150, 4))
    return X, (X[:, 0] + rng.normal(size=150) > 0).astype(int)


@pytest.mark.parametrize(
    "cv",
    [
        None,
        3,
        theirs.GroupKFold(3),
        theirs.TimeSeriesSplit(3),
        theirs.ShuffleSplit(2, random_state=0),
    ],
)
@pytest.mark.filterwarnings("ignore:The groups parameter")
def test_scores_are_scikit_learns(cv, data, rng):
    model = make_pipeline(tenfold.StandardScaler(), tenfold.LogisticRegression())
    options = {
        "cv": cv,
        "groups": np.arange(150) % 7,
        "scoring": [
            "accuracy",
            "roc_auc",
            "neg_log_loss",
            "f1_macro",
            "average_precision",
            "balanced_accuracy",
        ],
        "params": {"logisticregression__sample_weight": rng.random(150)},
        "return_train_score": True,
    }
    got, expected = (
        tenfold.cross_validate(model, *data, **options),
        theirs.cross_validate(model, *data, **options),
    )
    assert got.keys() == expected.keys()
    for key in got.keys() - {"fit_time", "score_time"}:
        np.testing.assert_allclose(got[key], expected[key], err_msg=key)


@pytest.mark.parametrize(
    "container", [pd.DataFrame, pl.DataFrame, sparse.coo_array, np.ndarray.tolist]
)
def test_any_container(container, data):
    X, y = data
    expected = theirs.cross_val_score(tenfold.Ridge(), X, y)
    np.testing.assert_allclose(
        tenfold.cross_val_score(tenfold.Ridge(), container(X), pd.Series(y, y[::-1])), expected
    )


def test_another_librarys_estimator_with_a_kernel_matrix(data):
    model, gram = SVC(kernel="precomputed"), data[0] @ data[0].T
    np.testing.assert_allclose(
        tenfold.cross_val_score(model, gram, data[1]), theirs.cross_val_score(model, gram, data[1])
    )


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("method", ["predict", "predict_proba"])
def test_predictions_come_back_in_row_order_even_if_a_fold_lacks_a_class(method, data):
    X, y = data[0], np.append(-1, data[1][1:])
    options = {"cv": theirs.KFold(4, shuffle=True, random_state=0), "method": method}
    expected = theirs.cross_val_predict(tenfold.LogisticRegression(), X, y, **options)
    np.testing.assert_allclose(
        tenfold.cross_val_predict(tenfold.LogisticRegression(), X, y, **options), expected
    )


def test_predictions_need_a_partition(data):
    with pytest.raises(ValueError, match="exactly once"):
        tenfold.cross_val_predict(tenfold.Ridge(), *data, cv=theirs.TimeSeriesSplit())


def test_failures(data):
    y = np.arange(150) < 30
    with pytest.warns(FitFailedWarning, match="1 of 5"):
        scores = tenfold.cross_val_score(
            tenfold.LogisticRegression(), data[0], y, cv=theirs.KFold()
        )
    assert np.isnan(scores).tolist() == [True, False, False, False, False]
    with pytest.raises(ValueError, match="alpha"):
        tenfold.cross_val_score(tenfold.Ridge(-1), *data)


def test_a_path_is_left_soon_after_its_best_step():
    paths = [
        iter([Step({"n": n}, np.array([abs(n - best) ** 2 + 1.0])) for n in range(50)])
        for best in (2, 6)
    ]
    assert best_on_path(paths, np.mean, (1, 1))[1].params == {"n": 4}
    assert next(paths[0]).params == {"n": 6}


@pytest.mark.parametrize("labels", [(1, 2), (-1, 1)])
@pytest.mark.parametrize("model", [tenfold.LogisticRegression(), tenfold.GaussianNB()])
def test_average_precision_is_that_of_the_label_1(model, labels, data):
    X, y = data[0], np.take(labels, data[1])
    np.testing.assert_allclose(
        tenfold.cross_val_score(model, X, y, scoring="average_precision"),
        theirs.cross_val_score(model, X, y, scoring="average_precision"),
    )


def test_a_scorer_is_given_no_y_if_there_is_none(data):
    def spread(model, X):
        return model.transform(X).var()

    np.testing.assert_allclose(
        tenfold.cross_val_score(tenfold.PCA(2), data[0], scoring=spread),
        theirs.cross_val_score(tenfold.PCA(2), data[0], scoring=spread),
    )
    assert tenfold.cross_val_predict(tenfold.PCA(2), data[0], method="transform").shape == (150, 2)


@pytest.mark.filterwarnings("ignore")
def test_a_column_of_labels_keeps_each_class_in_its_place(data):
    X, y = data[0], np.arange(150) // 50
    model, options = tenfold.GaussianNB(), {"cv": theirs.KFold(3), "method": "predict_proba"}
    np.testing.assert_allclose(
        tenfold.cross_val_predict(model, X, y[:, None], **options),
        theirs.cross_val_predict(model, X, y, **options),
    )


def test_probabilities_for_several_targets_are_refused(data):
    model, X, y = KNeighborsClassifier(), data[0], np.column_stack([data[1], 1 - data[1]])
    with pytest.raises(ValueError, match="one label for each row"):
        tenfold.cross_val_score(model, X, y, scoring="roc_auc")
    with pytest.raises(ValueError, match="one label for each row"):
        tenfold.cross_val_predict(model, X, y, method="predict_proba")
