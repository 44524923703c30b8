import json

import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import load_breast_cancer, load_iris

from tenfold.workflow.guard.checks import guard_columns
from tenfold.workflow.options import FitOptions
from tenfold.workflow.partition import partition

N = 600


def guard(data, target="y", **options):
    options = FitOptions(target=target, **options)
    return guard_columns(partition(data, options), options)


def dropped(data, target="y", **options):
    findings = guard(data, target, **options)[1]
    return {name for f in findings if f.action == "dropped" for name in f.columns}


def table(rng, task, n=N):
    a, b = rng.normal(size=(2, n))
    signal = a + b / 2 + rng.normal(size=n)
    y = {
        "amount": np.exp(4 + signal / 3).round(2),
        "count": rng.poisson(np.exp(3 + signal / 3)),
        "binary": np.where(signal > 0.5, "yes", "no"),
        "rare": (signal > np.quantile(signal, 0.97)).astype(int),
        "grade": np.digitize(signal, [-1.5, -0.5, 0.5, 1.5]),
    }[task]
    return pd.DataFrame({"a": a, "b": b, "y": y})


def spoilt(values, rng):
    """With 1% of the cells taken from other rows, and 5% blank."""
    values = pd.Series(np.asarray(values))
    values[::100] = rng.choice(values, len(values[::100]))
    return values.mask(rng.random(len(values)) < 0.05)


