"""Every public class and function that has a peer, with settings that all libraries share."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from benchmarks.cases.neural import TorchNetwork
from benchmarks.contenders import booster, named

STAND_INS = {"MeanNormalizer": "MinMaxScaler", "AsinhScaler": "RobustScaler"}
MILLION, TENTH, SOME, FEW = 1_000_000, 100_000, 10_000, 2_000


class Subject(NamedTuple):
    name: str
    target: str  # "amount", "classes" or "two classes"
    most_rows: int  # beyond which a peer takes many seconds
    make: Callable  # gives a library's estimator; or its function of X and y
    kind: str = "estimator"  # or "function", or "metric", whose X holds predictions
    most_columns: int = 10**6
    cells: str = "real"  # or "counts"
    more_peers: tuple[str, ...] = ()


def estimator(name, target, most_rows, *arguments, settings=None, **more):
    """`arguments` are functions of the library."""

    def make(library):
        cls = named(library, name if library == "tenfold" else STAND_INS.get(name, name))
        model = cls(*(each(library) for each in arguments), **settings or {})
        return model.set_params(random_state=0) if "random_state" in model.get_params() else model

    return Subject(name, target, most_rows, make, **more)


def pair(family, most_rows, **more):
    return [
        estimator(f"{family}Classifier", "classes", most_rows, **more),
        estimator(f"{family}Regressor", "amount", most_rows, **more),
    ]


def function(name, target, most_rows, call=lambda f, library, X, y: f(X, y), **more):
    def make(library):
        found = named(library, name)
        return lambda X, y: call(found, library, X, y)

    return Subject(name, target, most_rows, make, **{"kind": "function"} | more)


def metric(name, target, predicted, most_rows=MILLION, **settings):
    def make(library):
        found = named(library, name)
        return lambda X, y: found(y, X[predicted], **settings)

    return Subject(name, target, most_rows, make, "metric")


def own(name, **settings):
    """An inner estimator of the same library, or scikit-learn's if it has none."""

    def make(library):
        try:
            return named(library, name)(**settings)
        except ImportError:
            return named("scikit-learn", name)(**settings)

    return make


ridge, ALPHAS = own("Ridge"), [0.01, 0.1, 1, 10, 100]


def with_ridge(**settings):
    return lambda f, library, X, y: f(ridge(library), X, y, **settings)


def network(library):
    if library == "pytorch":
        return TorchNetwork((100,), 200, 10)
    return named(library, "MLPClassifier")(max_iter=10, random_state=0)


def regression_booster(library):
    if library == "lightgbm":
        from lightgbm import LGBMRegressor

        return LGBMRegressor(verbose=-1)
    if library == "xgboost":
        from xgboost import XGBRegressor

        return XGBRegressor(max_depth=0, max_leaves=31, grow_policy="lossguide", learning_rate=0.1)
    return named(library, "HistGradientBoostingRegressor")(early_stopping=False, random_state=0)


def linkage(library):
    if library == "fastcluster":
        from fastcluster import linkage_vector
        from scipy.cluster.hierarchy import fcluster

        return lambda X, _: fcluster(linkage_vector(np.asarray(X), "ward"), 2, "maxclust")
    return named(library, "AgglomerativeClustering")().fit


