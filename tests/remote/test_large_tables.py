"""`fit`, `predict` and `evaluate` on tables that stay on the workers."""

import numpy as np
import pandas as pd
import pytest

import tenfold
from tenfold.cli import learning
from tenfold.core import memory
from tenfold.workflow import large, sample

N_ROWS = 6000
QUICK = {"models": "linear", "folds": 2, "drop": "left"}


@pytest.fixture(scope="module")
def table():
    rng = np.random.default_rng(2)
    plan, age = rng.choice(["basic", "Plus", "pro"], N_ROWS), rng.normal(50, 10, N_ROWS).round(2)
    signal = (age - 50) / 10 + 2 * (plan == "pro")
    return pd.DataFrame(
        {
            "age": np.where(rng.random(N_ROWS) < 0.05, np.nan, age),
            "plan": plan,
            "shop": [f"shop {number}" for number in rng.integers(0, 60, N_ROWS)],
            "day": pd.Timestamp("2022-01-01") + pd.to_timedelta(rng.integers(0, 700, N_ROWS), "D"),
            "left": np.where(signal + rng.logistic(size=N_ROWS) > 0, "yes", "no"),
            "value": (100 + 20 * signal + rng.normal(0, 5, N_ROWS)).round(3),
        }
    )


@pytest.fixture(autouse=True)
def trained_on_the_workers(monkeypatch):
    monkeypatch.setattr(sample, "_FEWEST_CELLS_THERE", 0)


def write_parts(table, folder, ending="csv"):
    folder.mkdir()
    # Eleven files, so that an alphabetical order would be wrong.
    for number, rows in enumerate(np.array_split(np.arange(len(table)), 11)):
        write = getattr(table.iloc[rows], f"to_{ending}")
        write(folder / f"part.{number}.{ending}", index=False)
    return folder


@pytest.fixture(scope="module")
def folder(table, tmp_path_factory):
    return write_parts(table, tmp_path_factory.mktemp("large") / "parts")


@pytest.mark.parametrize(
    ("source", "more"),
    [
        ("csv", {}),
        ("dask", {"group": "shop"}),
        ("parquet", {"time_column": "day", "refit_all": True}),
        ("csv", {"models": "boosting", "drop": "value", "target": "left"}),
    ],
)
def test_a_sample_of_every_row_gives_the_model_of_one_process(
    client, table, tmp_path, source, more
):
    if source == "dask":
        data = pytest.importorskip("dask.dataframe").from_pandas(table, npartitions=5)
    else:
        data = write_parts(table, tmp_path / "parts", source)
    options = QUICK | {"target": "value"} | more
    spread = tenfold.fit(data, **options, scheduler=client, sample=N_ROWS)
    local = tenfold.fit(table, **options)
    assert spread.rows == local.rows
    assert spread.evaluation.score == pytest.approx(local.evaluation.score, rel=1e-5)
    answer = "predict_proba" if "target" in more else "predict"
    ours, theirs = (getattr(each.model, answer)(table) for each in (spread, local))
    np.testing.assert_allclose(ours, theirs, rtol=1e-4)


def test_it_chooses_on_a_sample_and_trains_and_tests_on_all(client, folder, tmp_path):
    result = tenfold.fit(folder, "value", drop="left", scheduler=client, sample=500, out=tmp_path)
    assert result.rows == {"train": 4800, "test": 1200}
    assert result.model.n_rows == 4800
    assert result.evaluation.score < 7
    (note,) = (finding.message for finding in result.findings if finding.kind == "sample")
    assert "a sample of 500 rows" in note
    assert "a sample of 500" in (tmp_path / "report.html").read_text()


def test_a_rare_class_is_in_the_sample_and_keeps_its_share(client, table, tmp_path, monkeypatch):
    monkeypatch.undo()
    labels = table.assign(left=np.where(table.index % 400 == 0, "rare", table["left"]))
    data = write_parts(labels, tmp_path / "parts")
    result = tenfold.fit(data, "left", drop="value", models="linear", scheduler=client, sample=300)
    shares = np.asarray(result.model.predict_proba(table)).mean(axis=0)
    np.testing.assert_allclose(
        shares, np.unique(labels["left"], return_counts=True)[1] / N_ROWS, atol=0.03
    )


def test_every_class_is_in_a_small_sample(client, table):
    labels = table.assign(left=table["left"].where(table.index % 20 > 0, table["shop"]))
    options = {"drop": ["value", "shop"], "models": "bayes", "folds": 2}
    spread = tenfold.fit(labels, "left", **options, scheduler=client, sample=100)
    assert spread.model.target.labels == tenfold.fit(labels, "left", **options).model.target.labels


