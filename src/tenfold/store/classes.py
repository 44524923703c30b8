"""The only classes that a model file can name. A name is part of the format; its module is not."""

import importlib

from sklearn.base import BaseEstimator

import tenfold

# Beside the package's public estimators.
_MODULES = {
    "sklearn.pipeline": ["Pipeline"],
    "tenfold.core.moments": ["Moments"],
    "tenfold.features.target_statistics": ["TargetEffects"],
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
    if name in _MODULE_OF:
        return getattr(importlib.import_module(_MODULE_OF[name]), name)
    public = getattr(tenfold, name) if name in tenfold.__all__ else None
    return public if isinstance(public, type) and issubclass(public, BaseEstimator) else None
