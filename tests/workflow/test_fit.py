import itertools
import json
import os

import numpy as np
import pandas as pd
import platformdirs
import polars as pl
import pytest
from sklearn import metrics

import tenfold
from tenfold import InputError
from tenfold.workflow.choosing.portfolio import FAMILIES


def fit(data, target, **options):
    return tenfold.fit(data, target, **{"folds": 3, "models": "linear"} | options)


@pytest.fixture(scope="module")
def churn(customers):
    return fit(customers, "left", drop="value", models=["linear", "tree"])


def model_bytes(result, tmp_path):
    tenfold.save(result.model, tmp_path / "model")
    return (tmp_path / "model").read_bytes()


def test_a_binary_run(churn):
    assert (churn.task, churn.metric, churn.rows) == (
        "binary",
        "accuracy",
        {"train": 320, "test": 80},
    )
    low, high = churn.test_interval
    assert 0.5 <= churn.baseline_score < low < churn.test_score < high
    assert churn.cv_score == churn.leaderboard[0].cv_score > 0.75
    content = json.loads(churn.to_json())
    assert content["positive"] == "yes"
    assert content["diagnosis"]["verdict"] == "balanced"


@pytest.mark.parametrize(
    ("target", "metric", "truth"),
    [
        ("left", "roc_auc", lambda y, m, X: metrics.roc_auc_score(y, m.predict_proba(X)[:, 1])),
        ("left", "f1", lambda y, m, X: metrics.f1_score(y, m.predict(X), pos_label="yes")),
        ("plan", "log_loss", lambda y, m, X: metrics.log_loss(y, m.predict_proba(X))),
        ("value", "mae", lambda y, m, X: metrics.mean_absolute_error(y, m.predict(X))),
        ("value", "r2", lambda y, m, X: metrics.r2_score(y, m.predict(X))),
    ],
)
def test_the_test_score_is_the_saved_models_own(target, metric, truth, customers, tmp_path):
    train, test = customers[:300], customers[300:]
    result = fit(train, target, test=test, metric=metric, out=tmp_path)
    model = tenfold.load(tmp_path / "model.tenfold")
    assert result.test_score == pytest.approx(truth(test[target], model, test))
    assert tenfold.evaluate(tmp_path, test).score == result.test_score


def test_the_test_rows_cannot_change_the_model(customers, tmp_path):
    train, test = customers[:300], customers[300:]
    other = test.assign(plan="new", spend=-test["spend"], value=0.0)
    assert (
        len({model_bytes(fit(train, "value", test=rows), tmp_path) for rows in (test, other)}) == 1
    )


def test_the_seed_and_not_the_threads_decides_the_model(customers, tmp_path):
    runs = [
        fit(customers, "left", models="boosting", folds=2, threads=n, seed=seed)
        for n, seed in ((1, 0), (3, 0), (1, 1))
    ]
    first, second, third = (model_bytes(run, tmp_path) for run in runs)
    assert first == second != third


def test_target_encoding_of_noise_scores_at_chance(rng):
    n = 1500
    words = [" ".join(f"w{i}" for i in rng.integers(900, size=5)) for _ in range(n)]
    frame = pd.DataFrame(
        {
            "shop": [f"s{i}" for i in rng.integers(500, size=n)],
            "note": words,
            "y": rng.integers(2, size=n),
        }
    )
    result = fit(frame, "y", models="linear,tree", metric="roc_auc", folds=2)
    assert result.kinds["note"] == "text"
    assert max(entry.cv_score for entry in result.leaderboard) < 0.56
    assert "do not show that the model beats the baseline" in result.headline


@pytest.mark.parametrize("models", ["linear", "tree"])
@pytest.mark.parametrize("signal", ["shop", "word", "weekday", "hour", "blank"])
def test_each_kind_of_column_carries_its_signal(signal, models, rng):
    n = 1500
    shop, when = (
        rng.integers(100, size=n),
        pd.Timestamp("2020-01-01") + pd.to_timedelta(rng.integers(20_000, size=n), "h"),
    )
    word, x = (
        rng.choice(["great", "awful"], n),
        np.where(rng.random(n) < 0.5, np.nan, rng.random(n)),
    )
    frame = pd.DataFrame(
        {
            "shop": [f"s{i}" for i in shop],
            "note": [f"Order {i} was {w}!" for i, w in enumerate(word)],
            "when": when,
            "x": x,
        }
    )
    y = {
        "shop": shop % 2,
        "word": word == "great",
        "weekday": when.day_of_week == 2,
        "hour": when.hour % 12 < 4,
        "blank": np.isnan(x),
    }
    assert (
        fit(frame.assign(y=y[signal]), "y", models=models, metric="roc_auc", keep="x").test_score
        > 0.97
    )


