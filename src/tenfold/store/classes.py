"""The only classes that a model file can name. A name is part of the format; its module is not."""

import importlib

_MODULES = {
    "sklearn.pipeline": ["Pipeline"],
    "tenfold.core.moments": ["Moments"],
    "tenfold.features.scalers": ["MeanNormalizer", "MinMaxScaler", "StandardScaler"],
    "tenfold.features.target_statistics": ["TargetEffects"],
    "tenfold.learners.linear.logistic": ["LogisticRegression"],
    "tenfold.learners.linear.regression": ["LinearRegression", "Ridge"],
    "tenfold.learners.trees.boosting.estimators": [
        "HistGradientBoostingClassifier",
        "HistGradientBoostingRegressor",
    ],
    "tenfold.learners.trees.cart.adaboost": ["AdaBoostClassifier"],
    "tenfold.learners.trees.cart.decision_tree": [
        "DecisionTreeClassifier",
        "DecisionTreeRegressor",
    ],
    "tenfold.learners.trees.cart.forest": [
        "ExtraTreesClassifier",
        "ExtraTreesRegressor",
        "RandomForestClassifier",
        "RandomForestRegressor",
    ],
    "tenfold.learners.trees.layout": ["Trees"],
    "tenfold.table.types": ["Format", "JoinFormat"],
    "tenfold.workflow.column_encoders": [
        "CategoryEncoder",
        "DateEncoder",
        "NumberEncoder",
        "TextEncoder",
    ],
    "tenfold.workflow.encoding": ["TableEncoder"],
    "tenfold.workflow.model": ["Model"],
    "tenfold.workflow.target": ["Target"],
}
_MODULE_OF = {name: module for module, names in _MODULES.items() for name in names}


def class_named(name: str) -> type | None:
    module = _MODULE_OF.get(name)
    return None if module is None else getattr(importlib.import_module(module), name)
