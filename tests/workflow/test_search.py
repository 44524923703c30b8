import os
import signal

import numpy as np
import pandas as pd
import pytest
from scipy import optimize
from scipy.special import softmax

import tenfold
from tenfold import InputError, fit
from tenfold.core.calibration import Calibration
from tenfold.workflow import run
from tenfold.workflow.choosing import budget, choose, portfolio, search
from tenfold.workflow.choosing.blend import Judge, greedy_weights


@pytest.fixture
def curved(rng):
    """Part of the target suits trees, and part a line."""
    frame = pd.DataFrame(rng.normal(size=(600, 5))).add_prefix("x")
    steps = 2 * ((frame["x3"] > 0) ^ (frame["x4"] > 0.5))
    return frame.assign(y=frame["x0"] + frame["x1"] - frame["x2"] + steps + rng.normal(0, 0.3, 600))


def test_greedy_weights_are_near_the_best_ones(rng):
    truth = rng.normal(size=5000)
    guesses = truth + rng.normal(size=(4, 5000)) * [[1], [1.5], [2], [30]]
    precisions = 1 / np.array([1, 1.5, 2, 30]) ** 2
    weights = greedy_weights(Judge(truth, None, "squared"), list(guesses))
    np.testing.assert_allclose(weights, precisions / precisions.sum(), atol=0.05)


@pytest.mark.parametrize(("n_classes", "distortion"), [(2, 3), (2, 0.3), (7, 2)])
def test_calibration_undoes_a_known_distortion(n_classes, distortion, rng):
    scores = rng.normal(0, 1.5, (8000, n_classes))
    classes = (scores + rng.gumbel(size=scores.shape)).argmax(axis=1)
    given = softmax(distortion * scores, axis=1)
    calibration = Calibration.learn(given, classes, None)
    judge = Judge(classes, None, "log")
    best = optimize.minimize_scalar(lambda s: judge.loss(Calibration(s).apply(given)), (0.1, 1))
    assert calibration.sharpness == pytest.approx(best.x, rel=0.02)
    assert abs(calibration.apply(given) - softmax(scores, axis=1)).max() < 0.05
    assert Calibration.learn(given[:50], classes[:50], None).sharpness == 1


def test_the_default_search_repeats_itself_and_blends_only_for_a_gain(curved, tmp_path):
    files = set()
    for threads in (1, 3):
        result = fit(curved, "y", threads=threads, folds=4)
        tenfold.save(result.model, tmp_path / "model")
        files.add((tmp_path / "model").read_bytes())
    assert len(files) == 1
    blend, *others = result.leaderboard
    assert blend.model.startswith("blend")
    assert blend.cv_score < min(each.cv_score for each in others if each.status == "scored")
    assert sum(each.weight for each in others) == pytest.approx(1)
    assert all(each.cv_score is None for each in others if each.status == "stopped")
    assert any(each.status == "stopped" for each in others)


def test_simple_gives_a_line_where_a_line_will_do_and_not_elsewhere(curved, rng):
    straight = curved.assign(y=curved["x0"] + rng.normal(size=600))
    assert fit(straight, "y", simple=True, folds=2).model.name in ("lasso", "linear model")
    result = fit(curved, "y", simple=True, folds=2)
    assert len(result.model.predictor.members) == 1
    assert result.test_score < 0.9


def test_a_candidate_that_fails_is_shown_and_never_scored(curved, monkeypatch):
    def broken(*_, **__):
        raise ArithmeticError("out of order")

    monkeypatch.setattr(tenfold.DecisionTreeRegressor, "fit", broken)
    *_, last = fit(curved, "y", models="tree,linear", folds=2).leaderboard
    assert (last.model, last.cv_score, last.remark) == (
        "decision tree",
        None,
        "failed: out of order",
    )
    with pytest.raises(InputError, match="Every candidate failed.*out of order"):
        fit(curved, "y", models="tree", folds=2)


def test_more_time_is_put_to_use_and_the_least_still_gives_a_model(curved, monkeypatch):
    steps = []
    for module in (run, budget, choose, search):
        # A clock on which every candidate takes half a second, and nothing else any time.
        monkeypatch.setattr(module, "running_time", lambda: len(steps) / 2)

    def note(step, _):
        steps.extend([step] * step.startswith("Cross"))

    counts = []
    for seconds in (0.001, 3, 7):
        steps.clear()
        result = fit(curved, "y", time=seconds, folds=2, progress=note)
        assert len(steps) / 2 < seconds
        assert result.test_score < 1.3
        counts.append(len(result.leaderboard))
    assert 1 == counts[0] < counts[1] < counts[2]


