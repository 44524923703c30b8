"""Principal component analysis."""

import numpy as np

from benchmarks import data
from benchmarks.case import ACCELERATED, extra, on_table
from benchmarks.contenders import same_name


def left_over(model, X, _):
    """The root mean square of what the components do not explain."""
    centred = X - X.mean(axis=0)
    return np.sqrt(np.mean((centred - centred @ model.components_.T @ model.components_) ** 2))


ten, fifty = (same_name("PCA", n_components=count, random_state=0) for count in (10, 50))
judged = {"peers": ACCELERATED, "quality": left_over}

CASES = [
    on_table("PCA", (200_000, 250), ten, **judged),
    extra("components, float32", (200_000, 250), ten, data_options={"dtype": "float32"}, **judged),
    extra("components, wide", (400, 4_000), ten, **judged),
    extra("components, 100 small fits", (100, 12), ten, calls=100, **judged),
    extra("components, transform", (500_000, 50), ten, ACCELERATED, job="transform"),
]
if data.DIGITS_FILE.exists():
    CASES += [
        extra("components, digits", (5_000, 784), fifty, source=data.digits, **judged),
    ]
