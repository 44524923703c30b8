import numpy as np
import pandas as pd
import pytest

import tenfold
from tenfold.cli import learning
from tenfold.table import decoding
from tenfold.table.options import ReadOptions
from tenfold.table.read import read_table
from tenfold.workflow.drift import DriftWatch, profile_of


def rows(n, seed=0):
    rng = np.random.default_rng(seed)
    return pd.DataFrame(
        {
            "x": rng.normal(size=n),
            "tail": np.where(rng.random(n) < 0.2, np.nan, rng.pareto(1, n)),
            "step": rng.integers(4, size=n) / 10,
            "plan": rng.choice(["basic", "plus", "pro"], n, p=[0.7, 0.29, 0.01]),
            "shop": np.char.add("s", rng.integers(100, size=n).astype(str)),
            "day": pd.Timestamp("2022-01-01") + pd.to_timedelta(rng.integers(700, size=n), "D"),
            "y": rng.normal(size=n),
        }
    )


def table(frame):
    return read_table(frame, ReadOptions())


def findings(profile, *batches):
    watch = DriftWatch(profile)
    for batch in batches:
        watch.see(batch)
    return watch.findings()


@pytest.fixture(scope="module")
def model():
    return tenfold.fit(rows(2000), "y", models="linear", folds=2).model


@pytest.mark.parametrize("n_training", [10, 300, 20_000])
def test_fresh_rows_raise_no_alarm(n_training, rng):
    everything = table(rows(100_000))
    for _ in range(12):
        order = rng.permutation(100_000)
        profile = profile_of(everything.take(order[:n_training]), None, None)
        for n_new in (1, 2, 5, 50, 1000, 80_000):
            assert findings(profile, everything.take(order[-n_new:])) == []


def test_many_columns_raise_no_alarm_and_hide_no_drift(rng):
    frame = pd.DataFrame(rng.normal(size=(700, 1000))).add_prefix("x")
    frame.loc[600:, "x7"] += 2
    everything = table(frame)
    profile = profile_of(everything.take(np.arange(300)), None, None)
    assert findings(profile, everything.take(np.arange(300, 600))) == []
    assert findings(profile, everything.take(np.arange(600, 700)))[0].columns == ["x7"]


def test_fresh_groups_raise_no_alarm(rng):
    groups = np.arange(50).repeat(100)
    frame = pd.DataFrame(rng.normal(size=(50, 20))[groups]).add_prefix("x")
    everything = table(frame.assign(own=rng.normal(size=5000) + (groups >= 40)))
    profile = profile_of(everything.take(groups < 40), groups[groups < 40], None)
    assert findings(profile, everything.take(groups >= 40))[0].columns == ["own"]


@pytest.mark.parametrize(
    ("change", "words"),
    [
        (lambda f: {"x": f["x"] + 0.7}, "'x' is above"),
        (lambda f: {"x": f["x"] - 0.7}, "'x' is below"),
        (lambda f: {"x": f["x"] * 3}, "'x' is (above|below)"),
        (lambda f: {"x": f["x"].mask(f.index < 150)}, "'x' is blank in 30% of them, against 0%"),
        (lambda f: {"plan": f["plan"].mask(f.index < 200, "plus")}, "'plan' is 'plus' in"),
        (lambda f: {"plan": f["plan"].mask(f.index < 100, "gold")}, "'plan' is a rare or new"),
        (lambda f: {"day": f["day"] - pd.Timedelta(days=900)}, "'day' is before 202"),
    ],
)
def test_drift_is_named_and_described(change, words, model):
    new = rows(500, seed=1)
    new = new.assign(**change(new))
    with pytest.warns(UserWarning, match=words):
        model.predict(new)
    [finding] = tenfold.evaluate(model, new).findings
    assert (finding.kind, finding.columns) == ("drift", list(change(new)))


def test_five_rows_in_the_wrong_unit_are_noticed(model):
    with pytest.warns(UserWarning, match="'x' is above"):
        model.predict(rows(5).assign(x=1000.0))


def test_rounding_is_not_drift(model):
    new = rows(500, seed=1)
    assert tenfold.evaluate(model, new.astype({"step": np.float32})).findings == []


def test_time_moving_on_gets_one_mild_note(model):
    new = rows(500, seed=1)
    evaluation = tenfold.evaluate(model, new.assign(day=new["day"] + pd.Timedelta(days=700)))
    assert [finding.kind for finding in evaluation.findings] == ["later_rows"]


def test_the_command_notes_drift_once_for_all_its_batches(model, tmp_path, monkeypatch, capsys):
    monkeypatch.setattr(decoding, "CHUNK", 20_000)
    tenfold.save(model, tmp_path / "model")
    for shift in (0, 1):
        new = rows(2000, seed=1)
        new.assign(x=new["x"] + shift).to_csv(tmp_path / "new.csv", index=False)
        learning.predict(tmp_path / "model", [str(tmp_path / "new.csv")], None, False, None, {})
        assert capsys.readouterr().err.count("drifted from the training rows: 'x'") == shift


def test_batches_are_judged_together(rng):
    everything = table(pd.DataFrame({"x": rng.random(6000)}))
    profile = profile_of(everything.take(np.arange(3000)), None, None)
    batches = np.split(3000 + np.argsort(everything.columns["x"].values[3000:]), 10)
    assert findings(profile, *map(everything.take, batches)) == []
    assert findings(profile, *map(everything.take, batches[:6])) != []