def test_groups_do_not_leak(rng):
    person = np.arange(120).repeat(5)
    frame = pd.DataFrame(
        {"person": person, "x": rng.random(120)[person], "y": rng.normal(size=120)[person]}
    )
    # Exact copies would stay together even without a group.
    frame["y"] += rng.normal(0, 0.05, 600)
    assert fit(frame, "y", drop="person", metric="r2", models="forest").test_score > 0.7
    grouped = fit(frame, "y", group="person", metric="r2", models="forest")
    assert max(grouped.cv_score, grouped.test_score) < 0.15
    assert grouped.model.columns == ["x"]


def test_time_always_tests_on_later_rows(rng):
    frame = pd.DataFrame({"t": rng.permutation(200), "x": rng.random(200)})
    result = fit(frame.assign(y=frame["t"] * 1.0), "y", time_column="t", models="tree")
    assert sorted(result.evaluation.outcome.truth) == list(range(160, 200))
    assert result.cv_score > 15, "trees cannot foresee a trend, unless they peek"


def test_weights_decide_what_is_learnt(rng):
    x, heavy = rng.random(300), np.arange(300) % 2
    frame = pd.DataFrame({"x": x, "w": 1 + 999 * heavy, "y": np.where(heavy, x, -x)})
    assert fit(frame, "y", weight="w").model.predict({"x": 0.9}) == pytest.approx([0.9], abs=0.05)


def test_the_baseline_of_mae_is_the_best_constant_under_the_weights(customers):
    y, weight = customers["value"], np.where(customers["value"] > 110, 20, 1)
    result = fit(customers.assign(w=weight), "value", weight="w", metric="mae", holdout=0)
    best = min(np.average(abs(y - constant), weights=weight) for constant in y)
    assert result.baseline_score == pytest.approx(best)


def test_test_rows_of_no_weight_count_nowhere(customers):
    frame = customers.assign(w=1)
    train, test = frame[:300], frame[300:]
    padded = pd.concat([test, test[:5].assign(plan="gold", w=0)])
    options = {"weight": "w", "metric": "f1", "refit_all": True}
    plain, result = (fit(train, "plan", test=rows, **options) for rows in (test, padded))
    assert (result.test_score, result.baseline_score) == (plain.test_score, 1 / 3)
    assert (result.rows["test"], result.model.n_rows, len(result.model.classes_)) == (100, 400, 3)


def test_rows_without_a_target_are_counted_and_predicted(customers, tmp_path):
    result = fit(
        customers.assign(left=customers["left"].mask(customers.index < 7)),
        "left",
        out=tmp_path,
        models="linear",
    )
    assert sum(result.rows.values()) == 393
    out = pd.read_csv(tmp_path / "predictions.csv")
    assert out["prediction"].tolist() == result.model.predict(customers[:7]).tolist()
    assert out["spend"].tolist() == customers["spend"][:7].tolist()


def test_no_holdout_and_refit_all(customers):
    result = fit(customers, "value", holdout=0, models="linear")
    assert (result.test_score, result.test_interval, result.rows["test"]) == (None, None, 0)
    assert "optimistic" in result.headline
    plain = fit(customers, "value", models="linear")
    for options in ({}, {"test": customers[:50].assign(plan="new")}):
        refitted = fit(customers, "value", models="linear", refit_all=True, **options)
        assert refitted.model.n_rows == 400 + 50 * len(options)
        assert options or refitted.test_score == plain.test_score


@pytest.mark.parametrize(
    ("options", "words"),
    [({"k": 1000}, "80 test"), ({"k": 40, "holdout": 0, "time_column": "t"}, "30 cross-validated")],
)
def test_precision_at_k_names_the_rows_that_were_picked(options, words, customers):
    result = fit(customers.assign(t=np.arange(400) / 2), "left", metric="precision_at_k", **options)
    assert result.plain_words.startswith(f"Of the {words} rows")


def test_refit_all_keeps_the_spelling_of_the_classes(customers, file):
    path = file(customers.assign(left=(customers["left"] == "yes") * 1.0).to_csv(index=False))
    target = fit(path, "left", positive=0, refit_all=True).model.target
    assert (target.labels, target.positive) == (["0.0", "1.0"], 0)


