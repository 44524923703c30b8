import re

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from sklearn import metrics

import tenfold
from tenfold import InputError
from tenfold.workflow.intervals import interval
from tenfold.workflow.scoring import METRICS, Outcome, metric_for
from tenfold.workflow.threshold import Flagging, choose_threshold


def fit(data, **options):
    return tenfold.fit(data, "y", **{"models": "linear", "folds": 2} | options)


def events(n, seed=0, strength=2.0):
    """About one row in ten is "sick", which sorts before "well"."""
    rng = np.random.default_rng(seed)
    x = rng.normal(size=n)
    sick = strength * x + rng.logistic(size=n) > 1.5 + strength
    return pd.DataFrame({"x": x, "y": np.where(sick, "sick", "well")})


def kinds(result):
    return [finding.kind for finding in result.findings]


@pytest.mark.parametrize(
    ("counts", "options", "metric"),
    [
        ({"no": 60, "yes": 40}, {}, "accuracy"),
        ({"no": 180, "yes": 20}, {}, "f1"),
        ({"no": 20, "yes": 180}, {}, "roc_auc"),
        ({"no": 95, "yes": 5}, {}, "log_loss"),
        ({"a": 30, "b": 30, "c": 40}, {}, "accuracy"),
        ({"a": 100, "b": 30, "c": 20}, {}, "f1"),
        ({"a": 30, "b": 30, "c": 40}, {"metric": "recall"}, "recall"),
        ({"no": 50, "yes": 50}, {"min_recall": 0.8}, "precision"),
        ({"no": 50, "yes": 50}, {"min_precision": 0.6}, "recall"),
    ],
)
def test_the_metric_suits_the_job(counts, options, metric, rng):
    y = np.repeat(list(counts), list(counts.values()))
    assert fit(pd.DataFrame({"x": rng.random(len(y)), "y": y}), **options).metric == metric


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"metric": "recall"}, "needs --min-precision"),
        ({"metric": "recall", "min_recall": 0.9}, "needs --min-precision"),
        ({"metric": "Precision"}, "needs --min-recall"),
        ({"min_recall": 90}, r"--min-recall must be a number in \(0, 1\)"),
        ({"min_precision": 0.9, "task": "regression"}, "two classes"),
    ],
)
def test_a_metric_or_floor_that_makes_no_sense_is_refused(options, message):
    frame = events(100)
    with pytest.raises(InputError, match=message):
        fit(frame.assign(y=1 * (frame["y"] == "sick")), **options)


@pytest.mark.parametrize("weighted", [False, True])
def test_the_threshold_for_f1_is_the_best_by_brute_force(weighted, rng):
    scores = rng.random(300).round(2)
    positive, weight = rng.random(300) < scores**3, rng.random(300) if weighted else None

    def f1(threshold):
        return metrics.f1_score(positive, scores >= threshold, sample_weight=weight)

    best = max(map(f1, np.unique(scores)))
    assert f1(choose_threshold({}, positive, scores, weight)) == pytest.approx(best)


@pytest.mark.parametrize(("found", "n"), [(9, 10), (45, 50), (50, 50), (300, 1000)])
def test_the_bound_is_close_to_the_exact_one(found, n):
    exact = stats.beta.ppf(0.1, found, n - found + 1)
    assert Flagging(found, n, n, (1, 1)).bound("recall") == pytest.approx(exact, abs=0.006)


@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize("name", ["recall", "precision"])
def test_a_floor_truly_holds_about_nine_times_in_ten(name, weighted, rng):
    # With uniform, calibrated scores, a threshold t has recall 1 - t² and precision (1 + t) / 2.
    held = []
    for _ in range(500):
        scores, weight = rng.random(600), rng.exponential(size=600) if weighted else None
        t = choose_threshold({name: 0.8}, rng.random(600) < scores, scores, weight)
        held.append((1 - t**2 if name == "recall" else (1 + t) / 2) >= 0.8)
    assert 0.86 <= np.mean(held) <= 0.97


