import dataclasses

import pytest

import tenfold
from tenfold.workflow.diagnosing.records import (
    CurvePoint,
    Diagnosis,
    Effect,
    Insights,
    Miss,
    Remedy,
    Segment,
)

QUICK = {"models": "linear", "folds": 2}


@pytest.fixture(scope="session")
def binary(customers):
    return tenfold.fit(customers, "left", drop="value", **QUICK)


@pytest.fixture(scope="session")
def multiclass(customers):
    return tenfold.fit(customers, "plan", **QUICK)


@pytest.fixture(scope="session")
def regression(customers):
    return tenfold.fit(customers, "value", drop="left", **QUICK)


@pytest.fixture(scope="session")
def markup():
    """Text that HTML, an attribute, a template, a terminal and mathtext would each act on."""
    return "</script><img src=x onerror=f()>'\"{{ 7 * 7 }}\x1b$\\frac{$"


@pytest.fixture(scope="session")
def with_text():
    """Gives a result n of each record that the diagnosis can make, with a text in every field."""

    def filled(result, text, n=2):
        effects = [
            Effect(text, "category", 0.5, 0.1, [text] * n, [0.5] * n, f"chance of {text}"),
            Effect(text + "2", "number", 0.2, 0.1, [1.0, 2.0], [0.1, 0.9], text),
            Effect(text + "3", "date", -0.1, 0.1, [1.6e9, 1.7e9], [0.3, 0.3], text),
        ]
        cells = {f"{text}{j}": text for j in range(n)}
        insights = Insights(
            effects * n, [Miss(text, text, text, cells)] * n, [Segment(text, 9, 2.0)] * n, text
        )
        remedies = [
            Remedy(text, "bias", -0.1, [-0.2, -0.05], text),
            Remedy(text, "variance", None, None, text),
        ]
        curve = [CurvePoint(50, 0.1, 0.6, 0.05), CurvePoint(100, 0.2, 0.4, 0.03)]
        diagnosis = Diagnosis("overfit", text, text, remedies, curve, text)
        return dataclasses.replace(result, insights=insights, diagnosis=diagnosis, source=text)

    return filled


@pytest.fixture(scope="session")
def marked_up(customers, markup, with_text):
    table = customers.drop(columns="value").replace({"left": {"yes": markup}})
    table = table.rename(columns={"left": markup, "age": markup + "a"}).assign(**{markup + "b": 1})
    return with_text(tenfold.fit(table, markup, positive=markup, **QUICK), markup)