@pytest.mark.parametrize("aim", [{"min_recall": 0.8}, {"metric": "precision_at_k", "k": 5}])
def test_refit_all_does_not_trade_the_aim_for_a_third_class(aim, customers):
    test = customers[300:].assign(left=["maybe"] * 10 + customers["left"][310:].tolist())
    result = fit(customers[:300], "left", test=test, refit_all=True, **aim)
    assert any("could not be done" in finding.message for finding in result.findings)
    assert tenfold.evaluate(result.model, test).score == result.test_score


@pytest.mark.parametrize("models", ["linear", "tree"])
def test_new_rows(models, customers):
    model, rows = fit(customers, "value", drop="left", models=models).model, customers[:80]
    expected = model.predict(rows)
    np.testing.assert_allclose(model.predict(pl.from_pandas(rows[rows.columns[::-1]])), expected)
    np.testing.assert_allclose(
        [model.predict(row)[0] for row in rows[:20].to_dict("records")], expected[:20]
    )
    np.testing.assert_allclose(model.predict(rows.assign(plan=rows["plan"].str.upper())), expected)
    assert np.isfinite(
        model.predict({"age": None, "plan": "gold", "spend": np.inf, "joined": None})
    ).all()
    with pytest.raises(InputError, match="lacks the column 'spend'"):
        model.predict(rows.drop(columns="spend"))