BOOSTERS, NARROW, COUNTS = ("lightgbm", "xgboost"), {"most_columns": 20}, {"cells": "counts"}
TREES, EPOCHS = {"n_estimators": 20}, {"max_iter": 5, "tol": None}
SUBJECTS = [
    *(estimator(name, "amount", MILLION) for name in ("LinearRegression", "Ridge")),
    *(
        estimator(name, "amount", MILLION, settings={"alpha": 0.02})
        for name in ("Lasso", "ElasticNet")
    ),
    *(estimator(name, "amount", TENTH) for name in ("RidgeCV", "LassoCV")),
    estimator("LogisticRegression", "classes", MILLION),
    estimator("LogisticRegressionCV", "classes", SOME),
    *pair("SGD", MILLION, settings=EPOCHS),
    estimator("LinearSVC", "classes", TENTH, most_columns=60),
    estimator("SVC", "classes", 5_000),
    estimator("SVR", "amount", 5_000),
    estimator("Nystroem", "amount", TENTH),
    Subject("HistGradientBoostingClassifier", "two classes", TENTH, booster(), more_peers=BOOSTERS),
    Subject(
        "HistGradientBoostingRegressor", "amount", TENTH, regression_booster, more_peers=BOOSTERS
    ),
    estimator("AdaBoostClassifier", "classes", SOME, most_columns=60),
    *pair("DecisionTree", TENTH, most_columns=60),
    *pair("RandomForest", SOME, settings=TREES | {"n_jobs": -1}, most_columns=60),
    *pair("ExtraTrees", SOME, settings=TREES | {"n_jobs": -1}, most_columns=60),
    *pair("KNeighbors", TENTH),
    estimator("NearestNeighbors", "amount", TENTH),
    estimator(
        "RadiusNeighborsClassifier",
        "classes",
        SOME,
        settings={"radius": 2.0, "outlier_label": "most_frequent"},
    ),
    estimator("KernelDensity", "amount", FEW),
    *(estimator(name, "classes", MILLION) for name in ("GaussianNB", "BernoulliNB")),
    estimator("MultinomialNB", "classes", MILLION, **COUNTS),
    estimator("CategoricalNB", "classes", MILLION, **COUNTS),
    estimator("LinearDiscriminantAnalysis", "classes", MILLION),
    estimator(
        "QuadraticDiscriminantAnalysis",
        "classes",
        MILLION,
        settings={"reg_param": 0.01},
        most_columns=60,
    ),
    estimator("KMeans", "amount", TENTH),
    Subject(
        "AgglomerativeClustering", "amount", 4_000, linkage, "function", more_peers=("fastcluster",)
    ),
    estimator("PCA", "amount", MILLION, settings={"n_components": 3}),
    Subject("MLPClassifier", "two classes", TENTH, network, more_peers=("pytorch",)),
    estimator("MLPRegressor", "amount", TENTH, settings={"max_iter": 10}),
    *(
        estimator(name, "amount", MILLION)
        for name in ("StandardScaler", "MinMaxScaler", *STAND_INS)
    ),
    estimator("PolynomialFeatures", "amount", MILLION, **NARROW),
    estimator("SplineTransformer", "amount", MILLION, **NARROW),
    estimator(
        "TransformedTargetRegressor",
        "amount",
        MILLION,
        settings={"func": np.arcsinh, "inverse_func": np.sinh},
    ),
    estimator("SelectKBest", "classes", MILLION, settings={"k": 3}),
    estimator("SelectFromModel", "amount", MILLION, ridge),
    estimator(
        "SequentialFeatureSelector",
        "amount",
        SOME,
        ridge,
        settings={"n_features_to_select": 2},
        **NARROW,
    ),
    estimator("GridSearchCV", "amount", TENTH, ridge, lambda _: {"alpha": ALPHAS}),
    estimator(
        "RandomizedSearchCV",
        "amount",
        TENTH,
        ridge,
        lambda _: {"alpha": ALPHAS},
        settings={"n_iter": 3},
    ),
    *(
        function(f"cross_{name}", "amount", TENTH, with_ridge())
        for name in ("validate", "val_score", "val_predict")
    ),
    function("learning_curve", "amount", TENTH, with_ridge()),
    function(
        "validation_curve", "amount", TENTH, with_ridge(param_name="alpha", param_range=ALPHAS)
    ),
    function("lasso_path", "amount", TENTH),
    function("f_classif", "classes", MILLION),
    function("f_regression", "amount", MILLION),
    function("mutual_info_classif", "classes", SOME, **NARROW),
    function("mutual_info_regression", "amount", SOME, **NARROW),
    function(
        "permutation_importance",
        "amount",
        TENTH,
        lambda f, library, X, y: f(ridge(library).fit(X, y), X, y),
        **NARROW,
    ),
    function(
        "partial_dependence",
        "amount",
        SOME,
        lambda f, library, X, y: f(ridge(library).fit(X, y), X, [0]),
    ),
    function("silhouette_score", "classes", 5_000),
    function("silhouette_samples", "classes", 5_000),
    *(
        metric(name, "classes", "labels")
        for name in ("accuracy_score", "confusion_matrix", "adjusted_rand_score")
    ),
    *(
        metric(name, "classes", "labels", average="macro")
        for name in (
            "precision_score",
            "recall_score",
            "f1_score",
            "precision_recall_fscore_support",
        )
    ),
    *(
        metric(name, "two classes", "scores")
        for name in (
            "roc_curve",
            "roc_auc_score",
            "precision_recall_curve",
            "average_precision_score",
            "log_loss",
            "hinge_loss",
        )
    ),
    *(
        metric(name, "amount", "scores")
        for name in (
            "mean_absolute_error",
            "mean_squared_error",
            "root_mean_squared_error",
            "r2_score",
        )
    ),
]
