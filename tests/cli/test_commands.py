import io
import json
import os
import shlex
import signal
import subprocess
import sys

import numpy as np
import pandas as pd
import polars as pl
import pytest

import tenfold
from tenfold.cli.main import main
from tenfold.table import decoding


@pytest.fixture
def run(monkeypatch, capsys, tmp_path):
    """Runs a command in this process. Returns its standard output, or its error if it must fail."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(signal, "signal", lambda *_: None)

    def command(*arguments, status=0):
        monkeypatch.setattr(sys, "argv", ["tenfold", *map(str, arguments)])
        with pytest.raises(SystemExit) as ended:
            main()
        out, err = capsys.readouterr()
        assert ended.value.code == status, err
        return out if status == 0 else err.splitlines()[-1]

    return command


@pytest.fixture(scope="module")
def trained(customers, tmp_path_factory):
    folder = tmp_path_factory.mktemp("trained")
    customers.to_csv(folder / "data.csv", index=False)
    tenfold.fit(folder / "data.csv", "left", drop="value", out=folder / "run", folds=3)
    return folder / "run" / "model.tenfold", folder / "data.csv"


QUICK = ("--models", "linear", "--folds", 2)


def test_the_demo(run, tmp_path):
    assert "95% interval" in run("demo")
    folder = tmp_path / "runs" / "demo-1"
    assert sorted(path.name for path in folder.iterdir()) == [
        "model.tenfold",
        "report.html",
        "result.json",
    ]
    result = json.loads((folder / "result.json").read_text())
    assert result["rows"] == {"train": 455, "test": 114}
    assert result["test_score"] > 0.97


def test_explore_leaves_a_model_for_predict(run, trained, tmp_path):
    assert "Cluster 2" in run("explore", trained[1], "--clusters", 2, "--out", "found")
    for _ in range(2):
        run("predict", "found", trained[1], "-o", "placed.csv")
    written, placed = (
        pd.read_csv(tmp_path / name) for name in ("found/clusters.csv", "placed.csv")
    )
    pd.testing.assert_frame_equal(placed, written)


def test_predict_keeps_the_rows_and_adds_the_answers(run, trained):
    model, data = trained
    out = pd.read_csv(io.StringIO(run("predict", model, data)), dtype=str)
    pd.testing.assert_frame_equal(out.iloc[:, :6], pd.read_csv(data, dtype=str))
    assert out.columns[6:].tolist() == ["prediction", "probability_no", "probability_yes"]
    np.testing.assert_allclose(
        out.iloc[:, 7:].astype(float), tenfold.load(model).predict_proba(data)
    )


@pytest.mark.parametrize("suffix", [".csv", ".parquet", ".xlsx"])
def test_predict_streams_into_each_format(suffix, run, trained, monkeypatch, customers):
    monkeypatch.setattr(decoding, "CHUNK", 5000)
    run("predict", *trained, "-o", f"out{suffix}")
    out = {".csv": pl.read_csv, ".parquet": pl.read_parquet, ".xlsx": pl.read_excel}[suffix](
        f"out{suffix}"
    )
    assert out["spend"].to_list() == customers["spend"].tolist()
    np.testing.assert_allclose(
        out["probability_yes"], tenfold.load(trained[0]).predict_proba(customers)[:, 1]
    )


def test_a_file_saved_another_way_gives_the_same_predictions(run, trained, customers):
    other = (
        customers[customers.columns[::-1]]
        .assign(plan=customers["plan"].str.title())
        .rename(columns=str.upper)
    )
    other.to_csv(
        "other.csv", sep=";", decimal=",", date_format="%d.%m.%Y", encoding="utf-16", index=False
    )
    first, second = (
        pd.read_csv(io.StringIO(run("predict", trained[0], data)))
        for data in (trained[1], "other.csv")
    )
    pd.testing.assert_frame_equal(first.iloc[:, 6:], second.iloc[:, 6:])


def test_evaluate(run, trained):
    scores = json.loads(run("evaluate", *trained, "--json"))
    assert (scores["metric"], scores["rows"]) == ("accuracy", 400)
    assert f"{scores['test_score']:.4f}" in run("evaluate", *trained)


def test_inspect(run, file):
    path = file("n;day;city\n1,5;25.03.2024;Oslo\n;01.04.2024;oslo\n3;;Rome\n")
    content = json.loads(run("inspect", path, "--json", "-o", "clean.csv"))
    keys = ("name", "kind", "missing", "distinct", "min", "max")
    assert content["rows"] == 3
    assert [tuple(column[key] for key in keys) for column in content["columns"]] == [
        ("n", "number", 1, 2, 1.5, 3),
        ("day", "date", 1, 2, "2024-03-25", "2024-04-01"),
        ("city", "category", 0, 2, None, None),
    ]
    assert (
        path.with_name("clean.csv").read_text()
        == "n,day,city\n1.5,2024-03-25,Oslo\n,2024-04-01,Oslo\n3.0,,Rome\n"
    )
    assert "Oslo (2), Rome (1)" in run("inspect", path)


def test_a_model_remembers_its_joins(run, rng):
    pd.DataFrame({"id": range(100), "y": np.arange(100) % 7 + 0.5}).to_csv("main.csv", index=False)
    orders = pd.DataFrame({"id": np.arange(300) % 100, "paid": np.arange(300) % 100 % 7})
    orders.to_csv("orders.csv", index=False)
    orders[3:4].to_csv("one.csv", index=False)
    run(
        "fit",
        "main.csv",
        "--target",
        "y",
        "--join",
        "orders.csv",
        "--on",
        "id",
        "--drop",
        "id",
        "--out",
        "run",
        *QUICK,
    )
    out = pd.read_csv(io.StringIO(run("predict", "run", "main.csv", "--join", "one.csv")))
    assert out["prediction"][3] == pytest.approx(3.5, abs=0.01)
    assert out.columns[-3:].tolist() == ["prediction", "lower", "upper"]
    assert "--join orders.csv" in run("predict", "run", "main.csv", status=2)


def test_nothing_is_overwritten(run, trained, tmp_path):
    model, data = trained
    fit = ("fit", data, "--target", "left", *QUICK)
    before = {path: path.read_bytes() for path in data.parent.rglob("*.*")}
    assert "--force" in run(*fit, "--out", model.parent, status=2)
    for output in (data, model.parent / ".." / "data.csv"):
        assert "is an input" in run("predict", model, data, "-o", output, "--force", status=2)
    assert "is an input" in run("inspect", data, "-o", data, "--force", status=2)
    assert {path: path.read_bytes() for path in data.parent.rglob("*.*")} == before

    (tmp_path / "notes.csv").write_text("a,b\n1,2\n")
    assert "--force" in run("predict", model, data, "-o", "notes.csv", status=2)
    for _ in range(2):
        run("predict", model, data, "-o", "predictions.csv")
        run(*fit)
    assert sorted(path.name for path in (tmp_path / "runs").iterdir()) == ["data-1", "data-2"]
    assert "is an input" in run(
        "fit", "predictions.csv", "--target", "left", "--out", ".", "--force", status=2
    )
    run(*fit, "--out", "runs/data-1", "--force")


def test_a_failure_leaves_no_file(run, trained, tmp_path, monkeypatch):
    monkeypatch.setattr(decoding, "CHUNK", 5000)
    (tmp_path / "bad.csv").write_text(trained[1].read_text() + "1,2,3,4,5,6,7\n")
    assert "line 402" in run("predict", trained[0], "bad.csv", "-o", "out.csv", status=2)
    assert "Did you mean 'left'" in run("fit", trained[1], "--target", "lef", status=2)
    assert "not a Tenfold model" in run("predict", trained[1], trained[1], status=2)
    assert "no file" in run("inspect", "nothing.csv", status=2)
    assert "No such file" in run("predict", *trained, "-o", "missing/out.csv", status=2)
    assert [path.name for path in tmp_path.iterdir()] == ["bad.csv"]


def test_names_and_labels_stay_text(run, tmp_path, rng):
    evil = "<script>[bold]\x1b[2J$\\frac{$"
    x = rng.random(60)
    pd.DataFrame({evil: x, "same" + evil: 1, "y": np.where(x > 0.5, evil, "b")}).to_csv(
        "evil.csv", index=False
    )
    shown = run("inspect", "evil.csv") + run(
        "fit", "evil.csv", "--target", "y", "--positive", evil, "--out", "run", *QUICK
    )
    page = (tmp_path / "run" / "report.html").read_text(encoding="utf-8")
    assert "\x1b" not in shown + page
    assert "<script>[bold]\\x1b[2J" in shown
    assert "<script>[bold]" not in page
    assert "&lt;script&gt;" in page


def tenfold_process(*arguments, **options):
    return subprocess.Popen([sys.executable, "-m", "tenfold", *map(str, arguments)], **options)


def test_standard_input(trained):
    process = tenfold_process(
        "predict", trained[0], "-", stdin=subprocess.PIPE, stdout=subprocess.PIPE
    )
    assert len(process.communicate(trained[1].read_bytes())[0].splitlines()) == 401


@pytest.mark.parametrize(
    ("arguments", "unwanted"), [(["--help"], "numpy"), (["inspect", "data.csv"], "sklearn")]
)
def test_light_commands_stay_light(arguments, unwanted, trained):
    command = [sys.executable, "-X", "importtime", "-m", "tenfold", *arguments]
    imports = subprocess.run(
        command, cwd=trained[1].parent, capture_output=True, text=True, check=True
    ).stderr
    assert "typer" in imports
    assert unwanted not in imports


@pytest.mark.skipif(os.name == "nt", reason="Windows cannot send Ctrl-C to one process")
def test_ctrl_c_leaves_no_partial_file(trained, tmp_path):
    header, rows = trained[1].read_text().split("\n", 1)
    (tmp_path / "long.csv").write_text(f"{header}\n{rows * 1000}")
    process = tenfold_process(
        "predict", trained[0], "long.csv", "-o", "out.xlsx", cwd=tmp_path, stderr=subprocess.PIPE
    )
    next(line for line in process.stderr if b"separated" in line)
    process.send_signal(signal.SIGINT)
    assert process.communicate()[1].endswith(b"Stopped.\n")
    assert process.returncode == 130
    assert [path.name for path in tmp_path.iterdir()] == ["long.csv"]


@pytest.mark.parametrize("suffix", [".csv", ".parquet", ".xlsx"])
def test_odd_column_names_come_through(suffix, run, rng):
    names = ["*", "^a.*$", "0", "prediction", "价格"]
    pd.DataFrame(rng.random((40, 5)), columns=names).to_parquet("odd.parquet")
    run("inspect", "odd.parquet", "-o", f"clean{suffix}")
    run("fit", f"clean{suffix}", "--target", "*", "--out", "run", *QUICK)
    run("predict", "run", "odd.parquet", "-o", f"out{suffix}")
    columns = json.loads(run("inspect", f"out{suffix}", "--json"))["columns"]
    assert [c["name"] for c in columns] == [
        *names[:3],
        "prediction_input",
        "价格",
        "prediction",
        "lower",
        "upper",
    ]


def test_arguments_in_the_style_of_scikit_learn_are_refused_plainly(customers):
    with pytest.raises(tenfold.InputError, match="name of a column of the table; got Series"):
        tenfold.fit(customers.drop(columns="left"), customers["left"])
    with pytest.raises(tenfold.InputError, match="or its file; got Ridge"):
        tenfold.evaluate(tenfold.Ridge(), customers)


@pytest.mark.parametrize("command", [("fit", "--target", "left", *QUICK), ("explore",)])
def test_the_command_to_predict_with_runs(command, run, trained, file, tmp_path):
    (tmp_path / "more").mkdir()
    plans = file("plan,fee\nbasic,1\nplus,2\npro,5\n", "more/plans.csv")
    advice = run(*command, trained[1], "--join", plans, "--on", "plan").splitlines()[-1]
    words = shlex.split(advice)[1:]
    run(*(trained[1] if word == "NEW_ROWS.csv" else word for word in words))