@pytest.mark.parametrize("labels", [[1, 5, 9], [False, True], [0.5, 2.5], ["-1", "1"], ["b", "a"]])
def test_predictions_are_in_the_users_labels(labels):
    frame = pd.DataFrame({"x": np.arange(60) % len(labels), "y": labels * (60 // len(labels))})
    predicted = fit(frame, "y", models="tree").model.predict(frame).tolist()
    assert [(type(p), p) for p in predicted] == [(type(y), y) for y in frame["y"].tolist()]


@pytest.mark.parametrize("n_classes", [1, 2])
def test_awkward_columns_and_a_class_with_one_row_just_work(n_classes, rng):
    frame = pd.DataFrame(
        {
            "x": np.append(rng.random(39), np.inf),
            "same": 1,
            "empty": None,
            "id": [f"k{i}" for i in range(40)],
        }
    )
    result = tenfold.fit(frame.assign(y=np.append(9, np.arange(39) % n_classes)), "y", folds=3)
    assert 9 in result.model.classes_
    assert np.isfinite([result.test_score, result.cv_score]).all()
    assert {f.kind: f.columns for f in result.findings} == {
        "constant": ["same"],
        "empty": ["empty"],
        "identifier": ["id"],
    }


def test_a_class_that_only_the_test_has_is_counted_wrong(customers):
    test = customers[300:].assign(left=["maybe"] * 10 + customers["left"][310:].tolist())
    result = fit(customers[:300], "left", test=test, metric="accuracy", models="linear")
    assert result.test_score == np.mean(result.model.predict(test) == test["left"])
    assert "'maybe'" in result.findings[-1].message


@pytest.mark.parametrize(
    ("change", "options", "message"),
    [
        (
            lambda f: f.rename(columns={"left": "lefft"}),
            {},
            "no column 'left' .* Did you mean 'lefft'",
        ),
        (lambda f: f.assign(left="yes"), {}, "only one value, 'yes'"),
        (lambda f: f.assign(left=None), {}, "blank in every row"),
        (lambda f: f[:5], {}, "5 rows .* too few"),
        (lambda f: f.assign(left=f["value"].mask(f.index == 3, np.inf)), {}, "infinite on row 4"),
        (lambda f: f.assign(left=f["joined"]), {}, "holds dates"),
        (lambda f: f[["left"]], {}, "no column to learn from"),
        (
            lambda f: pd.concat([f] * 9).assign(left=[f"c{i % 1001}" for i in range(3600)]),
            {},
            "at most 1,000",
        ),
        (lambda f: f.assign(left=f["plan"]), {"task": "regression"}, "'left' .* numbers"),
        (lambda f: f, {"metric": "rmse"}, "does not suit a binary"),
        (lambda f: f, {"metric": "rocauc"}, "Did you mean 'roc_auc'"),
        (lambda f: f, {"metric": "precision_at_k"}, "--k"),
        (lambda f: f, {"models": "bosting"}, "Did you mean 'boosting'"),
        (lambda f: f, {"positive": "maybe"}, "not one of the classes"),
        (lambda f: f, {"holdout": 1}, "--holdout must be"),
        (lambda f: f, {"drop": "agee"}, "Did you mean 'age'"),
        (lambda f: f, {"weight": "age"}, "blank, negative or not a number on row"),
        (lambda f: f, {"weight": "spend", "group": "spend"}, "cannot also be the group"),
        (lambda f: f, {"weight": "spend", "kind": {"spend": "category"}}, "read as labels"),
        (
            lambda f: f.assign(left=f["value"]),
            {"task": "regression", "kind": {"left": "category"}},
            "read as labels",
        ),
        (lambda f: f, {"time_column": "plan"}, "must hold dates or numbers"),
        (lambda f: f.assign(g=1), {"group": "g"}, "more groups"),
    ],
)
def test_bad_input_gets_one_plain_message(change, options, message, customers):
    with pytest.raises(InputError, match=message):
        fit(change(customers), "left", **options)


def test_the_row_number_of_a_sorted_table_is_left_out(rng):
    frame = pd.DataFrame(
        {"n": np.arange(1, 201), "x": rng.random(200), "y": np.sort(rng.random(200))}
    )
    assert fit(frame, "y", metric="r2", models="linear").test_score < 0.1
    shuffled = frame.assign(n=frame["n"] + 5000).sample(frac=1, random_state=0)
    assert fit(shuffled, "y", models="linear").model.columns == ["x"]
    assert fit(frame, "y", keep="n", models="linear").model.columns == ["n", "x"]
    assert fit(frame, "y", drop="x", models="linear").model.columns == ["n"]


@pytest.mark.parametrize(
    ("models", "target"),
    [
        pair
        for pair in itertools.product(FAMILIES, ("left", "value"))
        if pair[1] == "left" or pair[0] not in ("adaboost", "bayes", "density")
    ],
)
def test_every_family_learns_and_saves(models, target, customers, tmp_path):
    result = fit(
        customers,
        target,
        models=models,
        metric="r2" if target == "value" else "roc_auc",
        folds=2,
        out=tmp_path,
    )
    assert result.test_score > 0.7
    np.testing.assert_array_equal(
        tenfold.load(tmp_path / "model.tenfold").predict(customers), result.model.predict(customers)
    )


@pytest.mark.parametrize(
    ("models", "n_rows"), [("polynomial", 500), ("spline", 500), ("svm", 500), ("svm", 11_000)]
)
def test_a_flexible_family_follows_a_curve_that_a_line_cannot(models, n_rows, rng):
    x = rng.uniform(-2, 2, (2, n_rows))
    frame = pd.DataFrame({"a": x[0], "b": x[1], "y": 1e4 * (x[0] ** 2 - x[1] ** 2)})
    assert fit(frame, "y", models=models, metric="r2", folds=2).test_score > 0.98
    assert fit(frame, "y", models="linear", metric="r2", folds=2).test_score < 0.1


def test_a_fitted_tree_explains_itself_in_the_tables_terms(customers):
    late = (customers["plan"] == "pro") & (customers["joined"].dt.day_of_week >= 5)
    rules = tenfold.export_text(
        fit(customers.assign(y=np.where(late, "late", "on time")), "y", models="tree").model
    )
    for part in ("plan = pro", "weekday of joined in {Sat, Sun}", "class: late"):
        assert part in rules


@pytest.mark.parametrize("models", ["linear", "tree"])
def test_every_feature_has_a_name(models, customers, rng):
    extra = {
        "shop": [f"s{i}" for i in rng.integers(60, size=400)],
        "note": [f"a note on case {i}" for i in range(400)],
    }
    model = fit(customers.assign(**extra), "plan", models=models).model
    assert len(model.feature_names()) == model.learner.n_features_in_


def test_a_tilde_is_the_home_folder_and_none_is_no_option(customers, tmp_path, monkeypatch):
    kernels = os.environ.get("TENFOLD_CACHE_DIR") or platformdirs.user_cache_dir("tenfold")
    monkeypatch.setenv("TENFOLD_CACHE_DIR", kernels)
    for name in ("HOME", "USERPROFILE"):
        monkeypatch.setenv(name, str(tmp_path))
    result = tenfold.fit(customers, "value", models="linear", drop=None, keep=None, out="~/run")
    assert result.folder == tmp_path / "run"
    tenfold.save(tenfold.load("~/run/model.tenfold"), "~/copy")
    assert (tmp_path / "copy").read_bytes() == (tmp_path / "run" / "model.tenfold").read_bytes()
