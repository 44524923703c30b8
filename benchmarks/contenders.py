"""Each library's estimator for a job, at equal settings. Imports happen in the timed process."""

import importlib

_SCIKIT_LEARN_MODULES = (
    "cluster",
    "compose",
    "decomposition",
    "discriminant_analysis",
    "ensemble",
    "feature_selection",
    "inspection",
    "kernel_approximation",
    "linear_model",
    "metrics",
    "model_selection",
    "naive_bayes",
    "neighbors",
    "neural_network",
    "preprocessing",
    "svm",
    "tree",
)


def named(library, name):
    """A class or function that has scikit-learn's name in `library`."""
    if library == "tenfold":
        modules = ["tenfold", "tenfold.metrics"]
    else:
        package = {"scikit-learn": "sklearn"}.get(library, library)
        modules = [f"{package}.{module}" for module in _SCIKIT_LEARN_MODULES]
    for module in modules:
        if importlib.util.find_spec(module) and hasattr(importlib.import_module(module), name):
            return getattr(importlib.import_module(module), name)
    raise ImportError(f"{library} has no {name}")


def same_name(name, **settings):
    return lambda library: named(library, name)(**settings)


def booster(rounds=100, categorical=None):
    """Depth 6, at most 31 leaves where the library has such a limit, rate 0.1, and L2 of 1."""

    def make(library):
        if library == "lightgbm":
            from lightgbm import LGBMClassifier

            model = LGBMClassifier(n_estimators=rounds, max_depth=6, reg_lambda=1, verbose=-1)
            return _WithFitArguments(model, categorical_feature=categorical or "auto")
        if library in ("xgboost", "daal4py"):
            from xgboost import XGBClassifier

            model = XGBClassifier(
                n_estimators=rounds,
                max_depth=6,
                max_leaves=31,
                grow_policy="lossguide",
                learning_rate=0.1,
                reg_lambda=1,
            )
            if categorical:
                kinds = ["c" if i in categorical else "q" for i in range(max(categorical) + 1)]
                model.set_params(enable_categorical=True, feature_types=kinds)
            return model if library == "xgboost" else _Daal(model)
        if library == "chimeraboost":
            from chimeraboost import ChimeraBoostClassifier

            return ChimeraBoostClassifier(
                n_estimators=rounds,
                depth=6,
                learning_rate=0.1,
                l2_leaf_reg=1,
                early_stopping=False,
                linear_leaves=False,
                cross_features=False,
                cat_features=categorical,
                random_state=0,
            )
        return named(library, "HistGradientBoostingClassifier")(
            max_iter=rounds,
            max_depth=6,
            l2_regularization=1,
            early_stopping=False,
            categorical_features=categorical,
            random_state=0,
        )

    return make


def exact_tree(depth):
    def make(library):
        if library == "xgboost":
            from xgboost import XGBClassifier

            return XGBClassifier(
                n_estimators=1, max_depth=depth, tree_method="exact", learning_rate=1, reg_lambda=0
            )
        return named(library, "DecisionTreeClassifier")(max_depth=depth, random_state=0)

    return make


class _WithFitArguments:
    def __init__(self, model, **arguments):
        self.model, self.arguments = model, arguments

    def fit(self, X, y):
        return self.model.fit(X, y, **self.arguments)


class _Daal:
    """daal4py predicts with a model that XGBoost has trained."""

    def __init__(self, model):
        self.model = model

    def fit(self, X, y):
        import daal4py

        return daal4py.mb.convert_model(self.model.fit(X, y))