@pytest.mark.parametrize("options", [{}, {"min_recall": 0.9}, {"min_precision": 0.7}])
def test_the_stored_threshold_decides_everywhere(options, tmp_path):
    test = events(20_000, seed=1)
    result = fit(events(4000), test=test, out=tmp_path, **options)
    model = tenfold.load(tmp_path / "model.tenfold")
    predicted = model.predict(test)
    flagged = model.predict_proba(test)[:, 0] >= model.threshold
    np.testing.assert_array_equal(predicted == "sick", flagged)
    assert (flagged != (model.predict_proba(test)[:, 0] >= 0.5)).any()
    scores = metrics.precision_recall_fscore_support(test["y"], predicted, labels=["sick"])
    truth = dict(zip(("precision", "recall", "f1"), np.ravel(scores), strict=False))
    assert result.test_score == pytest.approx(truth[result.metric])
    assert tenfold.evaluate(tmp_path, test).score == result.test_score
    assert "precision" in result.headline.lower()
    assert "recall" in result.headline.lower()
    for option, floor in options.items():
        assert floor <= truth[option.removeprefix("min_")] < floor + 0.15
        assert re.search("(confirms|meets) the floor", result.evaluation.decision)


def test_the_winners_score_is_that_of_the_stored_threshold():
    result = fit(events(1500), holdout=0, min_recall=0.8)
    assert result.cv_score == result.evaluation.score
    assert result.evaluation.outcome.threshold == result.model.threshold
    assert "No rows were held out to confirm it" in result.evaluation.decision


def test_a_fold_is_scored_at_the_threshold_of_all_folds(rng):
    p = rng.random(400)
    outcome = Outcome(1 * (rng.random(400) < p), np.c_[1 - p, p], None, 1)
    metric = metric_for("precision", {"recall": 0.9})
    flagged = p[:50] >= metric.threshold(outcome)
    assert metric.score(outcome.take(slice(50))) == outcome.truth[:50][flagged].mean()


@pytest.mark.parametrize("seed", range(4))
def test_a_floor_holds_where_many_rows_are_alike(seed):
    rng = np.random.default_rng(seed)
    kind = rng.integers(3, size=3000)
    y = rng.random(3000) < np.array([0.02, 0.3, 0.7])[kind]
    frame = pd.DataFrame({"kind": np.array(list("abc"))[kind], "y": y})
    assert fit(frame, min_recall=0.75, folds=5).evaluation.scores["recall"][0] > 0.9


def test_a_floor_out_of_reach_is_said_and_flagging_all_does_not_win():
    result = fit(events(2000, strength=0), min_precision=0.9)
    assert "floor_out_of_reach" in kinds(result)
    assert result.test_score < 0.35
    assert "floor_out_of_reach" in kinds(fit(events(200), min_recall=0.99))


def test_rows_that_miss_the_floor_are_told():
    model = fit(events(2000), min_recall=0.9).model
    evaluation = tenfold.evaluate(model, events(2000, strength=0))
    assert "misses the floor on recall, by more than chance" in evaluation.decision
    assert kinds(evaluation) == ["floor_missed"]


def test_noise_does_not_beat_the_baseline_for_f1():
    result = fit(events(3000, strength=0))
    share = np.mean(result.evaluation.outcome.truth == 0)
    assert result.baseline_score == pytest.approx(2 * share / (1 + share))
    assert "do not show that the model beats the baseline" in result.headline


def test_refitting_on_all_rows_keeps_the_threshold():
    plain, refitted = (fit(events(1500), min_recall=0.8, refit_all=r).model for r in (False, True))
    assert (refitted.n_rows, refitted.threshold) == (1500, plain.threshold)


def test_the_interval_of_an_accuracy_is_the_binomials(rng):
    truth = rng.integers(2, size=5000)
    chosen = np.where(np.arange(5000) < 4000, truth, 1 - truth)
    bounds = interval(METRICS["accuracy"], Outcome(truth, np.eye(2)[chosen]), None, 0)
    assert bounds == pytest.approx(stats.binom.ppf([0.025, 0.975], 5000, 0.8) / 5000, abs=0.002)