RESTATEMENTS = {
    "copy": ("amount", lambda y: y),
    "other unit": ("amount", lambda y: (y * 1.17).round(2)),
    "logarithm": ("amount", np.log),
    "inverse": ("count", lambda y: 1 / (1 + y)),
    "rank": ("amount", lambda y: y.rank()),
    "rounded": ("amount", lambda y: y.round(-1)),
    "above the median": ("amount", lambda y: (y > y.median()).astype(int)),
    "top tenth": ("count", lambda y: (y > y.quantile(0.9)).astype(int)),
    "bands": ("amount", lambda y: pd.qcut(y, 4, ["low", "fair", "high", "top"]).astype(str)),
    "even bands": ("count", lambda y: pd.cut(y, 5, list("vwxzq")).astype(str)),
    "recoded": ("binary", lambda y: y.map({"yes": "gone", "no": "stayed"})),
    "flipped": ("rare", lambda y: 1 - y),
    "shuffled codes": ("grade", lambda y: y.map(dict(enumerate([7, 2, 9, 4, 1])))),
    "coarser grades": ("grade", lambda y: y // 2),
}


@pytest.mark.parametrize("is_spoilt", [False, True])
@pytest.mark.parametrize("name", RESTATEMENTS)
def test_a_restatement_is_left_out(name, is_spoilt, rng):
    task, restate = RESTATEMENTS[name]
    frame = table(rng, task)
    leak = restate(frame["y"])
    assert dropped(frame.assign(c=spoilt(leak, rng) if is_spoilt else leak)) == {"c"}


@pytest.mark.parametrize("task", ["binary", "rare", "amount"])
def test_a_telling_pattern_of_blanks_is_left_out(task, rng):
    frame = table(rng, task)
    filled = frame["y"] > 60 if task == "amount" else frame["y"].isin(["yes", 1])
    filled[::300] = ~filled[::300]
    assert dropped(frame.assign(c=np.where(filled, rng.random(N), np.nan))) == {"c"}


def test_a_restatement_stays_if_kept_or_alone(rng):
    frame = table(rng, "amount").assign(c=lambda f: f["y"] * 2)
    for data, options in ((frame, {"keep": "c"}), (frame[["c", "y"]], {})):
        names, findings = guard(data, **options)
        assert "c" in names
        assert [(f.kind, f.action) for f in findings] == [("leak", "noted")]


def test_a_copy_is_found_in_a_tiny_table_and_for_a_very_rare_class(rng):
    assert dropped(table(rng, "amount", 12).assign(c=lambda f: f["y"])) == {"c"}
    y = np.arange(50_000) % 2500 == 0
    assert dropped(pd.DataFrame({"a": rng.random(len(y)), "c": y * 5, "y": y})) == {"c"}


def honest_columns(rng):
    u, e, kind = rng.random(N), rng.normal(size=N), rng.integers(3, size=N)
    return {
        "weight for price": (u, 100 * u + 0.5 * e),
        "items for price": (kind, 10 * kind + e),
        "large effect": (u > 0.8, 5 * (u > 0.8) + e),
        "threshold": (u, u > 0.6),
        "whole threshold": ((x := rng.permutation(5000)[:N]), x > 2000),
        "odour": (np.array(list("anfpsc"))[(u * 6).astype(int)], u > 0.5),
        "trait of a class": (kind == 0, kind),
        "good test": (u > 0.5, (u > 0.5) ^ (e > 1.6)),
        "rare flag": (u > 0.99, np.where(e > 2.3, e, 0)),
        "mostly zero": (u, np.where(e > 2, e, 0)),
        "areas": ((x := 500 + rng.permutation(N)), x + 50 * e),
        "sorted incomes": ((x := np.sort(rng.lognormal(13, 1, N)).round()), np.log(x) + e),
        "days": (np.arange(N), np.arange(N) + 50 * e),
        "minutes": (np.arange(N) % 60, e),
        "rounds": (np.arange(N) % 150, e),
    }


@pytest.mark.parametrize("name", honest_columns(np.random.default_rng(0)))
def test_an_honest_column_stays(name, rng):
    x, y = honest_columns(rng)[name]
    assert not dropped(pd.DataFrame({name: x, "other": rng.random(N), "y": y}))


def test_few_rows_in_order_prove_nothing(rng):
    dose = np.linspace(1, 9, 40)
    frame = pd.DataFrame({"dose": dose, "a": rng.random(40), "y": dose**2 + rng.normal(0, 0.1, 40)})
    assert dropped(frame.assign(c=np.log(frame["y"]))) == {"c"}


def test_measurements_that_separate_classes_stay():
    iris = load_iris(as_frame=True).frame
    assert not dropped(iris.assign(target=iris["target"] == 0), "target")
    assert not dropped(iris, "target")
    assert not dropped(load_breast_cancer(as_frame=True).frame, "target")


@pytest.mark.parametrize("n", [12, 25, 60])
def test_nothing_goes_by_chance_from_a_short_wide_table(n, rng):
    frame = pd.DataFrame(rng.integers(2, size=(n, 150))).add_prefix("x")
    frame = frame.join(pd.DataFrame(rng.normal(size=(n, 150))).add_prefix("z"))
    for y in (np.arange(n) % 2, rng.normal(size=n)):
        assert "leak" not in {f.kind for f in guard(frame.assign(y=y))[1]}


@pytest.mark.parametrize("task", ["amount", "binary"])
@pytest.mark.parametrize(
    ("name", "make"),
    [
        ("c", lambda rng: np.arange(N)),
        ("c", lambda rng: 7000 + np.cumsum(rng.integers(1, 5, N))),
        ("c", lambda rng: 10**6 - np.cumsum(rng.integers(1, 900, N))),
        ("c", lambda rng: [f"A{i:04}" for i in range(N)]),
        ("c", lambda rng: np.r_[np.arange(250), np.arange(N - 250)]),
        ("c", lambda rng: np.r_[1000 + np.arange(250), 90_000 + np.arange(N - 250)]),
        ("c", lambda rng: np.where(np.arange(N) % 97, np.arange(N), np.nan)),
        ("Unnamed: 0", lambda rng: np.arange(N) % 200),
        ("customerId", lambda rng: rng.integers(10**9, size=N)),
    ],
)
def test_identifiers_of_a_sorted_table_are_left_out(name, make, task, rng):
    frame = table(rng, task).sort_values("y").assign(**{name: make(rng)})
    assert dropped(frame) == {name}
    assert not dropped(frame, keep=name)


def test_an_identifier_is_found_among_copied_rows(rng):
    frame = table(rng, "binary").assign(c=[f"k{i}" for i in range(N)], row=np.arange(N))
    assert dropped(pd.concat([frame, frame[:200]])) == {"c", "row"}


@pytest.fixture
def accounts(rng):
    size = rng.lognormal(5, 0.5, N)
    sales, costs, fee = size * rng.uniform(1, 2, N), size * rng.uniform(0.3, 0.9, N), rng.random(N)
    frame = pd.DataFrame({"size": size, "sales": sales, "costs": costs, "fee": 9 * fee})
    return frame.assign(noise=rng.random(N), y=sales - costs + 9 * fee).round(2)


def test_columns_that_add_up_to_the_target_are_left_out(accounts, rng):
    names, (finding,) = guard(accounts)
    assert names == ["size", "noise"]
    assert "'y' is 'sales' + 'fee' - 'costs'." in finding.message
    assert dropped(accounts.assign(sales=spoilt(accounts["sales"], rng))) == set(finding.columns)
    assert dropped(accounts, keep="costs") == {"sales", "fee"}
    wide = accounts.join(pd.DataFrame(rng.random((N, 200))).add_prefix("x"))
    assert dropped(wide) == set(finding.columns)


def test_a_sum_is_the_thing_to_learn_where_nothing_else_predicts(accounts):
    names, (finding,) = guard(accounts.drop(columns="size"))
    assert names == ["sales", "costs", "fee", "noise"]
    assert finding.action == "noted"
    assert "nothing else predicts it" in finding.message


def test_a_close_linear_fit_is_no_sum(accounts, rng):
    assert not dropped(accounts.assign(y=accounts["y"] + rng.normal(0, 0.5, N)))


def test_only_identifiers_constants_and_leaks_go_from_the_public_tables(public_data):
    expected = {
        "titanic": {"PassengerId"},
        "telco_churn": {"customerID"},
        "ames_housing": {"Order", "PID"},
        "bike_sharing": {"instant", "casual", "registered"},
        "prostate": {"row_names"},
        "saheart": {"row.names"},
    }
    for entry in json.loads((public_data / "datasets.json").read_text()):
        options = FitOptions(target=entry["target"])
        parts = partition(public_data / entry["file"], options)
        columns = parts.training.columns
        gone = columns.keys() - {entry["target"], *guard_columns(parts, options)[0]}
        varying = {name for name in gone if len(np.unique(columns[name].values)) > 1}
        assert varying == expected.get(entry["name"], set()), entry["name"]


@pytest.mark.parametrize("options", [{}, {"time_column": "t"}, {"group": "patient"}])
def test_repeated_rows_do_not_make_a_measurement_a_recoding(options, rng):
    frame = table(rng, "amount", 100).assign(leak=lambda f: np.log(f["y"]), t=rng.random(100))
    frame = pd.concat([frame] * 4)
    if "group" in options:
        frame = frame.assign(patient=frame.index, pulse=rng.normal(size=400))
    assert dropped(frame, **options) == {"leak"}


def test_a_recoding_of_an_amount_suggests_groups(rng):
    frame = pd.concat([table(rng, "amount", 100)] * 4).assign(pulse=rng.normal(size=400))
    options = FitOptions(target="y")
    findings = guard_columns(partition(frame, options), options)[1]
    leaks = [finding.message for finding in findings if finding.kind == "leak"]
    assert leaks
    assert all("--group" in message for message in leaks)