def test_test_files_joins_weights_and_rows_with_no_target(client, table, tmp_path):
    rows = table.assign(w=1 + table.index % 3, value=table["value"].mask(table.index % 500 == 7))
    data = write_parts(rows[:5000], tmp_path / "parts")
    # Ten of the test rows are training rows.
    rows[4990:].to_csv(tmp_path / "test.csv", index=False)
    shops = pd.DataFrame({"shop": [f"shop {n}" for n in range(60)], "size": np.arange(60) % 7})
    shops.to_csv(tmp_path / "shops.csv", index=False)
    options = QUICK | {"test": tmp_path / "test.csv", "join": [tmp_path / "shops.csv"]}
    options |= {"on": ["shop"], "weight": "w"}
    local = tenfold.fit(data, "value", **options, out=tmp_path / "local")
    spread = tenfold.fit(
        data, "value", **options, out=tmp_path / "a", scheduler=client, sample=5000
    )
    assert spread.rows == local.rows == {"train": 4990, "test": 998}
    assert spread.evaluation.score == pytest.approx(local.evaluation.score, rel=1e-5)
    ours, theirs = (pd.read_csv(tmp_path / run / "predictions.csv") for run in ("a", "local"))
    assert len(ours) == 10
    pd.testing.assert_frame_equal(ours, theirs, rtol=1e-4)


def test_the_test_rows_alone_may_be_a_dask_frame(client, table):
    held = pytest.importorskip("dask.dataframe").from_pandas(table[5000:], npartitions=2)
    spread = tenfold.fit(table[:5000], "value", **QUICK, test=held, scheduler=client)
    local = tenfold.fit(table[:5000], "value", **QUICK, test=table[5000:])
    assert spread.evaluation.score == pytest.approx(local.evaluation.score, rel=1e-5)


def test_folders_of_partitions_become_columns(client, table, tmp_path):
    table.to_parquet(tmp_path / "hive", partition_cols=["plan"])
    result = tenfold.fit(tmp_path / "hive", "value", **QUICK, scheduler=client, sample=1000)
    assert result.kinds["plan"] == "category"
    assert result.evaluation.score < 8


def test_predict_and_evaluate_equal_the_local_ones(client, table, folder, tmp_path):
    tenfold.fit(table, "value", **QUICK, out=tmp_path / "run")
    for name, scheduler in (("local.csv", None), ("spread.csv", client)):
        learning.predict(tmp_path / "run", [str(folder)], tmp_path / name, False, scheduler, {})
    assert (tmp_path / "local.csv").read_text() == (tmp_path / "spread.csv").read_text()
    np.testing.assert_array_equal(pd.read_csv(tmp_path / "spread.csv")["value"], table["value"])
    local, spread = (
        tenfold.evaluate(tmp_path / "run", folder, scheduler=each) for each in (None, client)
    )
    assert spread.n_rows == N_ROWS
    assert spread.score == pytest.approx(local.score)


def test_a_worker_killed_before_the_refit_costs_only_time(client, folder, kill_worker):
    killed = []

    def note(step, _):
        if step.startswith("Training on all"):
            killed.append(kill_worker())

    options = QUICK | {"scheduler": client, "sample": 1000}
    calm = tenfold.fit(folder, "value", **options)
    shaken = tenfold.fit(folder, "value", **options, progress=note)
    assert killed
    assert shaken.evaluation.score == pytest.approx(calm.evaluation.score, rel=1e-9)


def test_a_bad_row_on_a_worker_is_named(client, table, tmp_path):
    data = write_parts(table, tmp_path / "parts")
    with (data / "part.7.csv").open("a") as file:
        file.write("1,2,3,4,5,6,7,8\n1,basic,shop 1,2022-01-01,no,1\n")
    with pytest.raises(tenfold.InputError, match=r"[Ll]ine 547 of .*part\.7\.csv"):
        tenfold.fit(data, "value", scheduler=client, sample=1000)


@pytest.mark.parametrize("family", ["forest", "svm", "mlp", "knn"])
def test_a_learner_that_needs_all_its_rows_is_refused_by_name(client, folder, family):
    with pytest.raises(tenfold.InputError, match=f"--models {family} needs all its rows"):
        tenfold.fit(folder, "value", models=family, scheduler=client, sample=1000)


def test_a_table_too_large_for_memory_names_the_option(client, folder, monkeypatch):
    monkeypatch.setattr(memory, "_ALWAYS_FITS", 0)
    for module in (memory, large):
        monkeypatch.setattr(module, "available_bytes", lambda: 2_000_000)
    with pytest.raises(tenfold.InputError, match="would need .* Add --scheduler local"):
        tenfold.fit(folder, "value")
    monkeypatch.setattr(memory, "_ALWAYS_FITS", 1 << 26)
    result = tenfold.fit(folder, "value", **QUICK, scheduler=client)
    assert "sample" in {finding.kind for finding in result.findings}
