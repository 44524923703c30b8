from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import HealthCheck, settings

settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=60,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.fixture(scope="session")
def public_data():
    """The folder of public tables, which is not part of the repository."""
    folder = Path(__file__).parents[2] / "shared" / "data"
    if not folder.is_dir():
        pytest.skip("the public tables are not beside the repository")
    return folder


@pytest.fixture
def file(tmp_path):
    """Writes text or bytes to a new file, and returns its path."""

    def write(content, name="data.csv"):
        path = tmp_path / name
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    return write


@pytest.fixture(scope="session")
def contents():
    """Turns a table into plain lists, with None for a blank."""

    def values(column):
        if column.levels is None:
            return [None if np.isnan(value) else value for value in column.values.tolist()]
        return [column.labels[code] if code >= 0 else None for code in column.values]

    return lambda table: {name: values(column) for name, column in table.columns.items()}


@pytest.fixture(scope="session")
def customers():
    """400 rows of numbers, labels, dates and blanks, with a class and an amount to predict."""
    rng = np.random.default_rng(1)
    n = 400
    age, plan = rng.integers(18, 80, n), rng.choice(["basic", "plus", "pro"], n)
    spend = rng.lognormal(6.5, 0.8, n).round(2)
    signal = (age - 50) / 10 + 2 * (plan == "pro") - np.log(spend) + 6
    return pd.DataFrame(
        {
            "age": np.where(rng.random(n) < 0.05, np.nan, age),
            "plan": plan,
            "spend": spend,
            "joined": pd.Timestamp("2022-01-01") + pd.to_timedelta(rng.integers(0, 700, n), "D"),
            "left": np.where(signal + rng.logistic(size=n) > 0, "yes", "no"),
            "value": (100 + 20 * signal + rng.normal(0, 5, n)).round(1),
        }
    )
