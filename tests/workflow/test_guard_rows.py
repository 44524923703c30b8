import re

import numpy as np
import pandas as pd
import pytest

import tenfold
from tenfold.workflow.choosing.shape import Shape
from tenfold.workflow.guard.checks import guard_columns, second_opinions
from tenfold.workflow.options import FitOptions
from tenfold.workflow.partition import partition
from tenfold.workflow.recipe import Recipe
from tenfold.workflow.scoring import METRICS
from tenfold.workflow.splitter import Splitter


def prepared(data, target="y", **options):
    options = FitOptions(target=target, **options)
    parts = partition(data, options)
    recipe = Recipe(parts, guard_columns(parts, options)[0], options)
    return recipe, *recipe.labelled(parts.training, None)


def opinions(data, target="y", **options):
    """By kind: the finding, and the two scores that it shows."""
    recipe, target, rows = prepared(data, target, **options)
    metric = METRICS["roc_auc" if rows.n_classes else "r2"]
    return {
        f.kind: (f, [float(score) for score in re.findall(r"-?\d+\.\d+", f.message)])
        for f in second_opinions(recipe.parts, rows, metric, target.positive, recipe.options)
    }


def noise(rng, n=300):
    return pd.DataFrame(rng.random((n, 3)), columns=list("abc")).assign(y=rng.integers(2, size=n))


def kinds(findings):
    return {finding.kind for finding in findings}