@pytest.fixture
def keyboard():
    """A process that was started in the background ignores Ctrl-C."""
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    yield
    signal.signal(signal.SIGINT, before)


@pytest.mark.usefixtures("keyboard")
@pytest.mark.parametrize("presses", [1, 2])
def test_ctrl_c_finishes_with_the_best_so_far_and_a_second_stops(presses, curved):
    def press(step, _):
        for _ in range(presses * step.endswith("SVM")):
            os.kill(os.getpid(), signal.SIGINT)

    if presses == 2:
        with pytest.raises(KeyboardInterrupt):
            fit(curved, "y", progress=press, folds=2)
        return
    result = fit(curved, "y", progress=press, folds=2)
    assert {each.model for each in result.leaderboard if each.status == "scored"} <= {
        "linear model",
        "boosting, first pass",
        "blend of 2 models",
    }
    assert "interrupted" in [finding.kind for finding in result.findings]


def test_pictures_are_augmented_and_keep_every_pixel(rng):
    pixels = np.zeros((120, 6, 6))
    upright = np.arange(120) % 2 == 0
    pixels[upright, 1:5, 2], pixels[~upright, 2, 1:5] = 255, 255
    pixels[:, 1:5, 1:5] += rng.integers(60, size=(120, 4, 4))
    frame = pd.DataFrame(pixels.reshape(120, -1)).add_prefix("p").assign(y=upright)
    result = fit(frame, "y", models="mlp", image="6x6", folds=2, metric="accuracy")
    assert (
        result.model.learner.augmenter.get_params().items()
        >= {"shape": (6, 6), "flip": False}.items()
    )
    assert (len(result.model.columns), result.test_score) == (36, 1)
    with pytest.raises(InputError, match="needs 25 columns, but .* has 36"):
        fit(frame, "y", image="5x5")


def test_a_wide_table_gets_a_tuned_linear_model(rng):
    frame = pd.DataFrame(rng.normal(size=(80, 600))).add_prefix("x")
    result = fit(frame.assign(y=frame.iloc[:, :300].sum(axis=1)), "y", folds=2)
    assert {each.model: each.status for each in result.leaderboard}["linear model"] == "scored"


def test_neighbours_suit_the_earliest_fold_by_time(curved):
    result = fit(curved.assign(t=np.arange(600) // 2), "y", models="knn", time_column="t")
    assert result.leaderboard[0].status == "scored"


def test_absolute_error_is_what_boosting_then_minimises(rng):
    x = rng.random(1500)
    frame = pd.DataFrame(
        {"x": x, "z": rng.random(1500), "y": (x > 0.5) + rng.lognormal(0, 2, 1500)}
    )
    result = fit(frame, "y", models="boosting", metric="mae", folds=2)
    assert np.median(result.model.predict(frame)) < 2.2  # the mean is near 8


def test_a_refit_that_the_test_rows_forbid_keeps_the_tested_model(rng, monkeypatch):
    monkeypatch.setattr(choose, "entries_for", lambda *_: [portfolio.ENTRIES["poisson"]])
    frame = pd.DataFrame({"x": rng.normal(size=300)})
    frame["y"] = rng.poisson(np.exp(1 + frame["x"]))
    refunds = frame[200:].assign(y=frame["y"][200:] - 1.5)
    result = fit(frame[:200], "y", test=refunds, refit_all=True, folds=2, task="regression")
    assert result.model.n_rows == 200
    assert any("--refit-all could not be done" in finding.message for finding in result.findings)


def test_pairs_of_many_labels_are_learnt(rng):
    shop, product = rng.integers(40, size=(2, 9000))
    y = rng.normal(size=(40, 40))[shop, product] + rng.normal(0, 0.3, 9000)
    frame = pd.DataFrame({"shop": shop, "product": product}).map("k{}".format).assign(y=y)
    assert fit(frame, "y", models="boosting", folds=2, metric="r2").test_score > 0.6
