"""All that a model file can name. A name is part of the format; its module is not."""

import importlib
from typing import Any

from sklearn.base import BaseEstimator

import tenfold

# Beside the package's public estimators.
_MODULES = {
    "sklearn.model_selection": [
        "GroupKFold",
        "GroupShuffleSplit",
        "KFold",
        "LeaveOneGroupOut",
        "LeaveOneOut",
        "LeavePGroupsOut",
        "LeavePOut",
        "PredefinedSplit",
        "RepeatedKFold",
        "RepeatedStratifiedKFold",
        "ShuffleSplit",
        "StratifiedGroupKFold",
        "StratifiedKFold",
        "StratifiedShuffleSplit",
        "TimeSeriesSplit",
    ],
    "sklearn.pipeline": ["Pipeline"],
    "tenfold.core.calibration": ["Calibration"],
    "tenfold.core.moments": ["Moments"],
    "tenfold.features.target_statistics": ["TargetEffects"],
    "tenfold.learners.trees.layout": ["Trees"],
    "tenfold.selection.combinations": ["Combination", "CombinationEffects"],
    "tenfold.table.types": ["Format", "JoinFormat"],
    "tenfold.workflow.column_encoders": [
        "CategoryEncoder",
        "DateEncoder",
        "NumberEncoder",
        "TextEncoder",
    ],
    "tenfold.workflow.drift": ["ColumnShares"],
    "tenfold.workflow.encoding": ["TableEncoder"],
    "tenfold.workflow.expansions": ["Expansion"],
    "tenfold.workflow.explore.model": ["ClusterModel"],
    "tenfold.workflow.model": ["Model"],
    "tenfold.workflow.predictor": ["Member", "Predictor"],
    "tenfold.workflow.ranges": ["Spread"],
    "tenfold.workflow.target": ["Target"],
}
_MODULE_OF = {name: module for module, names in _MODULES.items() for name in names}
_FUNCTIONS = ("f_classif", "f_regression", "mutual_info_classif", "mutual_info_regression")


def class_named(name: str) -> type | None:
    if name in _MODULE_OF:
        return getattr(importlib.import_module(_MODULE_OF[name]), name)
    public = getattr(tenfold, name) if name in vars(tenfold)["__all__"] else None
    return public if isinstance(public, type) and issubclass(public, BaseEstimator) else None


def function_named(name: str) -> Any:
    return getattr(tenfold, name) if name in _FUNCTIONS else None


def own_function(function: Any) -> Any:
    """Our score function, if this is it or scikit-learn's of the same name; else None."""
    name = getattr(function, "__name__", "")
    ours = function_named(name)
    if ours is None or function is ours:
        return ours
    theirs = getattr(importlib.import_module("sklearn.feature_selection"), name)
    return ours if function is theirs else None


def distribution_named(name: str) -> Any:
    """One of the families of distributions in `scipy.stats`, or None."""
    stats = importlib.import_module("scipy.stats")
    family = vars(stats).get(name)
    return family if isinstance(family, stats.rv_continuous | stats.rv_discrete) else None