@pytest.mark.parametrize("n", [300, 4000])
@pytest.mark.parametrize("extra", [None, "numbers", "labels", "group"])
def test_copies_stay_on_one_side_of_every_split(extra, n, rng):
    frame = noise(rng, n)
    frame = pd.concat([frame, frame[: n // 3], frame[:20]]).sample(frac=1, random_state=0)
    serial = rng.permutation(len(frame))
    if extra:
        frame["k"] = {
            "numbers": 17 * serial,
            "labels": [f"k{i}" for i in serial],
            "group": serial // 2,
        }[extra]
    recipe, _, rows = prepared(frame, group="k" if extra == "group" else None)
    parts, a = recipe.parts, rows.features.columns["a"].values
    assert "duplicates" in kinds(parts.findings)
    assert not set(a) & set(parts.held_out.columns["a"].values)
    assert len(parts.held_out) == pytest.approx(len(frame) / 5, rel=0.1)
    assert parts.held_out.columns["y"].values.mean() == pytest.approx(frame["y"].mean(), abs=0.06)
    for train, test in rows.splitter.folds(3):
        assert not set(a[train]) & set(a[test])
        for inner_train, inner_test in rows.take(train).splitter.folds(3):
            assert not set(a[train][inner_train]) & set(a[train][inner_test])


@pytest.mark.parametrize("n_columns", [1, 3, 6, 9])
@pytest.mark.parametrize("target", ["noisy", "exact"])
def test_discrete_columns_repeat_by_chance(n_columns, target, rng):
    shared = rng.integers(3, size=(2000, 1))
    X = np.where(
        rng.random((2000, n_columns)) < 0.4, shared, rng.integers(3, size=(2000, n_columns))
    )
    y = X.sum(axis=1) + (target == "noisy") * rng.normal(size=2000) > n_columns
    frame = pd.DataFrame(X).add_prefix("x").assign(y=y, id=np.arange(2000))
    recipe, _, rows = prepared(frame[:1500], test=frame[1500:])
    assert rows.splitter.groups is None
    assert len(recipe.parts.test_rows(recipe.features, recipe.options)) == 500


def test_a_table_that_is_appended_twice_shows_through_chance_repeats(rng):
    frame = pd.DataFrame(rng.geometric(0.7, (3000, 7))).add_prefix("x")
    frame["y"] = rng.integers(2, size=3000)
    assert "duplicates" not in kinds(prepared(frame)[0].parts.findings)
    assert "duplicates" in kinds(prepared(pd.concat([frame, frame]))[0].parts.findings)


def test_every_class_keeps_a_training_row_among_copies(rng):
    frame = noise(rng).assign(y=np.r_[np.arange(2, 22), np.arange(280) % 2])
    assert len(prepared(pd.concat([frame, frame[:100]]), task="classification")[1].labels) == 22


def test_rows_shared_with_the_test_file_are_not_scored(rng):
    frame = noise(rng, 400).assign(plan=rng.choice(["x", "z"], 400))
    test = frame[250:].assign(id=np.arange(150)).iloc[::-1]
    quick = {"models": "linear", "folds": 2}
    result = tenfold.fit(frame[:300].assign(id=np.arange(300)), "y", test=test, **quick)
    assert result.rows == {"train": 300, "test": 100}
    assert "50 of the 150 rows" in next(
        f.message for f in result.findings if f.kind == "shared_rows"
    )
    result = tenfold.fit(frame, "y", test=frame, **quick)
    assert result.test_score is None
    assert "shared_rows" in kinds(result.findings)


@pytest.mark.parametrize("rule", ["group", "time_column"])
def test_a_test_file_that_breaks_the_rule_of_the_split_is_named(rule, rng):
    frame = noise(rng, 400).assign(k=np.arange(400) // 10)

    def overlaps(cut):
        result = tenfold.fit(frame[:cut], "y", test=frame[cut:], models="linear", **{rule: "k"})
        return [f.message for f in result.findings if f.kind == "test_overlap"]

    assert not overlaps(300)
    assert "7 of the 97 rows" in overlaps(303)[0]


def test_scored_rows_that_lack_the_weight_or_the_group_are_named(rng):
    frame = noise(rng).assign(w=rng.random(300), k=np.arange(300) // 10)
    model = tenfold.fit(frame, "y", weight="w", group="k", models="linear", folds=2).model
    for absent in ([], ["w"], ["w", "k"]):
        findings = tenfold.evaluate(model, frame.drop(columns=absent)).findings
        assert [f.columns[0] for f in findings if f.kind == "absent_column"] == absent


def test_copies_among_the_test_rows_do_not_narrow_the_interval(rng):
    frame = noise(rng, 400).assign(y=rng.normal(size=400))
    model = tenfold.fit(frame[:200], "y", models="linear", folds=2, metric="mse").model
    test = frame[200:]
    standard_error = ((model.predict(test) - test["y"]) ** 2).sem()
    low, high = tenfold.evaluate(model, pd.concat([test] * 4)).interval
    assert high - low == pytest.approx(2 * 1.96 * standard_error, rel=0.2)


def test_the_test_rows_cannot_change_the_model_file(customers, tmp_path):
    train, test, files = customers[:300], customers[300:], set()
    leaky = test.assign(spend=test["value"], plan="new")
    for rows in (test, leaky, customers[200:], pd.concat([test[:9]] * 3)):
        result = tenfold.fit(train, "value", test=rows, models="linear", folds=2)
        tenfold.save(result.model, tmp_path / "model")
        files.add((tmp_path / "model").read_bytes())
    assert len(files) == 1


def test_labels_that_only_held_out_rows_have_do_not_size_the_search(customers):
    frame = customers.assign(t=np.arange(400) / 2)
    renamed = frame.assign(plan=frame["plan"].mask(frame.index >= 320, (frame.index % 40).map(hex)))
    shapes = [Shape.of(prepared(each, "value", time_column="t")[2]) for each in (frame, renamed)]
    assert shapes[0] == shapes[1]


def test_shuffled_labels_score_at_chance_despite_every_trap(rng):
    frame = noise(rng, 800).assign(shop=[f"s{i}" for i in rng.integers(200, size=800)])
    frame = pd.concat([frame] * 3).sort_values("y")
    frame = frame.assign(n=np.cumsum(rng.integers(1, 9, 2400)), status=frame["y"] * 3 + 1)
    result = tenfold.fit(frame, "y", models="boosting", folds=2, metric="roc_auc")
    assert result.model.columns == ["a", "b", "c", "shop"]
    assert result.cv_score == pytest.approx(0.5, abs=0.07)
    assert result.test_score == pytest.approx(0.5, abs=0.12)


@pytest.mark.parametrize("rule", ["group", "time_column"])
def test_every_split_of_a_run_obeys_the_rule(rule, rng, monkeypatch):
    """Each split is watched as it is made, and no learner may make one of its own."""
    splits = []

    def watched(method, as_folds):
        def split(self, *arguments):
            made = method(self, *arguments)
            splits.extend((self, *fold) for fold in as_folds(made))
            return made

        return split

    monkeypatch.setattr(Splitter, "folds", watched(Splitter.folds, list))
    monkeypatch.setattr(Splitter, "hold_out", watched(Splitter.hold_out, lambda fold: [fold]))
    frame = noise(rng, 500).assign(k=rng.integers(60, size=500))
    frame["shop"] = [f"s{i}" for i in rng.integers(50, size=500)]
    frame["y"] = frame["a"] + frame["b"] > 1
    result = tenfold.fit(frame, "y", models="boosting", folds=2, **{rule: "k"})
    assert len({splitter.n_rows for splitter, _, _ in splits}) > 3, "inner splits were seen too"
    for splitter, train, test in splits:
        if rule == "group":
            assert not set(splitter.groups[train]) & set(splitter.groups[test])
        else:
            assert splitter.times[train].max() < splitter.times[test].min()
    assert all(member.learner.early_stopping is False for member in result.model.predictor.members)


def test_a_suspicious_column_is_shown_with_the_score_without_it(rng):
    frame = noise(rng, 1000)
    assert not opinions(frame)
    finding, (with_it, without) = opinions(frame.assign(d=frame["y"] + rng.random(1000)))[
        "suspicious"
    ]
    assert (finding.columns, finding.action) == (["d"], "noted")
    assert "--drop d" in finding.message
    assert with_it > 0.99
    assert without == pytest.approx(0.5, abs=0.07)


def test_the_length_of_a_call_is_suspicious(public_data):
    finding, (with_it, without) = opinions(public_data / "bank_marketing.csv.gz")["suspicious"]
    assert finding.columns == ["duration"]
    assert with_it > without + 0.1


@pytest.mark.parametrize("n_people", [40, 3000])
@pytest.mark.parametrize("name", ["patient_id", "who"])
def test_a_repeated_entity_is_scored_both_ways(name, n_people, rng):
    person = rng.permutation(np.arange(n_people).repeat(20))
    traits = rng.normal(size=(n_people, 4))[person] + rng.normal(0, 0.02, (len(person), 4))
    frame = pd.DataFrame(traits, columns=list("abcy"))
    frame[name] = person if name == "patient_id" else [f"p{i}" for i in person]
    finding, (at_random, by_group) = opinions(frame)["repeated_entity"]
    assert f"--group {name}" in finding.message
    assert at_random > 0.5 > 0.1 > by_group
    assert "repeated_entity" not in opinions(frame, group=name)


def test_rows_that_follow_time_are_scored_both_ways(rng):
    frame = noise(rng, 900).assign(y=np.cumsum(rng.normal(size=900)))
    frame["sold on"] = pd.date_range("2020-01-01", periods=900)
    finding, (at_random, by_time) = opinions(frame)["time_order"]
    assert "--time-column 'sold on'" in finding.message
    assert at_random > 0.8 > 0.3 > by_time
    assert "time_order" not in opinions(frame, time_column="sold on")
